//! How large the journal may grow.

#[derive(Clone, Copy)]
pub struct Limits {
    /// A segment whose steps take this much is followed by a new one. This also bounds what is held in memory while
    /// writes fail.
    pub segment_bytes: u64,
    /// The steps of this many full segments are kept, however many files they are in.
    pub segments: usize,
    /// The size of all segments together, baselines included. Past this size the oldest are removed, whatever they
    /// hold.
    pub total_bytes: u64,
    pub steps_per_checkpoint: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { segment_bytes: 4 << 20, segments: 16, total_bytes: 1 << 30, steps_per_checkpoint: 1000 }
    }
}
