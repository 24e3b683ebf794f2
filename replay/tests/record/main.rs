//! The journal under faults, and the stored formats of every version.

#![allow(clippy::unwrap_used)]

mod fast_event_parser;
mod golden;
mod journal;
mod rules;
mod worlds;
