//! Printing the result of a replay.

use std::io::{self, Write};

use paneward_engine::{AgentKind, Decision, Evidence, Location, PaneName, PaneState, RULES_VERSION, SessionId};
use paneward_support::text::{count, quote, safe, to_json};
use serde::Serialize;

use super::options::Options;
use crate::playback::{Difference, Played};
use crate::text::describe_change;

/// The summary names at most this many decisions or events. `--json` has more.
const MAX_SHOWN: usize = 20;

/// The output of `--json`.
#[derive(Serialize)]
struct Summary<'a> {
    ok: bool,
    events: u64,
    decisions: u64,
    /// blake3 of the final state's JSON.
    digest: String,
    removed: &'a [Decision],
    added: &'a [Decision],
    ignored: &'a [u64],
    /// How many items were left out of those lists for their length.
    #[serde(skip_serializing_if = "Option::is_none")]
    unlisted: Option<u64>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    unanswered: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    difference: Option<&'a Difference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    panes: Option<Vec<PaneSummary>>,
}

#[derive(Serialize)]
struct PaneSummary {
    name: PaneName,
    agent: AgentKind,
    cwd: Location,
    running: bool,
    state: PaneState,
    turns: u64,
    session: Option<SessionId>,
    evidence: Option<Evidence>,
}

pub(super) struct Report<'a> {
    pub options: &'a Options,
    pub played: &'a Played,
    /// What the recording could not tell a what-if.
    pub unknown: &'a [String],
    pub ok: bool,
}

impl Report<'_> {
    pub(super) fn write(&self, out: &mut dyn Write, notes: &mut dyn Write) -> io::Result<()> {
        // The story must reach the terminal before the notes do. They matter even if its reader has left.
        let flushed = out.flush();
        for warning in &self.played.warnings.items {
            writeln!(notes, "Warning: {}", safe(warning))?;
        }
        flushed?;
        if self.options.json {
            writeln!(out, "{}", to_json(&self.summary()))?;
            return out.flush();
        }
        if self.played.has_differed() {
            self.write_differences(out)?;
        } else if self.options.quiet && !self.options.changes.is_empty() {
            // A what-if is a question, and silence would not answer it.
            writeln!(out, "With these changes, no decision would go or come.")?;
        }
        for unknown in self.unknown {
            writeln!(out, "The recording does not show {}.", safe(unknown))?;
        }
        out.flush()?;
        if self.options.quiet { Ok(()) } else { self.write_totals(notes) }
    }

    fn summary(&self) -> Summary<'_> {
        let played = self.played;
        let unlisted = played.removed.unlisted() + played.added.unlisted() + played.ignored.unlisted();
        Summary {
            ok: self.ok,
            events: played.events,
            decisions: played.decisions,
            digest: blake3::hash(to_json(&played.engine).as_bytes()).to_string(),
            removed: &played.removed.items,
            added: &played.added.items,
            ignored: &played.ignored.items,
            unlisted: (unlisted > 0).then_some(unlisted),
            unanswered: self.unknown,
            difference: played.first_difference.as_ref(),
            panes: self.options.until.map(|_| self.panes()),
        }
    }

    fn panes(&self) -> Vec<PaneSummary> {
        let mut panes = Vec::new();
        for view in self.played.engine.views() {
            if self.options.pane.as_ref().is_none_or(|wanted| wanted == view.name.as_str()) {
                let paneward_engine::PaneView { name, agent, cwd, running, state, turns, session, evidence, .. } = view;
                panes.push(PaneSummary { name, agent, cwd, running, state, turns, session, evidence });
            }
        }
        panes
    }

    fn write_differences(&self, out: &mut dyn Write) -> io::Result<()> {
        let Played { removed, added, first_difference, other_rules, .. } = self.played;
        // A story has marked each difference among the events that lead to it.
        if let Some(difference) = first_difference.as_ref().filter(|_| self.options.quiet && !self.options.bless) {
            write_first_difference(out, difference)?;
        }
        let gone = count(removed.count, "decision");
        if self.options.bless {
            writeln!(out, "\nThe record loses {gone} (-), and gains {} (+):", added.count)?;
        } else if self.options.changes.is_empty() {
            writeln!(out, "\nThe decisions differ: {gone} on record only (-), and {} made only now (+):", added.count)?;
        } else {
            writeln!(out, "\nWith these changes, {gone} would go (-), and {} would come (+):", added.count)?;
        }
        for (sign, decisions) in [('-', removed), ('+', added)] {
            for decision in decisions.items.iter().take(MAX_SHOWN) {
                writeln!(out, "  {}", describe_change(sign, decision))?;
            }
            if decisions.count > MAX_SHOWN as u64 {
                writeln!(out, "  {sign} and {} more", decisions.count - MAX_SHOWN as u64)?;
            }
        }
        if let Some(rules) = other_rules.first().filter(|_| self.options.dir.is_some()) {
            writeln!(out, "It was recorded under rules {rules}, and today's are {RULES_VERSION}.")?;
        }
        Ok(())
    }

    fn write_totals(&self, notes: &mut dyn Write) -> io::Result<()> {
        let played = self.played;
        let result = if self.options.bless {
            ", now on record"
        } else if played.has_differed() {
            ""
        } else if !self.options.changes.is_empty() {
            ", the same as on record but for their times"
        } else if self.options.dir.is_none() && !played.other_rules.is_empty() {
            ", as recorded; those of other rules are told from the record"
        } else {
            ", as recorded"
        };
        writeln!(
            notes,
            "\nReplayed {}: {}{result}.",
            count(played.events, "event"),
            count(played.decisions, "decision")
        )?;
        if played.ignored.count > 0 {
            let numbers: Vec<String> = played.ignored.items.iter().take(MAX_SHOWN).map(u64::to_string).collect();
            let more = if played.ignored.count > MAX_SHOWN as u64 { ", …" } else { "" };
            writeln!(
                notes,
                "The engine ignored {}: {}{more}.",
                count(played.ignored.count, "event"),
                numbers.join(", ")
            )?;
        }
        if let Some(path) = &self.options.html {
            writeln!(notes, "The page is {}.", quote(path.as_str()))?;
        }
        Ok(())
    }
}

fn write_first_difference(out: &mut dyn Write, difference: &Difference) -> io::Result<()> {
    let show = |decision: &Option<Decision>| decision.as_ref().map_or("nothing".into(), to_json);
    writeln!(out, "\nThe first difference is after event {}.", difference.event)?;
    writeln!(out, "  recorded: {}", show(&difference.recorded))?;
    writeln!(out, "  replayed: {}", show(&difference.replayed))?;
    writeln!(out, "The inputs before it:")?;
    for event in &difference.inputs {
        writeln!(out, "  {}", to_json(event))?;
    }
    Ok(())
}
