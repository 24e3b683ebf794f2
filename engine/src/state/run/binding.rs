//! The tie between a run and the session that it is believed to be in.

use serde::{Deserialize, Serialize};

use super::typed_lines::TypedLine;
use crate::model::{Evidence, SessionId, Time};
use crate::state::landmark::Landmark;
use crate::state::score::Score;
use crate::state::successor::Successor;
use crate::state::tolerances::LATE;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Binding {
    session: SessionId,
    evidence: Evidence,
    since: Time,
    #[serde(rename = "read")]
    is_read: bool,
    #[serde(rename = "caught_up")]
    is_caught_up: bool,
    #[serde(rename = "from_birth")]
    is_from_birth: bool,
    basis: Vec<TypedLine>,
    score: Score,
    #[serde(rename = "doubt")]
    withdrawal_due: Option<Time>,
    #[serde(default)]
    has_had_turn: bool,
    #[serde(default)]
    is_blank: bool,
    /// The evidence has a flaw, such as a birth that nobody watched.
    #[serde(default)]
    is_doubtful: bool,
    #[serde(default)]
    provisional_until: Option<Time>,
    #[serde(default)]
    fits_badly: bool,
    #[serde(default)]
    last_match: Option<Time>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    successor: Option<Box<Successor>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    last_copied_turn: Option<Box<Landmark>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_foreign_last_turn: bool,
}

impl Binding {
    /// `is_from_birth` says that the agent started with this session empty.
    pub(crate) fn new(session: SessionId, evidence: Evidence, since: Time, is_from_birth: bool) -> Self {
        Self {
            session,
            evidence,
            since,
            is_read: false,
            is_caught_up: false,
            is_from_birth,
            basis: Vec::new(),
            score: Score::default(),
            withdrawal_due: None,
            has_had_turn: false,
            is_blank: false,
            is_doubtful: false,
            provisional_until: None,
            fits_badly: false,
            last_match: None,
            successor: None,
            last_copied_turn: None,
            has_foreign_last_turn: false,
        }
    }

    pub(crate) fn session(&self) -> &SessionId {
        &self.session
    }

    pub(crate) fn evidence(&self) -> Evidence {
        self.evidence
    }

    /// When the binding was made.
    pub(crate) fn since(&self) -> Time {
        self.since
    }

    /// Whether the agent, its command line or the user has named the session.
    pub(crate) fn is_named(&self) -> bool {
        self.evidence > Evidence::Prompt
    }

    /// Takes stronger evidence for the same session, which ends every doubt about the weaker.
    pub(crate) fn strengthen(&mut self, evidence: Evidence) {
        debug_assert!(evidence > self.evidence, "a binding's evidence never gets weaker");
        self.evidence = evidence;
        self.basis = Vec::new();
        self.withdrawal_due = None;
        self.clear_doubt();
    }
}

/// How much of the session's log has been seen.
impl Binding {
    /// Whether the log has been looked at. It may not exist yet.
    pub(crate) fn is_read(&self) -> bool {
        self.is_read
    }

    /// Whether the log has been read, and has no turn.
    pub(crate) fn is_blank(&self) -> bool {
        self.is_blank
    }

    pub(crate) fn note_read(&mut self, has_turns: bool) {
        self.is_read = true;
        self.is_blank = !has_turns;
    }

    /// Whether the log's earlier turns have been set apart from this pane's, so that new turns are announced.
    pub(crate) fn is_caught_up(&self) -> bool {
        self.is_caught_up
    }

    pub(crate) fn note_caught_up(&mut self) {
        self.is_caught_up = true;
    }

    /// Whether the agent started with this session empty, so that every turn in it is this pane's.
    pub(crate) fn is_from_birth(&self) -> bool {
        self.is_from_birth
    }

    /// The log is being read anew, so it will show turns that were announced already.
    pub(crate) fn note_reread(&mut self) {
        self.is_caught_up = false;
        self.is_from_birth = false;
    }

    /// Whether this pane has had a turn in the session.
    pub(crate) fn has_had_turn(&self) -> bool {
        self.has_had_turn
    }

