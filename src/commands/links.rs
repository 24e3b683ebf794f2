//! `paneward link-candidates`, `link-label` and `link-gate`.

use std::io::Write;

use anyhow::Result;
use paneward_live::StateDir;
use paneward_live::ledger::losses::Subject;
use paneward_live::links::{Label, Store};
use paneward_support::text::{count, safe};

use super::ledger::completeness::catch_up;
use crate::cli::Sameness;
use crate::exit_code::{FINDING, OK};
use crate::output::{self, BAD, GOOD};

const MAX_LIMIT: u64 = 5000;

pub fn candidates(state: &StateDir, session: Option<&str>, limit: u64) -> Result<u8> {
    let is_complete = catch_up(state, Subject::Links)?;
    let shown = limit.min(MAX_LIMIT) as u32;
    // One more shows whether the limit cuts the list short.
    let mut pairs = Store::open(state)?.pairs(session, shown + 1)?;
    let has_more = pairs.len() > shown as usize;
    pairs.truncate(shown as usize);
    output::json(&pairs)?;
    if has_more {
        let advice = if limit < MAX_LIMIT { "raise --limit" } else { "that is the most, so use --session" };
        output::note(format_args!("More pairs match than the {shown} shown; {advice} to see them."));
    }
    Ok(if is_complete { OK } else { FINDING })
}

pub fn label(state: &StateDir, one: &str, other: &str, verdict: Sameness) -> Result<u8> {
    let (label, words) =
        if verdict == Sameness::Same { (Label::Same, "the same work") } else { (Label::Different, "different work") };
    // The label is stored whether or not other pairs are missing.
    catch_up(state, Subject::Links)?;
    let [a, b] = Store::open(state)?.label(one, other, label)?;
    writeln!(output::stdout(), "Labelled {} and {} as {words}.", safe(&a), safe(&b))?;
    Ok(OK)
}

pub fn gate(state: &StateDir, json: bool) -> Result<u8> {
    let gate = Store::open(state)?.gate()?;
    if json {
        output::json(&gate)?;
    } else {
        let mut out = output::stdout();
        write!(out, "{} labelled", count(gate.labelled, "pair"))?;
        if let Some((rate, [low, high])) = gate.false_positive_rate.zip(gate.interval) {
            let [rate, low, high] = [rate, low, high].map(|share| format!("{:.1}%", share * 100.0));
            write!(out, "; {} false: {rate}, with a 95% interval of {low} to {high}", gate.false_positives)?;
        }
        let (style, verdict) = if gate.ok { (GOOD, "Passed") } else { (BAD, "Not passed") };
        writeln!(out, ".\n{style}{verdict}:{style:#} the gate takes 10 labelled pairs and a rate under 5%.")?;
    }
    Ok(if gate.ok { OK } else { FINDING })
}
