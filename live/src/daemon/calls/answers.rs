//! Carrying out a call whose wait is over.

use std::collections::BTreeMap;

use paneward_engine::sending::{QueuedPrompt, Stage, check_text, is_command};
use paneward_engine::{AgentKind, Command, Engine, Input, PaneName, Refusal};

use crate::daemon::caller::{Caller, ClientId};
use crate::daemon::driver::Driver;
use crate::daemon::message::StopReason;
use crate::daemon::subscribers::Prompt;
use crate::protocol::{Call, Reply, Status};

/// The names that are promised to clients whose panes have yet to start.
pub(super) type Reservations = BTreeMap<ClientId, PaneName>;

pub(super) fn answer(driver: &mut Driver, reservations: &mut Reservations, caller: &Caller, call: Call) -> Reply {
    match call {
        Call::Status => status(driver, &[]),
        Call::Peek(panes) => status(driver, &panes),
        Call::PeekVerdicts(panes) => Reply::Reviewed(driver.engine().review(&panes)),
        Call::EndedTurn { pane, seq } => Reply::EndedTurn(driver.engine().ended_turn(&pane, seq).cloned()),
        Call::LatestDecision => Reply::LatestDecision(driver.engine().decided()),
        Call::Send { pane, ticket, text, expires } => {
            queue_prompt(driver, Prompt { sender: caller.clone(), pane, ticket, text, expires })
        }
        Call::Withdraw { pane, ticket } => withdraw_prompt(driver, pane, ticket),
        Call::Reserve { name, agent, stem } => reserve_name(driver, reservations, caller.id, name, stem, agent),
        Call::Warn(warning) => {
            driver.feed(Input::Warning(warning));
            driver.publish();
            Reply::Done
        }
        Call::Adopt(_) => {
            reservations.remove(&caller.id);
            Reply::Done
        }
        Call::Command(Command::Rename { to, .. }) if reservations.values().any(|name| *name == to) => {
            Reply::Refused(Refusal::NameTaken(to))
        }
        Call::Command(command) => run_command(driver, command),
        Call::Close(panes) => {
            for pane in panes {
                driver.feed(Input::Command(Command::Close { pane }));
            }
            driver.publish();
            Reply::Done
        }
        Call::AwaitClosed(mut panes) => {
            panes.retain(|pane| driver.engine().view(pane).is_some());
            Reply::StillOpen(panes)
        }
        Call::AwaitRestored(pane) if driver.engine().is_restoring(&pane) => Reply::Pending,
        Call::AwaitFiled if !driver.engine().is_filed() => Reply::Pending,
        Call::AwaitRestored(_) | Call::AwaitFiled | Call::Sweep(_) | Call::FlushCopies(_) => Reply::Done,
        Call::Follow => {
            driver.subscribers.add_follower(caller.clone());
            Reply::Done
        }
        Call::RestartBridge => {
            driver.bridge.restart(driver.state());
            Reply::Done
        }
        Call::Stop => {
            driver.stop(StopReason::Requested);
            Reply::Done
        }
    }
}

/// The status of the named panes, or of all if none is named.
fn status(driver: &Driver, names: &[PaneName]) -> Reply {
    let engine = driver.engine();
    let panes =
        if names.is_empty() { engine.views() } else { names.iter().filter_map(|name| engine.view(name)).collect() };
    Reply::Status(Status {
        pid: std::process::id(),
        now: driver.now(),
        journal_error: driver.journal_error().map(str::to_owned),
        warnings: driver.warnings().to_vec(),
        copy_failures: driver.workers.copier.failures(),
        panes,
    })
}

fn reserve_name(
    driver: &Driver,
    reservations: &mut Reservations,
    client: ClientId,
    wanted: Option<PaneName>,
    stem: Option<PaneName>,
    agent: AgentKind,
) -> Reply {
    // The new holder reads the key from its file, which may have been damaged since this daemon read it.
    if let Err(error) = driver.repair_secret_file() {
        return Reply::Error(error.to_string());
    }
    let promised: Vec<PaneName> = reservations.values().cloned().collect();
    let wanted = wanted.or_else(|| Some(driver.engine().free_name(&stem?, &promised)));
    match driver.engine().name_pane(wanted, agent, &promised) {
        Ok(name) => {
            reservations.insert(client, name.clone());
            Reply::Named(name)
        }
        Err(refusal) => Reply::Refused(refusal),
    }
}

fn queue_prompt(driver: &mut Driver, prompt: Prompt) -> Reply {
    if let Err(problem) = check_text(&prompt.text, true) {
        return Reply::Error(format!("the text {problem}"));
    }
    let command =
        Command::Send { pane: prompt.pane.clone(), ticket: prompt.ticket, is_command: is_command(&prompt.text) };
    if let Err(refusal) = driver.engine().admit(&command) {
        return Reply::Refused(refusal);
    }
    // The text must be in place first, since the engine may ask at once to have it typed.
    driver.subscribers.add_prompt(prompt);
    run_command(driver, command)
}

pub(super) fn find_send(engine: &Engine, pane: &PaneName, ticket: u64) -> Option<QueuedPrompt> {
    engine.view(pane)?.sends.into_iter().find(|send| send.ticket == ticket)
}

/// Looking and withdrawing are one step, so a prompt that is reported as waiting is never typed.
fn withdraw_prompt(driver: &mut Driver, pane: PaneName, ticket: u64) -> Reply {
    let found = find_send(driver.engine(), &pane, ticket);
    if let Some(send) = &found
        && matches!(send.stage, Stage::Waiting { .. })
    {
        driver.subscribers.remove_prompt(ticket);
        driver.feed(Input::Command(Command::Unsend { pane, ticket }));
        driver.publish();
    }
    Reply::Send(found)
}

fn run_command(driver: &mut Driver, command: Command) -> Reply {
    if let Err(refusal) = driver.engine().admit(&command) {
        return Reply::Refused(refusal);
    }
    driver.feed(Input::Command(command.clone()));
    let decisions = driver.unpublished_decisions().to_vec();
    driver.publish();
    match command {
        Command::Review { panes } => Reply::Reviewed(driver.engine().review(&panes)),
        Command::Relaunch { .. }
        | Command::HandOver { .. }
        | Command::Hold { .. }
        | Command::Relocate { .. }
        | Command::SetFocus { .. }
        | Command::MarkRead { .. }
        | Command::NoteRemote { .. }
        | Command::Send { .. } => Reply::Done,
        _ => Reply::Decided { decisions, snapshot: driver.engine().snapshot() },
    }
}
