//! A record is dropped exactly when a surviving record supersedes it. This finds the survivors in linear time.

/// For each record, whether it survives. `targets` gives the record that each one supersedes.
pub(super) fn find_survivors<Key: Ord>(targets: &[Option<usize>], recency: impl Fn(usize) -> Key) -> Vec<bool> {
    let mut search = Search::new(targets);
    for record in 0..targets.len() {
        if search.superseders[record] == 0 {
            search.keep(record);
        }
    }
    // The undecided records form cycles. The newest record of each cycle survives.
    for record in 0..targets.len() {
        if search.survives[record].is_none() {
            let cycle = std::iter::successors(Some(record), |&member| targets[member].filter(|&next| next != record));
            let newest = cycle.max_by_key(|&member| recency(member)).unwrap_or(record);
            search.keep(newest);
        }
    }
    search.survives.into_iter().map(|survives| survives == Some(true)).collect()
}

struct Search<'a> {
    targets: &'a [Option<usize>],
    /// `None` while a record is undecided.
    survives: Vec<Option<bool>>,
    /// For each record, how many records supersede it and have not been dropped.
    superseders: Vec<u32>,
}

impl<'a> Search<'a> {
    fn new(targets: &'a [Option<usize>]) -> Self {
        let mut superseders = vec![0; targets.len()];
        for &target in targets.iter().flatten() {
            superseders[target] += 1;
        }
        Self { targets, survives: vec![None; targets.len()], superseders }
    }

    /// Keeps a record and drops its target. That may leave the target's own target safe, and so on down the chain.
    fn keep(&mut self, first: usize) {
        let mut kept = first;
        while self.survives[kept].is_none() {
            self.survives[kept] = Some(true);

            let Some(dropped) = self.targets[kept] else { return };
            if self.survives[dropped].is_some() {
                return;
            }
            self.survives[dropped] = Some(false);

            let Some(next) = self.targets[dropped] else { return };
            self.superseders[next] -= 1;
            if self.superseders[next] > 0 {
                return;
            }
            kept = next;
        }
    }
}
