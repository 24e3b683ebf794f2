//! Whether a command or a new pane is allowed. The driver asks first, so that it can tell the user why not.

use crate::model::{AgentKind, Command, Evidence, PaneName, Refusal, SessionId};
use crate::state::{AgentRun, MAX_PANES, Pane, State};

pub(crate) fn admit(state: &State, command: &Command) -> Result<(), Refusal> {
    match command {
        Command::Bind { pane, session } => admit_bind(state, find_pane(state, pane)?, session)?,
        Command::Send { pane, .. } => admit_send(find_pane(state, pane)?)?,
        Command::Rename { pane, to } => admit_rename(state, find_pane(state, pane)?, to)?,
        Command::Close { pane }
        | Command::Relaunch { pane }
        | Command::HandOver { pane }
        | Command::Hold { pane, .. }
        | Command::Relocate { pane, .. }
        | Command::Park { pane, .. }
        | Command::SetFocus { pane, .. }
        | Command::MarkRead { pane }
        | Command::NoteRemote { pane, .. }
        | Command::NoteShortfall { pane, .. }
        | Command::Unsend { pane, .. } => {
            find_pane(state, pane)?;
        }
        Command::Review { panes } | Command::RecountPanes { panes } => {
            for pane in panes {
                find_pane(state, pane)?;
            }
        }
        Command::Capture
        | Command::Expect { .. }
        | Command::Verify { .. }
        | Command::Recount
        | Command::Restore { .. } => {}
    }
    Ok(())
}

fn find_pane<'a>(state: &'a State, name: &PaneName) -> Result<&'a Pane, Refusal> {
    state.panes.get(name).ok_or_else(|| Refusal::UnknownPane(name.clone()))
}

fn admit_bind(state: &State, pane: &Pane, session: &SessionId) -> Result<(), Refusal> {
    if pane.run().and_then(AgentRun::folder).is_none() {
        return Err(Refusal::NoAgent(pane.name().clone()));
    }
    if let Some(owner) = state.owner_of(session)
        && owner.evidence == Evidence::Process
        && owner.pane != pane.name()
    {
        return Err(Refusal::HeldBy(owner.pane.clone()));
    }
    Ok(())
}

fn admit_send(pane: &Pane) -> Result<(), Refusal> {
    if pane.is_running() && pane.active_run().is_none() && !pane.parking.is_waking() {
        return Err(Refusal::NoAgent(pane.name().clone()));
    }
    if pane.sends.is_full() {
        return Err(Refusal::TooManySends(pane.name().clone()));
    }
    Ok(())
}

fn admit_rename(state: &State, pane: &Pane, to: &PaneName) -> Result<(), Refusal> {
    if pane.is_hidden() {
        return Err(Refusal::UnknownPane(pane.name().clone()));
    }
    if !to.is_valid() {
        return Err(Refusal::BadName(to.clone()));
    }
    if state.panes.contains_key(to) {
        return Err(Refusal::NameTaken(to.clone()));
    }
    let is_in_transit = pane.recovery.is_restoring() || pane.parking.is_under_way() || pane.is_closing();
    if is_in_transit || pane.records.has_found() || !pane.sends.all().is_empty() {
        return Err(Refusal::CannotRenameNow(pane.name().clone()));
    }
    Ok(())
}

/// Names a new pane. The name of a pane that is down may be taken, and the new pane is then that pane's return.
///
/// `promised` has the names that were given to panes which have not reported yet.
pub(crate) fn name_pane(
    state: &State,
    wanted: Option<PaneName>,
    agent: AgentKind,
    promised: &[PaneName],
) -> Result<PaneName, Refusal> {
    let name = wanted.unwrap_or_else(|| first_numbered_name(state, agent.name(), 1, promised));
    if !name.is_valid() {
        return Err(Refusal::BadName(name));
    }
    if promised.contains(&name) {
        return Err(Refusal::NameInUse(name));
    }
    match state.panes.get(&name) {
        Some(pane) if !pane.inbox.has_ended() => Err(Refusal::NameInUse(name)),
        Some(pane) if pane.is_parked() && !pane.recovery.is_restoring() => Err(Refusal::NameInUse(name)),
        None if state.panes.len() + promised.len() >= MAX_PANES => Err(Refusal::TooManyPanes(MAX_PANES)),
        _ => Ok(name),
    }
}

pub(crate) fn free_name(state: &State, stem: &PaneName, promised: &[PaneName]) -> PaneName {
    if is_free(state, stem, promised) { stem.clone() } else { first_numbered_name(state, stem.as_str(), 2, promised) }
}

fn is_free(state: &State, name: &PaneName, promised: &[PaneName]) -> bool {
    !state.panes.contains_key(name) && !promised.contains(name)
}

fn first_numbered_name(state: &State, stem: &str, mut number: u64, promised: &[PaneName]) -> PaneName {
    loop {
        let name = PaneName::from(format!("{stem}-{number}").as_str());
        if is_free(state, &name, promised) {
            return name;
        }
        number += 1;
    }
}
