//! Looks for signs that a log was cut before paneward read it. No count can show such a loss, so it becomes a doubt.

use super::matching::Pair;
use crate::model::{Activity, Evidence, Millis, Time};
use crate::state::{
    AgentRun, DaemonTimes, EARLY, FILE_CLOCK_LAG, FollowedLog, LATE, MessageCount, Pane, STARTING, SeenTurn, State,
    TypedLine, WINDOW,
};

/// A daemon that is watching has read a new record within this time.
const LOG_READ_WITHIN: Millis = 1_500;
/// The same, for a file whose time is that of its last record. That hides a change only if the agent wrote after it.
const UNCHANGED_LOG_READ_WITHIN: Millis = 10_000;

/// Call this on the first read of a bound log, and whenever it is read anew. `pairs` matches its turns to the run's
/// lines.
pub(super) fn check_first_read(state: &State, pane: &Pane, run: &mut AgentRun, log: &FollowedLog, pairs: &[Pair]) {
    let daemon = &state.daemon;
    // A custom agent's log is paneward's own, and shows no cut of its transcript. It does show work that nobody counted.
    if run.agent().is_custom() {
        let unread_since = unread_since(daemon, run);
        if daemon.last_start() > unread_since && log.has_turns() && log.modified() >= unread_since {
            run.messages.note_possible_cut();
        }
        return;
    }
    // A history that is saved whole does not depend on the log, unless only the log can show that it was saved again.
    let may_have_saved_unseen = pane
        .recovery
        .run_before_outage()
        .is_some_and(|before| before.unobserved.may_outlive_host() || before.messages.was_counted_late());
    if !run.saves_history_whole() || may_have_saved_unseen {
        let earlier_count = count_before_outage(pane, run).or_else(|| count_in_other_pane(state, run, log));
        run.messages.look_for_landmark(log, earlier_count);
    }
    // The user vouches for a session that was bound by hand, and a log that was lost has put the count in doubt
    // already.
    if run.identity.evidence() == Some(Evidence::Manual) || log.is_reattached() {
        return;
    }

    if was_cut_back_unobserved(pane, run, log) {
        run.messages.note_possible_cut();
    }
    let running_since = run.unobserved.host_lost_at().unwrap_or(run.started());
    // An agent whose host has come back has run since before that host reported it.
    let may_be_own_write = log.modified() >= running_since || (pane.shows_keys() && run.unobserved.has_missed_keys());
    let has_lost_start = log.lacks_first_prompt() && may_be_own_write;
    if has_lost_start || was_emptied_after_resume(daemon, pane, run, log) {
        run.usage.note_prompt();
        run.messages.note_possible_cut();
    }

    if was_made_anew(state, run, log) || has_lost_first_prompt(run, log, pairs) || lacks_history(run, log, pairs) {
        run.messages.note_possible_cut();
    }

    let unread_since = unread_since(daemon, run);
    // A switch may be noticed late, so only the agent's start is surely before it loaded the session.
    if log.modified() >= unread_since.min(run.started()) {
        run.messages.expect_hidden_messages();
    }
    if is_as_before_outage(daemon, pane, run, log) {
        return;
    }
    if was_never_seen_with_history(daemon, pane, run, log) {
        run.messages.note_possible_cut();
    }
    let is_written_in_outage = (unread_since - FILE_CLOCK_LAG..daemon.last_start()).contains(&log.modified());
    if !log.was_changed_unread(unread_since) && !is_written_in_outage && !has_turn_typed_in_outage(daemon, run, pairs) {
        return;
    }
    if !may_be_in_first_turn(state, run, log, pairs, unread_since) || has_skipped_prompt(run, pairs) {
        check_unread_changes(daemon, pane, run, log, pairs, unread_since);
    } else if log.counter().is_open() {
        run.messages.await_end_of_turn();
    } else {
        run.messages.await_start_of_turn();
    }
}

