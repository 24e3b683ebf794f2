//! The reducer that turns what a reader gets from the server into the fleet's panes and decisions.
//!
//! No machine's clock decides anything. Decisions are ordered by `n`, and a machine's silence is measured on the server's
//! clock, which the reader's own carries forward.

use std::collections::BTreeMap;

use paneward_engine::{Millis, Time};
use serde::{Deserialize, Serialize};

use crate::names::{MachineName, Token};
use crate::sequence::{Gap, Item, Sequence};
use crate::subjects;
use crate::wire::{DecisionJson, DecisionMessage, PaneSummary, Summary, Unreadable};

/// A machine that has been silent for this long is offline.
pub const OFFLINE_AFTER: Millis = 15_000;
const MAX_MACHINES: usize = 100_000;
/// Of all decisions that wait for an earlier one.
const MAX_HELD_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// In milliseconds, on a clock of the reader's that never goes back.
    pub at: Millis,
    pub input: Input,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Tick,
    /// The server's clock has shown this time.
    ServerTime(Time),
    /// A message of the bucket. An empty one deletes its key.
    Summary(Stored),
    /// A message of the stream.
    Decision(Stored),
    /// The stream has been read as far as it went when the latest summary was read.
    CaughtUp,
}

/// A message as the server has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    pub subject: String,
    /// On the server's clock.
    pub stored_at: Time,
    /// `None` if it is not UTF-8.
    pub text: Option<String>,
}

/// What a follower is told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    Decision {
        machine: MachineName,
        epoch: Token,
        decision: DecisionJson,
    },
    Gap {
        machine: MachineName,
        gap: Gap,
    },
    /// `machine` is `None` if the subject names none.
    Skipped {
        machine: Option<MachineName>,
        reason: Unreadable,
    },
}

#[derive(Debug, PartialEq, Serialize)]
pub struct MachineView<'a> {
    pub name: &'a MachineName,
    /// Unless it is online, `panes` are only what was last known.
    pub online: bool,
    /// On the server's clock. `None` if no summary of it could be read.
    pub last_seen: Option<Time>,
    pub silent_for: Option<Millis>,
    pub control: bool,
    /// Why its latest summary is not used.
    pub unreadable: Option<Unreadable>,
    pub panes: &'a [PaneSummary],
    pub omitted: u64,
}

#[derive(Default)]
struct Machine {
    latest: Option<(Time, Summary)>,
    unreadable: Option<Unreadable>,
    sequence: Sequence,
}

#[derive(Default)]
pub struct Fleet {
    now: Millis,
    /// How far the server's clock is ahead of the reader's.
    server_ahead: Option<Millis>,
    machines: BTreeMap<MachineName, Machine>,
    held_bytes: usize,
}

impl Fleet {
    pub fn step(&mut self, event: &Event) -> Vec<Notice> {
        self.now = self.now.max(event.at);
        match &event.input {
            Input::Tick => Vec::new(),
            Input::ServerTime(time) => {
                self.server_ahead = Some(time.0.saturating_sub(self.now));
                Vec::new()
            }
            Input::Summary(stored) => match subjects::machine_of_summary(&stored.subject) {
                Some(name) => self.take_summary(&name, stored).unwrap_or_else(|reason| skipped(Some(name), reason)),
                None => skipped(None, Unreadable::Malformed),
            },
            Input::Decision(stored) => match subjects::machine_of_decisions(&stored.subject) {
                Some(name) => self.take_decision(&name, stored).unwrap_or_else(|reason| skipped(Some(name), reason)),
                None => skipped(None, Unreadable::Malformed),
            },
            Input::CaughtUp => self.settle(),
        }
    }

