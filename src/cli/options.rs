//! The options of the larger commands.

use std::ffi::OsString;
use std::time::Duration;

use camino::Utf8PathBuf;
use clap::{ArgGroup, Args, Subcommand, ValueEnum};
use paneward_engine::AgentKind;
use paneward_fleet_engine::MachineName;

use super::values::{panes, seconds, span};

#[derive(Args)]
pub struct Program {
    #[arg(long, help = format!("The agent that a wrapper runs: {}", either_of(AgentKind::ALL)))]
    pub agent: Option<AgentKind>,
    /// The program and its arguments [default: $SHELL]
    #[arg(trailing_var_arg = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

#[derive(Args, Default)]
#[command(group(ArgGroup::new("which").required(true).multiple(true)))]
pub struct Park {
    /// [default with --idle: every pane]
    #[arg(group = "which", add = panes())]
    pub names: Vec<String>,
    /// Only panes that have been idle for this long, such as 30m or 2h
    #[arg(long, group = "which", value_name = "TIME", value_parser = span)]
    pub idle: Option<Duration>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args, Default)]
pub struct Restore {
    /// [default: every pane that is down]
    #[arg(add = panes())]
    pub names: Vec<String>,
    /// Print the plan, and start nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Start an agent although a secret that it was launched with is not set here
    #[arg(long)]
    pub without_secrets: bool,
    /// Bring the panes that are named back in this directory, for a project that has moved
    #[arg(long, value_name = "DIR", requires = "names")]
    pub cwd: Option<Utf8PathBuf>,
    /// Only what the latest outage took down; keep the report for `status`, and notify
    #[arg(long, conflicts_with_all = ["names", "dry_run"])]
    pub at_login: bool,
    #[command(flatten)]
    pub format: Format,
    /// Resume the one pane that is named with this command, and not the recorded one
    #[arg(last = true, value_name = "CMD", requires = "names")]
    pub command: Vec<OsString>,
}

#[derive(Subcommand)]
pub enum Tmux {
    /// From now on, track this server's agents and remember its layout
    Adopt {
        /// Print nothing, as in .tmux.conf
        #[arg(short, long, conflicts_with = "json")]
        quiet: bool,
        #[command(flatten)]
        format: Format,
    },
    // tmux runs these two, from the hooks and pipes that `adopt` sets up.
    #[command(hide = true)]
    Sync,
    #[command(hide = true)]
    Watch { pane: String },
}

#[derive(Subcommand)]
pub enum Service {
    /// Write and enable the unit
    Install,
    /// Remove it
    Uninstall,
}

#[derive(Args)]
pub struct Ledger {
    /// [default: .orchestrator/metrics/sessions.jsonl in the project]
    pub file: Option<Utf8PathBuf>,
    /// The project's root
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub repo: Utf8PathBuf,
    /// Also print the records that have no session_id
    #[arg(long)]
    pub keep_unidentified: bool,
    /// Print only how many sessions there are
    #[arg(long)]
    pub count: bool,
    /// Also write the reading as a corpus that replays
    #[arg(long, value_name = "DIR")]
    pub record: Option<Utf8PathBuf>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Sameness {
    Same,
    Different,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum YesOrNo {
    Yes,
    No,
}

#[derive(Args)]
pub struct Send {
    #[arg(add = panes())]
    pub name: String,
    /// The prompt, or - for standard input
    pub text: String,
    /// Wait for that turn's end, and print its reply
    #[arg(long)]
    pub wait: bool,
    /// Wait on while a dialog is open
    #[arg(long, requires = "wait")]
    pub through_blocked: bool,
    /// Wait for background work too, and print the reply after it
    #[arg(long, requires = "wait")]
    pub settled: bool,
    /// Let a text that starts with / or ! through, as a command
    #[arg(long)]
    pub raw: bool,
    /// Give up after this many seconds, with exit 3
    #[arg(long, value_name = "S", value_parser = seconds)]
    pub timeout: Option<Duration>,
    #[command(flatten)]
    pub on: On,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Wait {
    #[arg(required = true, add = panes())]
    pub names: Vec<String>,
    /// For the first turn with a greater seq [default: the turn in progress, or else the last]
    #[arg(long, value_name = "SEQ")]
    pub after: Option<u64>,
    /// For the first of the panes, and not for all
    #[arg(long)]
    pub any: bool,
    /// Wait on while a dialog is open
    #[arg(long)]
    pub through_blocked: bool,
    /// Wait for background work too, and give the turn after it
    #[arg(long)]
    pub settled: bool,
    /// Give up after this many seconds, with exit 3
    #[arg(long, value_name = "S", value_parser = seconds)]
    pub timeout: Option<Duration>,
    #[command(flatten)]
    pub on: On,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Stores {
    #[arg(long, help = format!("Only this agent's: {}", either_of(agents_without_shell())))]
    pub agent: Option<AgentKind>,
    /// Only this project's: the name of its folder in the agent's home, or for `find` and `usage` a directory
    #[arg(long, allow_hyphen_values = true)]
    pub project: Option<String>,
    /// Look in this folder of projects, and not in the agents' homes
    #[arg(long, value_name = "DIR")]
    pub sessions_root: Option<Utf8PathBuf>,
}

#[derive(Args)]
pub struct Conversation {
    /// A pane's name, an id or any unique start of it, a transcript, or a conversation's directory
    #[arg(value_name = "CONVERSATION")]
    pub target: String,
    #[command(flatten)]
    pub stores: Stores,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Explain {
    /// The pane, which may have closed since
    #[arg(add = panes(), required_unless_present = "decision")]
    pub name: Option<String>,
    /// Give the rule that made this decision, and the events that it rests on
    #[arg(long, value_name = "N", conflicts_with_all = ["name", "at"], value_parser = super::values::decision_number)]
    pub decision: Option<u64>,
    /// Describe the pane as it was: at a time such as 09:00:01.500 or 2026-07-25T09:00:00Z, or a decision such as '#12'
    #[arg(long, value_name = "WHEN")]
    pub at: Option<paneward_replay::When>,
    /// Read this corpus, and not the journal
    #[arg(long, value_name = "DIR")]
    pub corpus: Option<Utf8PathBuf>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args, Clone, Copy, Default)]
pub struct Sharing {
    /// Only look on, and send no keys; Ctrl-C detaches too
    #[arg(long, conflicts_with = "exclusive")]
    pub read_only: bool,
    /// Detach every other terminal
    #[arg(long)]
    pub exclusive: bool,
}

#[derive(Args, Clone, Default)]
pub struct On {
    /// On this machine of the fleet
    #[arg(long = "on", value_name = "M")]
    pub machine: Option<MachineName>,
}

#[derive(Args, Clone, Copy, Default)]
pub struct Format {
    /// Print JSON, for scripts
    #[arg(long)]
    pub json: bool,
}

fn agents_without_shell() -> impl Iterator<Item = AgentKind> {
    AgentKind::ALL.into_iter().filter(|agent| *agent != AgentKind::Shell)
}

/// Lists agents for a help text, as in `claude, codex or opencode`.
fn either_of(agents: impl IntoIterator<Item = AgentKind>) -> String {
    let mut names: Vec<String> = agents.into_iter().map(|agent| agent.to_string()).collect();
    let last = names.pop().unwrap_or_default();
    format!("{} or {last}", names.join(", "))
}
