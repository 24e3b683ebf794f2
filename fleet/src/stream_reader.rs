//! Reading a stream in order, through a consumer that lives as long as one attempt.
//!
//! The server keeps nothing for a reader, and gets no acknowledgements from it. The reader has its own place, and after
//! any failure goes on from there with a new consumer.

use std::time::{Duration, Instant};

use async_nats::jetstream::consumer::pull::{self, BatchConfig};
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, PullConsumer};
use async_nats::{StatusCode, Subject, Subscriber, jetstream};
use futures_util::StreamExt;
use paneward_engine::Time;
use paneward_fleet_engine::view::Stored;
use paneward_live::Error;

use crate::server::Server;
use crate::storage::{Message, Store};

const BATCH: usize = 256;
/// The server ends a pull after this long, which shows that it and the consumer live.
const PULL_LASTS: Duration = Duration::from_secs(2);
const SILENCE_LIMIT: Duration = Duration::from_secs(5);
/// The server deletes a consumer that nobody has pulled from for this long.
const CONSUMER_LINGERS: Duration = Duration::from_secs(15);
/// A value that is replaced during a reading moves to the bucket's end, so that end is looked up again this often.
const MAX_LOOKS_AT_END: u32 = 4;

/// A machine's summary says how far it has sent only with its next heartbeat. So a follower of decisions ends its attempt
/// this long after it may have missed some, and the next attempt finds the gaps that only a summary shows.
const FIRST_RECHECK_AFTER: Duration = Duration::from_secs(7);
/// For a machine that was cut off then.
const RECHECK_EVERY: Duration = Duration::from_secs(60);

pub(crate) enum Item {
    ServerTime(Time),
    Message(Stored),
    /// All that the stream had when this attempt began has been given.
    CaughtUp,
}

pub(crate) struct StreamReader {
    store: Store,
    /// The sequence number and the time of the latest message that was given.
    place: Option<(u64, Time)>,
    has_failed: bool,
    /// The latest attempt has ended only for a recheck.
    has_missed_nothing: bool,
}

struct Delivery {
    message: Message,
    /// How many more the consumer has.
    pending: u64,
}

impl StreamReader {
    pub(crate) fn new(store: Store) -> Self {
        Self { store, place: None, has_failed: false, has_missed_nothing: false }
    }

    /// Gives what is new. With `follows`, it goes on, for decisions only until it is time to look for gaps again.
    pub(crate) async fn read(
        &mut self,
        server: &Server,
        follows: bool,
        take: &mut impl FnMut(Item) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // This stays set if the attempt fails, or is dropped.
        let has_failed = std::mem::replace(&mut self.has_failed, true);
        let has_missed_nothing = std::mem::take(&mut self.has_missed_nothing);
        let state = self.store.info(server).await?.state;
        self.check_place(server).await?;
        // The library closes its connection on a message whose headers are garbage, and would do so at each attempt.
        if has_failed && let Some(message) = self.store.first_from(server, self.sequence() + 1).await? {
            self.give(message, take)?;
        }

        let mut consumer = Consumer::create(server, self.store, self.sequence() + 1).await?;
        take(Item::ServerTime(consumer.created_at))?;
        if state.messages > 0 {
            self.catch_up(server, &mut consumer, state.last_sequence, take).await?;
        }
        take(Item::CaughtUp)?;
        if follows {
            let recheck_after = if has_missed_nothing { RECHECK_EVERY } else { FIRST_RECHECK_AFTER };
            self.follow(server, &mut consumer, recheck_after, take).await?;
        }
        self.has_failed = false;
        consumer.delete(server).await;
        Ok(())
    }

    /// A server that has lost messages gives their numbers to others. The reader then starts again, and gets repeats.
    async fn check_place(&mut self, server: &Server) -> Result<(), Error> {
        if let Some((sequence, _stored_at)) = self.place {
            let found = self.store.first_from(server, sequence).await?;
            if found.map(|message| (message.sequence, message.stored.stored_at)) != self.place {
                self.place = None;
            }
        }
        Ok(())
    }

    async fn catch_up(
        &mut self,
        server: &Server,
        consumer: &mut Consumer,
        mut end: u64,
        take: &mut impl FnMut(Item) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut looks_at_end = 1;
        while self.sequence() < end {
            let Some(Delivery { message, pending }) = consumer.next(server).await? else {
                // The consumer may be on a replica that lags, so only the leader can say that nothing is left.
                return match self.store.first_from(server, self.sequence() + 1).await? {
                    None => Ok(()),
                    Some(_) => Err(server.failed("read the stream")("its consumer has stalled")),
                };
            };
            self.give(message, take)?;
            if self.store == Store::Summaries
                && self.sequence() >= end
                && pending > 0
                && looks_at_end < MAX_LOOKS_AT_END
            {
                looks_at_end += 1;
                end = self.store.info(server).await?.state.last_sequence;
            }
        }
        Ok(())
    }

