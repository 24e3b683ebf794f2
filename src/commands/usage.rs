//! `paneward usage`.

use std::io::{self, IsTerminal, Write};

use paneward_engine::formats::usage::Total;
use paneward_live::search::{self, Filter, Grouping};
use serde::Serialize;

use super::progress::Bar;
use super::stored::scope;
use crate::cli::{Usage, UsageKey};
use crate::error::Result;
use crate::exit::Exit;
use crate::output::style::{BOLD, BUSY, PLAIN};
use crate::output::{self, Cell, Table};

const BAR_CELLS: usize = 16;
/// A cell that is filled by none to seven eighths.
const PARTIAL_CELLS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

#[derive(Serialize)]
struct RowJson<'a> {
    key: &'a str,
    #[serde(flatten)]
    total: Total,
}

pub fn run(options: &Usage) -> Result<Exit> {
    let (grouping, title) = match options.by {
        UsageKey::Day => (Grouping::Day, "DAY (UTC)"),
        UsageKey::Project => (Grouping::Project, "PROJECT"),
        UsageKey::Agent => (Grouping::Agent, "AGENT"),
        UsageKey::Model => (Grouping::Model, "MODEL"),
        UsageKey::Conversation => (Grouping::Conversation, "CONVERSATION"),
    };
    let filter = Filter::new(options.stores.project.clone(), options.after, options.before);
    let bar = Bar::new();
    let (mut rows, upkeep) = search::usage(&scope(&options.stores), &filter, grouping, &bar);
    let skipped = bar.finish();
    if grouping != Grouping::Day {
        rows.sort_by_key(|(_key, total)| std::cmp::Reverse(total.tokens.sum()));
    }

    let printed = if options.format.json {
        output::json(&rows.iter().map(|(key, total)| RowJson { key, total: *total }).collect::<Vec<_>>())
    } else if rows.is_empty() {
        output::note("No use of tokens is on record.");
        Ok(())
    } else {
        print_table(&rows, title)
    };
    if let Some(sentence) = &skipped {
        output::note(&format!("{sentence} The totals may be too low."));
    }
    upkeep.run();
    printed?;
    Ok(Exit::ok_if(skipped.is_none()))
}

fn print_table(rows: &[(String, Total)], title: &str) -> io::Result<()> {
    let largest = rows.iter().map(|(_key, total)| total.tokens.sum()).max().unwrap_or(0);
    let has_bars = io::stdout().is_terminal();
    let mut table = Table::new([title, "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "COST", ""]);
    let mut push = |key: Cell, Total { tokens, cost }: Total, bar: String| {
        let [input, written, cache_read, cache_write] =
            [tokens.input, tokens.output, tokens.cache_read, tokens.cache_write].map(output::amount).map(Cell::plain);
        let cost = Cell::or_dash(cost.map(|cost| format!("${cost:.2}")));
        let style = if bar.is_empty() { PLAIN } else { BUSY };
        table.push([key, input, written, cache_read, cache_write, cost, Cell::styled(bar, style)]);
    };
    let mut sum = Total::default();
    for (key, total) in rows {
        sum.add(total.tokens, total.cost);
        push(Cell::plain(key), *total, if has_bars { bar(total.tokens.sum(), largest) } else { String::new() });
    }
    push(Cell::styled("total", BOLD), sum, String::new());

    let mut out = output::stdout();
    table.lines().iter().try_for_each(|line| writeln!(out, "{}", line.trim_end()))?;
    if sum.cost.is_some() {
        output::note("A cost is the sum of what the agents have recorded, which they do not for every reply.");
    }
    Ok(())
}

/// Any use at all shows as an eighth of a cell.
fn bar(tokens: u64, largest: u64) -> String {
    let eighths = (tokens as f64 / largest.max(1) as f64 * (8 * BAR_CELLS) as f64).ceil() as usize;
    "█".repeat(eighths / 8) + PARTIAL_CELLS[eighths % 8]
}
