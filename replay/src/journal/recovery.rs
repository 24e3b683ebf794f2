//! Rebuilding the engine from the journal's end, whatever state that is in.
//!
//! | Found | State comes from | Then |
//! |---|---|---|
//! | A whole segment | Its checkpoint or baseline, and the frames after | Appended to |
//! | A torn tail | The same | Cut off, reported, appended to |
//! | Damage further in | The same, and whole frames beyond it | Reported, left as it is; a new segment |
//! | A damaged baseline | The previous segment, and the same | The same |
//! | Other rules | The same; counters follow the recorded decisions | A new segment |

use camino::Utf8Path;
use paneward_engine::{Engine, RULES_VERSION};

use super::checkpoint;
use super::codec::{Fault, Frame, Link, Segment};
use super::reader::{describe_fault, load_segment, parse_decisions, parse_state, segment_numbers, segment_path};
use crate::Error;

#[derive(Default)]
pub(super) struct Recovered {
    pub engine: Engine,
    pub faults: Vec<String>,
    pub number: u64,
    pub link: Link,
    /// The length to cut the last segment to, if it may be appended to.
    pub appendable: Option<u64>,
    /// How many steps had to be taken again.
    pub replayed: usize,
}

pub(super) fn recover(directory: &Utf8Path, build: &str) -> Result<Recovered, Error> {
    let mut recovered = Recovered::default();
    let mut segments: Vec<Segment> = Vec::new();
    let mut rules = None;
    for number in segment_numbers(directory)?.into_iter().rev() {
        let path = segment_path(directory, number);
        let segment = load_segment(&path)?;
        recovered.number = recovered.number.max(number);
        recovered.faults.extend(describe_fault(&path, &segment));
        if let Some((Frame::Baseline { rules: written_under, state, .. }, _)) = segment.frames.first() {
            let problem = "its baseline is not a state that this paneward can read".to_owned();
            recovered.engine = parse_state(state).ok_or(Error::Malformed { path, line: 1, problem })?;
            rules = Some(*written_under);
        }
        segments.push(segment);
        if rules.is_some() {
            break;
        }
    }
    let mut checkpoint = checkpoint::load(directory, build);
    for segment in segments.into_iter().rev() {
        let is_sound = segment.fault != Some(Fault::Damaged) && rules == Some(RULES_VERSION);
        recovered.appendable = is_sound.then_some(segment.trusted as u64);
        recovered.link = segment.frames.last().map_or(recovered.link, |(_, link)| *link);

        let covered = segment.frames.iter().position(|(_, link)| checkpoint.as_ref().is_some_and(|(at, _)| at == link));
        if let Some((_, engine)) = checkpoint.take_if(|_| covered.is_some()) {
            recovered.engine = engine;
        }
        let rest = segment.frames.into_iter().skip(covered.map_or(0, |index| index + 1)).map(|(frame, _)| frame);
        for frame in rest.chain(segment.salvaged) {
            if let Frame::Step { event, decisions } = frame {
                recovered.engine.step(event);
                recovered.replayed += 1;
                parse_decisions(&decisions).for_each(|decision| recovered.engine.honour(&decision));
            }
        }
    }
    Ok(recovered)
}
