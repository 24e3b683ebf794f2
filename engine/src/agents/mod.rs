//! Everything that differs between agents, one file each. Nothing else matches on an agent's kind.

mod amplifier;
mod claude;
mod codex;
mod command_line;
pub mod credentials;
mod lookup;
mod openclaw;
mod opencode;
mod store;
pub mod variables;
mod witness;
pub mod wrappers;

use camino::Utf8PathBuf;

pub use command_line::{Launch, arguments_start, recognize_command, recognize_process};
pub use lookup::{authors, command, place_of, profiles, ready_signs};
pub use store::{Files, Layout, Queries, ScreenIndex, Store, Tables};
pub use witness::{Plugin, Witness, read_registry};

use crate::formats::scan::RecordParser;
use crate::formats::transcript::Format;
use crate::formats::writes::Author;
use crate::model::{AgentKind, SessionId};

/// All that is known of an agent. `None` for a shell.
pub fn profile(kind: AgentKind) -> Option<&'static dyn Agent> {
    match kind {
        AgentKind::Shell => None,
        AgentKind::Amplifier => Some(&amplifier::Amplifier),
        AgentKind::Claude => Some(&claude::Claude),
        AgentKind::Codex => Some(&codex::Codex),
        AgentKind::OpenCode => Some(&opencode::OpenCode),
    }
}

/// Looks up a variable in the environment of the agent's process.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub trait Agent: RecordParser + Format + Author {
    /// Whether a program, script or package of this name is the agent.
    fn is_program(&self, name: &str) -> bool;

    /// What the arguments after the program ask for. `None` if they start no conversation.
    fn launch(&self, args: &[&str]) -> Option<Launch>;

    /// The arguments that open a conversation, or a new one, with the options of `earlier` and without its prompt.
    fn relaunch(&self, earlier: &[&str], session: Option<&SessionId>) -> Vec<String>;

    /// Variables that it gives to its tools, and that would make an agent take itself for one: `NAME`, or `NAME=value`.
    fn markers(&self) -> &'static [&'static str] {
        &[]
    }

    /// Output that shows that it takes input, for an agent that may report no status.
    fn ready_sign(&self) -> Option<&'static str> {
        None
    }

    /// In characters, for an agent that gives its model a longer paste, or one of several lines, as an attachment.
    fn longest_plain_paste(&self) -> Option<usize> {
        None
    }

    fn tested_version(&self) -> &'static str;

    /// The option that keeps it from handing its conversation to a server which other panes share.
    fn standalone_option(&self) -> Option<&'static str> {
        None
    }

    /// The exact names of its own variables that are known to hold no secret.
    fn settings(&self) -> &'static [&'static str];

    /// How the names start of all variables that may configure it.
    fn variable_prefixes(&self) -> &'static [&'static str];

    /// Whether it logs in with this variable, given its other settings.
    fn reads_credential(&self, name: &str, settings: Environment) -> bool;

    /// Its settings files, which may name further variables to log in with.
    fn settings_files(&self, _environment: Environment) -> Vec<Utf8PathBuf> {
        Vec::new()
    }

    /// The directory, or the database, that holds its conversations.
    fn home(&self, environment: Environment) -> Option<Utf8PathBuf>;

    fn store(&self) -> Store;

    fn witness(&self) -> Witness;

    /// Whether `/new`, `/resume` and the like leave the conversation.
    fn can_switch(&self) -> bool {
        true
    }

    /// Whether it writes its whole history anew from memory after a turn, apart from its log.
    fn saves_history_whole(&self) -> bool {
        false
    }
}
