//! Announces the start and end of a pane's turns. A turn ends only on the agent's word or its death: silence causes a
//! read, never an end.

use super::attribution::{self, Attribution};
use super::continuation::{self, CopiedTurns};
use super::matching::{Pair, align};
use super::{cuts, launch, reasons, second_writer, sent_turns, signal};
use crate::model::{
    Activity, Cause, DecisionKind, Millis, Outcome, PaneFact, PassedOver, Rule, SessionFact, Time, Why,
};
use crate::state::{
    AgentRun, FILE_CLOCK_LAG, FollowedLog, LATE, OpenTurn, Pane, Reading, SeenTurn, Step, TurnStart, TypedLine, WINDOW,
};

/// How long the log may lag behind the agent's report that it is idle.
pub(super) const IDLE_GRACE: Millis = 2_000;
/// The same, where no end record will come and the log shows an answer. An agent may be idle for a moment between a
/// reply and its tool calls.
const SHORT_IDLE_GRACE: Millis = 300;

/// Announces whatever the bound log and the agent's status show that is new.
pub(super) fn advance(step: &mut Step, pane: &mut Pane, run: &mut AgentRun) {
    if let Some(session) = run.session()
        && let Some(mut loan) = step.state.logs.lend(session)
    {
        let log = &mut *loan.value;
        match log.reading() {
            Reading::Following | Reading::FromEnd => take_turns(step, pane, run, log),
            Reading::Lost { retry } if pane.reads.has_passed(retry) => {
                log.restart(step.now);
                if let Some(request) = log.follow_request(&loan.key) {
                    step.request(request);
                }
                if let Some(binding) = run.identity.binding_mut() {
                    binding.note_reread();
                }
            }
            Reading::Lost { .. } | Reading::Starting => {}
        }
        step.state.logs.take_back(loan);
    }
    if run.logs_dialogs() {
        follow_logged_dialog(step, pane, run);
    }
    follow_status(step, pane, run);
}

/// Gives the agent a status for as long as its log shows a dialog in the open turn.
fn follow_logged_dialog(step: &mut Step, pane: &Pane, run: &mut AgentRun) {
    let is_asking =
        step.state.bound_log(run).is_some_and(|log| log.counter().is_asking() && log.unclaimed().is_empty());
    if is_asking && run.turns.is_open() {
        run.status.note_activity(Activity::Blocked, step.now);
    } else if run.status.is(Activity::Blocked) {
        run.status.forget_activity();
        if run.turns.set_blocked(false) {
            step.decide(pane.name(), DecisionKind::TurnResumed, Rule::TurnFollowsStatus);
        }
    }
}

/// Announces when the open turn is blocked by a dialog, and when it goes on.
fn follow_status(step: &mut Step, pane: &Pane, run: &mut AgentRun) {
    // Going idle after a dialog is a refusal. The turn does not resume, and its end follows.
    if !run.status.is_busy() {
        return;
    }
    run.turns.mark_open_turn_as_own();
    let is_blocked = run.status.is(Activity::Blocked);
    if run.turns.set_blocked(is_blocked) {
        let kind = if is_blocked { DecisionKind::TurnBlocked } else { DecisionKind::TurnResumed };
        step.decide(pane.name(), kind, Rule::TurnFollowsStatus);
    }
}

/// Announces the log's new turns, as far as they are this pane's.
fn take_turns(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, log: &mut FollowedLog) {
    let Some(binding) = run.identity.binding_mut() else { return };
    binding.note_read(log.has_turns());
    let is_first_read = !binding.is_caught_up() && (log.has_content() || log.is_reattached());
    if log.has_turns() {
        run.usage.note_prompt();
    } else {
        cuts::check_log_without_turns(step.state, run, log);
    }

    let attribution = if is_first_read {
        drop_earlier_turns(step, pane, run, log)
    } else {
        attribution::test_inference(step, pane, run, log)
    };
    if attribution == Attribution::MustWait {
        return;
    }
    // What a log that is read anew had before has a proof, or is in doubt already.
    let was_unread = is_first_read && !log.is_reattached();
    run.messages.update_landmark(log);
    if pane.shows_keys() {
        attribution::test_prompt_binding(run, log);
    }
    let has_new_turn = !log.unclaimed().is_empty();
    // A history that was saved before its log was read anew may have been replaced along with that log.
    let stays_in_doubt = log.is_reattached() && run.messages.is_inconclusive();
    if log.is_reattached() || (has_new_turn && !run.signal.misses_ends()) {
        log.note_good_read();
        signal::regain(step, pane, run, Rule::SignalLogRead);
    }

    if has_new_turn {
        take_new_turns(step, pane, run, log);
    }
    if stays_in_doubt {
        run.messages.note_possible_cut();
    }
    if was_unread {
        cuts::check_later_change(&step.state.daemon, pane, run, log);
    }
    mark_lines_answered(run, log);
    if pane.reads.has_passed(unlogged_end_due(run, log)) {
        end_unlogged_turn(step, pane, run, log);
    }
}

