//! A replay as a person follows it: what happened, and under it, marked `→`, what was decided.

use std::io::{self, ErrorKind, Write};

use paneward_engine::verify::compare;
use paneward_engine::{Command, Decision, DecisionKind, Engine, Input, PaneName, RULES_VERSION, Time};
use paneward_support::text::{count, safe, table};

use crate::narration::{Narrator, describe_made};
use crate::playback::{Made, Mark, Observer, Step};
use crate::text::{date_and_clock, describe, describe_submit, describe_wait, headline, short, write_verdicts};
use crate::when::Moment;
use crate::{Entry, Error};

/// Which lines a story has.
#[derive(Default)]
pub(crate) struct Selection {
    /// If set, lines about other panes are left out.
    pub pane: Option<PaneName>,
    pub since: Option<Moment>,
    /// Routine events and each decision's rule are told too.
    pub is_complete: bool,
}

impl Selection {
    /// Call this for every step. `since` is cleared once that moment has come.
    pub(crate) fn note_step(&mut self, step: &Step) {
        self.since.take_if(|since| match *since {
            Moment::Time(time) => step.event.at >= time,
            Moment::Decision(n) => step.made_recorded(n),
            Moment::Before(number) => step.number >= Some(number),
        });
    }

    /// Whether lines about this pane are told. A line about no pane always is.
    pub(crate) fn shows(&self, pane: Option<&PaneName>) -> bool {
        match (&self.pane, pane) {
            (Some(only_pane), Some(pane)) => only_pane == pane,
            _ => true,
        }
    }
}

/// What a story says of an entry that is no step.
pub(crate) fn note_of(entry: &Entry) -> Option<String> {
    match entry {
        Entry::Note(note) => Some(note.clone()),
        Entry::Fault(fault) => Some(format!("Events are missing here: {fault}.")),
        Entry::Rules(rules) if *rules != RULES_VERSION => Some(format!(
            "From here on, the decisions on record are of rules {rules}. Today's rules are {RULES_VERSION}."
        )),
        _ => None,
    }
}

pub(crate) struct Story<'a> {
    out: &'a mut dyn Write,
    selection: Selection,
    narrator: Narrator,
    /// The date of the latest line. A date is printed only when it changes.
    date: String,
    /// The notes that introduce the next event. They are told only if it is.
    notes: Vec<String>,
    /// The reader has left. The replay goes on, because its result still matters.
    is_unread: bool,
}

impl Observer for Story<'_> {
    fn step(&mut self, step: &Step, engine: &Engine) -> Result<(), Error> {
        self.selection.note_step(step);
        if self.selection.since.is_some() {
            // Texts keep their letters, and a count is still compared with the one before it.
            self.narrator.event_line(step, engine);
        }
        self.print(|story| story.write_step(step, engine))?;
        self.notes.clear();
        Ok(())
    }

    fn removed(&mut self, decision: &Decision) -> Result<(), Error> {
        self.selection.since.take_if(|since| *since == Moment::Decision(decision.n));
        let text = format!("- #{} {}  [on record, and not decided now]", decision.n, describe(&decision.kind));
        self.print(|story| story.line(decision.at, "", decision.pane.as_ref(), &text))
    }

    fn entry(&mut self, _number: u64, entry: &Entry) -> Result<(), Error> {
        let Some(note) = note_of(entry) else { return Ok(()) };
        self.notes.push(note);
        Ok(())
    }
}

impl<'a> Story<'a> {
    pub(crate) fn new(out: &'a mut dyn Write, selection: Selection) -> Self {
        Self { out, selection, narrator: Narrator::default(), date: String::new(), notes: Vec::new(), is_unread: false }
    }

    /// Ends the story with what is still undecided and, if it `has_stopped_early`, with a table of the panes.
    pub(crate) fn finish(mut self, engine: &Engine, has_stopped_early: bool) -> Result<(), Error> {
        let never_reached = self.selection.since.take();
        if let Some(Moment::Decision(n)) = never_reached {
            return Err(Error::UnknownDecision(n));
        }
        self.print(|story| {
            if let Some(Moment::Time(since)) = never_reached {
                writeln!(story.out, "The story ends before {since}.")?;
            }
            if has_stopped_early {
                story.write_panes(engine)?;
            } else {
                story.write_notes()?;
            }
            story.write_open_lines(engine)
        })
    }

    fn print(&mut self, write: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<(), Error> {
        if self.is_unread || self.selection.since.is_some() {
            return Ok(());
        }
        match write(self) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.is_unread = true,
            result => result.map_err(Error::Print)?,
        }
        Ok(())
    }

    fn write_notes(&mut self) -> io::Result<()> {
        for note in &self.notes {
            // The first line of a story needs no space above it.
            if !self.date.is_empty() {
                writeln!(self.out)?;
            }
            note.split('\n').try_for_each(|line| writeln!(self.out, "# {}", safe(line)))?;
        }
        Ok(())
    }

