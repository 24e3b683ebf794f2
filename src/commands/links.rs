//! `paneward link-candidates`, `link-label` and `link-gate`.

use std::io::Write;

use paneward_live::StateDir;
use paneward_live::ledger::losses::Subject;
use paneward_live::links::{Label, Store};
use paneward_support::text::{count, safe};

use super::completeness::catch_up;
use crate::cli::{Format, Sameness};
use crate::error::Result;
use crate::exit::Exit;
use crate::output;
use crate::output::style::{BAD, GOOD};

const MAX_LIMIT: u64 = 5000;

pub fn candidates(state: &StateDir, session: Option<&str>, limit: u64) -> Result<Exit> {
    let is_complete = catch_up(state, Subject::Links)?;
    let shown = limit.min(MAX_LIMIT) as u32;
    // One more shows whether the limit cuts the list short.
    let mut pairs = Store::open(state)?.pairs(session, shown + 1)?;
    let has_more = pairs.len() > shown as usize;
    pairs.truncate(shown as usize);

    output::json(&pairs)?;
    if has_more {
        let advice = if limit < MAX_LIMIT { "raise --limit" } else { "that is the most, so use --session" };
        output::note(&format!("More pairs match than the {shown} shown; {advice} to see them."));
    }
    Ok(Exit::ok_if(is_complete))
}

pub fn label(state: &StateDir, one: &str, other: &str, verdict: Sameness) -> Result<Exit> {
    let label = match verdict {
        Sameness::Same => Label::Same,
        Sameness::Different => Label::Different,
    };
    // The label is stored whether or not other pairs are missing.
    catch_up(state, Subject::Links)?;
    let [one, other] = Store::open(state)?.label(one, other, label)?;

    let meaning = if verdict == Sameness::Same { "the same work" } else { "different work" };
    writeln!(output::stdout(), "Labelled {} and {} as {meaning}.", safe(&one), safe(&other))?;
    Ok(Exit::Ok)
}

pub fn gate(state: &StateDir, format: Format) -> Result<Exit> {
    let gate = Store::open(state)?.gate()?;
    if format.json {
        output::json(&gate)?;
        return Ok(Exit::ok_if(gate.ok));
    }

    let mut summary = format!("{} labelled", count(gate.labelled, "pair"));
    if let Some(rate) = gate.false_positive_rate
        && let Some([low, high]) = gate.interval
    {
        summary += &format!(
            "; {} false: {}, with a 95% interval of {} to {}",
            gate.false_positives,
            percent(rate),
            percent(low),
            percent(high)
        );
    }
    let verdict = if gate.ok { format!("{GOOD}Passed:{GOOD:#}") } else { format!("{BAD}Not passed:{BAD:#}") };
    writeln!(output::stdout(), "{summary}.\n{verdict} the gate takes 10 labelled pairs and a rate under 5%.")?;
    Ok(Exit::ok_if(gate.ok))
}

fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}
