//! A map that forgets what has not been used for long, so that a recording of any length fits in memory.

use std::collections::HashMap;
use std::hash::Hash;

/// The map always has the keys that were used last, up to this many, and never more than twice as many.
const KEPT: usize = 16_384;

pub(crate) struct RecentMap<K, V> {
    newer: HashMap<K, V>,
    older: HashMap<K, V>,
}

impl<K, V> Default for RecentMap<K, V> {
    fn default() -> Self {
        Self { newer: HashMap::new(), older: HashMap::new() }
    }
}

impl<K: Hash + Eq + Clone, V> RecentMap<K, V> {
    pub(crate) fn get(&self, key: &K) -> Option<&V> {
        self.newer.get(key).or_else(|| self.older.get(key))
    }

    pub(crate) fn get_or_insert_with(&mut self, key: &K, make: impl FnOnce() -> V) -> &mut V {
        if self.newer.len() >= KEPT {
            self.older = std::mem::take(&mut self.newer);
        }
        self.newer.entry(key.clone()).or_insert_with(|| self.older.remove(key).unwrap_or_else(make))
    }

    pub(crate) fn remove(&mut self, key: &K) {
        self.newer.remove(key);
        self.older.remove(key);
    }
}
