//! Scripts that send prompts to panes, and the checks on each send.

use paneward_engine::{Command, Input, Millis, Report};

use super::plan::{Ask, Typing};
use super::schedule::Task;
use super::truth::{HostIndex, LineIndex, UserIndex};
use super::users::Typist;
use super::world::World;

/// A script gives up after this long.
const SEND_TIMEOUT: Millis = 60_000;

/// A script that is waiting for its prompt to be taken.
#[derive(Clone, Copy)]
pub(super) struct Sender {
    user: UserIndex,
    ticket: u64,
    ask: Ask,
    /// The line that the prompt became, once a host has typed it.
    line: Option<LineIndex>,
    has_answer: bool,
}

impl World<'_> {
    fn send_command(&self, user: UserIndex, ticket: u64) -> Command {
        Command::Send { pane: self.users[user].pane.clone(), ticket, is_command: false }
    }

    fn find_sender(&self, ticket: u64) -> Option<usize> {
        self.senders.iter().position(|sender| sender.ticket == ticket)
    }

    pub(super) fn send_prompt(&mut self, user: UserIndex, ask: Ask) {
        let ticket = (u64::from(self.tag) << 32) | u64::from(self.next_serial());
        let command = self.send_command(user, ticket);
        if !self.daemon.is_alive() || self.engine.admit(&command).is_err() {
            return;
        }
        self.tally.sends += 1;
        let ask = Ask { typing: Typing::Pasted, ..ask };
        self.senders.push(Sender { user, ticket, ask, line: None, has_answer: false });
        self.feed(Input::Command(command));
        self.schedule(SEND_TIMEOUT, Task::RemoveSender { ticket });
    }

    /// Each script asks a new daemon again, with the same ticket.
    pub(super) fn repeat_waiting_sends(&mut self) {
        for sender in self.senders.clone() {
            self.feed(Input::Command(self.send_command(sender.user, sender.ticket)));
        }
    }

    /// The script exits, because it has its answer or has given up.
    pub(super) fn remove_sender(&mut self, ticket: u64) {
        let Some(index) = self.find_sender(ticket) else { return };
        let sender = self.senders.remove(index);
        let pane = self.users[sender.user].pane.clone();
        self.feed(Input::Command(Command::Unsend { pane, ticket }));
    }

    /// A host carries out a request to type. It types each ticket only once.
    pub(super) fn type_for_sender(&mut self, host: HostIndex, ticket: u64) {
        let Some(sender) = self.find_sender(ticket) else { return };
        if !self.hosts[host].is_running || self.hosts[host].typed_tickets.contains(&ticket) {
            return;
        }
        let user = self.hosts[host].user;
        let can_submit = self.can_submit(user);
        self.report(user, Report::Typed { ticket, is_typed: can_submit });
        if !can_submit {
            return;
        }
        if self.senders[sender].line.is_some() && !self.journal.has_lost_steps {
            self.fail(format!("a prompt is sent twice: to {}", self.users[user].pane));
            return;
        }
        self.hosts[host].typed_tickets.push(ticket);
        self.senders[sender].line = self.submit(user, self.senders[sender].ask, Typist::Host);
    }

    /// The first script that waits for the pane gets its answer, and then exits. Returns that script.
    pub(super) fn answer_sender(&mut self, user: UserIndex) -> Option<Sender> {
        let waiting = self.senders.iter_mut().find(|sender| sender.user == user && !sender.has_answer)?;
        waiting.has_answer = true;
        let sender = *waiting;
        self.schedule(0, Task::RemoveSender { ticket: sender.ticket });
        Some(sender)
    }

    pub(super) fn check_send_taken(&mut self, user: UserIndex) {
        let Some(sender) = self.answer_sender(user) else { return };
        self.tally.sends_taken += 1;
        match sender.line {
            Some(line) if self.lines[line].has_begun() => {}
            Some(_) => self.tally.sends_mistaken += 1,
            // A new daemon cannot always know whether the prompt was typed.
            None if self.daemon.has_restarted() => self.tally.sends_mistaken += 1,
            None => self.fail(format!("a send is taken that was never typed: in {}", self.users[user].pane)),
        }
    }
}
