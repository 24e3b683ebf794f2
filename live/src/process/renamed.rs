//! Recognizing an agent that runs under another name: by the file that it runs, or by how it names its session.
//!
//! These functions use the disk.

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::AgentKind;
use paneward_engine::agents::{self, PluginLoader, SelfReport, read_registry, recognize_file};
use paneward_support::files::read_small;

use super::invocation::Invocation;
use crate::sys::RunningProcess;

/// The agent that a process is. The first `program_length` words of `command` are its program or script.
pub(super) fn agent_of(process: &RunningProcess, command: &Invocation, program_length: usize) -> Option<AgentKind> {
    let file = if program_length == 1 {
        process.program_file()
    } else {
        command.directory.join(&command.argv[program_length - 1]).canonicalize().ok()
    };
    if let Some(kind) = file.and_then(|file| recognize_file(&file.to_string_lossy())) {
        return Some(kind);
    }
    for (kind, agent) in agents::profiles() {
        if reports_itself(process, command, kind, agent.self_report()) {
            return Some(kind);
        }
    }
    None
}

/// Whether the process itself says which session it is in, in the way of this kind of agent.
fn reports_itself(process: &RunningProcess, command: &Invocation, kind: AgentKind, self_report: SelfReport) -> bool {
    match self_report {
        SelfReport::None => false,
        SelfReport::Registry(name) => is_registered(process, &command.home(kind).path().join(name)),
        SelfReport::Locks(name) => has_file_open_in(process, &command.home(kind).path().join(name)),
        SelfReport::OpenFiles(open_files) => {
            let home = command.home(kind);
            let Some(sessions) = agents::session_folder(kind, &home, &home) else { return false };
            let Ok(folder) = sessions.folder.path().canonicalize_utf8() else { return false };
            process.open_files().any(|file| open_files.session_of(&file, &folder).is_some())
        }
        SelfReport::Plugin(plugin) => {
            let PluginLoader::Variable { name, .. } = plugin.loaded_by else { return false };
            let entry_point = command.variable(name).map(Utf8PathBuf::from);
            entry_point.as_deref().and_then(Utf8Path::parent).is_some_and(|registry| is_registered(process, registry))
        }
    }
}

/// An entry that an earlier process with the same pid has left has another start time, and does not count.
fn is_registered(process: &RunningProcess, registry: &Utf8Path) -> bool {
    let entry = read_small(&registry.join(format!("{}.json", process.id.pid)));
    entry.and_then(|bytes| read_registry(&bytes)).is_some_and(|claim| claim.process == process.id)
}

fn has_file_open_in(process: &RunningProcess, directory: &Utf8Path) -> bool {
    // The directory does not exist until an agent has taken its first lock.
    let Ok(directory) = directory.canonicalize_utf8() else { return false };
    process.open_files().any(|path| path.parent() == Some(&directory) && process.writes_to(&path))
}
