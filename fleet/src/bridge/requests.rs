//! Feeding other machines' requests to the gate, and doing what it says.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use async_nats::Subscriber;
use futures_util::StreamExt;
use paneward_fleet_engine::gate::{Effect, Gate, Input};
use paneward_fleet_engine::{subjects, wire};
use paneward_live::Error;
use paneward_live::fleet::boot_time;

use super::jobs::Jobs;
use super::shared::{Bridge, RETRY_PAUSE};
use crate::membership::new_token;

/// A server may be started again without authentication, so each new connection is checked.
pub(super) async fn keep_checking_server(bridge: &Bridge) -> Infallible {
    let server = &bridge.server;
    loop {
        let connection = server.connection();
        if let Some(number) = connection.filter(|_| server.membership.allows_control) {
            let Some(authenticates) = server.authenticates().await else {
                tokio::time::sleep(RETRY_PAUSE).await;
                continue;
            };
            bridge.checked_server.send_replace(Some((number, authenticates)));
        }
        server.connection_changes_from(connection).await;
    }
}

/// Answers requests for as long as the machine has its name. Jobs go on through an outage of the server.
pub(super) async fn serve(bridge: &Bridge) -> Result<(), Error> {
    let server = &bridge.server;
    let mut claims = bridge.claim.subscribe();
    loop {
        bridge.update_link(|link| link.control = Some(bridge.control()));
        // The bridge holds the sender, so these waits cannot fail.
        let _ = claims.wait_for(Option::is_some).await;
        let requests = server.client.subscribe(subjects::all_requests(&server.membership.name)).await;
        tokio::select! {
            result = serve_on(bridge, requests.map_err(server.failed("subscribe"))?) => return result,
            _ = claims.wait_for(Option::is_none) => {}
        }
    }
}

async fn serve_on(bridge: &Bridge, mut requests: Subscriber) -> Result<(), Error> {
    let server = &bridge.server;
    let mut gate = Gate::new(server.membership.allows_control, server.client.max_payload());
    let mut jobs = Jobs::default();
    let (mut panes, mut checked_server) = (bridge.panes.clone(), bridge.checked_server.subscribe());
    panes.mark_changed();
    loop {
        let pause = gate.deadline().map(|deadline| u64::try_from(deadline - boot_time()).unwrap_or(0));
        let input = tokio::select! {
            request = requests.next() => {
                let Some(request) = request else { return Ok(()) };
                let Some(reply_to) = request.reply else { continue };
                let text = str::from_utf8(&request.payload).ok().map(str::to_owned);
                let (subject, reply_to) = (request.subject.to_string(), reply_to.to_string());
                Input::Request { subject, reply_to, text, random: new_token()? }
            }
            Some((lease, output)) = jobs.next_end() => Input::JobEnded { lease, output },
            Ok(()) = panes.changed() => Input::Turns(turns_of(bridge)),
            Ok(()) = checked_server.changed() => Input::Tick,
            () = tokio::time::sleep(Duration::from_millis(pause.unwrap_or(0))), if pause.is_some() => Input::Tick,
        };

        let mut effects = Vec::new();
        if gate.control() != bridge.control() {
            effects = gate.step(boot_time(), Input::ServerChecked(bridge.control()));
            bridge.update_link(|link| link.control = Some(gate.control()));
        }
        effects.extend(gate.step(boot_time(), Input::NameConfirmed(bridge.name_confirmed_at.get())));
        effects.extend(gate.step(boot_time(), input));
        for effect in effects {
            match effect {
                Effect::Start { lease, assignment } => jobs.start(lease, assignment),
                Effect::Kill { lease } => jobs.kill(&lease),
                // An asker that gets no answer asks again.
                Effect::Answer { reply_to, answer } if server.connection().is_some() => {
                    let _ = server.client.publish(reply_to, wire::encode(&answer).into()).await;
                }
                Effect::Answer { .. } => {}
            }
        }
    }
}

fn turns_of(bridge: &Bridge) -> BTreeMap<String, u64> {
    let panes = bridge.panes.borrow();
    panes.iter().flat_map(|panes| &panes.summaries).map(|pane| (pane.name.clone(), pane.turns)).collect()
}
