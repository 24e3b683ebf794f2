//! Checks the promise of copies: a pane comes back with every turn that ended a second before its outage.
//!
//! Which turns are promised follows from the world alone, and never from what the engine has asked for.

use paneward_engine::{Millis, Time};
use serde::Serialize;

use super::schedule::Task;
use super::truth::{Custody, Line, LineIndex, Message, MessageIndex, SessionIndex, UserIndex};
use super::world::World;

const COPIED_WITHIN: Millis = 1_000;
/// Once the disk has space again, earlier turns are copied within this time.
const RETRIED_WITHIN: Millis = 5_000;

/// Why a turn that has ended is not promised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exception {
    /// Less than a second has passed since the turn.
    TooRecent,
    /// The pane was not bound to the turn's session, or the binding was withdrawn in that second.
    NotBound,
    /// No daemon ran for some of that second.
    NoDaemon,
    /// The disk was full for some of that second.
    FullDisk,
    /// The turn's own messages were lost in that second, or before.
    Damaged,
    /// The file and its copy went different ways. One is resumed, and the other is kept.
    Diverged,
}

/// A time in which some messages must be copied.
pub(super) struct CopyWindow {
    session: SessionIndex,
    messages: Vec<MessageIndex>,
    since: Time,
    /// The number of the daemon that ran at that time.
    daemon: Option<u32>,
    is_after_turn: bool,
}

impl World<'_> {
    /// The line's turn has just ended, after storing the messages from `first` on.
    pub(super) fn expect_copy_of_turn(&mut self, line: LineIndex, first: MessageIndex) {
        let Line { user, session, .. } = self.lines[line];
        let messages: Vec<_> = (first..self.sessions[session].messages.len()).collect();
        let is_bound = self.is_surely_bound(user, session);
        let exception = if is_bound { Exception::TooRecent } else { Exception::NotBound };
        self.set_custody(session, &messages, Custody::Excepted(exception));
        if is_bound && self.has_copies {
            self.open_window(session, messages, true);
        }
    }

    /// Something that kept the turns of the user's session from being copied has passed.
    pub(super) fn expect_copy_of_earlier_turns(&mut self, user: UserIndex) {
        let Some(index) = self.users[user].current_session() else { return };
        if !self.has_copies || !self.is_surely_bound(user, index) {
            return;
        }
        let session = &self.sessions[index];
        let mut messages = session.intact_messages();
        messages.retain(|message| matches!(session.messages[*message].custody, Custody::Excepted(_)));
        // Nothing but a notification shows a turn that somebody else has added since the log was last read.
        if session.was_read {
            let is_known =
                |message: &Message| self.lines[message.line].user == user || message.record < session.records_read;
            messages.retain(|message| is_known(&session.messages[*message]));
        }
        if !messages.is_empty() {
            self.open_window(index, messages, false);
        }
    }

    fn is_surely_bound(&self, user: UserIndex, session: SessionIndex) -> bool {
        let state = &self.users[user];
        state.bound == Some(session) && !state.is_fooled && state.host.is_some()
    }

    fn open_window(&mut self, session: SessionIndex, messages: Vec<MessageIndex>, is_after_turn: bool) {
        let daemon = self.daemon.is_alive().then_some(self.daemon.number);
        let window = CopyWindow { session, messages, since: self.now, daemon, is_after_turn };
        let may_await_retry = !is_after_turn && self.now - self.journal.disk_freed_at < RETRIED_WITHIN;
        self.schedule(if may_await_retry { RETRIED_WITHIN } else { COPIED_WITHIN }, Task::CheckCopy(window));
    }

    /// The window has closed. Its messages must be in a copy, unless an exception applies.
    pub(super) fn check_copy(&mut self, window: CopyWindow) {
        let exception = self.find_exception(&window);
        if window.is_after_turn {
            self.tally.turns_to_copy.count(exception);
        }
        let session = &self.sessions[window.session];
        match exception {
            Some(exception) => self.set_custody(window.session, &window.messages, Custody::Excepted(exception)),
            None if window.messages.iter().all(|message| session.copies.have(*message)) => {
                self.set_custody(window.session, &window.messages, Custody::Promised);
            }
            None if window.is_after_turn => self.fail(format!("a turn was not copied in time: {}", session.id)),
            None => self.fail(format!("a copy did not catch up: {}", session.id)),
        }
    }

    fn find_exception(&self, window: &CopyWindow) -> Option<Exception> {
        let session = &self.sessions[window.session];
        let was_lost = |message: &MessageIndex| session.messages[*message].lost_at >= Some(window.since);
        if !window.daemon.is_some_and(|number| self.daemon.is_still(number)) {
            Some(Exception::NoDaemon)
        } else if session.withdrawn_at >= window.since {
            Some(Exception::NotBound)
        } else if self.is_disk_full() || self.journal.disk_freed_at > window.since {
            Some(Exception::FullDisk)
        } else if !session.are_intact(&window.messages) || window.messages.iter().any(was_lost) {
            Some(Exception::Damaged)
        } else {
            None
        }
    }

    /// A promise is never taken back.
    fn set_custody(&mut self, session: SessionIndex, messages: &[MessageIndex], custody: Custody) {
        for &message in messages {
            let message = &mut self.sessions[session].messages[message];
            if message.custody != Custody::Promised {
                message.custody = custody;
            }
        }
    }

    /// A restore has put back what it could, and is about to resume the session or has found nothing of it to resume.
    pub(super) fn check_turns_are_back(&mut self, user: UserIndex, index: SessionIndex) {
        let lost_work = self.users[user].lost_work.as_ref();
        let Some(lost_work) = lost_work.filter(|lost| self.has_copies && lost.session == index) else { return };
        let session = &self.sessions[index];
        let mut exception = None;
        for &missing in lost_work.messages.iter().filter(|message| !session.messages[**message].is_intact()) {
            match session.messages[missing].custody {
                Custody::InOpenTurn => {}
                Custody::Excepted(reason) => exception = exception.max(Some(reason)),
                Custody::Promised if session.has_forked && session.copies.have(missing) => {
                    exception = Some(Exception::Diverged);
                }
                Custody::Promised => {
                    return self.fail(format!("a turn was not put back: {}, {}", self.users[user].pane, session.id));
                }
            }
        }
        self.tally.panes_with_turns.count(exception);
    }
}
