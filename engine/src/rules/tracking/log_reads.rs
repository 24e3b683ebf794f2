//! Takes the driver's answers about a followed log: new records, or word that the log is lost.

use super::{cuts, folders, second_writer, signal, turns};
use crate::model::{Batch, Fact, Ignored, Outcome, Request, Rule, SessionFolder, SessionId, Time};
use crate::rules::restore::rival_scope;
use crate::state::{AgentRun, EARLY, LogNews, Pane, Step};

pub(crate) fn take_batch(step: &mut Step, batch: Batch) {
    let Some(log) = step.state.logs.get_mut(&batch.session) else { return step.ignore(Ignored::NotFollowed) };
    if !log.expects(&batch) {
        return step.ignore(Ignored::NotAsked);
    }
    let session = batch.session.clone();
    let attachment = batch.attachment;
    let has_grown = !batch.facts.is_empty();
    let has_end = batch.facts.iter().any(|fact| matches!(fact, Fact::End(_) | Fact::Halted(_)));
    let is_first_since_outage = !batch.live && log.cursor().is_some();
    let news = log.take_batch(batch, step.now);
    let owner = log.owner().cloned();
    let written_at = log.modified();

    if let Some(format) = &news.unsupported {
        if let Some(owner) = &owner {
            step.with_run(owner, |_, _, run| run.signal.note_unlogged_work());
        }
        take_loss(step, &session, attachment, &format!("{format} is not a format that paneward can read"));
    } else if let Some(owner) = &owner {
        step.with_run(owner, |step, pane, run| {
            // A turn must be copied even if it is not announced, as when its start was missed.
            if has_end {
                run.messages.copy.note_turn_end();
            }
            if is_first_since_outage && !has_grown {
                cuts::check_write_in_outage(&step.state.daemon, pane, run, written_at);
            }
            second_writer::note_write(run, written_at);
            tell_owner(step, pane, run, &news, has_grown);
        });
    } else {
        log.forget_old_turns();
        let folder = log.folder().clone();
        folders::mark_seekers_dirty(step, &folder);
    }
}

fn tell_owner(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, news: &LogNews, has_grown: bool) {
    run.messages.note_store_changed(has_grown, step.now);
    if let Some(successor) = &news.successor
        && let Some(binding) = run.identity.binding_mut()
    {
        binding.set_successor(Some(successor.clone()));
    }
    // On a first read, `cuts` looks at this instead. A custom agent's log never has a prompt.
    if news.lacks_first_prompt
        && !run.agent().is_custom()
        && run.identity.binding().is_some_and(|binding| binding.is_caught_up())
    {
        run.usage.note_prompt();
        run.messages.note_possible_cut();
    }
    let Some(outcome) = news.ended else { return };
    if news.is_end_logged {
        run.messages.note_logged_end();
    } else if outcome == Outcome::Interrupted {
        run.messages.note_unlogged_end();
    }
    let rule = if news.is_end_logged { Rule::TurnEndLogged } else { Rule::TurnEndImplied };
    turns::end_turn(step, pane, run, outcome, rule);
}

/// A log was cut, replaced or deleted, or cannot be read.
pub(crate) fn take_loss(step: &mut Step, session: &SessionId, attachment: Time, reason: &str) {
    let Some(log) = step.state.logs.get_mut(session) else { return step.ignore(Ignored::NotFollowed) };
    if !log.is_attached_as(attachment) {
        return step.ignore(Ignored::NotAsked);
    }
    log.note_lost(step.now);
    let owner = log.owner().cloned();
    let folder = log.folder().clone();
    let born = log.born();
    let is_main_session = !log.is_sub_agents();
    let is_log_in_turn = log.counter().is_open();

    step.request(Request::Unfollow(session.clone()));
    if let Some(watch) = step.state.folders.get_mut(&folder) {
        watch.note_lost_log(session, step.now);
    }
    match owner {
        Some(owner) => step.with_run(&owner, |step, pane, run| lose_bound_log(step, pane, run, is_log_in_turn, reason)),
        None => lose_candidate(step, &folder, born, is_main_session, reason),
    }
}

fn lose_bound_log(step: &mut Step, pane: &Pane, run: &mut AgentRun, is_log_in_turn: bool, reason: &str) {
    let is_unread = run.identity.binding().is_some_and(|binding| !binding.is_read());
    // A turn that began before the pane's host came back is not announced, and may be the agent's all the same.
    let may_have_worked = run.turns.is_open()
        || (is_log_in_turn && run.unobserved.has_missed_keys())
        || (is_unread && run.started() < step.state.daemon.last_start())
        || run.signal.has_unlogged_work()
        || run.status.is_at_work()
        || !pane.shows_keys()
        || pane.sends.has_prompt_on_its_way()
        || (run.lines.iter().any(|line| !line.is_command()) && !has_proof_of_every_line(run));
    run.messages.note_lost_log(may_have_worked, !run.saves_history_whole());
    run.unobserved.note_possible_prompt();
    if run.status.is_at_work() || !pane.shows_keys() || is_unread {
        run.usage.note_prompt();
    }
    run.signal.note_lost_bound_log(run.turns.is_open());
    run.turns.forget_open_turn();
    run.lines.retain(|line| !line.is_answered);
    signal::lose(step, pane, run, reason, Rule::SignalLogLost);
}

/// Whether the last line is the one that began the latest turn, so that none is queued, and the history has a proof.
fn has_proof_of_every_line(run: &AgentRun) -> bool {
    let last_line = run.lines.iter().rfind(|line| !line.is_command());
    run.messages.history.proof().is_some()
        && run.lines.unanswered().next().is_none()
        && last_line.is_some_and(|line| line.at == run.messages.last_turn_since())
}

/// The unreadable session may be that of any pane that was looking for one.
fn lose_candidate(step: &mut Step, folder: &SessionFolder, born: Option<Time>, is_main_session: bool, reason: &str) {
    for seeker in folders::seekers(step.state, folder) {
        step.with_run(&seeker, |step, pane, run| {
            let may_have_gone_there = !pane.shows_keys() && run.can_switch() && run.identity.claim().is_none();
            if (!run.identity.is_bound() && !run.is_untouched()) || (may_have_gone_there && is_main_session) {
                run.signal.note_lost_candidate();
            }
            if is_main_session {
                rival_scope::note_other_session(run, pane.shows_keys());
            }
            if is_main_session && born >= Some(run.usage.entered_at()) && run.identity.claim().is_none() {
                run.unobserved.note_possible_prompt();
            }
            let may_have_made_it = born.is_some_and(|born| run.lines.unanswered().any(|line| born >= line.at - EARLY));
            if may_have_made_it {
                signal::lose(step, pane, run, reason, Rule::SignalCandidateLost);
            }
        });
    }
}
