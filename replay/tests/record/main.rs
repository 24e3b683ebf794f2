//! Tests of what paneward records: the journal under damage, the stored formats, and simulated worlds.

#![allow(clippy::unwrap_used)]

mod debugging;
mod fast_event_parser;
mod golden;
mod journal;
mod models;
mod rules;
mod worlds;