/// Whether a session that a pane had before has been born again since this run entered it, and so was deleted.
fn was_made_anew(state: &State, run: &AgentRun, log: &FollowedLog) -> bool {
    let was_left_before =
        |born: Time| run.session().is_some_and(|session| state.released.has_used_before(session, born));
    log.born() > Some(run.started()) && log.born().is_some_and(was_left_before)
}

/// Whether the user went back to an earlier session, and its first turn is one that was typed there since.
fn lacks_history(run: &AgentRun, log: &FollowedLog, pairs: &[Pair]) -> bool {
    let is_first_turn_own = log.is_every_turn_unclaimed() && pairs.last().is_some_and(|earliest| earliest.turn == 0);
    is_first_turn_own && run.usage.has_switched() && !run.usage.is_fresh() && is_earlier_session(run, log)
}

fn is_earlier_session(run: &AgentRun, log: &FollowedLog) -> bool {
    log.born().is_some_and(|born| born < run.usage.entered_at() - WINDOW)
}

/// Whether an earlier prompt than the session's first was never logged, and no status of the agent's shows it to have
/// gone to a dialog.
fn has_lost_first_prompt(run: &AgentRun, log: &FollowedLog, pairs: &[Pair]) -> bool {
    let is_newborn = log.born_since(run.usage.entered_at());
    // Work at the time of a switch counts as a possible prompt too, although its turn may only be slow.
    let has_worked = run.unobserved.may_have_had_prompt() && !run.usage.has_switched();
    let may_have_worked = has_worked || run.status.activity().is_none();
    is_newborn && run.signal.has_unlogged_work() && may_have_worked && has_skipped_prompt(run, pairs)
}

/// Whether the agent has finished work that began with the log's birth, and the log has not even a header.
fn was_emptied_after_work(run: &AgentRun, log: &FollowedLog) -> bool {
    let began_work_at = run.lines.first_unanswered_at();
    let is_born_of_work = began_work_at.is_some_and(|at| log.born_since(at - EARLY));
    is_born_of_work && run.status.is(Activity::Finished) && !log.has_header() && !log.has_turns()
}

/// Whether a restored agent that has not taken input yet has only the turns that were read before its outage.
///
/// It may have added bookkeeping as it started. A turn that the outage cut off is then no sign of a cut.
fn is_as_before_outage(daemon: &DaemonTimes, pane: &Pane, run: &AgentRun, log: &FollowedLog) -> bool {
    let is_starting = daemon.last_start() < run.started() && !run.is_ready() && run.lines.is_empty();
    let last_turn = count_before_outage(pane, run).and_then(MessageCount::landmark);
    is_starting && !run.status.is_busy() && last_turn.is_some() && last_turn == log.last_turn()
}

/// Whether the agent opened an earlier session and ended, all before a daemon had read it. A power cut may leave zeros
/// in a file and keep its time.
fn was_never_seen_with_history(daemon: &DaemonTimes, pane: &Pane, run: &AgentRun, log: &FollowedLog) -> bool {
    let is_unknown = run.messages.landmark().is_none() && count_before_outage(pane, run).is_none();
    let entered = run.usage.entered_at();
    is_unknown && !run.is_here() && entered < daemon.last_start() && !log.born_since(entered)
}

/// Such a turn was written while nobody read the log, even if a jump of the clock has given the log an earlier date.
fn has_turn_typed_in_outage(daemon: &DaemonTimes, run: &AgentRun, pairs: &[Pair]) -> bool {
    pairs.iter().any(|pair| pair.has_same_text && run.lines.all()[pair.line].at < daemon.last_start())
}

