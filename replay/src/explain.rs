//! Why a decision was made, and how a pane stood at some moment. These types are the JSON of `paneward explain`.

mod decision;
mod pane;

pub(crate) use decision::trace;
pub use decision::{Because, Explanation, explain_decision};
pub use pane::{Candidate, OpenLine, PaneAccount, Waiting, explain_pane};
