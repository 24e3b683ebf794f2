//! Amplifier. No process names its session, so a new session is matched to its pane by what was typed and when.

mod command_line;
mod records;
mod repair;
mod store;
mod transcript;
mod usage;
mod variables;
mod writes;

use camino::Utf8PathBuf;

use super::agent::{Agent, Launch, Relocation, Variables};
use super::capabilities::{Capability, Limit, Support};
use super::environment::{Environment, below_user_home};
use super::self_report::SelfReport;
use super::store::Store;
use crate::formats::transcript::Repair;
use crate::formats::usage::Meter;
use crate::formats::writes::WriteParser;
use crate::input::Commands;
use crate::model::SessionId;

/// Amplifier's `/clear` and `/fork` stay in the session, so no command switches.
static COMMANDS: Commands = Commands { quit: &["exit", "quit"], ..Commands::NONE };

pub(super) struct Amplifier;

impl Agent for Amplifier {
    fn tested_version(&self) -> &'static str {
        "0.1.1"
    }

    fn limits(&self) -> &'static [Limit] {
        &[
            (Capability::Naming, Support::No("it keeps no registry or lock")),
            (Capability::Blocked, Support::No("it reports no status")),
            (Capability::Answer, Support::No("its dialogs are not seen")),
        ]
    }

    fn is_program(&self, name: &str) -> bool {
        name == "amplifier"
    }

    fn launch(&self, args: &[&str]) -> Option<Launch> {
        command_line::launch(args)
    }

    fn relaunch(&self, earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
        command_line::relaunch(earlier, session)
    }

    fn relocation(&self) -> Relocation {
        Relocation::Entry
    }

    fn variables(&self) -> &'static Variables {
        &variables::VARIABLES
    }

    /// `AMPLIFIER_HOME` does not move the sessions.
    fn home(&self, environment: Environment) -> Option<Utf8PathBuf> {
        below_user_home(environment, ".amplifier")
    }

    fn settings_files(&self, environment: Environment) -> Vec<Utf8PathBuf> {
        match self.home(environment) {
            Some(home) => vec![home.join("settings.yaml")],
            None => Vec::new(),
        }
    }

    fn store(&self) -> Store {
        Store::Files(&Self)
    }

    fn self_report(&self) -> SelfReport {
        SelfReport::None
    }

    fn commands(&self) -> &'static Commands {
        &COMMANDS
    }

    /// Amplifier turns bracketed paste on when it shows its prompt.
    fn ready_outputs(&self) -> &'static [&'static str] {
        &["\x1b[?2004h"]
    }

    fn saves_history_whole(&self) -> bool {
        true
    }

    fn repair(&self) -> Option<&'static dyn Repair> {
        Some(&Self)
    }

    fn meter(&self) -> Option<&'static dyn Meter> {
        Some(&Self)
    }

    fn write_parser(&self) -> Option<&'static dyn WriteParser> {
        Some(&Self)
    }
}
