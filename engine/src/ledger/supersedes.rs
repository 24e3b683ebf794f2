//! A record is dropped exactly when a surviving record aims at it. This finds that fixpoint in linear time.

/// For each record, whether it survives. `targets` gives the record that each one aims at.
pub(super) fn settle<K: Ord>(targets: &[Option<usize>], recency: impl Fn(usize) -> K) -> Vec<bool> {
    let mut survives: Vec<Option<bool>> = vec![None; targets.len()];
    let mut threats = vec![0_u32; targets.len()];
    targets.iter().flatten().for_each(|&target| threats[target] += 1);

    // A survivor drops its target, which frees the record that the target aimed at.
    let keep = |first: usize, survives: &mut [Option<bool>], threats: &mut [u32]| {
        let mut next = Some(first);
        while let Some(kept) = next.filter(|&record| survives[record].is_none()) {
            survives[kept] = Some(true);
            let Some(dropped) = targets[kept].filter(|&target| survives[target].is_none()) else { break };
            survives[dropped] = Some(false);
            next = targets[dropped].filter(|&freed| {
                threats[freed] -= 1;
                threats[freed] == 0
            });
        }
    };
    for record in 0..targets.len() {
        if threats[record] == 0 {
            keep(record, &mut survives, &mut threats);
        }
    }
    // What is left lies on cycles that nothing outside has opened.
    for record in 0..targets.len() {
        if survives[record].is_none() {
            let cycle = std::iter::successors(Some(record), |&member| targets[member].filter(|&next| next != record));
            keep(cycle.max_by_key(|&member| recency(member)).unwrap_or(record), &mut survives, &mut threats);
        }
    }
    survives.into_iter().map(|survives| survives == Some(true)).collect()
}
