//! The daemon's journal, and how it loses steps to damage or to a full disk.

use std::ops::Range;

use paneward_engine::{Decision, Engine, Event, Input, Millis, Request, Time};

use super::faults::Fault;
use super::generate::pick;
use super::plan::{Action, Plan};
use super::schedule::Task;
use super::truth::{SessionIndex, UserIndex};
use super::world::{EngineUse, World};
use crate::Entry;
use crate::invariants::Invariants;

/// The journal keeps space in reserve, which holds at least this many steps while the disk is full.
const RESERVED_STEPS: usize = 256;

/// What the journal loses.
#[derive(Clone, Copy)]
pub(super) enum JournalDamage {
    AllSteps,
    SomeSteps,
}

struct Step {
    event: Event,
    decisions: Vec<Decision>,
}

#[derive(Default)]
pub(super) struct Journal {
    /// Every step so far. They are kept only in a world whose journal may have to be read again.
    steps: Option<Vec<Step>>,
    /// While the disk is full: how many steps were written before it filled up.
    steps_before_full_disk: Option<usize>,
    /// Requests to write or delete a record, which wait until the disk has space.
    waiting_for_space: Vec<Request>,
    /// The next daemon will find that steps are missing.
    has_unreported_gap: bool,
    pub disk_freed_at: Time,
    pub has_lost_steps: bool,
    /// When the journal last lost steps, on the scale of `Process::start`.
    pub lost_steps_at: u64,
}

impl Journal {
    pub(super) fn new(plan: &Plan, engine_use: EngineUse) -> Self {
        let may_lose_steps =
            plan.acts.iter().any(|act| matches!(act.action, Action::FillDisk(_) | Action::BreakJournal { .. }));
        // A loss of steps replaces the engine, so a world that shares its engine skips those faults.
        let keeps_steps = may_lose_steps && engine_use == EngineUse::Exclusive;
        Self { steps: keeps_steps.then(Vec::new), ..Self::default() }
    }

    pub(super) fn keeps_steps(&self) -> bool {
        self.steps.is_some()
    }

    pub(super) fn append(&mut self, event: Event, decisions: &[Decision]) {
        if let Some(steps) = &mut self.steps {
            steps.push(Step { event, decisions: decisions.to_vec() });
        }
    }

    pub(super) fn wait_for_space(&mut self, request: Request) {
        self.waiting_for_space.push(request);
    }

    fn len(&self) -> usize {
        self.steps.as_ref().map_or(0, Vec::len)
    }
}

impl World<'_> {
    pub(super) fn is_disk_full(&self) -> bool {
        self.journal.steps_before_full_disk.is_some()
    }

    pub(super) fn fill_disk(&mut self, span: Millis) {
        if !self.journal.keeps_steps() || self.is_disk_full() {
            return;
        }
        self.tally.count_fault(Fault::FullDisk);
        self.note(|_| "The disk is full.".into());
        self.journal.steps_before_full_disk = Some(self.journal.len());
        self.schedule(span, Task::FreeDisk);
    }

    pub(super) fn free_disk(&mut self) {
        self.note(|_| "The disk has space again.".into());
        self.journal.steps_before_full_disk = None;
        self.journal.disk_freed_at = self.now;
        for user in self.pane_users() {
            self.expect_copy_of_earlier_turns(user);
        }
        // A running daemon now starts a new segment, so the next one will not read the damaged segment.
        if self.daemon.is_alive() {
            self.journal.has_unreported_gap = false;
        }
        for request in std::mem::take(&mut self.journal.waiting_for_space) {
            self.carry_out_request(request);
        }
    }

    /// The daemon has died, and with it whatever waited for space.
    pub(super) fn lose_unwritten_steps(&mut self) {
        self.journal.waiting_for_space.clear();
        if let Some(written) = self.journal.steps_before_full_disk {
            let first_unwritten = written + RESERVED_STEPS;
            self.remove_steps(first_unwritten..self.journal.len());
        }
    }

    /// Call this only while no daemon runs.
    pub(super) fn damage_journal(&mut self, damage: JournalDamage) {
        let length = self.journal.len();
        if length == 0 {
            return;
        }
        let missing = match damage {
            JournalDamage::AllSteps => {
                self.tally.count_fault(Fault::LostJournal);
                0..length
            }
            JournalDamage::SomeSteps => {
                self.tally.count_fault(Fault::DamagedJournal);
                let first = self.rng.u32(..length as u32) as usize;
                let count = pick(&mut self.rng, &[1, 3, 20, 1_000]);
                first..length.min(first + count)
            }
        };
        self.journal.has_unreported_gap = true;
        self.remove_steps(missing);
    }

    /// A starting daemon tells the engine if it has found the journal damaged.
    pub(super) fn report_journal_gap(&mut self) {
        if self.journal.has_unreported_gap {
            // The damaged segment stays the last one until a new one can be written.
            self.journal.has_unreported_gap = self.is_disk_full();
            self.feed(Input::RecordsDamaged);
        }
    }

    /// Rebuilds the engine from the other steps, as the recovery of a real journal does.
    fn remove_steps(&mut self, missing: Range<usize>) {
        if missing.is_empty() {
            return;
        }
        self.note(|_| format!("The journal loses its steps {missing:?}."));
        let Some(steps) = &mut self.journal.steps else { return };
        steps.drain(missing);
        *self.engine = Engine::default();
        for step in steps.iter() {
            self.engine.step(step.event.clone());
            for decision in &step.decisions {
                self.engine.honour(decision);
            }
        }

        if let Some(written) = &mut self.journal.steps_before_full_disk {
            *written = steps.len().min(*written);
        }
        self.journal.has_lost_steps = true;
        self.journal.lost_steps_at = self.process_start_now();
        if let Some(sink) = &mut self.sink {
            sink(Entry::State(Box::new(self.engine.clone())));
        }
        self.restart_checks_from_status();
    }

    /// Announcements were lost with the steps, so the checks go on from what `status` shows now.
    fn restart_checks_from_status(&mut self) {
        self.invariants = Invariants::of(self.engine);
        for line in &mut self.lines {
            line.is_announced_in_journal = false;
        }
        for user in self.pane_users() {
            let bound = self.binding_in_status(user);
            let state = &mut self.users[user];
            state.bound = bound;
            state.is_fooled = true;
            state.unrecorded_until = self.now;
        }
    }

    fn binding_in_status(&self, user: UserIndex) -> Option<SessionIndex> {
        let view = self.engine.view(&self.users[user].pane)?;
        if !view.running && view.log.is_none() {
            return None;
        }
        self.find_session(&view.session?)
    }
}
