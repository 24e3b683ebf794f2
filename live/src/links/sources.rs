//! Where the logs are that file writes are read from.

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{self, Store};
use paneward_engine::formats::writes::{Rows, WriteParser};
use paneward_engine::{SessionFolder, SessionId};

use crate::Error;
use crate::protocol::Home;
use crate::stores::files::{self, Search};
use crate::stores::readable;

pub(crate) struct Source {
    pub agent: &'static str,
    pub parser: &'static dyn WriteParser,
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
    let mut homes = Vec::new();
    for agent in agents::writing_agents(&|name| environment.get(name).cloned()) {
        if let Some(path) = agent.home.and_then(|home| camino::absolute_utf8(home).ok()) {
            homes.push(Home { agent: agent.name.into(), path });
        }
    }
    homes
}

/// The name and the parser of an agent. `None` if its writes cannot be read.
fn write_parser(name: &str) -> Option<(&'static str, &'static dyn WriteParser)> {
    let agent = agents::writing_agents(&|_| None).into_iter().find(|agent| agent.name == name)?;
    Some((agent.name, agent.parser))
}

fn log_source(agent: &'static str, parser: &'static dyn WriteParser, path: Utf8PathBuf) -> Option<Source> {
    Some(Source { agent, parser, kind: Kind::Log(parser.session_of_log(&path)?), path })
}

fn databases(
    agent: &'static str,
    parser: &'static dyn WriteParser,
    home: &Utf8Path,
    report: &mut dyn FnMut(Error),
) -> Vec<Source> {
    let Some(rows) = parser.rows() else { return Vec::new() };
    let paths = if rows.pattern.is_empty() {
        vec![home.to_owned()]
    } else {
        files::expand_reporting(home, rows.pattern, report)
    };
    paths.into_iter().map(|path| Source { agent, parser, path, kind: Kind::Rows(rows) }).collect()
}

/// `report` hears of each directory that cannot be listed.
pub(crate) fn sources_of(home: &Home, report: &mut dyn FnMut(Error)) -> Vec<Source> {
    let Some((agent, parser)) = write_parser(&home.agent) else { return Vec::new() };
    let mut sources = Vec::new();
    for pattern in parser.logs() {
        let paths = files::expand_reporting(&home.path, pattern, report);
        sources.extend(paths.into_iter().filter_map(|path| log_source(agent, parser, path)));
    }
    sources.extend(databases(agent, parser, &home.path, report));
    sources
}

/// Those of one conversation, and of the sub-agents that are kept below it.
pub(crate) fn logs_of(place: &SessionFolder, session: &SessionId) -> Vec<Source> {
    let Some((agent, parser)) = write_parser(place.agent.name()) else { return Vec::new() };
    let mut logs = Vec::new();
    if let Some(Store::Files(layout)) = agents::profile(place.agent).map(|profile| profile.store()) {
        for entry in files::locate(layout, place, session, Search::Nearby) {
            let log = layout.files(&entry).log;
            let sub_agent_folder = parser.sub_agent_folder(&log);
            logs.push(log);
            if let Some(folder) = sub_agent_folder {
                logs.extend(files::expand(&folder, "*"));
            }
        }
    }
    let logs = logs.into_iter().filter_map(|path| log_source(agent, parser, path));
    logs.chain(databases(agent, parser, place.home.path(), &mut |_| {})).collect()
}
