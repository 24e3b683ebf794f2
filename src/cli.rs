//! The command line.

use std::ffi::OsString;

use camino::Utf8PathBuf;
use clap::{Args, Parser, Subcommand, ValueEnum};
use paneward_engine::{AgentKind, Time};
use paneward_live::restore::Revival;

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
    /// Say what is wrong with a stored conversation; exit 1 if it is broken
    Diagnose(Conversation),
    /// Mend a stored conversation, keeping every message and a backup
    Repair {
        #[command(flatten)]
        conversation: Conversation,
        /// Show the change, and make none
        #[arg(long)]
        dry_run: bool,
    },
    /// Drop a stored conversation's last turns, keeping a backup
    Rewind {
        #[command(flatten)]
        conversation: Conversation,
        /// The last turn to keep, as `turns` numbers them [default: the one before the first fault]
        #[arg(long, value_name = "TURN")]
        to: Option<usize>,
        /// Show the change, and make none
        #[arg(long)]
        dry_run: bool,
    },
    /// Take back the latest repair or rewind, byte for byte
    Undo {
        #[command(flatten)]
        conversation: Conversation,
        /// Show the change, and make none
        #[arg(long)]
        dry_run: bool,
    },
    /// Describe a stored conversation
    Info(Conversation),
    /// Search every agent's conversations, newest first
    Find(Search),
    /// Print a skill that teaches an agent to repair conversations safely
    Skill,
    /// Write a snapshot of the panes; exit 4 if an agent would not come back after a restart
    Capture {
        #[arg(long, value_name = "FILE")]
        out: Utf8PathBuf,
        /// Only warn of agents that would not come back
        #[arg(long)]
        allow_uncovered: bool,
    },
    /// Bring back panes that are down, each in its conversation, and verify them
    Restore(Restore),
    /// Track agents that are started by hand in tmux
    Tmux {
        /// The server's socket [default: the current server's]
        #[arg(long, value_name = "PATH", global = true)]
        socket: Option<Utf8PathBuf>,
        #[command(subcommand)]
        action: Tmux,
    },
    /// Print shell functions with which hand-started agents name their conversations
    ShellInit {
        /// [default: from $SHELL]
        shell: Option<String>,
    },
    /// Restore at login, with a systemd user unit
    #[command(subcommand)]
    Service(Service),
    /// Judge whether each pane is back in its conversation, with its history
    Verify {
        /// The earlier snapshot [default: each pane before it last went down]
        #[arg(long, value_name = "FILE")]
        before: Option<Utf8PathBuf>,
        /// The later snapshot [default: now]
        #[arg(long, value_name = "FILE", requires = "before")]
        after: Option<Utf8PathBuf>,
        #[command(flatten)]
        format: Format,
    },
    /// Read a ledger of sessions, and print one record for each
    Ledger(Ledger),
    /// List the conversations that have run in panes, each once
    History {
        #[command(flatten)]
        format: Format,
    },
    /// Print, as JSON, pairs of sessions of different agents that wrote one file within 30 minutes
    LinkCandidates {
        /// Only pairs with this session
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        /// At most this many, and never more than 5000
        #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u64).range(1..))]
        limit: u64,
        /// Accepted for symmetry
        #[arg(long, hide = true)]
        json: bool,
    },
    /// Record whether a candidate pair was really the same work
    LinkLabel { a: String, b: String, verdict: Sameness },
    /// Report the false-positive rate of labelled pairs; exit 1 unless 10 or more show one under 5%
    LinkGate {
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
    Revive {
        #[arg(value_parser = Revival::parse)]
        revival: Revival,
    },
    #[command(hide = true)]
    Exec {
        #[arg(required = true, last = true)]
        command: Vec<String>,
    },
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
pub struct Restore {
    /// [default: every pane that is down]
    pub names: Vec<String>,
    /// Print the plan, and start nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Start an agent although a secret that it was launched with is not set here
    #[arg(long)]
    pub without_secrets: bool,
    /// Only what the latest outage took down; keep the report for `status`, and notify
    #[arg(long, conflicts_with_all = ["names", "dry_run"])]
    pub at_login: bool,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Subcommand)]
pub enum Tmux {
    /// From now on, track this server's agents and remember its layout
    Adopt {
        /// Print nothing, as in .tmux.conf
        #[arg(short, long)]
        quiet: bool,
    },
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

#[derive(Args)]
pub struct Stores {
    /// Only this agent's: amplifier, claude, codex or opencode
    #[arg(long)]
    pub agent: Option<AgentKind>,
    /// Only this project's: the name of its folder in the agent's home, or for `find` a directory
    #[arg(long, allow_hyphen_values = true)]
    pub project: Option<String>,
    /// Look in this folder of projects, and not in the agents' homes
    #[arg(long, value_name = "DIR")]
    pub sessions_root: Option<Utf8PathBuf>,
}

#[derive(Args)]
pub struct Conversation {
    /// An id or any unique start of it, a transcript, or a conversation's directory
    #[arg(value_name = "CONVERSATION")]
    pub target: String,
    #[command(flatten)]
    pub stores: Stores,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Search {
    #[command(flatten)]
    pub stores: Stores,
    /// Only those begun after this date or time; no zone means UTC
    #[arg(long, value_name = "DATE", value_parser = Time::parse_loosely)]
    pub after: Option<Time>,
    /// Only those begun before this date or time
    #[arg(long, value_name = "DATE", value_parser = Time::parse_loosely)]
    pub before: Option<Time>,
    /// Only those in which this text was said, in any case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub keyword: Option<String>,
    /// Only those with this diagnosis
    #[arg(long)]
    pub status: Option<Health>,
    /// At most this many
    #[arg(long, value_name = "N", default_value_t = 50)]
    pub limit: usize,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Health {
    Healthy,
    Broken,
}

#[derive(Args)]
pub struct Format {
    /// Print JSON, for scripts
    #[arg(long)]
    pub json: bool,
}
