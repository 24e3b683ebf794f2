//! What a blocked agent asks, and answering it. The text is read from the pane's screen, and never reaches the daemon.

mod answering;
mod ask;

pub use answering::{Answer, AnswerError, answer};
pub use ask::Ask;
