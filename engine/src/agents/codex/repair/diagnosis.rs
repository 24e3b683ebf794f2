//! Lists what is wrong with a rollout, and counts the messages that a resume would load.

use super::rollout::{Hole, Rollout};
use crate::formats::transcript::{Diagnosis, Effect, Finding, Mode};
use crate::model::Messages;

pub(super) fn diagnose(rollout: &Rollout, length: u64) -> Diagnosis {
    let mut findings = Vec::new();
    let is_header_unreadable = is_header_unreadable(rollout);
    if rollout.records == 0 {
        findings.push(Finding::new(Mode::NothingToResume, Effect::StopsAgent, None));
    } else if is_header_unreadable {
        findings.push(Finding::new(Mode::DamagedHeader, Effect::StopsAgent, 1));
    }
    for hole in rollout.holes.iter().chain(&rollout.final_hole(length)) {
        let is_reported_as_header = hole.range.start == 0 && is_header_unreadable;
        if !is_reported_as_header {
            describe_hole(hole, &mut findings);
        }
    }
    let lost_messages = rollout.lost_messages();
    for lost in &lost_messages {
        findings.push(Finding::new(Mode::LostMessage, Effect::LosesHistory, lost.echo.line));
    }
    if rollout.lacks_last_ordinal() {
        findings.push(Finding::new(Mode::MissingOrdinal, Effect::StopsAgent, rollout.last_record_line));
    }

    let mut diagnosis = Diagnosis {
        findings,
        messages: Messages { hidden: rollout.messages.hidden + lost_messages.len() as u64, ..rollout.messages },
        entries: rollout.records,
        prompts: rollout.prompts,
        base: rollout.base.clone(),
        next_ordinal: rollout.next_ordinal(),
        ..Diagnosis::default()
    };
    if diagnosis.faults().any(|finding| finding.effect == Effect::StopsAgent) {
        diagnosis.load_nothing();
    }
    diagnosis
}

/// Whether Codex cannot read the header: it is lost, or a byte-order mark or junk shares its line.
fn is_header_unreadable(rollout: &Rollout) -> bool {
    let is_swallowed = rollout.holes.first().is_some_and(|hole| hole.range.start == 0 && hole.swallowed_line.is_some());
    !rollout.has_header || is_swallowed
}

/// Adds the findings for one hole.
fn describe_hole(hole: &Hole, findings: &mut Vec<Finding>) {
    if let Some(line) = hole.swallowed_line {
        findings.push(Finding::new(Mode::SwallowedRecord, Effect::LosesHistory, line));
    }
    match hole.damaged_line {
        Some(line) if hole.skips_ordinal => findings.push(Finding::new(Mode::LostRecord, Effect::LosesHistory, line)),
        Some(line) if hole.swallowed_line != Some(line) => {
            findings.push(Finding::new(Mode::MalformedLines, Effect::SelfMended, line));
        }
        None if hole.skips_ordinal => {
            let position = format!("before ordinal {}", hole.next_ordinal.unwrap_or(0));
            findings.push(Finding::new(Mode::LostRecord, Effect::SelfMended, None).about(position));
        }
        _ => {}
    }
}
