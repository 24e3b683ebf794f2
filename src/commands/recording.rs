//! `paneward record`, `replay`, `races`, `shrink`, `simulate` and `demo`.

use std::io::{self, BufWriter, Write};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_live::{StateDir, client};
use paneward_replay::command::{self, DiscardWhenClosed, Options};
use paneward_replay::corpus::{DECISIONS, EVENTS};
use paneward_replay::shrink::{self, Keep, Shrunk};
use paneward_replay::{races, record, simulator};
use paneward_support::text::{count, quote, safe};
use tempfile::TempDir;

use crate::error::Result;
use crate::exit::Exit;
use crate::output;

const DEMO_EVENTS: &str = include_str!("../../corpus/incident-2026-07-25/events.jsonl");
const DEMO_DECISIONS: &str = include_str!("../../corpus/incident-2026-07-25/decisions.jsonl");

/// Brings the journal up to date before it is read, and warns if that cannot be done.
pub(super) fn flush_journal(state: &StateDir) {
    if let Some(error) = client::flush_journal(state) {
        output::warn(&format!("the latest steps are not on record: {error}"));
    }
}

/// The journal, brought up to date. It is read only if no corpus is given, and a corpus needs no state directory.
pub(super) fn journal_unless(corpus: Option<&Utf8Path>) -> Result<Utf8PathBuf> {
    if corpus.is_some() {
        return Ok(Utf8PathBuf::new());
    }
    let state = StateDir::from_environment()?;
    flush_journal(&state);
    Ok(state.journal())
}

pub fn record(options: &record::Options) -> Result<Exit> {
    let exported = record::record(options, &journal_unless(options.from.as_deref())?)?;
    for fault in &exported.faults {
        output::warn(fault);
    }

    let mut out = output::stdout();
    let events = count(exported.events, "event");
    let decisions = count(exported.decisions, "decision");
    let directory = quote(options.out.as_str());
    writeln!(out, "Recorded {events} and {decisions}. `paneward replay {directory}` tells the story.")?;
    if !options.anonymize {
        writeln!(out, "It holds no prompt or reply. With --anonymize, its paths and pane names are replaced too.")?;
    }
    Ok(Exit::Ok)
}

pub fn replay(options: &Options) -> Result<Exit> {
    let journal = if options.schema { Utf8PathBuf::new() } else { journal_unless(options.dir.as_deref())? };
    let mut out = BufWriter::new(io::stdout());
    let mut notes = DiscardWhenClosed::new(io::stderr());
    let ok = command::run(options, &journal, &mut out, &mut notes)?;
    Ok(Exit::ok_if(ok))
}

pub fn races(options: &races::Options) -> Result<Exit> {
    Ok(Exit::ok_if(races::run(options, &mut output::plain_stdout())?))
}

pub fn shrink(corpus: &Utf8Path, destination: &Utf8Path, text: Option<&str>, decision: Option<u64>) -> Result<Exit> {
    let keep = decision.map(Keep::Decision).or(text.map(Keep::Text)).unwrap_or(Keep::BrokenInvariant);
    let Shrunk { before, after, finding, is_folded } = shrink::shrink(corpus, destination, keep)?;
    let mut out = output::stdout();
    writeln!(out, "{}", safe(&finding))?;
    if is_folded {
        writeln!(out, "The corpus is long, so what came before those events is in its starting state.")?;
    }
    let before = count(before as u64, "event");
    writeln!(out, "Kept {after} of {before}. `paneward replay {}` tells the story.", quote(destination.as_str()))?;
    Ok(Exit::Ok)
}

pub fn simulate(options: &simulator::command::Options) -> Result<Exit> {
    let ok = simulator::command::run(options, &mut output::plain_stdout())?;
    Ok(Exit::ok_if(ok))
}

pub fn demo() -> Result<Exit> {
    let corpus = unpack_demo().map_err(paneward_live::Error::io("write a temporary corpus"))?;
    let directory = Utf8PathBuf::from(corpus.path().to_string_lossy().as_ref());
    replay(&Options { dir: Some(directory), ..Options::default() })
}

fn unpack_demo() -> io::Result<TempDir> {
    let directory = tempfile::tempdir()?;
    std::fs::write(directory.path().join(EVENTS), DEMO_EVENTS)?;
    std::fs::write(directory.path().join(DECISIONS), DEMO_DECISIONS)?;
    Ok(directory)
}
