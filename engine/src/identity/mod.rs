//! Which conversation a pane holds. Never a wrong one: "unknown", said loudly, is always allowed.

mod binding;
mod inference;
mod matching;
mod places;
mod switching;

pub(crate) use binding::Binding;
pub(crate) use matching::{EARLY, LATE, Pair, Score, Typed, WINDOW, align};
pub(crate) use places::Watch;
pub(crate) use switching::{Fallback, Pending};
