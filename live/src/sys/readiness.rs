//! What a caller wants to do with a descriptor, and what the descriptor is ready for.

/// What to wait for. A hang-up or an error is always reported, even if neither field is set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Interest {
    pub read: bool,
    pub write: bool,
}

impl Interest {
    pub(crate) const READ: Self = Self { read: true, write: false };
    pub(crate) const WRITE: Self = Self { read: false, write: true };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Readiness {
    NotReady,
    /// The descriptor has room for a write, and nothing to read.
    OnlyWritable,
    /// A read returns at once, with bytes, the end of input or an error. A write may be possible too.
    Readable,
}
