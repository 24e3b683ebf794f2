//! What paneward's machines say to one another, and every conclusion that is drawn from it.
//!
//! [`view::Fleet`] reads what the machines have published, and [`gate::Gate`] answers what they ask of this one. Both are
//! pure reducers: nothing here touches I/O, a clock, randomness, threads or hash order.
//!
//! This crate is internal to paneward and has no stable API.

#![forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

pub mod gate;
mod names;
pub mod publishing;
pub mod recording;
pub mod requests;
mod sequence;
pub mod subjects;
pub mod view;
pub mod wire;

pub use names::{MachineName, Token};
pub use sequence::{Gap, GapReason};
