//! Answers questions about an agent that is known only by its kind, or about all agents.

use camino::Utf8PathBuf;

use super::openclaw::OpenClaw;
use super::{Agent, Environment, Store, profile};
use crate::formats::writes::Author;
use crate::model::{AgentKind, Location, Place, SessionId};

/// Every agent that runs in panes, with its profile.
pub fn profiles() -> impl Iterator<Item = (AgentKind, &'static dyn Agent)> {
    AgentKind::ALL.into_iter().filter_map(|kind| Some((kind, profile(kind)?)))
}

/// The command that resumes `session`, or that starts a new conversation. `None` for a shell.
pub fn command(kind: AgentKind, session: Option<&SessionId>) -> Option<Vec<String>> {
    let mut command = vec![kind.to_string()];
    command.extend(profile(kind)?.relaunch(&[], session));
    Some(command)
}

/// Where an agent keeps the conversations that it starts in `cwd`. `None` for a shell, which keeps none.
pub fn place_of(agent: AgentKind, home: &Location, cwd: &Location) -> Option<Place> {
    let folder = match profile(agent)?.store() {
        Store::Files(layout) => layout.folder(home.path(), cwd.path()).into(),
        Store::Database(_) => home.clone(),
    };
    Some(Place { agent, home: home.clone(), folder })
}

/// The output by which each agent shows that it takes input, for the agents that have any.
pub fn ready_signs() -> Vec<(AgentKind, &'static str)> {
    profiles().filter_map(|(kind, agent)| Some((kind, agent.ready_sign()?))).collect()
}

/// Each with its name, and its home in an environment.
pub fn authors(
    environment: Environment,
) -> impl Iterator<Item = (&'static str, &'static dyn Author, Option<Utf8PathBuf>)> {
    let agents = profiles().map(|(kind, agent)| (kind.name(), agent as &dyn Author, agent.home(environment)));
    agents.chain([("openclaw", &OpenClaw as &dyn Author, OpenClaw::home(environment))])
}
