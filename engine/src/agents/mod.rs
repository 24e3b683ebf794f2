//! Everything that differs between agents, one file each. Nothing else matches on an agent's kind.

mod amplifier;
mod claude;
mod command_line;

use std::{fmt, str::FromStr};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

pub use command_line::{Launch, recognize_command, recognize_process};

use crate::scan::{Context, Fields, Shape};
use crate::{Activity, Claim, Fact, SessionId, Time};

/// Stored in the journal by position.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
#[rkyv(derive(PartialEq, Eq, PartialOrd, Ord))]
#[serde(rename_all = "lowercase")]
pub enum AgentKind {
    Shell,
    Amplifier,
    Claude,
    Codex,
    OpenCode,
}

impl AgentKind {
    pub const ALL: [Self; 5] = [Self::Amplifier, Self::Claude, Self::Codex, Self::OpenCode, Self::Shell];

    pub fn name(self) -> &'static str {
        match self {
            Self::Shell => "shell",
            Self::Amplifier => "amplifier",
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::OpenCode => "opencode",
        }
    }

    /// `None` for a kind whose conversations paneward cannot read.
    pub fn profile(self) -> Option<&'static dyn Agent> {
        match self {
            Self::Amplifier => Some(&amplifier::Amplifier),
            Self::Claude => Some(&claude::Claude),
            Self::Shell | Self::Codex | Self::OpenCode => None,
        }
    }

    pub fn with_profiles() -> impl Iterator<Item = (Self, &'static dyn Agent)> {
        Self::ALL.into_iter().filter_map(|kind| Some((kind, kind.profile()?)))
    }
}

impl fmt::Display for AgentKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for AgentKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|kind| kind.name() == name);
        known.ok_or_else(|| format!("the agents are {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// Looks up a variable in the environment of the agent's process.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The files of one conversation.
#[derive(Debug, PartialEq)]
pub struct Files {
    /// Appended to as things happen.
    pub log: Utf8PathBuf,
    /// What a resume loads, where that is not the log.
    pub history: Option<Utf8PathBuf>,
    /// Says whose conversation it is, where the log may be absent.
    pub metadata: Option<Utf8PathBuf>,
}

pub trait Agent: Sync {
    /// Whether a program, script or package of this name is the agent.
    fn is_program(&self, name: &str) -> bool;

    /// What the arguments after the program ask for. `None` if they start no conversation.
    fn launch(&self, args: &[&str]) -> Option<Launch>;

    fn resume_command(&self, session: &SessionId) -> Vec<String>;

    /// Prefixes of the environment variables that configure it.
    fn settings(&self) -> &'static [&'static str];

    fn home(&self, environment: Environment) -> Option<Utf8PathBuf>;

    /// The directory that has one entry for each project.
    fn projects(&self, home: &Utf8Path) -> Utf8PathBuf {
        home.join("projects")
    }

    /// Where an entry of [`Agent::projects`] keeps its conversations.
    fn folder_in(&self, project: &Utf8Path) -> Utf8PathBuf;

    /// Where the conversations started in `cwd` are kept.
    fn folder(&self, home: &Utf8Path, cwd: &Utf8Path) -> Utf8PathBuf;

    /// The conversation that an entry of such a folder holds, unless it is a sub-agent's.
    fn session_of(&self, entry: &str) -> Option<SessionId>;

    fn files(&self, folder: &Utf8Path, session: &SessionId) -> Files;

    fn shape(&self) -> &'static Shape;

    /// Says what one record means.
    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact));

    fn timestamp(&self, record: &Fields) -> Option<Time>;

    /// Reads [`Files::metadata`].
    fn read_metadata(&self, _bytes: &[u8]) -> Option<Fact> {
        None
    }

    /// The directory in which each running process keeps a file `<pid>.json` about itself.
    fn registry(&self, _home: &Utf8Path) -> Option<Utf8PathBuf> {
        None
    }

    fn read_registry(&self, _bytes: &[u8]) -> Option<Claim> {
        None
    }
}

/// Reads the parameters of an OSC 7501 status sequence, such as `state=working:app=codex`.
pub fn read_status(parameters: &str) -> Option<Activity> {
    let value = |key: &str| parameters.split(':').find_map(|pair| pair.strip_prefix(key));
    match value("state=")? {
        "idle" | "done" | "error" => Some(Activity::Idle),
        "working" => Some(Activity::Working),
        "blocked" => Some(Activity::Blocked),
        _ => None,
    }
}
