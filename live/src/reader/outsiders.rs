//! Counting the agents that run beside a pane and in no pane, any of which a birth may belong to.

use std::collections::{BTreeMap, BTreeSet};

use paneward_engine::{AgentKind, PaneName, Place, Process};

use crate::linux::Running;
use crate::sighting::Sighted;

pub(super) struct Tenant {
    pub agent: AgentKind,
    pub process: Process,
    pub needs_outsiders: bool,
}

/// `None` if no pane needs to know.
pub(super) fn count(place: &Place, tenants: &BTreeMap<PaneName, Tenant>) -> Option<u32> {
    let peers = || tenants.values().filter(|tenant| tenant.agent == place.agent);
    let directories: BTreeSet<_> =
        peers().filter(|it| it.needs_outsiders).filter_map(|it| Running::find(it.process)?.cwd()).collect();
    peers().find(|tenant| tenant.needs_outsiders)?;
    let inside: BTreeSet<_> =
        peers().filter_map(|it| Running::find(it.process)).flat_map(Running::tree).map(|it| it.id.pid).collect();
    let outside = Running::all().filter(|process| !inside.contains(&process.id.pid)).filter_map(Sighted::of);
    let is_rival = |it: &Sighted| {
        let own_place = Place::of(it.agent, &it.command.home(it.agent), &it.command.cwd.clone().into());
        own_place.as_ref() == Some(place) && directories.contains(&it.command.cwd)
    };
    Some(outside.filter(is_rival).count() as u32)
}
