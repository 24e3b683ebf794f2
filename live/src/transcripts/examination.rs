//! Diagnosing a transcript together with what its agent loads beside it.

use std::io::{self, Write};
use std::ops::ControlFlow;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::ScreenIndex;
use paneward_engine::formats::transcript::{Base, Diagnosis, Examiner, LineTooLong, Mode, TurnStart, TurnStarts};
use rusqlite::OptionalExtension;

use super::Transcript;
use crate::Error;
use crate::stores::{self, database, files};

/// A longer chain of forks is taken to be a loop.
const MAX_BASES: usize = 256;

pub(super) struct Examination {
    pub examiner: Examiner,
    pub diagnosis: Diagnosis,
    /// The agent's own earlier copy, where that holds more than the transcript does.
    pub better_copy: Option<Transcript>,
    pub base: Option<Transcript>,
}

impl Transcript {
    pub fn diagnose(&self) -> Result<Diagnosis, Error> {
        Ok(self.examine()?.diagnosis)
    }

    pub(super) fn examine(&self) -> Result<Examination, Error> {
        self.conclude(self.read(u64::MAX)?)
    }

    /// For a transcript that has been read to its end.
    pub(super) fn conclude(&self, examiner: Examiner) -> Result<Examination, Error> {
        let mut diagnosis = self.judge(&examiner)?;
        let base = self.add_base(&mut diagnosis, MAX_BASES);
        let copy = self
            .layout()
            .and_then(|layout| layout.fallback(self.path()))
            .filter(|_| diagnosis.has(Mode::MalformedLines));
        let better_copy = copy.map(|path| self.sibling(&path)).filter(|copy| {
            let loaded = copy.read(u64::MAX).and_then(|it| copy.judge(&it));
            loaded.is_ok_and(|loaded| diagnosis.fall_back_on(&loaded))
        });
        if let Some((next_offset, next_ordinal)) = self.index_progress() {
            diagnosis.check_index(examiner.fed(), next_offset, next_ordinal);
        }
        Ok(Examination { examiner, diagnosis, better_copy, base })
    }

    /// Fails for an agent that has no repair capability.
    pub(super) fn new_examiner(&self) -> Result<Examiner, Error> {
        match self.profile.repair() {
            Some(repair) => Ok(Examiner::new(repair)),
            None => Err(Error::usage(
                format!("paneward cannot diagnose, repair or rewind the conversations of {}", self.agent),
                "`paneward turns` still lists their turns",
            )),
        }
    }

