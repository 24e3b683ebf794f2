//! The latest `n` and each pane's latest `seq`, kept beside the journal so that they outlive its loss.
//!
//! The file has two slots, which are overwritten in turn, so a torn write leaves the other. `docs/formats.md`
//! describes the bytes.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Decision, Engine, Outcome, PaneName, What};
use paneward_support::files::read_regular;

use super::fixed_file;
use crate::Error;

const VERSION: u64 = 1;
const MAX_PANES: usize = 4096;
/// A slot is made of little-endian 64-bit words: a checksum, the version, `n`, the number of panes, and two for each pane.
const WORD_BYTES: usize = 8;
const SLOT_BYTES: usize = (4 + 2 * MAX_PANES) * WORD_BYTES;

/// A hash of a pane's name, which gives each entry the same size.
type PaneKey = u64;

fn hash(bytes: &[u8]) -> u64 {
    let mut word = [0; WORD_BYTES];
    blake3::Hasher::new().update(bytes).finalize_xof().fill(&mut word);
    u64::from_le_bytes(word)
}

fn key_of(pane: &PaneName) -> PaneKey {
    hash(pane.as_str().as_bytes())
}

#[derive(Default)]
struct Slot {
    version: u64,
    n: u64,
    seqs: BTreeMap<PaneKey, u64>,
}

impl Slot {
    /// `None` if it is torn, or was never written.
    fn parse(bytes: &[u8]) -> Option<Self> {
        let words: Vec<u64> = bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect();
        let ([checksum, version, n, panes], entries) = words.split_first_chunk()?;
        let entries = entries.as_chunks().0.get(..usize::try_from(*panes).ok()?)?;
        let checked = &bytes[WORD_BYTES..(4 + 2 * entries.len()) * WORD_BYTES];
        if hash(checked) != *checksum {
            return None;
        }
        Some(Self { version: *version, n: *n, seqs: entries.iter().map(|&[pane, seq]| (pane, seq)).collect() })
    }
}

/// What [`Counters::open`] had to change in the engine.
pub(super) struct Raised {
    /// How many decisions were announced beyond those that the engine knew of.
    pub lost_decisions: u64,
    pub has_changed_engine: bool,
}

pub(super) struct Counters {
    path: Utf8PathBuf,
    file: Option<File>,
    next_slot: usize,
    n: u64,
    seqs: BTreeMap<PaneKey, u64>,
    /// Of panes that were lost with the journal. Each applies when its pane is reported again.
    lost_seqs: BTreeMap<PaneKey, u64>,
    is_saved: bool,
    is_synced: bool,
}

impl Counters {
    /// Reads the file, and raises the engine's counters to it. `checkpoint` is a state that the journal does not lead to.
    pub(super) fn open(
        journal: &Utf8Path,
        engine: &mut Engine,
        checkpoint: Option<&Engine>,
    ) -> Result<(Self, Raised), Error> {
        let path = Utf8PathBuf::from(format!("{journal}.counters"));
        let bytes = match read_regular(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            bytes => bytes.map_err(Error::io("read", &path))?,
        };
        let slots = bytes.chunks(SLOT_BYTES).take(2).enumerate();
        let latest =
            slots.filter_map(|(index, bytes)| Some((index, Slot::parse(bytes)?))).max_by_key(|(_, slot)| slot.n);
        let (index, mut told) = latest.unwrap_or_default();
        if told.version > VERSION {
            return Err(Error::TooNew { path, version: u32::try_from(told.version).unwrap_or(u32::MAX) });
        }
        if let Some(checkpoint) = checkpoint.filter(|checkpoint| checkpoint.decided() > told.n) {
            told = Slot { version: VERSION, n: checkpoint.decided(), seqs: seqs_of(checkpoint) };
        }
        if told.n < engine.decided() {
            // The journal knows better, and a pane in the file may have closed since.
            told.seqs.clear();
        }

        let lost_decisions = told.n.saturating_sub(engine.decided());
        let mut has_changed_engine = lost_decisions > 0;
        engine.honour(&Decision { n: told.n, at: engine.now(), pane: None, what: What::PaneClosed });
        for pane in engine.views() {
            if let Some(seq) = told.seqs.remove(&key_of(&pane.name)).filter(|&seq| seq > pane.turns) {
                raise_seq(engine, &pane.name, seq);
                has_changed_engine = true;
            }
        }
        let counters = Self {
            path,
            file: None,
            next_slot: 1 - index,
            n: engine.decided(),
            seqs: seqs_of(engine),
            lost_seqs: told.seqs,
            is_saved: false,
            is_synced: false,
        };
        Ok((counters, Raised { lost_decisions, has_changed_engine }))
    }

    /// Notes a decision. If it brings back a pane that was lost, the result is the `seq` that the pane had reached.
    pub(super) fn note(&mut self, decision: &Decision) -> Option<u64> {
        self.n = self.n.max(decision.n);
        self.is_saved = false;
        let pane = decision.pane.as_ref()?;
        match decision.what {
            What::TurnEnded { seq, .. } => _ = self.seqs.insert(key_of(pane), seq),
            What::PaneClosed => _ = self.seqs.remove(&key_of(pane)),
            What::PaneStarted { .. } => {
                let seq = self.lost_seqs.remove(&key_of(pane))?;
                self.seqs.insert(key_of(pane), seq);
                return Some(seq);
            }
            _ => {}
        }
        None
    }

    /// While the journal holds the same numbers, the file need not be synced, which spares each commit a second wait.
    pub(super) fn save(&mut self, must_sync: bool) -> io::Result<()> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(fixed_file::open(&self.path, 2 * SLOT_BYTES)?),
        };
        if !self.is_saved {
            let entries: Vec<_> = self.seqs.iter().chain(&self.lost_seqs).take(MAX_PANES).collect();
            let mut words = vec![VERSION, self.n, entries.len() as u64];
            words.extend(entries.into_iter().flat_map(|(&pane, &seq)| [pane, seq]));
            let checked: Vec<u8> = words.into_iter().flat_map(u64::to_le_bytes).collect();
            let slot = [&hash(&checked).to_le_bytes()[..], &checked].concat();
            file.write_all_at(&slot, (self.next_slot * SLOT_BYTES) as u64)?;
            self.next_slot = 1 - self.next_slot;
            (self.is_saved, self.is_synced) = (true, false);
        }
        if must_sync && !self.is_synced {
            file.sync_data()?;
            self.is_synced = true;
        }
        Ok(())
    }
}

fn seqs_of(engine: &Engine) -> BTreeMap<PaneKey, u64> {
    engine.views().iter().filter(|pane| pane.turns > 0).map(|pane| (key_of(&pane.name), pane.turns)).collect()
}

pub(super) fn raise_seq(engine: &mut Engine, pane: &PaneName, seq: u64) {
    let what = What::TurnEnded { seq, outcome: Outcome::Completed };
    engine.honour(&Decision { n: engine.decided(), at: engine.now(), pane: Some(pane.clone()), what });
}
