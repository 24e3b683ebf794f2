//! paneward's own files: a journal that is lost or damaged, a full disk, and the records beside it.

use paneward_engine::{Decision, Engine, Event, Input, Millis, PaneName, PaneRecord, Request};

use super::plan::{Deed, Plan, pick};
use super::tally::Fault;
use super::truth::HostId;
use super::world::{Happening, World};
use crate::Entry;
use crate::invariants::Invariants;

/// The journal keeps space in reserve, which holds at least this many steps while the disk is full.
const RESERVED_STEPS: usize = 256;

#[derive(Default)]
pub(super) struct Journal {
    /// Every step so far. They are kept only in a world whose journal may have to be read again.
    steps: Option<Vec<(Event, Vec<Decision>)>>,
    /// While the disk is full: how many steps are on it.
    written: Option<usize>,
    /// Writes and deletions that wait for space.
    put_off: Vec<Request>,
    /// The next daemon will find that steps are missing.
    has_gap: bool,
    pub has_lost_steps: bool,
    /// When it last lost some, on the scale of a process's start.
    pub lost_at: u64,
}

impl Journal {
    /// A world that shares its engine with others has no faults of the journal, as those replace the engine.
    pub(super) fn of(plan: &Plan, shares_engine: bool) -> Self {
        let is_at_risk = plan.acts.iter().any(|act| matches!(act.deed, Deed::FillDisk(_) | Deed::BreakJournal { .. }));
        Self { steps: (is_at_risk && !shares_engine).then(Vec::new), ..Self::default() }
    }

    pub(super) fn keeps_steps(&self) -> bool {
        self.steps.is_some()
    }

    pub(super) fn append(&mut self, event: Event, decisions: &[Decision]) {
        if let Some(steps) = &mut self.steps {
            steps.push((event, decisions.to_vec()));
        }
    }

    pub(super) fn put_off(&mut self, request: Request) {
        self.put_off.push(request);
    }

    fn len(&self) -> usize {
        self.steps.as_ref().map_or(0, Vec::len)
    }
}

impl World<'_> {
    pub(super) fn is_disk_full(&self) -> bool {
        self.journal.written.is_some()
    }

    pub(super) fn fill_disk(&mut self, span: Millis) {
        if self.journal.keeps_steps() && !self.is_disk_full() {
            self.tally.fault(Fault::FullDisk);
            self.note(|_| "The disk is full.".into());
            self.journal.written = Some(self.journal.len());
            self.after(span, Happening::FreeDisk);
        }
    }

    pub(super) fn free_disk(&mut self) {
        self.note(|_| "The disk has space again.".into());
        self.journal.written = None;
        self.journal.has_gap &= !self.daemon.is_alive();
        for request in std::mem::take(&mut self.journal.put_off) {
            self.obey(request);
        }
    }

    /// The daemon has died, and with it whatever waited for space.
    pub(super) fn lose_unwritten_steps(&mut self) {
        self.journal.put_off.clear();
        if let Some(written) = self.journal.written.filter(|written| written + RESERVED_STEPS < self.journal.len()) {
            self.remove_steps(written + RESERVED_STEPS..self.journal.len());
        }
    }

    /// While no daemon runs.
    pub(super) fn break_journal(&mut self, is_lost: bool) {
        let length = self.journal.len();
        if length == 0 {
            return;
        }
        let missing = if is_lost {
            self.tally.fault(Fault::LostJournal);
            0..length
        } else {
            self.tally.fault(Fault::DamagedJournal);
            let first = self.dice.u32(..length as u32) as usize;
            first..length.min(first + pick(&mut self.dice, &[1, 3, 20, 1_000]))
        };
        self.journal.has_gap = true;
        self.remove_steps(missing);
    }

    /// Rebuilds the engine from the other steps, as `journal::recovery` does.
    fn remove_steps(&mut self, missing: std::ops::Range<usize>) {
        if missing.is_empty() {
            return;
        }
        self.note(|_| format!("The journal loses its steps {missing:?}."));
        let Some(steps) = &mut self.journal.steps else { return };
        steps.drain(missing);
        *self.engine = Engine::default();
        for (event, decisions) in steps.iter() {
            self.engine.step(event.clone());
            for decision in decisions {
                self.engine.honour(decision);
            }
        }
        self.journal.written = self.journal.written.map(|written| written.min(steps.len()));
        self.journal.has_lost_steps = true;
        self.journal.lost_at = self.now.0.unsigned_abs();
        if let Some(sink) = &mut self.sink {
            sink(Entry::State(Box::new(self.engine.clone())));
        }
        self.take_announcements_from_status();
    }

    /// Announcements were lost with those steps, so what `status` shows now stands in for them.
    fn take_announcements_from_status(&mut self) {
        self.invariants = Invariants::of(self.engine);
        for line in &mut self.lines {
            line.is_announced = false;
        }
        for user in self.panes() {
            let view = self.engine.view(&self.users[user].pane).filter(|view| view.running || view.log.is_some());
            let bound = view.and_then(|view| self.conversation_of(&view.session?));
            let user = &mut self.users[user];
            user.bound = bound;
            user.is_fooled = true;
            user.unrecorded_until = self.now;
        }
    }

    /// A starting daemon reads them before the engine can ask for any to be replaced.
    pub(super) fn stored_records(&self) -> Vec<(HostId, Option<PaneRecord>)> {
        let stored = self.hosts.iter().enumerate().filter(|(_, host)| host.has_directory);
        stored.map(|(id, host)| (id, host.record.as_deref().cloned())).collect()
    }

    /// What a host's launch record says of its pane, which does not include the pane's name.
    fn record_of_launch(&self, id: HostId) -> Option<PaneRecord> {
        let host = &self.hosts[id];
        let (command_line, written_at) = host.launch.clone().filter(|_| host.has_launch_record)?;
        Some(PaneRecord {
            pane: PaneName::default(),
            holder: host.id.clone(),
            at: self.event_time(written_at),
            agent: command_line.agent,
            cwd: command_line.cwd,
            home: Some(command_line.home),
            session: command_line.session,
            untouched: false,
        })
    }

    pub(super) fn report_records(&mut self, records: Vec<(HostId, Option<PaneRecord>)>) {
        if self.journal.has_gap {
            // The damaged segment stays the last one until a new one can be written.
            self.journal.has_gap = self.is_disk_full();
            self.feed(Input::RecordsDamaged);
        }
        let mut news = Vec::new();
        for (host, stored) in records {
            news.extend(self.engine.news_of(&self.hosts[host].id, stored, || self.record_of_launch(host)));
        }
        news.sort_by_key(|record| record.at);
        for record in news {
            self.feed(Input::RecordFound(record));
        }
    }
}
