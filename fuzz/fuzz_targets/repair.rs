//! Any transcript is diagnosed, repaired and rewound within its bytes, and a repair never makes the agent load less.

#![no_main]

use paneward_engine::agents::{self, Agent};
use paneward_engine::formats::transcript::{Edit, Examiner, Piece, Repair, TurnStarts};

const SESSION: &str = "01a2aca2-807a-7972-8e7f-d87442d6e0c3";

fn examine(repair: &'static dyn Repair, transcript: &[u8]) -> Examiner {
    let mut examiner = Examiner::new(repair);
    examiner.feed(transcript);
    examiner.finish();
    examiner
}

/// The edited transcript, if the edit is of a file. A range that is outside the transcript panics.
fn apply(transcript: &[u8], edit: Edit) -> Option<Vec<u8>> {
    let Edit::File(pieces) = edit else { return None };
    let mut edited = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Keep(range) => edited.extend(&transcript[range.start as usize..range.end as usize]),
            Piece::New(bytes) => edited.extend(bytes),
            Piece::Spaces(count) => edited.resize(edited.len() + count as usize, b' '),
        }
    }
    Some(edited)
}

fn check(agent: &'static dyn Agent, transcript: &[u8]) {
    let Some(repair) = agent.repair() else { return };
    let examiner = examine(repair, transcript);
    let Ok(before) = examiner.diagnose() else { return };
    if let Some(repaired) = apply(transcript, examiner.repair(Some(&SESSION.into())))
        && !before.is_healthy()
        && let Ok(after) = examine(repair, &repaired).diagnose()
        && after.is_healthy()
    {
        assert!(after.messages.accounted_for() >= before.messages.loaded, "{before:?}\n{after:?}");
    }

    let mut turn_starts = TurnStarts::new(agent);
    turn_starts.feed(transcript);
    let turns = turn_starts.finish();
    for turns_to_keep in [None, Some(0), Some(1)] {
        if let Ok(Some(rewind)) = examiner.rewind(&turns, turns_to_keep) {
            apply(transcript, rewind.edit);
        }
    }
}

libfuzzer_sys::fuzz_target!(|transcript: &[u8]| {
    for (_, agent) in agents::profiles() {
        check(agent, transcript);
    }
});
