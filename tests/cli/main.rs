//! The binary, end to end, in real PTYs, with stand-ins for the agents.

mod corpora;
mod daemon;
mod field_reports;
mod find;
mod ledger;
mod links;
mod output;
mod repair;
mod restore;
mod rig;
mod stores;
mod terminal;
mod tmux;
mod tracking;
mod turns;
mod window;
