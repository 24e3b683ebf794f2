//! The only cases in which a false `OK` is counted, and does not fail its world.
//!
//! Each has a pair of worlds in `corpus/excuses`: in one the `OK` is right, in the other it is wrong, and the engine
//! gets the same events in both.

use serde::Serialize;

use super::lost_work::Loss;
use super::truth::{Line, SessionIndex, UserIndex};
use super::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Excuse {
    /// An agent opened an earlier session, which writes nothing, and died before any daemon had heard of that.
    UnseenOpening,
    /// A transcript was cut before its log had been read once.
    CutBeforeFirstRead,
    /// Messages were exchanged for as many others before any count had made a proof of them.
    ExchangedBeforeProof,
    /// A session was deleted before its log had been read once, and no key that began it had been reported.
    DeletedUnseen,
    /// A turn began, and was cut from its transcript before any daemon had read it or heard of its prompt.
    UnseenTurn,
    /// Somebody else submitted the same text in the same folder, and the pane was restored into that session.
    SamePrompt,
}

impl Excuse {
    pub const ALL: [Self; 6] = [
        Self::UnseenOpening,
        Self::CutBeforeFirstRead,
        Self::ExchangedBeforeProof,
        Self::DeletedUnseen,
        Self::UnseenTurn,
        Self::SamePrompt,
    ];

    /// The excuse's name, which is also that of its folder in `corpus/excuses`.
    pub fn name(self) -> &'static str {
        match self {
            Self::UnseenOpening => "unseen-opening",
            Self::CutBeforeFirstRead => "cut-before-first-read",
            Self::ExchangedBeforeProof => "exchanged-before-proof",
            Self::DeletedUnseen => "deleted-unseen",
            Self::UnseenTurn => "unseen-turn",
            Self::SamePrompt => "same-prompt",
        }
    }
}

/// Returns true if `other` has the same text as `own`, and its turn began while that of `own` had not.
fn began_first_with_same_text(other: &Line, own: &Line) -> bool {
    let Some(other_began) = other.began else { return false };
    other.ask.text == own.ask.text && own.began.is_none_or(|own_began| own_began > other_began)
}

impl World<'_> {
    pub(super) fn find_excuse(&self, user: UserIndex, loss: Loss) -> Option<Excuse> {
        match loss {
            Loss::NoAgent(_) | Loss::OtherSession(_) if self.has_lost_unseen_opening(user) => {
                Some(Excuse::UnseenOpening)
            }
            Loss::OtherSession(_) | Loss::ForeignSession(_) if self.is_in_session_with_same_prompt(user) => {
                Some(Excuse::SamePrompt)
            }
            Loss::Messages(session) if self.were_exchanged_before_proof(session) => Some(Excuse::ExchangedBeforeProof),
            Loss::Messages(session) if self.sessions[session].was_cut_unread => Some(Excuse::CutBeforeFirstRead),
            Loss::OtherSession(session) if self.was_deleted_unseen(user, session) => Some(Excuse::DeletedUnseen),
            Loss::Messages(session) if self.has_lost_only_unseen_turns(user, session) => Some(Excuse::UnseenTurn),
            _ => None,
        }
    }

    fn were_exchanged_before_proof(&self, index: SessionIndex) -> bool {
        let mut missing = self.sessions[index].messages.iter().filter(|message| !message.is_intact());
        missing.all(|message| message.was_exchanged && !message.was_counted)
    }

    fn was_deleted_unseen(&self, user: UserIndex, index: SessionIndex) -> bool {
        let (session, state) = (&self.sessions[index], &self.users[user]);
        let was_key_reported = self.lines_in(index).any(|line| line.entered <= state.last_reported_key_at);
        !session.exists() && session.records_read == 0 && !was_key_reported
    }

    fn has_lost_only_unseen_turns(&self, user: UserIndex, index: SessionIndex) -> bool {
        let (session, state) = (&self.sessions[index], &self.users[user]);
        let mut missing = session.messages.iter().filter(|message| !message.is_intact());
        missing.all(|message| {
            let is_unread = message.record >= session.records_read && !message.was_counted;
            is_unread && self.lines[message.line].entered > state.last_reported_key_at
        })
    }

    fn has_lost_unseen_opening(&self, user: UserIndex) -> bool {
        let Some(lost_work) = &self.users[user].lost_work else { return false };
        lost_work.was_only_opened && !lost_work.was_opening_seen
    }

    /// The user's own turn for some text was late or never began, so another user's turn was all that matched.
    fn is_in_session_with_same_prompt(&self, user: UserIndex) -> bool {
        let Some(session) = self.users[user].current_session() else { return false };
        for own in self.lines.iter().filter(|line| line.user == user) {
            let mut others = self.lines.iter().filter(|line| line.user != user && line.session == session);
            if others.any(|other| began_first_with_same_text(other, own)) {
                return true;
            }
        }
        false
    }
}
