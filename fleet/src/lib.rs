//! paneward on several machines: every touch of NATS. What the messages mean is for `paneward-fleet-engine` to say.
//!
//! The functions here block, each on a runtime of its own, so no other crate has asynchronous code.
//! This crate is internal to paneward and has no stable API.

pub mod asking;
pub mod bridge;
pub mod credentials;
mod files;
pub mod joining;
pub mod link;
pub mod membership;
pub mod reading;
mod runtime;
mod server;
pub mod serving;
mod storage;
mod stream_reader;
