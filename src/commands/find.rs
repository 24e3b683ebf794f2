//! `paneward find`.

use std::io;

use camino::Utf8Path;
use indicatif::{ProgressBar, ProgressFinish};
use paneward_engine::formats::transcript::Keyword;
use paneward_engine::{AgentKind, SessionId, Time};
use paneward_live::transcripts::{Description, Filter, Progress};
use paneward_live::{copies, wall_time};
use paneward_replay::text::short;
use serde::Serialize;

use super::stored::scope;
use crate::cli::{Health, Search};
use crate::error::Result;
use crate::exit::Exit;
use crate::output::style::{BOLD, DIM, PLAIN};
use crate::output::{self, Cell, Table};

const MAX_TITLE_CHARS: usize = 50;

#[derive(Serialize)]
pub(super) struct DescriptionJson<'a> {
    agent: AgentKind,
    session: Option<SessionId>,
    path: &'a Utf8Path,
    cwd: Option<&'a str>,
    title: Option<String>,
    /// The id as the session's records spell it, which need not be a valid `session`.
    session_id: Option<String>,
    project: Option<String>,
    created: Option<&'a str>,
    modified: Option<Time>,
    /// The set of tools and instructions that the session was started with, for an agent that has such sets.
    bundle: Option<&'a str>,
    model: Option<&'a str>,
    sub_agent: bool,
    /// The agent's files are gone. `resume` and `recover` put them back at `path`.
    only_copy: bool,
}

impl<'a> DescriptionJson<'a> {
    pub(super) fn new(description: &'a Description) -> Self {
        let Description { transcript, about, .. } = description;
        let session = description.session();
        Self {
            agent: transcript.agent,
            session_id: about.session.clone().or(session.as_ref().map(SessionId::to_string)),
            session,
            path: &transcript.entry,
            cwd: about.cwd.as_deref(),
            title: about.title(),
            project: description.project(),
            created: about.created.as_deref(),
            modified: description.modified(),
            bundle: about.bundle.as_deref(),
            model: about.model.as_deref(),
            sub_agent: about.is_child,
            only_copy: description.is_only_copy,
        }
    }
}

/// The bar is drawn only on a terminal, and is cleared when this is dropped.
struct SearchProgress(ProgressBar);

impl SearchProgress {
    fn new() -> Self {
        Self(ProgressBar::new(0).with_finish(ProgressFinish::AndClear))
    }
}

impl Progress for SearchProgress {
    fn expect(&self, steps: usize) {
        self.0.inc_length(steps as u64);
    }

    fn step(&self) {
        self.0.inc(1);
    }

    fn skip(&self, error: &paneward_live::Error) {
        self.0.suspend(|| output::warn(&format!("skipped: {error}")));
    }
}

pub fn run(search: &Search) -> Result<Exit> {
    let limit = search.limit;
    let filter = Filter {
        project: search.stores.project.clone(),
        after: search.after,
        before: search.before,
        keyword: search.keyword.as_deref().map(Keyword::new),
        is_healthy: search.status.map(|status| status == Health::Healthy),
        // One more shows whether the limit cuts the list short.
        limit: limit.saturating_add(1),
    };
    let mut found = copies::search(&scope(&search.stores), &filter, &SearchProgress::new());
    let has_more = found.len() > limit;
    found.truncate(limit);

    if search.format.json {
        let objects: Vec<_> = found.iter().map(DescriptionJson::new).collect();
        output::json(&objects)?;
    } else if !found.is_empty() {
        print_table(&found)?;
        let copied = found.iter().filter(|description| description.is_only_copy).filter_map(Description::session);
        let ids: Vec<String> = copied.map(|session| short(&session)).collect();
        if !ids.is_empty() {
            output::note(&format!("Only paneward's copy is left of {}; `resume` puts it back.", ids.join(", ")));
        }
    } else if !has_more {
        output::note("No conversation matches.");
    }
    if has_more {
        output::note(&format!("More conversations match than the {limit} shown; raise --limit to see them."));
    }
    Ok(Exit::Ok)
}

fn print_table(found: &[Description]) -> io::Result<()> {
    let mut table = Table::new(["SESSION", "AGENT", "BEGAN", "DIRECTORY", "TITLE"]);
    for description in found {
        let about = &description.about;
        let session = match description.session() {
            // A sub-agent's id may start as its parent's does, so it is shown whole.
            Some(session) if about.is_child => session.to_string(),
            Some(session) => short(&session),
            None => "-".into(),
        };
        table.push([
            Cell::styled(session, BOLD),
            Cell::plain(description.transcript.agent),
            Cell::or_dash(description.created.map(|created| output::ago(wall_time() - created))),
            Cell::or_dash(about.directory().map(|cwd| output::directory(&cwd))),
            Cell::styled(abridge(about.title().unwrap_or_default()), if about.is_child { DIM } else { PLAIN }),
        ]);
    }
    table.write(&mut output::stdout())
}

fn abridge(title: String) -> String {
    if title.chars().count() <= MAX_TITLE_CHARS {
        return title;
    }
    let start: String = title.chars().take(MAX_TITLE_CHARS - 1).collect();
    format!("{start}…")
}
