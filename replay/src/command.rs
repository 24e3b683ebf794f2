//! The `replay` command, shared by `paneward replay` and the `replay` binary.

mod arguments;
mod pipe;

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Decision, Event, PaneName, Time};
use paneward_support::text::{count, safe, to_json};
use serde::Serialize;

pub use self::arguments::parse_arguments;
pub use self::pipe::DiscardWhenClosed;
use crate::corpus::{self, Output};
use crate::text::Timeline;
use crate::{Difference, Entry, Error, Played, Player, journal};

/// How many inputs are shown before a difference.
const CONTEXT: usize = 8;

#[derive(clap::Args, Default)]
pub struct Options {
    /// The corpus [default for `paneward replay`: the journal]
    pub dir: Option<Utf8PathBuf>,
    /// Print only a summary, as JSON
    #[arg(long)]
    pub json: bool,
    /// Print nothing unless the decisions differ
    #[arg(long)]
    pub quiet: bool,
    /// Tell only this pane's story
    #[arg(long, value_name = "NAME")]
    pub pane: Option<String>,
    /// Stop at this time (RFC 3339), and show the panes as they were
    #[arg(long, value_name = "TIME")]
    pub until: Option<Time>,
    /// Accept what the engine decides now as the corpus's decisions
    #[arg(long, requires = "dir", conflicts_with = "until")]
    pub bless: bool,
}

/// Where the decisions on record come from.
enum Record {
    /// With each step.
    Journal,
    Corpus(corpus::Decisions),
    /// Nowhere: they are being written anew.
    Blessing(Output),
}

struct Run<'a> {
    options: &'a Options,
    record: Record,
    player: Player,
    timeline: Option<Timeline<'a>>,
    /// `--until` has been passed.
    stopped: bool,
    is_whole: bool,
}

impl Run<'_> {
    fn take(&mut self, entry: Entry, notes: &mut dyn Write) -> Result<(), Error> {
        match entry {
            Entry::Fault(fault) => {
                self.is_whole = false;
                writeln!(notes, "Warning: {}", safe(&fault)).map_err(Error::Print)?;
            }
            _ if self.stopped || self.player.has_differed() => {}
            Entry::Step(event, _) if self.options.until.is_some_and(|until| event.at > until) => self.stopped = true,
            Entry::Step(event, recorded) => self.step(event, recorded)?,
            Entry::State(state) => self.player.engine = *state,
            Entry::Note(note) => self.tell(|timeline, _| timeline.note(&note))?,
        }
        Ok(())
    }

    fn step(&mut self, event: Event, recorded: Vec<Decision>) -> Result<(), Error> {
        let told = self.timeline.is_some().then(|| event.clone());
        let replayed = self.player.step(event);
        match &mut self.record {
            Record::Journal => self.player.compare(&recorded, &replayed),
            Record::Corpus(lines) => {
                for decision in &replayed {
                    self.player.compare(lines.next().transpose()?.as_slice(), std::slice::from_ref(decision));
                }
            }
            Record::Blessing(output) => replayed.iter().try_for_each(|decision| output.write(decision))?,
        }
        told.map_or(Ok(()), |event| self.tell(|timeline, player| timeline.step(&event, &replayed, &player.engine)))
    }

    fn tell(&mut self, tell: impl FnOnce(&mut Timeline, &Player) -> io::Result<()>) -> Result<(), Error> {
        let Some(timeline) = &mut self.timeline else { return Ok(()) };
        match tell(timeline, &self.player) {
            // Nobody reads the story any more, and the result still matters.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.timeline = None,
            told => told.map_err(Error::Print)?,
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Played, Error> {
        if self.options.until.is_some() {
            self.tell(|timeline, player| timeline.state(&player.engine))?;
        }
        match self.record {
            Record::Corpus(mut lines) => {
                while let Some(left) = lines.next().transpose()? {
                    if self.options.until.is_none_or(|until| left.at <= until) {
                        self.player.compare(&[left], &[]);
                    }
                }
            }
            Record::Blessing(output) => output.commit()?,
            Record::Journal => {}
        }
        Ok(self.player.finish())
    }
}

/// Replays, tells the story on `out` and the result on `notes`, and says whether all was well.
pub fn run(options: &Options, journal: &Utf8Path, out: &mut dyn Write, notes: &mut dyn Write) -> Result<bool, Error> {
    let record = match &options.dir {
        None if !journal.exists() => return Err(Error::NothingRecorded),
        None => Record::Journal,
        Some(dir) if !dir.join(corpus::EVENTS).exists() => return Err(Error::NotACorpus(dir.join(corpus::EVENTS))),
        Some(dir) if options.bless => Record::Blessing(Output::create(dir.join(corpus::DECISIONS))?),
        Some(dir) => Record::Corpus(corpus::decisions(dir)?),
    };
    let pane = options.pane.as_deref().map(PaneName::from);
    let timeline = (!options.json && !options.quiet).then(|| Timeline::new(&mut *out, pane));
    let mut run = Run { options, record, player: Player::default(), timeline, stopped: false, is_whole: true };
    let entries = |visit: &mut dyn FnMut(Entry) -> Result<(), Error>| match &options.dir {
        Some(dir) => corpus::entries(dir, visit),
        None => journal::entries(journal, visit),
    };
    entries(&mut |entry| run.take(entry, notes))?;
    let is_whole = run.is_whole;
    let mut played = run.finish()?;
    // Reading again costs less than keeping a copy of every input in case.
    if let Some(difference) = &mut played.difference {
        let (mut recent, mut left) = (VecDeque::new(), played.events);
        entries(&mut |entry| {
            if let (Entry::Step(event, _), 1..) = (entry, left) {
                recent.drain(..recent.len().saturating_sub(CONTEXT - 1));
                recent.push_back(event);
                left -= 1;
            }
            Ok(())
        })?;
        difference.inputs = recent.into();
    }
    let ok = is_whole && played.difference.is_none();
    match report(options, &played, ok, out, notes) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::Print(error)),
        _ => Ok(ok),
    }
}

fn report(options: &Options, played: &Played, ok: bool, out: &mut dyn Write, notes: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Summary<'a> {
        ok: bool,
        events: u64,
        decisions: u64,
        digest: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        difference: Option<&'a Difference>,
    }
    let Played { events, decisions, ref digest, ref difference } = *played;
    if options.json {
        writeln!(out, "{}", to_json(&Summary { ok, events, decisions, digest, difference: difference.as_ref() }))?;
    } else if let Some(Difference { recorded, replayed, inputs }) = difference {
        let show = |decision: &Option<Decision>| decision.as_ref().map_or("nothing more".into(), to_json);
        writeln!(out, "\nThe decisions differ after event {events}.")?;
        writeln!(out, "  recorded: {}\n  replayed: {}\nThe inputs before it:", show(recorded), show(replayed))?;
        inputs.iter().try_for_each(|event| writeln!(out, "  {}", to_json(event)))?;
    } else if !options.quiet {
        out.flush()?;
        let result = if options.bless { "now on record" } else { "as recorded" };
        writeln!(notes, "\nReplayed {}: {}, {result}.", count(events, "event"), count(decisions, "decision"))?;
    }
    out.flush()
}
