//! Lists what is wrong with a transcript's entries, and counts the messages that a resume would load.

use super::entries::Entries;
use crate::formats::transcript::{Diagnosis, Effect, Finding, Incomplete, Mode};
use crate::model::Messages;

pub(super) fn diagnose(entries: &Entries) -> Diagnosis {
    let mut diagnosis = Diagnosis {
        messages: Messages { loaded: entries.messages, ..Messages::default() },
        entries: entries.list.len(),
        prompts: entries.user_entries,
        ..Diagnosis::default()
    };
    for group in entries.call_groups() {
        let line = entries.list[group.entry].line;
        for call in group.calls.iter().filter(|call| call.is_faulty()) {
            let mode = if call.is_misplaced { Mode::OrderingViolation } else { Mode::MissingToolResults };
            diagnosis.findings.push(Finding::new(mode, Effect::StopsAgent, line).about(entries.strings.text(call.id)));
        }
        if let Some(after_index) = entries.result_without_reply(&group) {
            let after_line = entries.list[after_index].line;
            diagnosis.findings.push(Finding::new(Mode::IncompleteAssistantTurn, Effect::StopsAgent, after_line));
            diagnosis.incomplete_turns.push(Incomplete { after_line, after_index, missing: "assistant_response" });
        }
    }
    for &line in &entries.damaged_lines {
        diagnosis.findings.push(Finding::new(Mode::MalformedLines, Effect::LosesHistory, line));
    }
    // One line that does not parse makes Amplifier give up on the whole file.
    if !entries.damaged_lines.is_empty() {
        diagnosis.load_nothing();
    }
    diagnosis
}
