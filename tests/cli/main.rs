//! The binary, end to end, in real PTYs, with stand-ins for the agents.

mod alerts;
mod corpora;
mod crashes;
mod daemon;
mod docs;
mod field_reports;
mod find;
mod hosts;
mod ledger;
mod links;
mod manners;
mod output;
mod repair;
mod restore;
mod rig;
mod scripting;
mod simulation;
mod stores;
mod terminal;
mod tmux;
mod top;
mod tracking;
mod turns;
mod window;