/// Whether the agent may still be writing the session's first turn. Missing records are then a doubt only until
/// they come.
///
/// On a busy machine an agent creates its session seconds before it logs the prompt. A prompt that is typed during that
/// turn has no turn of its own either.
fn may_be_in_first_turn(state: &State, run: &AgentRun, log: &FollowedLog, pairs: &[Pair], unread_since: Time) -> bool {
    // The agent would have written nothing but records, and no other prompt than the one that was typed.
    let is_as_agent_wrote = if log.has_turns() { !pairs.is_empty() } else { !log.has_write_after_record() };
    // A session from before the daemon started has had time to be written and cut unseen.
    let is_young = log.born_since(unread_since.max(state.daemon.last_start()).max(state.now() - LATE));
    let has_ended_a_turn = log.unclaimed().iter().any(|turn| turn.outcome.is_some());
    // With a second prompt, the open turn may be that one's, and the records in between may have been cut.
    let is_as_born = log.born_since(log.modified() - EARLY);
    let is_only_turn = is_as_born || !log.has_turns() || run.lines.iter().filter(|line| line.is_prompt()).count() == 1;
    run.is_here() && is_as_agent_wrote && is_young && !has_ended_a_turn && is_only_turn && run.lines.awaits_turn()
}

/// Whether a prompt without a turn was typed before the first one whose text is in the log.
fn has_skipped_prompt(run: &AgentRun, pairs: &[Pair]) -> bool {
    let Some(earliest) = pairs.last() else { return false };
    earliest.has_same_text && run.lines.all()[..earliest.line].iter().any(TypedLine::is_prompt)
}

/// Doubts records of this run that were left unread for so long that something else has changed their file. They may
/// have been exchanged for others, which no count would show.
///
/// Call this once the turns of a first read are announced, since no end among them makes up for that.
pub(super) fn check_later_change(daemon: &DaemonTimes, pane: &Pane, run: &mut AgentRun, log: &FollowedLog) {
    if run.identity.evidence() == Some(Evidence::Manual) {
        return;
    }
    let since = run.unobserved.host_lost_at().unwrap_or(run.usage.entered_at());
    let is_own_record = log.changed_after_record().is_some_and(|recorded_at| recorded_at >= since - FILE_CLOCK_LAG);
    // An adopted agent may have been idle for hours, and have written bookkeeping, before its log was asked for.
    if (is_own_record && pane.shows_keys()) || has_lain_unread(daemon, run, log) {
        run.messages.note_possible_cut();
    }
}

/// Call this if a new daemon finds no new record of a turn in a bound log. Without keys, a write during the outage is all
/// that is left of a turn which was cut off again.
pub(super) fn check_write_in_outage(daemon: &DaemonTimes, pane: &Pane, run: &mut AgentRun, written_at: Time) {
    let was_written_unread = (daemon.last_outage() + EARLY..daemon.last_start()).contains(&written_at);
    if was_written_unread && !pane.shows_keys() && run.unobserved.may_have_had_prompt() {
        run.messages.note_possible_cut();
    }
}

/// Whether the run's records were read so late that nothing shows them to be the ones that it wrote.
fn has_lain_unread(daemon: &DaemonTimes, run: &AgentRun, log: &FollowedLog) -> bool {
    // A database has no time of its last change for one session.
    let is_record_last_write = !run.names_only_used_sessions() && !log.has_write_after_record();
    let limit = if is_record_last_write {
        UNCHANGED_LOG_READ_WITHIN
    } else if log.modified() < daemon.last_start() {
        0
    } else {
        LOG_READ_WITHIN
    };
    !run.agent().is_custom() && log.unread_for(unread_since(daemon, run)) > limit
}

/// An agent that outlives its host may go on writing. If its log has changed since, nothing says what it had when the
/// agent ended. If the agent has not ended and the log is no longer, its end was cut off.
fn was_cut_back_unobserved(pane: &Pane, run: &AgentRun, log: &FollowedLog) -> bool {
    // The log was read once more just after the host was lost, which may have taken a while in a shutdown.
    let (unread_since, count) = match pane.recovery.run_before_outage() {
        Some(before) if before.unobserved.may_outlive_host() => {
            (before.retired_at().map(|at| at + WINDOW), count_before_outage(pane, run))
        }
        _ => (run.unobserved.host_lost_at().map(|at| at + EARLY), Some(&run.messages)),
    };
    let (Some(unread_since), Some(count)) = (unread_since, count) else { return false };
    let has_changed_unobserved = (unread_since..=run.started()).contains(&log.modified());
    let has_ended_unobserved = run.unobserved.host_lost_at().is_none();
    has_changed_unobserved && (has_ended_unobserved || (count.has_read_as_far_as(log) && !run.saves_history_whole()))
}

