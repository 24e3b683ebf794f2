//! Kilo, a fork of OpenCode. It has the same tables and interface, and loads the same plugin.

mod command_line;
mod records;
mod store;
mod variables;

use camino::{Utf8Path, Utf8PathBuf};

use super::agent::{Agent, Launch, Relocation, Variables};
use super::capabilities::{Capability, Limit, Support};
use super::environment::{Environment, configured_directory};
use super::opencode::{self, OpenCode};
use super::self_report::{Plugin, PluginLoader, SelfReport};
use super::store::Store;
use crate::formats::screen::{PermissionDialog, Screen};
use crate::formats::transcript::Repair;
use crate::formats::usage::Meter;
use crate::formats::writes::WriteParser;
use crate::input::Commands;
use crate::model::SessionId;

/// The commands of the interface. The others, such as `/init` and the user's own, expand to prompts.
const MENU_COMMANDS: &[&str] = &[
    "/about",
    "/agents",
    "/approve-all",
    "/approveall",
    "/auto-approve",
    "/autoapprove",
    "/caffeinate",
    "/clear",
    "/compact",
    "/connect",
    "/continue",
    "/copy",
    "/copy-session",
    "/cost",
    "/cost-alert",
    "/debug",
    "/diff",
    "/editor",
    "/embedding",
    "/exit",
    "/export",
    "/fork",
    "/help",
    "/index",
    "/indexing",
    "/mcps",
    "/me",
    "/mem",
    "/memory",
    "/mo",
    "/models",
    "/move",
    "/new",
    "/org",
    "/orgs",
    "/plans",
    "/privacy",
    "/process",
    "/processes",
    "/profile",
    "/q",
    "/quit",
    "/quota",
    "/redo",
    "/reload",
    "/remote",
    "/rename",
    "/resume",
    "/sandbox",
    "/sessions",
    "/share",
    "/skills",
    "/status",
    "/summarize",
    "/switch-org",
    "/team",
    "/teams",
    "/themes",
    "/thinking",
    "/timeline",
    "/timestamps",
    "/toggle-thinking",
    "/toggle-timestamps",
    "/undo",
    "/unshare",
    "/usage",
    "/variants",
    "/vim",
    "/warp",
    "/whoami",
    "/workspaces",
    "/worktree",
    "/worktrees",
];
const SETTINGS_FILES: [&str; 4] = ["kilo.json", "kilo.jsonc", "opencode.json", "opencode.jsonc"];

static PLUGIN: Plugin = Plugin {
    files: opencode::PLUGIN_FILES,
    loaded_by: PluginLoader::Variable { name: "KILO_TUI_CONFIG", requires: installed_packages },
};

/// The directory into which Kilo installs the packages that plugins need.
fn installed_packages(environment: Environment) -> Option<Utf8PathBuf> {
    Some(config_directory(environment)?.join("node_modules"))
}

fn config_directory(environment: Environment) -> Option<Utf8PathBuf> {
    Some(configured_directory(environment, "XDG_CONFIG_HOME", ".config")?.join("kilo"))
}

pub(super) struct Kilo;

impl Agent for Kilo {
    fn tested_version(&self) -> &'static str {
        "7.7.7"
    }

    fn limits(&self) -> &'static [Limit] {
        &[
            (
                Capability::Naming,
                Support::Partly("only with the plugin, which a tmux pane from before the adoption lacks"),
            ),
            (Capability::Blocked, Support::Partly("only with the plugin")),
        ]
    }

    fn is_program(&self, name: &str) -> bool {
        matches!(name, "kilo" | ".kilo" | "kilocode")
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

    fn keeps_directory_in_session(&self) -> bool {
        true
    }

    fn is_worktree_of(&self, worktree: &Utf8Path, cwd: &Utf8Path, _home: &Utf8Path) -> bool {
        store::is_worktree_of(worktree, cwd)
    }

    fn relocation(&self) -> Relocation {
        OpenCode.relocation()
    }

    /// `kilo pr checkout` checks a branch out by force.
    fn starts_itself(&self, args: &[&str]) -> bool {
        args.starts_with(&["pr", "checkout"])
    }

    fn variables(&self) -> &'static Variables {
        &variables::VARIABLES
    }

    fn home(&self, environment: Environment) -> Option<Utf8PathBuf> {
        let data = configured_directory(environment, "XDG_DATA_HOME", ".local/share").unwrap_or_default();
        // An absolute `KILO_DB` needs no data directory.
        let database = data.join("kilo").join(environment("KILO_DB").unwrap_or_else(|| "kilo.db".into()));
        if database.is_absolute() { Some(database) } else { None }
    }

    fn settings_files(&self, environment: Environment) -> Vec<Utf8PathBuf> {
        let directory = config_directory(environment).unwrap_or_default();
        let mut files = Vec::from_iter(environment("KILO_CONFIG").map(Utf8PathBuf::from));
        for name in SETTINGS_FILES {
            files.extend([directory.join(name), name.into()]);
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
        OpenCode.commands()
    }

    fn ready_outputs(&self) -> &'static [&'static str] {
        OpenCode.ready_outputs()
    }

    fn work_outputs(&self) -> &'static [&'static str] {
        OpenCode.work_outputs()
    }

    fn menu_commands(&self) -> Option<&'static [&'static str]> {
        Some(MENU_COMMANDS)
    }

    /// Escape only asks what to do instead. Outside the dialog, Kilo takes one Ctrl-C for a warning and stays.
    fn permission_dialog(&self, screen: &Screen) -> Option<PermissionDialog> {
        opencode::dialog::read(screen, "C-c")
    }

    fn refusal_confirmation(&self, screen: &Screen) -> Option<&'static str> {
        opencode::dialog::confirms_refusal(screen)
    }

    fn repair(&self) -> Option<&'static dyn Repair> {
        Some(&Self)
    }

    fn meter(&self) -> Option<&'static dyn Meter> {
        OpenCode.meter()
    }

    fn write_parser(&self) -> Option<&'static dyn WriteParser> {
        OpenCode.write_parser()
    }
}
