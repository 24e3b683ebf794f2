//! Ends a run in two steps. Its process is first only gone, while its log is read to the end. Then the run is retired,
//! with all that a restore needs to know about how it ended.

use super::departure;
use crate::model::{Activity, Evidence, Millis, Outcome, Request, Rule, Time};
use crate::rules::restore::rival_scope;
use crate::rules::tracking::{self, folders, turns};
use crate::state::{AgentRun, DaemonTimes, EARLY, FollowedLog, Life, Pane, STARTING, State, Step, TypedLine};

/// Some agents log an interruption as they are hung up, up to this long before their process ends.
const INTERRUPTED_BEFORE_END: Millis = 2_000;

/// The pane's agent, if it has one, ended at `at`.
pub(super) fn note_agent_gone(step: &mut Step, pane: &mut Pane, at: Time) {
    look_at_keyless_panes(step);
    let checked_until = pane.reads.checked_until();
    let Some(run) = pane.active_run_mut() else { return };
    // Drop switch commands such as `/new` that a later forced read showed to have had no effect.
    run.lines.retain(|line| !line.is_switch() || line.window_ends_at > checked_until);
    // Where no keys show, work that has just been reported as done is the only sign of a turn that is yet to be read.
    if run.status.is(Activity::Finished) && run.lines.unanswered().any(TypedLine::is_for_unseen_enter) {
        run.usage.note_prompt();
    }
    run.note_gone(at, step.now);
}

/// One agent's end may be the start of a shutdown. So each pane without keys is read once more, since only its
/// process can show whether its agent has changed session.
fn look_at_keyless_panes(step: &mut Step) {
    if !step.state.allow_look_at_keyless_panes() {
        return;
    }
    let mut names = Vec::new();
    for pane in step.state.panes.values_mut() {
        if !pane.shows_keys() && pane.active_run().is_some_and(|run| run.identity.claim().is_some()) {
            pane.reads.want_look(step.now);
            names.push(pane.name().clone());
        }
    }
    for name in names {
        step.mark_dirty(name);
    }
}

/// Call this once the log of an agent that ended at `at` has been read to its end.
pub(super) fn retire(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, at: Time) {
    debug_assert!(!run.is_retired(), "a run is retired once");
    let is_end_unseen = matches!(pane.life(), Life::Ending { exit: None, .. });

    // The turns of waiting prompts may come while no host reports, and nothing would then expect them.
    let may_work_on_unseen = run.unobserved.may_outlive_host() && run.lines.iter().any(TypedLine::is_prompt);
    if may_work_on_unseen || lacks_turn_typed_in_outage(run) || has_worked_on_unlogged_prompt(run) {
        run.messages.note_possible_cut();
    }
    end_last_turn(step, pane, run, at);
    doubt_recent_binding(run, at);
    // Without keys, only a daemon could have seen a switch, and none was there for the agent's last seconds.
    let has_died_unwatched =
        !pane.shows_keys() && is_end_unseen && run.unobserved.was_unwatched() && at <= step.state.daemon.last_start();
    let may_have_switched = has_unsettled_switch(&step.state.daemon, run) || may_have_missed_switch(pane, run);
    if may_have_switched || has_worked_elsewhere(pane, run) || has_died_unwatched {
        run.identity.note_possible_switch();
    }
    let has_new_session = was_log_begun_in_outage(step.state, run) || tracking::has_busy_newborn(step.state, run);
    // The report that a sent prompt was typed may have been lost with the host.
    let may_have_had_sent_prompt = pane.sends.has_prompt_on_its_way();
    if is_end_unseen && (has_new_session || may_have_had_sent_prompt) {
        run.unobserved.note_possible_prompt();
    }
    if may_have_had_unreported_prompt(step.state, pane, run, is_end_unseen) {
        run.usage.note_prompt();
    }
    let watched_until = watched_until(&step.state.daemon, pane, run, at, is_end_unseen);
    let ended_by = if is_end_unseen { step.now } else { at };
    rival_scope::search_after_end(run, pane.shows_keys(), watched_until, ended_by);
    if pane.host.is_launch_unsaved() {
        run.unobserved.note_damaged_record();
    }
    run.messages.note_agent_gone();

    tracking::leave_scores_behind(step.state, run);
    folders::leave(step, pane.name(), run);
    if let Some(binding) = run.identity.binding() {
        folders::release_log(step, binding.session());
        // An agent that outlives its host has not left its session.
        if !run.unobserved.may_outlive_host() {
            step.state.released.add(run, at);
        }
    }
    step.request(Request::UnwatchProcess(pane.name().clone()));
    run.retire(at);
    departure::conclude(step, pane, run);
}

