//! Replaying the journal or a corpus, while comparing its decisions and printing its timeline.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};

use camino::Utf8Path;
use paneward_engine::{Decision, Engine, Event, PaneName};
use paneward_support::text::safe;

use super::options::Options;
use super::report::report;
use crate::corpus::{self, JsonLinesFile};
use crate::player::{Played, Player};
use crate::text::Timeline;
use crate::{Entry, Error, journal};

/// How many inputs are shown before a difference.
const INPUTS_BEFORE_DIFFERENCE: usize = 8;

/// Replays, with the timeline on `out` and warnings and the summary on `notes`. Returns whether the recording was
/// whole and the decisions matched.
pub fn run(options: &Options, journal: &Utf8Path, out: &mut dyn Write, notes: &mut dyn Write) -> Result<bool, Error> {
    let expected = Expected::open(options, journal)?;
    let timeline = if options.json || options.quiet {
        None
    } else {
        Some(Timeline::new(&mut *out, options.pane.as_deref().map(PaneName::from)))
    };
    let mut replay =
        Replay { options, expected, player: Player::default(), timeline, is_past_until: false, has_faults: false };
    visit_entries(options, journal, &mut |entry| replay.add(entry, notes))?;
    let has_faults = replay.has_faults;
    let mut played = replay.finish()?;
    if let Some(difference) = &mut played.difference {
        difference.inputs = inputs_up_to(options, journal, played.events)?;
    }

    let ok = !has_faults && played.difference.is_none();
    // If the reader has left, the exit code still gives the result.
    if let Err(error) = report(options, &played, ok, out, notes)
        && error.kind() != ErrorKind::BrokenPipe
    {
        return Err(Error::Print(error));
    }
    Ok(ok)
}

fn visit_entries(
    options: &Options,
    journal: &Utf8Path,
    visit: &mut dyn FnMut(Entry) -> Result<(), Error>,
) -> Result<(), Error> {
    match &options.dir {
        Some(directory) => corpus::entries(directory, visit),
        None => journal::entries(journal, visit),
    }
}

/// The last few of the recording's first `event_count` events. Reading the recording again after a difference costs
/// less than copying every event during the replay.
fn inputs_up_to(options: &Options, journal: &Utf8Path, event_count: u64) -> Result<Vec<Event>, Error> {
    let mut recent = VecDeque::new();
    let mut seen = 0;
    visit_entries(options, journal, &mut |entry| {
        if let Entry::Step(event, _) = entry
            && seen < event_count
        {
            seen += 1;
            if recent.len() == INPUTS_BEFORE_DIFFERENCE {
                recent.pop_front();
            }
            recent.push_back(event);
        }
        Ok(())
    })?;
    Ok(recent.into())
}

/// What the replayed decisions are compared with.
enum Expected {
    /// The decisions that come with each step of the journal.
    Journal,
    /// The lines of a corpus's `decisions.jsonl`.
    Corpus(corpus::Decisions),
    /// Nothing: `--bless` writes the replayed decisions to this file.
    Blessing(JsonLinesFile),
}

impl Expected {
    fn open(options: &Options, journal: &Utf8Path) -> Result<Self, Error> {
        let Some(directory) = &options.dir else {
            return if journal.exists() { Ok(Self::Journal) } else { Err(Error::NothingRecorded) };
        };
        let events = directory.join(corpus::EVENTS);
        if !events.exists() {
            Err(Error::NotACorpus(events))
        } else if options.bless {
            Ok(Self::Blessing(JsonLinesFile::create(directory.join(corpus::DECISIONS))?))
        } else {
            Ok(Self::Corpus(corpus::decisions(directory)?))
        }
    }
}

struct Replay<'a> {
    options: &'a Options,
    expected: Expected,
    player: Player,
    /// `None` if no timeline is wanted, or its reader has left.
    timeline: Option<Timeline<'a>>,
    is_past_until: bool,
    has_faults: bool,
}

impl Replay<'_> {
    fn add(&mut self, entry: Entry, notes: &mut dyn Write) -> Result<(), Error> {
        match entry {
            Entry::Fault(fault) => {
                self.has_faults = true;
                writeln!(notes, "Warning: {}", safe(&fault)).map_err(Error::Print)?;
            }
            // Once the replay has stopped, the rest of the recording is read only for its faults.
            _ if self.is_past_until || self.player.has_differed() => {}
            Entry::Step(event, recorded) => {
                if self.options.until.is_some_and(|until| event.at > until) {
                    self.is_past_until = true;
                } else {
                    self.step(event, &recorded)?;
                }
            }
            Entry::State(state) => self.player.engine = *state,
            Entry::Note(note) => self.print(|timeline, _engine| timeline.note(&note))?,
        }
        Ok(())
    }

    fn step(&mut self, event: Event, recorded: &[Decision]) -> Result<(), Error> {
        // The engine consumes the event, so a copy is needed, but only for the timeline.
        let event_to_print = if self.timeline.is_some() { Some(event.clone()) } else { None };
        let replayed = self.player.step(event);
        match &mut self.expected {
            Expected::Journal => self.player.compare(recorded, &replayed),
            Expected::Corpus(lines) => {
                for decision in &replayed {
                    let recorded = lines.next().transpose()?;
                    self.player.compare(recorded.as_slice(), std::slice::from_ref(decision));
                }
            }
            Expected::Blessing(file) => {
                for decision in &replayed {
                    file.write(decision)?;
                }
            }
        }
        if let Some(event) = event_to_print {
            self.print(|timeline, engine| timeline.step(&event, &replayed, engine))?;
        }
        Ok(())
    }

    /// Adds to the timeline, if there is one.
    fn print(&mut self, write: impl FnOnce(&mut Timeline, &Engine) -> io::Result<()>) -> Result<(), Error> {
        let Some(timeline) = &mut self.timeline else { return Ok(()) };
        match write(timeline, &self.player.engine) {
            Ok(()) => {}
            // The timeline's reader has left. The replay goes on, because its result still matters.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.timeline = None,
            Err(error) => return Err(Error::Print(error)),
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Played, Error> {
        if self.options.until.is_some() {
            self.print(|timeline, engine| timeline.state(engine))?;
        }
        match self.expected {
            // A recorded decision that is left over is one that the replay failed to make.
            Expected::Corpus(lines) => {
                for line in lines {
                    let left_over = line?;
                    if self.options.until.is_none_or(|until| left_over.at <= until) {
                        self.player.compare(&[left_over], &[]);
                    }
                }
            }
            Expected::Blessing(file) => file.commit()?,
            Expected::Journal => {}
        }
        Ok(self.player.finish())
    }
}
