//! Answering clients. A question about the present waits until all that is on disk has been read.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use paneward_engine::input::keys::{Keyboard, Press};
use paneward_engine::sending::{Send, Stage, check_text, is_command, keys};
use paneward_engine::{AgentKind, Command, Input, Key, Millis, PaneName, Submit, SubmitKind, Time, agents};

use super::caller::Caller;
use super::driver::Driver;
use super::recount::{Counts, Recount};
use super::store_worker::StoreJob;
use crate::pane_link::wire::Typing;
use crate::protocol::{Call, Reply, Status};
use crate::reader::Job;
use crate::sys::boot_time;

/// After this long, a call is answered from what is known.
const SYNC_TIMEOUT: Duration = Duration::from_secs(2);
const LONG_TIMEOUT: Duration = Duration::from_secs(10);
const COUNT_TIMEOUT: Duration = Duration::from_millis(100);
/// How long a call waits for holders before it says which have not acted.
const HOLDER_TIMEOUT: Duration = Duration::from_secs(1);
/// A host declines a request to type that is older than this. The engine asks again if the prompt is still wanted.
const TYPE_WITHIN: Millis = 5_000;

/// A prompt, kept for as long as its sender is connected.
struct Prompt {
    sender: Caller,
    pane: PaneName,
    ticket: u64,
    text: String,
    /// The sender's deadline, on the boot clock.
    expires: Option<Time>,
}

struct Waiting {
    caller: Caller,
    call: Call,
    deadline: Instant,
    /// Until then it also waits for counts of messages.
    counts_by: Option<Instant>,
    /// The first sync that starts after the call.
    needs_sync: u64,
    /// For a call that gives verdicts.
    recount: Option<Recount>,
}

#[derive(Default)]
pub(super) struct Calls {
    waiting: Vec<Waiting>,
    followers: Vec<Caller>,
    reserved: BTreeMap<u64, PaneName>,
    /// By the sender's connection.
    prompts: BTreeMap<u64, Prompt>,
    syncs_started: u64,
    pub is_syncing: bool,
    /// The latest sync that left the engine with nothing more to ask.
    quiet_sync: u64,
    /// The engine has made a request since the present sync started.
    pub has_new_requests: bool,
    pub counts: Counts,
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
        // A sender needs only a wake-up, and a full queue is one. Dropping it would make it queue its prompt again.
        for prompt in self.prompts.values() {
            prompt.sender.reply(Reply::Changed);
        }
    }
}

impl Driver {
    pub(super) fn called(&mut self, caller: Caller, call: Call) {
        if let Call::Sweep(homes) = call {
            return drop(self.workers.store_jobs.send(StoreJob::Sweep(homes, caller)));
        }
        if let Call::Adopt(holder) = &call {
            self.link(holder);
        }
        let (patience, counts) = match call {
            Call::AwaitClosed(_) | Call::Withdraw { .. } => (HOLDER_TIMEOUT, Duration::ZERO),
            Call::AwaitRestored(_) | Call::AwaitFiled => (LONG_TIMEOUT, Duration::ZERO),
            _ if call.needs_recount() => (LONG_TIMEOUT, LONG_TIMEOUT),
            Call::Status | Call::Stop => (SYNC_TIMEOUT, COUNT_TIMEOUT),
            _ => (SYNC_TIMEOUT, Duration::ZERO),
        };
        let (deadline, counts_by) = (Instant::now() + patience, Some(Instant::now() + counts));
        let recount = call.needs_recount().then(Recount::start);
        if recount.is_some() {
            self.feed(Input::Command(Command::Recount));
        }
        self.calls.waiting.push(Waiting {
            caller,
            call,
            deadline,
            counts_by,
            needs_sync: self.calls.syncs_started + 1,
            recount,
        });
    }

    pub(super) fn synced(&mut self) {
        self.calls.is_syncing = false;
        if !self.calls.has_new_requests && self.engine.is_settled() {
            self.calls.quiet_sync = self.calls.syncs_started;
        }
    }

    pub(super) fn answer_waiting(&mut self) {
        let mut wants_sync = false;
        for mut waiting in std::mem::take(&mut self.calls.waiting) {
            waiting.counts_by.take_if(|time| *time <= Instant::now());
            let is_ready = match &mut waiting.call {
                Call::Reserve { .. }
                | Call::Follow
                | Call::LatestDecision
                | Call::Peek(_)
                | Call::Command(Command::Relaunch { .. } | Command::HandOver { .. } | Command::Hold { .. }) => true,
                Call::Sweep(_) | Call::AwaitFiled => self.engine.is_filed(),
                Call::AwaitRestored(pane) => !self.engine.is_restoring(pane),
                Call::Adopt(holder) => self.links.get(holder).is_none_or(Option::is_some),
                Call::AwaitClosed(panes) => {
                    // Stopping at the first open pane keeps the whole wait linear in their number.
                    while panes.pop_if(|pane| self.engine.view(pane).is_none()).is_some() {}
                    panes.is_empty()
                }
                Call::Withdraw { pane, ticket } => {
                    self.find_send(pane, *ticket).is_none_or(|send| send.stage != Stage::Typing)
                }
                Call::Status | Call::Command(_) | Call::Close(_) | Call::Send { .. } | Call::Stop => {
                    wants_sync |= self.calls.quiet_sync < waiting.needs_sync;
                    self.calls.quiet_sync >= waiting.needs_sync
                        && (waiting.counts_by.is_none() || self.engine.is_counted())
                }
            };
            let is_counting = waiting.recount.as_mut().is_some_and(|recount| !recount.is_done(self.calls.counts));
            if is_counting && waiting.recount.as_ref().is_some_and(Recount::is_overdue) {
                waiting.caller.reply(Reply::Error("the conversations could not be counted in 10 minutes".into()));
            } else if is_counting {
                if waiting.deadline <= Instant::now() {
                    waiting.deadline = Instant::now() + SYNC_TIMEOUT;
                }
                self.calls.waiting.push(waiting);
            } else if is_ready || waiting.deadline <= Instant::now() {
                let reply = self.answer(&waiting.caller, waiting.call);
                waiting.caller.reply(reply);
            } else {
                self.calls.waiting.push(waiting);
            }
        }
        if wants_sync && !self.calls.is_syncing {
            (self.calls.is_syncing, self.calls.has_new_requests) = (true, false);
            self.calls.syncs_started += 1;
            self.backlog.push_back(Job::Sync);
        }
    }

