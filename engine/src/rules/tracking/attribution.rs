//! Which of a bound log's turns are the pane's own, rather than history or a stranger's.

use super::matching::{Pair, align, align_as_of, total_score};
use super::{bindings, cuts, reasons, second_writer};
use crate::model::{Evidence, Millis, PassedOver, Rule, SessionFolder, Time};
use crate::state::{
    AgentRun, Binding, EARLY, FolderWatch, FollowedLog, MessageCount, Pane, Presence, SeenTurn, State, Step, TypedLine,
    WINDOW,
};

/// On a busy machine, an agent may take this long to name the session that its prompt has created. A user takes longer
/// to open one that another program has created.
pub(super) const NAMING_DELAY: Millis = 5_000;

/// Whether a log's new turns may be announced now.
#[derive(PartialEq)]
pub(super) enum Attribution {
    Decided,
    /// A key or a record that would settle it may still be on its way.
    MustWait,
}

/// Whether the agent is at work on something other than a line that waits for its turn.
fn works_unprompted(run: &AgentRun) -> bool {
    run.status.is_busy() && !run.lines.awaits_turn()
}

/// Whether the log was written after the agent's end, so that somebody else may have gone on there.
pub(super) fn is_written_after_end(run: &AgentRun, log: &FollowedLog) -> bool {
    matches!(run.presence(), Presence::Gone { at, .. } if log.modified() > at + EARLY)
}

/// How many of the log's unclaimed turns, from the first, may be the run's own.
pub(super) fn count_own_turns(run: &AgentRun, log: &FollowedLog, is_newborn: bool) -> usize {
    let turns = log.unclaimed();
    if !is_written_after_end(run, log) {
        return turns.len();
    }
    // The run's turns end where its lines fit them best. Of equal fits, the fewest turns are taken.
    let lines = run.lines.all();
    let mut best_count = 0;
    let mut best_fit = None;
    for count in 1..=turns.len() {
        let pairs = align(lines, &turns[..count], is_newborn);
        let Some(latest) = pairs.first() else { continue };
        let was_typed_here = latest.has_same_text || !lines[latest.line].is_answered;
        let fit = Some((total_score(&pairs), pairs.len()));
        if was_typed_here && fit > best_fit {
            best_count = count;
            best_fit = fit;
        }
    }
    best_count
}

/// On the first read of a bound log: drops the turns that came before this pane's, so that they are not announced.
pub(super) fn drop_history(step: &mut Step, pane: &Pane, run: &mut AgentRun, log: &mut FollowedLog) -> Attribution {
    let Some(binding) = run.identity.binding() else { return Attribution::MustWait };
    let pairs = pair_first_read(pane, run, binding, log, step.now);
    if must_wait_for_first_key(pane, run, binding, log, &pairs) {
        return Attribution::MustWait;
    }
    let mut history = count_history(pane, run, binding, log, &pairs);

    if let Some(binding) = run.identity.binding_mut() {
        binding.note_caught_up();
    }
    if !log.is_reattached() {
        weigh_first_prompt(step.state, pane, run, log, &pairs, history);
    }
    cuts::check_first_read(step.state, pane, run, log, &pairs);
    if let Some(last_turn) = cuts::count_before_outage(pane, run).and_then(MessageCount::landmark) {
        second_writer::check_turns_during_outage(run, log, last_turn, history);
    }

    // Holders send their keys again after damage to the journal, and the lost steps will have announced those turns.
    let damaged_at = step.state.daemon.records_damaged_at();
    let was_announced =
        |pair: &&Pair| run.lines.all()[pair.line].at <= damaged_at && log.unclaimed()[pair.turn].outcome.is_some();
    if !log.is_reattached()
        && let Some(latest) = pairs.iter().find(was_announced)
    {
        history = history.max(latest.turn + 1);
        run.lines.drop_oldest(latest.line + 1);
        step.pass_over(pane, run, history, || PassedOver::LostWithJournal);
    } else {
        step.pass_over(pane, run, history, || reasons::of_history(pane, run, log, &pairs));
    }
    log.take_unclaimed(history);
    Attribution::Decided
}

