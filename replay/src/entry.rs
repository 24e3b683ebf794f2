//! The items of a recording, which the journal and corpora both yield.

use paneward_engine::{Decision, Engine, Event};

pub enum Entry {
    /// The version of the rules under which the next state's events were recorded.
    Rules(u32),
    /// The engine starts again from this state.
    State(Box<Engine>),
    /// An input, and the decisions on record for it.
    Step(Event, Vec<Decision>),
    /// A line of narration.
    Note(String),
    /// Part of the recording could not be read.
    Fault(String),
    /// The next event could be read, but perhaps not as its author meant it.
    Warning(String),
}