/// What was known of the run's session before the pane went down, if it was in that session then.
pub(super) fn count_before_outage<'a>(pane: &'a Pane, run: &AgentRun) -> Option<&'a MessageCount> {
    let before = pane.recovery.run_before_outage()?;
    (before.session_at_stake() == run.session()).then_some(&before.messages)
}

/// What another pane knew of the run's session, if the log has changed since the run entered it.
///
/// What was cut before then is the other pane's loss alone, because this agent never loaded it.
fn count_in_other_pane<'a>(state: &'a State, run: &AgentRun, log: &FollowedLog) -> Option<&'a MessageCount> {
    if log.modified() < run.usage.entered_at() - EARLY {
        return None;
    }
    let other = state.panes.values().flat_map(Pane::runs).find(|other| other.session() == run.session())?;
    Some(&other.messages)
}

/// Doubts a session that must have had a turn and has none, whatever its file's time is.
pub(super) fn check_log_without_turns(state: &State, run: &mut AgentRun, log: &FollowedLog) {
    // An agent creates its log in order to write a record.
    if log.cursor().is_some_and(|cursor| cursor.offset == 0) && !log.was_read_at_birth() {
        run.unobserved.note_possible_prompt();
        run.messages.note_possible_cut();
    }
    let had_turn = run.session().is_some_and(|session| state.released.has_used_before(session, state.now()));
    if had_turn || was_emptied_after_work(run, log) || was_deleted_in_outage(&state.daemon, run, log) {
        run.usage.note_prompt();
        run.messages.note_possible_cut();
    }
    // No agent offers to switch to an earlier session that has no turn.
    if is_earlier_session(run, log) && run.usage.has_switched() && run.usage.has_prompt() && !run.lines.awaits_turn() {
        run.messages.note_possible_cut();
    }
}

/// Whether a session that gets its id with its first prompt is not there, and may have had that prompt in an outage.
fn was_deleted_in_outage(daemon: &DaemonTimes, run: &AgentRun, log: &FollowedLog) -> bool {
    let may_have_had_prompt = run.started() < daemon.last_start() && run.unobserved.may_have_had_prompt();
    run.names_only_used_sessions() && may_have_had_prompt && !run.is_at_work() && log.born().is_none()
}

/// No agent offers to resume a session without a turn, so one that has none has been emptied since.
fn was_emptied_after_resume(daemon: &DaemonTimes, pane: &Pane, run: &AgentRun, log: &FollowedLog) -> bool {
    let entered = run.usage.entered_at();
    let was_entry_seen =
        pane.shows_keys() && run.unobserved.host_lost_at().is_none() && entered > daemon.last_start() + STARTING;
    let was_resumed = log.born() < Some(entered - WINDOW);
    was_entry_seen && was_resumed && !log.has_turns() && log.modified() >= entered
}

/// Since when the agent may have been writing to this session while nobody read it.
fn unread_since(daemon: &DaemonTimes, run: &AgentRun) -> Time {
    if let Some(host_lost_at) = run.unobserved.host_lost_at() {
        return host_lost_at;
    }
    // A switch that a starting daemon finds may have been made at any time during the outage, or been cancelled.
    let daemon_started = daemon.last_start();
    let is_switch_found_at_start = run.usage.has_switched()
        && run.started() < daemon_started
        && (daemon.watched_until()..=daemon_started + STARTING).contains(&run.usage.entered_at());
    if is_switch_found_at_start { daemon.watched_until().max(run.started()) } else { run.usage.entered_at() }
}

