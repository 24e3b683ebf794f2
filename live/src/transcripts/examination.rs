//! Diagnosing a transcript together with what its agent loads beside it: a base, an earlier copy, the screen's index.

use std::io::{self, Write};
use std::ops::ControlFlow;

use paneward_engine::agents::Store;
use paneward_engine::formats::transcript::{Diagnosis, Examiner, LineTooLong, Mode, Repair, TurnStart, TurnStarts};
use rusqlite::Connection;

use super::transcript::Transcript;
use crate::{Error, stores};

pub(super) struct Examination {
    /// Has read the whole transcript, and can plan its repair or rewind.
    pub examiner: Examiner,
    pub diagnosis: Diagnosis,
    /// The agent's own earlier copy, if that holds more than the transcript does.
    pub better_copy: Option<Transcript>,
    /// The file that the transcript continues.
    pub base: Option<Transcript>,
}

impl Transcript {
    pub fn diagnose(&self) -> Result<Diagnosis, Error> {
        Ok(self.examine()?.diagnosis)
    }

    pub(super) fn examine(&self) -> Result<Examination, Error> {
        self.finish_examination(self.read_all()?)
    }

    /// Completes an examination whose examiner has read the transcript to its end.
    pub(super) fn finish_examination(&self, examiner: Examiner) -> Result<Examination, Error> {
        let mut diagnosis = self.diagnose_alone(&examiner)?;
        let base = self.inherit_from_base(&mut diagnosis);
        let better_copy = self.fall_back_on_copy(&mut diagnosis);
        for progress in self.screen_indexes() {
            diagnosis.check_index(examiner.fed(), progress.next_offset, progress.next_ordinal);
        }
        Ok(Examination { examiner, diagnosis, better_copy, base })
    }

    pub(super) fn new_examiner(&self) -> Result<Examiner, Error> {
        Ok(Examiner::new(self.repair()?))
    }

    /// Fails for an agent that has no repair capability.
    pub(crate) fn repair(&self) -> Result<&'static dyn Repair, Error> {
        match self.profile.repair() {
            Some(repair) => Ok(repair),
            None => Err(Error::usage(
                format!("paneward cannot diagnose, repair or rewind the conversations of {}", self.agent),
                "`paneward turns` still lists their turns",
            )),
        }
    }

    pub(super) fn read_all(&self) -> Result<Examiner, Error> {
        self.read_into(self.new_examiner()?)
    }

    pub(super) fn read_into(&self, mut examiner: Examiner) -> Result<Examiner, Error> {
        if !self.is_in_database() {
            return self.read_first(u64::MAX, examiner);
        }
        stores::with_database(Some(self.agent), &self.entry, |database| {
            self.examine_rows(database.connection(), &mut examiner)
        })?;
        Ok(examiner)
    }

    /// Feeds the examiner the session's rows, as this connection sees them.
    pub(super) fn examine_rows(&self, connection: &Connection, examiner: &mut Examiner) -> rusqlite::Result<()> {
        let (Store::Database(queries), Some(session)) = (self.profile.store(), &self.session) else { return Ok(()) };
        stores::database::examine(connection, queries, session, examiner)
    }

    /// Feeds a new examiner the transcript's first `length` bytes.
    pub(super) fn read_first(&self, length: u64, mut examiner: Examiner) -> Result<Examiner, Error> {
        self.stream(&mut |chunk| {
            let wanted = usize::try_from(length - examiner.fed()).unwrap_or(usize::MAX);
            examiner.feed(&chunk[..chunk.len().min(wanted)]);
            if chunk.len() < wanted { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        examiner.finish();
        Ok(examiner)
    }

    /// The diagnosis of what the examiner has read, without regard to any other file.
    pub(super) fn diagnose_alone(&self, examiner: &Examiner) -> Result<Diagnosis, Error> {
        examiner.diagnose().map_err(|LineTooLong(line)| {
            let problem = format!("line {line} of {} is longer than 64 MiB, which is the limit", self.path());
            Error::failed(problem, "nothing was changed; report this with the agent's name and version")
        })
    }

    /// Accounts for the copy that the agent loads when its transcript does not parse. Returns the copy if it holds
    /// more.
    fn fall_back_on_copy(&self, diagnosis: &mut Diagnosis) -> Option<Self> {
        if !diagnosis.has(Mode::MalformedLines) {
            return None;
        }
        let mut copy = self.clone();
        copy.files.log = self.layout()?.fallback(self.path())?;
        copy.files.history = None;
        // A copy that cannot be read is of no use to the agent either.
        let examiner = copy.read_all().ok()?;
        let copy_diagnosis = copy.diagnose_alone(&examiner).ok()?;
        if diagnosis.fall_back_on(&copy_diagnosis) { Some(copy) } else { None }
    }

    /// Where each turn starts in the session's log.
    pub(crate) fn turn_starts(&self) -> Result<Vec<TurnStart>, Error> {
        let mut starts = TurnStarts::new(self.profile);
        if self.files.log.exists() {
            stores::stream(Some(self.agent), &self.log_source(), &mut |chunk| {
                starts.feed(chunk);
                ControlFlow::Continue(())
            })?;
        }
        Ok(starts.finish())
    }
}

/// Feeds whatever is written to it to an examiner.
pub(crate) struct ExaminerWriter<'a>(pub &'a mut Examiner);

impl Write for ExaminerWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.feed(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
