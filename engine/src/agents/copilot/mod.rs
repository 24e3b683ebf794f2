//! GitHub Copilot CLI. A session is a directory with a log of events, and the process keeps a file open there.

mod command_line;
mod dialog;
mod records;
mod repair;
mod store;
mod transcript;
mod usage;
mod variables;
mod writes;

use camino::Utf8PathBuf;

use super::agent::{Agent, BackgroundWork, Launch, Relocation, Variables};
use super::capabilities::{Capability, Limit, Support};
use super::environment::{Environment, configured_directory};
use super::self_report::{OpenFiles, SelfReport};
use super::store::Store;
use crate::formats::screen::{PermissionDialog, Screen};
use crate::formats::transcript::Repair;
use crate::formats::usage::Meter;
use crate::formats::writes::WriteParser;
use crate::input::Commands;
use crate::model::{Millis, SessionId};

/// The only version of the format of Copilot's logs.
const FORMAT_VERSION: i64 = 1;

static COMMANDS: Commands = Commands {
    new_session: &["/clear", "/new", "/reset"],
    fork: &["/fork", "/branch"],
    resume_by_name: &["/resume", "/continue"],
    open_picker: &["/resume", "/continue"],
    quit: &[],
};

static OPEN_FILES: OpenFiles = OpenFiles {
    is_mark: |name| name.starts_with("inuse.") && name.ends_with(".hold"),
    changes_with: "open-sessions-state.json",
};

pub(super) struct Copilot;

impl Agent for Copilot {
    fn tested_version(&self) -> &'static str {
        "1.0.102"
    }

    fn limits(&self) -> &'static [Limit] {
        &[
            (Capability::Naming, Support::Partly("a resumed conversation only from its first prompt")),
            (Capability::Blocked, Support::Partly("the dialogs at its start are not logged")),
            (Capability::Background, Support::No("it does not report commands that run on")),
        ]
    }

    fn is_program(&self, name: &str) -> bool {
        name == "copilot"
    }

    fn launch(&self, args: &[&str]) -> Option<Launch> {
        command_line::launch(args)
    }

    fn relaunch(&self, earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
        command_line::relaunch(earlier, session)
    }

    fn logs_dialogs(&self) -> bool {
        true
    }

    fn rewinds_without_count(&self) -> bool {
        true
    }

    fn keeps_directory_in_session(&self) -> bool {
        true
    }

    /// Without this option, Copilot goes back to the session's directory if that still exists.
    fn relocation(&self) -> Relocation {
        Relocation::Option("-C")
    }

    fn variables(&self) -> &'static Variables {
        &variables::VARIABLES
    }

    fn home(&self, environment: Environment) -> Option<Utf8PathBuf> {
        configured_directory(environment, "COPILOT_HOME", ".copilot")
    }

    fn settings_files(&self, environment: Environment) -> Vec<Utf8PathBuf> {
        vec![self.home(environment).unwrap_or_default().join("mcp-config.json")]
    }

    fn store(&self) -> Store {
        Store::Files(&Self)
    }

    fn self_report(&self) -> SelfReport {
        SelfReport::OpenFiles(&OPEN_FILES)
    }

    fn commands(&self) -> &'static Commands {
        &COMMANDS
    }

    /// The hints below the prompt, with and without styles. No dialog at the start shows them.
    fn ready_outputs(&self) -> &'static [&'static str] {
        &["?\x1b[m help", "/\x1b[m commands", "· ? help"]
    }

    /// The spinner recolours the word as it goes on, so only its first frame has it whole.
    fn work_outputs(&self) -> &'static [&'static str] {
        &["Working"]
    }

    fn background_work(&self) -> BackgroundWork {
        BackgroundWork::Unreported
    }

    /// It takes some 300 ms on a busy machine.
    fn recovers_from_interrupt_within(&self) -> Option<Millis> {
        Some(1_500)
    }

    fn permission_dialog(&self, screen: &Screen) -> Option<PermissionDialog> {
        dialog::read(screen)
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
