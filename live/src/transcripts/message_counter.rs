//! Counting and proving a session's messages again and again, reading only what was appended where that is enough.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};

use paneward_engine::agents::{self, Store};
use paneward_engine::formats::transcript::{Chain, Diagnosis, NoTally, Revision, Tally};
use paneward_engine::json::MAX_LINE_BYTES;
use paneward_engine::{Messages, Proof, ProofCheck, Secret, SessionFolder, SessionId};
use paneward_support::Chunk;
use paneward_support::files::open_regular;

use super::forks::Inheritance;
use super::transcript::Transcript;
use crate::stores::{CHUNK_BYTES, files};
use crate::{Error, StateDir};

/// A smaller file is read again each time, which is cheaper than keeping its tally.
const MIN_KEPT_BYTES: u64 = 256 << 10;
/// No more is read in one call, so that a long transcript does not delay the counts of others.
const SLICE_BYTES: u64 = 16 << 20;
const LONG_LINE_BYTES: usize = 1 << 20;
/// How many records are kept unfolded while a file is read from its start. Few rewinds reach back further.
const FIRST_READ_WINDOW: usize = 8192;
/// Each later count goes over the unfolded records, so fewer are kept from then on.
const LATER_WINDOW: usize = 128;
/// Each time that a record depends on a folded one, both windows double. After this many times they hold any file.
const MAX_DOUBLINGS: u32 = 18;

pub(crate) enum Count {
    Known(Messages, ProofCheck),
    Unknown,
    /// Part of the transcript has been read. Call again to go on.
    Unfinished,
}

/// Counts the messages of one session.
#[derive(Default)]
pub(crate) struct MessageCounter {
    last_read: Option<LastRead>,
    doublings: u32,
    /// What the last count found, if the agent may delete messages on record. It vouches for those that are left then.
    last_revision: Option<(Chain, Revision)>,
}

/// What has been read of a file that only grows.
struct LastRead {
    inode: u64,
    tally: Tally,
    chain: Chain,
    inheritance: Option<Inheritance>,
}

impl MessageCounter {
    /// Has the next count read the transcript from its start.
    pub(crate) fn distrust_reads(&mut self) {
        self.last_read = None;
    }

    /// Also checks the session against earlier proofs. A session that the agent has not stored yet has no messages.
    pub(crate) fn count(
        &mut self,
        state: &StateDir,
        place: &SessionFolder,
        session: &SessionId,
        proofs: &[Proof],
        secret: &Secret,
    ) -> Count {
        let counted = find(place, session).and_then(|found| {
            let Some((transcript, metadata)) = found else {
                self.last_read = None;
                return Ok(Count::Known(Messages::default(), Chain::default().check(proofs, &[], secret)));
            };
            let earlier = self.last_revision.take();
            let count = self.count_found(&transcript, &metadata, |diagnosis, chain, revision| {
                if !diagnosis.is_count_certain() {
                    return Count::Unknown;
                }
                let dropped = transcript.dropped(state);
                let mut check = chain.check(proofs, &dropped.cut_backs, secret);
                if let Some((earlier_chain, earlier_revision)) = &earlier {
                    for proof in proofs.iter().filter(|proof| proof.revisions == earlier_chain.revisions()) {
                        if check.awaits_witness(proof) {
                            let was_whole = earlier_chain.bears_out(proof, &dropped.cut_backs, secret);
                            check.add(proof, was_whole && revision.follows_from(earlier_revision));
                        }
                    }
                }
                Count::Known(dropped.add_to(diagnosis.messages), check)
            });
            self.last_revision = self.last_revision.take().or(earlier);
            count
        });
        counted.unwrap_or_else(|error| {
            tracing::debug!(%session, %error, "cannot count a session's messages");
            Count::Unknown
        })
    }

