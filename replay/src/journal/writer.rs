//! Appending to the journal. A failed write is remembered and tried again; it stops nothing.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Effects, Engine, Event, RULES_VERSION};

use super::checkpoint;
use super::codec::{self, Frame, Link};
use super::reader::{segment_numbers, segment_path};
use super::recovery::recover;
use crate::Error;
use crate::files::write_atomically;
use crate::words::to_json;

#[derive(Clone, Copy)]
pub struct Limits {
    /// A segment that has grown by this much is followed by a new one. It also bounds what is held
    /// in memory while writes fail.
    pub segment_bytes: u64,
    pub segments: usize,
    pub steps_per_checkpoint: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { segment_bytes: 4 << 20, segments: 16, steps_per_checkpoint: 1000 }
    }
}

pub struct Opened {
    pub journal: Journal,
    pub engine: Engine,
    pub faults: Vec<String>,
    /// How many steps were taken again to rebuild the state.
    pub replayed: usize,
}

pub struct Journal {
    directory: Utf8PathBuf,
    build: String,
    limits: Limits,
    number: u64,
    /// `None` while the segment `number` has yet to be created.
    file: Option<File>,
    written: u64,
    /// The size at which the next segment starts.
    full_at: u64,
    unwritten: Vec<u8>,
    link: Link,
    since_checkpoint: usize,
    error: Option<String>,
}

impl Journal {
    /// `build` identifies the running program, whose checkpoints no other may use.
    pub fn open(directory: &Utf8Path, build: &str, limits: Limits) -> Result<Opened, Error> {
        let recovered = recover(directory, build)?;
        let reopen = |length: u64| {
            let file = File::options().write(true).open(segment_path(directory, recovered.number)).ok()?;
            file.set_len(length).ok().map(|()| file)
        };
        let mut journal = Self {
            directory: directory.to_owned(),
            build: build.to_owned(),
            limits,
            number: recovered.number,
            file: recovered.appendable.and_then(reopen),
            written: recovered.appendable.unwrap_or(0),
            full_at: limits.segment_bytes,
            unwritten: Vec::new(),
            link: recovered.link,
            since_checkpoint: recovered.replayed,
            error: None,
        };
        if journal.file.is_none() {
            journal.number += 1;
            journal.begin_segment(&recovered.engine, false);
        }
        Ok(Opened { journal, engine: recovered.engine, faults: recovered.faults, replayed: recovered.replayed })
    }

    /// Takes a step and notes it. Its decisions must not be told to anyone before [`Self::commit`].
    pub fn step(&mut self, engine: &mut Engine, event: Event) -> Effects {
        let effects = engine.step(event.clone());
        let frame = Frame::Step { event, decisions: effects.decisions.iter().map(to_json).collect() };
        self.link = codec::write_frame(&mut self.unwritten, self.link, &frame);
        self.since_checkpoint += 1;
        effects
    }

    /// Makes every step so far durable, or notes why it could not.
    pub fn commit(&mut self, engine: &Engine) {
        if self.unwritten.is_empty() {
            return;
        }
        self.error = self
            .flush()
            .err()
            .map(|error| format!("cannot write {}: {error}", segment_path(&self.directory, self.number)));
        if self.written + self.unwritten.len() as u64 >= self.full_at {
            self.number += u64::from(self.file.take().is_some());
            self.begin_segment(engine, self.error.is_none());
        } else if self.since_checkpoint >= self.limits.steps_per_checkpoint {
            self.checkpoint(engine);
        }
    }

    pub fn checkpoint(&mut self, engine: &Engine) {
        if self.unwritten.is_empty() {
            checkpoint::save(&self.directory, &self.build, self.link, engine);
            self.since_checkpoint = 0;
        }
    }

    /// Why the latest steps are not on disk.
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }

    fn begin_segment(&mut self, engine: &Engine, continues: bool) {
        self.unwritten.clear();
        let header = codec::write_header(&mut self.unwritten, self.link);
        let baseline = Frame::Baseline { rules: RULES_VERSION, continues, state: to_json(engine) };
        self.link = codec::write_frame(&mut self.unwritten, header, &baseline);
        (self.written, self.since_checkpoint) = (0, 0);
        self.full_at = self.unwritten.len() as u64 + self.limits.segment_bytes;
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Some(file) = &self.file {
            // Writing at the known offset covers whatever a failed attempt left behind.
            file.write_all_at(&self.unwritten, self.written)?;
            file.sync_data()?;
        } else {
            match fs::create_dir(&self.directory) {
                Err(error) if !self.directory.is_dir() => return Err(error),
                _ => {}
            }
            self.file = Some(write_atomically(&segment_path(&self.directory, self.number), &self.unwritten)?);
            self.drop_old_segments();
        }
        self.written += self.unwritten.len() as u64;
        self.unwritten.clear();
        Ok(())
    }

    fn drop_old_segments(&self) {
        let numbers = segment_numbers(&self.directory).unwrap_or_default();
        for &number in &numbers[..numbers.len().saturating_sub(self.limits.segments)] {
            // One that stays is tried again with the next segment.
            let _ = fs::remove_file(segment_path(&self.directory, number));
        }
    }
}