    fn write_step(&mut self, step: &Step, engine: &Engine) -> io::Result<()> {
        self.write_notes()?;
        let at = step.event.at;
        let number = step.number.map_or("new".into(), |number| number.to_string());
        let line = self.narrator.event_line(step, engine);
        let is_verification =
            matches!(step.event.input, Input::Command(Command::Verify { .. } | Command::Review { .. }));
        // The report is worked out from today's state, which under other rules need not be what was judged.
        let has_report =
            is_verification && step.ignored.is_none() && step.made.iter().all(|made| made.mark != Mark::OfOtherRules);

        if has_report {
            self.write_verification(step, &number, &line.text, engine)?;
        } else if !line.is_routine || self.selection.is_complete || step.ignored.is_some() {
            self.line(at, &number, line.pane, &line.text)?;
        }
        for made in &step.made {
            let is_in_report = has_report && is_verdict(made) && made.mark == Mark::AsRecorded;
            if !is_in_report || self.selection.is_complete {
                self.line(made.decision.at, &number, made.decision.pane.as_ref(), &self.decision_text(made))?;
            }
        }
        for (pane, text) in self.narrator.reasons_why_not(step, engine) {
            self.line(at, &number, Some(&pane), &format!("· {text}"))?;
        }
        Ok(())
    }

    fn decision_text(&self, made: &Made) -> String {
        let sentence = describe_made(made);
        let rule = made.why.as_ref().map(|why| why.rule.name());
        match (made.mark, rule) {
            (Mark::Added, rule) => {
                format!("+ {sentence}  [decided now by {}, and not on record]", rule.unwrap_or("a rule"))
            }
            (_, Some(rule)) if self.selection.is_complete => format!("→ #{} {sentence}  [{rule}]", made.decision.n),
            _ => format!("→ #{} {sentence}", made.decision.n),
        }
    }

    /// Prints the report that `paneward verify` gave.
    fn write_verification(&mut self, step: &Step, number: &str, text: &str, engine: &Engine) -> io::Result<()> {
        let mut judgements = match &step.event.input {
            Input::Command(Command::Verify { before }) => compare(before, &engine.snapshot()),
            Input::Command(Command::Review { panes }) => engine.review(panes),
            _ => Vec::new(),
        };
        judgements.retain(|judgement| self.selection.shows(Some(&judgement.before.name)));

        let is_listed =
            |made: &&Made| made.mark == Mark::AsRecorded && is_verdict(made) && made.decision.pane.is_some();
        let shown = step.made.iter().filter(is_listed).filter(|made| self.selection.shows(made.decision.pane.as_ref()));
        let numbers = match &shown.map(|made| made.decision.n).collect::<Vec<_>>()[..] {
            [] => String::new(),
            [only] => format!(" → #{only}"),
            [first, .., last] => format!(" → #{first} to #{last}"),
        };
        self.line(step.event.at, number, None, &format!("{text}{numbers}"))?;
        writeln!(self.out, "\n{}", headline(&judgements))?;
        write_verdicts(self.out, &judgements, &|_pane| Vec::new())
    }

    fn write_panes(&mut self, engine: &Engine) -> io::Result<()> {
        if engine.now() == Time::default() {
            return writeln!(self.out, "The recording starts later than that.");
        }
        writeln!(self.out, "\nAt {}:", engine.now())?;
        let mut rows = Vec::new();
        for view in engine.views().into_iter().filter(|view| self.selection.shows(Some(&view.name))) {
            let session = view.session.as_ref().map_or("-".into(), short);
            let turns = count(view.turns, "turn");
            rows.push(vec![view.name.to_string(), view.agent.to_string(), view.state.name().into(), session, turns]);
        }
        for cells in table(&rows) {
            writeln!(self.out, "  {}", cells.join("  ").trim_end())?;
        }
        Ok(())
    }

    /// Tells of each pane whose last prompt has led to nothing so far.
    fn write_open_lines(&mut self, engine: &Engine) -> io::Result<()> {
        for view in engine.views() {
            let inspection = engine.inspect(&view.name);
            let last_line = inspection.lines.last().filter(|_| self.selection.shows(Some(&view.name)));
            let Some((at, submit)) = last_line else { continue };
            let line = describe_submit(submit, &self.narrator.labels);
            let name = safe(view.name.as_str());
            writeln!(self.out, "\nIn {name}, no turn has been matched to \"{line}\" of {}.", date_and_clock(*at).1)?;
            for wait in &inspection.waits {
                writeln!(self.out, "  It waits {}", describe_wait(wait))?;
            }
        }
        Ok(())
    }

    fn line(&mut self, at: Time, number: &str, pane: Option<&PaneName>, text: &str) -> io::Result<()> {
        if !self.selection.shows(pane) {
            return Ok(());
        }
        let (date, time) = date_and_clock(at);
        if self.date != date {
            writeln!(self.out, "{date} (UTC)")?;
            self.date = date;
        }
        let pane = safe(pane.map_or("", PaneName::as_str));
        writeln!(self.out, "{time} {number:>5}  {pane:<10}  {}", safe(text))
    }
}

fn is_verdict(made: &Made) -> bool {
    matches!(made.decision.kind, DecisionKind::VerifyJudged { .. } | DecisionKind::VerifyDone { .. })
}
