//! Rebuilding the engine from the journal's last segments, whatever damage they have.
//!
//! | Found | State comes from | Then |
//! |---|---|---|
//! | A whole segment | Its checkpoint or baseline, and the frames after | Appended to |
//! | A torn tail | The same | Cut off, reported, appended to |
//! | Damage further in | The same, and whole frames beyond it | Reported, left as it is; a new segment |
//! | A baseline that is damaged or does not parse | The previous segment, and the same | The same |
//! | Other rules | The same; counters follow the recorded decisions | A new segment |
//! | Steps in the reserve that follow the last frame | The same, and those steps | They are appended |
//! | Fewer decisions than were announced | The same; counters follow the counters file | Reported; a new segment |

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Engine, RULES_VERSION};

use super::checkpoint::{self, Checkpoint};
use super::codec::{Fault, Frame, Link, Segment};
use super::reserve;
use super::segments::{
    DecisionParser, describe_bad_baseline, describe_fault, load_segment, parse_state, segment_numbers, segment_path,
};
use crate::Error;

#[derive(Default)]
pub(super) struct Recovered {
    pub engine: Engine,
    pub faults: Vec<String>,
    /// There is damage other than a torn tail.
    pub is_damaged: bool,
    /// The number of the last segment, or 0 if there is none.
    pub segment_number: u64,
    /// The link that ends the last segment's unbroken chain of frames.
    pub last_link: Link,
    /// The offset at which to append to the last segment. `None` if a new segment must be begun.
    pub append_at: Option<u64>,
    /// The offset at which the last segment's steps start.
    pub baseline_end: u64,
    /// Steps from the reserve, which `engine` has taken and no segment holds.
    pub reserve_frames: Vec<Frame>,
    /// A checkpoint of some state that the journal's frames do not lead to.
    pub stray_checkpoint: Option<Engine>,
    /// How many steps had to be taken again.
    pub replayed: usize,
}

/// The segments from the latest readable baseline on.
struct LastSegments {
    newest_first: Vec<(Utf8PathBuf, Segment)>,
    /// The rules version of that baseline. `None` if no baseline could be read.
    rules: Option<u32>,
}

pub(super) fn recover(directory: &Utf8Path, build: &str) -> Result<Recovered, Error> {
    let mut recovered = Recovered::default();
    let segments = recovered.load_latest_baseline(directory)?;
    let may_append = !recovered.is_damaged && segments.rules == Some(RULES_VERSION);

    let mut checkpoint = checkpoint::load(directory, build);
    for (path, segment) in segments.newest_first.into_iter().rev() {
        recovered.replay_segment(&path, &segment, &mut checkpoint);
        if may_append {
            recovered.append_at = Some(segment.intact_bytes as u64);
        }
    }
    recovered.stray_checkpoint = checkpoint.map(|unused| unused.engine);

    // After damage, the last link need not be that of the last step taken.
    if !recovered.is_damaged {
        recovered.replay_reserve(directory);
    }
    Ok(recovered)
}

impl Recovered {
    /// Goes back through the segments until a baseline parses, and sets the engine to that baseline.
    fn load_latest_baseline(&mut self, directory: &Utf8Path) -> Result<LastSegments, Error> {
        let mut segments = LastSegments { newest_first: Vec::new(), rules: None };
        for number in segment_numbers(directory)?.into_iter().rev() {
            let path = segment_path(directory, number);
            let mut segment = load_segment(&path)?;
            self.segment_number = self.segment_number.max(number);
            self.faults.extend(describe_fault(&path, &segment));

            if let Some((Frame::Baseline { rules, state, .. }, _link)) = segment.frames.first_mut() {
                // The JSON may be large, so it is freed as soon as it is parsed.
                let json = std::mem::take(state);
                match parse_state(&json) {
                    Some(engine) => {
                        self.engine = engine;
                        segments.rules = Some(*rules);
                    }
                    None => self.faults.push(describe_bad_baseline(&path)),
                }
            }

            let has_baseline = segments.rules.is_some();
            if !has_baseline || segment.fault == Some(Fault::Damaged) {
                self.is_damaged = true;
            }
            segments.newest_first.push((path, segment));
            if has_baseline {
                break;
            }
        }
        Ok(segments)
    }

    /// Takes the segment's steps. A checkpoint from within this segment is used up, and spares the steps before it.
    fn replay_segment(&mut self, path: &Utf8Path, segment: &Segment, checkpoint: &mut Option<Checkpoint>) {
        self.baseline_end = segment.baseline_end as u64;
        if let Some((_frame, link)) = segment.frames.last() {
            self.last_link = *link;
        }

        let mut remaining = &segment.frames[..];
        if let Some(saved) = checkpoint.take() {
            match segment.frames.iter().position(|(_frame, link)| *link == saved.link) {
                Some(index) => {
                    self.engine = saved.engine;
                    remaining = &segment.frames[index + 1..];
                }
                None => *checkpoint = Some(saved),
            }
        }

        let mut parser = DecisionParser::default();
        for (frame, _link) in remaining {
            self.replay_frame(frame, &mut parser);
        }
        for frame in &segment.salvaged {
            self.replay_frame(frame, &mut parser);
        }
        self.faults.extend(parser.into_fault(path));
    }

    fn replay_reserve(&mut self, directory: &Utf8Path) {
        let mut parser = DecisionParser::default();
        for frame in reserve::frames_after(directory, self.last_link) {
            self.replay_frame(&frame, &mut parser);
            self.reserve_frames.push(frame);
        }
        self.faults.extend(parser.into_fault(directory));
    }

    fn replay_frame(&mut self, frame: &Frame, parser: &mut DecisionParser) {
        let Frame::Step { event, decisions } = frame else { return };
        self.engine.step(event.clone());
        self.replayed += 1;
        // Under other rules the engine may decide less than was announced, and its numbers must still not repeat.
        for decision in parser.parse(decisions) {
            self.engine.honour(&decision);
        }
    }
}
