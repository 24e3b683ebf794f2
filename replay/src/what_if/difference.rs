//! Compares two runs' decisions. One that has only moved in time is no difference.

use std::collections::BTreeMap;

use paneward_engine::Decision;

/// For each decision of `after`: the index of its counterpart in `before`, if it has one.
///
/// Counterparts have equal keys. Where one side has more of a key, those that are nearest in time are paired.
pub(crate) fn pair_up<K: Ord>(
    before: &[Decision],
    after: &[Decision],
    key: impl Fn(&Decision) -> K,
) -> Vec<Option<usize>> {
    let mut groups: BTreeMap<K, [Vec<usize>; 2]> = BTreeMap::new();
    for (side, decisions) in [before, after].into_iter().enumerate() {
        for (index, decision) in decisions.iter().enumerate() {
            groups.entry(key(decision)).or_default()[side].push(index);
        }
    }

    let mut counterparts = vec![None; after.len()];
    let distance = |old: usize, new: usize| (before[old].at - after[new].at).abs();
    for [olds, news] in groups.values() {
        let (mut olds, mut news) = (&olds[..], &news[..]);
        while let ([old, later_olds @ ..], [new, later_news @ ..]) = (olds, news) {
            if olds.len() > news.len() && distance(later_olds[0], *new) < distance(*old, *new) {
                olds = later_olds;
            } else if news.len() > olds.len() && distance(*old, later_news[0]) < distance(*old, *new) {
                news = later_news;
            } else {
                counterparts[*new] = Some(*old);
                (olds, news) = (later_olds, later_news);
            }
        }
    }
    counterparts
}
