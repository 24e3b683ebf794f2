//! Publishing the machine's decisions to the stream. The journal is the only queue, so an outage costs no memory.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::time::Duration;

use async_nats::jetstream::context::PublishAckFuture;
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::stream;
use paneward_fleet_engine::publishing::{InJournal, Mark, OnServer, Position};
use paneward_fleet_engine::subjects;
use paneward_fleet_engine::wire::{DecisionMessage, MAX_DECISION_BYTES, Summary, WINDOW};
use paneward_live::{Error, StateDir, fleet};
use paneward_replay::journal::{DecisionLine, DecisionLines};

use super::feeds::DecisionFeed;
use super::shared::{Bridge, RETRY_PAUSE};
use crate::membership::new_token;
use crate::storage::Store;

/// Each attempt reads a part of the journal, so a server that keeps refusing is asked less often.
const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(4);

/// An idle bridge looks this often whether the stream is still the one that it has filled.
const CHECK_STREAM_EVERY: Duration = Duration::from_secs(15);

pub(super) async fn keep_publishing(bridge: &Bridge) -> Infallible {
    let server = &bridge.server;
    let mut claims = bridge.claim.subscribe();
    let mut pause = RETRY_PAUSE;
    loop {
        // Another machine may have got the name during an outage, so each connection needs its own claim.
        let current =
            claims.wait_for(|claim| claim.as_ref().is_some_and(|claim| claim.connection == server.connection()));
        let found = current.await.ok().and_then(|claim| claim.as_ref()?.found.clone());
        let position_before = bridge.link.borrow().position.clone();
        let result = tokio::select! {
            result = server.while_connected(publish(bridge, found)) => result,
            _ = claims.wait_for(Option::is_none) => Ok(()),
        };
        if let Err(error) = result {
            bridge.update_link(|link| link.decisions_problem = Some(format!("{error}; {}", error.hint())));
        }
        let is_stuck = server.connection().is_some() && bridge.link.borrow().position == position_before;
        pause = if is_stuck { LONGEST_RETRY_PAUSE.min(pause * 2) } else { RETRY_PAUSE };
        tokio::time::sleep(pause).await;
    }
}

/// Returns without an error if the daemon has dropped the bridge as too slow, or the stream is a new one.
async fn publish(bridge: &Bridge, summary: Option<Summary>) -> Result<(), Error> {
    let stream = Store::Decisions.create_if_missing(&bridge.server).await?;
    let (position, latest) = resume(bridge, summary, &stream).await?;
    let is_new_epoch = bridge.link.borrow().position.as_ref().is_none_or(|earlier| earlier.epoch != position.epoch);
    bridge.update_link(|link| {
        link.position = Some(position.clone());
        link.decisions_problem.take_if(|_| position.sent >= latest);
    });
    bridge.has_resumed.send_replace(true);
    if is_new_epoch {
        bridge.save_link().await;
    }

    let (state, sent) = (bridge.state.clone(), position.sent);
    let mut feed = blocking(move || DecisionFeed::start(&state, sent)).await?;
    let mut publisher = Publisher::new(bridge, position);
    loop {
        let batch = match feed.batches.try_recv() {
            Ok(batch) => batch,
            Err(_) if publisher.await_acknowledgement().await? => continue,
            Err(_) => match tokio::time::timeout(CHECK_STREAM_EVERY, feed.batches.recv()).await {
                Ok(Some(batch)) => batch,
                Err(_idle) if Store::Decisions.info(&bridge.server).await?.created == stream.created => continue,
                Ok(None) | Err(_) => return Ok(()),
            },
        };
        for line in batch? {
            publisher.send(line).await?;
        }
    }
}