    /// The machines that have joined, by name.
    pub fn machines(&self) -> Vec<MachineView<'_>> {
        let server_now = self.server_ahead.map(|ahead| Time(self.now) + ahead);
        let mut views = Vec::new();
        for (name, machine) in &self.machines {
            if machine.latest.is_none() && machine.unreadable.is_none() {
                continue;
            }
            let last_seen = machine.latest.as_ref().map(|(seen_at, _summary)| *seen_at);
            let summary = machine.latest.as_ref().map(|(_seen_at, summary)| summary);
            let silent_for = server_now.zip(last_seen).map(|(now, seen)| now - seen);
            // A summary from the future was stored before the server's clock was set back, so its age is unknown.
            let is_recent = silent_for.is_some_and(|silence| silence.saturating_abs() < OFFLINE_AFTER);
            views.push(MachineView {
                name,
                online: is_recent && machine.unreadable.is_none(),
                last_seen,
                silent_for,
                control: summary.is_some_and(|summary| summary.control),
                unreadable: machine.unreadable,
                panes: summary.map_or(&[], |summary| &summary.panes),
                omitted: summary.map_or(0, |summary| summary.omitted),
            });
        }
        views
    }

    /// The machines with decisions that wait for an earlier one, and how many wait.
    pub fn held(&self) -> Vec<(&MachineName, usize)> {
        let counts = self.machines.iter().map(|(name, machine)| (name, machine.sequence.held()));
        counts.filter(|(_name, count)| *count > 0).collect()
    }

    fn take_summary(&mut self, name: &MachineName, stored: &Stored) -> Result<Vec<Notice>, Unreadable> {
        let machine = self.machine(name)?;
        // The sequence of a machine that has left is kept, as it may join again.
        if stored.text.as_deref() == Some("") {
            machine.latest = None;
            machine.unreadable = None;
            return Ok(Vec::new());
        }
        let summary = stored.text.as_deref().ok_or(Unreadable::Malformed).and_then(Summary::decode);
        machine.unreadable = summary.as_ref().err().copied();
        let summary = summary?;
        let seen_at = summary.sent_at.map_or(stored.stored_at, |sent_at| sent_at.min(stored.stored_at));
        machine.latest = Some((seen_at, summary));
        Ok(Vec::new())
    }

    fn take_decision(&mut self, name: &MachineName, stored: &Stored) -> Result<Vec<Notice>, Unreadable> {
        let text = stored.text.as_deref().ok_or(Unreadable::Malformed)?;
        let message = DecisionMessage::decode(text)?;
        let may_hold = self.held_bytes < MAX_HELD_BYTES;
        let sequence = &mut self.machine(name)?.sequence;
        let held_before = sequence.held_bytes();
        let items = sequence.take(message, text.len(), may_hold);
        let held_after = sequence.held_bytes();
        self.held_bytes = self.held_bytes - held_before + held_after;
        Ok(notices(name, items).collect())
    }

    /// A summary says how far the server has acknowledged its machine's decisions. Those that have not come are lost.
    fn settle(&mut self) -> Vec<Notice> {
        let mut all = Vec::new();
        self.held_bytes = 0;
        for (name, machine) in &mut self.machines {
            if let Some((_seen_at, Summary { epoch: Some(epoch), sent, .. })) = &machine.latest {
                all.extend(notices(name, machine.sequence.settle(epoch, *sent)));
            }
            self.held_bytes += machine.sequence.held_bytes();
        }
        all
    }

    fn machine(&mut self, name: &MachineName) -> Result<&mut Machine, Unreadable> {
        if self.machines.len() >= MAX_MACHINES && !self.machines.contains_key(name) {
            return Err(Unreadable::TooManyMachines);
        }
        Ok(self.machines.entry(name.clone()).or_default())
    }
}

fn skipped(machine: Option<MachineName>, reason: Unreadable) -> Vec<Notice> {
    vec![Notice::Skipped { machine, reason }]
}

fn notices(name: &MachineName, items: Vec<Item>) -> impl Iterator<Item = Notice> {
    items.into_iter().map(|item| match item {
        Item::Decision { epoch, decision } => Notice::Decision { machine: name.clone(), epoch, decision },
        Item::Gap(gap) => Notice::Gap { machine: name.clone(), gap },
    })
}
