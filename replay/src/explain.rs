//! Why a decision was made, and how a pane stood at some moment. These types are the JSON of `paneward explain`.

mod decision;
mod loss;
mod pane;
mod search;

pub(crate) use decision::trace;
pub use decision::{Because, Explanation, explain_decision};
pub use loss::Loss;
pub use pane::{PaneAccount, PassedTurns, Waiting, explain_pane};
pub use search::{Candidate, OpenLine, Search};
