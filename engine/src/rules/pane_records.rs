//! Keeps a record of each pane outside the journal, and rebuilds panes from those records when the journal has lost
//! them.

use super::tracking::bindings;
use super::warnings::warn_once;
use super::{commands, holders};
use crate::model::{AgentKind, HolderId, PaneRecord, Request, Rule};
use crate::state::{AgentRun, Fallback, Life, MAX_PANES, MessageCount, Pane, SHELL_OUTLIVES, State, Step};

/// Has the driver store the pane's record, if what a restore would bring back has changed.
pub(crate) fn store_if_changed(step: &mut Step, pane: &mut Pane) {
    // A record that was found must be applied before it is overwritten.
    if pane.is_closed() || pane.records.has_found() {
        return;
    }
    let run = pane.run_to_restore();
    if pane.records.stored().is_some_and(|record| describes(record, pane.host.holder(), run)) {
        return;
    }
    let record = PaneRecord {
        pane: pane.name().clone(),
        holder: pane.host.holder().clone(),
        at: step.now,
        agent: run.map_or(AgentKind::Shell, AgentRun::agent),
        cwd: run.map_or(pane.host.cwd(), AgentRun::cwd).clone(),
        home: run.map(AgentRun::home).cloned(),
        session: run.and_then(AgentRun::session_at_stake).cloned(),
        untouched: run.is_some_and(AgentRun::is_untouched),
    };
    step.request(Request::Remember(Box::new(record.clone())));
    pane.records.note_stored(record);
}

fn describes(record: &PaneRecord, holder: &HolderId, run: Option<&AgentRun>) -> bool {
    if record.holder != *holder {
        return false;
    }
    let Some(run) = run else { return record.agent == AgentKind::Shell };
    record.agent == run.agent()
        && record.session.as_ref() == run.session_at_stake()
        && record.untouched == run.is_untouched()
        && record.cwd == *run.cwd()
}

/// What a starting daemon must report of a holder, if its files tell anything that the journal did not.
///
/// `stored` is the pane's own record, and `launched` makes one from the holder's latest launch record.
pub(crate) fn news_of(
    state: &State,
    holder: &HolderId,
    stored: Option<PaneRecord>,
    launched: impl FnOnce() -> Option<PaneRecord>,
) -> Option<PaneRecord> {
    if let Some(stored) = stored.map(|record| with_present_name(state, holder, record))
        && is_news(state, &stored)
    {
        let record = PaneRecord { holder: holder.clone(), ..stored };
        // A full disk may have kept the record of an agent from being written.
        if record.agent == AgentKind::Shell
            && state.daemon.has_found_damage()
            && let Some(launched) = launched()
            && may_have_missed_launch(&record, &launched)
        {
            return Some(PaneRecord { pane: record.pane, at: launched.at.max(record.at), ..launched });
        }
        return Some(record);
    }

    let Some(pane) = state.panes.values().find(|pane| pane.has_holder(holder)) else { return launched() };
    // The holder may have died between writing an agent's launch record and reporting that agent.
    let record = pane.records.stored()?;
    if !pane.was_lost() || !pane.inbox.is_empty() || record.agent != AgentKind::Shell {
        return None;
    }
    let launched = launched()?;
    if !may_have_missed_launch(record, &launched) {
        return None;
    }
    Some(PaneRecord { pane: pane.name().clone(), at: state.now(), ..launched })
}

/// The daemon may have died between journaling a new name and storing the record that has it.
fn with_present_name(state: &State, holder: &HolderId, record: PaneRecord) -> PaneRecord {
    match state.pane_with_holder(&record.pane, holder) {
        Some(pane) if record.pane.is_valid() => PaneRecord { pane: pane.clone(), ..record },
        _ => record,
    }
}

/// Whether a record of a shell is too old to say that the launched agent has left again.
fn may_have_missed_launch(shell: &PaneRecord, launched: &PaneRecord) -> bool {
    launched.agent != AgentKind::Shell && shell.at < launched.at + SHELL_OUTLIVES
}

fn is_news(state: &State, record: &PaneRecord) -> bool {
    let is_known = state.panes.get(&record.pane).is_some_and(|pane| pane.has_holder(&record.holder));
    !is_known || journal_may_lack(state, record)
}

fn journal_may_lack(state: &State, record: &PaneRecord) -> bool {
    record.at > state.daemon.last_outage() || state.daemon.has_found_damage()
}

/// Steps are missing from the journal. They may have shown another session, or a loss that a new count cannot.
pub(crate) fn note_damage(step: &mut Step) {
    step.state.daemon.note_damage(step.now);
    for pane in step.state.panes.values_mut() {
        for run in pane.runs_mut() {
            run.unobserved.note_damaged_record();
            if run.is_retired() && !run.ending.was_quit() {
                run.ending.note_possible_cut_off();
            }
        }
    }
}

