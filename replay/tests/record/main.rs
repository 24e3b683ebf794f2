//! The journal under faults, and the stored formats of every version.

mod golden;
mod journal;
mod verbatim;
mod worlds;
