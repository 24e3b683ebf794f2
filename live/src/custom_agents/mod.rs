//! Agents that are known only from the settings: telling them by their commands, and keeping their records.

mod recognition;
mod records;
mod resume_reports;
mod session_files;

use camino::Utf8PathBuf;
use paneward_engine::AgentKind;
use paneward_engine::agents::custom::Definition;
use paneward_engine::agents::{self, Agent, Environment};

pub(crate) use self::recognition::{
    arguments_start, definitions, program_of, recognize_command, recognize_process, wrapped_arguments_start,
};
pub(crate) use self::records::{Report, earlier_definition, record};
pub(crate) use self::resume_reports::{ResumeReport, ResumeReports, TOKEN_VARIABLE};
pub(crate) use self::session_files::SessionFiles;
use crate::StateDir;
use crate::config::Config;

/// Where an agent's sessions are kept when it runs with these variables. For a custom agent, paneward keeps them.
pub(crate) fn home_of(kind: AgentKind, environment: Environment) -> Option<Utf8PathBuf> {
    if kind.is_custom() {
        return Some(StateDir::from_environment().ok()?.reports(kind));
    }
    agents::profile(kind)?.home(environment)
}

/// Every agent with its profile: those that are built in, and then those of the settings.
pub(crate) fn all_profiles() -> impl Iterator<Item = (AgentKind, &'static dyn Agent)> {
    let custom = definitions().iter().filter_map(|it| Some((it.kind, agents::profile(it.kind)?)));
    agents::profiles().chain(custom)
}

/// What the settings say of the agent now. `None` if they lack it, or cannot be read.
pub(crate) fn present_definition(kind: AgentKind) -> Option<Definition> {
    Config::load().ok()?.agents.into_iter().find(|definition| definition.kind == kind)
}
