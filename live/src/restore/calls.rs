//! A restore's calls to the daemon.

use paneward_engine::restore::Obstacle;
use paneward_engine::verify::Judgement;
use paneward_engine::{Command, PaneName};

use crate::client::{self, Client, unexpected};
use crate::protocol::{Call, Reply, Status};
use crate::{Error, StateDir};

/// Judges every pane against what it was before it last went down.
pub fn review(state: &StateDir) -> Result<Vec<Judgement>, Error> {
    review_panes(state, &[])
}

/// Like [`review`], and reads the sessions of these panes only. No names stand for all.
pub(super) fn review_panes(state: &StateDir, names: &[PaneName]) -> Result<Vec<Judgement>, Error> {
    ask_for_judgements(state, &Call::Command(Command::Review { panes: names.to_vec() }))
}

/// Like [`review_panes`], from the counts that the daemon has already.
pub(super) fn peek_verdicts(state: &StateDir, names: &[PaneName]) -> Result<Vec<Judgement>, Error> {
    ask_for_judgements(state, &Call::PeekVerdicts(names.to_vec()))
}

fn ask_for_judgements(state: &StateDir, call: &Call) -> Result<Vec<Judgement>, Error> {
    let (_, reply) = Client::ask(state, call)?;
    match reply {
        Reply::Reviewed(judgements) => Ok(judgements),
        reply => Err(unexpected(&reply)),
    }
}

/// The status, once every session's messages have been counted afresh.
pub fn recounted_status(state: &StateDir) -> Result<Status, Error> {
    tell_engine(state, Command::Recount)?;
    client::status(state)
}

/// Passes on a command whose decisions are of no use to the caller.
pub(super) fn tell_engine(state: &StateDir, command: Command) -> Result<(), Error> {
    Client::ask(state, &Call::Command(command))?;
    Ok(())
}

/// Tells the engine that a pane stays down, and why.
pub(super) fn hold(state: &StateDir, pane: &PaneName, obstacle: Obstacle) -> Result<(), Error> {
    tell_engine(state, Command::Hold { pane: pane.clone(), obstacle })
}

/// Returns once no restore of the pane is under way.
pub(super) fn await_restored(state: &StateDir, pane: &PaneName) -> Result<(), Error> {
    loop {
        let (_, reply) = Client::ask(state, &Call::AwaitRestored(pane.clone()))?;
        if !matches!(reply, Reply::Pending) {
            return Ok(());
        }
    }
}
