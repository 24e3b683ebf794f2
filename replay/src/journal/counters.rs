//! The latest decision number (`n`) and each pane's latest turn number (`seq`), kept beside the journal so that no
//! number is announced twice even if the journal is lost.
//!
//! The file has two slots, which are overwritten in turn, so a torn write leaves the other. `docs/formats.md`
//! describes the bytes.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Decision, DecisionKind, Engine, Outcome, PaneName};
use paneward_support::files::read_regular;

use super::fixed_file;
use crate::Error;

const VERSION: u64 = 1;
const MAX_PANES: usize = 4096;
/// A slot is made of little-endian 64-bit words.
const WORD_BYTES: usize = 8;
/// A checksum, the version, `n` and the number of panes. Two words for each pane follow: its key and its `seq`.
const HEADER_WORDS: usize = 4;
const SLOT_BYTES: usize = (HEADER_WORDS + 2 * MAX_PANES) * WORD_BYTES;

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
    /// `None` if the slot is torn, or was never written.
    fn parse(bytes: &[u8]) -> Option<Self> {
        let (words, _partial_word) = bytes.as_chunks::<WORD_BYTES>();
        let words: Vec<u64> = words.iter().map(|word| u64::from_le_bytes(*word)).collect();
        let (&[checksum, version, n, pane_count], rest) = words.split_first_chunk::<HEADER_WORDS>()?;
        let (pairs, _odd_word) = rest.as_chunks::<2>();
        let pairs = pairs.get(..usize::try_from(pane_count).ok()?)?;

        let end = (HEADER_WORDS + 2 * pairs.len()) * WORD_BYTES;
        if hash(&bytes[WORD_BYTES..end]) != checksum {
            return None;
        }
        let seqs = pairs.iter().map(|&[pane, seq]| (pane, seq)).collect();
        Some(Self { version, n, seqs })
    }
}

fn encode_slot(n: u64, seqs: &[(&PaneKey, &u64)]) -> Vec<u8> {
    let mut body = Vec::new();
    for word in [VERSION, n, seqs.len() as u64] {
        body.extend_from_slice(&word.to_le_bytes());
    }
    for (pane, seq) in seqs {
        body.extend_from_slice(&pane.to_le_bytes());
        body.extend_from_slice(&seq.to_le_bytes());
    }
    let slot = [&hash(&body).to_le_bytes()[..], &body].concat();
    debug_assert!(slot.len() <= SLOT_BYTES, "a slot must not run into the other one");
    slot
}

/// The whole slot with the highest `n`, and its index. An empty slot stands in if there is none.
fn read_latest_slot(path: &Utf8Path) -> Result<(usize, Slot), Error> {
    let bytes = match read_regular(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        Err(error) => return Err(Error::io("read", path)(error)),
    };
    let mut latest_index = 0;
    let mut latest = Slot::default();
    for (index, slot_bytes) in bytes.chunks(SLOT_BYTES).take(2).enumerate() {
        if let Some(slot) = Slot::parse(slot_bytes)
            && slot.n >= latest.n
        {
            latest_index = index;
            latest = slot;
        }
    }
    if latest.version > VERSION {
        let version = u32::try_from(latest.version).unwrap_or(u32::MAX);
        return Err(Error::TooNew { path: path.to_owned(), version });
    }
    Ok((latest_index, latest))
}

/// What [`Counters::open`] had to change in the engine.
pub(super) struct Raised {
    /// How many decisions were announced beyond those that the engine knew of.
    pub lost_decisions: u64,
    pub has_changed_engine: bool,
}

/// How far the numbers in memory have come on their way to the disk.
#[derive(PartialEq)]
enum Durability {
    Unwritten,
    Written,
    Synced,
}

pub(super) struct Counters {
    path: Utf8PathBuf,
    /// `None` until the first save.
    file: Option<File>,
    next_slot: usize,
    n: u64,
    seqs: BTreeMap<PaneKey, u64>,
    /// The turn numbers of panes that were lost with the journal. Each applies when its pane is reported again.
    lost_seqs: BTreeMap<PaneKey, u64>,
    durability: Durability,
}

