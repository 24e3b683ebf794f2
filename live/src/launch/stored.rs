//! The launch record as a file: reading each version of it, and telling a damaged file from a missing one.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::ErrorKind;

use camino::Utf8Path;
use paneward_engine::AgentKind;
use paneward_support::files::read_small;
use paneward_support::text::to_json;
use serde::{Deserialize, Deserializer};

use super::record::{LaunchRecord, Quality, VERSION};
use super::text::decode;
use crate::process::Invocation;

impl LaunchRecord {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        to_json(self).into_bytes()
    }

    /// `None` if the file is missing or damaged. [`Self::is_damaged`] tells which.
    pub(crate) fn load(path: &Utf8Path) -> Option<Self> {
        // serde's message is dropped because it may quote a prompt.
        serde_json::from_slice(&read_small(path)?).ok()
    }

    /// Whether there may be a record at this path that cannot be loaded.
    pub(crate) fn is_damaged(path: &Utf8Path) -> bool {
        match path.metadata() {
            Ok(_) => Self::load(path).is_none(),
            Err(error) => !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
        }
    }
}

impl<'de> Deserialize<'de> for LaunchRecord {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Stored::deserialize(deserializer)?.into_record().map_err(serde::de::Error::custom)
    }
}

/// A record of any version.
#[derive(Deserialize)]
struct Stored {
    version: u32,
    agent: AgentKind,
    program: Vec<String>,
    arguments: Vec<String>,
    cwd: String,
    environment: BTreeMap<String, String>,
    #[serde(alias = "secrets")]
    names: Vec<String>,
    #[serde(default)]
    direnv: Option<String>,
    has_shell: bool,
    #[serde(default)]
    quality: Quality,
}

impl Stored {
    fn into_record(self) -> Result<LaunchRecord, &'static str> {
        if self.program.is_empty() {
            return Err("its command is empty");
        }
        match self.version {
            1 => Ok(self.upgrade_from_version_1()),
            VERSION if !self.has_valid_encoding() => Err("its directory or a variable is damaged"),
            VERSION => Ok(LaunchRecord {
                version: self.version,
                agent: self.agent,
                program: self.program,
                arguments: self.arguments,
                cwd: self.cwd,
                environment: self.environment,
                names: self.names,
                direnv: self.direnv,
                has_shell: self.has_shell,
                quality: self.quality,
            }),
            _ => Err("it is of a later version"),
        }
    }

    /// A value that does not decode would be left out of the new launch, which would then run with other settings.
    fn has_valid_encoding(&self) -> bool {
        let mut values = self.environment.values().chain(&self.direnv).chain([&self.cwd]);
        values.all(|value| decode(value).is_some())
    }

    /// Version 1 has plain text and may hold secrets, so it is recorded again like a new launch.
    fn upgrade_from_version_1(self) -> LaunchRecord {
        let program_length = self.program.len();
        let argv = self.program.into_iter().chain(self.arguments).map(OsString::from).collect();
        let variables = self.environment.into_iter().map(|(name, value)| (name.into(), value.into()));
        let command = Invocation::new(argv, self.cwd.into(), variables);

        let mut record = LaunchRecord::without_secrets(self.agent, &command, program_length, &[]);
        record.add_names(self.names);
        record.has_shell = self.has_shell;
        record
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_with_a_variable_that_does_not_decode_is_damaged() {
        let directory = tempfile::tempdir().unwrap();
        let path = Utf8Path::from_path(directory.path()).unwrap().join("launch.json");
        for (value, is_damaged) in [(r"/srv/\xFF", false), (r"/srv/\q", true)] {
            let record = serde_json::json!({
                "version": 2, "agent": "codex", "program": ["codex"], "arguments": [], "cwd": "/",
                "environment": { "CODEX_HOME": value }, "names": [], "has_shell": false,
            });
            std::fs::write(&path, record.to_string()).unwrap();
            assert_eq!(LaunchRecord::is_damaged(&path), is_damaged, "{value}");
        }
    }

    #[test]
    fn a_record_that_cannot_be_reached_is_damaged_and_an_absent_one_is_not() {
        let directory = tempfile::tempdir().unwrap();
        let path = Utf8Path::from_path(directory.path()).unwrap().join("launch.json");
        assert!(!LaunchRecord::is_damaged(&path));
        std::os::unix::fs::symlink(&path, &path).unwrap();
        assert!(LaunchRecord::is_damaged(&path));
    }
}
