//! From what a user gives (an id, a file or a directory) to a conversation.

use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{self, Agent, Layout, Store};
use paneward_engine::{AgentKind, Fact, Location, SessionId, Time};
use paneward_support::files::open_regular;

use super::database::{self, Database};
use super::source::Source;
use super::{files, own_home, read_header, real};
use crate::Error;
use crate::clock::from_system;

/// An error lists no more matches than this.
const MAX_SHOWN: usize = 10;
/// Suggestions are looked for among this many of a home's latest conversations.
const MAX_WEIGHED: usize = 1000;

/// Where conversations are sought.
#[derive(Default)]
pub struct Scope {
    pub agent: Option<AgentKind>,
    /// Stands in for the folder of projects in an agent's home.
    pub root: Option<Utf8PathBuf>,
    /// The name of a project's folder there.
    pub project: Option<String>,
}

impl Scope {
    pub(crate) fn kinds(&self) -> impl Iterator<Item = (AgentKind, &'static dyn Agent)> {
        agents::profiles().filter(|(kind, _)| self.agent.is_none_or(|wanted| wanted == *kind))
    }

    fn places(&self) -> Vec<(AgentKind, Location)> {
        let place = |kind| self.root.clone().map(Into::into).or_else(|| own_home(kind));
        self.kinds().filter_map(|(kind, _)| Some((kind, place(kind)?))).collect()
    }

    /// For each store, the conversations whose id starts with `prefix`.
    pub(crate) fn list(&self, prefix: &str) -> impl Iterator<Item = Result<Vec<Stored>, Error>> {
        self.places().into_iter().map(move |(agent, place)| match agents::profile(agent).map(|agent| agent.store()) {
            _ if self.root.is_none() => list(agent, place.path(), prefix),
            Some(Store::Files(layout)) => {
                let pattern = layout.folders_in_projects();
                Ok(list_folders(
                    agent,
                    layout,
                    &pattern.map(|it| files::expand(place.path(), it)).unwrap_or_default(),
                    prefix,
                ))
            }
            _ => Ok(Vec::new()),
        })
    }

    /// The one conversation whose id is or starts with `prefix`.
    pub fn find(&self, prefix: &str) -> Result<Stored, Error> {
        let is_in_project =
            |one: &Stored| self.project.as_ref().is_none_or(|name| one.path().iter().any(|it| it == name));
        choose(
            self.list(prefix).map(|found| Ok(found?.into_iter().filter(is_in_project).collect())),
            &self.places(),
            prefix,
        )
    }
}

/// A conversation in an agent's store.
pub struct Stored {
    pub agent: AgentKind,
    pub session: SessionId,
    /// Its entries in order, or its database.
    pub paths: Vec<Utf8PathBuf>,
    /// When it last changed, if the listing shows that.
    changed: Option<Time>,
}

impl Stored {
    pub fn source(&self) -> Source {
        match agents::profile(self.agent).map(|agent| agent.store()) {
            Some(Store::Files(layout)) => Source::Logs(self.paths.iter().map(|it| layout.files(it).log).collect()),
            _ => Source::Rows(self.path().to_owned(), self.session.clone()),
        }
    }

    pub fn path(&self) -> &Utf8Path {
        self.paths.last().map_or(Utf8Path::new(""), Utf8PathBuf::as_path)
    }

    /// When it was last active. `None` if it has no history to resume.
    pub fn active(&self) -> Option<Time> {
        let Store::Files(layout) = agents::profile(self.agent)?.store() else { return self.changed };
        let stat = files::stat(&layout.files(self.path()))?;
        stat.saved.map(|saved| from_system(saved.max(stat.modified)))
    }
}

fn list_folders(agent: AgentKind, layout: &dyn Layout, folders: &[Utf8PathBuf], prefix: &str) -> Vec<Stored> {
    let found = files::conversations(layout, folders, prefix).into_iter();
    found.map(|(session, paths)| Stored { agent, session, paths, changed: None }).collect()
}

/// The conversations in a home whose id starts with `prefix`.
pub(crate) fn list(agent: AgentKind, home: &Utf8Path, prefix: &str) -> Result<Vec<Stored>, Error> {
    Ok(match agents::profile(agent).map(|agent| agent.store()) {
        Some(Store::Files(layout)) => list_folders(agent, layout, &files::folders(layout, home), prefix),
        Some(Store::Database(queries)) => {
            let rows = Database::open(home, queries).and_then(|it| it.map(|it| it.sessions(prefix, None)).transpose());
            let rows = rows.map_err(Error::database(home))?.into_iter().flatten();
            let paths = || vec![home.to_owned()];
            rows.map(|row| Stored { agent, session: row.session, paths: paths(), changed: Some(row.modified) })
                .collect()
        }
        None => Vec::new(),
    })
}

