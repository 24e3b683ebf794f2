//! Applies one report of a pane's host.

use super::{arrival, departure, quitting, retirement};
use crate::model::{
    Activity, DecisionKind, Exit, HolderId, HostEvent, Key, Location, Millis, Report, Request, Rule, Submit, Time,
};
use crate::rules::restore::proof;
use crate::rules::tracking::{claims, keys, switching};
use crate::rules::{holders, parking, polling, sending};
use crate::state::{Life, Pane, REMEMBERED_FOR, SHELL_OUTLIVES, Step};

pub(super) fn apply(step: &mut Step, pane: &mut Pane, event: HostEvent) {
    let at = event.at;
    match event.report {
        Report::Started { pid, cwd, shows_keys } => start(step, pane, event.holder, pid, cwd, shows_keys),
        Report::Occupied(occupancy) => {
            pane.recovery.note_use();
            arrival::take_agent(step, pane, occupancy, at);
        }
        Report::Key(key) => {
            pane.recovery.note_use();
            take_key(step, pane, key, at);
        }
        Report::Status(activity) => take_status(step, pane, activity, at),
        Report::Ready => {
            if let Some(run) = pane.active_run_mut() {
                run.status.note_ready(at);
            }
        }
        Report::InterfaceUp => {
            if let Some(run) = pane.active_run_mut() {
                run.status.note_interface(at);
            }
        }
        Report::WorkShown => {
            if let Some(run) = pane.active_run_mut() {
                keys::take_shown_work(run, at);
            }
        }
        Report::Output => take_output(step, pane, at),
        Report::Typed { ticket, is_typed } => sending::take_hosts_answer(step, pane, ticket, is_typed, at),
        Report::Attention(attention) => {
            pane.focus.note_attention(attention);
            step.request(pane.show_request());
        }
        Report::LaunchSaved(is_saved) => pane.host.set_launch_saved(is_saved),
        Report::KeysMissed => {
            if let Some(run) = pane.active_run_mut() {
                run.usage.note_submit();
                run.unobserved.note_missed_keys();
            }
        }
        Report::MakesWorktree => {
            if let Some(run) = pane.active_run_mut() {
                run.launch.note_worktree_option();
            }
        }
        Report::Unwatched => {
            // A clean stop is part of a shutdown, and nobody switches session during one.
            if !step.state.daemon.may_be_shutdown_at(at) {
                note_unwatched(pane);
            }
        }
        Report::LastKey { age } => {
            if let Some(run) = pane.active_run_mut() {
                run.ending.set_quit(quitting::was_quit_in_shell(&step.state.daemon, run, age, at));
            }
        }
        Report::Vacated => {
            proof::accept_return(pane);
            retirement::note_agent_gone(step, pane, at);
        }
        Report::Departed { has_pane } => {
            pane.set_life(Life::Departed { has_pane });
            if step.state.daemon.may_be_shutdown_at(at)
                && let Some(run) = pane.active_run_mut()
            {
                run.unobserved.note_shutdown(step.state.daemon.last_outage());
            }
            // The journal has lost the report of this agent, so nothing says whether it was in mid-turn.
            if pane.run().is_none() && pane.killed_run().is_some() {
                departure::end_adopted_pane(step, pane);
            }
            retirement::note_agent_gone(step, pane, at);
        }
        Report::Parking => pane.parking.note_ending(pane.ended_turns.count()),
        Report::NotParked(refusal) => parking::attempt::take_holders_refusal(step, pane, refusal),
        Report::WentOn => departure::note_user_went_on(pane),
        // The pane went down as its agent ended, and only its watcher was left.
        Report::Left { .. } | Report::Exited { .. } if pane.is_down() || pane.is_closed() => {}
        Report::Left { outlived_by } => take_leaving(step, pane, outlived_by, at),
        Report::Exited { exit, key_age, hung_up } => take_exit(step, pane, exit, key_age, hung_up, at),
    }
}

fn start(step: &mut Step, pane: &mut Pane, holder: HolderId, pid: u32, cwd: Location, shows_keys: bool) {
    if pane.is_down_or_parked() {
        holders::forget(step, pane.host.holder().clone());
    }
    pane.start(holder, pid, cwd, shows_keys);
    step.decide(pane.name(), DecisionKind::PaneStarted { pid }, Rule::PaneReported);
}

fn note_unwatched(pane: &mut Pane) {
    let shows_keys = pane.shows_keys();
    let Some(run) = pane.active_run_mut() else { return };
    run.unobserved.note_unwatched();
    if !shows_keys {
        run.unobserved.note_possible_prompt();
    }
}

