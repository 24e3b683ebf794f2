//! `paneward events`.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use paneward_engine::{Decision, PaneName, Time};
use paneward_live::client::Client;
use paneward_live::protocol::Call;
use paneward_live::{StateDir, wall_time};
use paneward_replay::words::{describe, safe};
use paneward_replay::{Error, journal};

use super::OK;
use crate::output::{self, BOLD, DIM};

const RECONNECT_EVERY: Duration = Duration::from_millis(200);

struct Printer {
    json: bool,
    /// The `n` of the last decision printed.
    last: u64,
    /// Times are relative to this. A stream that goes on shows them in full.
    now: Option<Time>,
}

impl Printer {
    fn print(&mut self, decision: &Decision) -> io::Result<()> {
        if decision.n <= self.last {
            return Ok(());
        }
        self.last = decision.n;
        if self.json {
            return output::json(decision);
        }
        let when = self.now.map_or(decision.at.to_string(), |now| output::ago(now - decision.at));
        let pane = safe(decision.pane.as_ref().map_or("", PaneName::as_str));
        let (n, what) = (decision.n, describe(&decision.what));
        writeln!(output::stdout(), "{DIM}{n:>4}  {when:>8}{DIM:#}  {BOLD}{pane:<10}{BOLD:#}  {what}")
    }

    fn print_journal(&mut self, state: &StateDir) -> Result<Vec<String>, Error> {
        journal::decisions(&state.journal(), &mut |decision| self.print(&decision).map_err(Error::Print))
    }
}

pub fn run(state: &StateDir, json: bool, follow: bool, since: u64) -> Result<u8> {
    let mut printer = Printer { json, last: since, now: (!follow).then(wall_time) };
    // Subscribing before reading the journal leaves no gap between the two.
    let mut stream = if follow { Some(Client::ask(state, &Call::Follow)?.0) } else { None };
    super::recording::bring_up_to_date(state);
    printer.print_journal(state)?.iter().for_each(|fault| output::warn(fault));
    while let Some(mut client) = stream {
        while let Some(decision) = client.next_decision() {
            printer.print(&decision)?;
        }
        // Starting the daemon from here would undo `paneward stop`.
        let subscribe = || {
            std::thread::sleep(RECONNECT_EVERY);
            Client::connect(state).and_then(|mut client| client.call(&Call::Follow).ok().map(|_| client))
        };
        stream = std::iter::repeat_with(subscribe).flatten().next();
        printer.print_journal(state)?;
    }
    Ok(OK)
}
