//! The `races` command.

use std::io::{self, Write};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Engine, Millis};
use paneward_support::text::{count, quote, safe, to_json};

use super::search::{Finding, Report, Search};
use crate::corpus::Recorder;
use crate::text::{Labels, clock, describe_change, describe_input, describe_span, parse_span};
use crate::what_if::{Changes, Run};
use crate::{Entry, Error};

#[derive(clap::Args)]
pub struct Options {
    /// The corpus
    pub dir: Utf8PathBuf,
    /// The longest delay to try
    #[arg(long, value_name = "SPAN", default_value = "500ms", value_parser = parse_delay)]
    pub within: Millis,
    /// Save the run with the smallest change that was found, as a corpus
    #[arg(long, value_name = "DIR")]
    pub out: Option<Utf8PathBuf>,
    /// Make at most this many tries
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = parse_tries)]
    pub tries: usize,
    /// Picks the tries, if there could be more
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Print JSON, for scripts
    #[arg(long)]
    pub json: bool,
}

fn parse_delay(text: &str) -> Result<Millis, String> {
    let delay = parse_span(text)?;
    if delay > 0 { Ok(delay) } else { Err("a delay is at least 1ms".into()) }
}

fn parse_tries(text: &str) -> Result<usize, String> {
    text.parse().ok().filter(|tries| *tries > 0).ok_or_else(|| "give a number that is at least 1".into())
}

/// Returns true if no delay changes an outcome, and no invariant is broken.
pub fn run(options: &Options, out: &mut dyn Write) -> Result<bool, Error> {
    let search = Search::prepare(&options.dir)?;
    let report = search.run(options.within, options.tries, options.seed);
    if let (Some(directory), Some(finding)) = (&options.out, report.findings.first()) {
        save(&search, finding, directory)?;
    }
    let printed =
        if options.json { writeln!(out, "{}", to_json(&report)) } else { print(options, &search, &report, out) };
    printed.map_err(Error::Print)?;
    Ok(report.findings.is_empty() && report.broken.is_none())
}

fn print(options: &Options, search: &Search, report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let items = &search.recording.items;
    let mut labels = Labels::default();
    items.iter().for_each(|item| labels.see(&item.event.input));

    for finding in &report.findings {
        let Some(item) = search.recording.index_of(finding.shift.event).map(|index| &items[index]) else { continue };
        let event = &item.event;
        let pane = event.input.pane().map_or(String::new(), |pane| format!("{pane}: "));
        let text = format!("{pane}{}", describe_input(&event.input, event.at, &labels));
        writeln!(
            out,
            "If event {} is {} ms late ({}, {}):",
            item.number,
            finding.shift.by,
            clock(event.at),
            safe(&text)
        )?;
        if let Some(broken) = &finding.broken {
            writeln!(out, "  An invariant breaks: {}", safe(broken))?;
        }
        for (sign, decisions) in [('-', &finding.removed), ('+', &finding.added)] {
            for decision in decisions {
                writeln!(out, "  {}", describe_change(sign, decision))?;
            }
        }
        writeln!(out, "  paneward replay {} {}\n", quote(options.dir.as_str()), finding.change.join(" "))?;
    }

    let tried = count(report.tried as u64, "delay");
    let found = match report.findings.len() {
        0 if report.tried == 0 => "the recording has no event that can be late".into(),
        0 if report.inconclusive > 0 => "none is shown to change a binding, a turn or a verdict".into(),
        0 => "none changes a binding, a turn or a verdict".into(),
        findings => count(findings as u64, "finding"),
    };
    writeln!(out, "Tried {tried} of up to {}: {found}.", describe_span(options.within))?;
    if report.untried > 0 {
        writeln!(out, "{} more were not tried: raise --tries, or give another --seed.", report.untried)?;
    }
    if report.inconclusive > 0 {
        writeln!(out, "{} led to requests that the recording cannot answer, and show nothing.", report.inconclusive)?;
    }
    for gap in &report.gaps {
        writeln!(out, "Events are missing, and were not tried, {}", safe(gap))?;
    }
    if let Some(broken) = &report.broken {
        writeln!(out, "An invariant breaks without any delay: {}", safe(broken))?;
    }
    if !search.is_faithful() {
        writeln!(
            out,
            "With its answers fitted to today's requests, the recording decides otherwise than as it stands."
        )?;
    }
    if let Some(directory) = options.out.as_ref().filter(|_| !report.findings.is_empty()) {
        writeln!(out, "`paneward replay {}` tells the story of the first.", quote(directory.as_str()))?;
    }
    Ok(())
}

/// Writes the changed run, with the ticks and answers that were made for it.
fn save(search: &Search, finding: &Finding, directory: &Utf8Path) -> Result<(), Error> {
    let recording = &search.recording;
    let changes = Changes { shifted: vec![finding.shift], ..Changes::default() };
    let start = recording.items.first().and_then(|item| item.restart.as_deref());
    let mut recorder = Recorder::create(directory, start.cloned().unwrap_or_else(Engine::default))?;

    let mut run = Run::new(recording, &changes, true);
    loop {
        let next = run.progress.next;
        if !run.advance() {
            return recorder.finish();
        }
        if next > 0
            && run.progress.next > next
            && let Some(state) = &recording.items[next].restart
        {
            recorder.take(Entry::State(state.clone()))?;
        }
        for taken in run.taken.drain(..) {
            if taken.index.is_some_and(|index| recording.items[index].number == finding.shift.event) {
                recorder.take(Entry::Note(format!("The next event was delayed by up to {} ms.", finding.shift.by)))?;
            }
            if let Some(event) = taken.event {
                recorder.step(event)?;
            }
        }
    }
}
