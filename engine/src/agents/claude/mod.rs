//! Claude Code. Each running process keeps a registry file that names its session and says what it is doing.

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

use super::agent::{Agent, BackgroundWork, Launch, Variables};
use super::capabilities::Limit;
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
    new_session: &["/clear", "/new", "/reset"],
    fork: &["/branch"],
    resume_by_name: &["/resume"],
    open_picker: &["/resume", "/continue"],
    quit: &["exit", "quit", ":q", ":q!", ":wq", ":wq!"],
};

pub(super) struct Claude;

impl Agent for Claude {
    fn tested_version(&self) -> &'static str {
        "2.1.358"
    }

    fn limits(&self) -> &'static [Limit] {
        &[]
    }

    fn is_program(&self, name: &str) -> bool {
        matches!(name, "claude" | "claude-code")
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

    fn variables(&self) -> &'static Variables {
        &variables::VARIABLES
    }

    fn home(&self, environment: Environment) -> Option<Utf8PathBuf> {
        configured_directory(environment, "CLAUDE_CONFIG_DIR", ".claude")
    }

    fn store(&self) -> Store {
        Store::Files(&Self)
    }

    fn self_report(&self) -> SelfReport {
        SelfReport::Registry("sessions")
    }

    fn attachments_directory(&self) -> Option<&'static str> {
        Some("daemon/attach-journal")
    }

    fn commands(&self) -> &'static Commands {
        &COMMANDS
    }

    /// Claude Code has no registry file at its trust and onboarding dialogs, and no status in it at its picker.
    fn first_status_within(&self) -> Option<Millis> {
        Some(2_000)
    }

    fn longest_plain_paste(&self) -> Option<usize> {
        Some(350)
    }

    fn background_work(&self) -> BackgroundWork {
        BackgroundWork::Claimed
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
