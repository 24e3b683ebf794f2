//! Follows a restored pane until it is up or its time has run out, and then gives the verdict.
//!
//! The pane goes on being judged against what it was before, until its return is accepted.

use super::snapshots;
use crate::model::restore::Obstacle;
use crate::model::{DecisionKind, Evidence, Millis, Rule, SessionId, Time};
use crate::rules::readiness;
use crate::state::{AgentRun, Binding, LATE, Pane, Step, TypedLine};
use crate::verify::Verdict;

/// An agent under a wrapper is found among the wrapper's processes, with its real directory, this long after it is
/// ready.
const FOUND_UNDER_WRAPPER_WITHIN: Millis = 2_000;

/// When a ready agent is read once more, because it may have opened another session, or its log may have changed.
pub(crate) fn last_look_due(pane: &Pane) -> Option<Time> {
    if !pane.recovery.awaits_proof() {
        return None;
    }
    let run = pane.active_run()?;
    let ready_at = readiness::settled_at(run)?;
    let is_in_other_directory =
        pane.recovery.run_before_outage().is_some_and(|before| before.expected_cwd() != run.cwd());
    Some(if is_in_other_directory { ready_at + FOUND_UNDER_WRAPPER_WITHIN } else { ready_at + 1 })
}

pub(crate) fn advance(step: &mut Step, pane: &mut Pane) {
    if pane.is_running() {
        pane.note_first_count_after_return();
        doubt_work_on_unreported_loss(pane, step.now);
        if pane.recovery.awaits_proof() && is_up(pane) {
            pane.recovery.note_up();
        }
    }
    end_restore_if_due(step, pane);
    accept_shortfall_after_turn(pane);

    // A binding from the command line alone may yet turn out wrong, so the return is not accepted on that.
    let binding = pane.run().and_then(|run| run.identity.binding());
    if binding.is_none_or(|binding| binding.evidence() == Evidence::Process || binding.has_had_turn()) {
        accept_return(pane);
    }
}

/// `resume` has told the user of the shortfall, so working on accepts it.
fn accept_shortfall_after_turn(pane: &mut Pane) {
    // The shortfall is the same change that the run's first count finds, and is reported in its place.
    let is_told = pane.run().and_then(AgentRun::session).is_some_and(|session| pane.recovery.has_shortfall_in(session));
    if is_told && let Some(run) = pane.run_mut() {
        run.messages.set_changed_since_left(false);
    }
    if let Some(binding) = pane.run().and_then(|run| run.identity.binding())
        && binding.has_had_turn()
        && pane.recovery.has_shortfall_in(binding.session())
    {
        let session = binding.session().clone();
        pane.recovery.accept_shortfall_in(&session);
    }
}

/// Working on after a verdict accepts a loss. Work that came before any verdict does not, so a doubt outlasts the next
/// outage.
fn doubt_work_on_unreported_loss(pane: &mut Pane, now: Time) {
    // Without keys, a turn that begins just after the verdict may have been submitted before it.
    let may_be_untold = pane.recovery.awaits_proof()
        || (!pane.shows_keys() && pane.run().is_some_and(|run| now < run.started() + LATE));
    if may_be_untold && pane.run().is_some_and(has_had_prompt) {
        pane.recovery.note_work_before_verdict();
    }
    if pane.recovery.before_outage().is_some_and(|before| before.has_worked_before_verdict())
        && snapshots::judge(pane).shows_loss()
        && let Some(run) = pane.run_mut()
    {
        run.messages.note_possible_cut();
    }
}

/// Call this as the pane goes down. Its next return is judged against the present run, which must not make a return
/// `OK` that never was. Only the user does that, by working on after a verdict.
pub(crate) fn keep_doubt_of_return(pane: &mut Pane) {
    let Some(before) = pane.recovery.before_outage() else { return };
    let judgement = snapshots::judge(pane);
    if judgement.after.as_ref().is_none_or(|after| after.session != judgement.before.session) {
        return;
    }
    let has_had_turn = pane.run().and_then(|run| run.identity.binding()).is_some_and(Binding::has_had_turn);
    let is_in_doubt = if has_had_turn {
        before.has_worked_before_verdict() || pane.recovery.awaits_proof()
    } else {
        !pane.is_taken_back_on_outage() && (judgement.shows_loss() || judgement.before.unproven.is_some())
    };
    if is_in_doubt && let Some(run) = pane.run_mut() {
        run.messages.note_possible_cut();
    }
}

