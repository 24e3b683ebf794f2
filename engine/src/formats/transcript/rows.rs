//! A conversation that is rows of messages and their parts, each holding JSON. One that does not parse stops
//! the agent.

use super::edit::kept_turns;
use super::records::{Damage, Record};
use super::{Diagnosis, Edit, Effect, Finding, Messages, Mode, NoRewind, Outline, Rewind, Statement, TurnStart};
use crate::model::{SessionId, Time};

/// Each takes a row's id, or for `cut` the id of the first message to go.
pub(crate) struct Remedies {
    /// Takes the row's data from the agent's own log of changes.
    pub recover_part: &'static str,
    pub recover_message: &'static str,
    /// Replaces a part that is still invalid by a notice.
    pub replace_part: &'static str,
    pub cut: &'static [&'static str],
}

struct Message {
    id: String,
    parent: Option<String>,
    at: Time,
}

pub(crate) struct Rows {
    remedies: &'static Remedies,
    messages: Vec<Message>,
    /// Its id, whether it is a part, and the message that it is or belongs to.
    invalid: Vec<(String, bool, usize)>,
    unfinished: Option<String>,
    /// How many messages a compaction has replaced.
    compacted: usize,
    /// How many the agent has deleted, on record.
    removed: u64,
    entries: usize,
    prompts: usize,
}

impl Rows {
    pub(crate) fn new(remedies: &'static Remedies) -> Self {
        Self {
            remedies,
            messages: Vec::new(),
            invalid: Vec::new(),
            unfinished: None,
            compacted: 0,
            removed: 0,
            entries: 0,
            prompts: 0,
        }
    }

    /// The prompt that a turn answers.
    fn opening(&self, turn: &TurnStart) -> Option<usize> {
        let index = self.messages.iter().rposition(|message| Some(message.at) == turn.at)?;
        let parent = self.messages[index].parent.as_ref();
        Some(self.messages.iter().position(|message| Some(&message.id) == parent).unwrap_or(index))
    }
}

impl Outline for Rows {
    fn record(&mut self, record: &Record) {
        let [kind, id, at, data] = record.json.pick(["record", "id", "at", "data"]);
        let (is_part, id) = (kind.is("part"), id.word().unwrap_or_default());
        self.removed += u64::from(kind.is("removed"));
        if !is_part && !kind.is("message") {
            return;
        }
        self.entries += 1;
        let [role, subtype, parent, time, summary, finish] =
            data.pick(["role", "type", "parentID", "time", "summary", "finish"]);
        if !is_part {
            self.prompts += usize::from(role.is("user"));
            self.unfinished = Some(id.clone()).filter(|_| role.is("assistant") && !time.get("completed").is_set());
            if summary.is_true() && finish.is_set() {
                self.compacted = self.messages.len().saturating_sub(1);
            }
            self.messages.push(Message {
                id: id.clone(),
                parent: parent.word(),
                at: Time(at.integer().unwrap_or_default()),
            });
        }
        if !(if is_part { subtype } else { role }).is_string() {
            self.invalid.push((id, is_part, self.messages.len().saturating_sub(1)));
        }
    }

    fn damage(&mut self, _damage: &Damage) {}

    fn diagnose(&self, _length: u64) -> Diagnosis {
        let invalid = self
            .invalid
            .iter()
            .map(|(id, ..)| Finding::new(Mode::InvalidRow, Effect::StopsAgent, None).about(id.clone()));
        let unfinished =
            self.unfinished.clone().map(|id| Finding::new(Mode::UnfinishedMessage, Effect::SelfMended, None).about(id));
        let mut diagnosis = Diagnosis {
            findings: invalid.chain(unfinished).collect(),
            messages: Messages {
                loaded: (self.messages.len() - self.compacted) as u64,
                set_aside: self.compacted as u64 + self.removed,
                hidden: 0,
            },
            entries: self.entries,
            prompts: self.prompts,
            ..Diagnosis::default()
        };
        if !diagnosis.is_healthy() {
            diagnosis.load_nothing();
        }
        diagnosis
    }

    fn repair(&self, _length: u64, _session: Option<&SessionId>) -> Edit {
        let Remedies { recover_part, recover_message, replace_part, .. } = *self.remedies;
        let mut statements = Vec::new();
        for (id, is_part, _) in &self.invalid {
            statements.push(Statement {
                sql: if *is_part { recover_part } else { recover_message },
                argument: id.clone(),
                may_fail: true,
            });
            statements.extend(is_part.then(|| Statement { sql: replace_part, argument: id.clone(), may_fail: false }));
        }
        Edit::Rows(statements)
    }

    fn rewind(&self, _length: u64, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind> {
        let keep = match (keep, self.invalid.first()) {
            (Some(keep), _) => keep,
            (None, None) => return Ok(None),
            (None, Some(&(.., message))) => turns
                .iter()
                .rposition(|turn| self.opening(turn).is_some_and(|it| it <= message))
                .ok_or(NoRewind::NeedsRepair)?,
        };
        let Some(kept_turns) = kept_turns(keep, turns.len())? else { return Ok(None) };
        let first = &self.messages[self.opening(&turns[kept_turns]).ok_or(NoRewind::NeedsRepair)?];
        let statements =
            self.remedies.cut.iter().map(|sql| Statement { sql, argument: first.id.clone(), may_fail: false });
        Ok(Some(Rewind {
            edit: Edit::Rows(statements.collect()),
            kept_turns,
            dropped_turns: turns.len() - kept_turns,
            log_cut: None,
        }))
    }
}
