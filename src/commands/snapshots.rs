//! `paneward capture` and `paneward verify`.

use std::io::Write;

use camino::Utf8Path;
use paneward_live::snapshots::{self, Captured, CoverageGap};
use paneward_live::{StateDir, restore};
use paneward_support::text::{count, quote, safe};
use serde::Serialize;

use super::verdicts;
use crate::cli::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::output;
use crate::output::style::{BAD, WARN};

#[derive(Serialize)]
struct CapturedJson<'a> {
    path: &'a Utf8Path,
    panes: usize,
    /// One sentence for each agent that would not come back.
    gaps: Vec<String>,
    warnings: Vec<String>,
}

pub fn capture(state: &StateDir, path: &Utf8Path, allow_uncovered: bool, format: Format) -> Result<Exit> {
    let Captured { pane_count, gaps, recoverable } = snapshots::capture(state, path)?;
    let exit = if gaps.is_empty() || allow_uncovered { Exit::Ok } else { Exit::CoverageGap };
    let warnings =
        recoverable.iter().map(|(pane, risk)| format!("{} {}", quote(pane.as_str()), safe(&risk.sentence())));
    if format.json {
        let gaps = gaps.iter().map(describe_with_hint).collect();
        output::json(&CapturedJson { path, panes: pane_count, gaps, warnings: warnings.collect() })?;
        return Ok(exit);
    }

    let mut out = output::stdout();
    writeln!(out, "Captured {} in {}.", count(pane_count as u64, "pane"), safe(path.as_str()))?;

    for warning in warnings {
        writeln!(out, "{WARN}Warning:{WARN:#} {warning}")?;
    }
    let label = if allow_uncovered { format!("{WARN}Warning:{WARN:#}") } else { format!("{BAD}Coverage gap:{BAD:#}") };
    for gap in &gaps {
        writeln!(out, "{label} {}", describe_with_hint(gap))?;
    }
    Ok(exit)
}

fn describe_with_hint(gap: &CoverageGap) -> String {
    match gap {
        CoverageGap::AtRisk { pane, risk } => {
            let pane = quote(pane.as_str());
            format!("{pane} {}; see `paneward explain {pane}`", safe(&risk.sentence()))
        }
        CoverageGap::Untracked { agent, place } => format!(
            "{agent} runs in tmux at {}, out of view; run `paneward tmux adopt`, and do not pipe its output",
            safe(place)
        ),
    }
}

pub fn verify(before: Option<&Utf8Path>, after: Option<&Utf8Path>, format: Format) -> Result<Exit> {
    let judgements = match (before, after) {
        (Some(before), Some(after)) => snapshots::compare_files(before, after)?,
        (Some(before), None) => snapshots::verify_since(&StateDir::from_environment()?, before)?,
        (None, _) => restore::review(&StateDir::from_environment()?)?,
    };
    Ok(verdicts::report_verification(&mut output::stdout(), &judgements, format)?)
}
