//! How far apart two related things may be in time. Many rules share these limits.

use crate::model::Millis;

/// A turn may be dated this much before the Enter that started it, because the key's report may arrive late.
pub(crate) const EARLY: Millis = 250;
/// A turn usually begins no more than this after its Enter.
pub(crate) const WINDOW: Millis = 2_000;
/// On a slow machine, a new session's file may take this long to appear after its first Enter.
pub(crate) const LATE: Millis = 30_000;
/// File times come from a coarse clock, and may read this much too early.
pub(crate) const FILE_CLOCK_LAG: Millis = 20;

/// A host that shows no keys reports its agent's output no more often than this.
pub const OUTPUT_REPORTED_EVERY: Millis = 5_000;
/// An agent that has ended is remembered for this long, in case a shutdown ended it. systemd gives a process 90 s to
/// stop.
pub const REMEMBERED_FOR: Millis = 120_000;
/// A pane is shown as a shell again once the shell has outlived its agent by this long.
pub const SHELL_OUTLIVES: Millis = 2_000;
