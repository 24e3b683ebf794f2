//! Finds an agent by its kind, and answers questions about all agents at once.

use camino::Utf8PathBuf;

use super::agent::{Agent, WriteOnlyAgent};
use super::environment::Environment;
use super::store::Store;
use crate::formats::writes::WriteParser;
use crate::input::Commands;
use crate::input::output_signals::OutputSignal;
use crate::model::{AgentKind, Location, SessionFolder, SessionId, with_agent_list};

/// Defines [`profile`] and `WRITE_ONLY_AGENTS` from the list in `model/agent_list.rs`.
macro_rules! define_lookups {
    (
        in_panes { $($agent:ident = $name:literal in $folder:ident,)+ }
        write_only { $($other:ident = $other_name:literal in $other_folder:ident,)* }
    ) => {
        /// All that is known of an agent. `None` for a shell.
        pub fn profile(kind: AgentKind) -> Option<&'static dyn Agent> {
            match kind {
                AgentKind::Shell => None,
                $(AgentKind::$agent => Some(&super::$folder::$agent),)+
                AgentKind::Custom(_) => Some(&super::custom::Custom),
            }
        }

        /// The name and the implementation of each agent that does not run in panes.
        static WRITE_ONLY_AGENTS: &[(&str, &dyn WriteOnlyAgent)] = &[$(($other_name, &super::$other_folder::$other),)*];
    };
}

with_agent_list!(define_lookups);

/// Every built-in agent that runs in panes, with its profile.
pub fn profiles() -> impl Iterator<Item = (AgentKind, &'static dyn Agent)> {
    AgentKind::ALL.into_iter().filter_map(|kind| Some((kind, profile(kind)?)))
}

/// The command line that resumes `session`, or that starts a new session. `None` unless the agent is built in.
pub fn command(kind: AgentKind, session: Option<&SessionId>) -> Option<Vec<String>> {
    if kind.is_custom() {
        return None;
    }
    let mut command = vec![kind.to_string()];
    command.extend(profile(kind)?.relaunch(&[], session));
    Some(command)
}

/// Where an agent keeps the sessions that it starts in `cwd`. `None` for a shell, which keeps none.
pub fn session_folder(agent: AgentKind, home: &Location, cwd: &Location) -> Option<SessionFolder> {
    let folder = match profile(agent)?.store() {
        Store::Files(layout) => layout.folder(home.path(), cwd.path()).into(),
        Store::Database(_) => home.clone(),
    };
    Some(SessionFolder { agent, home: home.clone(), folder })
}

/// The commands of every agent, for a [`crate::input::keys::Keyboard`].
pub fn all_commands() -> Vec<&'static Commands> {
    profiles().map(|(_, agent)| agent.commands()).collect()
}

/// All [`Agent::ready_outputs`], for [`crate::input::output_signals::OutputSignals`].
pub fn ready_outputs() -> Vec<(OutputSignal, &'static str)> {
    let mut outputs = Vec::new();
    for (kind, agent) in profiles() {
        outputs.extend(agent.ready_outputs().iter().map(|text| (OutputSignal::Ready(kind), *text)));
    }
    outputs
}

/// Whether one of an agent's [`Agent::ready_outputs`] can be believed at this point of its start.
pub fn can_be_ready(kind: AgentKind, has_interface: bool) -> bool {
    has_interface || !profile(kind).is_some_and(|agent| agent.draws_before_interface())
}

/// All [`Agent::work_outputs`], for a host that shows no keys.
pub fn work_outputs() -> Vec<(OutputSignal, &'static str)> {
    let mut outputs = Vec::new();
    for (kind, agent) in profiles() {
        outputs.extend(agent.work_outputs().iter().map(|text| (OutputSignal::Work(kind), *text)));
    }
    outputs
}

/// An agent whose file writes can be read.
pub struct WritingAgent {
    pub name: &'static str,
    pub parser: &'static dyn WriteParser,
    /// `None` if the environment does not say where the agent's home is.
    pub home: Option<Utf8PathBuf>,
}

/// Every agent whose file writes can be read, whether or not it runs in panes.
pub fn writing_agents(environment: Environment) -> Vec<WritingAgent> {
    let mut agents = Vec::new();
    for kind in &AgentKind::ALL {
        if let Some(agent) = profile(*kind)
            && let Some(parser) = agent.write_parser()
        {
            agents.push(WritingAgent { name: kind.name(), parser, home: agent.home(environment) });
        }
    }
    for &(name, agent) in WRITE_ONLY_AGENTS {
        agents.push(WritingAgent { name, parser: agent, home: agent.home(environment) });
    }
    agents
}
