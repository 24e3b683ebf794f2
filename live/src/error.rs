use std::io;

use camino::Utf8Path;
use paneward_engine::{PaneName, Refusal};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {what}: {cause}")]
    Io { what: String, cause: io::Error },
    /// The user's input or setting is at fault.
    #[error("{problem}")]
    Usage { problem: String, hint: String },
    #[error("{problem}")]
    Failed { problem: String, hint: String },
    #[error("cannot start {program}: {cause}")]
    Spawn { program: String, cause: String },
    #[error(transparent)]
    Record(#[from] paneward_replay::Error),
}

impl Error {
    pub fn io<E: Into<io::Error>>(what: impl Into<String>) -> impl FnOnce(E) -> Self {
        move |cause| Self::Io { what: what.into(), cause: cause.into() }
    }

    pub(crate) fn database(path: &Utf8Path) -> impl FnOnce(rusqlite::Error) -> Self {
        move |cause| Self::io(format!("read {path}"))(io::Error::other(cause))
    }

    pub fn usage(problem: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Usage { problem: problem.into(), hint: hint.into() }
    }

    pub fn failed(problem: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Failed { problem: problem.into(), hint: hint.into() }
    }

    pub fn hint(&self) -> &str {
        match self {
            Self::Io { .. } => "check the path, its permissions and the disk's free space",
            Self::Usage { hint, .. } | Self::Failed { hint, .. } => hint,
            Self::Spawn { .. } => "check that the program is installed, executable and on PATH",
            Self::Record(error) => error.hint(),
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Usage { .. } => 2,
            Self::Record(error) => error.exit_code(),
            Self::Io { .. } | Self::Failed { .. } | Self::Spawn { .. } => 1,
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        use paneward_support::text::quote;
        match refusal {
            Refusal::UnknownPane(name) => {
                Self::usage(format!("no pane is named {name}"), "`paneward status` lists them")
            }
            Refusal::BadName(name) => Self::usage(
                format!("{:?} cannot name a pane", name.as_str()),
                format!(
                    "use 1 to {} characters, with no control character, no space at either end and no leading -",
                    PaneName::MAX_CHARS
                ),
            ),
            Refusal::NameInUse(name) => Self::usage(
                format!("a pane named {name} is already running"),
                format!("choose another --name, or `paneward attach {}`", quote(name.as_str())),
            ),
            Refusal::TooManyPanes(limit) => {
                Self::failed(format!("{limit} panes are open, which is the limit"), "`paneward close` some")
            }
            Refusal::NoAgent(name) => Self::usage(
                format!("pane {name} runs no agent whose conversations paneward can read"),
                "for a wrapper, start the pane with `paneward run --agent A`",
            ),
            Refusal::TooManySends(name) => {
                Self::failed(format!("too many prompts are waiting for pane {name}"), "send fewer at a time")
            }
            Refusal::HeldBy(name) => Self::failed(
                format!("the agent in pane {name} has that conversation open"),
                format!("switch it to another, or `paneward close {}`", quote(name.as_str())),
            ),
        }
    }
}
