//! Scripts that send prompts, and what must hold of each.

use paneward_engine::{Activity, Command, Input, Report};

use super::plan::{Ask, Typing};
use super::truth::{HostId, LineId, UserId};
use super::world::{Happening, World};

/// A script gives up after this long.
const PATIENCE: i64 = 60_000;

pub(super) struct Sender {
    user: UserId,
    ticket: u64,
    ask: Ask,
    /// What its text became, once a host has typed it.
    line: Option<LineId>,
    has_answer: bool,
}

impl World<'_> {
    pub(super) fn send_prompt(&mut self, user: UserId, ask: Ask) {
        let ticket = u64::from(self.tag) << 32 | u64::from(self.next_serial());
        let command = Command::Send { pane: self.users[user].pane.clone(), ticket, is_command: false };
        if !self.daemon.is_alive() || self.engine.admit(&command).is_err() {
            return;
        }
        self.tally.sends += 1;
        self.senders.push(Sender {
            user,
            ticket,
            ask: Ask { typing: Typing::Pasted, ..ask },
            line: None,
            has_answer: false,
        });
        self.feed(Input::Command(command));
        self.after(PATIENCE, Happening::SenderLeaves(ticket));
    }

    /// Each script asks a new daemon again, with the same ticket.
    pub(super) fn send_again(&mut self) {
        let waiting: Vec<_> = self.senders.iter().map(|sender| (sender.user, sender.ticket)).collect();
        for (user, ticket) in waiting {
            let pane = self.users[user].pane.clone();
            self.feed(Input::Command(Command::Send { pane, ticket, is_command: false }));
        }
    }

    pub(super) fn sender_leaves(&mut self, ticket: u64) {
        if let Some(index) = self.senders.iter().position(|sender| sender.ticket == ticket) {
            let pane = self.users[self.senders.remove(index).user].pane.clone();
            self.feed(Input::Command(Command::Unsend { pane, ticket }));
        }
    }

    /// A host obeys a request to type. It types each ticket once.
    pub(super) fn type_for_sender(&mut self, host: HostId, ticket: u64) {
        let Some(index) = self.senders.iter().position(|sender| sender.ticket == ticket) else { return };
        let user = self.hosts[host].user;
        if !self.hosts[host].is_running || self.hosts[host].typed_tickets.contains(&ticket) {
            return;
        }
        let activity = self.users[user].run.as_ref().and_then(|run| run.activity);
        let takes_text = activity.is_some_and(|activity| activity != Activity::Blocked) && !self.must_wait_to_ask(user);
        self.report(user, Report::Typed { ticket, is_typed: takes_text });
        if !takes_text {
            return;
        }
        if self.senders[index].line.is_some() && !self.journal.has_lost_steps {
            return self.fail(format!("a prompt is sent twice: to {}", self.users[user].pane));
        }
        self.hosts[host].typed_tickets.push(ticket);
        self.senders[index].line = self.submit(user, self.senders[index].ask, true);
    }

    /// The first script that waits for the pane gets its answer, and leaves. Returns what its text became.
    pub(super) fn answer_sender(&mut self, user: UserId) -> Option<Option<LineId>> {
        let sender = self.senders.iter_mut().find(|sender| sender.user == user && !sender.has_answer)?;
        sender.has_answer = true;
        let (ticket, line) = (sender.ticket, sender.line);
        self.after(0, Happening::SenderLeaves(ticket));
        Some(line)
    }

    pub(super) fn judge_send_taken(&mut self, user: UserId) {
        let Some(line) = self.answer_sender(user) else { return };
        self.tally.sends_taken += 1;
        match line {
            Some(line) => self.tally.sends_mistaken += u64::from(self.lines[line].began.is_none()),
            None if self.daemon.starts > 1 => self.tally.sends_mistaken += 1,
            None => self.fail(format!("a send is taken that was never typed: in {}", self.users[user].pane)),
        }
    }
}
