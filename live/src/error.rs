//! The errors of this crate.
//!
//! An error's text names only the problem. The next step for the user is apart from it, in [`Error::hint`], where the
//! command line, `doctor` and a child process that fails to start can all find it.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{PaneName, Refusal};
use paneward_support::text::quote;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// `what` completes "cannot ...", as in "read /some/file".
    #[error("cannot {what}: {cause}")]
    Io { what: String, cause: io::Error },
    /// The user's input or setting is at fault, in a way that no caller needs to tell from others.
    #[error("{problem}")]
    Usage { problem: String, hint: String },
    /// The job cannot be done, for a reason that no caller needs to tell from others.
    #[error("{problem}")]
    Failed { problem: String, hint: String },
    #[error("cannot start {program}: {cause}")]
    Spawn { program: String, cause: String },
    /// The engine has turned down a command or a new pane.
    #[error("{}", describe_refusal(.0))]
    Refused(Refusal),
    #[error(transparent)]
    Daemon(#[from] DaemonError),
    #[error(transparent)]
    Restore(#[from] RestoreError),
    /// The journal, a corpus or a snapshot file cannot be read or written.
    #[error(transparent)]
    Record(#[from] paneward_replay::Error),
}

/// Why a call to the daemon has failed.
#[derive(Debug, thiserror::Error)]
pub enum DaemonError {
    /// The new daemon has reported this problem and hint, and exited.
    #[error("the daemon cannot start: {problem}")]
    CannotStart { problem: String, hint: String },
    /// `lock` is the file that holds the daemon's pid.
    #[error("a daemon is running, and its socket does not answer")]
    Unreachable { lock: Utf8PathBuf },
    /// The daemon has answered with this error.
    #[error("{0}")]
    Reported(String),
    /// The daemon's process is stopped, as by SIGSTOP.
    #[error("the daemon is stopped")]
    Stopped { pid: u32 },
    #[error("the daemon did not answer in 20 s")]
    TimedOut,
    #[error("the daemon did not answer: {0}")]
    Disconnected(io::Error),
    #[error("the daemon gave an unexpected answer: {0}")]
    UnexpectedReply(String),
    #[error("the daemon did not stop")]
    DidNotStop { lock: Utf8PathBuf },
    /// The daemon was away for so long that queueing a prompt again could type it twice.
    #[error("the daemon went away, and may have forgotten the prompt")]
    MayHaveForgottenPrompt,
}

/// Why a restore cannot run at all. What keeps one pane from coming back is an `Obstacle` of the engine's.
#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    #[error("a command resumes one pane")]
    CommandNeedsOnePane,
    /// The process that holds the restore lock is stopped, as by Ctrl-Z.
    #[error("another restore, with pid {pid}, is stopped")]
    OtherRestoreIsStopped { pid: u32 },
    #[error("the command to resume is incomplete")]
    IncompleteCommand,
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl Error {
    /// For `map_err`. `what` completes "cannot ...".
    pub fn io<E: Into<io::Error>>(what: impl Into<String>) -> impl FnOnce(E) -> Self {
        move |cause| Self::Io { what: what.into(), cause: cause.into() }
    }

    /// For `map_err`, when the database at `path` cannot be read.
    pub(crate) fn database(path: &Utf8Path) -> impl FnOnce(rusqlite::Error) -> Self {
        move |cause| Self::Io { what: format!("read {path}"), cause: io::Error::other(cause) }
    }

    pub fn usage(problem: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Usage { problem: problem.into(), hint: hint.into() }
    }

    pub fn failed(problem: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Failed { problem: problem.into(), hint: hint.into() }
    }

    /// Whether the user's input or setting is at fault.
    pub fn is_usage_error(&self) -> bool {
        match self {
            Self::Usage { .. } => true,
            Self::Refused(refusal) => matches!(
                refusal,
                Refusal::UnknownPane(_)
                    | Refusal::BadName(_)
                    | Refusal::NameInUse(_)
                    | Refusal::NameTaken(_)
                    | Refusal::NoAgent(_)
            ),
            Self::Restore(error) => matches!(error, RestoreError::CommandNeedsOnePane),
            // The `replay` binary exits with 2 for a usage error, as `paneward` does.
            Self::Record(error) => error.exit_code() == 2,
            Self::Io { .. } | Self::Failed { .. } | Self::Spawn { .. } | Self::Daemon(_) => false,
        }
    }

    /// The next step for the user.
    pub fn hint(&self) -> String {
        match self {
            Self::Io { .. } => "check the path, its permissions and the disk's free space".into(),
            Self::Usage { hint, .. } | Self::Failed { hint, .. } => hint.clone(),
            Self::Spawn { .. } => "check that the program is installed, executable and on PATH".into(),
            Self::Refused(refusal) => refusal_hint(refusal),
            Self::Daemon(error) => daemon_hint(error),
            Self::Restore(error) => restore_hint(error),
            Self::Record(error) => error.hint().into(),
        }
    }
}

fn describe_refusal(refusal: &Refusal) -> String {
    match refusal {
        Refusal::UnknownPane(name) => format!("no pane is named {name}"),
        Refusal::BadName(name) => format!("{:?} cannot name a pane", name.as_str()),
        Refusal::NameInUse(name) => format!("a pane named {name} is already running"),
        Refusal::TooManyPanes(limit) => format!("{limit} panes are open, which is the limit"),
        Refusal::NoAgent(name) => format!("pane {name} runs no agent whose conversations paneward can read"),
        Refusal::NameTaken(name) => format!("a pane is named {name} already"),
        Refusal::CannotRenameNow(name) => format!("pane {name} is being restored, parked, closed or sent a prompt"),
        Refusal::TooManySends(name) => format!("too many prompts are waiting for pane {name}"),
        Refusal::HeldBy(name) => format!("the agent in pane {name} has that conversation open"),
    }
}

fn refusal_hint(refusal: &Refusal) -> String {
    match refusal {
        Refusal::UnknownPane(_) => "`paneward status` lists them".into(),
        Refusal::BadName(_) => format!(
            "use 1 to {} characters, with no control character, no space at either end and no leading -",
            PaneName::MAX_CHARS
        ),
        Refusal::NameInUse(name) => format!("choose another --name, or `paneward attach {}`", quote(name.as_str())),
        Refusal::TooManyPanes(_) => "`paneward close` some".into(),
        Refusal::NoAgent(_) => "for a wrapper, start the pane with `paneward run --agent A`".into(),
        Refusal::NameTaken(_) => "choose another name".into(),
        Refusal::CannotRenameNow(_) => "rename it once that is done".into(),
        Refusal::TooManySends(_) => "send fewer at a time".into(),
        Refusal::HeldBy(name) => format!("switch it to another, or `paneward close {}`", quote(name.as_str())),
    }
}

fn daemon_hint(error: &DaemonError) -> String {
    match error {
        DaemonError::CannotStart { hint, .. } => hint.clone(),
        DaemonError::Unreachable { lock } => format!("end the process whose pid is in {lock}, and try again"),
        DaemonError::Reported(_) | DaemonError::TimedOut | DaemonError::Disconnected(_) => {
            "run `paneward stop` and try again; agents keep running".into()
        }
        DaemonError::Stopped { pid } => stopped_process_hint(*pid),
        DaemonError::UnexpectedReply(_) => "run `paneward stop` and try again".into(),
        DaemonError::DidNotStop { lock } => format!("end the process whose pid is in {lock}"),
        DaemonError::MayHaveForgottenPrompt => "look at the pane before you send it again".into(),
    }
}

fn restore_hint(error: &RestoreError) -> String {
    match error {
        RestoreError::CommandNeedsOnePane => "name just that one".into(),
        RestoreError::OtherRestoreIsStopped { pid } => {
            format!("continue it with `fg` or `kill -CONT {pid}`, or end it, and try again")
        }
        RestoreError::IncompleteCommand => "run `paneward restore` again".into(),
    }
}

pub(crate) fn stopped_process_hint(pid: u32) -> String {
    format!("`kill -CONT {pid}` continues it")
}
