//! A pane remembers up to three runs: the present one, a departed one that its shell has outlived, and the one from
//! before its last outage. This file says which of them a restore would bring back.

use super::parts::Pane;
use super::recovery::BeforeOutage;
use crate::model::{Exit, Time};
use crate::state::run::AgentRun;
use crate::state::tolerances::REMEMBERED_FOR;

/// The present run.
impl Pane {
    /// `None` in a shell, and while [`Self::with_active_run`] has taken the run out.
    pub(crate) fn run(&self) -> Option<&AgentRun> {
        self.run.as_deref()
    }

    pub(crate) fn run_mut(&mut self) -> Option<&mut AgentRun> {
        self.run.as_deref_mut()
    }

    /// The run, unless it is retired.
    pub(crate) fn active_run(&self) -> Option<&AgentRun> {
        self.run().filter(|run| !run.is_retired())
    }

    pub(crate) fn active_run_mut(&mut self) -> Option<&mut AgentRun> {
        self.run_mut().filter(|run| !run.is_retired())
    }

    /// Takes the active run out of the pane while `change` runs, so that it may change both.
    pub(crate) fn with_active_run(&mut self, change: impl FnOnce(&mut Self, &mut AgentRun)) {
        if let Some(mut run) = self.run.take_if(|run| !run.is_retired()) {
            change(self, &mut run);
            self.put_run(run);
        }
    }

    pub(crate) fn take_run(&mut self) -> Option<Box<AgentRun>> {
        self.run.take()
    }

    pub(crate) fn put_run(&mut self, run: Box<AgentRun>) {
        debug_assert!(self.run.is_none(), "a pane has one run at a time");
        self.run = Some(run);
    }

    /// Every run that the pane remembers, oldest first.
    pub(crate) fn runs(&self) -> impl Iterator<Item = &AgentRun> {
        [self.recovery.run_before_outage(), self.departed.as_deref(), self.run.as_deref()].into_iter().flatten()
    }

    pub(crate) fn runs_mut(&mut self) -> impl Iterator<Item = &mut AgentRun> {
        let before_outage = self.recovery.run_before_outage_mut();
        [before_outage, self.departed.as_deref_mut(), self.run.as_deref_mut()].into_iter().flatten()
    }
}

/// The departed run.
impl Pane {
    pub(crate) fn departed_run(&self) -> Option<&AgentRun> {
        self.departed.as_deref()
    }

    /// The departed run, if it may have ended in mid-turn, and so cannot be taken to have been quit.
    pub(crate) fn killed_run(&self) -> Option<&AgentRun> {
        self.departed_run().filter(|run| run.ending.may_be_cut_off())
    }

    /// Keeps a run that has left the pane, unless it had no work or the user quit it.
    pub(crate) fn remember_departed(&mut self, run: Box<AgentRun>) {
        if run.may_have_had_work() {
            self.departed = if run.ending.was_surely_quit() { None } else { Some(run) };
        }
    }

    pub(crate) fn forget_departed(&mut self) {
        self.departed = None;
    }

    /// When the departed run is forgotten. One that may have been killed is kept until the user goes on without it.
    pub(crate) fn departed_until(&self) -> Option<Time> {
        let run = self.departed_run()?;
        if run.ending.may_be_cut_off() {
            return None;
        }
        Some(run.retired_at()? + REMEMBERED_FOR)
    }

    /// As the pane goes down, makes the departed run the present one again, unless the present one had work.
    pub(crate) fn reinstate_departed(&mut self) {
        let Some(departed) = self.departed.take() else { return };
        if !self.run().is_some_and(AgentRun::may_have_had_work) {
            self.run = Some(departed);
        }
    }
}

/// The run that matters to a restore.
impl Pane {
    /// The run whose work the pane stands for. A blank one that a script has started does not displace a departed one.
    pub(crate) fn run_at_stake(&self) -> Option<&AgentRun> {
        match (self.run(), self.departed_run()) {
            (Some(run), Some(departed)) if !run.may_have_had_work() => Some(departed),
            (Some(run), _) => Some(run),
            (None, departed) => departed,
        }
    }

    /// The run that a restore would bring back if the pane went down now.
    pub(crate) fn run_to_restore(&self) -> Option<&AgentRun> {
        match self.recovery.before_outage() {
            Some(before) if self.has_failed_to_return(before) => before.run(),
            _ => self.run_at_stake(),
        }
    }

    /// Whether an outage would take the pane back to the run from before its last one.
    pub(crate) fn is_taken_back_on_outage(&self) -> bool {
        self.recovery.before_outage().is_some_and(|before| self.has_failed_to_return(before))
    }

    /// Keeps what the present run's session held when the pane came back, for the verdict on its return.
    pub(crate) fn note_first_count_after_return(&mut self) {
        if let Some(run) = &self.run {
            self.recovery.note_first_count(run);
        }
    }

    /// The pane has gone down. If its last return had failed, it is taken back to what it was before, to be tried
    /// again.
    pub(crate) fn note_down(&mut self, exit: Option<Exit>, at: Time) {
        let Some(mut before) = self.recovery.note_down(at) else { return };
        if !self.has_failed_to_return(&before) {
            return;
        }
        if let (Some(earlier_run), Some(later_run)) = (&mut before.run, &self.run) {
            earlier_run.inherit_doubts(later_run);
        }
        self.run = before.run;
        self.host.cwd = before.cwd;
        if before.awaits_proof {
            self.recovery.note_exit_before_proof(exit);
        }
    }

    /// Whether no restore has proven the pane, and nobody has worked there since. Another crash must not make that
    /// `OK`.
    fn has_failed_to_return(&self, before: &BeforeOutage) -> bool {
        if self.has_new_work(before) {
            return false;
        }
        if before.awaits_proof || before.is_unused {
            return true;
        }
        let Some(earlier_run) = before.run() else { return false };
        if !before.was_restored || !earlier_run.may_have_had_work() {
            return false;
        }
        if earlier_run.is_untouched() {
            return true;
        }
        // Its shell has outlived the restored agent, and the user has not gone on without it.
        let Some(run) = self.run() else { return true };
        let Some(binding) = run.identity.binding() else { return false };
        binding.is_blank() || Some(binding.session()) == earlier_run.session_at_stake()
    }

    /// Whether the user has worked in the pane since its return.
    fn has_new_work(&self, before: &BeforeOutage) -> bool {
        let Some(run) = self.run_at_stake() else { return false };
        if let Some(binding) = run.identity.binding() {
            let is_other_session = Some(binding.session()) != before.session();
            let has_turns = binding.is_read() && !binding.is_blank();
            let has_messages = run.messages.latest().is_some_and(|messages| messages.held() > 0);
            let has_work = has_turns || has_messages || run.signal.has_unlogged_work();
            if binding.has_had_turn() || (is_other_session && has_work) {
                return true;
            }
        }
        let had_no_work = before.run().is_none_or(AgentRun::is_untouched);
        had_no_work && !run.is_untouched()
    }
}
