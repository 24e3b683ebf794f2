//! A replay as a person follows it: what happened, and under it, marked `→`, what was decided.

use std::io::{self, Write};

use paneward_engine::verify::{Judgement, compare};
use paneward_engine::{Command, Decision, DecisionKind, Engine, Event, Input, PaneName, Time};
use paneward_support::text::{count, safe, table};

use super::decisions::describe;
use super::ids::short;
use super::inputs::{describe_input, pane_of_input};
use super::verdicts::{headline, write_verdicts};

pub struct Timeline<'a> {
    out: &'a mut dyn Write,
    /// If set, lines about other panes are left out.
    only_pane: Option<PaneName>,
    /// The date of the latest line. A date is printed only when it changes.
    date: String,
}

impl<'a> Timeline<'a> {
    pub fn new(out: &'a mut dyn Write, only_pane: Option<PaneName>) -> Self {
        Self { out, only_pane, date: String::new() }
    }

    pub fn note(&mut self, note: &str) -> io::Result<()> {
        writeln!(self.out, "\n# {}", safe(note))
    }

    /// Prints an event and its decisions. `engine` is the state after the event.
    pub fn step(&mut self, event: &Event, decisions: &[Decision], engine: &Engine) -> io::Result<()> {
        match &event.input {
            Input::Command(Command::Verify { before }) => {
                let against = format!("the snapshot of {}", before.captured_at);
                self.verification(event.at, &against, compare(before, &engine.snapshot()))?;
            }
            Input::Command(Command::Review { panes }) => {
                self.verification(event.at, "the journal", engine.review(panes))?;
            }
            input => {
                if let Some(text) = describe_input(input) {
                    self.line(event.at, pane_of_input(input, engine), &safe(&text))?;
                }
            }
        }
        for decision in decisions {
            let is_in_verification =
                matches!(decision.kind, DecisionKind::VerifyJudged { .. } | DecisionKind::VerifyDone { .. });
            if !is_in_verification {
                self.line(decision.at, decision.pane.as_ref(), &format!("→ {}", describe(&decision.kind)))?;
            }
        }
        Ok(())
    }

    /// Prints a table of the panes.
    pub fn state(&mut self, engine: &Engine) -> io::Result<()> {
        writeln!(self.out, "\nAt {}:", engine.now())?;
        let mut rows = Vec::new();
        for view in engine.views() {
            if !self.shows(Some(&view.name)) {
                continue;
            }
            let session = view.session.as_ref().map_or("-".into(), short);
            let turns = count(view.turns, "turn");
            rows.push(vec![view.name.to_string(), view.agent.to_string(), view.state.name().into(), session, turns]);
        }
        for cells in table(&rows) {
            writeln!(self.out, "  {}", cells.join("  ").trim_end())?;
        }
        Ok(())
    }

    /// Prints the report that `paneward verify` gave.
    fn verification(&mut self, at: Time, against: &str, mut judgements: Vec<Judgement>) -> io::Result<()> {
        judgements.retain(|judgement| self.shows(Some(&judgement.before.name)));
        self.line(at, None, &format!("verify, against {against}\n"))?;
        writeln!(self.out, "{}", headline(&judgements))?;
        write_verdicts(self.out, &judgements, &|_pane| Vec::new())
    }

    /// Whether lines about this pane are printed. A line about no pane always is.
    fn shows(&self, pane: Option<&PaneName>) -> bool {
        match (&self.only_pane, pane) {
            (Some(only_pane), Some(pane)) => only_pane == pane,
            _ => true,
        }
    }

    fn line(&mut self, at: Time, pane: Option<&PaneName>, text: &str) -> io::Result<()> {
        if !self.shows(pane) {
            return Ok(());
        }
        let timestamp = at.to_string();
        let (date, time) = timestamp.trim_end_matches('Z').split_once('T').unwrap_or_default();
        if self.date != date {
            self.date = date.to_owned();
            writeln!(self.out, "{date} (UTC)")?;
        }
        let pane = safe(pane.map_or("", PaneName::as_str));
        writeln!(self.out, "{time}  {pane:<10}  {text}")
    }
}
