//! The databases that one round of reading has opened.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::Queries;

use crate::stores::database::Database;

#[derive(Default)]
pub(super) struct Databases(BTreeMap<Utf8PathBuf, Option<Database>>);

impl Databases {
    /// `None` if the agent has not created the database yet.
    pub(super) fn get(&mut self, path: &Utf8Path, queries: &'static Queries) -> rusqlite::Result<Option<&Database>> {
        let database = match self.0.entry(path.to_owned()) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(slot) => slot.insert(Database::open(path, queries)?),
        };
        Ok(database.as_ref())
    }

    /// No database stays open while the reader waits, so the agent is always the last to close its own.
    pub(super) fn close_all(&mut self) {
        self.0.clear();
    }
}
