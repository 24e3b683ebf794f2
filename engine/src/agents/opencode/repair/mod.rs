//! Diagnoses, repairs and rewinds an OpenCode session.
//!
//! A session is rows of messages and of their parts, each of which holds JSON. One row that OpenCode's `schema` refuses
//! stops the agent. OpenCode also logs every change in its `event` table, from which such a row can often be recovered.

mod remedy;
mod rewind;
mod rows;
mod schema;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use self::remedy::{Remedy, remedy};
use self::rows::{Message, NOTICE};
use super::OpenCode;
use crate::agents::Agent;
use crate::formats::transcript::{
    Damage, Diagnosis, Edit, Effect, Finding, MessageDigest, Mode, NoRewind, Outline, Record, Repair, Rewind,
    Statement, TurnStart,
};
use crate::json::Json;
use crate::model::{Messages, SessionId};

/// In these, `?2` is an object with the row's `id`, its `message`'s id, and its new `data`.
const WRITE_MESSAGE: &[&str] = &["UPDATE message SET data = ?2 ->> 'data' WHERE id = ?2 ->> 'id' AND session_id = ?1"];
const WRITE_PART: &[&str] = &[
    "UPDATE part SET data = ?2 ->> 'data' WHERE id = ?2 ->> 'id' AND session_id = ?1",
    "INSERT INTO part (id, message_id, session_id, time_created, time_updated, data)
        SELECT ?2 ->> 'id', id, ?1, time_created, time_updated, ?2 ->> 'data' FROM message
        WHERE id = ?2 ->> 'message' AND NOT EXISTS (SELECT 1 FROM part WHERE id = ?2 ->> 'id')",
];

impl Repair for OpenCode {
    fn new_outline(&self) -> Box<dyn Outline> {
        new_outline(self.tested_version())
    }
}

/// `tested_version` is that of the agent that has written the rows.
pub(in crate::agents) fn new_outline(tested_version: &'static str) -> Box<dyn Outline> {
    Box::new(RowOutline { tested_version, ..RowOutline::default() })
}

/// The outline of one session's rows.
#[derive(Default)]
struct RowOutline {
    /// In the order in which OpenCode loads them.
    messages: Vec<Message>,
    index_by_id: BTreeMap<String, usize>,
    /// The index of the first message that `/undo` has taken back.
    undone_from: Option<usize>,
    /// How many messages the agent has logged as deleted.
    removed: u64,
    /// How many parts it has logged as deleted.
    removed_parts: u64,
    /// The messages that either concerns.
    revised_ids: BTreeSet<String>,
    /// The session has messages in a table that paneward does not read.
    has_other_messages: bool,
    tested_version: &'static str,
    /// A later version than that has used the database.
    has_later_version: bool,
}

/// A row that a resume would stumble on.
struct FaultyRow<'a> {
    id: &'a str,
    /// The index of the message that the row is, or belongs to.
    message: usize,
    is_part: bool,
    remedy: Remedy<'a>,
}

impl RowOutline {
    fn faulty_rows(&self) -> Vec<FaultyRow<'_>> {
        let mut rows = Vec::new();
        for (index, message) in self.messages.iter().enumerate() {
            let own_flaw = message.flaw.as_ref().map(|flaw| (&message.id, flaw));
            for (id, flaw) in own_flaw.into_iter().chain(&message.flawed_parts) {
                let remedy = remedy(flaw, message, self.has_later_version);
                if remedy != Remedy::NotNeeded {
                    rows.push(FaultyRow { id, message: index, is_part: *id != message.id, remedy });
                }
            }
        }
        rows
    }

    fn index_of(&self, id: Option<&str>) -> Option<usize> {
        self.index_by_id.get(id?).copied()
    }

    /// The index of the first message that the model gets. The latest summary replaces everything before the prompt
    /// that asked for it, except for the tail that this prompt names.
    fn first_loaded(&self, end: usize) -> usize {
        for summary in self.messages[..end].iter().rev().filter(|message| message.info.is_summary) {
            let Some(index) = self.index_of(summary.info.parent.as_deref()) else { continue };
            let request = &self.messages[index];
            if !request.is_compaction {
                continue;
            }
            return match &request.tail_start {
                // OpenCode reads back until it meets the tail's start, and so reads all if that is gone.
                Some(tail_start) => self.index_of(Some(tail_start)).unwrap_or(0),
                None => index,
            };
        }
        0
    }

    /// For each message, whether all of its content is there or can be recovered.
    fn whole_messages(&self, faulty_rows: &[FaultyRow]) -> Vec<bool> {
        let mut is_whole: Vec<bool> = self.messages.iter().map(Message::seems_whole).collect();
        for row in faulty_rows {
            is_whole[row.message] &= row.remedy != Remedy::Lost;
        }
        is_whole
    }

    /// A message that is not whole is in no count, so that a restore reports it as lost.
    fn count(&self, is_whole: &[bool]) -> Messages {
        let end = self.undone_from.unwrap_or(self.messages.len());
        let loaded_range = self.first_loaded(end)..end;

        let mut messages = Messages { set_aside: self.removed, ..Messages::default() };
        for index in (0..self.messages.len()).filter(|&index| is_whole[index]) {
            if loaded_range.contains(&index) {
                messages.loaded += 1;
            } else {
                messages.set_aside += 1;
            }
        }
        messages
    }

    fn add_copy(&mut self, record: Json) {
        let [id, message, data, may_be_outdated] = record.pick(["id", "message", "data", "may_be_outdated"]);
        if let Some(index) = self.index_of(message.text().as_deref())
            && let Some(id) = id.non_empty_text()
        {
            self.messages[index].add_copy(id, data, may_be_outdated.integer() == Some(1));
        }
    }
}

