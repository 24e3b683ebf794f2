//! The conditions on a conversation that its first records decide.

use camino::Utf8Path;
use paneward_engine::{Location, Time};

use crate::Error;
use crate::stores::{files, real};
use crate::transcripts::Description;

#[derive(Clone, Default)]
pub struct Filter {
    /// A project's folder name, or a directory that sessions were started in or below.
    project: Option<String>,
    /// The directory that `project` names, if it is a directory and not just a folder's name.
    project_directory: Option<Location>,
    after: Option<Time>,
    before: Option<Time>,
}

impl Filter {
    pub fn new(project: Option<String>, after: Option<Time>, before: Option<Time>) -> Self {
        let directory = project.as_deref().map(Utf8Path::new).filter(|path| path.is_absolute() || path.is_dir());
        Self { project_directory: directory.map(real), project, after, before }
    }

    pub(super) fn names_project(&self) -> bool {
        self.project.is_some()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.project.is_none() && self.after.is_none() && self.before.is_none()
    }

    /// An unknown time passes only if no time is asked for.
    pub(super) fn has_time(&self, time: Option<Time>) -> bool {
        self.after.is_none_or(|after| time.is_some_and(|time| time > after))
            && self.before.is_none_or(|before| time.is_some_and(|time| time < before))
    }

    pub(super) fn has_project_of(&self, description: &Description) -> bool {
        self.project.is_none()
            || description.project() == self.project
            || self.project_directory.as_ref().is_some_and(|directory| was_started_below(description, directory.path()))
    }
}

fn was_started_below(description: &Description, directory: &Utf8Path) -> bool {
    if let Some(cwd) = &description.about.cwd {
        return Utf8Path::new(cwd).starts_with(directory);
    }
    // A transcript that does not name its directory is judged by the folder that it is in.
    let transcript = &description.transcript;
    match (transcript.layout(), transcript.home()) {
        (Some(layout), Some(home)) => transcript.entry.starts_with(files::folder_for(layout, home, directory)),
        _ => false,
    }
}

/// Whether there is anything to resume or to mend. Agents also leave files that hold only bookkeeping.
pub(super) fn has_history(description: &Description) -> Result<bool, Error> {
    let transcript = &description.transcript;
    if description.about.created.is_some() {
        return Ok(true);
    }
    if let Some(metadata) = transcript.metadata() {
        return Ok(metadata.exists() || transcript.path().exists());
    }
    if transcript.is_unwritten() {
        return Ok(false);
    }
    let diagnosis = transcript.diagnose()?;
    Ok(diagnosis.entries == 0 || diagnosis.messages.held() > 0)
}
