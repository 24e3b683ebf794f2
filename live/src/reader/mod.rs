//! The thread that answers the engine's requests about files and processes, in the order asked.
//!
//! It keeps watch on three kinds of target:
//!
//! - a session's log, which a `follower` reads with `tail` if it is a file, or with `rows` if it is in a database;
//! - an agent's process, which a `probe` asks what session it is in, and whether it has `tasks` running;
//! - a folder of sessions, whose new entries a `listing` reports.
//!
//! `worker` has the loop, and `watches` tells it which targets have changed.

mod assignment;
mod background;
mod claimants;
mod databases;
mod follower;
mod job;
mod listing;
mod locks;
mod outsiders;
mod pane_polls;
mod probe;
mod registry;
mod rows;
mod tail;
mod tasks;
mod watches;
mod worker;

pub(crate) use job::{Answer, ReadJob};
pub(crate) use worker::run;
