//! The directory that paneward keeps for one session of a custom agent.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::SessionId;
use paneward_engine::agents::custom::{Event, SESSIONS, files_of};
use paneward_support::files::{entries, open_regular_with, read_small, write_atomically};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::clock::wall_time;

const VERSION: u32 = 1;
/// A session without a report for this long is removed. Its pane can still be given a command by hand.
const KEPT_FOR: Duration = Duration::from_secs(365 * 24 * 3600);
/// Stands in for a transcript that is not known. It lacks a line end, so it is never counted and proves nothing.
const NO_TRANSCRIPT: &str = "The settings name no transcript for this conversation.";

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Naming {
    /// What the agent calls the session.
    pub id: Option<String>,
    /// The agent has reported that id. Otherwise it is from a command line.
    pub is_by_agent: bool,
}

/// `session.json`.
#[derive(Serialize, Deserialize)]
struct Description {
    version: u32,
    #[serde(flatten)]
    naming: Naming,
}

pub(crate) struct SessionFiles {
    session: SessionId,
    directory: Utf8PathBuf,
}

impl SessionFiles {
    pub(crate) fn of(home: &Utf8Path, session: &SessionId) -> Self {
        // An id can come from a journal, and must not lead out of the directory.
        let session = SessionId::parse(session.as_str()).unwrap_or_else(|| "invalid".into());
        Self { directory: home.join(SESSIONS).join(session.as_str()), session }
    }

    /// Has no id if none is on record.
    pub(crate) fn naming(&self) -> Naming {
        let description =
            read_small(&self.description()).and_then(|bytes| serde_json::from_slice::<Description>(&bytes).ok());
        description.filter(|it| it.version == VERSION).map(|it| it.naming).unwrap_or_default()
    }

    /// Whether these are the arguments and the directory of the command that the agent has reported.
    pub(super) fn is_resumed_by(&self, arguments: &[&str], cwd: &Utf8Path) -> bool {
        let launch = read_small(&self.reported_launch()).and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        launch.is_some_and(|launch| {
            !arguments.is_empty() && launch["arguments"] == json!(arguments) && launch["cwd"] == json!(cwd)
        })
    }

    /// The launch record of the command that the agent has reported for the session.
    pub(crate) fn reported_launch(&self) -> Utf8PathBuf {
        self.directory.join("launch.json")
    }

    fn description(&self) -> Utf8PathBuf {
        self.directory.join("session.json")
    }

    /// A process has entered the session. All that a restore needs is on disk when this returns.
    pub(super) fn open(&self, naming: Naming, cwd: &Utf8Path, transcript: Option<&Utf8Path>) -> io::Result<()> {
        let is_new = !self.directory.exists();
        DirBuilder::new().recursive(true).mode(0o700).create(&self.directory)?;
        let has_new_link = self.link_to(transcript)?;
        if has_new_link || is_new || self.naming() != naming {
            let description = Description { version: VERSION, naming };
            // This syncs the directory too, and so the link.
            write_atomically(&self.description(), &serde_json::to_vec(&description)?)?;
        }
        if is_new {
            // Each of these may have just gained an entry.
            for directory in self.directory.ancestors().skip(1).take(4) {
                File::open(directory)?.sync_all()?;
            }
        }
        self.append(
            json!({"version": VERSION.to_string(), "event": Event::Opened, "session": self.session, "cwd": cwd}),
        )
    }

    /// Returns whether anything had to be changed.
    fn link_to(&self, transcript: Option<&Utf8Path>) -> io::Result<bool> {
        let (_log, link) = files_of(&self.directory);
        let is_current = match transcript {
            Some(transcript) => link.read_link_utf8().is_ok_and(|target| target == transcript),
            None => !link.is_symlink() && read_small(&link).is_some_and(|bytes| bytes == NO_TRANSCRIPT.as_bytes()),
        };
        if is_current {
            return Ok(false);
        }
        if link.symlink_metadata().is_ok() {
            fs::remove_file(&link)?;
        }
        match transcript {
            Some(transcript) => symlink(transcript, &link)?,
            None => fs::write(&link, NO_TRANSCRIPT)?,
        }
        Ok(true)
    }

    pub(super) fn log(&self, event: Event) -> io::Result<()> {
        self.append(json!({"event": event}))
    }

    fn append(&self, mut record: Value) -> io::Result<()> {
        record["at"] = wall_time().to_string().into();
        let (log, _link) = files_of(&self.directory);
        open_regular_with(&log, File::options().create(true).append(true))?.write_all(format!("{record}\n").as_bytes())
    }
}

pub(super) fn remove_old_sessions(home: &Utf8Path) -> io::Result<()> {
    for directory in entries(&home.join(SESSIONS)) {
        let last_report = files_of(&directory).0.metadata().and_then(|metadata| metadata.modified());
        if last_report.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
            fs::remove_dir_all(&directory)?;
        }
    }
    Ok(())
}
