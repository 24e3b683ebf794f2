//! The command line. The doc comments on its types, variants and fields are the text of `--help`.

pub mod fleet;
mod options;
mod overview;
mod search;
mod values;

use std::ffi::OsString;

use camino::Utf8PathBuf;
use clap::{Parser, Subcommand};
use paneward_engine::AgentKind;
use paneward_live::copies::Version;
use paneward_live::launch::ShellRelaunch;

pub use self::fleet::Fleet;
pub use self::options::{
    Conversation, Explain, Format, Ledger, On, Park, Program, Restore, Sameness, Send, Service, Sharing, Stores, Tmux,
    Wait, YesOrNo,
};
pub use self::overview::exit_with_overview_if_asked;
pub use self::search::{Health, Search, Show, Usage, UsageKey};
use self::values::panes;

fn examples(lines: &[&str]) -> String {
    let mut text = "Examples:".to_owned();
    for line in lines {
        text.push_str("\n  paneward ");
        text.push_str(line);
    }
    text
}

/// Knows which conversation each coding-agent pane holds, and when its turns end
#[derive(Parser)]
#[command(
    version,
    after_help = "Start with `paneward run -- claude`, and look on with `paneward top`.\n\
    `paneward help COMMAND` gives a command's options."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

// With `defer`, only the chosen command's options are built. A holder would otherwise keep the memory of them all.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start a program in a new pane, and attach to it (Ctrl-\ detaches)
    #[command(after_help = examples(&["run -- claude --model opus", "run -d --name api -- codex"]))]
    Run {
        /// Print the pane's name and return, without attaching
        #[arg(short, long)]
        detach: bool,
        /// The pane's name; a pane that is down comes back under its own [default: AGENT-N]
        #[arg(long)]
        name: Option<String>,
        /// Start it in this directory
        #[arg(long, value_name = "DIR")]
        cwd: Option<Utf8PathBuf>,
        #[command(flatten)]
        program: Program,
    },
    /// Attach to a pane, with its screen redrawn (Ctrl-\ detaches)
    #[command(after_help = examples(&["attach api", "attach api --read-only"]))]
    Attach {
        /// On a terminal, any unique start will do [default: the only pane, or a choice]
        #[arg(add = panes())]
        name: Option<String>,
        #[command(flatten)]
        sharing: Sharing,
        #[command(flatten)]
        on: On,
    },
    /// Print a pane's screen; of a pane that is down, its last screen
    #[command(after_help = examples(&["read api", "read api --lines 200 --ansi"]))]
    Read {
        #[arg(add = panes())]
        name: String,
        /// Print up to this many lines of scrollback first
        #[arg(long, value_name = "K", default_value_t = 0)]
        lines: usize,
        /// Keep colours and attributes
        #[arg(long)]
        ansi: bool,
        #[command(flatten)]
        on: On,
        #[command(flatten)]
        format: Format,
    },
    /// Press keys in a pane, whatever it is doing
    #[command(after_help = examples(&["keys api Escape", "keys api Down Enter", "keys shell C-c 'make test' Enter"]))]
    Keys {
        #[arg(add = panes())]
        name: String,
        /// Named as in tmux, such as Enter, Escape, Up or C-c; any other word is typed as text
        #[arg(required = true, allow_hyphen_values = true, value_name = "KEY")]
        keys: Vec<String>,
    },
    /// Go to the pane that has needed you longest
    #[command(after_help = "For a key in .tmux.conf:\n  bind-key a run-shell 'paneward next'")]
    Next,
    /// Allow, this once, or refuse what a pane's agent asks permission for
    #[command(after_help = examples(&["answer api yes --id 5f1c0e7a9b3d2c48", "answer api no"]))]
    Answer {
        #[arg(add = panes())]
        name: String,
        answer: YesOrNo,
        /// Only if the dialog is still the one with this `ask_id` in `status --json`
        #[arg(long, value_name = "ASK")]
        id: Option<String>,
        #[command(flatten)]
        on: On,
    },
    /// Give a pane another name, which lasts through restores
    #[command(after_help = examples(&["rename claude-1 billing"]))]
    Rename {
        #[arg(add = panes())]
        old: String,
        new: String,
    },
    /// Say what a custom agent is doing, from its own hook or wrapper
    #[command(after_help = examples(&["report --session 42 --state idle", "report --state busy"]))]
    #[command(group(clap::ArgGroup::new("news").required(true).multiple(true)))]
    Report {
        /// The agent's own id for its conversation
        #[arg(long, value_name = "ID", group = "news")]
        session: Option<String>,
        /// busy begins a turn, done and failed end it, idle interrupts it, and blocked waits for you
        #[arg(long, group = "news")]
        state: Option<paneward_engine::agents::custom::State>,
    },
    /// End panes' processes, and forget the panes (also: kill)
    #[command(alias = "kill", after_help = examples(&["close api web"]))]
    Close {
        #[arg(required = true, add = panes())]
        names: Vec<String>,
    },
    /// End idle agents to free their memory, and keep their panes; exit 1 if one is not parked
    #[command(after_help = examples(&["park api web", "park --idle 30m"]))]
    Park(Park),
    /// Resume parked panes, and verify them; so do attach, send and a key in the pane
    #[command(after_help = examples(&["wake api"]))]
    Wake {
        #[arg(required = true, add = panes())]
        names: Vec<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Show every open pane (also: ls, list)
    #[command(aliases = ["ls", "list"], after_help = examples(&["status --json", "status --line"]))]
    Status {
        /// Print one short line, for a status bar
        #[arg(long, conflicts_with = "json")]
        line: bool,
        /// Of every machine in the fleet
        #[arg(long, conflicts_with = "line")]
        fleet: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Watch every pane live; those that need you come first
    Top {
        /// Of every machine in the fleet
        #[arg(long)]
        fleet: bool,
    },
    /// Submit a prompt once the agent can take it
    #[command(after_help = examples(&["send api 'Run the tests' --wait --timeout 600", "send api - < prompt.txt"]))]
    Send(Send),
    /// Wait for turns to end; exit 1 unless they completed, and 3 on a time-out
    #[command(after_help = examples(&["wait api web --any", "wait api --after 4 --json"]))]
    Wait(Wait),
    /// Print the model's last message in a pane's latest turn
    #[command(after_help = examples(&["reply api", "reply api --seq 3 --json"]))]
    Reply {
        #[arg(add = panes())]
        name: String,
        /// In this turn
        #[arg(long, value_name = "S", value_parser = clap::value_parser!(u64).range(1..))]
        seq: Option<u64>,
        #[command(flatten)]
        on: On,
        #[command(flatten)]
        format: Format,
    },
    /// Open a stored conversation in a new pane, in its own directory
    #[command(after_help = examples(&["resume 1326337c --name api"]))]
    Resume {
        /// An id from `find` or `history`, any unique start of it, or the name of its pane
        id: String,
        /// Open it in this directory, for a project that has moved
        #[arg(long, value_name = "DIR")]
        cwd: Option<Utf8PathBuf>,
        /// Print the pane's name and return once the agent is ready, without attaching
        #[arg(short, long)]
        detach: bool,
        /// The pane's name [default: AGENT-N]
        #[arg(long)]
        name: Option<String>,
    },
    /// Print the decisions on record, oldest first
    #[command(after_help = examples(&["events --follow --json"]))]
    Events {
        #[command(flatten)]
        format: Format,
        /// Go on printing decisions as they are made
        #[arg(long)]
        follow: bool,
        /// Print only decisions whose n is greater than this
        #[arg(long, value_name = "N", default_value_t = 0)]
        since: u64,
        /// Of every machine in the fleet
        #[arg(long, conflicts_with = "since")]
        fleet: bool,
    },
    /// Give the evidence behind a pane's conversation and state, or the reason for a decision
    #[command(after_help = examples(&["explain api", "explain api --at 09:00:03", "explain --decision 12 --corpus bug"]))]
    Explain(Explain),
    /// Set a pane's conversation by hand
    #[command(after_help = examples(&["bind api 1326337c"]))]
    Bind {
        #[arg(add = panes())]
        name: String,
        /// The conversation's id, any unique start of it, or the name of a pane that had it
        id: String,
        #[command(flatten)]
        format: Format,
    },
    /// List the turns of a stored conversation
    #[command(after_help = examples(&["turns 1326337c"]))]
    Turns {
        /// A pane's name, an id or any unique start of it, a log, or a conversation's directory
        conversation: String,
        /// Whose format it is [default: told from the content]
        #[arg(long)]
        agent: Option<AgentKind>,
        #[command(flatten)]
        format: Format,
    },
    /// Say what is wrong with a stored conversation; exit 1 if it is broken
    #[command(after_help = examples(&["diagnose 1326337c"]))]
    Diagnose(Conversation),
    /// Mend a stored conversation, keeping every message and a backup
    #[command(after_help = examples(&["repair 1326337c --dry-run"]))]
    Repair {
        #[command(flatten)]
        conversation: Conversation,
        /// Show the change, and make none
        #[arg(long)]
        dry_run: bool,
    },
    /// Drop a stored conversation's last turns, keeping a backup
    #[command(after_help = examples(&["rewind 1326337c --to 3"]))]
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
    /// List paneward's copies of conversations, and whether each original is whole
    Copies {
        #[command(flatten)]
        format: Format,
    },
    /// Put a conversation back from its copy, with a backup; prefers the copy if the two have diverged
    #[command(after_help = examples(&["recover 1326337c --dry-run"]))]
    Recover {
        /// A pane's name, an id or any unique start of it, or a transcript
        conversation: String,
        /// One of the versions that `copies` lists [default: the first that has something missing]
        #[arg(long, value_name = "VERSION")]
        from: Option<Version>,
        /// Show the change, and make none
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Erase the copies, backups and launch records of conversations; the agents' own files stay
    #[command(after_help = examples(&["forget 1326337c", "forget --all"]))]
    Forget {
        /// Conversations' ids, or the names of closed panes
        #[arg(value_name = "ID|NAME", required_unless_present = "all", conflicts_with = "all")]
        targets: Vec<String>,
        /// Of every conversation
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Take back the latest repair, rewind or recovery, byte for byte
    #[command(after_help = examples(&["undo 1326337c"]))]
    Undo {
        #[command(flatten)]
        conversation: Conversation,
        /// Show the change, and make none
        #[arg(long)]
        dry_run: bool,
    },
    /// Describe a stored conversation
    #[command(after_help = examples(&["info 1326337c --json"]))]
    Info(Conversation),
    /// Search every agent's conversations, newest first
    #[command(after_help = examples(&["find flaky migration --after 2d", "find --pick --project .", "find --status broken"]))]
    Find(Search),
    /// Print a stored conversation as Markdown
    #[command(after_help = examples(&["show api --turn 3 --tools", "show 1326337c > notes.md"]))]
    Show(Show),
    /// Add up the tokens that every agent has used; exit 1 if a file cannot be read
    #[command(after_help = examples(&["usage --after 7d", "usage --by project --json"]))]
    Usage(Usage),
    /// Bring the search index up to date now, and not in the background
    #[command(after_help = examples(&["index"]))]
    Index {
        /// Do nothing if another update is under way
        #[arg(long, hide = true)]
        background: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Print a skill that teaches an agent to repair conversations safely
    Skill,
    /// Write a snapshot of the panes; exit 4 if an agent would not come back after a restart
    #[command(after_help = examples(&["capture --out before.json"]))]
    Capture {
        #[arg(long, value_name = "FILE")]
        out: Utf8PathBuf,
        /// Only warn of agents that would not come back
        #[arg(long)]
        allow_uncovered: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Bring back panes that are down, each in its conversation, and verify them
    #[command(after_help = examples(&["restore --dry-run", "restore api"]))]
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
        /// bash, zsh, fish or sh [default: the shell that runs this]
        shell: Option<String>,
    },
    /// See and drive the panes of several machines, through a NATS server
    #[command(subcommand, after_help = examples(&["fleet serve", "fleet join nats://hub --name gpu --token-file token"]))]
    Fleet(Fleet),
    /// Restore at login, with a systemd user unit
    #[command(subcommand)]
    Service(Service),
    /// Judge whether each pane is back in its conversation, with its history
    #[command(after_help = examples(&["verify", "verify --before before.json"]))]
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
    #[command(after_help = examples(&["ledger sessions.jsonl --count"]))]
    Ledger(Ledger),
    /// List the conversations that have run in panes, each once
    History {
        #[command(flatten)]
        format: Format,
    },
    /// Print, as JSON, pairs of sessions of different agents that wrote one file within 30 minutes
    #[command(after_help = examples(&["link-candidates --limit 10"]))]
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
    #[command(after_help = examples(&["link-label 1326337c 01a2aca2 same"]))]
    LinkLabel {
        #[arg(value_name = "A")]
        one: String,
        #[arg(value_name = "B")]
        other: String,
        verdict: Sameness,
    },
    /// Report the false-positive rate of labelled pairs; exit 1 unless 10 or more show one under 5%
    LinkGate {
        #[command(flatten)]
        format: Format,
    },
    /// Export the journal as a corpus that replays
    #[command(after_help = examples(&["record --out bug --anonymize"]))]
    Record(paneward_replay::record::Options),
    /// Feed a corpus or the journal to a fresh engine, and tell the story
    #[command(after_help = examples(&["replay --pane api", "replay bug --shift 6:+200ms", "replay bug --html bug.html"]))]
    Replay(paneward_replay::command::Options),
    /// Delay a corpus's events one by one; exit 1 if that changes a binding, a turn or a verdict
    #[command(after_help = examples(&["races bug --within 500ms"]))]
    Races(paneward_replay::races::Options),
    /// Cut a corpus down to the events that break an invariant, or that lead to a decision
    #[command(after_help = examples(&["shrink bug --out small --decision 12", "shrink bug --out small --keep signal.lost"]))]
    Shrink {
        /// The corpus
        dir: Utf8PathBuf,
        #[arg(long, value_name = "DIR")]
        out: Utf8PathBuf,
        /// Keep a decision that contains this text
        #[arg(long, value_name = "TEXT")]
        keep: Option<String>,
        /// Keep the decision with this number
        #[arg(long, value_name = "N", conflicts_with = "keep", value_parser = values::decision_number)]
        decision: Option<u64>,
    },
    /// Try the engine in simulated worlds with faults; exit 1 if it breaks a promise
    #[command(after_help = examples(&["simulate --runs 10000", "simulate --seed 7 --out world"]))]
    Simulate(paneward_replay::simulator::command::Options),
    /// Replay a restart that left seven panes blank; needs no agent
    Demo,
    /// Check the set-up, and give the fix for whatever is wrong
    Doctor {
        #[command(flatten)]
        format: Format,
    },
    /// Speak the protocol for other PTY hosts
    #[command(group(clap::ArgGroup::new("mode").required(true)))]
    Serve {
        /// On standard input and output
        #[arg(long, group = "mode")]
        stdio: bool,
        /// Print its JSON Schema
        #[arg(long, group = "mode")]
        schema: bool,
    },
    /// Print completions, which know pane names, for bash, zsh, fish, elvish or powershell
    #[command(after_help = examples(&["completions bash > ~/.local/share/bash-completion/completions/paneward"]))]
    Completions { shell: String },
    /// Print the man page
    #[command(after_help = examples(&["man --out ~/.local/share/man/man1"]))]
    Man {
        /// Write one for each command there
        #[arg(long, value_name = "DIR")]
        out: Option<Utf8PathBuf>,
    },
    /// Run the daemon in the foreground; other commands start it when they need it
    Daemon {
        #[arg(long, hide = true)]
        spawn: bool,
        #[arg(long, hide = true)]
        detached: bool,
    },
    /// Stop the daemon, and leave the agents running
    Stop,
    // The rest are run by paneward itself and by the functions of `shell-init`: see `commands::processes`.
    #[command(hide = true)]
    Revive {
        #[arg(value_name = "REVIVAL", value_parser = ShellRelaunch::parse)]
        relaunch: ShellRelaunch,
    },
    #[command(hide = true)]
    Exec {
        #[arg(required = true, last = true)]
        command: Vec<OsString>,
    },
    #[command(hide = true)]
    Hold {
        name: String,
        id: String,
        #[arg(long)]
        attached: bool,
        #[arg(long)]
        agent: Option<AgentKind>,
    },
}
