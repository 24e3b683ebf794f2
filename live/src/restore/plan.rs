//! Planning a restore: choosing the panes, surveying them, and asking the engine what to do with each.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::File;
use std::sync::Mutex;

use camino::Utf8PathBuf;
use paneward_engine::{Command, Decision, DecisionKind, PaneName, PaneView};
use rayon::prelude::*;

use super::calls::await_restored;
use super::survey::{Surveyed, Surveyor};
use super::waiting::WaitingFor;
use super::{lock, relocation};
use crate::client::{self, Client};
use crate::error::RestoreError;
use crate::launch::{LaunchRecord, Sources};
use crate::protocol::Call;
use crate::tmux::TmuxLocation;
use crate::transcripts::Writers;
use crate::{Error, StateDir};

#[derive(Default)]
pub struct Options {
    /// If this is empty, every pane that is down is restored. A parked pane is woken only if it is named.
    pub names: Vec<PaneName>,
    pub is_dry_run: bool,
    /// Hold a pane if a secret that it was launched with is not set.
    pub needs_secrets: bool,
    pub only_latest_outage: bool,
    /// In place of the recorded command, for the one pane that is named.
    pub command: Option<Vec<OsString>>,
    /// In place of the recorded directory, for the panes that are named.
    pub directory: Option<Utf8PathBuf>,
    /// Another host is to make the launches. It cannot report an earlier launch while it waits for this plan.
    pub is_for_host: bool,
}

impl Options {
    pub(super) fn selects(&self, pane: &PaneName) -> bool {
        self.names.is_empty() || self.names.contains(pane)
    }

    fn restores(&self, pane: &PaneView) -> bool {
        if pane.is_parked {
            return self.names.contains(&pane.name) && !self.is_for_host;
        }
        !pane.running && self.selects(&pane.name) && (pane.fell_in_latest_outage || !self.only_latest_outage)
    }
}

/// The engine's decision on one pane, and how the pane would be launched.
pub struct Step {
    pub pane: PaneName,
    /// `restore.planned` or `restore.held`.
    pub decision: DecisionKind,
    pub launch: Option<LaunchRecord>,
    /// The variables that the agent had, and that are not set here.
    pub missing_variables: Vec<String>,
    pub is_in_tmux: bool,
    /// How many messages are to come from the copy.
    pub from_copy: u64,
}

impl Step {
    /// Whether the pane is to be launched, and not held.
    pub fn is_planned(&self) -> bool {
        matches!(self.decision, DecisionKind::RestorePlanned { .. })
    }

    /// Whether the pane went down in mid-turn.
    pub fn is_cut_off(&self) -> bool {
        matches!(self.decision, DecisionKind::RestorePlanned { cut_off: true, .. })
    }
}

/// A restore that is planned. No other restore runs while this lives.
pub struct Restore<'a> {
    pub(super) state: &'a StateDir,
    pub(super) options: &'a Options,
    pub(super) lock: File,
    /// [`Options::directory`], without links.
    pub(super) directory: Option<Utf8PathBuf>,
    pub(super) panes: Vec<PaneView>,
    /// This has an entry for each step.
    pub(super) surveyed: BTreeMap<PaneName, Surveyed>,
    /// How many messages have come from each pane's copy.
    pub(super) recovered: Mutex<BTreeMap<PaneName, u64>>,
    /// The panes whose transcripts need nothing more.
    pub(super) mended: Mutex<BTreeSet<PaneName>>,
    pub steps: Vec<Step>,
    /// What could not be read of `secrets.env`, the copies that cannot be used, and the panes left to their hosts.
    pub warnings: Vec<String>,
}

impl<'a> Restore<'a> {
    /// First waits for any other restore, and for the launches of one that was killed.
    pub fn plan(state: &'a StateDir, options: &'a Options, on_wait: &mut dyn FnMut(WaitingFor)) -> Result<Self, Error> {
        if options.command.is_some() && options.names.len() != 1 {
            return Err(RestoreError::CommandNeedsOnePane.into());
        }
        let directory = options.directory.as_deref().map(relocation::resolve).transpose()?;
        state.secure()?;
        let lock = lock::take(state, on_wait)?;
        let panes = settled_panes(state, options, on_wait)?;

        let surveyor = Surveyor {
            state,
            panes: &panes,
            writers: Writers::new(state, &panes),
            sources: Sources::load(),
            needs_secrets: options.needs_secrets,
            command: options.command.as_deref(),
            directory: directory.as_deref(),
        };
        let is_left_to_host =
            |pane: &PaneView| options.names.is_empty() && state.holder(&pane.holder).has_connected_host();
        let wanted = panes.par_iter().filter(|pane| options.restores(pane) && !is_left_to_host(pane));
        let surveyed: BTreeMap<_, _> = wanted.map(|pane| (pane.name.clone(), surveyor.survey(pane))).collect();
        let mut warnings = surveyor.sources.faults;
        warnings.extend(surveyed.values().filter_map(|found| found.copy_fault.clone()));
        for pane in panes.iter().filter(|pane| options.restores(pane) && is_left_to_host(pane)) {
            warnings.push(format!(
                "pane {} is left to its host, which is connected; name it to restore it here",
                pane.name
            ));
        }

        let surveys = surveyed.values().map(|found| found.survey.clone()).collect();
        let decided = client::decide(state, Command::Restore { surveys, is_dry_run: options.is_dry_run })?;
        let steps = decided.decisions.into_iter().filter_map(|decision| step_of(decision, &surveyed)).collect();
        Ok(Self {
            state,
            options,
            lock,
            directory,
            panes,
            surveyed,
            recovered: Mutex::default(),
            mended: Mutex::default(),
            steps,
            warnings,
        })
    }

    pub(super) fn planned_panes(&self) -> Vec<&PaneName> {
        self.steps.iter().filter(|step| step.is_planned()).map(|step| &step.pane).collect()
    }
}

/// `None` for a decision that is no part of the plan.
fn step_of(decision: Decision, surveyed: &BTreeMap<PaneName, Surveyed>) -> Option<Step> {
    if !matches!(decision.kind, DecisionKind::RestorePlanned { .. } | DecisionKind::RestoreHeld { .. }) {
        return None;
    }
    let pane = decision.pane?;
    let found = surveyed.get(&pane)?;
    Some(Step {
        pane,
        decision: decision.kind,
        launch: found.launch.clone(),
        missing_variables: found.variables.missing.clone(),
        from_copy: found.from_copy.unwrap_or(0),
        is_in_tmux: found.tmux_location.is_some(),
    })
}

/// The panes, once the launches of an earlier restore have succeeded or failed.
fn settled_panes(
    state: &StateDir,
    options: &Options,
    on_wait: &mut dyn FnMut(WaitingFor),
) -> Result<Vec<PaneView>, Error> {
    let status = client::status(state)?;
    for name in &options.names {
        status.pane(name)?;
    }
    // A restore that was killed may have started a holder, and not told the daemon.
    for holder in state.holder_ids() {
        let is_known = status.panes.iter().any(|pane| pane.holder == holder);
        if !is_known {
            Client::ask(state, &Call::Adopt(holder))?;
        }
    }
    for pane in &status.panes {
        if !pane.is_restoring || options.is_for_host {
            continue;
        }
        if pane.is_handed_over {
            on_wait(WaitingFor::Host { pane: pane.name.clone() });
        }
        let may_be_launching = pane.running || pane.is_handed_over || TmuxLocation::of(state, &pane.holder).is_some();
        if may_be_launching {
            await_restored(state, &pane.name)?;
        }
    }
    Ok(client::status(state)?.panes)
}
