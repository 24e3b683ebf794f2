//! Changing a launch so that it starts in another directory.

use std::path::{Path, PathBuf};

use camino::Utf8Path;
use paneward_engine::Location;
use paneward_engine::agents::{self, Relocation};

use super::record::LaunchRecord;
use super::text::{decode, encode};
use crate::process::words;

impl LaunchRecord {
    /// The agent has moved by itself. The launch's relative paths still mean the files in the directory that it left.
    pub(crate) fn follow_agent_to(&mut self, directory: &Location) {
        if let Some(agent) = agents::profile(self.agent) {
            self.arguments = agent.without_new_worktree(&words(&self.arguments));
        }
        let earlier = self.cwd();
        // The text of a name that is not UTF-8 cannot take that name's place.
        if earlier.to_string_lossy() == directory.as_str() {
            return;
        }
        for word in &mut self.program {
            if word.contains('/')
                && let Some(path) = relative_path(word, &earlier).filter(|path| path.is_file())
            {
                *word = encode(path);
            }
        }
        let paths = self.parsed().paths;
        for word in &mut self.arguments {
            let (option, value) = split_attached_value(word);
            if paths.iter().any(|path| path == value)
                && let Some(path) = relative_path(value, &earlier)
            {
                *word = format!("{option}{}", encode(path));
            }
        }
        self.cwd = encode(directory.path());
    }

    /// The user has moved the project. Paths into it that lead nowhere now are pointed at its new place.
    pub(crate) fn follow_project_to(&mut self, directory: &Utf8Path) {
        let earlier = self.cwd();
        for word in self.program.iter_mut().chain(&mut self.arguments).chain(&mut self.direnv) {
            let (option, value) = split_attached_value(word);
            if let Some(path) = moved_path(value, &earlier, directory) {
                *word = format!("{option}{}", encode(path));
            }
        }
        for value in self.environment.values_mut() {
            let follow = |entry: &str| moved_path(entry, &earlier, directory).map_or(entry.to_owned(), encode);
            *value = value.split(':').map(follow).collect::<Vec<_>>().join(":");
        }
        self.cwd = encode(directory);
    }

    /// For a relaunch of an agent that would otherwise ask whether to go back to its session's earlier directory.
    pub(crate) fn insist_on_directory(&mut self) {
        if let Some(Relocation::Option(option)) = agents::profile(self.agent).map(|agent| agent.relocation()) {
            self.arguments.extend([option.to_owned(), self.cwd.clone()]);
        }
    }
}

/// Splits `--option=value` into `--option=` and `value`. Any other word is all value.
fn split_attached_value(word: &str) -> (&str, &str) {
    match word.find('=') {
        Some(position) if word.starts_with('-') => word.split_at(position + 1),
        _ => ("", word),
    }
}

/// What a stored word names in `directory`, if it is a relative path to something there.
fn relative_path(word: &str, directory: &Path) -> Option<PathBuf> {
    let relative = PathBuf::from(decode(word)?);
    let path = directory.join(&relative);
    (!word.is_empty() && relative.is_relative() && path.exists()).then_some(path)
}

/// Where a path below `earlier` is now, if it has moved to `directory`.
fn moved_path(word: &str, earlier: &Path, directory: &Utf8Path) -> Option<PathBuf> {
    let path = PathBuf::from(decode(word)?);
    let mut moved = directory.as_std_path().to_owned();
    moved.extend(path.strip_prefix(earlier).ok()?);
    (!path.exists() && moved.exists()).then_some(moved)
}
