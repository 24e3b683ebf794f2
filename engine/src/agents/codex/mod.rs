//! Codex. The process that writes a session holds that session's lock file open. By default that process is a server
//! which all panes share, so the lock names no pane, and a pane's session is found by what was typed.

mod command_line;
mod dialog;
mod records;
mod repair;
mod store;
mod transcript;
mod usage;
mod variables;
mod writes;

use camino::{Utf8Path, Utf8PathBuf};

use super::agent::{Agent, BackgroundWork, Launch, Relocation, Variables};
use super::capabilities::{Capability, Limit, Support};
use super::environment::{Environment, configured_directory};
use super::self_report::SelfReport;
use super::store::Store;
use crate::formats::screen::{PermissionDialog, Screen};
use crate::formats::transcript::Repair;
use crate::formats::usage::Meter;
use crate::formats::writes::WriteParser;
use crate::input::Commands;
use crate::model::{Millis, SessionId};

static COMMANDS: Commands = Commands {
    new_session: &["/new", "/clear"],
    // A change of directory forks the session too.
    fork: &["/fork", "/cd", "/worktree"],
    resume_by_name: &["/resume"],
    open_picker: &["/resume"],
    quit: &[],
};

pub(super) struct Codex;

impl Agent for Codex {
    fn tested_version(&self) -> &'static str {
        "0.177.3"
    }

    fn limits(&self) -> &'static [Limit] {
        &[
            (Capability::Naming, Support::Partly("only with `--no-daemon`")),
            (Capability::Background, Support::Partly("only with `--no-daemon`")),
        ]
    }

    fn is_program(&self, name: &str) -> bool {
        name == "codex" || name.starts_with("codex-x86_64-") || name.starts_with("codex-aarch64-")
    }

    fn launch(&self, args: &[&str]) -> Option<Launch> {
        command_line::launch(args)
    }

    fn relaunch(&self, earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
        command_line::relaunch(earlier, session)
    }

    fn without_new_worktree(&self, args: &[&str]) -> Vec<String> {
        command_line::without_new_worktree(args)
    }

    fn keeps_directory_in_session(&self) -> bool {
        true
    }

    fn is_worktree_of(&self, worktree: &Utf8Path, cwd: &Utf8Path, home: &Utf8Path) -> bool {
        store::is_worktree_of(worktree, cwd, home)
    }

    /// Without this option, Codex asks which of the two directories to use.
    fn relocation(&self) -> Relocation {
        Relocation::Option("--cd")
    }

    fn variables(&self) -> &'static Variables {
        &variables::VARIABLES
    }

    fn home(&self, environment: Environment) -> Option<Utf8PathBuf> {
        configured_directory(environment, "CODEX_HOME", ".codex")
    }

    fn settings_files(&self, environment: Environment) -> Vec<Utf8PathBuf> {
        match self.home(environment) {
            Some(home) => vec![home.join("config.toml")],
            None => Vec::new(),
        }
    }

    fn store(&self) -> Store {
        Store::Files(&Self)
    }

    fn self_report(&self) -> SelfReport {
        SelfReport::Locks("thread-writer-locks")
    }

    fn commands(&self) -> &'static Commands {
        &COMMANDS
    }

    /// Codex reports no status at its login screen and its picker.
    fn first_status_within(&self) -> Option<Millis> {
        Some(5_000)
    }

    fn standalone_option(&self) -> Option<&'static str> {
        Some("--no-daemon")
    }

    /// Codex refuses `--no-daemon` twice, and beside `--remote`. With `--cloud`, no process here holds the session.
    fn chooses_server(&self, args: &[&str]) -> bool {
        let mut options = args.iter().take_while(|&&word| word != "--");
        options.any(|&word| matches!(word, "--no-daemon" | "--remote" | "--cloud") || word.starts_with("--remote="))
    }

    fn background_work(&self) -> BackgroundWork {
        BackgroundWork::Unreported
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
