//! Printing the result of a replay.

use std::io::{self, Write};

use paneward_engine::Decision;
use paneward_support::text::{count, to_json};
use serde::Serialize;

use super::options::Options;
use crate::player::{Difference, Played};

/// The output of `--json`.
#[derive(Serialize)]
struct Summary<'a> {
    ok: bool,
    events: u64,
    decisions: u64,
    digest: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    difference: Option<&'a Difference>,
}

pub(super) fn report(
    options: &Options,
    played: &Played,
    ok: bool,
    out: &mut dyn Write,
    notes: &mut dyn Write,
) -> io::Result<()> {
    if options.json {
        let summary = Summary {
            ok,
            events: played.events,
            decisions: played.decisions,
            digest: &played.digest,
            difference: played.difference.as_ref(),
        };
        writeln!(out, "{}", to_json(&summary))?;
    } else if let Some(difference) = &played.difference {
        write_difference(out, difference, played.events)?;
    } else if !options.quiet {
        // The timeline must reach the terminal before the summary does.
        out.flush()?;
        let events = count(played.events, "event");
        let decisions = count(played.decisions, "decision");
        let result = if options.bless { "now on record" } else { "as recorded" };
        writeln!(notes, "\nReplayed {events}: {decisions}, {result}.")?;
    }
    out.flush()
}

fn write_difference(out: &mut dyn Write, difference: &Difference, event_number: u64) -> io::Result<()> {
    writeln!(out, "\nThe decisions differ after event {event_number}.")?;
    writeln!(out, "  recorded: {}", show(difference.recorded.as_ref()))?;
    writeln!(out, "  replayed: {}", show(difference.replayed.as_ref()))?;
    writeln!(out, "The inputs before it:")?;
    for event in &difference.inputs {
        writeln!(out, "  {}", to_json(event))?;
    }
    Ok(())
}

fn show(decision: Option<&Decision>) -> String {
    match decision {
        Some(decision) => to_json(decision),
        None => "nothing more".into(),
    }
}
