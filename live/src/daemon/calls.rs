//! Answering clients. A question about the present waits until all that is on disk has been read.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use paneward_engine::keys::{Keyboard, Press};
use paneward_engine::sending::{check_text, keys};
use paneward_engine::{AgentKind, Command, Input, Key, PaneName, Submit, SubmitKind};

use super::clerk::Errand;
use super::connections::Caller;
use super::driver::Driver;
use crate::holder::wire::Typing;
use crate::protocol::{Call, Reply, Status};
use crate::reader::Job;

/// After this long, a call is answered from what is known.
const SYNC_TIMEOUT: Duration = Duration::from_secs(2);
/// A holder kills what a hang-up does not end well within this.
const LONG_TIMEOUT: Duration = Duration::from_secs(10);
const COUNT_TIMEOUT: Duration = Duration::from_millis(100);

struct Waiting {
    caller: Caller,
    call: Call,
    deadline: Instant,
    /// Until then it also waits for counts of messages.
    counts_by: Option<Instant>,
    /// The first sync that starts after the call.
    needs_sync: u64,
}

#[derive(Default)]
pub(super) struct Calls {
    waiting: Vec<Waiting>,
    followers: Vec<Caller>,
    reserved: BTreeMap<u64, PaneName>,
    /// For each sender's connection, its pane, its ticket and its text.
    pub sends: BTreeMap<u64, (PaneName, u64, String)>,
    syncs_started: u64,
    is_syncing: bool,
    /// The latest sync that left the engine with nothing more to ask.
    quiet_sync: u64,
    /// The engine has made a request since the present sync started.
    pub is_stirred: bool,
}

impl Calls {
    pub(super) fn timeout(&self) -> Option<Duration> {
        self.waiting
            .iter()
            .map(|waiting| waiting.counts_by.unwrap_or(waiting.deadline).saturating_duration_since(Instant::now()))
            .min()
    }

    pub(super) fn forget(&mut self, id: u64) {
        self.reserved.remove(&id);
        self.waiting.retain(|waiting| waiting.caller.id != id);
        self.followers.retain(|follower| follower.id != id);
    }

    pub(super) fn broadcast(&mut self, reply: impl Fn() -> Reply) {
        self.followers.retain(|follower| follower.reply(reply()));
    }
}

impl Driver {
    pub(super) fn called(&mut self, caller: Caller, call: Call) {
        if let Call::Sweep(homes) = call {
            return drop(self.staff.errands.send(Errand::Sweep(homes, caller)));
        }
        if let Call::Adopt(holder) = &call {
            self.link(holder);
        }
        let (patience, counts) = match call {
            Call::AwaitClosed(_) | Call::AwaitRestored(_) | Call::AwaitFiled => (LONG_TIMEOUT, Duration::ZERO),
            Call::Command(Command::Capture | Command::Verify { .. } | Command::Review { .. }) => {
                self.feed(Input::Command(Command::Recount));
                (LONG_TIMEOUT, LONG_TIMEOUT)
            }
            Call::Status | Call::Stop => (SYNC_TIMEOUT, COUNT_TIMEOUT),
            _ => (SYNC_TIMEOUT, Duration::ZERO),
        };
        let (deadline, counts_by) = (Instant::now() + patience, Some(Instant::now() + counts));
        self.calls.waiting.push(Waiting {
            caller,
            call,
            deadline,
            counts_by,
            needs_sync: self.calls.syncs_started + 1,
        });
    }

    pub(super) fn synced(&mut self) {
        self.calls.is_syncing = false;
        if !self.calls.is_stirred && self.engine.is_settled() {
            self.calls.quiet_sync = self.calls.syncs_started;
        }
    }

    pub(super) fn answer_waiting(&mut self) {
        let mut wants_sync = false;
        for mut waiting in std::mem::take(&mut self.calls.waiting) {
            waiting.counts_by.take_if(|time| *time <= Instant::now());
            let is_ready = match &waiting.call {
                Call::Reserve { .. }
                | Call::Follow
                | Call::Peek(_)
                | Call::Command(Command::Relaunch { .. } | Command::Hold { .. }) => true,
                Call::Sweep(_) | Call::AwaitFiled => self.engine.is_filed(),
                Call::AwaitRestored(pane) => !self.engine.is_restoring(pane),
                Call::Adopt(holder) => self.links.get(holder).is_none_or(Option::is_some),
                Call::AwaitClosed(pane) => self.engine.view(pane).is_none(),
                Call::Status | Call::Command(_) | Call::Send { .. } | Call::Stop => {
                    wants_sync |= self.calls.quiet_sync < waiting.needs_sync;
                    self.calls.quiet_sync >= waiting.needs_sync
                        && (waiting.counts_by.is_none() || self.engine.is_counted())
                }
            };
            if is_ready || waiting.deadline <= Instant::now() {
                let reply = self.answer(&waiting.caller, waiting.call);
                waiting.caller.reply(reply);
            } else {
                self.calls.waiting.push(waiting);
            }
        }
        if wants_sync && !self.calls.is_syncing {
            (self.calls.is_syncing, self.calls.is_stirred) = (true, false);
            self.calls.syncs_started += 1;
            self.backlog.push_back(Job::Sync);
        }
    }

