//! The traits that each agent's folder implements.

use camino::{Utf8Path, Utf8PathBuf};

use super::capabilities::Limit;
use super::environment::Environment;
use super::self_report::SelfReport;
use super::store::Store;
use crate::formats::scan::RecordParser;
use crate::formats::screen::{PermissionDialog, Screen};
use crate::formats::transcript::{Format, Repair};
use crate::formats::usage::Meter;
use crate::formats::writes::WriteParser;
use crate::input::Commands;
use crate::model::{Activity, Millis, SessionId};

/// An agent that runs in panes. A method with a default is optional.
///
/// The agent's [`RecordParser`] finds turns in its log, and its [`Format`] reads the messages of a stored session.
pub trait Agent: RecordParser + Format {
    /// The version of the agent with which its samples in `tests/samples/` were recorded.
    fn tested_version(&self) -> &'static str;

    /// What paneward cannot do for this agent, and why.
    fn limits(&self) -> &'static [Limit];

    /// Whether a program, script or package of this name is the agent.
    fn is_program(&self, name: &str) -> bool;

    /// What the arguments after the program ask for. `None` if they start no interactive session.
    fn launch(&self, args: &[&str]) -> Option<Launch>;

    /// The arguments that open `session`, or a new session, with the options of `earlier` and without its prompt.
    /// `earlier` holds the arguments of the launch that is being repeated.
    fn relaunch(&self, earlier: &[&str], session: Option<&SessionId>) -> Vec<String>;

    /// The arguments without the options that make a worktree, for a launch whose worktree exists already.
    fn without_new_worktree(&self, args: &[&str]) -> Vec<String> {
        args.iter().map(|&word| word.to_owned()).collect()
    }

    /// Whether the agent logs a prompt before it says that it is at work. On a busy machine that takes seconds.
    fn reports_work_late(&self) -> bool {
        false
    }

    /// Whether the log has a record for the end of a turn. Without one, a turn ends as the agent says that it is idle.
    fn logs_turn_ends(&self) -> bool {
        true
    }

    /// Whether its log is all that says when the agent waits at a dialog. See [`crate::model::Fact::Asking`].
    fn logs_dialogs(&self) -> bool {
        false
    }

    /// Whether the agent's own rewind deletes messages, and records only that it has happened.
    fn rewinds_without_count(&self) -> bool {
        false
    }

    /// Whether the agent works in the directory that its session's log names, wherever its process runs.
    fn keeps_directory_in_session(&self) -> bool {
        false
    }

    /// Whether `worktree` may be one that the agent has made for a launch in `cwd`. This is needed only if the agent
    /// [keeps its directory in its session](Self::keeps_directory_in_session).
    fn is_worktree_of(&self, _worktree: &Utf8Path, _cwd: &Utf8Path, _home: &Utf8Path) -> bool {
        false
    }

    /// What it takes to resume a session in another directory than its own.
    fn relocation(&self) -> Relocation {
        Relocation::Nothing
    }

    /// Whether the agent, as it starts, deletes those sessions of its folder that it cannot read. That may include one
    /// which another process is just opening.
    fn cleans_folder_at_start(&self) -> bool {
        false
    }

    /// Whether these arguments ask for work that must not be repeated, after which the agent starts itself as a child.
    fn starts_itself(&self, _args: &[&str]) -> bool {
        false
    }

    /// Whether the agent overwrites its process's command line with its own name, so that its arguments do not show.
    fn erases_arguments(&self) -> bool {
        false
    }