impl Outline for RowOutline {
    fn add_record(&mut self, record: &Record) {
        let [kind, id, data, part, version] = record.json.pick(["record", "id", "data", "part", "version"]);
        let id = id.non_empty_text().unwrap_or_default();
        match kind.text().as_deref() {
            Some("message") => {
                self.index_by_id.insert(id.clone(), self.messages.len());
                self.messages.push(Message::read(id, data));
            }
            Some("part") => {
                if let Some(message) = self.messages.last_mut() {
                    message.add_part(id, data);
                    if record.wants_digest {
                        message.digest_part(data);
                    }
                }
            }
            // A message stays if only some of its parts are taken back.
            Some("undone") => self.undone_from = self.index_of(Some(&id)).map(|at| at + usize::from(part.is_set())),
            Some("removed") => {
                self.removed += 1;
                self.revised_ids.insert(id);
            }
            Some("removed_part") => {
                self.removed_parts += 1;
                self.revised_ids.insert(id);
            }
            Some("later_format") => self.has_other_messages = true,
            Some("version") => {
                self.has_later_version |= version.text().is_some_and(|text| is_later(&text, self.tested_version));
            }
            Some("copy") => self.add_copy(record.json),
            _ => {}
        }
    }

    /// The queries write the records, so no line is damaged. A row that does not parse arrives with null data.
    fn add_damage(&mut self, _damage: &Damage) {}

    fn suspect_messages(&self) -> Vec<&str> {
        self.messages.iter().filter(|message| message.is_suspect()).map(|message| message.id.as_str()).collect()
    }

    /// Rows change in place until their reply is completed, so the digests end with the last such reply.
    fn take_digests(&mut self) -> Vec<MessageDigest> {
        let settled = self.messages.iter().rposition(Message::is_settled_reply).map_or(0, |last| last + 1);
        self.messages[..settled].iter_mut().map(Message::take_digest).collect()
    }

    fn diagnose(&self, _length: u64) -> Diagnosis {
        let faulty_rows = self.faulty_rows();
        let mut findings = Vec::new();
        let mut find = |mode, effect, id: &str| findings.push(Finding::new(mode, effect, None).about(id.to_owned()));
        for row in &faulty_rows {
            if row.remedy == Remedy::UnknownFormat {
                find(Mode::UnknownRecord, Effect::Unknown, row.id);
            } else {
                find(Mode::InvalidRow, Effect::StopsAgent, row.id);
            }
        }
        if self.has_other_messages {
            find(Mode::UnknownRecord, Effect::Unknown, "session_message");
        }
        // No repair undoes such a loss, so it is reported and is no fault.
        let is_whole = self.whole_messages(&faulty_rows);
        for (message, _) in self.messages.iter().zip(&is_whole).filter(|(_, is_whole)| !**is_whole) {
            find(Mode::LostContent, Effect::SelfMended, &message.id);
        }
        if let Some(last) = self.messages.last()
            && last.info.is_reply
            && !last.info.is_completed
        {
            find(Mode::UnfinishedMessage, Effect::SelfMended, &last.id);
        }

        let mut diagnosis = Diagnosis {
            findings,
            messages: self.count(&is_whole),
            entries: self.messages.iter().map(|message| 1 + message.parts).sum(),
            prompts: self.messages.iter().filter(|message| message.info.is_prompt).count(),
            revisions: self.removed + self.removed_parts,
            message_ids: self.messages.iter().map(|message| message.id.clone()).collect(),
            revised_ids: self.revised_ids.clone(),
            ..Diagnosis::default()
        };
        if !diagnosis.is_healthy() {
            diagnosis.load_nothing();
        }
        diagnosis
    }

    fn repair(&self, _length: u64, _session: Option<&SessionId>) -> Edit {
        let notice = json!({"type": "text", "text": NOTICE}).to_string();
        let mut statements = Vec::new();
        for row in self.faulty_rows() {
            let data = match row.remedy {
                Remedy::Write(data) => data,
                Remedy::Lost if row.is_part => &notice,
                Remedy::Lost | Remedy::NotNeeded | Remedy::UnknownFormat => continue,
            };
            let argument = json!({"id": row.id, "message": self.messages[row.message].id, "data": data}).to_string();
            for sql in if row.is_part { WRITE_PART } else { WRITE_MESSAGE } {
                statements.push(Statement { sql, argument: argument.clone() });
            }
        }
        Edit::Rows(statements)
    }

    fn rewind(&self, _length: u64, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind> {
        let first_fault =
            self.faulty_rows().iter().find(|row| row.remedy != Remedy::UnknownFormat).map(|row| row.message);
        rewind::plan(&self.messages, &self.index_by_id, first_fault, turns, keep)
    }
}

fn is_later(version: &str, tested: &str) -> bool {
    let numbers = |text: &str| text.split('.').map_while(|number| number.parse().ok()).collect::<Vec<u32>>();
    numbers(version) > numbers(tested)
}
