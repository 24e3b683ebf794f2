//! What a bridge concludes from the server's record of its machine: whose the name is, and where to go on sending.

use paneward_engine::Time;
use serde::{Deserialize, Serialize};

use crate::names::Token;
use crate::wire::{DecisionMessage, Summary, Unreadable};

/// Whose a name is, by its value in the bucket.
#[derive(Debug, PartialEq)]
pub enum Owner {
    Nobody,
    /// This machine's, or that of a copy of its state directory, if a bridge still answers for it.
    SameId,
    OtherMachine,
}

/// `value` is `None` if the bucket has no such key.
pub fn owner(value: Option<&str>, own_id: &Token) -> Owner {
    match value.map(Summary::decode) {
        Some(Ok(summary)) if summary.id == *own_id => Owner::SameId,
        Some(Ok(_) | Err(Unreadable::LaterVersion)) => Owner::OtherMachine,
        // A deleted key is empty, and garbage must not keep a machine from its name.
        Some(Err(_)) | None => Owner::Nobody,
    }
}

/// Enough of a decision to tell it from another that has got its `n`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub n: u64,
    pub at: Time,
}

/// How far a machine has published. Within an epoch, an `n` never stands for two decisions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub epoch: Token,
    /// The server has acknowledged everything up to this `n`.
    pub sent: u64,
    /// The newest decision that any server has acknowledged.
    pub newest: Option<Mark>,
}

/// What the server has of this machine.
pub struct OnServer {
    pub summary: Option<Summary>,
    pub last_message: Option<DecisionMessage>,
    /// Whether the stream has ever dropped a message. If not, a machine without one there has to send everything.
    pub has_dropped_any: bool,
    pub has_unreadable_last_message: bool,
}

/// What the journal has.
pub struct InJournal {
    /// The `n` of the latest decision, asked for after the server was.
    pub latest: u64,
    /// The decisions with the numbers of [`Position::marks`], as far as it still has them.
    pub marks: Vec<Mark>,
}

impl Position {
    pub fn start_of(epoch: Token) -> Self {
        Self { epoch, sent: 0, newest: None }
    }

    /// The published decisions that the journal must agree with.
    pub fn marks(&self, server: &OnServer) -> Vec<Mark> {
        let last = self.own_last_message(server).map(|message| Mark { n: message.n, at: message.at });
        self.newest.into_iter().chain(last).collect()
    }

    /// Where to go on. If the journal has lost its numbering, or was put back from a backup, that is the start of
    /// `new_epoch`.
    pub fn resume(self, server: &OnServer, journal: &InJournal, new_epoch: Token) -> Self {
        let contradicts = |mark: &Mark| {
            mark.n > journal.latest || journal.marks.iter().any(|own| own.n == mark.n && own.at != mark.at)
        };
        let summary = server.summary.as_ref().filter(|summary| summary.epoch.as_ref() == Some(&self.epoch));
        if self.marks(server).iter().any(contradicts) || summary.is_some_and(|summary| summary.sent > journal.latest) {
            return Self::start_of(new_epoch);
        }

        let sent = match self.own_last_message(server) {
            Some(last) if last.n == self.sent => self.sent,
            // Those that were on their way with the last one may be missing. So may later ones, if the server crashed.
            Some(last) => last.acked,
            None if server.has_dropped_any || server.has_unreadable_last_message => self.sent,
            None => 0,
        };
        Self { sent, ..self }
    }

    /// The server has acknowledged everything up to this decision.
    pub fn advance(&mut self, mark: Mark) {
        self.sent = mark.n;
        if self.newest.is_none_or(|newest| newest.n < mark.n) {
            self.newest = Some(mark);
        }
    }

    fn own_last_message<'a>(&self, server: &'a OnServer) -> Option<&'a DecisionMessage> {
        server.last_message.as_ref().filter(|message| message.epoch == self.epoch)
    }
}
