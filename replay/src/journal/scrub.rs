//! Taking secrets out of journals that were written under rules 1 and 2, whose warnings about alerts quote the settings.

use camino::Utf8Path;
use paneward_engine::{Decision, Input, What};
use paneward_support::files::write_atomically;
use paneward_support::text::to_json;

use super::codec::{self, Fault, Frame, Link, Segment};
use super::reader::{load_segment, segment_numbers, segment_path};
use crate::Error;

const LAST_LEAKING_RULES: u32 = 2;
const REPLACEMENT: &str = "an alert failed; the reason is removed, as it may have quoted a secret";

fn is_leaking(reason: &str) -> bool {
    reason.starts_with("no alert fires: ") || reason.starts_with("cannot start ") && reason.contains(" for an alert: ")
}

/// Says whether it changed the frame.
fn scrub_frame(frame: &mut Frame) -> bool {
    let Frame::Step { event, decisions } = frame else { return false };
    if !matches!(&event.input, Input::Warning(reason) if is_leaking(reason)) {
        return false;
    }
    event.input = Input::Warning(REPLACEMENT.into());
    for line in decisions {
        if let Ok(decision @ Decision { what: What::Warning { .. }, .. }) = serde_json::from_str(line) {
            *line = to_json(&Decision { what: What::Warning { reason: REPLACEMENT.into() }, ..decision });
        }
    }
    true
}

/// Rewrites the segments that hold such a warning, and those that are chained to them. Says whether there were any.
pub(super) fn scrub(directory: &Utf8Path) -> Result<bool, Error> {
    // The last link of the previous segment, before and after it was rewritten.
    let mut relinked: Option<(Link, Link)> = None;
    let mut has_rewritten = false;
    for number in segment_numbers(directory)? {
        let path = segment_path(directory, number);
        let Segment { previous, mut frames, fault, mut salvaged, .. } = load_segment(&path)?;
        let is_recent =
            matches!(frames.first(), Some((Frame::Baseline { rules, .. }, _)) if *rules > LAST_LEAKING_RULES);
        let mut is_scrubbed = false;
        for frame in frames.iter_mut().map(|(frame, _)| frame).chain(&mut salvaged).filter(|_| !is_recent) {
            is_scrubbed |= scrub_frame(frame);
        }
        let new_previous = relinked.take().filter(|(old, _)| *old == previous).map(|(_, new)| new);
        if !is_scrubbed && new_previous.is_none() {
            continue;
        }

        let mut bytes = Vec::new();
        let mut link = codec::write_header(&mut bytes, new_previous.unwrap_or(previous));
        for (frame, _) in &frames {
            link = codec::write_frame(&mut bytes, link, frame);
        }
        relinked = frames.last().map(|(_, old)| (*old, link));
        if fault == Some(Fault::Damaged) {
            // The segment must still read as damaged here. Frames beyond damage follow a link of their own.
            link = [u8::MAX; size_of::<Link>()];
            bytes.extend(link.repeat(2));
            for frame in &salvaged {
                link = codec::write_frame(&mut bytes, link, frame);
            }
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

    /// Two chained segments with one warning each, as rules 2 wrote them.
    fn write_old_journal(directory: &Utf8Path, warnings: [&str; 2]) {
        let (mut engine, mut link) = (Engine::default(), Link::default());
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
        let mut told = Vec::new();
        let mut note = |entry| {
            match entry {
                Entry::Step(_, decisions) => told.extend(decisions.into_iter().map(|decision| decision.what)),
                Entry::Fault(fault) => panic!("{fault}"),
                Entry::State(_) | Entry::Note(_) => {}
            }
            Ok(())
        };
        journal::entries(&directory, &mut note).expect("it reads");
        assert_eq!(told, [REPLACEMENT, "polling"].map(|reason| What::Warning { reason: reason.into() }));
    }
}
