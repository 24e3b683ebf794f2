//! Finding the logs and databases that file writes are read from.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{self, Store};
use paneward_engine::formats::writes::{Rows, WriteParser};
use paneward_engine::{SessionFolder, SessionId};

use crate::Error;
use crate::protocol::Home;
use crate::stores::files::{self, OnUnlistable, Search};
use crate::stores::readable;

/// A log or a database that may record file writes.
pub(crate) struct Source {
    pub agent: &'static str,
    pub parser: &'static dyn WriteParser,
    pub path: Utf8PathBuf,
    pub kind: Kind,
}

pub(crate) enum Kind {
    Log { session: String },
    Database(&'static Rows),
}

/// The home of each agent whose writes can be read, as this process's environment gives it.
pub fn own_homes() -> Vec<Home> {
    let environment = readable(std::env::vars_os());
    let mut homes = Vec::new();
    for agent in agents::writing_agents(&|name| environment.get(name).cloned()) {
        // A relative home names nothing if the current directory is gone.
        if let Some(home) = agent.home
            && let Ok(path) = camino::absolute_utf8(home)
        {
            homes.push(Home { agent: agent.name.into(), path });
        }
    }
    homes
}

/// Every source in a home. `report` is told of each directory that cannot be listed.
pub(crate) fn sources_of(home: &Home, report: &mut dyn FnMut(Error)) -> Vec<Source> {
    let Some(mut collector) = Collector::for_agent(&home.agent) else { return Vec::new() };
    let mut on_unlistable = |directory: &Utf8Path, error: io::Error| {
        report(Error::io(format!("list {directory}"))(error));
    };
    for pattern in collector.parser.logs() {
        for path in files::expand(&home.path, pattern, &mut on_unlistable) {
            collector.add_log(path);
        }
    }
    collector.add_databases(&home.path, &mut on_unlistable);
    collector.sources
}

/// The sources of one session and of its sub-agents. A directory that cannot be listed is left for a sweep of the
/// whole home to report.
pub(crate) fn logs_of(place: &SessionFolder, session: &SessionId) -> Vec<Source> {
    let Some(mut collector) = Collector::for_agent(place.agent.name()) else { return Vec::new() };
    if let Some(profile) = agents::profile(place.agent)
        && let Store::Files(layout) = profile.store()
    {
        for entry in files::locate(layout, place, session, Search::Nearby) {
            let log = layout.files(&entry).log;
            let sub_agent_folder = collector.parser.sub_agent_folder(&log);
            collector.add_log(log);
            if let Some(folder) = sub_agent_folder {
                for path in files::expand(&folder, "*", &mut files::log_unlistable) {
                    collector.add_log(path);
                }
            }
        }
    }
    collector.add_databases(place.home.path(), &mut files::log_unlistable);
    collector.sources
}

/// Gathers one agent's sources.
struct Collector {
    agent: &'static str,
    parser: &'static dyn WriteParser,
    sources: Vec<Source>,
}

impl Collector {
    /// `None` if the agent's writes cannot be read.
    fn for_agent(name: &str) -> Option<Self> {
        let agent = agents::writing_agents(&|_| None).into_iter().find(|agent| agent.name == name)?;
        Some(Self { agent: agent.name, parser: agent.parser, sources: Vec::new() })
    }

    fn add(&mut self, path: Utf8PathBuf, kind: Kind) {
        self.sources.push(Source { agent: self.agent, parser: self.parser, path, kind });
    }

    /// Passes over a path that is not named like one of the agent's logs.
    fn add_log(&mut self, path: Utf8PathBuf) {
        if let Some(session) = self.parser.session_of_log(&path).or_else(|| self.session_in_log(&path)) {
            self.add(path, Kind::Log { session });
        }
    }

    /// For an agent whose logs are named by only the start of their ids.
    fn session_in_log(&self, path: &Utf8Path) -> Option<String> {
        let Store::Files(layout) = agents::profile(self.agent.parse().ok()?)?.store() else { return None };
        layout.id_start_of(path.file_name().filter(|name| !layout.is_document(name))?)?;
        Some(files::session_at(layout, path)?.to_string())
    }

    fn add_databases(&mut self, home: &Utf8Path, on_unlistable: OnUnlistable) {
        let Some(rows) = self.parser.rows() else { return };
        // Without a pattern, the home is itself the database.
        if rows.pattern.is_empty() {
            self.add(home.to_owned(), Kind::Database(rows));
            return;
        }
        for path in files::expand(home, rows.pattern, on_unlistable) {
            self.add(path, Kind::Database(rows));
        }
    }
}
