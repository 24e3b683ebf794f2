//! Driving an agent from a script: [`send`] submits a prompt, and [`Wait`] waits for turns to end.
//!
//! Neither waits for a turn that cannot end. A pane that is down, blocked or no longer followed ends the wait with a
//! [`ScriptError`] that says which.

mod error;
mod holdup;
mod prompt;
mod send;
mod starting;
mod timeout;
mod turn_end;
mod wait;

pub use error::{ScriptError, StopReason, Stopped, TimedOut, Unconfirmed};
pub use holdup::Holdup;
pub use prompt::{Prompt, PromptError};
pub use send::{SendNotice, SendRequest, Sent, send};
pub use timeout::Timeout;
pub use turn_end::{Patience, TurnEnd};
pub use wait::{Wait, WaitRequest, Waited};
