//! Feeds a recording to a fresh engine, and compares what it decides with what was decided.

mod observer;
mod played;
mod player;
mod recorded;

pub(crate) use observer::{Made, Mark, Observer, Step};
pub(crate) use played::{Difference, Played};
pub(crate) use player::{Blessing, Playback};
