//! Where the logs are that file writes are read from.

use camino::Utf8PathBuf;
use paneward_engine::links::{Author, Rows, authors};
use paneward_engine::{Place, SessionId};
use serde::{Deserialize, Serialize};

use crate::stores::files::{self, Search};
use crate::stores::readable;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Home {
    pub agent: String,
    pub path: Utf8PathBuf,
}

pub(crate) struct Source {
    pub agent: &'static str,
    pub author: &'static dyn Author,
    pub path: Utf8PathBuf,
    pub kind: Kind,
}

pub(crate) enum Kind {
    /// With its session.
    Log(String),
    Rows(&'static Rows),
}

/// As this process's environment gives them.
pub fn own_homes() -> Vec<Home> {
    let environment = readable(std::env::vars_os());
    let home = |(agent, _, path): (&str, _, Option<Utf8PathBuf>)| {
        Some(Home { agent: agent.into(), path: camino::absolute_utf8(path?).ok()? })
    };
    authors(&|name| environment.get(name).cloned()).filter_map(home).collect()
}

fn author(name: &str) -> Option<(&'static str, &'static dyn Author)> {
    authors(&|_| None).find(|(known, ..)| *known == name).map(|(name, author, _)| (name, author))
}

fn sources(name: &str, home: &Utf8PathBuf, logs: impl Fn(&dyn Author) -> Vec<Utf8PathBuf>) -> Vec<Source> {
    let Some((agent, author)) = author(name) else { return Vec::new() };
    let logs = logs(author)
        .into_iter()
        .filter_map(|path| Some(Source { agent, author, kind: Kind::Log(author.session_of_log(&path)?), path }));
    let databases = author.rows().into_iter().flat_map(|rows| {
        let paths = if rows.pattern.is_empty() { vec![home.clone()] } else { files::expand(home, rows.pattern) };
        paths.into_iter().map(move |path| Source { agent, author, path, kind: Kind::Rows(rows) })
    });
    logs.chain(databases).collect()
}

pub(crate) fn sources_of(home: &Home) -> Vec<Source> {
    sources(&home.agent, &home.path, |author| {
        author.logs().iter().flat_map(|pattern| files::expand(&home.path, pattern)).collect()
    })
}

/// Those of one conversation, and of the sub-agents that are kept below it.
pub(crate) fn logs_of(place: &Place, session: &SessionId) -> Vec<Source> {
    let logs = |_: &dyn Author| {
        let Some(paneward_engine::agents::Store::Files(layout)) = place.agent.profile().map(|agent| agent.store())
        else {
            return Vec::new();
        };
        let entries = files::locate(layout, place, session, Search::Nearby);
        let below = entries.iter().flat_map(|entry| files::expand(&entry.with_extension(""), "subagents/*"));
        entries.iter().map(|entry| layout.files(entry).log).chain(below).collect()
    };
    sources(place.agent.name(), &place.home.path().to_owned(), logs)
}