/// Takes a record that a starting daemon has found. Its holder has died, or has sent all its reports.
pub(crate) fn take_found(step: &mut Step, record: PaneRecord) {
    if step.state.forgotten.contains(&record.holder) {
        // What is left of a damaged journal may close a pane that was never closed, or drop its latest holder.
        if !step.state.daemon.has_found_damage() {
            step.request(Request::Forget(record.holder));
            return;
        }
        step.state.forgotten.remove(&record.holder);
    }
    if !is_news(step.state, &record) {
        return;
    }
    let Some(namesake) = step.state.panes.get(&record.pane) else {
        add_pane(step, record);
        return;
    };

    // The journal may have lost the pane's return, and with it the holder that this record is of.
    let is_later_than_record = namesake.records.stored().is_none_or(|known| known.at < record.at);
    // This daemon may have stored the pane's record anew already.
    let is_later_than_run =
        step.state.daemon.has_found_damage() && namesake.run().is_some_and(|run| run.started() < record.at);
    let is_of_later_holder = namesake.inbox.has_ended() && (is_later_than_record || is_later_than_run);
    if namesake.has_holder(&record.holder) || is_of_later_holder {
        step.with_pane(&record.pane.clone(), |_, pane| pane.records.note_found(record));
        return;
    }

    // The record is of an earlier holder of the same pane. It matters only if that had a session of its own.
    let known_session = namesake.run_to_restore().and_then(AgentRun::session_at_stake);
    let had_other_work = match &record.session {
        Some(session) => Some(session) != known_session,
        None => record.agent != AgentKind::Shell && !record.untouched,
    };
    if had_other_work && journal_may_lack(step.state, &record) {
        add_pane(step, record);
    } else {
        holders::forget(step, record.holder);
    }
}

/// Adds a pane that the journal does not know. It gets a new name if its own is taken or unknown.
fn add_pane(step: &mut Step, record: PaneRecord) {
    if step.state.panes.len() >= MAX_PANES {
        warn_once(step, "a pane that the journal has lost is not brought back, as there are too many panes");
        return;
    }
    let is_name_usable = record.pane.is_valid() && !step.state.panes.contains_key(&record.pane);
    let wanted = is_name_usable.then(|| record.pane.clone());
    // The checks above leave no reason for a refusal.
    let Ok(name) = commands::name_pane(step.state, wanted, record.agent, &[]) else { return };

    step.state.panes.get_or_insert_with(name.clone(), || Pane::from_record(name.clone(), record));
    step.mark_dirty(name);
}

/// Corrects a known pane by a record that was found, once all of its holder's reports have been applied.
pub(crate) fn apply_found(step: &mut Step, pane: &mut Pane, record: &PaneRecord) {
    if *pane.host.holder() != record.holder {
        // That holder's own reports have shown that a later one took the pane over.
        if pane.is_running() || step.state.forgotten.contains(&record.holder) {
            return;
        }
        let earlier = pane.host.replace_holder(record.holder.clone());
        holders::forget(step, earlier);
        pane.inbox.correct_holder(record.holder.clone());
        if pane.is_closed() {
            pane.set_life(Life::Ending { exit: None, quit: false });
            pane.set_closing(false);
        }
    } else if pane.is_closed() {
        return;
    } else if let Life::Down { exit } = pane.life()
        && pane.records.take_may_be_finished_job()
        && record.agent == AgentKind::Shell
    {
        pane.set_life(Life::Ending { exit, quit: true });
        return;
    }

    let Some(mut run) = pane.take_run() else {
        add_recorded_run(pane, record);
        return;
    };
    // The journal may have lost the report of the next agent in a shell, which may be running still.
    if pane.is_running()
        && run.retired_at().is_some_and(|ended_at| ended_at < record.at)
        && record.agent != AgentKind::Shell
    {
        run.ending.note_possible_cut_off();
    }
    if run.agent() != record.agent && run.is_retired() {
        run = AgentRun::from_record(record).unwrap_or(run);
    } else {
        correct_run(step, pane, &mut run, record);
    }
    pane.put_run(run);
}

/// The journal shows a shell where the record may show an agent.
fn add_recorded_run(pane: &mut Pane, record: &PaneRecord) {
    let Some(mut run) = AgentRun::from_record(record) else { return };
    if !pane.is_running() {
        pane.put_run(run);
    } else if pane.departed_run().is_none() {
        // The report of that agent is lost, so it may be running still.
        run.ending.note_possible_cut_off();
        pane.remember_departed(run);
    }
}

fn correct_run(step: &mut Step, pane: &Pane, run: &mut AgentRun, record: &PaneRecord) {
    let has_other_session = record.session.is_some() && record.session.as_ref() != run.session_at_stake();
    let is_confirmed_by_process = pane.is_running() && run.has_live_clear_claim();
    if has_other_session && run.agent() == record.agent && !is_confirmed_by_process {
        if run.is_retired() {
            run.identity.take_binding();
        } else {
            bindings::withdraw(step, pane, run, "the journal has lost what came after", Rule::UnbindByRecord);
        }
        run.messages = MessageCount::default();
        run.identity.set_fallback(Fallback::from_record(record));
    }
    if !record.untouched {
        run.usage.note_prompt();
    }
    if !pane.is_running() {
        run.unobserved.note_damaged_record();
    }
}
