//! Gemini CLI. No process names its session, so a pane's session is found by what was typed, or by when the agent set to
//! work. Its log has no record for the end of a turn, so its window title says when the work is done.

mod command_line;
mod dialog;
mod records;
mod repair;
mod store;
mod texts;
mod transcript;
mod usage;
mod variables;
mod writes;

use camino::Utf8PathBuf;

use super::agent::{Agent, BackgroundWork, Launch, Relocation, Variables};
use super::capabilities::{Capability, Limit, Support};
use super::environment::Environment;
use super::self_report::SelfReport;
use super::store::Store;
use crate::formats::screen::{PermissionDialog, Screen};
use crate::formats::transcript::Repair;
use crate::formats::usage::Meter;
use crate::formats::writes::WriteParser;
use crate::input::Commands;
use crate::model::{Activity, Millis, SessionId};

static COMMANDS: Commands = Commands {
    new_session: &["/clear", "/new"],
    fork: &[],
    // With an argument, these manage checkpoints within the session.
    resume_by_name: &[],
    open_picker: &["/resume", "/chat"],
    quit: &[],
};

/// The hints in the empty input box. The last two are of the vim mode.
const INPUT_HINTS: &[&str] =
    &["Type your message or @path", "Press 'Esc' for NORMAL mode.", "Press 'i' for INSERT mode."];

pub(super) struct Gemini;

impl Agent for Gemini {
    fn tested_version(&self) -> &'static str {
        "0.72.0"
    }

    fn limits(&self) -> &'static [Limit] {
        &[
            (Capability::Naming, Support::No("it keeps no registry, and takes no hook for one launch")),
            (Capability::Blocked, Support::Partly("its title does not show menus")),
            (Capability::Background, Support::No("it does not report commands that run on")),
        ]
    }

    fn is_program(&self, name: &str) -> bool {
        matches!(name, "gemini" | "gemini-cli")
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

    fn reports_work_late(&self) -> bool {
        true
    }

    fn logs_turn_ends(&self) -> bool {
        false
    }

    fn relocation(&self) -> Relocation {
        Relocation::Entry
    }

    /// A resume makes a blank log with the same id for a moment, and the cleaning takes all logs of an id together.
    fn cleans_folder_at_start(&self) -> bool {
        true
    }

    fn variables(&self) -> &'static Variables {
        &variables::VARIABLES
    }

    fn settings_files(&self, environment: Environment) -> Vec<Utf8PathBuf> {
        Vec::from_iter(self.home(environment).map(|home| home.join("settings.json")))
    }

    fn home(&self, environment: Environment) -> Option<Utf8PathBuf> {
        let user_home = environment("GEMINI_CLI_HOME").or_else(|| environment("HOME"))?;
        Some(Utf8PathBuf::from(user_home).join(".gemini"))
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

    fn ready_outputs(&self) -> &'static [&'static str] {
        INPUT_HINTS
    }

    /// `⏲` says that a command has long been silent.
    fn title_marks(&self) -> &'static [(char, Activity)] {
        &[('◇', Activity::Idle), ('✦', Activity::Working), ('⏲', Activity::Working), ('✋', Activity::Blocked)]
    }

    /// Its dialogs for trust and for logging in take the place of the input box.
    fn first_status_within(&self) -> Option<Millis> {
        Some(5_000)
    }

    fn draws_before_interface(&self) -> bool {
        true
    }

    /// `*` is the mark while every call is approved, and `!` would be that of the shell mode.
    fn input_marks(&self) -> &'static [&'static str] {
        &[">", "*"]
    }

    /// It hides the cursor. Only the footer is below its input box.
    fn prompt_test(&self) -> Option<fn(&Screen) -> bool> {
        Some(|screen| screen.rows().iter().rev().take(6).any(|row| INPUT_HINTS.iter().any(|hint| row.contains(hint))))
    }

    fn needs_pause_after_paste(&self) -> bool {
        true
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