/// On the first read of a bound log: drops the turns that are history, or that were announced under an earlier id.
fn drop_earlier_turns(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, log: &mut FollowedLog) -> Attribution {
    match continuation::drop_copied_turns(pane, run, log) {
        None => {
            launch::take_history(step, pane, run, log);
            attribution::drop_history(step, pane, run, log)
        }
        Some(CopiedTurns::Incomplete) => Attribution::MustWait,
        Some(CopiedTurns::Dropped(outcome)) => {
            if let Some(outcome) = outcome {
                let why = step.cite(Rule::TurnEndLogged, || reasons::of_session(run, SessionFact::Records));
                end_turn(step, pane, run, outcome, why);
            }
            Attribution::Decided
        }
    }
}

/// Announces the unclaimed turns that are the run's own, and drops those that are known to be another program's.
fn take_new_turns(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, log: &mut FollowedLog) {
    let is_newborn = log.born_since(run.usage.entered_at());
    let pairs = align(run.lines.all(), log.unclaimed(), is_newborn);
    let foreign_count = second_writer::count_foreign_turns(pane, run, log.unclaimed(), &pairs);
    if foreign_count > 0 && !pane.reads.has_passed(second_writer::status_due(pane, run, log)) {
        return;
    }

    let own_count = attribution::count_own_turns(run, log, is_newborn).min(log.unclaimed().len() - foreign_count);
    let own_turns = log.take_unclaimed(own_count);
    announce_turns(step, pane, run, log, own_turns);
    if foreign_count > 0 {
        step.pass_over(pane, run, foreign_count, || PassedOver::OtherWriter);
        log.take_unclaimed(log.unclaimed().len());
        second_writer::note_last_writer(run, true);
        note_turn_of_somebody_else(run);
    } else if log.unclaimed().iter().any(|turn| turn.is_branch) {
        // These were written after the agent's end.
        second_writer::note_last_writer(run, true);
    }
}

/// The messages of somebody else's turn do not make up for a loss.
fn note_turn_of_somebody_else(run: &mut AgentRun) {
    if run.messages.has_lost_messages() || run.messages.has_newly_hidden_messages() {
        run.messages.note_possible_cut();
    }
}

fn announce_turns(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, log: &FollowedLog, turns: Vec<SeenTurn>) {
    let pairs = align(run.lines.all(), &turns, log.born_since(run.usage.entered_at()));
    cuts::check_first_turn(run, &turns, &pairs);
    note_matching_text(run, &pairs);
    let sent = sent_turns::find(pane, run, &turns, &pairs);

    let turn_count = turns.len();
    for (index, turn) in turns.into_iter().enumerate() {
        let line = pairs.iter().find(|pair| pair.turn == index).map(|pair| run.lines.all()[pair.line].clone());
        let is_latest = index + 1 == turn_count;
        begin_turn(step, pane, run, &turn, line.as_ref(), is_latest);
        pane.ended_turns.note_start(sent_turns::position(run, log, turn_count - index - 1, turn.prompt.digest.clone()));

        if let Some((sent_index, sent_turn)) = &sent
            && *sent_index == index
        {
            let seq = pane.ended_turns.next_seq();
            sent_turns::note_taken(step, pane, sent_turn, sent_turn.position(run, log), seq);
        }
        if let Some(outcome) = turn.outcome {
            let rule = if turn.lacks_end { Rule::TurnEndImplied } else { Rule::TurnEndLogged };
            let facts = [SessionFact::TurnStart(turn.at), SessionFact::TurnEnd(turn.at)];
            let why = step.cite(rule, || facts.into_iter().filter_map(|fact| reasons::of_session(run, fact)));
            end_turn(step, pane, run, outcome, why);
        }
        run.turns.set_unexplained_turn(if line.is_none() { Some(turn) } else { None });
    }
    if let Some(latest) = pairs.first() {
        run.lines.drop_oldest(latest.line + 1);
    }
}

