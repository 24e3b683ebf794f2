//! `paneward record`, `replay`, `shrink`, `simulate` and `demo`.

use std::io::{self, BufWriter, Write};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::Time;
use paneward_live::{StateDir, client, recording};
use paneward_replay::command::{self, DiscardWhenClosed, Options};
use paneward_replay::corpus::{DECISIONS, EVENTS};
use paneward_replay::shrink::{self, Shrunk};
use paneward_replay::simulator;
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

pub fn record(state: &StateDir, directory: &Utf8Path, since: Option<Time>, anonymize: bool) -> Result<Exit> {
    flush_journal(state);
    let exported = if anonymize {
        recording::export_anonymized(state, directory, since)?
    } else {
        recording::export(state, directory, since)?
    };
    for fault in &exported.faults {
        output::warn(fault);
    }

    let mut out = output::stdout();
    let events = count(exported.events, "event");
    let decisions = count(exported.decisions, "decision");
    let directory = quote(directory.as_str());
    writeln!(out, "Recorded {events} and {decisions}. `paneward replay {directory}` tells the story.")?;
    if !anonymize {
        writeln!(out, "It holds no prompt or reply. With --anonymize, its paths and pane names are replaced too.")?;
    }
    Ok(Exit::Ok)
}

pub fn replay(options: &Options) -> Result<Exit> {
    // The journal is read only if no corpus is given, and a corpus needs no state directory.
    let mut journal = Utf8PathBuf::new();
    if options.dir.is_none() {
        let state = StateDir::from_environment()?;
        flush_journal(&state);
        journal = state.journal();
    }
    let mut out = BufWriter::new(io::stdout());
    let mut notes = DiscardWhenClosed::new(io::stderr());
    let ok = command::run(options, &journal, &mut out, &mut notes)?;
    Ok(Exit::ok_if(ok))
}

pub fn shrink(corpus: &Utf8Path, destination: &Utf8Path, keep: Option<&str>) -> Result<Exit> {
    let Shrunk { before, after, finding } = shrink::shrink(corpus, destination, keep)?;
    let mut out = output::stdout();
    writeln!(out, "{}", safe(&finding))?;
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
