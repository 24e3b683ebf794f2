//! The ways in which a running agent reports which session it is in.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::environment::Environment;
use crate::model::{Activity, Claim, Location, Process, SessionId, Time, version_number};

/// How a process can be asked which session it is in.
#[derive(Clone, Copy)]
pub enum SelfReport {
    /// The agent does not report its session, so that must be inferred.
    None,
    /// Each process keeps a registry file, `PID.json`, in this directory of the agent's home.
    Registry(&'static str),
    /// A plugin of paneward's keeps a registry file, in each process that has loaded it.
    Plugin(&'static Plugin),
    /// The process that writes a session holds `ID.lock` open in this directory of the agent's home.
    Locks(&'static str),
    /// A process keeps a file open in the directory of each session that it has created or had a prompt in.
    OpenFiles(&'static OpenFiles),
}

pub struct OpenFiles {
    /// Whether the file of this name is such a one.
    pub is_mark: fn(name: &str) -> bool,
    /// A file in the agent's home that changes at each prompt, and so whenever a process may have opened another.
    pub changes_with: &'static str,
}

impl OpenFiles {
    /// The session that an open file marks. `folder` holds the sessions' directories.
    pub fn session_of(&self, file: &Utf8Path, folder: &Utf8Path) -> Option<SessionId> {
        let (entry, name) = file.strip_prefix(folder).ok()?.as_str().split_once('/')?;
        if (self.is_mark)(name) { SessionId::parse(entry) } else { None }
    }
}

/// A plugin that is loaded for one launch. It writes its registry files beside itself.
pub struct Plugin {
    /// The name and the contents of each file.
    pub files: &'static [(&'static str, &'static str)],
    pub loaded_by: PluginLoader,
}

/// What makes an agent load a plugin. Its value is the path of the plugin's first file.
pub enum PluginLoader {
    Variable {
        name: &'static str,
        /// Gives a path that must exist, since without it loading any plugin stalls the agent's start.
        requires: fn(Environment) -> Option<Utf8PathBuf>,
    },
    /// Unlike a variable, an option reaches only an agent that paneward starts itself.
    Option(&'static str),
}

/// The file with which a plugin keeps its registry file.
pub(super) const REGISTRY_SCRIPT: (&str, &str) = ("registry.js", include_str!("registry.js"));

/// The contents of `PID.json`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RegistryFile {
    pid: u32,
    /// When the process started, which tells it from a later one with the same id. It may follow the boot's id and a colon.
    proc_start: String,
    /// Null says that no session is open. The attribute makes a missing key an error, and not the same as null.
    #[serde(deserialize_with = "Option::deserialize")]
    session_id: Option<String>,
    cwd: Option<Location>,
    status: Option<String>,
    version: Option<String>,
    status_updated_at: Option<i64>,
    prompted_at: Option<i64>,
    job_id: Option<String>,
    parked_job_id: Option<String>,
    #[serde(default)]
    unwatched: bool,
    /// The process waits to be given a job. As it starts, it does not yet say that it is unwatched.
    #[serde(default)]
    spare: bool,
}

/// What one process says of itself in a registry.
#[derive(Clone, Debug, PartialEq)]
pub struct RegistryEntry {
    pub claim: Claim,
    /// When its activity last changed or it last took a prompt, by the wall clock.
    pub activity_since: Option<Time>,
    pub role: Role,
}

/// How a process relates to the terminal in which its session is shown.
#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// It runs its session in its own terminal.
    Foreground,
    /// It has handed its session to this job, and now only shows jobs. Its claim is out of date.
    Viewer { job: String },
    /// It runs a job in the background. `is_watched` says that some viewer shows it.
    Job { id: String, is_watched: bool },
}

/// Reads the claim in a registry file. `None` if the file is not understood.
pub fn read_registry(bytes: &[u8]) -> Option<Claim> {
    Some(read_registry_entry(bytes)?.claim)
}

/// Reads a registry file. `None` if it is not understood.
pub fn read_registry_entry(bytes: &[u8]) -> Option<RegistryEntry> {
    let file: RegistryFile = serde_json::from_slice(bytes).ok()?;
    let session = match file.session_id {
        Some(id) => Some(SessionId::parse(&id)?),
        None => None,
    };
    let activity = match file.status.as_deref() {
        Some("idle") => Some(Activity::Idle),
        Some("shell") => Some(Activity::Background),
        Some("busy") => Some(Activity::Working),
        Some("waiting") => Some(Activity::Blocked),
        _ => None,
    };
    let role = match (file.parked_job_id, file.job_id) {
        (Some(job), _) => Role::Viewer { job },
        (None, Some(id)) => Role::Job { id, is_watched: !file.unwatched && !file.spare },
        (None, None) => Role::Foreground,
    };
    let claim = Claim {
        process: Process { pid: file.pid, start: file.proc_start.rsplit(':').next()?.parse().ok()? },
        session,
        others: Vec::new(),
        cwd: file.cwd,
        activity,
        version: file.version.as_deref().map(version_number),
    };
    // A short turn can be over before the status has shown it. The time of its prompt is recorded all the same.
    let activity_since = file.status_updated_at.max(file.prompted_at).map(Time);
    Some(RegistryEntry { claim, activity_since, role })
}
