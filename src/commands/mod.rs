//! The commands. Each calls the libraries, prints the result, and returns how to exit.
//!
//! A command's JSON is defined by the structs in its file whose names end in `Json`. Where a library has an error type
//! of its own for a command, the hints for it are in that command's file too.

pub mod answer;
pub mod close;
mod completeness;
pub mod copies;
pub mod diagnosis;
pub mod doctor;
pub mod events;
pub mod explain;
pub mod find;
pub mod fleet;
pub mod history;
pub mod index;
pub mod info;
pub mod ledger;
pub mod links;
pub mod manual;
pub mod naming;
pub mod next;
pub mod panes;
pub mod parking;
pub mod processes;
mod progress;
mod reasons;
pub mod recording;
pub mod repair;
pub mod restore;
pub mod screen;
pub mod scripting;
pub mod service;
pub mod show;
pub mod snapshots;
pub mod status;
pub mod stored;
pub mod tmux;
pub mod turns;
pub mod usage;
mod verdicts;
