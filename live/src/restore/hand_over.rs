//! Leaving the launches of a plan to another host, which owns the panes' PTYs.

use std::collections::BTreeMap;
use std::ffi::OsString;

use paneward_engine::restore::Obstacle;
use paneward_engine::{Command, PaneName};

use super::calls::{hold, tell_engine};
use super::checks::as_obstacle;
use super::plan::Restore;
use super::survey::Surveyed;
use crate::Error;

/// A launch as the host protocol can carry it.
pub(crate) struct HostLaunch {
    pub argv: Vec<String>,
    pub cwd: String,
    pub environment: BTreeMap<String, String>,
    /// The variables of which only the name is known.
    pub names: Vec<String>,
}

/// Tells the host to make a launch.
type TellHost<'a> = &'a mut dyn FnMut(&PaneName, HostLaunch) -> Result<(), Error>;

impl Restore<'_> {
    /// No other restore launches these panes while the host still may.
    pub(crate) fn hand_over(&self, tell_host: TellHost) -> Result<(), Error> {
        for pane in self.planned_panes() {
            if let Err(obstacle) = self.hand_over_pane(pane, tell_host) {
                hold(self.state, pane, obstacle)?;
            }
        }
        Ok(())
    }

    fn hand_over_pane(&self, pane: &PaneName, tell_host: TellHost) -> Result<(), Obstacle> {
        let launch = host_launch(&self.surveyed[pane])?;
        self.repair_if_needed(pane)?;
        tell_engine(self.state, Command::HandOver { pane: pane.clone() }).map_err(as_obstacle)?;
        tell_host(pane, launch).map_err(as_obstacle)
    }
}

fn host_launch(surveyed: &Surveyed) -> Result<HostLaunch, Obstacle> {
    let launch = surveyed.launch.as_ref().ok_or(Obstacle::NoLaunchRecord)?;
    let mut argv = Vec::new();
    for word in launch.argv(&surveyed.variables.found).ok_or(Obstacle::NoLaunchRecord)? {
        argv.push(as_text(word)?);
    }
    let mut environment = BTreeMap::new();
    for (name, value) in launch.stored_variables() {
        environment.insert(name.clone(), as_text(value)?);
    }
    Ok(HostLaunch { argv, cwd: as_text(launch.cwd().into())?, environment, names: launch.names().to_vec() })
}

fn as_text(bytes: OsString) -> Result<String, Obstacle> {
    match bytes.into_string() {
        Ok(text) => Ok(text),
        Err(_) => Err(Obstacle::Failed("its launch is not UTF-8, which the host protocol cannot carry".into())),
    }
}