impl Counters {
    /// Reads the file, and raises the engine's numbers to those that were announced.
    ///
    /// `stray_checkpoint` is a state that the journal does not lead to. Its numbers were announced too.
    pub(super) fn open(
        journal: &Utf8Path,
        engine: &mut Engine,
        stray_checkpoint: Option<&Engine>,
    ) -> Result<(Self, Raised), Error> {
        let path = Utf8PathBuf::from(format!("{journal}.counters"));
        let (slot_index, mut announced) = read_latest_slot(&path)?;
        if let Some(checkpoint) = stray_checkpoint
            && checkpoint.decided() > announced.n
        {
            announced = Slot { version: VERSION, n: checkpoint.decided(), seqs: seqs_of(checkpoint) };
        }
        if announced.n < engine.decided() {
            // The journal is ahead of the file, so a pane in the file may have closed since.
            announced.seqs.clear();
        }

        let lost_decisions = announced.n.saturating_sub(engine.decided());
        let mut has_changed_engine = lost_decisions > 0;
        raise_n(engine, announced.n);
        for pane in engine.views() {
            if let Some(seq) = announced.seqs.remove(&key_of(&pane.name))
                && seq > pane.turns
            {
                raise_seq(engine, &pane.name, seq);
                has_changed_engine = true;
            }
        }
        let counters = Self {
            path,
            file: None,
            next_slot: 1 - slot_index,
            n: engine.decided(),
            seqs: seqs_of(engine),
            lost_seqs: announced.seqs,
            durability: Durability::Unwritten,
        };
        Ok((counters, Raised { lost_decisions, has_changed_engine }))
    }

    /// Notes a decision's numbers. If the decision starts a pane that was lost, returns the `seq` that the pane had
    /// reached.
    pub(super) fn note(&mut self, decision: &Decision) -> Option<u64> {
        self.n = self.n.max(decision.n);
        self.durability = Durability::Unwritten;
        let pane = decision.pane.as_ref()?;
        match decision.kind {
            DecisionKind::PaneRenamed { ref from } => {
                if let Some(seq) = self.seqs.remove(&key_of(from)) {
                    self.seqs.insert(key_of(pane), seq);
                }
            }
            DecisionKind::TurnEnded { seq, .. } => {
                self.seqs.insert(key_of(pane), seq);
            }
            DecisionKind::PaneClosed => {
                self.seqs.remove(&key_of(pane));
            }
            DecisionKind::PaneStarted { .. } => {
                if let Some(seq) = self.lost_seqs.remove(&key_of(pane)) {
                    self.seqs.insert(key_of(pane), seq);
                    return Some(seq);
                }
            }
            _ => {}
        }
        None
    }

    /// Writes the numbers without a sync. That is enough while the journal holds the same numbers, and it spares each
    /// commit a second wait for the disk.
    pub(super) fn save(&mut self) -> io::Result<()> {
        if self.durability != Durability::Unwritten {
            return Ok(());
        }
        let seqs: Vec<_> = self.seqs.iter().chain(&self.lost_seqs).take(MAX_PANES).collect();
        let slot = encode_slot(self.n, &seqs);
        let offset = (self.next_slot * SLOT_BYTES) as u64;
        self.file()?.write_all_at(&slot, offset)?;
        self.next_slot = 1 - self.next_slot;
        self.durability = Durability::Written;
        Ok(())
    }

    pub(super) fn save_and_sync(&mut self) -> io::Result<()> {
        self.save()?;
        if self.durability != Durability::Synced {
            self.file()?.sync_data()?;
            self.durability = Durability::Synced;
        }
        Ok(())
    }

    fn file(&mut self) -> io::Result<&File> {
        let file = match self.file.take() {
            Some(file) => file,
            None => fixed_file::open(&self.path, 2 * SLOT_BYTES)?,
        };
        Ok(self.file.insert(file))
    }
}

fn seqs_of(engine: &Engine) -> BTreeMap<PaneKey, u64> {
    let mut seqs = BTreeMap::new();
    for pane in engine.views() {
        if pane.turns > 0 {
            seqs.insert(key_of(&pane.name), pane.turns);
        }
    }
    seqs
}

/// Makes the engine number its decisions from `n + 1` on. Of a decision without a pane, only the number counts.
fn raise_n(engine: &mut Engine, n: u64) {
    engine.honour(&Decision { n, at: engine.now(), pane: None, kind: DecisionKind::PaneClosed });
}

/// Makes the engine number the pane's turns from `seq + 1` on.
pub(super) fn raise_seq(engine: &mut Engine, pane: &PaneName, seq: u64) {
    let kind = DecisionKind::TurnEnded { seq, outcome: Outcome::Completed };
    engine.honour(&Decision { n: engine.decided(), at: engine.now(), pane: Some(pane.clone()), kind });
}
