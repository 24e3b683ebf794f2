//! `paneward find`.

use std::io::{self, Write};

use camino::Utf8Path;
use paneward_engine::formats::search::{Reach, Term};
use paneward_engine::{AgentKind, PaneName, SessionId, Time};
use paneward_live::search::{self, Filter, Found, Search};
use paneward_live::transcripts::Description;
use paneward_live::wall_time;
use paneward_replay::text::short;
use paneward_support::text::safe;
use serde::Serialize;

use super::progress::Bar;
use super::stored::scope;
use crate::cli::{self, Health};
use crate::error::Result;
use crate::exit::Exit;
use crate::output::style::{BOLD, DIM, PLAIN, WARN};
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

#[derive(Serialize)]
struct FoundJson<'a> {
    #[serde(flatten)]
    description: DescriptionJson<'a>,
    snippet: Option<&'a str>,
    last_active: Option<Time>,
    pane: Option<&'a PaneName>,
}

impl<'a> FoundJson<'a> {
    fn new(found: &'a Found) -> Self {
        Self {
            description: DescriptionJson::new(&found.description),
            snippet: found.snippet.as_deref(),
            last_active: found.last_active,
            pane: found.pane.as_ref(),
        }
    }
}

/// The search that the options ask for, with these words.
pub fn search_for<'a>(options: &cli::Search, words: impl IntoIterator<Item = &'a str>) -> Search {
    let reach = if options.tools { Reach::SaidAndTools } else { Reach::Said };
    let mut terms: Vec<Term> = words.into_iter().map(|word| Term::new(word, reach)).collect();
    terms.extend(options.keyword.as_deref().map(|text| Term::new(text, Reach::Keyword)));
    Search {
        filter: Filter::new(options.stores.project.clone(), options.after, options.before),
        terms,
        is_healthy: options.status.map(|status| status == Health::Healthy),
        // One more shows whether the limit cuts the list short.
        limit: options.limit.saturating_add(1),
        is_interactive: options.pick,
    }
}

pub fn run(options: &cli::Search) -> Result<Exit> {
    let search = search_for(options, options.words.iter().map(String::as_str));
    let bar = Bar::new();
    let (mut found, upkeep) = search::find(&scope(&options.stores), &search, &bar)?;
    let skipped = bar.finish();
    let limit = options.limit;
    let has_more = found.len() > limit;
    found.truncate(limit);

    let printed = if options.format.json {
        output::json(&found.iter().map(FoundJson::new).collect::<Vec<_>>())
    } else {
        print_rows(&found, &search.terms)
    };
    if found.is_empty() && !has_more && !options.format.json {
        let may_be_in_tools = !options.words.is_empty() && !options.tools;
        let hint = if may_be_in_tools { " --tools also searches tool calls and their output." } else { "" };
        output::note(&format!("No conversation matches.{hint}"));
    }
    if has_more {
        output::note(&format!("More conversations match than the {limit} shown; raise --limit to see them."));
    }
    if let Some(sentence) = skipped {
        output::note(&sentence);
    }
    upkeep.run();
    printed?;
    Ok(Exit::Ok)
}

fn print_rows(found: &[Found], terms: &[Term]) -> io::Result<()> {
    if found.is_empty() {
        return Ok(());
    }
    let ago = |time: Option<Time>| Cell::or_dash(time.map(|time| output::ago(wall_time() - time)));
    let mut table = Table::new(["SESSION", "AGENT", "BEGAN", "ACTIVE", "PANE", "DIRECTORY", "TITLE"]);
    for Found { description, last_active, pane, .. } in found {
        let about = &description.about;
        table.push([
            Cell::styled(id_to_show(description), BOLD),
            Cell::plain(description.transcript.agent),
            ago(description.created),
            ago(*last_active),
            Cell::or_dash(pane.as_ref()),
            Cell::or_dash(about.directory().map(|cwd| output::directory(&cwd))),
            Cell::styled(
                output::abridge(&about.title().unwrap_or_default(), MAX_TITLE_CHARS),
                if about.is_child { DIM } else { PLAIN },
            ),
        ]);
    }
    let mut out = output::stdout();
    let snippets = [None].into_iter().chain(found.iter().map(|found| found.snippet.as_deref()));
    for (line, snippet) in table.lines().iter().zip(snippets) {
        writeln!(out, "{line}")?;
        if let Some(snippet) = snippet {
            let styled = |(piece, is_match)| {
                let style = if is_match { WARN } else { PLAIN };
                format!("{style}{}{style:#}", safe(piece))
            };
            writeln!(out, "    {}", pieces(snippet, terms).into_iter().map(styled).collect::<String>())?;
        }
    }

    let copied = found.iter().map(|found| &found.description).filter(|description| description.is_only_copy);
    let ids: Vec<String> = copied.map(id_to_show).collect();
    if !ids.is_empty() {
        output::note(&format!("Only paneward's copy is left of {}; `resume` puts it back.", safe(&ids.join(", "))));
    }
    Ok(())
}

pub fn id_to_show(description: &Description) -> String {
    match description.session() {
        // A sub-agent's id may start as its parent's does, so it is shown whole.
        Some(session) if description.about.is_child => session.to_string(),
        Some(session) => short(&session),
        None => "-".into(),
    }
}

/// Cuts a text around the first match of each term. Each piece says whether it is a match.
pub fn pieces<'a>(text: &'a str, terms: &[Term]) -> Vec<(&'a str, bool)> {
    let mut matches: Vec<_> = terms.iter().filter_map(|term| term.find_in(text)).collect();
    matches.sort_by_key(|found| found.start);
    let mut pieces = Vec::new();
    let mut end = 0;
    for found in matches {
        let start = found.start.max(end);
        pieces.push((&text[end..start], false));
        end = found.end.max(end);
        pieces.push((&text[start..end], true));
    }
    pieces.push((&text[end..], false));
    pieces
}
