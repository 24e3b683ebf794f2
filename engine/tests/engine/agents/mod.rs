//! What is particular to one agent, and the rules that all agents share. `conformance` reads their samples.

mod capabilities;
mod command_lines;
mod copilot;
mod credentials;
mod dialogs;
mod gemini;
mod kilo;
mod names;
mod permissions;
mod pi;
mod qwen;
mod records;
mod viewer;