/// Whether a prompt that was typed while no daemon ran has no turn. That may have been written, and lost unread.
fn lacks_turn_typed_in_outage(run: &AgentRun) -> bool {
    run.identity.is_bound() && run.lines.unanswered().any(|line| line.is_prompt() && line.was_heard_late)
}

/// Whether the agent has come to rest since a prompt that its log lacks, as when it is set to keep no history.
fn has_worked_on_unlogged_prompt(run: &AgentRun) -> bool {
    let Some(ready_at) = run.status.ready_at() else { return false };
    let is_done = |line: &TypedLine| line.is_prompt() && line.at >= ready_at && run.status.has_changed_after(line.at);
    run.identity.is_bound() && run.status.is_at_rest() && run.lines.unanswered().any(is_done)
}

/// Ends a turn that is still open, and notes whether the agent was cut off in one.
fn end_last_turn(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, at: Time) {
    // The journal may also have lost what the last key was for.
    let may_be_in_turn = may_be_in_unfollowed_turn(step.state, pane, run) && !run.ending.was_quit();
    if may_be_in_turn || may_journal_lack_turn(step.state, run, at) {
        run.ending.note_possible_cut_off();
    }
    turns::cut_off_turn(step, pane, run, Rule::TurnEndWithAgent);
    if let Some(end) = pane.ended_turns.latest()
        && end.outcome == Outcome::Interrupted
        && end.at >= at - INTERRUPTED_BEFORE_END
    {
        run.ending.note_cut_off();
    }
}

/// Whether the journal's lost steps may have shown an open turn, which no later read has made up for.
fn may_journal_lack_turn(state: &State, run: &AgentRun, ended_at: Time) -> bool {
    let has_ended_by_damage = ended_at <= state.daemon.records_damaged_at() + STARTING;
    let has_unknown_session = !run.identity.is_bound() && !run.is_untouched();
    run.unobserved.has_damaged_record() && (has_ended_by_damage || has_unknown_session)
}

/// Whether a turn may be open that was never announced: its log was lost, or the pane is not bound to its session.
fn may_be_in_unfollowed_turn(state: &State, pane: &Pane, run: &AgentRun) -> bool {
    if run.signal.may_have_lost_turn() {
        return true;
    }
    let Some(log) = state.bound_log(run) else {
        let has_unfollowed_prompt = if pane.shows_keys() { run.lines.awaits_turn() } else { run.usage.has_prompt() };
        let may_work_silently = run.status.activity().is_none() && has_unfollowed_prompt;
        return run.status.is_at_work()
            || may_work_silently
            || run.signal.is_lost()
            || tracking::has_busy_candidate(state, run);
    };
    if log.counter().is_open() && log.active() >= run.started() - EARLY {
        return true;
    }
    // An agent without a status may be at work on a prompt that its log lacks.
    let lacks_turn = run.signal.has_unlogged_work() || (log.has_header() && !log.has_turns() && !run.is_untouched());
    if run.status.activity().is_none() && (lacks_turn || run.lines.awaits_turn()) {
        return true;
    }
    // Without keys or a status, nothing shows a switch to another session.
    let may_have_switched = !pane.shows_keys() && run.status.activity().is_none() && run.can_switch();
    if may_have_switched && tracking::has_busy_candidate(state, run) {
        return true;
    }
    // If the binding is only a guess, the agent may be at work in another session.
    if let Some(guess) = run.identity.binding().filter(|binding| binding.is_guess()) {
        let are_candidates_unwatched = guess.basis().is_empty();
        if tracking::has_busy_candidate(state, run) || (are_candidates_unwatched && run.status.activity().is_none()) {
            return true;
        }
    }
    // The turns of a session that the agent has not named may be somebody else's.
    let is_named = run.identity.binding().is_some_and(|binding| binding.is_named());
    run.is_at_work() && (run.status.has_changed_after(log.active()) || !is_named || !log.has_turns())
}

