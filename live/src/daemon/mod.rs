//! The daemon: one for each state directory, with the engine on one thread.
//!
//! Holders, clients and worker threads feed that thread over one bounded channel. It gives each input a time, journals
//! it with its decisions, and only then tells anyone.
//!
//! - `process` starts and ends the daemon, and `log` keeps its log file.
//! - `event_loop` takes each `message`. It passes a client's call to `calls`, and the rest to `driver`.
//! - `driver` steps the engine, and routes the engine's requests to `workers`, `holder_links` and `records`.
//! - `connections` has a thread for each client.
//! - `bridge_keeper` runs the bridge, if the machine is in a fleet.

mod bridge_keeper;
mod caller;
mod calls;
mod connections;
mod copy_worker;
mod count_worker;
mod driver;
mod event_loop;
mod holder_links;
mod log;
mod message;
mod parking_worker;
mod process;
mod progress;
mod records;
mod store_worker;
mod subscribers;
mod threads;
mod watchdog;
mod workers;

pub use process::{run, spawn};
