//! pi. A session is a tree of records in one file, and only an extension can say which session is on screen.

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

use super::agent::{Agent, Launch, Relocation, Variables};
use super::capabilities::{Capability, Limit, Support};
use super::environment::{Environment, below_user_home, configured_directory};
use super::self_report::{Plugin, PluginLoader, REGISTRY_SCRIPT, SelfReport};
use super::store::Store;
use crate::formats::screen::{PermissionDialog, Screen};
use crate::formats::transcript::Repair;
use crate::formats::usage::Meter;
use crate::formats::writes::WriteParser;
use crate::input::Commands;
use crate::model::SessionId;

/// The latest version of the format of pi's files.
const FORMAT_VERSION: i64 = 3;

static COMMANDS: Commands = Commands {
    new_session: &["/new"],
    fork: &["/clone"],
    resume_by_name: &["/import"],
    open_picker: &["/resume", "/fork"],
    quit: &[],
};

static PLUGIN: Plugin = Plugin {
    files: &[("paneward.js", include_str!("plugin.js")), REGISTRY_SCRIPT],
    loaded_by: PluginLoader::Option("--extension"),
};

pub(super) struct Pi;

impl Agent for Pi {
    fn tested_version(&self) -> &'static str {
        "1.10.0"
    }

    fn limits(&self) -> &'static [Limit] {
        &[
            (
                Capability::Naming,
                Support::Partly("only with the extension, so when paneward or its shell functions start pi"),
            ),
            (Capability::Blocked, Support::Partly("only with the extension")),
        ]
    }

    fn is_program(&self, name: &str) -> bool {
        matches!(name, "pi" | "pi-coding-agent")
    }

    fn launch(&self, args: &[&str]) -> Option<Launch> {
        command_line::launch(args)
    }

    fn relaunch(&self, earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
        command_line::relaunch(earlier, session)
    }

    fn erases_arguments(&self) -> bool {
        true
    }

    /// A failed request has the same record whether or not a retry follows.
    fn logs_turn_ends(&self) -> bool {
        false
    }

    /// pi offers only to fork a session that is in another directory's folder.
    fn relocation(&self) -> Relocation {
        Relocation::Entry
    }

    fn variables(&self) -> &'static Variables {
        &variables::VARIABLES
    }

    fn home(&self, environment: Environment) -> Option<Utf8PathBuf> {
        let home = configured_directory(environment, "PI_CODING_AGENT_DIR", ".pi/agent")?;
        match home.as_str().strip_prefix("~/") {
            Some(path) => below_user_home(environment, path),
            None => Some(home),
        }
    }

    fn settings_files(&self, environment: Environment) -> Vec<Utf8PathBuf> {
        let home = self.home(environment).unwrap_or_default();
        vec![home.join("models.json"), home.join("mcp.json")]
    }

    fn store(&self) -> Store {
        Store::Files(&Self)
    }

    fn self_report(&self) -> SelfReport {
        SelfReport::Plugin(&PLUGIN)
    }

    fn commands(&self) -> &'static Commands {
        &COMMANDS
    }

    /// The window title. pi draws its input box earlier, and drops an Enter until then.
    fn ready_outputs(&self) -> &'static [&'static str] {
        &["\x1b]0;π - "]
    }

    fn prompt_test(&self) -> Option<fn(&Screen) -> bool> {
        Some(dialog::shows_prompt)
    }

    fn work_outputs(&self) -> &'static [&'static str] {
        &["Working"]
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
