//! Any transcript is diagnosed, repaired and rewound within its bytes, and a repair never makes the agent load less.

#![no_main]

use paneward_engine::agents;
use paneward_engine::formats::transcript::{Edit, Examiner, Piece, Repair, TurnStarts};

fn examine(repair: &'static dyn Repair, bytes: &[u8]) -> Examiner {
    let mut examiner = Examiner::new(repair);
    examiner.feed(bytes);
    examiner.finish();
    examiner
}

fn apply(bytes: &[u8], edit: Edit) -> Option<Vec<u8>> {
    let Edit::File(pieces) = edit else { return None };
    let render = |piece| match piece {
        Piece::Keep(range) => bytes[range.start as usize..range.end as usize].to_vec(),
        Piece::New(new) => new,
        Piece::Spaces(count) => vec![b' '; count as usize],
    };
    Some(pieces.into_iter().flat_map(render).collect())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for (_, agent) in agents::profiles() {
        let Some(repair) = agent.repair() else { continue };
        let examiner = examine(repair, bytes);
        let Ok(before) = examiner.diagnose() else { continue };
        let repaired = apply(bytes, examiner.repair(Some(&"01a2aca2-807a-7972-8e7f-d87442d6e0c3".into())));
        if let Some(Ok(after)) = repaired.filter(|_| !before.is_healthy()).map(|it| examine(repair, &it).diagnose()) {
            assert!(
                !after.is_healthy() || after.messages.accounted_for() >= before.messages.loaded,
                "{before:?}\n{after:?}"
            );
        }
        let mut turns = TurnStarts::new(agent);
        turns.feed(bytes);
        let turns = turns.finish();
        for keep in [None, Some(0), Some(1)] {
            examiner.rewind(&turns, keep).into_iter().flatten().for_each(|rewind| drop(apply(bytes, rewind.edit)));
        }
    }
});
