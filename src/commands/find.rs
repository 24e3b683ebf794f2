//! `paneward find` and `paneward info`.

use std::io::Write;

use anyhow::Result;
use camino::Utf8Path;
use indicatif::{ProgressBar, ProgressFinish};
use paneward_engine::formats::transcript::{Keyword, Mode};
use paneward_engine::{AgentKind, SessionId, Time};
use paneward_live::transcripts::{self, Description, Filter, Progress, Transcript};
use paneward_live::{Error, wall_time};
use paneward_replay::text::short;
use paneward_support::text::safe;
use serde::Serialize;

use super::diagnosis::{describe_messages, scope, status};
use crate::cli::{Health, Search};
use crate::exit_code::OK;
use crate::output::{self, BOLD, DIM, PLAIN};

const TITLE_CHARS: usize = 50;

#[derive(Serialize)]
struct FoundJson<'a> {
    agent: AgentKind,
    session: Option<SessionId>,
    path: &'a Utf8Path,
    cwd: Option<&'a str>,
    title: Option<String>,
    session_id: Option<String>,
    project: Option<String>,
    created: Option<&'a str>,
    modified: Option<Time>,
    bundle: Option<&'a str>,
    model: Option<&'a str>,
    sub_agent: bool,
}

impl<'a> From<&'a Description> for FoundJson<'a> {
    fn from(it: &'a Description) -> Self {
        Self {
            agent: it.transcript.agent,
            session: it.session(),
            path: &it.transcript.entry,
            cwd: it.about.cwd.as_deref(),
            title: it.about.title(),
            session_id: it.about.session.clone().or(it.session().map(|id| id.to_string())),
            project: it.project(),
            created: it.about.created.as_deref(),
            modified: it.modified(),
            bundle: it.about.bundle.as_deref(),
            model: it.about.model.as_deref(),
            sub_agent: it.about.is_child,
        }
    }
}

/// Drawn only on a terminal.
struct Bar(ProgressBar);

impl Progress for Bar {
    fn expect(&self, steps: usize) {
        self.0.inc_length(steps as u64);
    }

    fn step(&self) {
        self.0.inc(1);
    }

    fn skip(&self, error: &Error) {
        self.0.suspend(|| output::warn(&format!("skipped: {error}")));
    }
}

pub fn find(search: &Search) -> Result<u8> {
    let filter = Filter {
        project: search.stores.project.clone(),
        after: search.after,
        before: search.before,
        keyword: search.keyword.as_deref().map(Keyword::new),
        is_healthy: search.status.map(|status| status == Health::Healthy),
        // One more shows whether the limit cuts the list short.
        limit: search.limit.saturating_add(1),
    };
    let mut found = transcripts::search(
        &scope(&search.stores),
        &filter,
        &Bar(ProgressBar::new(0).with_finish(ProgressFinish::AndClear)),
    );
    let has_more = found.len() > search.limit;
    found.truncate(search.limit);
    if search.format.json {
        output::json(&found.iter().map(FoundJson::from).collect::<Vec<_>>())?;
    } else if found.is_empty() {
        if !has_more {
            output::note(format_args!("No conversation matches."));
        }
    } else {
        let row = |it: &Description| {
            let title = abridge(it.about.title().unwrap_or_default());
            vec![
                (
                    it.session()
                        .as_ref()
                        .map_or("-".into(), |id| if it.about.is_child { id.to_string() } else { short(id) }),
                    BOLD,
                ),
                (it.transcript.agent.to_string(), PLAIN),
                (it.created.map_or("-".into(), |created| output::ago(wall_time() - created)), PLAIN),
                (it.about.directory().map_or("-".into(), |cwd| output::directory(&cwd)), PLAIN),
                (title, if it.about.is_child { DIM } else { PLAIN }),
            ]
        };
        output::table(
            &mut output::stdout(),
            &["SESSION", "AGENT", "BEGAN", "DIRECTORY", "TITLE"],
            found.iter().map(row).collect(),
        )?;
    }
    if has_more {
        output::note(format_args!(
            "More conversations match than the {} shown; raise --limit to see them.",
            search.limit
        ));
    }
    Ok(OK)
}

fn abridge(title: String) -> String {
    if title.chars().count() <= TITLE_CHARS {
        return title;
    }
    title.chars().take(TITLE_CHARS - 1).chain(['…']).collect()
}

#[derive(Serialize)]
struct InfoJson<'a> {
    #[serde(flatten)]
    found: FoundJson<'a>,
    turn_count: usize,
    status: &'static str,
    failure_modes: Vec<Mode>,
    messages_held: u64,
    messages_loaded: u64,
}

pub fn info(transcript: &Transcript, json: bool) -> Result<u8> {
    let diagnosis = transcript.diagnose()?;
    let described = transcript.clone().describe().inspect_err(|error| output::warn(&error.to_string()));
    let described = described
        .unwrap_or(Description { transcript: transcript.clone(), about: Default::default(), created: None })
        .complete();
    let found = FoundJson::from(&described);
    if json {
        let (messages_held, messages_loaded) = (diagnosis.messages.held(), diagnosis.messages.loaded);
        let (turn_count, failure_modes) = (diagnosis.prompts, diagnosis.failure_modes());
        output::json(&InfoJson {
            found,
            turn_count,
            status: status(&diagnosis),
            failure_modes,
            messages_held,
            messages_loaded,
        })?;
        return Ok(OK);
    }
    let dated = |time: Time| format!("{time} ({})", output::ago(wall_time() - time));
    let lines = [
        ("Title", found.title),
        ("Agent", Some(found.agent.to_string())),
        ("Session", found.session.map(|id| id.to_string())),
        ("Directory", found.cwd.map(Into::into)),
        ("Model", found.model.map(Into::into)),
        ("Began", described.created.map(dated)),
        ("Changed", found.modified.map(dated)),
        ("Prompts", Some(diagnosis.prompts.to_string())),
        ("Status", Some(format!("{}: {}", status(&diagnosis), describe_messages(&diagnosis)))),
        ("Path", Some(found.path.to_string())),
    ];
    for (label, value) in lines.into_iter().filter_map(|(label, value)| Some((label, value?))) {
        writeln!(output::stdout(), "{DIM}{label:<10}{DIM:#} {}", safe(&value))?;
    }
    Ok(OK)
}
