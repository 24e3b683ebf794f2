//! The command line.

use std::ffi::OsString;

use camino::Utf8PathBuf;
use clap::{Args, Parser, Subcommand};
use paneward_engine::{AgentKind, Time};

/// Knows which conversation each coding-agent pane holds, and when its turns end
#[derive(Parser)]
#[command(version, after_help = "Start with `paneward run -- claude`, and look on with `paneward status`.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Start a program in a new pane, and attach to it (Ctrl-\ detaches)
    Run {
        /// Print the pane's name and return, without attaching
        #[arg(short, long)]
        detach: bool,
        /// The pane's name; a pane that is down comes back under its own [default: AGENT-N]
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        program: Program,
    },
    /// Attach to a running pane, with its screen redrawn (Ctrl-\ detaches)
    Attach { name: String },
    /// End panes' processes, and forget the panes
    Close {
        #[arg(required = true)]
        names: Vec<String>,
    },
    /// Show every open pane
    Status {
        #[command(flatten)]
        format: Format,
    },
    /// Print the decisions on record, oldest first
    Events {
        #[command(flatten)]
        format: Format,
        /// Go on printing decisions as they are made
        #[arg(long)]
        follow: bool,
        /// Print only decisions whose n is greater than this
        #[arg(long, value_name = "N", default_value_t = 0)]
        since: u64,
    },
    /// Give the evidence behind a pane's conversation and state
    Explain { name: String },
    /// Set a pane's conversation by hand
    Bind {
        name: String,
        /// The conversation's id, or any unique start of it
        id: String,
    },
    /// List the turns of a stored conversation
    Turns {
        /// An id or any unique start of it, a log, or a conversation's directory
        conversation: String,
        /// Whose format it is [default: told from the content]
        #[arg(long)]
        agent: Option<AgentKind>,
        #[command(flatten)]
        format: Format,
    },
    /// Write a snapshot of the panes; exit 4 if an agent would not come back after a restart
    Capture {
        #[arg(long, value_name = "FILE")]
        out: Utf8PathBuf,
        /// Only warn of agents that would not come back
        #[arg(long)]
        allow_uncovered: bool,
    },
    /// Judge whether each pane of a snapshot is back in its conversation
    Verify {
        /// The earlier snapshot
        #[arg(long, value_name = "FILE")]
        before: Utf8PathBuf,
        /// The later snapshot [default: now]
        #[arg(long, value_name = "FILE")]
        after: Option<Utf8PathBuf>,
        #[command(flatten)]
        format: Format,
    },
    /// Export the journal as a corpus that replays
    Record {
        #[arg(long, value_name = "DIR")]
        out: Utf8PathBuf,
        /// Leave out what came before this time (RFC 3339)
        #[arg(long, value_name = "TIME")]
        since: Option<Time>,
    },
    /// Feed a corpus or the journal to a fresh engine, and tell the story
    Replay(paneward_replay::command::Options),
    /// Run the daemon in the foreground; other commands start it when they need it
    Daemon {
        #[arg(long, hide = true)]
        spawn: bool,
        #[arg(long, hide = true)]
        detached: bool,
    },
    /// Stop the daemon, and leave the agents running
    Stop,
    #[command(hide = true)]
    Hold {
        name: String,
        id: String,
        #[arg(long)]
        attached: bool,
        #[command(flatten)]
        program: Program,
    },
}

#[derive(Args)]
pub struct Program {
    /// The agent that a wrapper runs: amplifier, claude, codex, opencode or shell
    #[arg(long)]
    pub agent: Option<AgentKind>,
    /// The program and its arguments [default: $SHELL]
    #[arg(trailing_var_arg = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct Format {
    /// Print JSON, for scripts
    #[arg(long)]
    pub json: bool,
}