/// Pairs the run's lines with those turns of a first read that have not been announced before.
fn pair_first_read(pane: &Pane, run: &AgentRun, binding: &Binding, log: &FollowedLog, now: Time) -> Vec<Pair> {
    let lines = run.lines.all();
    let is_newborn = log.born_since(run.usage.entered_at());
    let mut pairs = align(lines, log.unclaimed(), is_newborn);
    if pairs.first().is_none_or(|latest| !latest.has_same_text) {
        // The report of the latest turn's Enter may be yet to come.
        let without_latest = align_as_of(lines, log.unclaimed(), is_newborn, now);
        if pairs.is_empty() || total_score(&without_latest).text > total_score(&pairs).text {
            pairs = without_latest;
        }
    }
    if log.is_reattached() {
        // A log that is read anew has turns that were announced, so it is not enough that a line could have started
        // one.
        let is_new =
            |pair: &&Pair| pair.has_same_text || (!binding.has_had_turn() && log.born_since(lines[pair.line].at));
        pairs.truncate(pairs.iter().take_while(is_new).count());
    } else if let Some(last_read) = run.messages.landmark().or_else(|| cuts::count_before_outage(pane, run)?.landmark())
        && log.is_every_turn_unclaimed()
        && let Some(known_turns) = log.count_turns_up_to(last_read, usize::MAX)
    {
        // The pane was in this session before, and a turn of that time cannot be the answer to a later line.
        let is_same_process = run.messages.landmark().is_some();
        let may_go_on = |turn: usize| is_same_process && log.unclaimed()[turn].outcome.is_none();
        // The earlier run's last read may have come so late that it saw the session which a later line made.
        let gave_birth = |pair: &Pair| pair.has_same_text && log.born_since(lines[pair.line].at);
        pairs.retain(|pair| pair.turn >= known_turns || may_go_on(pair.turn) || (is_same_process && gave_birth(pair)));
    }
    pairs
}

/// An agent may name its new session before the Enter that made it is reported. Its first turn is then no history.
fn must_wait_for_first_key(pane: &Pane, run: &AgentRun, binding: &Binding, log: &FollowedLog, pairs: &[Pair]) -> bool {
    let entered = run.usage.entered_at();
    let was_resumed = binding.evidence() == Evidence::Assigned && log.born() <= Some(entered);
    let is_named_late = binding.is_named() && log.born_since(entered) && !was_resumed && !binding.is_from_birth();
    let may_hear_key = pane.shows_keys() && run.is_here() && log.first_key_due() > Some(pane.reads.checked_until());

    let turn_count = log.unclaimed().len();
    let is_latest_turn_typed = pairs.first().is_some_and(|pair| pair.has_same_text && pair.turn + 1 == turn_count);
    let is_explained = pairs.len() == turn_count || is_latest_turn_typed;
    is_named_late && may_hear_key && !is_explained
}

/// How many of the log's turns came before this pane's.
fn count_history(pane: &Pane, run: &AgentRun, binding: &Binding, log: &FollowedLog, pairs: &[Pair]) -> usize {
    if binding.is_from_birth() && log.born_since(run.usage.entered_at()) {
        return 0;
    }
    if let Some(earliest) = pairs.last() {
        return earliest.turn;
    }
    if !pane.shows_keys() && !log.is_reattached() && was_named_at_birth(run, binding, log) && log.unclaimed().len() == 1
    {
        return 0;
    }
    // No line explains any turn, but the agent may be in the last one right now.
    let may_be_in_last_turn = if log.is_reattached() {
        run.signal.was_lost_in_turn() && works_unprompted(run)
    } else {
        // A session that was put back from its copy is new on disk too, but is not entered fresh.
        let is_new = run.usage.is_fresh() && log.born_since(run.usage.entered_at());
        let may_be_starting = run.reports_work_late() && binding.is_named() && is_new && log.unclaimed().len() == 1;
        binding.evidence() == Evidence::Manual || works_unprompted(run) || may_be_starting
    };
    let is_in_last_turn = may_be_in_last_turn && log.counter().is_open() && log.modified() >= run.usage.entered_at();
    log.unclaimed().len().saturating_sub(is_in_last_turn.into())
}

/// Whether the agent went from a screen without a session to one that had only just been created.
///
/// A fork is new too, but its agent goes there straight from the original.
fn was_named_at_birth(run: &AgentRun, binding: &Binding, log: &FollowedLog) -> bool {
    let entered = run.usage.entered_at();
    let was_without_session = run.usage.is_fresh() && entered + EARLY <= binding.since();
    let is_just_born = log.born_since(entered) && log.born_since(binding.since() - NAMING_DELAY);
    run.reports_work_late() && binding.evidence() == Evidence::Process && was_without_session && is_just_born
}

