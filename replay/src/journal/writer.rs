//! Appending to the journal. A failed write stops nothing: it is remembered, and tried again with the next commit.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Effects, Engine, Event, RULES_VERSION};
use paneward_support::files::write_atomically;
use paneward_support::text::{count, to_json};

use super::codec::{self, Frame, Link};
use super::counters::{self, Counters};
use super::limits::Limits;
use super::recovery::{Recovered, recover};
use super::reserve::Reserve;
use super::scrub::scrub;
use super::segments::segment_path;
use super::{checkpoint, retention};
use crate::Error;

/// A journal that is ready for appending, and the state that was recovered from it.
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
    /// The number of the current segment.
    segment_number: u64,
    /// `None` until the first write creates the current segment.
    file: Option<File>,
    /// How much of the current segment is on disk.
    written_bytes: u64,
    /// The link that ends what is on disk.
    written_link: Link,
    /// The size at which the current segment is full.
    full_at: u64,
    /// Encoded frames that wait for the next commit.
    unwritten: Vec<u8>,
    /// The link that ends the latest frame, written or not.
    last_link: Link,
    counters: Counters,
    reserve: Option<Reserve>,
    steps_since_checkpoint: usize,
    error: Option<String>,
}

impl Journal {
    /// `build` identifies the running program, whose checkpoints no other may use.
    pub fn open(directory: &Utf8Path, build: &str, limits: Limits) -> Result<Opened, Error> {
        let mut recovered = recover_and_scrub(directory, build)?;
        let (counters, raised) = Counters::open(directory, &mut recovered.engine, recovered.stray_checkpoint.as_ref())?;
        if raised.lost_decisions > 0 {
            let lost = count(raised.lost_decisions, "announced decision");
            recovered.faults.push(format!("the journal has lost {lost}; numbering goes on after them"));
        }

        let mut journal = Self {
            directory: directory.to_owned(),
            build: build.to_owned(),
            limits,
            segment_number: recovered.segment_number,
            file: None,
            written_bytes: 0,
            written_link: recovered.last_link,
            full_at: recovered.baseline_end + limits.segment_bytes,
            unwritten: Vec::new(),
            last_link: recovered.last_link,
            counters,
            reserve: None,
            steps_since_checkpoint: recovered.replayed,
            error: None,
        };
        // A segment that cannot be reopened is left as it is, and a new one is begun below.
        if let Some(length) = recovered.append_at
            && let Ok(file) = reopen_segment(&journal.current_path(), length)
        {
            journal.file = Some(file);
            journal.written_bytes = length;
        }
        for frame in &recovered.reserve_frames {
            journal.append(frame);
        }
        if journal.file.is_none() {
            journal.segment_number += 1;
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

    /// Feeds an event to the engine and records the step. Its decisions must not be announced before [`Self::commit`].
    pub fn step(&mut self, engine: &mut Engine, event: Event) -> Effects {
        let effects = engine.step(event.clone());
        self.append(&Frame::Step { event, decisions: effects.decisions.iter().map(to_json).collect() });
        self.steps_since_checkpoint += 1;
        for decision in &effects.decisions {
            if let Some(seq_before_loss) = self.counters.note(decision)
                && let Some(pane) = &decision.pane
            {
                counters::raise_seq(engine, pane, seq_before_loss);
                self.restart_from(engine);
            }
        }
        effects
    }

    /// Makes every step so far durable. If that fails, [`Self::error`] says why.
    pub fn commit(&mut self, engine: &Engine) {
        if self.unwritten.is_empty() {
            return;
        }
        match self.flush() {
            Ok(()) => {
                self.error = None;
                // The journal has the numbers too, and a failure here is tried again with the next commit.
                let _ = self.counters.save();
                self.claim_reserve();
            }
            Err(error) => self.survive_failed_write(&error),
        }
        if self.written_bytes + self.unwritten.len() as u64 >= self.full_at {
            let continues = self.error.is_none();
            self.begin_segment(engine, continues);
        } else if self.steps_since_checkpoint >= self.limits.steps_per_checkpoint {
            self.checkpoint(engine);
        }
    }

    /// Saves a checkpoint, unless some steps are not on disk yet.
    pub fn checkpoint(&mut self, engine: &Engine) {
        if self.unwritten.is_empty() {
            // Without a checkpoint, the next start replays the segment instead.
            let _ = checkpoint::save(&self.directory, &self.build, self.last_link, engine);
            self.steps_since_checkpoint = 0;
        }
    }

    /// Why the latest steps are not on disk.
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }

    fn current_path(&self) -> Utf8PathBuf {
        segment_path(&self.directory, self.segment_number)
    }

    fn append(&mut self, frame: &Frame) {
        self.last_link = codec::write_frame(&mut self.unwritten, self.last_link, frame);
    }

    fn claim_reserve(&mut self) {
        if self.reserve.is_none() {
            // The journal works without a reserve, and each commit tries again.
            self.reserve = Reserve::open(&self.directory).ok();
        }
    }

    /// Keeps as much as possible of the unwritten steps in files that need no new space.
    fn survive_failed_write(&mut self, error: &io::Error) {
        let mut problem = format!("cannot write {}: {error}", self.current_path());
        self.claim_reserve();
        // The reserve can only continue a segment that exists.
        if self.file.is_some()
            && let Some(reserve) = &mut self.reserve
        {
            // If this fails too, the counters file shows after a crash that decisions were lost.
            let _ = reserve.store(self.written_link, &self.unwritten);
        }
        if self.counters.save_and_sync().is_err() {
            problem += "; if the daemon dies now, the numbers of decisions and turns may repeat";
        }
        self.error = Some(problem);
    }

    /// Begins a segment with a state that the steps so far do not lead to.
    fn restart_from(&mut self, engine: &Engine) {
        if !self.unwritten.is_empty() {
            // If this fails, the steps are lost from the record, and the new baseline keeps their effect.
            let _ = self.flush();
        }
        self.begin_segment(engine, false);
    }

    /// Closes the current segment, and replaces any unwritten frames with the header and baseline of the next.
    fn begin_segment(&mut self, engine: &Engine, continues: bool) {
        // The number of a segment that was never created is used again.
        if self.file.is_some() {
            self.file = None;
            self.segment_number += 1;
        }
        self.unwritten.clear();
        self.last_link = codec::write_header(&mut self.unwritten, self.last_link);
        self.append(&Frame::Baseline { rules: RULES_VERSION, continues, state: to_json(engine) });
        self.written_bytes = 0;
        self.steps_since_checkpoint = 0;
        self.full_at = self.unwritten.len() as u64 + self.limits.segment_bytes;
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Some(file) = &self.file {
            // Writing at the known offset covers whatever a failed attempt left behind.
            file.write_all_at(&self.unwritten, self.written_bytes)?;
            file.sync_data()?;
        } else {
            debug_assert_eq!(self.written_bytes, 0, "a segment without a file has nothing on disk");
            if let Err(error) = fs::create_dir(&self.directory)
                && !self.directory.is_dir()
            {
                return Err(error);
            }
            self.file = Some(write_atomically(&self.current_path(), &self.unwritten)?);
            retention::remove_old_segments(&self.directory, self.limits);
        }
        self.written_bytes += self.unwritten.len() as u64;
        self.written_link = self.last_link;
        self.unwritten.clear();
        Ok(())
    }
}

fn recover_and_scrub(directory: &Utf8Path, build: &str) -> Result<Recovered, Error> {
    let mut recovered = recover(directory, build)?;
    // A journal of other rules is never appended to, so the scrub runs once after an upgrade.
    if recovered.append_at.is_none() {
        match scrub(directory) {
            Ok(has_rewritten) if has_rewritten => return recover(directory, build),
            Ok(_) => {}
            Err(error) => recovered.faults.push(format!("old warnings may quote your alert settings: {error}")),
        }
    }
    Ok(recovered)
}

/// Opens a segment for appending, and cuts off any torn tail beyond `length`.
fn reopen_segment(path: &Utf8Path, length: u64) -> io::Result<File> {
    let file = File::options().write(true).open(path)?;
    file.set_len(length)?;
    Ok(file)
}
