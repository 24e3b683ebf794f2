//! Taking a snapshot of the panes before a restart, and judging the panes against one afterwards.

use camino::Utf8Path;
use paneward_engine::verify::{self, Gap, Judgement};
use paneward_engine::{AgentKind, Command, PaneName};
use paneward_replay::snapshot;

use crate::restore::{Fate, Risk, forecast};
use crate::{Error, StateDir, client, tmux};

pub struct Captured {
    pub pane_count: usize,
    pub gaps: Vec<CoverageGap>,
    /// The panes that would be `OK` only thanks to their copies.
    pub recoverable: Vec<(PaneName, Risk)>,
}

/// An agent that a restore would not bring back, or not with proof.
pub enum CoverageGap {
    AtRisk {
        pane: PaneName,
        risk: Risk,
    },
    /// An agent that runs in tmux, and is not tracked. `place` says where, in words.
    Untracked {
        agent: AgentKind,
        place: String,
    },
}

/// Writes a snapshot of the panes to `path`.
pub fn capture(state: &StateDir, path: &Utf8Path) -> Result<Captured, Error> {
    let captured = client::decide(state, Command::Capture)?.snapshot;
    let panes = client::status(state)?.panes;
    snapshot::write(path, &captured)?;

    if panes.iter().any(|pane| pane.gap == Some(Gap::HistoryLost)) {
        // What becomes of such a pane depends on its copy.
        client::flush_copies(state, Vec::new())?;
    }
    let (mut gaps, mut recoverable) = (Vec::new(), Vec::new());
    for pane in &panes {
        match forecast(state, pane) {
            Some(risk) if risk.fate == Fate::Recovered => recoverable.push((pane.name.clone(), risk)),
            Some(risk) => gaps.push(CoverageGap::AtRisk { pane: pane.name.clone(), risk }),
            None => {}
        }
    }
    for (agent, place) in tmux::unseen_agents(state, &panes) {
        gaps.push(CoverageGap::Untracked { agent, place });
    }
    Ok(Captured { pane_count: captured.panes.len(), gaps, recoverable })
}

/// Judges the panes as they are now against the snapshot in the file `before`.
pub fn verify_since(state: &StateDir, before: &Utf8Path) -> Result<Vec<Judgement>, Error> {
    let before = snapshot::read(before)?;
    let after = client::decide(state, Command::Verify { before: before.clone() })?.snapshot;
    Ok(verify::compare(&before, &after))
}

/// Judges one snapshot file against another. This needs no daemon.
pub fn compare_files(before: &Utf8Path, after: &Utf8Path) -> Result<Vec<Judgement>, Error> {
    let before = snapshot::read(before)?;
    let after = snapshot::read(after)?;
    Ok(verify::compare(&before, &after))
}