/// Only a host without keys reports output.
fn take_output(step: &mut Step, pane: &mut Pane, at: Time) {
    let daemon = &step.state.daemon;
    let Some(run) = pane.active_run_mut() else { return };
    run.messages.copy.note_change();
    let is_after_start = run.status.ready_at().is_some_and(|ready_at| ready_at < at);
    if is_after_start && at < daemon.last_start() {
        if daemon.may_be_shutdown_at(at) {
            run.unobserved.note_output_after_stop(at);
        } else if daemon.was_stopped_cleanly() {
            // The agent has been in use for longer than a shutdown takes.
            note_unwatched(pane);
        } else {
            run.unobserved.note_possible_prompt();
        }
    }
    polling::take_output(step, pane);
}

fn take_key(step: &mut Step, pane: &mut Pane, key: Key, at: Time) {
    let last_end = pane.ended_turns.latest();
    if let Some(run) = pane.run_mut() {
        quitting::note_purpose_of_key(run, &key, at, last_end);
    }
    match key {
        Key::Submit(submit) => take_submit(step, pane, submit, at),
        Key::Interrupt => {
            if let Some(run) = pane.active_run_mut() {
                run.turns.note_interrupt(at);
                run.status.note_interrupt(at);
                run.messages.copy.note_turn_end();
            }
        }
    }
}

fn take_submit(step: &mut Step, pane: &mut Pane, submit: Submit, at: Time) {
    // A command or a choice may change the session, which must not count against the restore.
    if !submit.is_prompt() {
        proof::accept_return(pane);
    }
    if submit.switch.is_some() {
        proof::accept_switch(pane);
    }
    pane.with_active_run(|pane, run| {
        // What is typed into a dialog is no command.
        let switch = if run.status.was_blocked_at(at) { None } else { submit.switch };
        keys::take_submit(step, pane, run, submit, at);
        if let Some(switch) = switch {
            switching::take_command(step, pane, run, switch);
        }
    });
}

fn take_status(step: &mut Step, pane: &mut Pane, activity: Activity, at: Time) {
    pane.with_active_run(|pane, run| {
        // The process is looked at again once it is ready, because taking over a stale lock file causes no
        // notification.
        if run.status.ready_at().is_none() && activity == Activity::Idle {
            step.request(claims::watch_request(pane, run));
        }
        if run.agent().is_custom() {
            step.request(Request::LogStatus { agent: run.agent(), process: run.process(), activity });
        }
        keys::take_activity(step.state, pane, run, activity, at);
    });
}

/// An adopted pane's agent has ended. It was quit if its host outlived it by more than a shutdown takes.
fn take_leaving(step: &mut Step, pane: &mut Pane, outlived_by: Millis, at: Time) {
    // A watcher that has reported no departure was started by an earlier release, and waits only briefly.
    let enough = if pane.is_running() { SHELL_OUTLIVES } else { REMEMBERED_FOR };
    let quit = outlived_by >= enough && !pane.recovery.awaits_proof();
    pane.set_life(Life::Ending { exit: None, quit });
    retirement::note_agent_gone(step, pane, at);
}

/// The pane's program has ended. `exit` is `None` if its host was lost, and so nobody saw how or when.
fn take_exit(step: &mut Step, pane: &mut Pane, exit: Option<Exit>, key_age: Option<Millis>, hung_up: bool, at: Time) {
    // A shell that is seen to exit was alive until then, and so may have outlived its agent.
    if exit.is_some() {
        departure::return_to_shell(step, pane, at);
        departure::forget_departed_if_outlived(step, pane, at);
    }
    let daemon = &step.state.daemon;
    let has_exited_cleanly = exit == Some(Exit::Code(0)) && !hung_up;
    let seems_wanted = has_exited_cleanly && quitting::was_exit_wanted(daemon, pane, key_age, at);
    // A damaged journal may have lost an agent. The pane's record says so, and is read after the reports of the outage.
    let awaits_record = pane.run().is_none() && at <= daemon.records_damaged_at() && !pane.records.has_found();
    pane.records.set_may_be_finished_job(seems_wanted && awaits_record);
    pane.set_life(Life::Ending { exit, quit: seems_wanted && !awaits_record });

    let is_from_outage = at < daemon.last_start();
    // A holder takes its agent along. A tmux watcher does not, nor does a connection to another host.
    let may_outlive_host = exit.is_none() && (hung_up || (!pane.shows_keys() && !is_from_outage));
    let has_lost_keys = exit.is_none() && hung_up && pane.shows_keys();
    if let Some(run) = pane.active_run_mut() {
        run.unobserved.set_may_outlive_host(may_outlive_host);
        if has_lost_keys || may_outlive_host {
            run.unobserved.note_possible_prompt();
        }
    }
    // The host was stopped in good order, and no daemon had taken a last look at its agent.
    if hung_up && is_from_outage && !daemon.was_stopped_cleanly() {
        note_unwatched(pane);
    }
    retirement::note_agent_gone(step, pane, at);
}
