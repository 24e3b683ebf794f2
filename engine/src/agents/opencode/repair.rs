//! Diagnoses, repairs and rewinds an OpenCode session.
//!
//! A session is rows of messages and of their parts, each of which holds JSON. One row that does not parse stops the
//! agent. OpenCode also logs every change in its `event` table, from which such a row can often be recovered.

use super::OpenCode;
use crate::formats::transcript::{
    Damage, Diagnosis, Edit, Effect, Finding, Mode, NoRewind, Outline, Record, Repair, Rewind, Statement, TurnStart,
    drops_turns,
};
use crate::json::Json;
use crate::model::{Messages, SessionId, Time};

/// Takes the data of part `?2` from the latest event about it.
const RECOVER_PART: &str = "UPDATE part SET data = coalesce((
        SELECT json_remove(data -> 'part', '$.id', '$.sessionID', '$.messageID') FROM event
        WHERE aggregate_id = ?1 AND type LIKE 'message.part.updated.%'
            AND iif(json_valid(data), data ->> '$.part.id', NULL) = ?2
        ORDER BY seq DESC LIMIT 1), data) WHERE id = ?2";
/// Takes the data of message `?2` from the latest event about it.
const RECOVER_MESSAGE: &str = "UPDATE message SET data = coalesce((
        SELECT json_remove(data -> 'info', '$.id', '$.sessionID') FROM event
        WHERE aggregate_id = ?1 AND type LIKE 'message.updated.%'
            AND iif(json_valid(data), data ->> '$.info.id', NULL) = ?2
        ORDER BY seq DESC LIMIT 1), data) WHERE id = ?2";
/// Replaces part `?2` by a notice, if it is still invalid.
const REPLACE_PART: &str = "UPDATE part
        SET data = json_object('type', 'text', 'text', '[This part was damaged. paneward set it aside.]')
        WHERE session_id = ?1 AND id = ?2 AND (instr(CAST(data AS BLOB), x'00')
            OR iif(json_valid(data), json_type(data, '$.type'), NULL) IS NOT 'text')";
/// These delete message `?2` and all after it, with their parts.
const DELETE_FROM_MESSAGE: [&str; 2] = [
    "DELETE FROM part WHERE message_id IN (SELECT id FROM message
            WHERE session_id = ?1 AND (time_created, id) >= (SELECT time_created, id FROM message WHERE id = ?2))",
    "DELETE FROM message
            WHERE session_id = ?1 AND (time_created, id) >= (SELECT time_created, id FROM message WHERE id = ?2)",
];

impl Repair for OpenCode {
    fn new_outline(&self) -> Box<dyn Outline> {
        Box::<RowOutline>::default()
    }
}

/// What is kept of one row of the table `message`.
struct MessageRow {
    id: String,
    /// For a reply, the prompt that it answers.
    parent: Option<String>,
    at: Time,
}

/// A message or a part whose data does not parse.
struct InvalidRow {
    id: String,
    is_part: bool,
    /// The index of the message that the row is, or belongs to.
    message: usize,
}

/// The outline of one session's rows.
#[derive(Default)]
struct RowOutline {
    messages: Vec<MessageRow>,
    invalid_rows: Vec<InvalidRow>,
    /// The id of the last message, if that is a reply which was never completed.
    unfinished: Option<String>,
    /// How many messages a compaction has replaced.
    compacted: usize,
    /// How many messages the agent has logged as deleted.
    removed: u64,
    /// How many messages and parts there are.
    rows: usize,
    prompts: usize,
}

impl RowOutline {
    fn add_message(&mut self, id: String, at: Time, data: Json) {
        let [role, parent, time, is_summary, finish] = data.pick(["role", "parentID", "time", "summary", "finish"]);
        self.rows += 1;
        if role.is("user") {
            self.prompts += 1;
        }
        let is_unfinished = role.is("assistant") && !time.get("completed").is_set();
        self.unfinished = if is_unfinished { Some(id.clone()) } else { None };
        // A finished summary replaces everything before the prompt that asked for it.
        if is_summary.is_true() && finish.is_set() {
            self.compacted = self.messages.len().saturating_sub(1);
        }
        if !role.is_string() {
            self.invalid_rows.push(InvalidRow { id: id.clone(), is_part: false, message: self.messages.len() });
        }
        self.messages.push(MessageRow { id, parent: parent.non_empty_text(), at });
    }

