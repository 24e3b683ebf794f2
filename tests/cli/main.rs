//! End-to-end tests of the binary, in real PTYs, with stand-ins for the agents. Each file covers one feature.
//!
//! `cargo test -- --ignored` runs the tests that are slow, or need tmux, other shells, Python, namespaces or root.

#![allow(clippy::unwrap_used)]

mod agent_exit;
mod alerts;
mod answering;
mod closed_pipes;
mod completions;
mod copies;
mod copilot;
mod corpora;
mod custom_agents;
mod daemon;
mod daemon_log;
mod debugging;
mod docs;
mod doctor;
mod events;
mod find;
mod gemini_and_qwen;
mod habits;
mod history;
mod holder;
mod host_protocol;
mod identity;
mod journal;
mod kilo;
mod launch_records;
mod ledger;
mod links;
mod live_stores;
mod outcomes;
mod output;
mod page;
mod parking;
mod permissions;
mod read_and_keys;
mod record;
mod relaunch;
mod renaming;
mod repair;
mod replies;
mod resource_limits;
mod restore;
mod resume;
mod rig;
mod seats;
mod secrets;
mod send_and_wait;
mod settings;
mod sharing;
mod shell_init;
mod simulation;
mod special_files;
mod ssh_agent;
mod starting;
mod stored_turns;
mod terminal;
mod tmux;
mod tmux_releases;
mod top;
mod turn_tracking;
mod typing;
mod verdicts;
mod wrappers;
