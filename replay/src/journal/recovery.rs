//! Rebuilding the engine from the journal's end, whatever state that is in.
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

use super::codec::{Fault, Frame, Link, Segment};
use super::reader::{
    DecisionParser, describe_bad_baseline, describe_fault, load_segment, parse_state, segment_numbers, segment_path,
};
use super::{checkpoint, reserve};
use crate::Error;

#[derive(Default)]
pub(super) struct Recovered {
    pub engine: Engine,
    pub faults: Vec<String>,
    /// There is damage other than a torn tail.
    pub is_damaged: bool,
    pub number: u64,
    pub link: Link,
    /// The length to cut the last segment to, if it may be appended to.
    pub appendable: Option<u64>,
    /// Where the last segment's steps start.
    pub baseline_end: u64,
    /// Steps from the reserve, which `engine` has taken and no segment holds.
    pub unwritten: Vec<Frame>,
    /// A checkpoint of some state that the journal's frames do not lead to.
    pub stray_checkpoint: Option<Engine>,
    /// How many steps had to be taken again.
    pub replayed: usize,
}

impl Recovered {
    fn take(&mut self, frame: &Frame, parser: &mut DecisionParser) {
        if let Frame::Step { event, decisions } = frame {
            self.engine.step(event.clone());
            self.replayed += 1;
            for decision in parser.parse(decisions) {
                self.engine.honour(&decision);
            }
        }
    }
}

pub(super) fn recover(directory: &Utf8Path, build: &str) -> Result<Recovered, Error> {
    let mut recovered = Recovered::default();
    let mut segments: Vec<(Utf8PathBuf, Segment)> = Vec::new();
    let mut rules = None;
    for number in segment_numbers(directory)?.into_iter().rev() {
        let path = segment_path(directory, number);
        let mut segment = load_segment(&path)?;
        recovered.number = recovered.number.max(number);
        recovered.faults.extend(describe_fault(&path, &segment));
        if let Some((Frame::Baseline { rules: written_under, state, .. }, _)) = segment.frames.first_mut() {
            if let Some(engine) = parse_state(&std::mem::take(state)) {
                recovered.engine = engine;
                rules = Some(*written_under);
            } else {
                recovered.faults.push(describe_bad_baseline(&path));
            }
        }
        recovered.is_damaged |= rules.is_none() || segment.fault == Some(Fault::Damaged);
        segments.push((path, segment));
        if rules.is_some() {
            break;
        }
    }

    let is_appendable = !recovered.is_damaged && rules == Some(RULES_VERSION);
    let mut checkpoint = checkpoint::load(directory, build);
    for (path, segment) in segments.into_iter().rev() {
        recovered.appendable = is_appendable.then_some(segment.trusted as u64);
        recovered.baseline_end = segment.baseline_end as u64;
        recovered.link = segment.frames.last().map_or(recovered.link, |(_, link)| *link);

        let covered = segment.frames.iter().position(|(_, link)| checkpoint.as_ref().is_some_and(|(at, _)| at == link));
        if let Some((_, engine)) = checkpoint.take_if(|_| covered.is_some()) {
            recovered.engine = engine;
        }
        let mut parser = DecisionParser::default();
        let rest = segment.frames.iter().skip(covered.map_or(0, |index| index + 1)).map(|(frame, _)| frame);
        for frame in rest.chain(&segment.salvaged) {
            recovered.take(frame, &mut parser);
        }
        recovered.faults.extend(parser.into_fault(&path));
    }
    recovered.stray_checkpoint = checkpoint.map(|(_, engine)| engine);

    // After damage, the last link need not be that of the last step taken.
    if !recovered.is_damaged {
        let mut parser = DecisionParser::default();
        for frame in reserve::frames_after(directory, recovered.link) {
            recovered.take(&frame, &mut parser);
            recovered.unwritten.push(frame);
        }
        recovered.faults.extend(parser.into_fault(directory));
    }
    Ok(recovered)
}
