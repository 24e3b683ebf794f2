//! The phases that every world goes through: its plan, a restore, final prompts, and the closing of its panes.

use paneward_engine::{Command, Input, Millis};

use super::generate::pick;
use super::plan::{Action, Ask, Plan, Seat, Victim};
use super::restoring::Resume;
use super::schedule::Task;
use super::world::World;

/// Longer than any turn together with the engine's longest timeout, and no multiple of any timer.
const QUIET_PERIOD: Millis = 300_007;
/// So many periods make several days, which is longer than any span in a plan.
const MAX_QUIET_PERIODS: usize = 2_000;

impl World<'_> {
    /// Runs the world to its end. The error describes the first promise that the engine broke.
    pub(super) fn run(mut self, plan: &Plan) -> Result<(), String> {
        self.carry_out_acts(plan);
        self.stop_faults();
        self.check_after_faults();

        self.restore(Resume::Works);
        self.settle();
        self.check_after_restore();

        if !plan.ends_early {
            self.submit_final_prompts();
            self.check_after_final_prompts();
            if plan.is_calm() {
                self.go_through_last_outage();
            }
            self.close_every_pane();
            self.check_engine_is_empty();
        }
        match self.failure {
            Some(failure) => Err(failure),
            None => Ok(()),
        }
    }

    fn carry_out_acts(&mut self, plan: &Plan) {
        self.start_daemon();
        for act in &plan.acts {
            self.schedule(act.at, Task::Act(act.actor, act.action));
        }
        let last_act_at = plan.acts.last().map_or(0, |act| act.at);
        self.pass_time(last_act_at + 1);
        self.pending_kill = None;
        self.settle();
    }

    fn stop_faults(&mut self) {
        self.background_faults.clear();
        self.note(|_| "The faults stop.".into());
        // An adopted pane shows no keys, so nothing makes the engine look at it until the user asks for its status.
        if self.users.iter().any(|user| user.actor.seat == Seat::Adopted) {
            self.reread_everything();
            self.pass_time(60_000);
        }
    }

    fn submit_final_prompts(&mut self) {
        for user in 0..self.users.len() {
            self.act(user, Action::Ask(Ask::final_prompt(user)));
            self.settle();
        }
    }

    /// A calm world ends with one power cut or shutdown, so that a false alarm in a restore shows.
    fn go_through_last_outage(&mut self) {
        self.is_in_last_outage = true;
        let victim = pick(&mut self.rng, &[Victim::Machine, Victim::SlowShutdown]);
        self.kill(0, victim, 40_000);
        self.settle();
        self.restore(Resume::Works);
        self.settle();
    }

    fn close_every_pane(&mut self) {
        for user in 0..self.users.len() {
            self.act(user, Action::Close);
        }
        // A pane that was found only in its record may have been given another name.
        for view in self.engine.views() {
            if self.find_user(&view.name).is_none() {
                self.feed(Input::Command(Command::Close { pane: view.name }));
            }
        }
        self.settle();
    }

    /// Lets time pass until a whole quiet period begins and ends with no task scheduled.
    pub(super) fn settle(&mut self) {
        for _ in 0..MAX_QUIET_PERIODS {
            let was_idle = self.tasks.is_empty();
            self.pass_time(QUIET_PERIOD);
            self.pending_kill = None;
            let has_settled = was_idle && self.tasks.is_empty();
            if has_settled || self.failure.is_some() {
                return;
            }
        }
        self.fail("the world never comes to rest: something keeps happening".into());
    }
}
