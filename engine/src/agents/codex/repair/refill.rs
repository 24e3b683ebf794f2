//! Plans the edit that fills a rollout's holes with rebuilt records and spaces, and appends what does not fit.

use std::ops::Range;

use serde_json::json;

use super::bare::empty_event;
use super::echo::{Echo, Speaker};
use super::rollout::{RECOVERS_KEY, Rollout};
use crate::formats::transcript::{Edit, Effect, Piece, Replacement};
use crate::model::{SessionId, Time};

/// Follows the text of a message that had to be appended, since the model gets that message out of order.
const OUT_OF_ORDER_NOTICE: &str = "\n[Said earlier in this conversation, lost from its log, and recovered.]";

/// One record without its line end. Its pieces may copy text from elsewhere in the file.
type NewRecord = Vec<Piece>;

/// See [`crate::formats::transcript::Outline::repair`].
pub(super) fn plan(rollout: &Rollout, length: u64, session: Option<&SessionId>) -> Edit {
    let replay = rollout.history.replay();
    let header = if replay.messages.held() > 0 { rebuild_header(rollout, session) } else { None };
    // The records that go into each hole.
    let mut fillings: Vec<Vec<NewRecord>> = vec![Vec::new(); rollout.holes.len()];
    if !rollout.has_header
        && let Some(first_hole) = fillings.first_mut()
    {
        first_hole.extend(header.clone());
    }

    let mut appended: Vec<NewRecord> = Vec::new();
    for lost in rollout.lost_messages(&replay) {
        let hole = &rollout.holes[lost.hole].range;
        let filling = &mut fillings[lost.hole];
        let message = message_in_place(&lost.echo, rollout.last_time);
        let needed: u64 = filling.iter().chain([&message]).map(|record| length_of(record) + 1).sum();
        // The hole must also hold the line end of the record before it.
        if hole.start + needed < hole.end {
            filling.push(message);
        } else if replay.repaired.includes(lost.step) {
            let ordinal = rollout.next_ordinal().map(|next| next + appended.len() as u64);
            appended.push(appended_message(&lost.echo, rollout.last_time, ordinal));
        }
    }
    // Codex needs the last record to have an ordinal. An event without an effect supplies one.
    if rollout.lacks_last_ordinal() && appended.is_empty() {
        let start = record_start(rollout.last_time, rollout.next_ordinal(), "event_msg");
        appended.push(vec![Piece::text(format!(r#"{start}"payload":{}}}"#, empty_event()))]);
    }

    let mut replacements = Vec::new();
    for (hole, records) in rollout.holes.iter().zip(fillings) {
        if hole.damaged_line.is_some() || !records.is_empty() {
            replacements.push(fill(hole.range.clone(), records));
        }
    }
    if rollout.records > 0
        && let Some(hole) = rollout.final_hole(length)
    {
        replacements.push(fill(hole.range, Vec::new()));
    }
    for image in rollout.invalid_images(&replay).filter(|image| image.effect == Effect::StopsAgent) {
        replacements.push(image.overwrite());
    }
    if let Some(header) = &header {
        replacements.extend(rollout.bare_records.iter().flat_map(|bare| bare.convert(rollout.last_time, header)));
    }
    if !appended.is_empty() {
        let lacks_final_line_end = rollout.last_record_end == length;
        replacements.push(Replacement::insertion(length, lines(lacks_final_line_end, appended)));
    }
    Edit::replacing(length, replacements)
}

/// Replaces a hole by these records, padded to its length.
///
/// Only a header that was cut out of the file is longer than its hole, and then the offsets have moved already.
fn fill(hole: Range<u64>, records: Vec<NewRecord>) -> Replacement {
    let ends_previous_line = hole.start > 0 && !hole.is_empty();
    let mut pieces = lines(ends_previous_line, records);
    let padding = (hole.end - hole.start).saturating_sub(length_of(&pieces));
    // The padding goes before the last line end, so that the file gains no blank line.
    pieces.insert(pieces.len().saturating_sub(1), Piece::Spaces(padding));
    Replacement { range: hole, pieces }
}

/// The records, each with a line end. `ends_previous_line` puts one more before them.
fn lines(ends_previous_line: bool, records: Vec<NewRecord>) -> Vec<Piece> {
    let mut pieces = Vec::new();
    if ends_previous_line {
        pieces.push(Piece::text("\n"));
    }
    for record in records {
        pieces.extend(record);
        pieces.push(Piece::text("\n"));
    }
    pieces
}

fn length_of(pieces: &[Piece]) -> u64 {
    pieces.iter().map(Piece::len).sum()
}

/// The text of a record up to its payload, ending in a comma.
fn record_start(at: Time, ordinal: Option<u64>, kind: &str) -> String {
    match ordinal {
        Some(ordinal) => format!(r#"{{"timestamp":"{at}","ordinal":{ordinal},"type":"{kind}","#),
        None => format!(r#"{{"timestamp":"{at}","type":"{kind}","#),
    }
}

/// A header to replace a lost one. `None` if the session's id or its time is unknown.
fn rebuild_header(rollout: &Rollout, session: Option<&SessionId>) -> Option<NewRecord> {
    let id = rollout.session.as_deref().or(session.map(SessionId::as_str))?;
    let at = rollout.first_time?;
    let mut payload = json!({
        "id": id,
        "timestamp": at,
        "cwd": rollout.cwd.as_deref().unwrap_or("/"),
        "originator": "codex-tui",
        "cli_version": "0.0.0",
        "source": "cli",
    });
    if rollout.next_ordinal().is_some() {
        payload["history_mode"] = json!("paginated");
    }
    let ordinal = rollout.holes.first().and_then(|hole| hole.next_ordinal).map(|next| next.saturating_sub(1));
    let start = record_start(at, ordinal, "session_meta");
    Some(vec![Piece::text(format!(r#"{start}"payload":{payload}}}"#))])
}

/// The model's copy of a message, with the ordinal that it had beside its echo.
fn message_in_place(echo: &Echo, at: Time) -> NewRecord {
    let ordinal = match echo.speaker {
        Speaker::User => echo.ordinal.map(|ordinal| ordinal.saturating_sub(1)),
        Speaker::Model => echo.ordinal.map(|ordinal| ordinal + 1),
    };
    message_record(record_start(at, ordinal, "response_item"), echo, None)
}

/// The model's copy of a message, marked so that the next diagnosis knows which echo it recovers.
fn appended_message(echo: &Echo, at: Time, ordinal: Option<u64>) -> NewRecord {
    let start = format!(r#"{}"{RECOVERS_KEY}":{},"#, record_start(at, ordinal, "response_item"), echo.text.start);
    message_record(start, echo, Some(OUT_OF_ORDER_NOTICE))
}

/// The model's copy of a message, after the [`record_start`] in `start`. `notice` becomes a second block of text.
///
/// The message's text is not in memory, so the record is written around a copy of the echo's bytes.
fn message_record(start: String, echo: &Echo, notice: Option<&str>) -> NewRecord {
    let is_prompt = echo.speaker == Speaker::User;
    let role = if is_prompt { "user" } else { "assistant" };
    let block_type = if is_prompt { "input_text" } else { "output_text" };
    let block_start = format!(r#"{{"type":"{block_type}","text":"#);
    let before_text = format!(r#"{start}"payload":{{"type":"message","role":"{role}","content":[{block_start}"#);
    let mut after_text = String::from("}");
    if let Some(notice) = notice {
        after_text += &format!(",{block_start}{}}}", json!(notice));
    }
    after_text += "]}}";
    vec![Piece::text(before_text), Piece::Keep(echo.text.clone()), Piece::text(after_text)]
}
