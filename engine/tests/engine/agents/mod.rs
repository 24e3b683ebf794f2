//! What is particular to one agent, and the rules that all agents share. `conformance` reads their samples.

mod command_lines;
mod credentials;
mod dialogs;
mod kilo;
mod names;
mod permissions;
mod qwen;
mod pi;
mod records;
mod viewer;
