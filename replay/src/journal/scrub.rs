//! Removing secrets from journals of rules 1 and 2, whose warnings about alerts quote the user's settings.

use camino::Utf8Path;
use paneward_engine::{Decision, DecisionKind, Input};
use paneward_support::files::write_atomically;
use paneward_support::text::to_json;

use super::codec::{self, Fault, Frame, Link, Segment};
use super::segments::{load_segment, segment_numbers, segment_path};
use crate::Error;

const LAST_LEAKING_RULES: u32 = 2;
const REPLACEMENT: &str = "an alert failed; the reason is removed, as it may have quoted a secret";

fn is_leaking(reason: &str) -> bool {
    reason.starts_with("no alert fires: ")
        || (reason.starts_with("cannot start ") && reason.contains(" for an alert: "))
}

/// Replaces a leaking warning in a frame. Returns whether the frame had one.
fn scrub_frame(frame: &mut Frame) -> bool {
    let Frame::Step { event, decisions } = frame else { return false };
    if !matches!(&event.input, Input::Warning(reason) if is_leaking(reason)) {
        return false;
    }
    event.input = Input::Warning(REPLACEMENT.into());
    for line in decisions {
        if let Ok(decision @ Decision { kind: DecisionKind::Warning { .. }, .. }) = serde_json::from_str(line) {
            *line = to_json(&Decision { kind: DecisionKind::Warning { reason: REPLACEMENT.into() }, ..decision });
        }
    }
    true
}

/// Replaces the leaking warnings in a segment. Returns whether the segment had any.
fn scrub_segment(segment: &mut Segment) -> bool {
    if let Some((Frame::Baseline { rules, .. }, _link)) = segment.frames.first()
        && *rules > LAST_LEAKING_RULES
    {
        return false;
    }
    let mut has_changed = false;
    let intact = segment.frames.iter_mut().map(|(frame, _link)| frame);
    for frame in intact.chain(&mut segment.salvaged) {
        if scrub_frame(frame) {
            has_changed = true;
        }
    }
    has_changed
}

/// Encodes a segment again. Returns its bytes, and the link that ends its unbroken chain of frames.
fn encode_segment(segment: &Segment) -> (Vec<u8>, Link) {
    let mut bytes = Vec::new();
    let mut last_link = codec::write_header(&mut bytes, segment.previous);
    for (frame, _old_link) in &segment.frames {
        last_link = codec::write_frame(&mut bytes, last_link, frame);
    }
    if segment.fault == Some(Fault::Damaged) {
        // The segment must still read as damaged at this point, so filler breaks the chain. The end of the filler
        // serves as the link that the salvaged frames follow.
        let mut link = [u8::MAX; size_of::<Link>()];
        bytes.extend(link.repeat(2));
        for frame in &segment.salvaged {
            link = codec::write_frame(&mut bytes, link, frame);
        }
    }
    (bytes, last_link)
}

/// The last link of a segment, before and after the segment was rewritten.
struct ChangedLink {
    old: Link,
    new: Link,
}

/// Rewrites the segments that hold a leaking warning, and those that are chained to them. Returns whether there were
/// any.
pub(super) fn scrub(directory: &Utf8Path) -> Result<bool, Error> {
    let mut previous_change: Option<ChangedLink> = None;
    let mut has_rewritten = false;
    for number in segment_numbers(directory)? {
        let path = segment_path(directory, number);
        let mut segment = load_segment(&path)?;
        let mut must_rewrite = scrub_segment(&mut segment);
        if let Some(change) = previous_change.take()
            && change.old == segment.previous
        {
            segment.previous = change.new;
            must_rewrite = true;
        }
        if !must_rewrite {
            continue;
        }

        let (bytes, new_link) = encode_segment(&segment);
        if let Some((_frame, old_link)) = segment.frames.last() {
            previous_change = Some(ChangedLink { old: *old_link, new: new_link });
        }
        write_atomically(&path, &bytes).map_err(Error::io("write", &path))?;
        has_rewritten = true;
    }
    Ok(has_rewritten)
}

#[cfg(test)]
mod tests {
    use paneward_engine::{Engine, Event, Time};

    use super::*;
    use crate::Entry;
    use crate::journal::{self, Journal, Limits};

    /// Two chained segments with one warning each, in the form of rules 2.
    fn write_old_journal(directory: &Utf8Path, warnings: [&str; 2]) {
        let mut engine = Engine::default();
        let mut link = Link::default();
        for (number, warning) in (1..).zip(warnings) {
            let mut bytes = Vec::new();
            link = codec::write_header(&mut bytes, link);
            let baseline = Frame::Baseline { rules: 2, continues: number > 1, state: to_json(&engine) };
            link = codec::write_frame(&mut bytes, link, &baseline);
            let event = Event { at: Time(1), input: Input::Warning(warning.into()) };
            let decisions = engine.step(event.clone()).decisions.iter().map(to_json).collect();
            link = codec::write_frame(&mut bytes, link, &Frame::Step { event, decisions });
            std::fs::write(segment_path(directory, number), bytes).expect("room");
        }
    }

    #[test]
    fn a_token_in_an_old_warning_is_removed_and_the_journal_stays_whole() {
        let directory = tempfile::tempdir().expect("a directory");
        let directory = Utf8Path::from_path(directory.path()).expect("UTF-8").join("journal");
        std::fs::create_dir(&directory).expect("room");
        write_old_journal(&directory, ["no alert fires: invalid type: string \"notify CANARY\"", "polling"]);

        assert_eq!(Journal::open(&directory, "build", Limits::default()).expect("it opens").faults, [""; 0]);
        let bytes = std::fs::read(segment_path(&directory, 1)).expect("it is kept");
        assert!(!String::from_utf8_lossy(&bytes).contains("CANARY"));
        let mut decided = Vec::new();
        let mut note = |entry| {
            match entry {
                Entry::Step(_, decisions) => decided.extend(decisions.into_iter().map(|decision| decision.kind)),
                Entry::Fault(fault) => panic!("{fault}"),
                Entry::State(_) | Entry::Note(_) | Entry::Rules(_) | Entry::Warning(_) => {}
            }
            Ok(())
        };
        journal::entries(&directory, &mut note).expect("it reads");
        assert_eq!(decided, [REPLACEMENT, "polling"].map(|reason| DecisionKind::Warning { reason: reason.into() }));
    }
}
