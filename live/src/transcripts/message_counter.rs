//! Counting a session's messages again and again, reading only what was appended where that is enough.

use std::fs::{self, Metadata};
use std::io::{self, BufReader, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;

use camino::Utf8Path;
use paneward_engine::agents::{self, Store};
use paneward_engine::formats::transcript::Examiner;
use paneward_engine::{Messages, SessionFolder, SessionId};
use paneward_support::files::open_regular;

use super::examination::ExaminerWriter;
use super::transcript::Transcript;
use crate::stores::{CHUNK_BYTES, files};
use crate::{Error, StateDir};

/// A larger file is not counted, so its pane is `UNPROVEN`.
const MAX_COUNTED_BYTES: u64 = 1 << 30;
/// A smaller file is read again each time, which is cheaper than keeping its examiner.
const MIN_KEPT_BYTES: u64 = 1 << 20;

/// Counts the messages of one session.
#[derive(Default)]
pub(crate) struct MessageCounter {
    last_read: Option<LastRead>,
}

/// An examiner that has read a file as far as the file went at the last count.
struct LastRead {
    inode: u64,
    examiner: Examiner,
}

impl MessageCounter {
    /// `None` if the count is unknown. A session that the agent has not stored yet has no messages.
    pub(crate) fn count(&mut self, state: &StateDir, place: &SessionFolder, session: &SessionId) -> Option<Messages> {
        match self.try_count(state, place, session) {
            Ok(messages) => messages,
            Err(error) => {
                tracing::debug!(%session, %error, "cannot count a session's messages");
                None
            }
        }
    }

    fn try_count(
        &mut self,
        state: &StateDir,
        place: &SessionFolder,
        session: &SessionId,
    ) -> Result<Option<Messages>, Error> {
        let Some(transcript) = Transcript::find(place, session) else {
            check_folders_are_readable(place, session)?;
            return Ok(Some(Messages::default()));
        };
        let path = transcript.path();
        let metadata = match path.metadata() {
            Ok(metadata) => metadata,
            Err(error) if files::is_absent(&error) => return Ok(Some(Messages::default())),
            Err(error) => return Err(Error::io(format!("read {path}"))(error)),
        };
        if !transcript.is_in_database() && metadata.len() > MAX_COUNTED_BYTES {
            return Ok(None);
        }

        let reads_incrementally = is_append_only(&transcript) && metadata.len() >= MIN_KEPT_BYTES;
        let examiner =
            if reads_incrementally { self.read_appended(&transcript, &metadata)? } else { transcript.read_all()? };
        let examination = transcript.finish_examination(examiner)?;
        self.last_read = None;
        if reads_incrementally {
            self.last_read = Some(LastRead { inode: metadata.ino(), examiner: examination.examiner });
        }
        Ok(transcript.count_in(state, &examination.diagnosis))
    }

    /// Goes on from the last count, or from the start if the file has been replaced or cut.
    fn read_appended(&mut self, transcript: &Transcript, metadata: &Metadata) -> Result<Examiner, Error> {
        let mut examiner = match self.last_read.take() {
            Some(last) if last.inode == metadata.ino() && last.examiner.fed() <= metadata.len() => last.examiner,
            _ => transcript.new_examiner()?,
        };
        let path = transcript.path();
        feed_rest(path, &mut examiner).map_err(Error::io(format!("read {path}")))?;
        Ok(examiner)
    }
}

/// Whether the transcript is a plain log. A history that is kept apart from the log is rewritten whole.
fn is_append_only(transcript: &Transcript) -> bool {
    !transcript.is_in_database() && transcript.files.history.is_none() && !files::is_compressed(transcript.path())
}

fn feed_rest(path: &Utf8Path, examiner: &mut Examiner) -> io::Result<()> {
    let mut file = open_regular(path)?;
    file.seek(SeekFrom::Start(examiner.fed()))?;
    io::copy(&mut BufReader::with_capacity(CHUNK_BYTES, file), &mut ExaminerWriter(examiner))?;
    Ok(())
}

/// A session that was not found counts as empty only if the folders where it belongs could be searched.
fn check_folders_are_readable(place: &SessionFolder, session: &SessionId) -> Result<(), Error> {
    let Some(profile) = agents::profile(place.agent) else { return Ok(()) };
    let Store::Files(layout) = profile.store() else { return Ok(()) };
    for folder in files::likely_folders(layout, place, Some(session)) {
        // Going through `.` takes the right to enter the folder, as well as the right to list it.
        if let Err(error) = fs::read_dir(folder.join("."))
            && !files::is_absent(&error)
        {
            return Err(Error::io(format!("list {folder}"))(error));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use paneward_engine::Location;

    use super::*;

    #[test]
    fn a_session_in_a_store_that_cannot_be_reached_has_an_unknown_count_and_not_zero() {
        let session = SessionId::parse("5b0e1c52-7d3a-4c1e-9a57-0c6f1d2e3a4b").unwrap();
        for (agent, _profile) in agents::profiles() {
            let temporary = tempfile::tempdir().unwrap();
            let root = Utf8Path::from_path(temporary.path()).unwrap();
            // Nothing is read from the state directory for a session that has no transcript.
            let state = StateDir::from_environment().unwrap();
            let home = root.join("home");
            let place = agents::session_folder(agent, &home.clone().into(), &Location::from("/project")).unwrap();
            let mut counter = MessageCounter::default();
            assert_eq!(counter.count(&state, &place, &session), Some(Messages::default()), "{agent}");

            // A link to itself fails for every user, where a permission would not stop root.
            std::os::unix::fs::symlink(&home, &home).unwrap();
            assert_eq!(counter.count(&state, &place, &session), None, "{agent}");
        }
    }
}
