//! Finds words in the messages of a session.
//!
//! A [`Matcher`] alone decides what matches. [`Term::spellings`] and [`Grams`] only rule out lines and sessions that
//! cannot, so using them never changes a result.

mod folding;
mod grams;
mod matcher;
mod term;
mod texts;

pub use grams::{Grams, TextClass, gram_tokens};
pub use matcher::{Matcher, Source};
pub use term::{Reach, Term};