    pub(crate) fn note_turn(&mut self) {
        self.has_had_turn = true;
    }

    /// When the latest line was typed whose text is in the session.
    pub(crate) fn last_match(&self) -> Option<Time> {
        self.last_match
    }

    pub(crate) fn note_match(&mut self, typed_at: Time) {
        self.last_match = Some(typed_at);
    }
}

/// A session that goes on under another id.
impl Binding {
    /// The session that the bound log has named as its continuation.
    pub(crate) fn successor(&self) -> Option<&Successor> {
        self.successor.as_deref()
    }

    pub(crate) fn is_continued_in(&self, session: &SessionId) -> bool {
        self.successor().is_some_and(|successor| successor.session == *session)
    }

    pub(crate) fn set_successor(&mut self, successor: Option<Successor>) {
        self.successor = successor.map(Box::new);
    }

    /// Until its first read, for a session that continues another: the last turn that was read of that one.
    pub(crate) fn last_copied_turn(&self) -> Option<&Landmark> {
        self.last_copied_turn.as_deref()
    }

    pub(crate) fn set_last_copied_turn(&mut self, turn: Option<Landmark>) {
        self.last_copied_turn = turn.map(Box::new);
    }
}

/// Other writers of the session.
impl Binding {
    /// Whether another program wrote the session's latest turn. A resume loads the branch that was written last.
    pub(crate) fn has_foreign_last_turn(&self) -> bool {
        self.has_foreign_last_turn
    }

    pub(crate) fn set_foreign_last_turn(&mut self, is_foreign: bool) {
        self.has_foreign_last_turn = is_foreign;
    }
}

/// What an inferred binding rests on.
impl Binding {
    /// The lines from which the binding was inferred. They are kept while a session that fits them better may yet be
    /// born.
    pub(crate) fn basis(&self) -> &[TypedLine] {
        &self.basis
    }

    /// How well the session fits those lines.
    pub(crate) fn score(&self) -> Score {
        self.score
    }

    pub(crate) fn set_basis(&mut self, basis: Vec<TypedLine>, score: Score) {
        debug_assert!(self.evidence.is_inferred(), "only an inference can be challenged");
        self.basis = basis;
        self.score = score;
    }

    pub(crate) fn basis_expires(&self) -> Option<Time> {
        Some(self.basis.last()?.at + LATE + 1)
    }

    pub(crate) fn clear_basis(&mut self) {
        self.basis.clear();
    }

    /// When the binding is withdrawn, unless a key is reported that explains the log's latest turn.
    pub(crate) fn withdrawal_due(&self) -> Option<Time> {
        self.withdrawal_due
    }

    /// An earlier deadline stays in force.
    pub(crate) fn plan_withdrawal(&mut self, due: Time) {
        self.withdrawal_due.get_or_insert(due);
    }

    pub(crate) fn cancel_withdrawal(&mut self) {
        self.withdrawal_due = None;
    }
}

/// Flaws in the evidence.
impl Binding {
    /// Whether the evidence is too weak for the verdict `OK`.
    pub(crate) fn is_guess(&self) -> bool {
        self.evidence.is_guess() || self.is_doubtful
    }

    /// Whether the evidence is good enough to rule the session out for other panes.
    pub(crate) fn is_sure(&self) -> bool {
        !self.is_guess() && !self.fits_badly
    }

    pub(crate) fn set_doubtful(&mut self, is_doubtful: bool) {
        self.is_doubtful = is_doubtful;
    }

    /// Whether the binding rests on one prompt, and the session was not seen to be born just after that prompt's Enter.
    pub(crate) fn fits_badly(&self) -> bool {
        self.fits_badly
    }

    /// For a binding that fits badly: until when the agent may yet start that prompt's turn in another session.
    pub(crate) fn provisional_until(&self) -> Option<Time> {
        self.provisional_until
    }

    pub(crate) fn note_bad_fit(&mut self, typed_at: Time) {
        self.fits_badly = true;
        self.provisional_until = Some(typed_at + LATE);
    }

    pub(crate) fn clear_doubt(&mut self) {
        self.is_doubtful = false;
        self.provisional_until = None;
        self.fits_badly = false;
    }
}
