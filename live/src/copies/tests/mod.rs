//! Copying and putting back, on recorded sessions and without a daemon.

mod amplifier;
mod codex;
mod file;
mod golden;
mod interruptions;
mod opencode;
mod setup;
mod versions;
