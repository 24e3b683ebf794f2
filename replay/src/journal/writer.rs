//! Appending to the journal. A failed write is remembered and tried again; it stops nothing.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Effects, Engine, Event, RULES_VERSION};
use paneward_support::files::write_atomically;
use paneward_support::text::{count, to_json};

use super::codec::{self, Frame, Link};
use super::counters::{self, Counters};
use super::reader::segment_path;
use super::recovery::recover;
use super::reserve::Reserve;
use super::scrub::scrub;
use super::{checkpoint, retention};
use crate::Error;

#[derive(Clone, Copy)]
pub struct Limits {
    /// A segment that has grown by this much is followed by a new one. It also bounds what is held
    /// in memory while writes fail.
    pub segment_bytes: u64,
    /// The steps of this many full segments are kept, however many files they are in.
    pub segments: usize,
    /// Of all segments with their baselines. Past it the oldest go, whatever they hold.
    pub total_bytes: u64,
    pub steps_per_checkpoint: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { segment_bytes: 4 << 20, segments: 16, total_bytes: 1 << 30, steps_per_checkpoint: 1000 }
    }
}

pub struct Opened {
    pub journal: Journal,
    pub engine: Engine,
    pub faults: Vec<String>,
    /// Steps may be missing from `engine`: the journal has damage other than a torn tail, has no usable baseline,
    /// or lacks decisions that were announced.
    pub is_incomplete: bool,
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
    /// The link that ends what is written.
    written_link: Link,
    /// The size at which the next segment starts.
    full_at: u64,
    unwritten: Vec<u8>,
    link: Link,
    counters: Counters,
    reserve: Option<Reserve>,
    since_checkpoint: usize,
    error: Option<String>,
}

impl Journal {
    /// `build` identifies the running program, whose checkpoints no other may use.
    pub fn open(directory: &Utf8Path, build: &str, limits: Limits) -> Result<Opened, Error> {
        let mut recovered = recover(directory, build)?;
        // A journal of other rules is never appended to, so this runs once after an upgrade.
        if recovered.appendable.is_none() {
            match scrub(directory) {
                Ok(false) => {}
                Ok(true) => recovered = recover(directory, build)?,
                Err(error) => recovered.faults.push(format!("old warnings may quote your alert settings: {error}")),
            }
        }
        let (counters, raised) = Counters::open(directory, &mut recovered.engine, recovered.stray_checkpoint.as_ref())?;
        if raised.lost_decisions > 0 {
            let lost = count(raised.lost_decisions, "announced decision");
            recovered.faults.push(format!("the journal has lost {lost}; numbering goes on after them"));
        }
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
            written_link: recovered.link,
            full_at: recovered.baseline_end + limits.segment_bytes,
            unwritten: Vec::new(),
            link: recovered.link,
            counters,
            reserve: None,
            since_checkpoint: recovered.replayed,
            error: None,
        };
        for frame in &recovered.unwritten {
            journal.link = codec::write_frame(&mut journal.unwritten, journal.link, frame);
        }
        if journal.file.is_none() {
            journal.number += 1;
            journal.begin_segment(&recovered.engine, false);
        } else if raised.has_changed_engine {
            journal.restart_from(&recovered.engine);
        }
        Ok(Opened {
            journal,
            engine: recovered.engine,
            faults: recovered.faults,
            is_incomplete: recovered.is_damaged || raised.lost_decisions > 0,
            replayed: recovered.replayed,
        })
    }

    /// Takes a step and notes it. Its decisions must not be told to anyone before [`Self::commit`].
    pub fn step(&mut self, engine: &mut Engine, event: Event) -> Effects {
        let effects = engine.step(event.clone());
        let frame = Frame::Step { event, decisions: effects.decisions.iter().map(to_json).collect() };
        self.link = codec::write_frame(&mut self.unwritten, self.link, &frame);
        self.since_checkpoint += 1;
        for decision in &effects.decisions {
            if let (Some(seq), Some(pane)) = (self.counters.note(decision), &decision.pane) {
                counters::raise_seq(engine, pane, seq);
                self.restart_from(engine);
            }
        }
        effects
    }

    /// Makes every step so far durable, or notes why it could not.
    pub fn commit(&mut self, engine: &Engine) {
        if self.unwritten.is_empty() {
            return;
        }
        match self.flush() {
            Ok(()) => {
                self.error = None;
                // The journal has the numbers too, and a failure here is tried again with the next commit.
                let _ = self.counters.save(false);
                if self.reserve.is_none() {
                    self.reserve = Reserve::open(&self.directory).ok();
                }
            }
            Err(error) => self.survive_failed_write(&error),
        }
        if self.written + self.unwritten.len() as u64 >= self.full_at {
            self.number += u64::from(self.file.take().is_some());
            self.begin_segment(engine, self.error.is_none());
        } else if self.since_checkpoint >= self.limits.steps_per_checkpoint {
            self.checkpoint(engine);
        }
    }

    /// Keeps what it can of the unwritten steps in files that need no new space.
    fn survive_failed_write(&mut self, error: &io::Error) {
        let mut problem = format!("cannot write {}: {error}", segment_path(&self.directory, self.number));
        if self.reserve.is_none() {
            self.reserve = Reserve::open(&self.directory).ok();
        }
        if let (Some(reserve), Some(_)) = (&mut self.reserve, &self.file) {
            // What the reserve lacks, the counters account for.
            let _ = reserve.store(self.written_link, &self.unwritten);
        }
        if self.counters.save(true).is_err() {
            problem += "; if the daemon dies now, the numbers of decisions and turns may repeat";
        }
        self.error = Some(problem);
    }

    /// Begins a segment with a state that the steps so far do not lead to.
    fn restart_from(&mut self, engine: &Engine) {
        if !self.unwritten.is_empty() {
            // If this fails, the steps go from the record and the new baseline keeps their effect.
            let _ = self.flush();
        }
        self.number += u64::from(self.file.take().is_some());
        self.begin_segment(engine, false);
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
            retention::drop_old_segments(&self.directory, self.limits);
        }
        self.written += self.unwritten.len() as u64;
        self.written_link = self.link;
        self.unwritten.clear();
        Ok(())
    }
}
