//! The only cases in which a false `OK` is counted, and does not fail its world.
//!
//! Each has a pair of worlds in `corpus/excuses`: in one the `OK` is right, in the other it is wrong, and the engine
//! gets the same events in both.

use serde::Serialize;

use super::truth::{ConversationId, Line, UserId};
use super::verdicts::Loss;
use super::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Excuse {
    /// An agent opened an earlier conversation, which writes nothing, and died before any daemon had heard of that.
    UnseenOpening,
    /// A transcript was cut before its log had been read once.
    CutBeforeFirstRead,
    /// A transcript was cut, and somebody else wrote as many new messages before it was counted.
    CutAndRefilled,
    /// Somebody else submitted the same text in the same folder, and the pane was restored into that conversation.
    SamePrompt,
}

impl Excuse {
    pub const ALL: [Self; 4] = [Self::UnseenOpening, Self::CutBeforeFirstRead, Self::CutAndRefilled, Self::SamePrompt];

    /// Also the name of its folder in `corpus/excuses`.
    pub fn name(self) -> &'static str {
        match self {
            Self::UnseenOpening => "unseen-opening",
            Self::CutBeforeFirstRead => "cut-before-first-read",
            Self::CutAndRefilled => "cut-and-refilled",
            Self::SamePrompt => "same-prompt",
        }
    }
}

impl World<'_> {
    pub(super) fn excuse(&self, user: UserId, loss: Loss) -> Option<Excuse> {
        match loss {
            Loss::NoAgent(_) | Loss::OtherConversation(_) if self.has_opened_unseen(user) => {
                Some(Excuse::UnseenOpening)
            }
            Loss::OtherConversation(_) | Loss::ForeignConversation(_) if self.is_in_conversation_of_twin(user) => {
                Some(Excuse::SamePrompt)
            }
            Loss::Messages(id) if self.conversations[id].was_cut_unread => Some(Excuse::CutBeforeFirstRead),
            Loss::Messages(id) if self.was_refilled_by_another(user, id) => Some(Excuse::CutAndRefilled),
            _ => None,
        }
    }

    fn has_opened_unseen(&self, user: UserId) -> bool {
        self.users[user].owed.as_ref().is_some_and(|owed| owed.was_only_opened && !owed.was_opening_seen)
    }

    /// Its own turn for that text was late, or never began, so the other one was all that matched.
    fn is_in_conversation_of_twin(&self, user: UserId) -> bool {
        let Some(run) = &self.users[user].run else { return false };
        let is_twin = |own: &Line, other: &Line| {
            other.user != user
                && other.conversation == run.conversation
                && other.ask.text == own.ask.text
                && other.began.is_some_and(|began| own.began.is_none_or(|own_began| own_began > began))
        };
        self.lines.iter().filter(|line| line.user == user).any(|own| self.lines.iter().any(|other| is_twin(own, other)))
    }

    fn was_refilled_by_another(&self, user: UserId, id: ConversationId) -> bool {
        let conversation = &self.conversations[id];
        let mut new_messages = conversation.messages.iter().skip(conversation.written_before_cut).peekable();
        self.users[user].owed.is_some()
            && new_messages.peek().is_some()
            && new_messages.all(|message| message.author != user)
    }
}
