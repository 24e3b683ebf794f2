//! Finding the session that a user means by an id, a file or a directory.

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{Agent, Store};
use paneward_engine::{AgentKind, Location};

use super::database::{has_signature, is_database};
use super::environment::own_home;
use super::listing::{Listing, Stored, list, list_in_parallel, list_projects};
use super::reading::read_header;
use super::source::Source;
use crate::Error;
use crate::custom_agents::all_profiles;

/// An error lists no more matches than this.
const MAX_SHOWN: usize = 10;
const TARGET_HINT: &str = "give a conversation's id, its log, or its own directory";

/// Where to look for sessions. The default is the home of every agent.
#[derive(Default)]
pub struct Scope {
    pub agent: Option<AgentKind>,
    /// Stands in for the folder of projects in an agent's home.
    pub root: Option<Utf8PathBuf>,
    /// The name of one project's folder.
    pub project: Option<String>,
}

impl Scope {
    /// The agents that are searched.
    pub(crate) fn agents(&self) -> impl Iterator<Item = (AgentKind, &'static dyn Agent)> {
        all_profiles().filter(|(kind, _profile)| self.agent.is_none_or(|wanted| wanted == *kind))
    }

    /// Which of those agents a database belongs to. Unless it shows that, it is the first that keeps any.
    pub(crate) fn database_agent(&self, database: &Utf8Path) -> Option<AgentKind> {
        let mut first = None;
        for (kind, profile) in self.agents() {
            let Store::Database(queries) = profile.store() else { continue };
            if has_signature(database, queries) {
                return Some(kind);
            }
            first = first.or(Some(kind));
        }
        first
    }

    /// The directory or database that is searched for each agent.
    fn stores(&self) -> Vec<(AgentKind, Location)> {
        let mut stores = Vec::new();
        for (agent, _profile) in self.agents() {
            if let Some(root) = &self.root {
                stores.push((agent, root.clone().into()));
            } else if let Some(home) = own_home(agent) {
                stores.push((agent, home));
            }
        }
        stores
    }

    /// For each store, the sessions whose id starts with `prefix`.
    pub(crate) fn list(&self, prefix: &str) -> impl Iterator<Item = Result<Vec<Stored>, Error>> {
        self.stores().into_iter().map(move |(agent, store)| match self.root {
            Some(_) => Ok(list_projects(agent, store.path(), prefix).sessions),
            None => list(agent, store.path(), prefix),
        })
    }

    /// For each store, every session and the directories that cannot be listed.
    pub(crate) fn list_all(&self) -> impl Iterator<Item = Result<Listing, Error>> {
        self.stores().into_iter().map(move |(agent, store)| match self.root {
            Some(_) => Ok(list_projects(agent, store.path(), "")),
            None => list_in_parallel(agent, store.path(), ""),
        })
    }

    /// The one session whose id is or starts with `prefix`.
    pub fn find(&self, prefix: &str) -> Result<Stored, Error> {
        let listings = self.list(prefix).map(|listing| {
            let mut sessions = listing?;
            sessions.retain(|stored| self.is_in_project(stored));
            Ok(sessions)
        });
        choose(listings, &self.stores(), prefix)
    }

    fn is_in_project(&self, stored: &Stored) -> bool {
        match &self.project {
            Some(project) => stored.path().iter().any(|component| component == project),
            None => true,
        }
    }
}

/// The one session in these homes whose id is or starts with `prefix`.
pub fn find(homes: &[(AgentKind, Location)], prefix: &str) -> Result<Stored, Error> {
    let listings = homes.iter().map(|(agent, home)| list(*agent, home.path(), prefix));
    choose(listings, homes, prefix)
}

/// Picks the one match among the listings of these homes. An exact id wins over longer ids that start with it.
fn choose(
    listings: impl Iterator<Item = Result<Vec<Stored>, Error>>,
    homes: &[(AgentKind, Location)],
    prefix: &str,
) -> Result<Stored, Error> {
    let mut matches = Vec::new();
    // One unreadable store must not hide a match in another, so its error is shown only if nothing matches.
    let mut unreadable = None;
    if !prefix.is_empty() {
        for listing in listings {
            match listing {
                Ok(sessions) => matches.extend(sessions),
                Err(error) => unreadable = Some(error),
            }
        }
    }
    if matches.is_empty() {
        let mut searched: Vec<_> = homes.iter().map(|(_agent, home)| home.as_str()).collect();
        searched.dedup();
        let mut hint = format!("searched {}", searched.join(", "));
        if let Some(error) = unreadable {
            hint += &format!("; {error}");
        }
        return Err(Error::usage(format!("no conversation's id starts with {prefix:?}"), hint));
    }

    let is_exact = |stored: &Stored| stored.session.as_str() == prefix;
    if matches.iter().any(is_exact) {
        matches.retain(is_exact);
    }
    exactly_one(matches, &format!("{prefix:?} matches"), "give more of the id, or the path")
}

/// The session in a database that holds exactly one.
pub(crate) fn only_session_in(agent: AgentKind, database: &Utf8Path) -> Result<Stored, Error> {
    exactly_one(list(agent, database, "")?, &format!("{database} holds"), "give an id")
}

/// The error reads "`subject` 2 conversations: …".
fn exactly_one(mut sessions: Vec<Stored>, subject: &str, hint: &str) -> Result<Stored, Error> {
    if sessions.len() == 1 {
        return Ok(sessions.remove(0));
    }
    let shown: Vec<_> =
        sessions.iter().take(MAX_SHOWN).map(|stored| format!("{} ({})", stored.session, stored.path())).collect();
    Err(Error::usage(format!("{subject} {} conversations: {}", sessions.len(), shown.join(", ")), hint))
}

/// The records that a log's path, a session's directory, a database or an id stands for, and their agent if that is
/// known.
pub fn resolve(target: &str, agent: Option<AgentKind>) -> Result<(Option<AgentKind>, Source), Error> {
    let path = Utf8Path::new(target);
    let scope = Scope { agent, ..Scope::default() };
    if path.is_dir() {
        let (agent, log) = log_in_directory(path, &scope)?;
        return Ok((Some(agent), Source::Logs(vec![log])));
    }
    if is_database(path)
        && let Some(agent) = scope.database_agent(path)
    {
        return Ok((Some(agent), only_session_in(agent, path)?.source()));
    }
    if path.exists() {
        return Ok((agent, Source::Logs(vec![path.to_owned()])));
    }
    if target.contains('/') {
        return Err(Error::usage(format!("{path} does not exist"), TARGET_HINT));
    }
    let stored = scope.find(target)?;
    Ok((Some(stored.agent), stored.source()))
}

fn log_in_directory(directory: &Utf8Path, scope: &Scope) -> Result<(AgentKind, Utf8PathBuf), Error> {
    let mut logs = Vec::new();
    for (agent, profile) in scope.agents() {
        if let Store::Files(layout) = profile.store() {
            logs.push((agent, layout.files(directory).log));
        }
    }
    logs.retain(|(_agent, log)| log.is_file());
    // Two agents may have one name for their logs.
    let has_header =
        |(agent, log): &&(AgentKind, Utf8PathBuf)| read_header(*agent, &Source::Logs(vec![log.clone()])).is_some();
    let found = logs.iter().find(has_header).or(logs.first()).cloned();
    found.ok_or_else(|| Error::usage(format!("{directory} holds no agent's log"), TARGET_HINT))
}
