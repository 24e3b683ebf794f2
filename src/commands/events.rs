//! `paneward events`.

use std::io::{self, ErrorKind, Write};
use std::time::Duration;

use anyhow::Result;
use paneward_engine::{Decision, PaneName, Time};
use paneward_live::client::{Client, DecisionSequence, Item};
use paneward_live::protocol::Call;
use paneward_live::{Error, StateDir, wall_time};
use paneward_replay::text::describe;
use paneward_support::text::{safe, to_json};
use rustix::event::{PollFd, PollFlags, poll};

use crate::exit_code::OK;
use crate::output::{self, BOLD, DIM};

const RECONNECT_EVERY: Duration = Duration::from_millis(200);

struct Printer {
    json: bool,
    /// Times are relative to this. A stream that goes on shows them in full.
    now: Option<Time>,
}

impl Printer {
    fn print(&self, item: Item) -> io::Result<()> {
        match item {
            Item::Decision(decision) => return self.print_decision(&decision),
            Item::Gap { first, last } => output::warn(&format!(
                "decisions {first} to {last} are missing: the journal no longer holds them, or could not store them"
            )),
            Item::Fault(fault) => output::warn(&fault),
        }
        Ok(())
    }

    /// Writes to stdout directly, because a closed pipe must end a stream that would otherwise go on for ever.
    fn print_decision(&self, decision: &Decision) -> io::Result<()> {
        if self.json {
            return writeln!(io::stdout(), "{}", to_json(decision));
        }
        let when = self.now.map_or(decision.at.to_string(), |now| output::ago(now - decision.at));
        let pane = safe(decision.pane.as_ref().map_or("", PaneName::as_str));
        let (n, what) = (decision.n, describe(&decision.what));
        writeln!(anstream::stdout(), "{DIM}{n:>4}  {when:>8}{DIM:#}  {BOLD}{pane:<10}{BOLD:#}  {what}")
    }
}

pub fn run(state: &StateDir, json: bool, follow: bool, since: u64) -> Result<u8> {
    let printer = Printer { json, now: (!follow).then(wall_time) };
    match print_decisions(state, &printer, follow, since) {
        Err(Error::Record(paneward_replay::Error::Print(cause))) if cause.kind() == ErrorKind::BrokenPipe => {}
        result => result?,
    }
    Ok(OK)
}

fn print_decisions(state: &StateDir, printer: &Printer, follow: bool, since: u64) -> Result<(), Error> {
    let daemon = if follow { Some(Client::start(state)?) } else { Client::connect(state) };
    let latest = daemon.and_then(|mut daemon| daemon.latest_decision());
    // Subscribing before reading the journal leaves no gap between the two.
    let follower = if follow { Some(Client::ask(state, &Call::Follow)?.0) } else { None };
    super::recording::bring_up_to_date(state);
    if let Some(latest) = latest.filter(|&latest| since > latest) {
        output::warn(&format!("the latest decision is {latest}, so those up to --since {since} will be skipped"));
    }
    let mut sequence = DecisionSequence::new(since, |item| printer.print(item));
    sequence.read_journal(state, latest)?;
    let Some(mut daemon) = follower else { return Ok(()) };
    exit_when_stdout_closes()?;
    loop {
        while let Some(decision) = daemon.next_decision() {
            sequence.push(decision).map_err(paneward_replay::Error::Print)?;
        }
        daemon = follow_next_daemon(state);
        sequence.read_journal(state, None)?;
    }
}

/// Waits for a daemon. Starting one from here would undo `paneward stop`.
fn follow_next_daemon(state: &StateDir) -> Client {
    loop {
        std::thread::sleep(RECONNECT_EVERY);
        if let Some(mut daemon) = Client::connect(state)
            && daemon.call(&Call::Follow).is_ok()
        {
            return daemon;
        }
    }
}

/// Without this, a follower whose reader has gone would hold its connection until the next decision.
fn exit_when_stdout_closes() -> Result<(), Error> {
    let watch = || {
        let stdout = io::stdout();
        // With no flags, only an error or a hang-up ends the poll.
        if rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&stdout, PollFlags::empty())], None)).is_ok() {
            std::process::exit(OK.into());
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop).map_err(Error::io("start a thread"))
}