/// A cut takes the end off a log. A typed prompt then has no turn, or some turn has no end.
fn check_unread_changes(
    daemon: &DaemonTimes,
    pane: &Pane,
    run: &mut AgentRun,
    log: &FollowedLog,
    pairs: &[Pair],
    unread_since: Time,
) {
    let turns = log.unclaimed();
    let is_newborn = log.born_since(unread_since);
    let first_own = if is_newborn {
        0
    } else if let Some(earliest) = pairs.last() {
        earliest.turn
    } else if run.unobserved.host_lost_at().is_some()
        && let Some(known_turns) = run.messages.landmark().and_then(|last| log.count_turns_up_to(last, usize::MAX))
    {
        // The last turn that was read may have gone on, and any later one was typed with keys that were not seen.
        known_turns - 1
    } else if run.unobserved.host_lost_at().is_some() || !pane.shows_keys() {
        // The last turn may have been typed with keys that were not seen.
        turns.len().saturating_sub(1)
    } else {
        turns.len()
    };
    let own_turns = &turns[first_own..];

    // Some agents write bookkeeping as they open a session, so a change without a turn needs a second sign.
    let has_changed_long_after_birth = is_newborn && log.born() < Some(log.modified() - LATE);
    let has_sign_of_work = run.status.is_at_work() || has_changed_long_after_birth;
    let lacks_turn = own_turns.is_empty() && (has_sign_of_work || daemon.last_start() > unread_since);

    // Without a daemon, only keys show how many turns there should be, and they say nothing of an earlier history.
    let has_unknown_history = !log.born_since(run.usage.entered_at())
        && run.messages.landmark().is_none()
        && count_before_outage(pane, run).is_none();
    let has_unwitnessed_turns = daemon.last_start() > unread_since && (!pane.shows_keys() || has_unknown_history);

    if lacks_typed_prompt(run, log, pairs) || lacks_turn || has_unwitnessed_turns || own_turns.iter().any(is_partial) {
        if has_sign_of_work {
            run.usage.note_prompt();
        }
        run.messages.note_possible_cut();
    } else if log.counter().is_open() {
        run.messages.await_end_of_turn();
    }
}

fn lacks_typed_prompt(run: &AgentRun, log: &FollowedLog, pairs: &[Pair]) -> bool {
    // A cut is a write, so a prompt that was typed after the last write was not cut.
    let could_be_logged = |line: &&TypedLine| line.is_prompt() && line.at <= log.modified() + FILE_CLOCK_LAG;
    let typed_prompts = run.lines.iter().filter(could_be_logged).count();
    let logged_prompts = pairs.iter().filter(|pair| log.unclaimed()[pair.turn].prompt.digest.is_some()).count();
    logged_prompts < typed_prompts
}

fn is_partial(turn: &SeenTurn) -> bool {
    let has_ended_without_prompt = turn.prompt.digest.is_none() && turn.outcome.is_some();
    turn.lacks_end || has_ended_without_prompt
}

/// If the session was born of a prompt that its first turn does not have, that prompt was cut before it was read.
pub(super) fn check_first_turn(run: &mut AgentRun, turns: &[SeenTurn], pairs: &[Pair]) {
    let Some(first_turn) = turns.first() else { return };
    let Some(born) = first_turn.born else { return };
    let Some(first) = pairs.iter().find(|pair| pair.turn == 0) else { return };
    let lines = run.lines.all();
    let typed_at = lines[first.line].at;
    // A line that was typed after the turn was written only seems to fit it, so that pair shows nothing.
    if typed_at <= born + FILE_CLOCK_LAG || typed_at > first_turn.at + FILE_CLOCK_LAG {
        return;
    }
    let gave_birth = |line: &TypedLine| line.is_prompt() && (line.at - FILE_CLOCK_LAG..=line.at + LATE).contains(&born);
    if lines[..first.line].iter().any(gave_birth) {
        run.messages.note_possible_cut();
    }
}
