//! An ordered map whose values can be taken out and put back cheaply.
//!
//! A rule needs `&mut` to a pane or a log and to the rest of the state at once, so nearly every step takes one out.
//! Removing and inserting would rebalance a `BTreeMap` twice each time. Here a value only leaves its slot empty.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Sorted by key. A value that is on loan leaves an empty slot, and counts as absent.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct LoanMap<K, V>(Vec<(K, Option<Box<V>>)>);

pub(crate) struct Loan<K, V> {
    pub key: K,
    pub value: Box<V>,
    /// Where the value's slot was when it was lent.
    index: usize,
}

impl<K: Ord + Clone, V> LoanMap<K, V> {
    fn find(&self, key: &K) -> Result<usize, usize> {
        self.0.binary_search_by(|(other, _)| other.cmp(key))
    }

    fn slot(&mut self, key: K) -> &mut Option<Box<V>> {
        let index = match self.find(&key) {
            Ok(index) => index,
            Err(index) => {
                self.0.insert(index, (key, None));
                index
            }
        };
        &mut self.0[index].1
    }

    pub(crate) fn get(&self, key: &K) -> Option<&V> {
        let index = self.find(key).ok()?;
        self.0[index].1.as_deref()
    }

    pub(crate) fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        let index = self.find(key).ok()?;
        self.0[index].1.as_deref_mut()
    }

    pub(crate) fn get_or_insert_with(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        self.slot(key).get_or_insert_with(|| Box::new(make()))
    }

    pub(crate) fn contains_key(&self, key: &K) -> bool {
        self.get(key).is_some()
    }

    pub(crate) fn remove(&mut self, key: &K) -> Option<Box<V>> {
        let index = self.find(key).ok()?;
        self.0.remove(index).1
    }

    pub(crate) fn lend(&mut self, key: &K) -> Option<Loan<K, V>> {
        let index = self.find(key).ok()?;
        Some(Loan { value: self.0[index].1.take()?, key: key.clone(), index })
    }

    pub(crate) fn take_back(&mut self, Loan { key, value, index }: Loan<K, V>) {
        // The slot has moved if other keys came or went meanwhile.
        let slot = match self.0.get_mut(index) {
            Some((slot_key, slot)) if *slot_key == key => slot,
            _ => self.slot(key),
        };
        debug_assert!(slot.is_none(), "nothing takes the key of a value that is on loan");
        *slot = Some(value);
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = (&K, &V)> + Clone {
        self.0.iter().filter_map(|(key, value)| Some((key, value.as_deref()?)))
    }

    pub(crate) fn keys(&self) -> impl DoubleEndedIterator<Item = &K> {
        self.iter().map(|(key, _)| key)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &V> + Clone {
        self.iter().map(|(_, value)| value)
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.0.iter_mut().filter_map(|(_, value)| value.as_deref_mut())
    }

    /// Counts the values on loan too.
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<K, V> Default for LoanMap<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: Ord + Clone + Serialize, V: Serialize> Serialize for LoanMap<K, V> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.iter().collect::<BTreeMap<_, _>>().serialize(to)
    }
}

impl<'de, K: Ord + Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for LoanMap<K, V> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self(BTreeMap::deserialize(from)?.into_iter().map(|(key, value)| (key, Some(value))).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::LoanMap;

    #[test]
    fn a_loan_finds_its_place_whatever_came_and_went_meanwhile() {
        type Change = fn(&mut LoanMap<u8, u8>);
        let changes: [(Change, &[(&u8, &u8)]); 4] = [
            (|_| {}, &[(&2, &20), (&4, &41)]),
            (|map| *map.get_or_insert_with(3, || 0) = 30, &[(&2, &20), (&3, &30), (&4, &41)]),
            (|map| drop(map.remove(&2)), &[(&4, &41)]),
            (|map| assert_eq!(map.remove(&4), None), &[(&2, &20), (&4, &41)]),
        ];
        for (change, expected) in changes {
            let mut map: LoanMap<u8, u8> = serde_json::from_str(r#"{"4":40,"2":20}"#).unwrap();
            let mut loan = map.lend(&4).unwrap();
            assert_eq!((map.get(&4), map.values().count()), (None, 1));
            change(&mut map);
            *loan.value += 1;
            map.take_back(loan);
            assert_eq!((map.iter().collect::<Vec<_>>(), map.len()), (expected.to_vec(), expected.len()));
        }
    }
}