    fn answer(&mut self, caller: &Caller, call: Call) -> Reply {
        match call {
            Call::Status => self.status(&[]),
            Call::Peek(panes) => self.status(&panes),
            Call::Send { pane, ticket, text, expires } => {
                self.queue_prompt(Prompt { sender: caller.clone(), pane, ticket, text, expires })
            }
            Call::Withdraw { pane, ticket } => self.withdraw(pane, ticket),
            Call::LatestDecision => Reply::LatestDecision(self.engine.decided()),
            Call::Reserve { name, agent } => {
                // The new holder reads the key from its file, which may have been damaged since this daemon did.
                if let Err(error) = self.state.keep_secret(&self.secret) {
                    return Reply::Error(error.to_string());
                }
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
            Call::Close(panes) => {
                for pane in panes {
                    self.feed(Input::Command(Command::Close { pane }));
                }
                self.publish();
                Reply::Done
            }
            Call::AwaitClosed(mut panes) => {
                panes.retain(|pane| self.engine.view(pane).is_some());
                Reply::StillOpen(panes)
            }
            Call::AwaitRestored(pane) if self.engine.is_restoring(&pane) => Reply::Pending,
            Call::AwaitFiled if !self.engine.is_filed() => Reply::Pending,
            Call::AwaitRestored(_) | Call::Sweep(_) | Call::AwaitFiled => Reply::Done,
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
        if let Some(Prompt { pane, ticket, .. }) = self.calls.prompts.remove(&id) {
            self.feed(Input::Command(Command::Unsend { pane, ticket }));
        }
    }

    fn queue_prompt(&mut self, prompt: Prompt) -> Reply {
        if let Err(problem) = check_text(&prompt.text, true) {
            return Reply::Error(format!("the text {problem}"));
        }
        let command =
            Command::Send { pane: prompt.pane.clone(), ticket: prompt.ticket, is_command: is_command(&prompt.text) };
        if let Err(refusal) = self.engine.admit(&command) {
            return Reply::Refused(refusal);
        }
        // A sender that has come back takes its prompt over from its earlier connection.
        self.calls.prompts.retain(|_, earlier| earlier.ticket != prompt.ticket);
        self.calls.prompts.insert(prompt.sender.id, prompt);
        self.command(command)
    }

    fn find_send(&self, pane: &PaneName, ticket: u64) -> Option<Send> {
        self.engine.view(pane)?.sends.into_iter().find(|send| send.ticket == ticket)
    }

    /// Looking and withdrawing are one step, so a prompt that is reported as waiting is never typed.
    fn withdraw(&mut self, pane: PaneName, ticket: u64) -> Reply {
        let send = self.find_send(&pane, ticket);
        if send.as_ref().is_some_and(|send| matches!(send.stage, Stage::Waiting { .. })) {
            self.calls.prompts.retain(|_, prompt| prompt.ticket != ticket);
            self.feed(Input::Command(Command::Unsend { pane, ticket }));
            self.publish();
        }
        Reply::Send(send)
    }

    /// `None` if the sender has left.
    pub(super) fn typing(&self, agent: AgentKind, ticket: u64) -> Option<Typing> {
        let prompt = self.calls.prompts.values().find(|prompt| prompt.ticket == ticket)?;
        if prompt.sender.has_hung_up() {
            return None;
        }
        let text = &prompt.text;
        let kind = if is_command(text) { SubmitKind::Command } else { SubmitKind::Prompt };
        let keys = keys(agent, text);
        // A keyboard knows which commands switch conversation.
        let mut keyboard = Keyboard::new(self.secret.clone(), agents::all_commands());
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
        let soon = boot_time() + TYPE_WITHIN;
        let expires = prompt.expires.map_or(soon, |deadline| deadline.min(soon));
        Some(Typing { ticket, keys, submit, expires: Some(expires) })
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
            Command::Relaunch { .. } | Command::HandOver { .. } | Command::Hold { .. } | Command::Send { .. } => {
                Reply::Done
            }
            _ => Reply::Decided { decisions, snapshot: self.engine.snapshot() },
        }
    }
}
