//! The reducer: routes each input to its rule, and then lets every pane that it touched catch up with the facts.

mod engine;
mod inspection;
mod queries;
mod restart;
mod routing;
mod timers;

pub use engine::{Engine, RULES_VERSION};