/// Returns where to go on, and the `n` of the latest decision.
async fn resume(bridge: &Bridge, summary: Option<Summary>, stream: &stream::Info) -> Result<(Position, u64), Error> {
    let server = &bridge.server;
    let last = Store::Decisions.last_of(server, &subjects::decisions(&server.membership.name)).await?;
    let last_message = last.as_ref().and_then(|last| DecisionMessage::decode(last.stored.text.as_deref()?).ok());
    let on_server = OnServer {
        summary,
        has_dropped_any: stream.state.first_sequence > 1,
        has_unreadable_last_message: last.is_some() && last_message.is_none(),
        last_message,
    };

    let new_epoch = new_token()?;
    let earlier = bridge.link.borrow().position.clone().unwrap_or_else(|| Position::start_of(new_epoch.clone()));
    let (state, marks) = (bridge.state.clone(), earlier.marks(&on_server));
    let journal = blocking(move || look_up(&state, marks)).await?;
    Ok((earlier.resume(&on_server, &journal, new_epoch), journal.latest))
}

fn look_up(state: &StateDir, mut wanted: Vec<Mark>) -> Result<InJournal, Error> {
    let latest = fleet::latest_decision(state)?;
    wanted.dedup_by_key(|mark| mark.n);
    let mut marks = Vec::new();
    for Mark { n, .. } in wanted {
        let lines = DecisionLines::after(&state.journal(), n.saturating_sub(1))?.next_batch()?;
        marks.extend(lines.first().and_then(mark_of).filter(|mark| mark.n == n));
    }
    Ok(InJournal { latest, marks })
}

fn mark_of(line: &DecisionLine) -> Option<Mark> {
    serde_json::from_str(&line.json).ok()
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(Error::io("read the journal"))?
}

/// Sends decisions without waiting for each to be acknowledged. After any failure, a new one starts from the server's
/// last.
struct Publisher<'a> {
    bridge: &'a Bridge,
    subject: async_nats::Subject,
    position: Position,
    /// The `n` of the latest decision that was sent.
    last: u64,
    /// The `n` up to which all are acknowledged. `position` follows it now and then.
    acked: u64,
    unacknowledged: VecDeque<(DecisionLine, PublishAckFuture)>,
}

impl<'a> Publisher<'a> {
    fn new(bridge: &'a Bridge, position: Position) -> Self {
        let subject = subjects::decisions(&bridge.server.membership.name).into();
        Self { bridge, subject, last: position.sent, acked: position.sent, position, unacknowledged: VecDeque::new() }
    }

    async fn send(&mut self, line: DecisionLine) -> Result<(), Error> {
        // The next decision shows one that is too large as a gap.
        if line.n <= self.last || line.json.len() > MAX_DECISION_BYTES {
            return Ok(());
        }
        if self.unacknowledged.len() == WINDOW {
            self.await_acknowledgement().await?;
        }
        let server = &self.bridge.server;
        let epoch = &self.position.epoch;
        let message = PublishMessage::build()
            .payload(DecisionMessage::encode(epoch, self.last, self.acked, &line.json).into())
            .message_id(subjects::message_id(&server.membership.name, epoch, line.n));
        let sent = server.jetstream.send_publish(self.subject.clone(), message).await;
        self.last = line.n;
        self.unacknowledged.push_back((line, sent.map_err(server.failed("publish a decision"))?));
        Ok(())
    }

    /// Waits for the oldest acknowledgement. Returns false if none is due.
    async fn await_acknowledgement(&mut self) -> Result<bool, Error> {
        let Some((line, acknowledgement)) = self.unacknowledged.pop_front() else { return Ok(false) };
        let server = &self.bridge.server;
        let acknowledgement = acknowledgement.await.map_err(server.failed("publish a decision"))?;
        // Some clusters call a message a duplicate of one that they have dropped, and then give no sequence number.
        if acknowledgement.sequence == 0 {
            return Err(server.failed("publish a decision")("the server has not stored it yet"));
        }
        self.acked = line.n;

        let is_worth_noting = self.unacknowledged.is_empty() || line.n - self.position.sent >= WINDOW as u64;
        if is_worth_noting && let Some(mark) = mark_of(&line) {
            self.position.advance(mark);
            self.bridge.update_link(|link| {
                link.position = Some(self.position.clone());
                link.decisions_problem = None;
            });
        }
        Ok(true)
    }
}
