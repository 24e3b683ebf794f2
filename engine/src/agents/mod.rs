//! All that is known of each agent. Nothing outside this module matches on an agent's kind.
//!
//! Each agent has a folder, laid out alike:
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | Its implementation of [`Agent`], with its commands and how it reports on itself |
//! | `command_line.rs` | Its options, what a launch asks for, and how to resume |
//! | `variables.rs` | The environment variables that it reads and sets |
//! | `store.rs` | Where it keeps its sessions |
//! | `records.rs` | Which records of its log start and end turns |
//! | `transcript.rs` | Which records are messages, and what describes a session |
//! | `usage.rs` | Optional: how many tokens its calls to a model use |
//! | `repair` | Optional: finding and repairing damage, and rewinding |
//! | `writes.rs` | Optional: which files its tool calls write |
//!
//! The files beside the folders hold the traits, and the rules that apply to every agent: which command line runs
//! which agent (`recognition`, `wrappers`), and what may be stored of a launch (`variables`, `credentials`).
//!
//! To add an agent, write its folder, declare that below, add its line to `model/agent_list.rs`, and record samples
//! into `tests/samples/NAME/`. The conformance tests then run over it.

mod amplifier;
mod claude;
mod codex;
mod copilot;
mod gemini;
mod kilo;
mod openclaw;
mod opencode;
mod pi;
mod qwen;

mod agent;
mod apply_patch;
mod arguments;
mod call_dialog;
pub mod capabilities;
pub mod credentials;
pub mod custom;
mod environment;
mod known_variables;
mod lookup;
mod recognition;
mod self_report;
mod store;
pub mod variables;
pub mod viewer;
pub mod wrappers;

pub use agent::{Agent, BackgroundWork, Launch, Relocation, Variables, WriteOnlyAgent};
pub use environment::Environment;
pub use lookup::{
    WritingAgent, all_commands, can_be_ready, command, profile, profiles, ready_outputs, session_folder, work_outputs,
    writing_agents,
};
pub use recognition::{
    arguments_start, is_launcher, program_length, recognize_command, recognize_file, recognize_process,
};
pub use self_report::{
    OpenFiles, Plugin, PluginLoader, RegistryEntry, Role, SelfReport, read_registry, read_registry_entry,
};
pub use store::{CopiedTable, Files, Layout, Queries, ScreenIndex, Store, Table};
