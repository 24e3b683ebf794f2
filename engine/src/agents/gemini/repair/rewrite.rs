//! Plans the repair of a log: a header, each whole record on a line of its own, and no rewind or
//! tool result that depends on a lost record.

use std::collections::BTreeSet;

use serde_json::json;

use super::diagnosis::diagnose;
use super::log::Log;
use crate::formats::transcript::{Edit, Piece, Replacement};
use crate::model::SessionId;

const BOM_BYTES: u64 = 3;

pub(super) fn plan(log: &Log, length: u64, session: Option<&SessionId>) -> Edit {
    let mut replacements = Vec::new();
    if diagnose(log, length).is_healthy() {
        return Edit::replacing(length, replacements);
    }
    let lost_id = session.map(SessionId::as_str).or(log.session.as_deref()).filter(|_| !log.has_whole_header);
    if let Some(session) = lost_id {
        // Gemini CLI needs some hash of the project, and compares it with nothing.
        let header = json!({"sessionId": session, "projectHash": "unknown", "kind": "main"});
        replacements.push(Replacement::insertion(0, vec![Piece::text(format!("{header}\n"))]));
    }
    for damage in &log.damage {
        replacements.extend(Replacement::around_salvaged(damage));
    }
    // What a rewind to a lost message dropped is not known, so all of it stays.
    let mut removed = BTreeSet::new();
    for place in log.blind_rewinds.iter().chain(log.stray_results()) {
        removed.insert(place.range.start);
        replacements.push(Replacement::text(place.range.clone(), ""));
    }
    for context in log.contexts_hiding_prompts() {
        replacements.push(Replacement::text(context.range.clone(), ""));
    }
    for &start in &log.marks {
        if !removed.contains(&start) {
            replacements.push(Replacement::text(start..start + BOM_BYTES, ""));
        }
    }
    let mut ending = String::new();
    // Without a header, a session may be known by the start of its id, which a later record must not overrule.
    if let Some(session) = lost_id.filter(|id| log.session.as_ref().is_some_and(|logged| logged != id)) {
        ending = format!("\n{}\n", json!({"$set": {"sessionId": session}}));
    } else if log.last_record.as_ref().is_some_and(|last| last.range.end == length) {
        ending.push('\n');
    }
    replacements.push(Replacement::insertion(length, vec![Piece::text(ending)]));
    Edit::replacing(length, replacements)
}
