//! Where the logs are that file writes are read from.

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::Store;
use paneward_engine::links::{Author, Rows, authors};
use paneward_engine::{Place, SessionId};

use crate::Error;
use crate::protocol::Home;
use crate::stores::files::{self, Search};
use crate::stores::readable;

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

fn log_source(agent: &'static str, author: &'static dyn Author, path: Utf8PathBuf) -> Option<Source> {
    Some(Source { agent, author, kind: Kind::Log(author.session_of_log(&path)?), path })
}

fn databases(
    agent: &'static str,
    author: &'static dyn Author,
    home: &Utf8Path,
    report: &mut dyn FnMut(Error),
) -> Vec<Source> {
    let Some(rows) = author.rows() else { return Vec::new() };
    let paths = if rows.pattern.is_empty() {
        vec![home.to_owned()]
    } else {
        files::expand_reporting(home, rows.pattern, report)
    };
    paths.into_iter().map(|path| Source { agent, author, path, kind: Kind::Rows(rows) }).collect()
}

/// `report` hears of each directory that cannot be listed.
pub(crate) fn sources_of(home: &Home, report: &mut dyn FnMut(Error)) -> Vec<Source> {
    let Some((agent, author)) = author(&home.agent) else { return Vec::new() };
    let mut sources = Vec::new();
    for pattern in author.logs() {
        let paths = files::expand_reporting(&home.path, pattern, report);
        sources.extend(paths.into_iter().filter_map(|path| log_source(agent, author, path)));
    }
    sources.extend(databases(agent, author, &home.path, report));
    sources
}

/// Those of one conversation, and of the sub-agents that are kept below it.
pub(crate) fn logs_of(place: &Place, session: &SessionId) -> Vec<Source> {
    let Some((agent, author)) = author(place.agent.name()) else { return Vec::new() };
    let mut logs = Vec::new();
    if let Some(Store::Files(layout)) = place.agent.profile().map(|profile| profile.store()) {
        for entry in files::locate(layout, place, session, Search::Nearby) {
            logs.push(layout.files(&entry).log);
            logs.extend(files::expand(&entry.with_extension(""), "subagents/*"));
        }
    }
    let logs = logs.into_iter().filter_map(|path| log_source(agent, author, path));
    logs.chain(databases(agent, author, place.home.path(), &mut |_| {})).collect()
}