    fn add_part(&mut self, id: String, data: Json) {
        self.rows += 1;
        if !data.get("type").is_string() {
            self.invalid_rows.push(InvalidRow { id, is_part: true, message: self.messages.len().saturating_sub(1) });
        }
    }

    /// The index of a turn's first message. A turn is dated by its first reply, so that is the reply's parent.
    fn first_message_of(&self, turn: &TurnStart) -> Option<usize> {
        let reply = self.messages.iter().rposition(|message| Some(message.at) == turn.at)?;
        let parent = self.messages[reply].parent.as_ref();
        let prompt = self.messages.iter().position(|message| Some(&message.id) == parent);
        Some(prompt.unwrap_or(reply))
    }

    /// The index of the turn that holds the message at this index.
    fn turn_of_message(&self, turns: &[TurnStart], message: usize) -> Option<usize> {
        for (index, turn) in turns.iter().enumerate().rev() {
            if let Some(first_message) = self.first_message_of(turn)
                && first_message <= message
            {
                return Some(index);
            }
        }
        None
    }
}

impl Outline for RowOutline {
    fn add_record(&mut self, record: &Record) {
        let [kind, id, at, data] = record.json.pick(["record", "id", "at", "data"]);
        let id = id.non_empty_text().unwrap_or_default();
        match kind.text().as_deref() {
            Some("message") => self.add_message(id, Time(at.integer().unwrap_or_default()), data),
            Some("part") => self.add_part(id, data),
            Some("removed") => self.removed += 1,
            _ => {}
        }
    }

    /// The queries write the records, so no line is damaged. A row that does not parse arrives with null data.
    fn add_damage(&mut self, _damage: &Damage) {}

    fn diagnose(&self, _length: u64) -> Diagnosis {
        let mut findings = Vec::new();
        for row in &self.invalid_rows {
            findings.push(Finding::new(Mode::InvalidRow, Effect::StopsAgent, None).about(row.id.clone()));
        }
        if let Some(id) = &self.unfinished {
            findings.push(Finding::new(Mode::UnfinishedMessage, Effect::SelfMended, None).about(id.clone()));
        }
        let messages = Messages {
            loaded: (self.messages.len() - self.compacted) as u64,
            set_aside: self.compacted as u64 + self.removed,
            hidden: 0,
        };
        let mut diagnosis =
            Diagnosis { findings, messages, entries: self.rows, prompts: self.prompts, ..Diagnosis::default() };
        if !diagnosis.is_healthy() {
            diagnosis.load_nothing();
        }
        diagnosis
    }

    fn repair(&self, _length: u64, _session: Option<&SessionId>) -> Edit {
        let mut statements = Vec::new();
        for row in &self.invalid_rows {
            if row.is_part {
                statements.push(Statement { sql: RECOVER_PART, argument: row.id.clone(), may_fail: true });
                statements.push(Statement { sql: REPLACE_PART, argument: row.id.clone(), may_fail: false });
            } else {
                statements.push(Statement { sql: RECOVER_MESSAGE, argument: row.id.clone(), may_fail: true });
            }
        }
        Edit::Rows(statements)
    }

    fn rewind(&self, _length: u64, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind> {
        let kept_turns = if let Some(keep) = keep {
            keep
        } else if let Some(first_invalid) = self.invalid_rows.first() {
            self.turn_of_message(turns, first_invalid.message).ok_or(NoRewind::NeedsRepair)?
        } else {
            return Ok(None);
        };
        if !drops_turns(kept_turns, turns.len())? {
            return Ok(None);
        }
        let first_dropped = self.first_message_of(&turns[kept_turns]).ok_or(NoRewind::NeedsRepair)?;
        let id = &self.messages[first_dropped].id;
        let statements = DELETE_FROM_MESSAGE.map(|sql| Statement { sql, argument: id.clone(), may_fail: false });
        Ok(Some(Rewind {
            edit: Edit::Rows(statements.into()),
            kept_turns,
            dropped_turns: turns.len() - kept_turns,
            log_cut: None,
        }))
    }
}
