//! The journal under faults, and the stored formats of every version.

#![allow(clippy::unwrap_used)]

mod golden;
mod journal;
mod rules;
mod verbatim;
mod worlds;
