//! `record`, `replay`, `shrink` and `simulate`.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::Time;
use paneward_live::StateDir;
use paneward_live::client::Client;
use paneward_live::protocol::Call;
use paneward_replay::command::{self, DiscardWhenClosed, Options};
use paneward_replay::corpus::{self, Exported};
use paneward_replay::shrink::{self, Shrunk};
use paneward_replay::simulator;
use paneward_support::text::{count, quote, safe};

use crate::exit_code::{FINDING, OK};
use crate::output;

/// A running daemon answers only once it has journaled all that is on disk.
pub fn bring_up_to_date(state: &StateDir) {
    if let Some(Ok(paneward_live::protocol::Reply::Status(status))) =
        Client::connect(state).map(|mut it| it.call(&Call::Status))
    {
        status
            .journal_error
            .iter()
            .for_each(|error| output::warn(&format!("the latest steps are not on record: {error}")));
    }
}

pub fn record(state: &StateDir, directory: &Utf8Path, since: Option<Time>, anonymize: bool) -> Result<u8> {
    bring_up_to_date(state);
    let Exported { events, decisions, faults } = if anonymize {
        let plain = tempfile::tempdir().map_err(paneward_live::Error::io("write a temporary corpus"))?;
        let plain = Utf8PathBuf::from(plain.path().to_string_lossy().as_ref());
        corpus::export(&state.journal(), &plain, since)
            .and_then(|exported| paneward_replay::anonymize::anonymize(&plain, directory).map(|()| exported))?
    } else {
        corpus::export(&state.journal(), directory, since)?
    };
    faults.iter().for_each(|fault| output::warn(fault));
    let (events, decisions) = (count(events, "event"), count(decisions, "decision"));
    let directory = quote(directory.as_str());
    writeln!(output::stdout(), "Recorded {events} and {decisions}. `paneward replay {directory}` tells the story.")?;
    if !anonymize {
        writeln!(
            output::stdout(),
            "It holds no prompt or reply. With --anonymize, its paths and pane names are replaced too."
        )?;
    }
    Ok(OK)
}

pub fn replay(options: &Options) -> Result<u8> {
    let mut journal = Utf8PathBuf::new();
    if options.dir.is_none() {
        let state = StateDir::from_environment()?;
        bring_up_to_date(&state);
        journal = state.journal();
    }
    let mut notes = DiscardWhenClosed::new(io::stderr());
    let ok = command::run(options, &journal, &mut BufWriter::new(io::stdout()), &mut notes)?;
    Ok(if ok { OK } else { FINDING })
}

pub fn shrink(directory: &Utf8Path, out: &Utf8Path, keep: Option<&str>) -> Result<u8> {
    let Shrunk { before, after, finding } = shrink::shrink(directory, out, keep)?;
    let (before, out) = (count(before as u64, "event"), quote(out.as_str()));
    writeln!(
        output::stdout(),
        "{}\nKept {after} of {before}. `paneward replay {out}` tells the story.",
        safe(&finding)
    )?;
    Ok(OK)
}

pub fn simulate(options: &simulator::command::Options) -> Result<u8> {
    Ok(if simulator::command::run(options, &mut output::plain_stdout())? { OK } else { FINDING })
}
