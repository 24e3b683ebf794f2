//! Qwen Code. Each running process keeps a registry file that names its session. Its log has no record for the end of a
//! turn, so its window title says when the work is done.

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
use super::environment::{Environment, below_user_home, configured_directory};
use super::self_report::SelfReport;
use super::store::Store;
use crate::formats::screen::{PermissionDialog, Screen};
use crate::formats::transcript::Repair;
use crate::formats::usage::Meter;
use crate::formats::writes::WriteParser;
use crate::input::Commands;
use crate::model::{Activity, Millis, SessionId};

static COMMANDS: Commands = Commands {
    new_session: &["/clear", "/new", "/reset"],
    fork: &["/branch"],
    resume_by_name: &["/resume", "/continue"],
    open_picker: &["/resume", "/continue"],
    quit: &["exit", "quit", ":q", ":q!", ":wq", ":wq!"],
};

/// A part of the hint in the empty input box, in each language of the interface.
const INPUT_HINTS: &[&str] = &[
    "message or @path/to/file",
    "@camí/al/fitxer",
    "@Pfad/zur/Datei",
    "@chemin/vers/fichier",
    "@パス/ファイル",
    "@caminho/do/arquivo",
    "@путь/к/файлу",
    "或 @ 檔案路徑",
    "或 @ 文件路径",
];

pub(super) struct Qwen;

impl Agent for Qwen {
    fn tested_version(&self) -> &'static str {
        "0.24.4"
    }

    fn limits(&self) -> &'static [Limit] {
        &[
            (Capability::Blocked, Support::Partly("its title does not show menus")),
            (Capability::Background, Support::No("it says that it is idle while a sub-agent works")),
        ]
    }

    fn is_program(&self, name: &str) -> bool {
        matches!(name, "qwen" | "qwen-code")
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

    fn variables(&self) -> &'static Variables {
        &variables::VARIABLES
    }

    fn settings_files(&self, environment: Environment) -> Vec<Utf8PathBuf> {
        Vec::from_iter(settings_directory(environment).map(|directory| directory.join("settings.json")))
    }

    /// The registry stays beside the settings, so with `QWEN_RUNTIME_DIR` a session is inferred.
    fn home(&self, environment: Environment) -> Option<Utf8PathBuf> {
        match environment("QWEN_RUNTIME_DIR") {
            Some(directory) => expand_tilde(directory.into(), environment),
            None => settings_directory(environment),
        }
    }

    fn store(&self) -> Store {
        Store::Files(&Self)
    }

    fn self_report(&self) -> SelfReport {
        SelfReport::Registry("sessions")
    }

    fn commands(&self) -> &'static Commands {
        &COMMANDS
    }

    fn ready_outputs(&self) -> &'static [&'static str] {
        INPUT_HINTS
    }

    fn title_marks(&self) -> &'static [(char, Activity)] {
        &[('◐', Activity::Working), ('✳', Activity::Blocked)]
    }

    /// Its dialogs for trust and for logging in take the place of the input box.
    fn first_status_within(&self) -> Option<Millis> {
        Some(5_000)
    }

    /// `*` is the mark while every call is approved, and `!` would be that of the shell mode.
    fn input_marks(&self) -> &'static [&'static str] {
        &[">", "*"]
    }

    /// An Enter that arrives with a longer paste submits the placeholder, and the text is lost.
    fn longest_plain_paste(&self) -> Option<usize> {
        Some(500)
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

fn settings_directory(environment: Environment) -> Option<Utf8PathBuf> {
    expand_tilde(configured_directory(environment, "QWEN_HOME", ".qwen")?, environment)
}

/// Qwen Code expands a `~` that the shell has left in a variable.
fn expand_tilde(path: Utf8PathBuf, environment: Environment) -> Option<Utf8PathBuf> {
    match path.strip_prefix("~") {
        Ok(rest) => below_user_home(environment, rest.as_str()),
        Err(_) => Some(path),
    }
}