    fn count_found(
        &mut self,
        transcript: &Transcript,
        metadata: &fs::Metadata,
        conclude: impl FnOnce(&Diagnosis, &Chain, &Revision) -> Count,
    ) -> Result<Count, Error> {
        let Some(mut read) = self.resume_reading(transcript, metadata)? else {
            let history = transcript.history()?;
            let count = conclude(&history.diagnosis, &history.chain, &history.revision);
            if matches!(count, Count::Known(..)) && !history.revision.is_empty() {
                self.last_revision = Some((history.chain, history.revision));
            }
            return Ok(count);
        };
        let is_at_end = read.feed_slice(transcript).map_err(Error::io(format!("read {}", transcript.path())))?;
        let count = match read.tally.count() {
            Err(NoTally::NeedsFoldedRecords) => {
                self.doublings = (self.doublings + 1).min(MAX_DOUBLINGS);
                return Ok(Count::Unfinished);
            }
            Err(NoTally::LineTooLong(_)) => return Ok(Count::Unknown),
            Ok(_) if !is_at_end => Count::Unfinished,
            Ok(mut diagnosis) => {
                read.tally.set_window(LATER_WINDOW << self.doublings);
                if let Some(inheritance) = &read.inheritance {
                    inheritance.add_to(&mut diagnosis);
                }
                conclude(&diagnosis, &read.chain, &Revision::default())
            }
        };
        self.last_read = Some(read);
        Ok(count)
    }

    /// Goes on from the last count, or from the start if the file has been replaced or cut. `None` if the transcript
    /// is to be read whole.
    fn resume_reading(&mut self, transcript: &Transcript, metadata: &fs::Metadata) -> Result<Option<LastRead>, Error> {
        let last_read = self.last_read.take();
        if metadata.len() < MIN_KEPT_BYTES || files::is_compressed(transcript.path()) {
            return Ok(None);
        }
        if let Some(last) = last_read.filter(|last| last.inode == metadata.ino() && last.tally.fed() <= metadata.len())
        {
            return Ok(Some(last));
        }
        let Some(tally) = Tally::new(transcript.repair()?, FIRST_READ_WINDOW << self.doublings) else {
            return Ok(None);
        };
        let base = transcript.base_in_header();
        Ok(Some(LastRead {
            inode: metadata.ino(),
            tally,
            chain: transcript.inherited_chain(base.as_ref()),
            inheritance: base.and_then(|base| transcript.inheritance(&base)),
        }))
    }
}

impl LastRead {
    /// Returns whether the file has ended.
    fn feed_slice(&mut self, transcript: &Transcript) -> io::Result<bool> {
        let mut file = open_regular(transcript.path())?;
        file.seek(SeekFrom::Start(self.tally.fed()))?;
        let mut slice = (&file).take(SLICE_BYTES);
        let mut line_bytes = 0;
        let mut chunk = Chunk::new(CHUNK_BYTES);
        loop {
            let length = slice.read(&mut chunk)?;
            if length == 0 {
                return Ok(slice.limit() > 0);
            }
            line_bytes = if chunk[..length].contains(&b'\n') { 0 } else { line_bytes + length };
            if (LONG_LINE_BYTES..LONG_LINE_BYTES + length).contains(&line_bytes) {
                refuse_overlong_line(&file, self.tally.fed())?;
            }
            self.tally.feed(&chunk[..length]);
            self.chain.extend(self.tally.take_digests());
        }
    }
}

/// Looks ahead for the end of a line, so that one which is too long is never held in memory.
fn refuse_overlong_line(file: &File, start: u64) -> io::Result<()> {
    let mut chunk = Chunk::new(CHUNK_BYTES);
    let mut offset = start;
    while offset - start <= MAX_LINE_BYTES as u64 {
        let length = file.read_at(&mut chunk, offset)?;
        if length == 0 || memchr::memchr(b'\n', &chunk[..length]).is_some() {
            return Ok(());
        }
        offset += length as u64;
    }
    Err(io::Error::other("a line is longer than 64 MiB"))
}

/// `None` if the agent has stored no history under that id.
fn find(place: &SessionFolder, session: &SessionId) -> Result<Option<(Transcript, fs::Metadata)>, Error> {
    let Some(transcript) = Transcript::find(place, session) else {
        check_folders_are_readable(place, session)?;
        return Ok(None);
    };
    match transcript.path().metadata() {
        Ok(metadata) => Ok(Some((transcript, metadata))),
        Err(error) if files::is_absent(&error) => Ok(None),
        Err(error) => Err(Error::io(format!("read {}", transcript.path()))(error)),
    }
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
    use camino::Utf8Path;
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
            let mut count = || counter.count(&state, &place, &session, &[], &Secret::default());
            assert!(matches!(count(), Count::Known(messages, _) if messages == Messages::default()), "{agent}");

            // A link to itself fails for every user, where a permission would not stop root.
            std::os::unix::fs::symlink(&home, &home).unwrap();
            assert!(matches!(count(), Count::Unknown), "{agent}");
        }
    }
}
