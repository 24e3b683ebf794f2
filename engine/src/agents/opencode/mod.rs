//! OpenCode. Its sessions are rows in one database, and only a plugin can say which of them is on screen.

pub(super) mod command_line;
pub(super) mod dialog;
mod records;
pub(super) mod repair;
pub(super) mod store;
mod transcript;
mod usage;
pub(super) mod variables;
mod writes;

use camino::Utf8PathBuf;

use super::agent::{Agent, Launch, Relocation, Variables};
use super::capabilities::{Capability, Limit, Support};
use super::environment::{Environment, configured_directory};
use super::self_report::{Plugin, PluginLoader, REGISTRY_SCRIPT, SelfReport};
use super::store::Store;
use crate::formats::screen::{PermissionDialog, Screen};
use crate::formats::transcript::Repair;
use crate::formats::usage::Meter;
use crate::formats::writes::WriteParser;
use crate::input::Commands;
use crate::model::SessionId;

static COMMANDS: Commands = Commands {
    new_session: &["/new", "/clear"],
    fork: &["/fork"],
    resume_by_name: &[],
    open_picker: &["/sessions", "/resume", "/continue"],
    quit: &["exit", "quit", ":q"],
};

/// The commands of the interface. The others, such as `/init` and the user's own, expand to prompts.
const MENU_COMMANDS: &[&str] = &[
    "/agents",
    "/clear",
    "/compact",
    "/connect",
    "/continue",
    "/copy",
    "/debug",
    "/diff",
    "/editor",
    "/exit",
    "/export",
    "/fork",
    "/help",
    "/mcps",
    "/mo",
    "/models",
    "/move",
    "/new",
    "/org",
    "/orgs",
    "/q",
    "/quit",
    "/redo",
    "/rename",
    "/resume",
    "/sessions",
    "/share",
    "/skills",
    "/status",
    "/summarize",
    "/switch-org",
    "/themes",
    "/thinking",
    "/timeline",
    "/timestamps",
    "/toggle-thinking",
    "/toggle-timestamps",
    "/undo",
    "/unshare",
    "/update",
    "/variants",
    "/warp",
    "/workspaces",
];

pub(super) const PLUGIN_FILES: &[(&str, &str)] =
    &[("tui.json", r#"{"plugin": ["./paneward.js"]}"#), ("paneward.js", include_str!("plugin.js")), REGISTRY_SCRIPT];

static PLUGIN: Plugin = Plugin {
    files: PLUGIN_FILES,
    loaded_by: PluginLoader::Variable { name: "OPENCODE_TUI_CONFIG", requires: installed_packages },
};

/// The directory into which OpenCode installs the packages that plugins need.
fn installed_packages(environment: Environment) -> Option<Utf8PathBuf> {
    Some(config_directory(environment)?.join("node_modules"))
}

fn config_directory(environment: Environment) -> Option<Utf8PathBuf> {
    Some(configured_directory(environment, "XDG_CONFIG_HOME", ".config")?.join("opencode"))
}

fn data_directory(environment: Environment) -> Option<Utf8PathBuf> {
    Some(configured_directory(environment, "XDG_DATA_HOME", ".local/share")?.join("opencode"))
}

pub(super) struct OpenCode;

impl Agent for OpenCode {
    fn tested_version(&self) -> &'static str {
        "1.19.5"
    }

    fn limits(&self) -> &'static [Limit] {
        &[
            (
                Capability::Naming,
                Support::Partly(
                    "only with the plugin, which `--mini`, `--pure` and a tmux pane from before the adoption lack",
                ),
            ),
            (Capability::Blocked, Support::Partly("only with the plugin")),
        ]
    }

    fn is_program(&self, name: &str) -> bool {
        matches!(name, "opencode" | ".opencode" | "opencode-ai")
    }

    fn launch(&self, args: &[&str]) -> Option<Launch> {
        command_line::launch(args)
    }

    fn relaunch(&self, earlier: &[&str], session: Option<&SessionId>) -> Vec<String> {
        command_line::relaunch(earlier, session)
    }

    fn reports_work_late(&self) -> bool {
        true
    }

    fn keeps_directory_in_session(&self) -> bool {
        true
    }

    fn relocation(&self) -> Relocation {
        Relocation::Statement("UPDATE session SET directory = ?2 WHERE id = ?1")
    }

    /// `opencode pr` checks a branch out by force.
    fn starts_itself(&self, args: &[&str]) -> bool {
        args.first() == Some(&"pr")
    }

    fn variables(&self) -> &'static Variables {
        &variables::VARIABLES
    }

    fn home(&self, environment: Environment) -> Option<Utf8PathBuf> {
        // An absolute `OPENCODE_DB` needs no data directory.
        let name = environment("OPENCODE_DB").unwrap_or_else(|| "opencode.db".into());
        let database = data_directory(environment).unwrap_or_default().join(name);
        if database.is_absolute() { Some(database) } else { None }
    }

    fn settings_files(&self, environment: Environment) -> Vec<Utf8PathBuf> {
        let directory = config_directory(environment).unwrap_or_default();
        let mut files = vec![directory.join("opencode.json"), directory.join("opencode.jsonc"), "opencode.json".into()];
        if let Some(file) = environment("OPENCODE_CONFIG") {
            files.push(file.into());
        }
        files
    }

    fn store(&self) -> Store {
        Store::Database(&store::QUERIES)
    }

    fn self_report(&self) -> SelfReport {
        SelfReport::Plugin(&PLUGIN)
    }

    fn commands(&self) -> &'static Commands {
        &COMMANDS
    }

    /// The hint below the prompt, in the full interface and with `--mini`. OpenCode discards any input before that is
    /// shown. In a narrow terminal, `--mini` has only its placeholder.
    fn ready_outputs(&self) -> &'static [&'static str] {
        &["commands", "mcmd\x1b[", "Ask anything..."]
    }

    /// A cell of the spinner, and what stands in its place when animations are off.
    fn work_outputs(&self) -> &'static [&'static str] {
        &["⬝", "⋯"]
    }

    fn menu_commands(&self) -> Option<&'static [&'static str]> {
        Some(MENU_COMMANDS)
    }

    fn permission_dialog(&self, screen: &Screen) -> Option<PermissionDialog> {
        dialog::read(screen, "Escape")
    }

    fn refusal_confirmation(&self, screen: &Screen) -> Option<&'static str> {
        dialog::confirms_refusal(screen)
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