    async fn follow(
        &mut self,
        server: &Server,
        consumer: &mut Consumer,
        recheck_after: Duration,
        take: &mut impl FnMut(Item) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let started = Instant::now();
        while self.store == Store::Summaries || started.elapsed() < recheck_after {
            let Some(Delivery { message, .. }) = consumer.next(server).await? else { continue };
            let has_skipped = self.store == Store::Decisions && message.sequence > self.sequence() + 1;
            self.give(message, take)?;
            if has_skipped {
                return Ok(());
            }
        }
        self.has_missed_nothing = true;
        Ok(())
    }

    fn give(&mut self, message: Message, take: &mut impl FnMut(Item) -> Result<(), Error>) -> Result<(), Error> {
        self.place = Some((message.sequence, message.stored.stored_at));
        take(Item::Message(message.stored))
    }

    /// The sequence number of the latest message that was given.
    pub(crate) fn sequence(&self) -> u64 {
        self.place.map_or(0, |(sequence, _stored_at)| sequence)
    }
}

/// The library's ordered consumer hides its restarts, and a reader needs to know of each to find gaps.
struct Consumer {
    consumer: PullConsumer,
    created_at: Time,
    inbox: Subject,
    messages: Subscriber,
    /// How many more messages the present pull may bring.
    outstanding: usize,
    delivered: u64,
}

impl Consumer {
    async fn create(server: &Server, store: Store, start_sequence: u64) -> Result<Self, Error> {
        let config = pull::Config {
            deliver_policy: DeliverPolicy::ByStartSequence { start_sequence },
            ack_policy: AckPolicy::None,
            inactive_threshold: CONSUMER_LINGERS,
            num_replicas: 1,
            memory_storage: true,
            ..pull::Config::default()
        };
        let consumer = server.jetstream.create_consumer_on_stream(config, store.stream()).await;
        let consumer: PullConsumer = consumer.map_err(server.failed("create a consumer"))?;
        let created_at = time_of(consumer.cached_info().created.unix_timestamp_nanos());
        let inbox = Subject::from(server.client.new_inbox());
        let messages = server.client.subscribe(inbox.clone()).await.map_err(server.failed("subscribe"))?;
        Ok(Self { consumer, created_at, inbox, messages, outstanding: 0, delivered: 0 })
    }

    /// `None` if a whole pull has brought nothing.
    async fn next(&mut self, server: &Server) -> Result<Option<Delivery>, Error> {
        let failed = |cause: &str| server.failed("read the stream")(cause);
        loop {
            if self.outstanding == 0 {
                let batch = BatchConfig { batch: BATCH, expires: Some(PULL_LASTS), ..BatchConfig::default() };
                self.consumer.request_batch(batch, self.inbox.clone()).await.map_err(server.failed("pull"))?;
                self.outstanding = BATCH;
            }
            let Ok(Some(message)) = tokio::time::timeout(SILENCE_LIMIT, self.messages.next()).await else {
                return Err(failed("its consumer does not answer"));
            };
            // A stored message may have a status too, but only it has a reply subject.
            match (&message.reply, message.status) {
                (Some(_), _) => return self.take(server, message).map(Some),
                (None, Some(StatusCode::TIMEOUT)) if std::mem::take(&mut self.outstanding) == BATCH => return Ok(None),
                (None, Some(StatusCode::TIMEOUT)) => {}
                (None, _) => return Err(failed(message.description.as_deref().unwrap_or("its consumer is gone"))),
            }
        }
    }

    fn take(&mut self, server: &Server, message: async_nats::Message) -> Result<Delivery, Error> {
        let message = jetstream::Message { message, context: server.jetstream.clone() };
        let info = message.info().map_err(server.failed("read a message's place"))?;
        self.outstanding -= 1;
        self.delivered += 1;
        if info.consumer_sequence != self.delivered {
            return Err(server.failed("read the stream")("a message was lost on its way"));
        }
        let stored = Stored {
            subject: message.subject.to_string(),
            stored_at: time_of(info.published.unix_timestamp_nanos()),
            text: str::from_utf8(&message.payload).ok().map(str::to_owned),
        };
        Ok(Delivery { message: Message { sequence: info.stream_sequence, stored }, pending: info.pending })
    }

    async fn delete(self, server: &Server) {
        let info = self.consumer.cached_info();
        let deleted = server.jetstream.delete_consumer_from_stream(&info.name, &info.stream_name);
        // The server deletes an idle consumer by itself, so this is not worth a long wait.
        let _ = tokio::time::timeout(Duration::from_millis(500), deleted).await;
    }
}

fn time_of(unix_nanoseconds: i128) -> Time {
    Time(i64::try_from(unix_nanoseconds / 1_000_000).unwrap_or(i64::MAX))
}