fn note_matching_text(run: &mut AgentRun, pairs: &[Pair]) {
    let Some(latest_match) = pairs.iter().find(|pair| pair.has_same_text) else { return };
    let Some(binding) = run.identity.binding_mut() else { return };
    binding.note_match(run.lines.all()[latest_match.line].at);
    // A second prompt in the same session is no coincidence.
    if binding.has_had_turn() {
        binding.clear_doubt();
    }
}

/// `line` is the one that started the turn, if any did. `is_latest` says that no later turn was read along with it.
fn begin_turn(
    step: &mut Step,
    pane: &mut Pane,
    run: &mut AgentRun,
    turn: &SeenTurn,
    line: Option<&TypedLine>,
    is_latest: bool,
) {
    pane.sends.abandon_turns_after(pane.ended_turns.count());

    if line.is_none() && pane.shows_keys() {
        note_turn_of_somebody_else(run);
    }
    launch::take_turn(step, pane, run, turn, line);
    second_writer::note_announced_turn(pane, run, turn, line.is_some());
    let typed_at = line.map(|line| line.at);
    let has_logged_prompt = turn.prompt.digest.is_some() && !turn.prompt.automatic;
    run.messages.note_turn_start(TurnStart {
        typed_at,
        written_after: (turn.is_dated && is_latest).then_some(turn.at - WINDOW),
        has_prompt: has_logged_prompt || run.agent().is_custom() || line.is_some_and(TypedLine::is_prompt),
    });

    let since = typed_at.unwrap_or(turn.at);
    run.turns.begin(OpenTurn { since, announced: step.now, is_own: line.is_some(), is_blocked: false });
    // Where no line was ever submitted, the turn is a second writer's.
    if run.usage.has_submit()
        && let Some(binding) = run.identity.binding_mut()
    {
        binding.note_turn();
        // A turn after the record of a move shows that the agent has stayed.
        if binding.successor().is_some_and(|successor| successor.named_at < typed_at) {
            binding.set_successor(None);
        }
    }
    let why = step.cite(if line.is_some() { Rule::TurnTyped } else { Rule::TurnUntyped }, || {
        let typed = line.map(|line| reasons::line(pane.name(), line));
        typed.into_iter().chain(reasons::of_session(run, SessionFact::TurnStart(turn.at)))
    });
    step.decide(pane.name(), DecisionKind::TurnBegan, why);
}

/// Lines that were followed by activity in the bound log have steered a turn, or are queued for one.
fn mark_lines_answered(run: &mut AgentRun, log: &FollowedLog) {
    let is_named = run.identity.binding().is_some_and(|binding| binding.is_named());
    let is_strangers_turn = !is_named && run.turns.unexplained_turn().is_some_and(|turn| turn.prompt.exact);
    let active_until = if run.turns.is_open() { Time::NEVER } else { log.active() };
    let awaited_turn = run.lines.awaits_turn();
    run.lines.note_log_activity(active_until, is_strangers_turn);
    // The activity may have been an earlier line's, with this prompt's turn yet to come.
    if awaited_turn && !run.lines.awaits_turn() && !run.turns.is_open() {
        run.messages.copy.expect_unawaited_turn();
    }
}

/// When the open turn counts as over although its log has no end record.
pub(crate) fn unlogged_end_due(run: &AgentRun, log: &FollowedLog) -> Option<Time> {
    let turn = run.turns.open_turn()?;
    let idle_since = idle_since(run, turn, log)?;
    // A turn that has moved to another process is taken up there only once that has started.
    let is_moving = run.identity.binding().is_some_and(|binding| binding.successor().is_some());
    let may_be_starting =
        run.reports_work_late() && idle_since < turn.since && log.counter().outcome_so_far().is_none();
    let is_log_complete = !run.logs_turn_ends() && log.counter().is_answered();
    let has_come_to_rest = run.status.is_at_rest() && idle_since >= turn.since;
    let grace = if is_moving || may_be_starting {
        LATE
    } else if is_log_complete && has_come_to_rest {
        SHORT_IDLE_GRACE
    } else {
        IDLE_GRACE
    };
    Some(idle_since.max(turn.announced).max(log.active()) + grace)
}

