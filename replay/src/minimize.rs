//! Delta debugging.

/// Removes as many items as possible while `holds` stays true (delta debugging). Removing any single item from the
/// result makes `holds` false.
pub(crate) fn minimize<T: Clone>(mut items: Vec<T>, mut holds: impl FnMut(&[T]) -> bool) -> Vec<T> {
    let mut run_length = items.len().div_ceil(2).max(1);
    loop {
        // One pass tries to remove each run of `run_length` items, from the end backwards.
        let length_before_pass = items.len();
        let mut end = items.len();
        while end > 0 {
            let start = end.saturating_sub(run_length);
            let without_run = [&items[..start], &items[end..]].concat();
            if holds(&without_run) {
                items = without_run;
            }
            end = start;
        }
        if run_length == 1 && items.len() == length_before_pass {
            return items;
        }
        run_length = run_length.div_ceil(2);
    }
}