/// A binding that had no time to be tested before the agent ended stays in doubt.
fn doubt_recent_binding(run: &mut AgentRun, ended_at: Time) {
    // An agent that makes claims would have named this session, unless nobody was looking.
    let is_suspect = run.ending.was_cut_off() || run.identity.claim().is_some();
    // The turn that matched the prompt is over, so an agent that is still at work on it is in another session.
    let works_elsewhere = run.status.is_at_work() && !run.ending.was_cut_off() && !run.lines.awaits_turn();
    let Some(binding) = run.identity.binding_mut() else { return };
    let is_contradicted = binding.evidence() == Evidence::Prompt && works_elsewhere;
    let is_untested = match binding.evidence() {
        Evidence::Birth => binding.since() > ended_at,
        Evidence::Prompt => is_suspect && binding.since() >= ended_at,
        _ => false,
    };
    let is_provisional = binding.provisional_until().is_some_and(|until| ended_at < until);
    if is_untested || is_provisional || is_contradicted {
        binding.set_doubtful(true);
    }
}

/// Whether the user asked for another session, and neither a new binding nor a turn of theirs has followed.
///
/// A later write to the bound log shows nothing. It may be another agent's, or misdated by a jump of the clock.
fn has_unsettled_switch(daemon: &DaemonTimes, run: &AgentRun) -> bool {
    let Some(binding) = run.identity.binding() else { return false };
    let mut since_switch = run.lines.iter().skip_while(|line| !line.is_switch());
    let Some(command) = since_switch.next() else { return false };
    // The clock may have been set back in an outage, so that a command from then seems older than the binding.
    let is_binding_older = binding.since() < command.at
        || (binding.since() <= daemon.last_outage() && command.window_ends_at > daemon.last_start());
    run.can_switch() && (is_binding_older || since_switch.any(TypedLine::is_prompt))
}

/// Whether the host has missed keys that may have switched session, and no claim or turn has shown the session since.
fn may_have_missed_switch(pane: &Pane, run: &AgentRun) -> bool {
    let has_had_turn = run.messages.last_turn_since() >= run.started();
    let has_missed_keys = pane.shows_keys() && run.unobserved.host_lost_at().is_some();
    has_missed_keys && run.can_switch() && !run.identity.has_clear_claim() && !has_had_turn
}

/// Whether an agent that shows neither keys nor its session set to work, and its log has no turn for that.
fn has_worked_elsewhere(pane: &Pane, run: &AgentRun) -> bool {
    let may_switch_unseen = !pane.shows_keys() && run.can_switch() && !run.identity.has_clear_claim();
    let has_status = run.status.activity().is_some();
    may_switch_unseen && has_status && run.identity.is_bound() && run.lines.first_unanswered_at().is_some()
}

/// Whether the bound log has no turn, and was begun in the outage that ended its agent. Its first turn may have been cut.
fn was_log_begun_in_outage(state: &State, run: &AgentRun) -> bool {
    let outage = state.daemon.last_outage();
    let is_begun = |log: &FollowedLog| log.born_since(outage) || (log.has_header() && log.modified() >= outage);
    state.daemon.is_starting(state.now()) && state.bound_log(run).is_some_and(is_begun)
}

fn may_have_had_unreported_prompt(state: &State, pane: &Pane, run: &AgentRun, is_end_unseen: bool) -> bool {
    if !pane.shows_keys() && run.is_at_work() {
        return true;
    }
    // The prompt's key may have been lost with its host. Only a claim is believed here, because a window title may also
    // show work while the agent starts.
    let claims_to_work = run.identity.claim().is_some_and(|claim| claim.activity == Some(Activity::Working));
    is_end_unseen && (claims_to_work || tracking::may_have_begun_unseen(state, run))
}

/// When the agent was last observed. `None` if all that it did is known.
fn watched_until(
    daemon: &DaemonTimes,
    pane: &Pane,
    run: &AgentRun,
    ended_at: Time,
    is_end_unseen: bool,
) -> Option<Time> {
    if pane.shows_keys() {
        // A host that reports an end has reported every key before it. One that is lost takes along only its last few
        // keys, which are too few to leave a named session and start another.
        let is_in_named_session = run.identity.has_clear_claim() && run.identity.is_bound();
        if !is_end_unseen || (is_in_named_session && !run.unobserved.may_outlive_host()) {
            return None;
        }
    }
    if ended_at >= daemon.last_start() {
        return Some(ended_at);
    }
    // The agent ended during an outage, and only a daemon had been watching it.
    let last_look = daemon.watched_until().max(run.started());
    Some(ended_at.min(daemon.last_outage()).min(last_look))
}