/// Since when the agent has shown, in some other way than by an end record, that it is done with the turn.
fn idle_since(run: &AgentRun, turn: &OpenTurn, log: &FollowedLog) -> Option<Time> {
    if let Some(since) = run.status.since() {
        // This agent's being idle says nothing about an unanswered turn that a second writer may be running.
        let is_done = run.status.is_at_rest() && (turn.is_own || log.counter().outcome_so_far().is_some());
        return is_done.then_some(since);
    }
    if log.counter().answer_may_be_last() {
        return Some(log.active());
    }
    // Two presses of Ctrl-C abandon a tool, and an agent without a status says so only by saving its history.
    let [first_press, second_press] = run.turns.interrupts();
    let saved = log.saved()?;
    (first_press >= turn.since && saved >= second_press - FILE_CLOCK_LAG).then_some(saved)
}

fn end_unlogged_turn(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, log: &mut FollowedLog) {
    let outcome = log.end_open_turn().unwrap_or(Outcome::Interrupted);
    // The agent says that it finished and the log shows no answer, so the log's format is not understood.
    if outcome == Outcome::Interrupted && run.status.is(Activity::Finished) {
        let reason = format!("{} finished a turn, and its log shows no end", signal::describe_agent(run, Some(log)));
        run.turns.forget_open_turn();
        run.signal.note_missing_end();
        // The end may also have been cut, which later turns do not make up for.
        run.messages.note_possible_cut();
        signal::lose(step, pane, run, &reason, Rule::SignalNoEnd);
    } else {
        let why = step.cite(Rule::TurnEndAtRest, || reasons::of_session(run, SessionFact::Records));
        end_turn(step, pane, run, outcome, why);
        run.messages.note_end_without_record(run.saves_history_whole());
    }
}

/// The agent has switched session. A turn that it left unanswered may run on unseen, so that gets no end.
pub(super) fn abandon_turn(step: &mut Step, pane: &mut Pane, run: &mut AgentRun) {
    if step.state.bound_log(run).is_some_and(|log| log.counter().is_answered()) {
        cut_off_turn(step, pane, run, Rule::TurnEndOnLeaving);
    }
    run.turns.forget_open_turn();
}

/// The agent has ended, so an open turn will get no end record.
pub(crate) fn cut_off_turn(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, rule: Rule) {
    let outcome = match step.state.bound_log_mut(run) {
        // If the log has later turns, its open turn is somebody else's.
        Some(log) if log.unclaimed().is_empty() => log.cut_off_open_turn(),
        _ => None,
    };
    end_turn(step, pane, run, outcome.unwrap_or(Outcome::Interrupted), rule);
}

/// Announces the end of the open turn, if there is one.
pub(super) fn end_turn(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, outcome: Outcome, why: impl Into<Why>) {
    let Some(turn) = run.turns.end() else { return };
    let why = step.cite(why, || [Cause::Pane(pane.name().clone(), PaneFact::TurnStart)]);
    step.decide(pane.name(), DecisionKind::TurnEnded { seq: pane.ended_turns.next_seq(), outcome }, why);
    pane.ended_turns.add(step.state.decided(), step.now, outcome, run.session());
    pane.focus.note_turn_end(step.now);

    let is_saved_whole = run.saves_history_whole() && (turn.is_own || !pane.shows_keys());
    let was_in_doubt = run.messages.may_have_lost_messages();
    // A prompt and its reply are two messages, but may share a line of a custom agent's transcript.
    let least_messages = if run.agent().is_custom() { 1 } else { 2 };
    run.messages.note_turn_end(outcome, is_saved_whole, least_messages);
    // Without keys, the history that was saved may be another agent's.
    if is_saved_whole && !turn.is_own && was_in_doubt {
        run.messages.note_possible_cut();
    }
    if run.signal.note_turn_end(outcome) {
        signal::regain(step, pane, run, Rule::SignalEndLogged);
    }
}
