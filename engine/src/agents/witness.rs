//! How a running agent speaks for itself.

use serde::Deserialize;

use crate::model::{Activity, Claim, Location, Process, SessionId, version_number};

/// What names the conversation that a process is in.
#[derive(Clone, Copy)]
pub enum Witness {
    None,
    /// Each process keeps `<pid>.json` in this directory of its home.
    Registry(&'static str),
    /// A plugin of paneward's keeps such a file, in a process that has loaded it.
    Plugin(&'static Plugin),
    /// Whoever writes a conversation holds `<id>.lock` open in this directory of its home.
    Locks(&'static str),
}

/// Loaded for one launch, through the environment. It writes its registry beside itself.
pub struct Plugin {
    /// Names and contents. The first is the one that `variable` points to.
    pub files: &'static [(&'static str, &'static str)],
    pub variable: &'static str,
    /// A path that must exist, since without it loading any plugin stalls the agent's start.
    pub requires: fn(super::Environment) -> Option<camino::Utf8PathBuf>,
}

/// Reads a registry's `<pid>.json`.
pub fn read_registry(bytes: &[u8]) -> Option<Claim> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Entry {
        pid: u32,
        proc_start: String,
        /// Null says that no conversation is open. An entry without the key is not understood.
        #[serde(deserialize_with = "Option::deserialize")]
        session_id: Option<String>,
        cwd: Option<Location>,
        status: Option<String>,
        version: Option<String>,
    }
    let entry: Entry = serde_json::from_slice(bytes).ok()?;
    Some(Claim {
        process: Process { pid: entry.pid, start: entry.proc_start.parse().ok()? },
        session: entry.session_id.map_or(Some(None), |id| SessionId::parse(&id).map(Some))?,
        others: Vec::new(),
        cwd: entry.cwd,
        activity: match entry.status.as_deref() {
            Some("idle" | "shell") => Some(Activity::Idle),
            Some("busy") => Some(Activity::Working),
            Some("waiting") => Some(Activity::Blocked),
            _ => None,
        },
        version: entry.version.as_deref().map(version_number),
    })
}
