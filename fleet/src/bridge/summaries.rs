//! Holding the machine's name in the bucket, and keeping its panes there up to date.
//!
//! Each write names the revision that it replaces. So a bridge notices at its next write that another has taken its name.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use paneward_engine::{Millis, Time};
use paneward_fleet_engine::gate::Control;
use paneward_fleet_engine::publishing::{Owner, owner};
use paneward_fleet_engine::wire::{PaneSummary, Summary};
use paneward_live::Error;
use paneward_live::fleet::boot_time;

use super::feeds::LOOK_EVERY;
use super::shared::{Bridge, Claim, RETRY_PAUSE};
use crate::link;
use crate::storage::{Store, read_entry, write_entry};

/// The daemon is looked at every 2 s, so a summary goes out every 4 to 6 s.
const HEARTBEAT_AFTER: Duration = Duration::from_millis(3_900);

/// Clocks drift, and a cluster's leader changes.
const READ_SERVER_CLOCK_EVERY: Millis = 30_000;

/// The server's clock showed `server_time` no later than the boot clock showed `at`.
#[derive(Clone, Copy)]
struct ClockReading {
    server_time: Time,
    at: Time,
}

pub(super) async fn keep_publishing(bridge: &Bridge) -> Infallible {
    loop {
        if let Err(error) = bridge.server.while_connected(publish(bridge)).await {
            bridge.update_link(|link| {
                link.is_connected = false;
                link.panes_problem = Some(format!("{error}; {}", error.hint()));
            });
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

/// Returns without an error if somebody else has written under the name.
async fn publish(bridge: &Bridge) -> Result<(), Error> {
    let server = &bridge.server;
    let mut revision = claim_name(bridge).await?;
    let (mut panes, mut checked_server) = (bridge.panes.clone(), bridge.checked_server.subscribe());
    let mut written: Option<(Summary, Instant)> = None;
    let mut clock: Option<ClockReading> = None;
    loop {
        let current = panes.borrow_and_update().clone().filter(|panes| panes.seen_at.elapsed() < 2 * LOOK_EVERY);
        if let Some(current) = current {
            let summary = summarize(bridge, current.summaries);
            let is_due = written.as_ref().is_none_or(|(earlier, written_at)| {
                (&earlier.panes, earlier.control) != (&summary.panes, summary.control)
                    || written_at.elapsed() >= HEARTBEAT_AFTER
            });
            if is_due {
                let sent_at = boot_time();
                let on_server_clock = clock.map(|clock| clock.server_time + (sent_at - clock.at));
                let text = Summary { sent_at: on_server_clock, ..summary.clone() }.encode(server.max_summary_bytes());
                let Some(next) = write_entry(server, &server.membership.name, revision, Some(text)).await? else {
                    return Ok(());
                };
                revision = next;
                written = Some((summary, Instant::now()));
                note_written(bridge, sent_at);
                if clock.is_none_or(|clock| sent_at - clock.at >= READ_SERVER_CLOCK_EVERY) {
                    clock = read_server_clock(bridge, revision).await?;
                }
            }
        }
        tokio::select! {
            Ok(()) = panes.changed() => {}
            Ok(()) = checked_server.changed() => {}
        }
    }
}

/// By the time of the value that has just been written. `None` if that has been replaced.
async fn read_server_clock(bridge: &Bridge, revision: u64) -> Result<Option<ClockReading>, Error> {
    let at = boot_time();
    let entry = read_entry(&bridge.server, &bridge.server.membership.name).await?;
    Ok((entry.revision == revision).then_some(ClockReading { server_time: entry.stored_at, at }))
}

/// Returns the revision of the name's present value.
async fn claim_name(bridge: &Bridge) -> Result<u64, Error> {
    let server = &bridge.server;
    let name = &server.membership.name;
    Store::Summaries.create_if_missing(server).await?;
    let asked_at = boot_time();
    let entry = read_entry(server, name).await?;
    let found = entry.text.as_deref().and_then(|text| Summary::decode(text).ok());
    let is_own_run = found.as_ref().is_some_and(|summary| summary.run == bridge.run);

    let problem = match owner(entry.text.as_deref(), &server.membership.id) {
        // The name is claimed once the first write has gone through. Garbage may stand where a running machine's value was.
        Owner::Nobody if !server.has_other_bridge().await => return Ok(entry.revision),
        Owner::SameId if is_own_run || !server.has_other_bridge().await => {
            bridge.name_confirmed_at.set(asked_at);
            bridge.claim.send_replace(Some(Claim { connection: server.connection(), found }));
            return Ok(entry.revision);
        }
        Owner::SameId => format!("a copy of this machine runs under the name {name}"),
        Owner::OtherMachine | Owner::Nobody => format!("another machine has the name {name}"),
    };
    bridge.claim.send_replace(None);
    Err(Error::failed(problem, "run `paneward fleet leave`, and join under another"))
}

fn summarize(bridge: &Bridge, panes: Vec<PaneSummary>) -> Summary {
    let position = bridge.link.borrow().position.clone().filter(|_| *bridge.has_resumed.borrow());
    Summary {
        id: bridge.server.membership.id.clone(),
        run: bridge.run.clone(),
        sent: position.as_ref().map_or(0, |position| position.sent),
        epoch: position.map(|position| position.epoch),
        sent_at: None,
        control: bridge.control() == Control::On,
        panes,
        omitted: 0,
    }
}

fn note_written(bridge: &Bridge, sent_at: Time) {
    bridge.name_confirmed_at.set(sent_at);
    link::sign_lock(&bridge.lock, sent_at);
    let connection = bridge.server.connection();
    if bridge.claim.borrow().as_ref().is_none_or(|claim| claim.connection != connection) {
        bridge.claim.send_replace(Some(Claim { connection, found: None }));
    }
    bridge.update_link(|link| {
        link.is_connected = true;
        link.panes_problem = None;
    });
}
