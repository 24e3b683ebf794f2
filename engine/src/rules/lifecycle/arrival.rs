//! Starts a run when a host reports an agent in its pane.

use super::retirement;
use crate::model::{DecisionKind, Evidence, Occupancy, Report, Rule, Time};
use crate::rules::tracking::{binder, claims, folders, launch};
use crate::state::{AgentRun, Pane, Step};

pub(super) fn take_agent(step: &mut Step, pane: &mut Pane, mut occupancy: Occupancy, at: Time) {
    let named_session = occupancy.session.take();
    let mut reported = Box::new(AgentRun::new(occupancy, at, pane.shows_keys()));
    if at <= step.state.daemon.records_damaged_at() {
        reported.unobserved.note_damaged_record();
    }
    let same_process_before_outage = match pane.recovery.run_before_outage() {
        Some(before) if pane.run().is_none() && before.process() == reported.process() => Some(before.clone()),
        _ => None,
    };

    if same_process_before_outage.is_none() && may_have_outlived_failed_restore(pane) {
        reported.usage.note_prompt();
        reported.unobserved.note_missed_keys();
    }

    let mut run = replace_present_run(step, pane, reported, at);
    folders::join(step, pane.name(), &run);
    if let Some(earlier) = same_process_before_outage {
        continue_run(step, pane, &mut run, earlier);
    } else if let Some(session) = named_session
        && run.identity.claim().is_none()
    {
        binder::bind_named(step, pane, &mut run, session, Evidence::Assigned, Rule::BindByCommandLine);
    }
    step.request(claims::watch_request(pane, &run));
    // What was known of the pane's previous agent must not be applied to this one's launch.
    step.request(launch::amend_request(pane, &run));
    pane.put_run(run);
}

/// A restore that loses its host takes the pane back to its earlier run, and forgets the process that it had started.
/// A host that comes back by itself may still have that process.
fn may_have_outlived_failed_restore(pane: &Pane) -> bool {
    let is_first_agent_since_return = pane.run().is_none() && pane.departed_run().is_none();
    let may_run_on = pane.recovery.run_before_outage().is_some_and(|before| before.unobserved.may_outlive_host());
    may_run_on && is_first_agent_since_return && pane.shows_keys() && !pane.recovery.awaits_proof()
}

/// Takes the present run out of the pane, and returns the run that follows it.
fn replace_present_run(step: &mut Step, pane: &mut Pane, reported: Box<AgentRun>, at: Time) -> Box<AgentRun> {
    if let Some(mut present) = pane.take_run() {
        // The same agent again is a closer look at a wrapper's child, so what was typed is kept.
        if !present.is_retired() && present.agent() == reported.agent() {
            if present.folder() != reported.folder() {
                folders::leave(step, pane.name(), &present);
            }
            present.update_process(*reported);
            return present;
        }
        if !present.is_retired() {
            retirement::retire(step, pane, &mut present, at);
        }
        step.decide(pane.name(), DecisionKind::AgentLeft { agent: present.agent() }, Rule::AgentReplaced);
        pane.remember_departed(present);
    }
    step.decide(pane.name(), DecisionKind::AgentStarted { agent: reported.agent() }, Rule::AgentReported);
    reported
}

/// The pane's host was away, and reports the very same process again. Its command line and its start time are stale.
fn continue_run(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, earlier: AgentRun) {
    let first_key = pane.inbox.waiting().find(|event| matches!(event.report, Report::Key(_)));
    run.continue_from(&earlier, first_key.map_or(step.now, |event| event.at));

    if let Some(binding) = earlier.binding_at_stake() {
        // The agent may have switched since, so its earlier claim counts for no more than a command line.
        let evidence = binding.evidence().min(Evidence::Assigned);
        binder::bind_named(step, pane, run, binding.session().clone(), evidence, Rule::BindAsBefore);
    }
    if earlier.unobserved.has_damaged_record() {
        run.unobserved.note_damaged_record();
    }
    if run.session_at_stake() == earlier.session_at_stake() {
        let had_unseen_turn = earlier.status.is_at_work() && !earlier.ending.was_cut_off();
        run.messages.continue_from(earlier.messages);
        if had_unseen_turn {
            run.messages.note_possible_cut();
        }
    }
    // A prompt may have been typed while no host reported keys.
    run.messages.copy.expect_unawaited_turn();
    // The agent never stopped, so there is no return to prove.
    pane.recovery.forget_before_outage();
}
