//! What can go wrong with a journal, a corpus or a snapshot file.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::Time;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {path}: {cause}")]
    Io { action: &'static str, path: Utf8PathBuf, cause: io::Error },
    #[error("{0} does not exist, so this is not a corpus")]
    NotACorpus(Utf8PathBuf),
    #[error("cannot read {path} as a snapshot: {problem}")]
    NotASnapshot { path: Utf8PathBuf, problem: String },
    #[error("cannot read {path} as a simulated world: {problem}")]
    NotAWorld { path: Utf8PathBuf, problem: String },
    #[error("{}", describe_nothing_to_keep(.0.as_deref()))]
    NothingToKeep(Option<String>),
    #[error("cannot replace the names in this recording: {0}")]
    CannotAnonymize(String),
    #[error("{path}:{line}: {problem}")]
    Malformed { path: Utf8PathBuf, line: u64, problem: String },
    #[error("{path} has format version {version}, which this paneward cannot read")]
    TooNew { path: Utf8PathBuf, version: u32 },
    #[error("{0} already holds a corpus")]
    Exists(Utf8PathBuf),
    #[error("nothing has been recorded yet")]
    NothingRecorded,
    #[error("the recording has no pane named {name}{}", describe_known_panes(known))]
    UnknownPane { name: String, known: Vec<String> },
    #[error("pane {name} is not there at {at}")]
    PaneNotThere { name: String, at: Time },
    #[error("the recording has no decision #{0}")]
    UnknownDecision(u64),
    #[error("line {0} of the corpus is no event")]
    UnknownEvent(u64),
    #[error("decision #{0} is on record, and today's rules do not make it")]
    NotDecidedNow(u64),
    #[error("the recording has more than {0} events, which is the limit for this")]
    TooLong(usize),
    #[error("cannot print: {0}")]
    Print(io::Error),
}

fn describe_nothing_to_keep(wanted_text: Option<&str>) -> String {
    match wanted_text {
        Some(text) => format!("no decision contains {text:?}"),
        None => "this corpus breaks no invariant".into(),
    }
}

fn describe_known_panes(known: &[String]) -> String {
    const MAX_NAMED: usize = 12;
    match known.len() {
        0 => String::new(),
        1..=MAX_NAMED => format!("; it has {}", known.join(", ")),
        _ => format!("; it has {}, and more", known[..MAX_NAMED].join(", ")),
    }
}

impl Error {
    /// For `map_err`: makes "cannot `action` `path`" of an I/O error.
    pub fn io(action: &'static str, path: &Utf8Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }

    pub fn hint(&self) -> &'static str {
        match self {
            Self::Io { .. } | Self::Print(_) => "check the path, its permissions and the disk's free space",
            Self::NotACorpus(_) => "give a directory that `paneward record --out DIR` wrote",
            Self::NotASnapshot { .. } => "give a file that `paneward capture --out FILE` wrote",
            Self::NotAWorld { .. } => {
                "give a story, as `paneward simulate --schema` describes it, or a world.json that `--out` wrote"
            }
            Self::NothingToKeep(_) => {
                "give --decision a decision's number, or --keep a piece of a line of the corpus's decisions.jsonl"
            }
            Self::CannotAnonymize(_) => "record without --anonymize, and edit the files before you share them",
            Self::Malformed { .. } => "mend that line, or export the corpus again with `paneward record`",
            Self::TooNew { .. } => "upgrade paneward",
            Self::Exists(_) => "choose another directory, or remove that one",
            Self::UnknownPane { .. } | Self::PaneNotThere { .. } => {
                "`paneward replay` shows each pane, and when it ran"
            }
            Self::UnknownDecision(_) => "`paneward replay` shows each decision's number, after a #",
            Self::UnknownEvent(_) => "`paneward replay DIR --all` shows each event's number, after its time",
            Self::NotDecidedNow(_) => "`paneward replay DIR` marks where the decisions differ",
            Self::TooLong(_) => "take a part of it with `paneward record --since WHEN` or `--pane NAME`",
            Self::NothingRecorded => "start a pane with `paneward run`",
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Self::NotACorpus(_)
            | Self::NotASnapshot { .. }
            | Self::NotAWorld { .. }
            | Self::Malformed { .. }
            | Self::TooNew { .. }
            | Self::UnknownPane { .. }
            | Self::PaneNotThere { .. }
            | Self::UnknownDecision(_)
            | Self::UnknownEvent(_)
            | Self::TooLong(_)
            | Self::Exists(_) => 2,
            Self::Io { .. }
            | Self::NothingRecorded
            | Self::NothingToKeep(_)
            | Self::NotDecidedNow(_)
            | Self::CannotAnonymize(_)
            | Self::Print(_) => 1,
        }
    }
}
