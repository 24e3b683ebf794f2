//! Worlds that a person writes as tests: who is there, what they do, and what paneward is expected to decide.

mod acting;
mod expectation;
mod format;

pub(super) use acting::run;
pub(super) use format::Story;
