//! What the index knows of the conversations as they are now.

use std::collections::HashMap;
use std::time::Duration;

use paneward_engine::formats::search::Term;
use paneward_engine::formats::usage::ModelCall;
use rayon::prelude::*;

use super::directory::Directory;
use super::segment::{Entry, Segment};
use super::update::{SMALL_UPDATE_BYTES, Upkeep};
use crate::StateDir;
use crate::search::catalog::{Conversation, Extent, drop_later};
use crate::search::stamps::{Stamp, Stamped, Stamper};
use crate::stores::Scope;

/// An update reads the same files as the search would, and most end sooner than this.
const WAIT_FOR_UPDATE: Duration = Duration::from_secs(1);

pub(in crate::search) struct Index {
    /// `None` if no index is to be used.
    directory: Option<Directory>,
    segments: Vec<Segment>,
}

/// The positions of a segment, and of an entry in it.
type Position = (usize, usize);

pub(in crate::search) struct View {
    index: Index,
    /// For each conversation, the entry that is true of it.
    positions: Vec<Option<Position>>,
    /// The size of the conversations that an update would add. `None` if there are none.
    missing_bytes: Option<u64>,
}

impl Index {
    pub(in crate::search) fn open(scope: &Scope) -> Self {
        // A directory that stands in for a home is searched once, and is not the user's to keep an index of.
        let directory = Directory::configured().ok().filter(|_| scope.root.is_none());
        if directory.is_none() {
            // What is gone must leave an index that is not used, too.
            Self::load(StateDir::from_environment().ok().as_ref().map(Directory::of)).remove_gone();
        }
        Self::load(directory)
    }

    fn load(directory: Option<Directory>) -> Self {
        Self { segments: directory.iter().flat_map(Directory::segments).collect(), directory }
    }

    /// Erases each segment with a conversation that is gone.
    pub(in crate::search) fn remove_gone(&self) {
        self.remove_gone_among(|_position| true);
    }

    /// Returns whether a segment was erased.
    fn remove_gone_among(&self, is_in_doubt: impl Fn(Position) -> bool + Sync) -> bool {
        let Some(directory) = &self.directory else { return false };
        let has_gone = |(segment, Segment { entries, .. }): &(usize, &Segment)| {
            entries.iter().enumerate().any(|(position, entry)| is_in_doubt((*segment, position)) && entry.is_gone())
        };
        let outdated: Vec<_> = self.segments.par_iter().enumerate().filter(has_gone).collect();
        let removed = outdated.iter().try_for_each(|(_position, segment)| segment.remove());
        if let Err(error) = removed.and_then(|()| directory.remove_leftovers(self.segments.len() - outdated.len())) {
            tracing::debug!(%error, "cannot erase a segment of the index");
        }
        !outdated.is_empty()
    }

    /// Also erases what the index has of conversations that are gone.
    pub(in crate::search) fn compare(self, conversations: &[Conversation], extent: Extent, waits: bool) -> View {
        let stamp_of = |stamper: &mut Stamper, conversation: &Conversation| {
            self.directory.as_ref().and_then(|_| conversation.stamp(extent, stamper))
        };
        let stamps: Vec<_> = conversations.par_iter().map_init(Stamper::default, stamp_of).collect();
        let mut view = self.view(&stamps, extent);
        if waits
            && view.missing_bytes > Some(SMALL_UPDATE_BYTES)
            && view.index.directory.as_ref().is_some_and(|directory| directory.wait_for_update(WAIT_FOR_UPDATE))
        {
            view = Self::load(view.index.directory).view(&stamps, extent);
        }

        let mut is_current: Vec<_> = view.index.segments.iter().map(|it| vec![false; it.entries.len()]).collect();
        for &(segment, entry) in view.positions.iter().flatten() {
            is_current[segment][entry] = true;
        }
        if view.index.remove_gone_among(|(segment, entry)| !is_current[segment][entry]) {
            view = Self::load(view.index.directory).view(&stamps, extent);
        }
        view
    }

    fn view(self, stamps: &[Option<Stamped>], extent: Extent) -> View {
        let stamp_in = |entry: &Entry| if extent == Extent::Own { entry.own } else { entry.everything };
        let mut known: HashMap<Stamp, Position> = HashMap::with_capacity(stamps.len());
        for (segment, Segment { entries, .. }) in self.segments.iter().enumerate() {
            known.extend(entries.iter().enumerate().map(|(position, entry)| (stamp_in(entry), (segment, position))));
        }
        let position_of = |stamped: &Stamped| known.get(&stamped.stamp).copied();
        let missing = stamps.iter().flatten().filter(|stamped| position_of(stamped).is_none());
        View {
            index: self,
            positions: stamps.iter().map(|stamped| stamped.as_ref().and_then(position_of)).collect(),
            missing_bytes: missing.map(|stamped| stamped.bytes).reduce(u64::saturating_add),
        }
    }
}

impl View {
    /// For each conversation, whether it may have all the terms.
    pub(in crate::search) fn may_match(&self, terms: &[Term]) -> Vec<bool> {
        let known = self.look_up(|segment| segment.may_match(terms));
        known.into_iter().map(|may_match| may_match.unwrap_or(true)).collect()
    }

    /// The calls of each conversation, if they are known.
    pub(in crate::search) fn calls(&self) -> Vec<Option<Vec<ModelCall>>> {
        self.look_up(Segment::calls)
    }

    /// `query` gives a value for each entry of a segment. Nothing is known from a segment that fails.
    fn look_up<T: Send>(&self, query: impl Fn(&Segment) -> rusqlite::Result<Vec<T>> + Sync) -> Vec<Option<T>> {
        let segments = &self.index.segments;
        let values_of = |segment| query(segment).unwrap_or_default().into_iter().map(Some).collect();
        let mut values: Vec<Vec<Option<T>>> = segments.par_iter().map(values_of).collect();
        let mut take = |(segment, entry): Position| {
            values[segment].get_mut(entry)?.take().filter(|_| !segments[segment].entries[entry].has_fault)
        };
        self.positions.iter().map(|position| position.and_then(&mut take)).collect()
    }

    pub(in crate::search) fn upkeep(self) -> Upkeep {
        drop_later(self.index.segments);
        match (self.index.directory, self.missing_bytes) {
            (Some(directory), Some(missing_bytes)) => Upkeep::due(directory, missing_bytes),
            _ => Upkeep::none(),
        }
    }
}
