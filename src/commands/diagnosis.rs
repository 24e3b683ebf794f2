//! `paneward diagnose`, and a diagnosis as the other commands print it.

use std::io::{self, Write};

use camino::Utf8Path;
use paneward_engine::formats::transcript::{Diagnosis, Effect, Finding, Incomplete, Mode};
use paneward_engine::{AgentKind, SessionId};
use paneward_live::transcripts::Transcript;
use paneward_replay::text::{describe_effect, describe_mode, describe_remedy};
use paneward_support::text::count;
use serde::Serialize;

use super::stored::{argument, name};
use crate::cli::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::output::style::{BAD, DIM, GOOD, WARN};
use crate::output::{self, Cell, Table};

/// A table shows no more findings than this. `--json` has them all.
const MAX_SHOWN_FINDINGS: usize = 20;
const MAX_ID_CHARS: usize = 40;

#[derive(Serialize)]
pub(super) struct DiagnosisJson<'a> {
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
    pub(super) fn new(transcript: &'a Transcript, diagnosis: &'a Diagnosis) -> Self {
        Self {
            status: health(diagnosis),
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

pub fn run(transcript: &Transcript, format: Format) -> Result<Exit> {
    let diagnosis = transcript.diagnose()?;
    if format.json {
        output::json(&DiagnosisJson::new(transcript, &diagnosis))?;
    } else {
        print_diagnosis(transcript, &diagnosis)?;
    }
    Ok(Exit::ok_if(diagnosis.is_healthy()))
}

fn print_diagnosis(transcript: &Transcript, diagnosis: &Diagnosis) -> io::Result<()> {
    let mut out = output::stdout();
    let style = if diagnosis.is_healthy() { GOOD } else { BAD };
    let verdict = if diagnosis.is_healthy() && !diagnosis.is_count_certain() {
        format!("{WARN}not fully understood{WARN:#}")
    } else {
        format!("{style}{}{style:#}", health(diagnosis))
    };
    writeln!(out, "{} is {verdict}: {}.", name(transcript), describe_messages(diagnosis))?;

    // What the agent mends by itself comes last.
    let mut findings: Vec<&Finding> = diagnosis.findings.iter().collect();
    findings.sort_by_key(|finding| finding.effect == Effect::SelfMended);
    write_findings(&mut out, &findings, LastColumn::Effect)?;

    if diagnosis.has(Mode::NothingToResume) || diagnosis.has(Mode::MissingBase) {
        writeln!(out, "No repair can bring back what is gone.")?;
    } else if !diagnosis.is_healthy() {
        writeln!(out, "`paneward repair {}` mends it, and keeps a backup.", argument(transcript))?;
    }
    if !diagnosis.is_count_certain() {
        writeln!(out, "The counts may be wrong, so a restore is UNPROVEN. A later paneward may know that record.")?;
    }
    Ok(())
}

pub(super) fn health(diagnosis: &Diagnosis) -> &'static str {
    if diagnosis.is_healthy() { "healthy" } else { "broken" }
}

pub(super) fn describe_messages(diagnosis: &Diagnosis) -> String {
    let messages = diagnosis.messages;
    let mut sentence =
        format!("{} held, of which a resume would load {}", count(messages.held(), "message"), messages.loaded);
    if messages.hidden > 0 {
        sentence += &format!("; {} hidden by damage", messages.hidden);
    }
    if messages.set_aside > 0 {
        sentence += &format!("; {} compacted or rewound", messages.set_aside);
    }
    sentence
}

/// What a table of findings says of each.
#[derive(Clone, Copy)]
pub(super) enum LastColumn {
    Effect,
    Remedy,
}

pub(super) fn write_findings(out: &mut impl Write, findings: &[&Finding], last_column: LastColumn) -> io::Result<()> {
    if findings.is_empty() {
        return Ok(());
    }
    let last_title = match last_column {
        LastColumn::Effect => "EFFECT",
        LastColumn::Remedy => "REMEDY",
    };
    let mut table = Table::new(["LINE", "FINDING", last_title]);
    for finding in findings.iter().take(MAX_SHOWN_FINDINGS) {
        let last_cell = match last_column {
            LastColumn::Effect => effect_cell(finding.effect),
            LastColumn::Remedy => Cell::plain(describe_remedy(finding.mode)),
        };
        table.push([Cell::or_dash(finding.line), Cell::plain(describe_finding(finding)), last_cell]);
    }
    table.write(out)?;
    if findings.len() > MAX_SHOWN_FINDINGS {
        writeln!(out, "and {} more, which --json lists", findings.len() - MAX_SHOWN_FINDINGS)?;
    }
    Ok(())
}

fn describe_finding(finding: &Finding) -> String {
    let mode = describe_mode(finding.mode);
    match &finding.id {
        Some(id) => {
            let start_of_id: String = id.chars().take(MAX_ID_CHARS).collect();
            format!("{mode} ({start_of_id})")
        }
        None => mode.to_string(),
    }
}

fn effect_cell(effect: Effect) -> Cell {
    let style = match effect {
        Effect::SelfMended => DIM,
        Effect::Unknown | Effect::LosesHistory => WARN,
        Effect::StopsAgent => BAD,
    };
    Cell::styled(describe_effect(effect), style)
}
