//! Two running panes that write the very same file are about to undo each other's work.

use serde::{Deserialize, Serialize};

use super::Links;
use super::index::Lane;
use crate::reducer::Step;
use crate::{Location, PaneName, SessionId, What};

/// Past this many, the oldest is forgotten, and may be reported again.
const MAX_CONFLICTS: usize = 4096;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Conflict {
    pub pane: PaneName,
    pub with: PaneName,
    pub path: Location,
}

impl Links {
    pub(crate) fn forget_pane(&mut self, name: &PaneName) {
        self.conflicts.retain(|it| it.pane != *name && it.with != *name);
    }

    /// As one of the two panes sees them.
    pub(crate) fn conflicts_of(&self, name: &PaneName) -> impl Iterator<Item = Conflict> {
        self.conflicts.iter().filter(move |it| it.pane == *name || it.with == *name).map(move |it| {
            let with = if it.pane == *name { &it.with } else { &it.pane };
            Conflict { pane: name.clone(), with: with.clone(), path: it.path.clone() }
        })
    }
}

impl Lane {
    fn conversation(&self) -> &str {
        self.parent.as_ref().unwrap_or(&self.session)
    }
}

impl Step<'_> {
    pub(super) fn find_conflicts(&mut self, file: &str) {
        let lanes = self.engine.links.index.files.get(file).into_iter().flatten();
        let held: Vec<_> =
            lanes.filter_map(|lane| Some((self.engine.pane_of(&lane.conversation().into())?, lane))).collect();
        let mut found = Vec::new();
        for (pane, lane) in &held {
            let rivals = held.iter().filter(|(with, other)| {
                with < pane && (lane.clashes(other, self.now) || other.clashes(lane, self.now))
            });
            found.extend(rivals.map(|(with, _)| Conflict {
                pane: (*pane).clone(),
                with: (*with).clone(),
                path: lane.path.clone(),
            }));
        }
        for conflict in found {
            let known = &mut self.engine.links.conflicts;
            if !known.contains(&conflict) {
                known.drain(..known.len().saturating_sub(MAX_CONFLICTS - 1));
                known.push(conflict.clone());
                self.decide(&conflict.pane, What::WriteConflict { with: conflict.with, path: conflict.path });
            }
        }
    }

    /// A first turn's writes may be read before its pane is bound.
    pub(crate) fn find_conflicts_of(&mut self, session: &SessionId) {
        let files = self
            .engine
            .links
            .index
            .files
            .iter()
            .filter(|(_, lanes)| lanes.len() > 1 && lanes.iter().any(|it| it.conversation() == session.as_str()));
        files.map(|(file, _)| file.clone()).collect::<Vec<_>>().iter().for_each(|file| self.find_conflicts(file));
    }
}
