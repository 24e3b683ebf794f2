//! The lines that were submitted to the agent, and that no turn has been matched to yet.

use serde::{Deserialize, Serialize};

use crate::model::{Submit, SubmitKind, Time};
use crate::state::tolerances::WINDOW;

/// Past this many, the oldest line is forgotten.
const MAX_LINES: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct TypedLine {
    pub submit: Submit,
    /// When its Enter was pressed.
    pub at: Time,
    /// The first moment after the window in which its turn should begin, or after its report if that came late.
    #[serde(rename = "closes")]
    pub window_ends_at: Time,
    /// The bound log has been active since, so the line has steered a turn or is queued for one.
    #[serde(rename = "answered")]
    pub is_answered: bool,
    /// No daemon was reading when it was typed, so its turn may have been written and lost unread.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_heard_late: bool,
}

impl TypedLine {
    pub(crate) fn is_prompt(&self) -> bool {
        self.submit.is_prompt()
    }

    pub(crate) fn is_command(&self) -> bool {
        self.submit.kind == SubmitKind::Command
    }

    /// In a pane without keys: a line that stands in for the unseen Enter after which the agent set to work.
    pub(crate) fn for_unseen_enter(at: Time) -> Self {
        let submit = Submit { kind: SubmitKind::Choice, digest: None, plain: false, switch: None };
        Self { submit, at, window_ends_at: at + WINDOW + 1, is_answered: false, was_heard_late: false }
    }

    /// Only meaningful in a pane without keys, where no other line is a `Choice`.
    pub(crate) fn is_for_unseen_enter(&self) -> bool {
        self.submit.kind == SubmitKind::Choice
    }

    /// Whether it is a command that asks for another session.
    pub(crate) fn is_switch(&self) -> bool {
        self.submit.switch.is_some()
    }
}

/// Oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct TypedLines(Vec<TypedLine>);

impl TypedLines {
    pub(crate) fn all(&self) -> &[TypedLine] {
        &self.0
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &TypedLine> {
        self.0.iter()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.0.len() >= MAX_LINES
    }

    /// The lines that nothing in the bound log has followed.
    pub(crate) fn unanswered(&self) -> impl Iterator<Item = &TypedLine> {
        self.0.iter().filter(|line| !line.is_answered)
    }

    pub(crate) fn first_unanswered_at(&self) -> Option<Time> {
        Some(self.unanswered().next()?.at)
    }

    /// Whether a prompt has been submitted, and its turn has not been seen.
    pub(crate) fn awaits_turn(&self) -> bool {
        self.unanswered().any(TypedLine::is_prompt)
    }

    pub(crate) fn push(&mut self, line: TypedLine) {
        let excess = (self.0.len() + 1).saturating_sub(MAX_LINES);
        self.0.drain(..excess);
        self.0.push(line);
    }

    /// Puts back older lines, whose match to a session has turned out to be wrong.
    pub(crate) fn put_back(&mut self, older: &[TypedLine]) {
        self.0.splice(..0, older.iter().cloned());
    }

    pub(crate) fn drop_oldest(&mut self, count: usize) {
        self.0.drain(..count);
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&TypedLine) -> bool) {
        self.0.retain(keep);
    }

    /// Drops the latest command and every line before it, and returns that command.
    pub(super) fn drop_through_last_command(&mut self) -> Option<TypedLine> {
        let index = self.0.iter().rposition(TypedLine::is_command)?;
        self.0.drain(..=index).next_back()
    }

    /// The bound log has been active at `active`, which answers every line up to then.
    ///
    /// If that activity was a stranger's turn, it answers no line whose exact text is known. Such a line stops counting
    /// as a prompt, so that it is still looked for in other sessions, but the signal is not lost if none has it.
    pub(crate) fn note_log_activity(&mut self, active: Time, is_strangers_turn: bool) {
        for line in &mut self.0 {
            if line.at > active {
                continue;
            }
            if is_strangers_turn && line.submit.plain {
                line.submit.kind = SubmitKind::Choice;
            } else {
                line.is_answered = true;
            }
        }
    }

    /// The log that seemed to answer the lines was not the one that they went to.
    pub(crate) fn mark_all_unanswered(&mut self) {
        for line in &mut self.0 {
            line.is_answered = false;
        }
    }
}
