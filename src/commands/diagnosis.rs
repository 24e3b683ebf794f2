//! `paneward diagnose`, and a diagnosis as the other commands print it.

use std::io::{self, Write};

use anyhow::Result;
use camino::Utf8Path;
use paneward_engine::formats::transcript::{Diagnosis, Effect, Finding, Incomplete, Mode};
use paneward_engine::{AgentKind, SessionId};
use paneward_live::Error;
use paneward_live::stores::Scope;
use paneward_live::transcripts::{self, Transcript};
use paneward_replay::text::{describe_effect, describe_mode, describe_remedy};
use paneward_support::text::{count, quote, safe};
use serde::Serialize;

use crate::cli::{Conversation, Stores};
use crate::exit_code::{FINDING, OK};
use crate::output::{self, BAD, DIM, GOOD, PLAIN, WARN};

/// `--json` has them all.
const MAX_SHOWN: usize = 20;

pub fn scope(stores: &Stores) -> Scope {
    Scope { agent: stores.agent, root: stores.sessions_root.clone(), project: stores.project.clone() }
}

/// Runs a command on a conversation. With `--json`, a failure to do the job is JSON too.
pub fn with(conversation: &Conversation, command: impl FnOnce(&Transcript, bool) -> Result<u8>) -> Result<u8> {
    let json = conversation.format.json;
    let transcript = transcripts::locate(&conversation.target, &scope(&conversation.stores));
    transcript.map_err(Into::into).and_then(|transcript| command(&transcript, json)).inspect_err(|error| {
        if json && error.downcast_ref::<Error>().is_some_and(|error| !error.is_usage_error()) {
            // The error itself goes to stderr in any case.
            let _ = output::json(&serde_json::json!({"error": error.to_string()}));
        }
    })
}

pub fn status(diagnosis: &Diagnosis) -> &'static str {
    if diagnosis.is_healthy() { "healthy" } else { "broken" }
}

#[derive(Serialize)]
pub struct DiagnosisJson<'a> {
    status: &'static str,
    failure_modes: Vec<Mode>,
    orphaned_tool_ids: Vec<&'a str>,
    misplaced_tool_ids: Vec<&'a str>,
    incomplete_turns: &'a [Incomplete],
    recommended_action: &'static str,
    messages_held: u64,
    messages_loaded: u64,
    messages_hidden: u64,
    findings: &'a [Finding],
    agent: AgentKind,
    session: Option<&'a SessionId>,
    path: &'a Utf8Path,
}

impl<'a> DiagnosisJson<'a> {
    pub fn new(transcript: &'a Transcript, diagnosis: &'a Diagnosis) -> Self {
        Self {
            status: status(diagnosis),
            failure_modes: diagnosis.failure_modes(),
            orphaned_tool_ids: diagnosis.ids(Mode::MissingToolResults),
            misplaced_tool_ids: diagnosis.ids(Mode::OrderingViolation),
            incomplete_turns: &diagnosis.incomplete_turns,
            recommended_action: if diagnosis.is_healthy() { "none" } else { "repair" },
            messages_held: diagnosis.messages.held(),
            messages_loaded: diagnosis.messages.loaded,
            messages_hidden: diagnosis.messages.hidden,
            findings: &diagnosis.findings,
            agent: transcript.agent,
            session: transcript.session.as_ref(),
            path: transcript.path(),
        }
    }
}

/// What to give a later command so that it finds the same conversation.
pub fn argument(transcript: &Transcript) -> String {
    quote(
        transcript
            .session
            .as_ref()
            .filter(|_| transcript.is_at_home())
            .map_or(transcript.entry.as_str(), SessionId::as_str),
    )
}

pub fn name(transcript: &Transcript) -> String {
    let id = transcript.session.as_ref().map_or(transcript.entry.as_str(), SessionId::as_str);
    format!("{} conversation {}", transcript.agent, safe(id))
}

pub fn describe_messages(diagnosis: &Diagnosis) -> String {
    let messages = diagnosis.messages;
    let mut sentence =
        format!("{} held, of which a resume would load {}", count(messages.held(), "message"), messages.loaded);
    for (number, why) in [(messages.hidden, "hidden by damage"), (messages.set_aside, "compacted or rewound")] {
        if number > 0 {
            sentence += &format!("; {number} {why}");
        }
    }
    sentence
}

/// The last column is each finding's remedy, or else its effect.
pub fn write_findings(out: &mut impl Write, findings: Vec<&Finding>, with_remedies: bool) -> io::Result<()> {
    let row = |finding: &&Finding| {
        let style = match finding.effect {
            Effect::SelfMended => DIM,
            Effect::LosesHistory => WARN,
            Effect::StopsAgent => BAD,
        };
        let id =
            finding.id.as_ref().map(|id| format!(" ({})", id.chars().take(40).collect::<String>())).unwrap_or_default();
        let last = if with_remedies {
            (describe_remedy(finding.mode), PLAIN)
        } else {
            (describe_effect(finding.effect), style)
        };
        let line = finding.line.map_or("-".into(), |line| line.to_string());
        vec![(line, PLAIN), (format!("{}{id}", describe_mode(finding.mode)), PLAIN), (last.0.into(), last.1)]
    };
    if !findings.is_empty() {
        let header = ["LINE", "FINDING", if with_remedies { "REMEDY" } else { "EFFECT" }];
        output::table(out, &header, findings.iter().take(MAX_SHOWN).map(row).collect())?;
    }
    if findings.len() > MAX_SHOWN {
        writeln!(out, "and {} more, which --json lists", findings.len() - MAX_SHOWN)?;
    }
    Ok(())
}

pub fn diagnose(transcript: &Transcript, json: bool) -> Result<u8> {
    let diagnosis = transcript.diagnose()?;
    let (style, code) = if diagnosis.is_healthy() { (GOOD, OK) } else { (BAD, FINDING) };
    if json {
        output::json(&DiagnosisJson::new(transcript, &diagnosis))?;
        return Ok(code);
    }
    let mut out = output::stdout();
    writeln!(
        out,
        "{} is {style}{}{style:#}: {}.",
        name(transcript),
        status(&diagnosis),
        describe_messages(&diagnosis)
    )?;
    let mut findings: Vec<_> = diagnosis.findings.iter().collect();
    findings.sort_by_key(|finding| finding.effect == Effect::SelfMended);
    write_findings(&mut out, findings, false)?;
    if diagnosis.has(Mode::NothingToResume) || diagnosis.has(Mode::MissingBase) {
        writeln!(out, "No repair can bring back what is gone.")?;
    } else if code != OK {
        writeln!(out, "`paneward repair {}` mends it, and keeps a backup.", argument(transcript))?;
    }
    Ok(code)
}
