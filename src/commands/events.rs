//! `paneward events`.

use std::io::{self, Write};

use paneward_engine::{Decision, PaneName, Time};
use paneward_live::client::{self, DecisionSequence, Follower, Item};
use paneward_live::{StateDir, wall_time};
use paneward_replay::text::describe;
use paneward_support::text::safe;
use rustix::event::{PollFd, PollFlags, poll};

use super::recording::flush_journal;
use crate::cli::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::output;
use crate::output::style::{BOLD, DIM};

/// Prints the decisions on record.
pub fn list(state: &StateDir, since: u64, format: Format) -> Result<Exit> {
    let printer = Printer { format, now: Some(wall_time()) };
    let latest = client::latest_decision(state);
    flush_journal(state);
    warn_if_ahead(since, latest);
    DecisionSequence::new(since, |item| printer.print(item)).read_journal(state, latest)?;
    Ok(Exit::Ok)
}

/// Prints the decisions on record, and then each new one. This returns only with an error.
pub fn follow(state: &StateDir, since: u64, format: Format) -> Result<Exit> {
    let printer = Printer { format, now: None };
    let follower = Follower::subscribe(state)?;
    flush_journal(state);
    warn_if_ahead(since, follower.latest);
    let mut sequence = DecisionSequence::new(since, |item| printer.print(item));
    sequence.read_journal(state, follower.latest)?;

    exit_when_stdout_closes()?;
    let Err(error) = follower.follow(state, &mut sequence);
    Err(error.into())
}

fn warn_if_ahead(since: u64, latest: Option<u64>) {
    if let Some(latest) = latest
        && since > latest
    {
        output::warn(&format!("the latest decision is {latest}, so those up to --since {since} will be skipped"));
    }
}

struct Printer {
    format: Format,
    /// Times are shown as ages at this moment. A stream that goes on has none, and shows them in full.
    now: Option<Time>,
}

impl Printer {
    fn print(&self, item: Item) -> io::Result<()> {
        match item {
            Item::Decision(decision) => self.print_decision(&decision)?,
            Item::Gap { first, last } => output::warn(&format!(
                "decisions {first} to {last} are missing: the journal no longer holds them, or could not store them"
            )),
            Item::Fault(fault) => output::warn(&fault),
        }
        Ok(())
    }

    fn print_decision(&self, decision: &Decision) -> io::Result<()> {
        if self.format.json {
            return output::json(decision);
        }
        let number = decision.n;
        let when = match self.now {
            Some(now) => output::ago(now - decision.at),
            None => decision.at.to_string(),
        };
        let pane = safe(decision.pane.as_ref().map_or("", PaneName::as_str));
        let what = describe(&decision.kind);
        writeln!(output::stdout(), "{DIM}{number:>4}  {when:>8}{DIM:#}  {BOLD}{pane:<10}{BOLD:#}  {what}")
    }
}

/// Without this, a follower whose reader has gone would hold its connection until the next decision.
pub(super) fn exit_when_stdout_closes() -> Result<()> {
    let watch = || {
        let stdout = io::stdout();
        // With no flags, only an error or a hang-up on stdout ends the poll.
        let polled = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&stdout, PollFlags::empty())], None));
        // If the poll itself fails, the next write still finds a closed pipe.
        if polled.is_ok() {
            std::process::exit(Exit::Ok.code().into());
        }
    };
    std::thread::Builder::new().spawn(watch).map_err(paneward_live::Error::io("start a thread"))?;
    Ok(())
}
