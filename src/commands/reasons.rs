//! `paneward explain --decision`.

use std::io::{self, Write};

use paneward_replay::Source;
use paneward_replay::explain::{Because, Explanation, Search, explain_decision};
use paneward_replay::text::{clock, describe, short};
use paneward_support::text::{safe, table};

use crate::error::Result;
use crate::exit::Exit;
use crate::output::style::{BOLD, DIM};
use crate::output::{self};

/// A folder may have hundreds of sessions. `--json` has them all.
const SHOWN_CANDIDATES: usize = 12;

pub fn run(source: Source, n: u64, is_json: bool) -> Result<Exit> {
    let explanation = explain_decision(source, n)?;
    if is_json {
        output::json(&explanation)?;
    } else {
        write_explanation(&mut output::stdout(), &explanation)?;
    }
    Ok(Exit::ok_if(explanation.rule.is_some()))
}

fn write_explanation(out: &mut dyn Write, explanation: &Explanation) -> io::Result<()> {
    let decision = &explanation.decision;
    let pane = decision.pane.as_ref().map_or(String::new(), |pane| format!("{}: ", safe(pane.as_str())));
    writeln!(out, "{BOLD}#{} {pane}{}{BOLD:#}, at {}", decision.n, describe(&decision.kind), decision.at)?;
    for at in &explanation.number_recurs_at {
        writeln!(
            out,
            "A later decision has the same number. `paneward record --since {at}` makes a corpus with that one."
        )?;
    }
    if explanation.is_of_other_rules {
        writeln!(
            out,
            "It was decided under other rules than today's, which are the only ones that can give a reason."
        )?;
    }
    let (Some(rule), Some(statement)) = (explanation.rule, explanation.statement) else {
        return writeln!(
            out,
            "It is on record, and today's rules do not decide it. `paneward replay` shows the story."
        );
    };
    writeln!(out, "{BOLD}Rule{BOLD:#}\n  {rule}: {statement}")?;
    if let Some(compared) = &explanation.compared {
        writeln!(out, "{BOLD}Compared{BOLD:#}\n  {}", safe(compared))?;
    }
    if let Some(search) = &explanation.search {
        write_search(out, search)?;
        if search.candidates.is_empty() {
            write_section(out, "Candidates", &["There was none when its agent was last seen.".into()])?;
        }
    }
    if let Some(loss) = &explanation.loss {
        write_section(out, "Loss", &loss.sentences)?;
    }
    writeln!(out, "{BOLD}Because{BOLD:#}")?;
    write_causes(out, explanation)
}

/// A line for each event, with its time and number as a story has them.
pub(super) fn write_causes(out: &mut dyn Write, explanation: &Explanation) -> io::Result<()> {
    if explanation.reaches_before_start {
        writeln!(out, "  {DIM}Part of it is from before the recording starts.{DIM:#}")?;
    }
    let row = |Because { event, pane, text, .. }: &Because| {
        vec![event.to_string(), pane.as_ref().map(ToString::to_string).unwrap_or_default(), text.clone()]
    };
    let rows: Vec<_> = explanation.because.iter().map(row).collect();
    for (because, cells) in explanation.because.iter().zip(table(&rows)) {
        writeln!(out, "  {DIM}{}{DIM:#}  {}", clock(because.at), cells.join("  ").trim_end())?;
    }
    Ok(())
}

pub(super) fn write_search(out: &mut dyn Write, search: &Search) -> io::Result<()> {
    let lines: Vec<String> = search.lines.iter().map(|line| format!("{}  {}", clock(line.at), line.text)).collect();
    let mut candidates: Vec<String> = search
        .candidates
        .iter()
        .map(|candidate| format!("{} {}.", short(&candidate.session), candidate.standing))
        .collect();
    if candidates.len() > SHOWN_CANDIDATES {
        let left_out = candidates.split_off(SHOWN_CANDIDATES).len();
        candidates.push(format!("And {left_out} more, which --json lists."));
    }
    for (title, lines) in [("Lines without a turn", lines), ("Candidates", candidates)] {
        if !lines.is_empty() {
            write_section(out, title, &lines)?;
        }
    }
    Ok(())
}

pub(super) fn write_section(out: &mut dyn Write, title: &str, lines: &[String]) -> io::Result<()> {
    writeln!(out, "{BOLD}{title}{BOLD:#}")?;
    for line in lines {
        writeln!(out, "  {}", safe(line))?;
    }
    Ok(())
}
