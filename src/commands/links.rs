//! `paneward link-candidates`, `link-label` and `link-gate`.

use std::io::Write;

use anyhow::Result;
use paneward_live::links::{Label, Store, own_homes};
use paneward_live::{StateDir, client};
use paneward_replay::words::{count, safe};

use super::{FINDING, OK};
use crate::cli::Sameness;
use crate::output::{self, BAD, GOOD};

const MAX_LIMIT: u64 = 5000;

fn fresh_store(state: &StateDir) -> Result<Store> {
    if !client::catch_up(state, Some(own_homes()))? {
        output::warn("the latest writes are not on file; see `paneward status`");
    }
    Ok(Store::open(state)?)
}

pub fn candidates(state: &StateDir, session: Option<&str>, limit: u64) -> Result<u8> {
    output::json(&fresh_store(state)?.pairs(session, limit.min(MAX_LIMIT) as u32)?)?;
    Ok(OK)
}

pub fn label(state: &StateDir, one: &str, other: &str, verdict: Sameness) -> Result<u8> {
    let (label, words) =
        if verdict == Sameness::Same { (Label::Same, "the same work") } else { (Label::Different, "different work") };
    let [a, b] = fresh_store(state)?.label(one, other, label)?;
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
