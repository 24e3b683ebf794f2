//! The two reducers and the bridge's conclusions, on virtual time.

#![allow(clippy::unwrap_used)]

mod gate;
mod golden;
mod order;
mod presence;
mod publishing;
mod reader;
