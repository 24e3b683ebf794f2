//! Lists what is wrong with a rollout, and counts the messages that a resume would load.

use super::rollout::{Hole, Rollout};
use crate::formats::transcript::{Base, Diagnosis, Effect, Finding, Mode};

pub(super) fn diagnose(rollout: &Rollout, length: u64) -> Diagnosis {
    let replay = rollout.history.replay();
    let mut findings = Vec::from_iter(rollout.unknown.clone());
    let is_header_unreadable = is_header_unreadable(rollout);
    let is_header_needed = is_header_unreadable || rollout.has_bare_header();
    // A new header would only make an empty session of a file that has no message, or none that can be read.
    if rollout.records == 0 || (is_header_needed && replay.messages.held() == 0 && rollout.base.is_none()) {
        findings.push(Finding::new(Mode::NothingToResume, Effect::StopsAgent, None));
    } else if is_header_unreadable {
        findings.push(Finding::new(Mode::DamagedHeader, Effect::StopsAgent, 1));
    }
    if let Some(first) = rollout.bare_records.first() {
        let effect = if rollout.has_bare_header() { Effect::StopsAgent } else { Effect::LosesHistory };
        findings.push(Finding::new(Mode::BareRecords, effect, first.line));
    }
    for hole in rollout.holes.iter().chain(&rollout.final_hole(length)) {
        let is_reported_as_header = hole.range.start == 0 && is_header_unreadable;
        if !is_reported_as_header {
            describe_hole(hole, &mut findings);
        }
    }
    for lost in rollout.lost_messages(&replay) {
        findings.push(Finding::new(Mode::LostMessage, Effect::LosesHistory, lost.echo.line));
    }
    if rollout.base.is_some() && replay.repaired.rolls_back_past_start {
        let finding = Finding::new(Mode::UnknownRecord, Effect::Unknown, None);
        findings.push(finding.about("a rollback into an earlier file".to_owned()));
    }
    if rollout.lacks_last_ordinal() {
        findings.push(Finding::new(Mode::MissingOrdinal, Effect::StopsAgent, rollout.last_record_line));
    }

    let mut diagnosis = Diagnosis {
        findings,
        messages: replay.messages,
        entries: rollout.records,
        prompts: rollout.prompts,
        base: rollout.base.clone().map(|base| Base { is_compacted: replay.repaired.is_compacted, ..base }),
        next_ordinal: rollout.next_ordinal(),
        ..Diagnosis::default()
    };
    if diagnosis.faults().any(|finding| finding.effect == Effect::StopsAgent) {
        diagnosis.load_nothing();
    }
    // Codex loads the history with such an image in it. It is the next prompt that fails.
    for image in rollout.invalid_images(&replay) {
        diagnosis.findings.push(Finding::new(Mode::RefusedImage, image.effect, image.line));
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
