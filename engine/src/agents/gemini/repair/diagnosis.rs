//! Lists what is wrong with a log, and counts the messages that a resume would load.

use super::log::{Kind, Log};
use crate::formats::transcript::{Diagnosis, Effect, Finding, Mode};
use crate::model::Messages;

pub(super) fn diagnose(log: &Log, length: u64) -> Diagnosis {
    let mut findings = Vec::from_iter(log.unknown.clone());
    for damage in &log.damage {
        findings.push(Finding::new(Mode::MalformedLines, Effect::SelfMended, damage.line));
    }
    for &line in &log.swallowing_lines {
        findings.push(Finding::new(Mode::SwallowedRecord, Effect::LosesHistory, line));
    }
    // A resume appends to a last line that has no end, and the next resume skips that line.
    if let Some(last) = log.last_record.as_ref().filter(|last| last.range.end == length) {
        findings.push(Finding::new(Mode::SwallowedRecord, Effect::LosesHistory, last.line));
    }
    for context in log.contexts_hiding_prompts() {
        findings.push(Finding::new(Mode::SwallowedRecord, Effect::LosesHistory, context.line));
    }
    for rewind in &log.blind_rewinds {
        findings.push(Finding::new(Mode::LostRewindTarget, Effect::LosesHistory, rewind.line));
    }
    for result in log.stray_results() {
        findings.push(Finding::new(Mode::StrayToolResult, Effect::StopsAgent, result.line));
    }
    let messages = count_messages(log);
    if messages.loaded + messages.hidden == 0 {
        findings.push(Finding::new(Mode::NothingToResume, Effect::StopsAgent, None));
    }

    let prompts = log.kinds.iter().filter(|kind| !matches!(kind, Kind::Reply | Kind::Other)).count();
    let mut diagnosis = Diagnosis { findings, messages, entries: log.records, prompts, ..Diagnosis::default() };
    if !log.has_id || !log.has_project {
        diagnosis.findings.push(Finding::new(Mode::DamagedHeader, Effect::StopsAgent, 1));
        diagnosis.load_nothing();
    }
    // A document is parsed whole or not at all.
    if log.document_ends == 1 || (log.document_ends > 1 && !log.damage.is_empty()) {
        diagnosis.findings.push(Finding::new(Mode::MalformedLines, Effect::StopsAgent, None));
        diagnosis.load_nothing();
    }
    diagnosis.findings.sort_by_key(|finding| finding.line.unwrap_or(u32::MAX));
    diagnosis
}

/// A message that only a repair would make the agent load is hidden. Any other that is not loaded is set aside.
fn count_messages(log: &Log) -> Messages {
    let mut messages = Messages::default();
    for (number, kind) in (0..).zip(&log.kinds) {
        match kind {
            Kind::Other => {}
            Kind::Prompt | Kind::Reply if log.loaded.has(number) => messages.loaded += 1,
            Kind::Prompt | Kind::PromptBehindContext | Kind::Reply if log.intended.has(number) => messages.hidden += 1,
            _ => messages.set_aside += 1,
        }
    }
    messages
}