    /// The option that keeps the agent from handing its session to a server which other panes share.
    fn standalone_option(&self) -> Option<&'static str> {
        None
    }

    /// Whether the arguments already say where the session runs, so that [`Self::standalone_option`] must not be added.
    fn chooses_server(&self, _args: &[&str]) -> bool {
        false
    }

    /// The environment variables that the agent reads and sets.
    fn variables(&self) -> &'static Variables;

    /// The agent's settings files, which may name further variables to log in with.
    fn settings_files(&self, _environment: Environment) -> Vec<Utf8PathBuf> {
        Vec::new()
    }

    /// The directory, or the database, that holds the agent's sessions.
    fn home(&self, environment: Environment) -> Option<Utf8PathBuf>;

    /// How the agent keeps its sessions within its [`Self::home`].
    fn store(&self) -> Store;

    /// Whether the agent rewrites its whole history from memory after each turn, in a file apart from its log.
    fn saves_history_whole(&self) -> bool {
        false
    }

    /// How a running process of the agent says which session it is in.
    fn self_report(&self) -> SelfReport;

    /// For an agent that can run sessions as background jobs: the directory, in its home, that records which
    /// processes show one.
    fn attachments_directory(&self) -> Option<&'static str> {
        None
    }

    /// The lines with which a user leaves a session or quits.
    fn commands(&self) -> &'static Commands;

    /// Whether a running process can leave its session for another.
    fn can_switch(&self) -> bool {
        self.commands().can_switch()
    }

    /// Pieces of output, any of which shows that the agent is ready for input. They are needed only if the agent may
    /// report no status.
    fn ready_outputs(&self) -> &'static [&'static str] {
        &[]
    }

    /// For an agent that hides the cursor at its prompt: tells from a screen whether that is shown.
    fn prompt_test(&self) -> Option<fn(&Screen) -> bool> {
        None
    }

    /// Pieces of output that the agent prints as it sets to work. They are needed only if it may report no status.
    fn work_outputs(&self) -> &'static [&'static str] {
        &[]
    }

    /// For an agent that shows its status in its window title: the characters that the title then starts with.
    /// After one of these, any other title says that the agent is idle.
    fn title_marks(&self) -> &'static [(char, Activity)] {
        &[]
    }

    /// How soon after putting up its interface the agent reports a status, unless a dialog holds it up.
    /// `None` if it may report none.
    fn first_status_within(&self) -> Option<Millis> {
        None
    }

    /// Whether the agent prints its [`Self::ready_outputs`] once before it takes input, even if a dialog then opens.
    fn draws_before_interface(&self) -> bool {
        false
    }

    /// For an agent that does not report every dialog: what stands before the cursor while its input box takes a prompt.
    fn input_marks(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether an Enter that comes along with a paste starts a new line, and does not submit.
    fn needs_pause_after_paste(&self) -> bool {
        false
    }

    /// Whether sub-agents or commands can run on after the agent's turn, and how that shows.
    fn background_work(&self) -> BackgroundWork {
        BackgroundWork::Never
    }

    /// For how long the agent may ignore Enter after it has logged that a turn was interrupted.
    fn recovers_from_interrupt_within(&self) -> Option<Millis> {
        None
    }

    /// The most characters that the agent takes from one paste as typed text. It turns a longer paste, or one of
    /// several lines, into an attachment. `None` if it has no such limit.
    fn longest_plain_paste(&self) -> Option<usize> {
        None
    }

    /// The commands that run only when they are picked from the agent's menu of completions. `None` if the agent takes
    /// any pasted command as if it were typed.
    fn menu_commands(&self) -> Option<&'static [&'static str]> {
        None
    }

    /// The dialog for a permission that the screen shows. `None` for any other dialog, and for one that is half drawn.
    fn permission_dialog(&self, _screen: &Screen) -> Option<PermissionDialog> {
        None
    }

    /// The key that completes a refusal, if the screen shows such a second step.
    fn refusal_confirmation(&self, _screen: &Screen) -> Option<&'static str> {
        None
    }

    /// `None` if the agent's transcripts cannot be diagnosed, repaired or rewound.
    fn repair(&self) -> Option<&'static dyn Repair> {
        None
    }

    /// `None` if the tokens that the agent uses cannot be read.
    fn meter(&self) -> Option<&'static dyn Meter> {
        None
    }

    /// `None` if the agent's file writes cannot be read.
    fn write_parser(&self) -> Option<&'static dyn WriteParser> {
        None
    }
}

/// An agent that is not tracked in panes, and whose logs are read only for the files that it writes.
pub trait WriteOnlyAgent: WriteParser {
    /// The directory that holds the agent's logs.
    fn home(&self, environment: Environment) -> Option<Utf8PathBuf>;
}

/// What a command line asks an agent for.
#[derive(Debug, Default, PartialEq)]
pub struct Launch {
    /// The session's id, or the start of it.
    pub session: Option<String>,
    /// The agent continues an earlier session: one that is named here, picked from a list, or forked.
    pub resumes: bool,
    /// A first prompt, which the agent submits without a key being pressed.
    pub prompt: Option<String>,
    /// The positions of the arguments that are either the prompt or an unknown option's value. `prompt` is the last.
    pub possible_prompts: Vec<usize>,
    /// The directory that the agent works in, if that is not the one that it is started in.
    pub cwd: Option<String>,
    /// The agent makes a worktree, and works there.
    pub makes_worktree: bool,
    /// The values of options that may be paths, relative to the directory that the agent is started in.
    pub paths: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum BackgroundWork {
    /// A turn lasts until all its work is done.
    Never,
    /// The agent's claim goes on saying that it works.
    Claimed,
    Unreported,
}

/// What it takes to resume a session in another directory, besides starting the agent there.
#[derive(Clone, Copy)]
pub enum Relocation {
    Nothing,
    /// This option, with the directory as its value.
    Option(&'static str),
    /// Moving the session's entry into that directory's folder.
    Entry,
    /// Running this statement on the agent's database. `?1` is the session, and `?2` the directory.
    Statement(&'static str),
}

/// The environment variables that one agent reads and sets.
pub struct Variables {
    /// The variables that the agent sets for the programs that it runs, as `NAME` or `NAME=value`. They are never
    /// restored, because an agent that inherited one would behave as if another agent had started it.
    pub markers: &'static [&'static str],
    /// The exact names of the agent's settings that are known to hold no secret.
    pub settings: &'static [&'static str],
    /// The prefixes of all variables that may configure the agent.
    pub prefixes: &'static [&'static str],
    /// Whether the agent logs in with the variable of this name, given its other settings.
    pub is_credential: fn(name: &str, settings: Environment) -> bool,
}
