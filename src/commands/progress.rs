//! The progress bar of the commands that read many conversations.

use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish};
use paneward_live::search::Progress;
use paneward_support::text::count;

use crate::output;

/// Work that ends sooner shows no bar.
const SHOWN_AFTER: Duration = Duration::from_millis(200);

/// The bar is drawn only on a terminal. Each thing that is skipped is named on stderr.
pub(super) struct Bar {
    bar: ProgressBar,
    skipped: AtomicU64,
    show: Once,
}

impl Bar {
    pub(super) fn new() -> Self {
        let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden());
        Self { bar: bar.with_finish(ProgressFinish::AndClear), skipped: AtomicU64::new(0), show: Once::new() }
    }

    /// Clears the bar, and returns a sentence on what was skipped, if anything was.
    pub(super) fn finish(self) -> Option<String> {
        let skipped = self.skipped.into_inner();
        (skipped > 0).then(|| format!("{} could not be read in full, as named above.", count(skipped, "file")))
    }
}

impl Progress for Bar {
    fn expect(&self, steps: usize) {
        self.bar.inc_length(steps as u64);
    }

    fn step(&self) {
        if self.bar.elapsed() > SHOWN_AFTER {
            self.show.call_once(|| self.bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
        self.bar.inc(1);
    }

    fn skip(&self, error: &paneward_live::Error) {
        self.skipped.fetch_add(1, Ordering::Relaxed);
        self.bar.suspend(|| output::warn(&format!("skipped: {error}")));
    }
}