/// The conversations that were started in `cwd` and can be resumed, the latest active first.
pub fn resumable(agent: AgentKind, home: &Location, cwd: &Location) -> impl Iterator<Item = (SessionId, Time)> {
    let own_folder = match agents::profile(agent).map(|agent| agent.store()) {
        Some(Store::Files(layout)) => layout.folder(home.path(), cwd.path()),
        _ => home.path().to_owned(),
    };
    let all = list(agent, home.path(), "").unwrap_or_default().into_iter();
    let near = all.filter(|stored| stored.path().starts_with(&own_folder));
    let mut dated: Vec<_> = near.filter_map(|stored| Some((stored.active()?, stored))).collect();
    dated.sort_by_key(|(active, _)| std::cmp::Reverse(*active));
    let is_its_own = |stored: &Stored| match read_header(stored.agent, &stored.source()) {
        Some(Fact::Header { cwd: own, child, .. }) => !child && own.is_none_or(|own| real(own.path()) == *cwd),
        _ => true,
    };
    dated.into_iter().take(MAX_WEIGHED).filter(move |(_, it)| is_its_own(it)).map(|(active, it)| (it.session, active))
}

/// The one conversation in these homes whose id is or starts with `prefix`.
pub fn find(homes: &[(AgentKind, Location)], prefix: &str) -> Result<Stored, Error> {
    choose(homes.iter().map(|(agent, home)| list(*agent, home.path(), prefix)), homes, prefix)
}

fn choose(
    listings: impl Iterator<Item = Result<Vec<Stored>, Error>>,
    homes: &[(AgentKind, Location)],
    prefix: &str,
) -> Result<Stored, Error> {
    let (mut found, mut unreadable) = (Vec::new(), None);
    for listing in listings.take_while(|_| !prefix.is_empty()) {
        match listing {
            Ok(matches) => found.extend(matches),
            Err(error) => unreadable = Some(error),
        }
    }
    if found.iter().any(|one| one.session.as_str() == prefix) {
        found.retain(|one| one.session.as_str() == prefix);
    }
    if found.is_empty() {
        let mut searched: Vec<_> = homes.iter().map(|(_, home)| home.as_str()).collect();
        searched.dedup();
        let aside = unreadable.map(|error| format!("; {error}")).unwrap_or_default();
        let hint = format!("searched {}{aside}", searched.join(", "));
        return Err(Error::usage(format!("no conversation's id starts with {prefix:?}"), hint));
    }
    only(found, &format!("{prefix:?} matches"), "give more of the id, or the path")
}

pub(crate) fn only(mut found: Vec<Stored>, subject: &str, hint: &str) -> Result<Stored, Error> {
    if found.len() == 1 {
        return Ok(found.remove(0));
    }
    let shown: Vec<_> = found.iter().take(MAX_SHOWN).map(|one| format!("{} ({})", one.session, one.path())).collect();
    Err(Error::usage(format!("{subject} {} conversations: {}", found.len(), shown.join(", ")), hint))
}

pub(crate) fn is_database(path: &Utf8Path) -> bool {
    let mut start = [0; database::MAGIC.len()];
    open_regular(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == database::MAGIC
}

/// What a path, a conversation's directory or an id stands for, and whose it is if that shows.
pub fn resolve(target: &str, agent: Option<AgentKind>) -> Result<(Option<AgentKind>, Source), Error> {
    const HINT: &str = "give a conversation's id, its log, or its own directory";
    let path = Utf8Path::new(target);
    let scope = Scope { agent, ..Scope::default() };
    let kinds = || scope.kinds();
    if path.is_dir() {
        let mut logs = kinds().filter_map(|(kind, agent)| match agent.store() {
            Store::Files(layout) => Some((kind, layout.files(path).log)).filter(|(_, log)| log.is_file()),
            Store::Database(_) => None,
        });
        let (kind, log) = logs.next().ok_or_else(|| Error::usage(format!("{path} holds no agent's log"), HINT))?;
        return Ok((Some(kind), Source::Logs(vec![log])));
    }
    let stored = match kinds().find(|(_, agent)| matches!(agent.store(), Store::Database(_))) {
        Some((kind, _)) if is_database(path) => only(list(kind, path, "")?, &format!("{path} holds"), "give an id")?,
        _ if path.exists() => return Ok((agent, Source::Logs(vec![path.to_owned()]))),
        _ if target.contains('/') => return Err(Error::usage(format!("{path} does not exist"), HINT)),
        _ => scope.find(target)?,
    };
    Ok((Some(stored.agent), stored.source()))
}