    fn answer(&mut self, caller: &Caller, call: Call) -> Reply {
        match call {
            Call::Status => self.status(&[]),
            Call::Peek(panes) => self.status(&panes),
            Call::Send { pane, ticket, text } => {
                if let Err(problem) = check_text(&text, true) {
                    return Reply::Error(format!("the text {problem}"));
                }
                let command =
                    Command::Send { pane: pane.clone(), ticket, is_command: text.trim_start().starts_with(['/', '!']) };
                // A sender that has come back takes its prompt over from its earlier connection.
                self.calls.sends.retain(|_, (_, earlier, _)| *earlier != ticket);
                self.calls.sends.insert(caller.id, (pane, ticket, text));
                let reply = self.command(command);
                self.calls.followers.push(caller.clone());
                reply
            }
            Call::Reserve { name, agent } => {
                let promised: Vec<_> = self.calls.reserved.values().cloned().collect();
                let named = self.engine.name_pane(name, agent, &promised);
                self.calls.reserved.extend(named.iter().map(|name| (caller.id, name.clone())));
                named.map_or_else(Reply::Refused, Reply::Named)
            }
            Call::Adopt(_) => {
                self.calls.reserved.remove(&caller.id);
                Reply::Done
            }
            Call::Command(command) => self.command(command),
            Call::AwaitClosed(pane) if self.engine.view(&pane).is_some() => {
                Reply::Error(format!("pane {pane} has not ended after 10 s; it is closed as soon as it does"))
            }
            Call::AwaitRestored(pane) if self.engine.is_restoring(&pane) => Reply::Pending,
            Call::AwaitFiled if !self.engine.is_filed() => Reply::Pending,
            Call::AwaitClosed(_) | Call::AwaitRestored(_) | Call::Sweep(_) | Call::AwaitFiled => Reply::Done,
            Call::Follow => {
                self.calls.followers.push(caller.clone());
                Reply::Done
            }
            Call::Stop => {
                self.stop(true);
                Reply::Done
            }
        }
    }

    fn status(&self, panes: &[PaneName]) -> Reply {
        Reply::Status(Status {
            pid: std::process::id(),
            now: self.clock.now(),
            journal_error: self.journal.error().map(str::to_owned),
            warnings: self.warnings.clone(),
            panes: if panes.is_empty() {
                self.engine.views()
            } else {
                panes.iter().filter_map(|name| self.engine.view(name)).collect()
            },
        })
    }

    pub(super) fn left(&mut self, id: u64) {
        self.calls.forget(id);
        if let Some((pane, ticket, _)) = self.calls.sends.remove(&id) {
            self.feed(Input::Command(Command::Unsend { pane, ticket }));
        }
    }

    pub(super) fn typing(&self, agent: AgentKind, ticket: u64) -> Option<Typing> {
        let (.., text) = self.calls.sends.values().find(|(_, known, _)| *known == ticket)?;
        let kind = if text.trim_start().starts_with(['/', '!']) { SubmitKind::Command } else { SubmitKind::Prompt };
        let keys = keys(agent, text);
        // A keyboard knows which commands switch conversation.
        let mut keyboard = Keyboard::new(self.secret.clone());
        let switch = format!("{text}\r").bytes().filter_map(|byte| keyboard.push(byte)).find_map(|press| match press {
            Press::Key(Key::Submit(submit)) => Some(submit.switch),
            _ => None,
        });
        let submit = Submit {
            kind,
            digest: Some(self.secret.digest_text(text.as_bytes())),
            plain: false,
            switch: switch.flatten(),
        };
        Some(Typing { ticket, keys, submit })
    }

    fn command(&mut self, command: Command) -> Reply {
        if let Err(refusal) = self.engine.admit(&command) {
            return Reply::Refused(refusal);
        }
        self.feed(Input::Command(command.clone()));
        let decisions = self.decisions.clone();
        self.publish();
        match command {
            Command::Review { panes } => Reply::Reviewed(self.engine.review(&panes)),
            Command::Relaunch { .. } | Command::Hold { .. } | Command::Send { .. } => Reply::Done,
            _ => Reply::Decided { decisions, snapshot: self.engine.snapshot() },
        }
    }
}