/// Looks for flaws in a binding that rests on one prompt, since a stranger may have typed the same text.
///
/// `history` is the number of turns before the first that was matched.
fn weigh_first_prompt(
    state: &State,
    pane: &Pane,
    run: &mut AgentRun,
    log: &FollowedLog,
    pairs: &[Pair],
    history: usize,
) {
    let Some(earliest) = pairs.last() else { return };
    let has_second_match = pairs.iter().filter(|pair| pair.has_same_text).count() > 1;
    if run.identity.evidence() != Some(Evidence::Prompt) || run.identity.has_several_open() || has_second_match {
        return;
    }
    // An agent that started fresh cannot be in a session with earlier turns, nor in a second session.
    let started_fresh = run.usage.is_first_and_fresh() && pane.shows_keys();
    let entered = run.usage.entered_at();
    let contradicts_fresh_start = history > 0 || !log.born_since(entered) || entered > run.started();

    let typed_at = run.lines.all()[earliest.line].at;
    // An agent that has ended may have had no time to make a session of its own, so the birth must fit closely.
    let delay = if run.is_here() { WINDOW } else { EARLY };
    let was_born_of_enter = log.born_since(typed_at) && log.born() <= Some(typed_at + delay);

    // The pane's own session may be one that could not be read, or one that an earlier prompt is slow to create.
    let has_earlier_prompt = run.lines.all()[..earliest.line].iter().any(TypedLine::is_prompt);
    let may_have_own_session = run.signal.may_have_lost_turn() || (has_earlier_prompt && !was_born_of_enter);

    // Nothing shows what was typed in a pane without keys, or outside the panes, so it may have been the same text.
    let has_outsider = state.folder_watch_of(run).is_some_and(FolderWatch::has_outsider);
    let has_keyless_creator = has_outsider
        || log
            .possible_creators()
            .iter()
            .any(|other| other != pane.name() && state.panes.get(other).is_none_or(|other| !other.shows_keys()));

    let is_doubtful = (started_fresh && (contradicts_fresh_start || may_have_own_session))
        || (run.signal.may_have_lost_turn() && !was_born_of_enter);

    let Some(binding) = run.identity.binding_mut() else { return };
    if is_doubtful {
        binding.set_doubtful(true);
    }
    if !was_born_of_enter || !log.was_read_at_birth() || has_keyless_creator {
        binding.note_bad_fit(typed_at);
    }
}

/// Doubts a binding that rests on a prompt, if the pane's later prompts reach no turn there and somebody else's do.
pub(super) fn test_prompt_binding(run: &mut AgentRun, log: &FollowedLog) {
    let has_strange_turns = run.signal.has_unlogged_work() && !log.unclaimed().is_empty();
    if run.identity.evidence() != Some(Evidence::Prompt) || !has_strange_turns {
        return;
    }
    let pairs = align(run.lines.all(), log.unclaimed(), false);
    if !pairs.iter().any(|pair| pair.has_same_text)
        && let Some(binding) = run.identity.binding_mut()
    {
        binding.set_doubtful(true);
    }
}

/// Tests an inferred binding against the log's new turns. Their text confirms it, and a turn that nobody typed here
/// ends it.
pub(super) fn test_inference(step: &mut Step, pane: &Pane, run: &mut AgentRun, log: &FollowedLog) -> Attribution {
    let is_inferred = run.identity.evidence().is_some_and(Evidence::is_inferred);
    if !is_inferred || !pane.shows_keys() || is_written_after_end(run, log) {
        return Attribution::Decided;
    }
    if log.prompt_record_due() > Some(pane.reads.checked_until()) {
        return Attribution::MustWait;
    }

    let turns = log.unclaimed();
    let prompted_turns = turns.iter().filter(|turn| !turn.prompt.automatic).count();
    let pairs = align(run.lines.all(), turns, log.born_since(run.usage.entered_at()));
    // An agent that is at work may have had a prompt queued with a key other than Enter.
    let is_explained = pairs.len() >= prompted_turns || works_unprompted(run);
    let Some(binding) = run.identity.binding_mut() else { return Attribution::Decided };
    if !is_explained {
        binding.plan_withdrawal(step.now + EARLY);
        return Attribution::MustWait;
    }
    binding.cancel_withdrawal();

    let was_typed_only_here = |turn: &SeenTurn| {
        // After an outage, the session that a line really went to may be yet to be read.
        let is_heard_in_time = |line: &TypedLine| line.submit.digest == turn.prompt.digest && !line.was_heard_late;
        let was_typed_here = turn.prompt.digest.is_some() && run.lines.iter().any(is_heard_in_time);
        was_typed_here && !has_other_pane_typed(step.state, log.folder(), turn)
    };
    if turns.iter().any(was_typed_only_here)
        && let Some(session) = run.session()
    {
        let why = step.cite(Rule::BindConfirmed, || reasons::of_pairs(pane, run.lines.all(), session, turns, &pairs));
        bindings::confirm(step, pane, run, Evidence::Prompt, why);
    }
    Attribution::Decided
}

fn has_typed(run: &AgentRun, turn: &SeenTurn) -> bool {
    run.lines.iter().any(|line| line.submit.digest == turn.prompt.digest)
}

fn has_other_pane_typed(state: &State, folder: &SessionFolder, turn: &SeenTurn) -> bool {
    let Some(watch) = state.folders.get(folder) else { return false };
    state.runs_in(watch).any(|other| has_typed(other, turn))
}