fn has_had_prompt(run: &AgentRun) -> bool {
    run.turns.is_open()
        || run.is_at_work()
        || run.lines.iter().any(TypedLine::is_prompt)
        || run.identity.binding().is_some_and(Binding::has_had_turn)
}

/// Whether everything that the verdict needs is known.
fn is_up(pane: &Pane) -> bool {
    let run_before = pane.recovery.run_before_outage();
    let awaits_last_look = last_look_due(pane).is_some_and(|due| due > pane.reads.checked_until());
    // A report that waits may be of a switch, or of the pane's end.
    if awaits_last_look || !pane.inbox.is_empty() || run_before.is_some_and(|before| before.rivals.is_searching()) {
        return false;
    }
    match pane.run() {
        Some(run) => is_ready_and_counted(run) && !pane.is_at_dialog_between_turns(),
        // A shell is up at once, unless an agent must start in it.
        None => run_before.is_none(),
    }
}

fn is_ready_and_counted(run: &AgentRun) -> bool {
    let is_counted = run.messages.is_counted() && !run.messages.is_counting();
    let has_session = run.identity.is_bound() || run.identity.fallback().is_some();
    run.is_here() && run.is_ready() && (is_counted || !has_session)
}

fn end_restore_if_due(step: &mut Step, pane: &mut Pane) {
    let Some(due) = pane.recovery.due() else { return };
    let has_outcome = if pane.is_running() {
        !pane.recovery.awaits_proof()
    } else {
        pane.recovery.obstacle().is_some() || pane.is_closed()
    };
    // Without an agent there is nothing for a forced read to look at, so the clock decides.
    let seen_until = if pane.active_run().is_some() { pane.reads.checked_until() } else { step.now };
    if has_outcome {
        pane.recovery.end_restore();
    } else if due <= seen_until {
        pane.recovery.fail_restore(Obstacle::NotReady);
    } else {
        return;
    }

    if let Some(obstacle) = pane.recovery.obstacle() {
        step.decide(
            pane.name(),
            DecisionKind::RestoreHeld { obstacle: obstacle.clone(), dry_run: false },
            Rule::RestoreNotUp,
        );
    }
    let judgement = snapshots::judge(pane);
    let why = snapshots::cite(step, &judgement);
    step.decide(pane.name(), DecisionKind::RestoreEnded { verdict: judgement.verdict }, why);
}

/// Stops judging a pane that is `OK` against its past. From here on, a change of session is the user's own.
pub(crate) fn accept_return(pane: &mut Pane) {
    if pane.recovery.before_outage().is_none() || pane.recovery.is_restoring() {
        return;
    }
    let awaits_count = pane.run().is_some_and(|run| run.identity.is_bound() && !run.messages.is_counted());
    if !awaits_count && snapshots::judge(pane).verdict == Verdict::Ok {
        pane.recovery.forget_before_outage();
    }
}

/// The user has asked for another session. A loss stays on record, and a mere doubt does not.
pub(crate) fn accept_switch(pane: &mut Pane) {
    if pane.recovery.before_outage().is_some() && snapshots::judge(pane).verdict == Verdict::Unproven {
        pane.recovery.forget_before_outage_unless_restoring();
    }
}

/// The user vouches for the session of a pane that could not be proven.
pub(crate) fn accept_doubt(pane: &mut Pane, session: &SessionId) {
    if pane.is_running() && snapshots::expected(pane).session.as_ref() == Some(session) {
        accept_switch(pane);
    }
    pane.recovery.accept_shortfall_in(session);
    if let Some(run) = pane.run_mut() {
        run.messages.accept_doubt();
    }
}
