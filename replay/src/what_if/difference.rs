//! Compares two runs' decisions. One that has only moved in time is no difference.

use std::collections::BTreeMap;

use paneward_engine::{Decision, DecisionKind, PaneName};
use paneward_support::text::to_json;

/// What a decision says. A turn's number is left out, since one turn that comes or goes changes that of each later one.
pub(super) fn content_of(decision: &Decision) -> (Option<PaneName>, String) {
    let content = match &decision.kind {
        DecisionKind::TurnEnded { outcome, .. } => format!("turn {}", outcome.name()),
        kind => to_json(kind),
    };
    (decision.pane.clone(), content)
}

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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn turn_ends(seconds: &[u32]) -> Vec<Decision> {
        let end = |(second, seq): (&u32, u64)| {
            let at = format!("2026-07-25T09:00:{second}Z");
            json!({"n": seq, "at": at, "pane": "a", "kind": "turn.ended", "seq": seq, "outcome": "completed"})
        };
        seconds.iter().zip(1..).map(|turn| serde_json::from_str(&end(turn).to_string()).unwrap()).collect()
    }

    #[test]
    fn a_turn_that_comes_between_two_others_is_the_one_without_a_counterpart() {
        let counterparts = pair_up(&turn_ends(&[10, 30]), &turn_ends(&[10, 20, 30]), content_of);
        assert_eq!(counterparts, [Some(0), None, Some(1)]);
    }
}