    /// Reads its first `length` bytes.
    pub(super) fn read(&self, length: u64) -> Result<Examiner, Error> {
        let mut examiner = self.new_examiner()?;
        self.stream(&mut |chunk| {
            let room = usize::try_from(length - examiner.fed()).unwrap_or(usize::MAX);
            examiner.feed(&chunk[..chunk.len().min(room)]);
            if chunk.len() < room { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        examiner.finish();
        Ok(examiner)
    }

    /// Of this file alone.
    pub(super) fn judge(&self, examiner: &Examiner) -> Result<Diagnosis, Error> {
        examiner.diagnose().map_err(|LineTooLong(line)| {
            let problem = format!("line {line} of {} is longer than 64 MiB, which is the limit", self.path());
            Error::failed(problem, "nothing was changed; report this with the agent's name and version")
        })
    }

    fn sibling(&self, path: &Utf8Path) -> Self {
        let mut sibling = self.clone();
        (sibling.files.log, sibling.files.history) = (path.to_owned(), None);
        sibling
    }

    /// Every file in its home, or else in its directory, with its conversation.
    fn neighbours(&self, prefix: &str) -> Vec<Self> {
        let Some(layout) = self.layout() else { return Vec::new() };
        let own_folder = || self.entry.parent().map(Utf8Path::to_owned).into_iter().collect();
        let folders = self.home().map_or_else(own_folder, |home| files::folders(layout, home));
        let parts = files::conversations(layout, &folders, prefix).into_iter();
        let parts = parts.flat_map(|(id, parts)| parts.into_iter().map(move |part| (id.clone(), part)));
        parts
            .filter(|(_, part)| *part != self.entry)
            .map(|(id, part)| Self::new(self.agent, self.profile, &part, Some(id)))
            .collect()
    }

    /// The id by which forks and the screen's index know this file.
    pub(super) fn file_id(&self) -> Option<&str> {
        let part = Some(self.layout()?.part(self.entry.file_name()?)).filter(|part| !part.is_empty());
        part.or(Some(self.session.as_ref()?.as_str()))
    }

    fn add_base(&self, diagnosis: &mut Diagnosis, depth: usize) -> Option<Self> {
        // A copy that lies elsewhere has no base to find.
        let Base { id, length, .. } = diagnosis.base.clone().filter(|_| self.home().is_some())?;
        let find = |prefix: &str| self.neighbours(prefix).into_iter().find(|it| it.file_id() == Some(id.as_str()));
        let base = find(id.as_str()).or_else(|| find("")).filter(|_| depth > 0);
        let start =
            |base: &Self, length: u64| base.judge(&base.read(length).ok().filter(|it| it.fed() == length)?).ok();
        let mut inherited = base.as_ref().and_then(|base| start(base, length));
        let whole = base
            .as_ref()
            .filter(|base| base.session == self.session)
            .and_then(|it| it.judge(&it.read(u64::MAX).ok()?).ok());
        let rewound = whole
            .zip(inherited.as_ref())
            .and_then(|(whole, start)| whole.messages.held().checked_sub(start.messages.held()));
        if let Some((base, inherited)) = base.as_ref().zip(inherited.as_mut()) {
            base.add_base(inherited, depth - 1);
        }
        diagnosis.inherit(inherited.as_ref(), rewound.unwrap_or(0));
        base
    }

    /// A fork that inherits more than the first `length` bytes.
    pub(super) fn dependent(&self, length: u64) -> Option<Self> {
        self.layout()?.screen_index()?;
        let inherits = |other: &Self| {
            let Ok(mut examiner) = self.new_examiner() else { return false };
            let mut take = |chunk: &[u8]| {
                examiner.feed(chunk.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default());
                if chunk.contains(&b'\n') { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            let base = other.stream(&mut take).ok().and_then(|()| examiner.diagnose().ok()?.base);
            base.is_some_and(|base| Some(base.id.as_str()) == self.file_id() && base.length > length)
        };
        self.neighbours("").into_iter().find(inherits)
    }

    pub(super) fn screen_index(&self) -> Option<(Utf8PathBuf, &'static ScreenIndex)> {
        let index = self.layout()?.screen_index()?;
        Some((self.home()?.join(index.file), index))
    }

    /// An index that cannot be read is the agent's to rebuild.
    pub(super) fn index_progress(&self) -> Option<(u64, u64)> {
        let (path, index) = self.screen_index()?;
        let read =
            |row: &rusqlite::Row| Ok((row.get::<_, i64>(0)?.cast_unsigned(), row.get::<_, i64>(1)?.cast_unsigned()));
        database::read_only(&path).ok()??.query_row(index.progress, [self.file_id()?], read).optional().ok()?
    }

    /// How many turns `paneward turns` lists from files that the conversation has left behind.
    pub(super) fn earlier_turns(&self) -> Result<usize, Error> {
        let part = |it: &Self| Some(self.layout()?.part(it.entry.file_name()?).to_owned());
        let session = self.session.as_ref().filter(|_| part(self).is_some_and(|part| !part.is_empty()));
        let parts = session.map(|session| self.neighbours(session.as_str())).unwrap_or_default();
        parts.iter().filter(|it| part(it) < part(self)).map(|it| Ok(it.turn_starts()?.len())).sum()
    }

    pub(super) fn turn_starts(&self) -> Result<Vec<TurnStart>, Error> {
        let mut starts = TurnStarts::new(self.profile);
        if self.files.log.exists() {
            stores::stream(Some(self.agent), &self.source(), &mut |chunk| {
                starts.feed(chunk);
                ControlFlow::Continue(())
            })?;
        }
        Ok(starts.finish())
    }
}

/// Feeds what is written to it to an examiner.
pub(super) struct Examined(pub Examiner);

impl Write for Examined {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.feed(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
