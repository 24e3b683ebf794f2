//! Turning the bucket and the stream into the events of [`Fleet`], through any outage of the server.

use std::io;
use std::time::{Duration, Instant};

use paneward_fleet_engine::view::{Event, Fleet, Input};
use paneward_live::{Error, StateDir, fleet};

use crate::membership::Membership;
use crate::runtime::block_on;
use crate::server::Server;
use crate::storage::Store;
use crate::stream_reader::{Item, StreamReader};

/// A reading that has an end waits this long for a server that it has reached, as through the election of a leader.
const PATIENCE: Duration = Duration::from_secs(20);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Panes,
    PanesAndDecisions,
}

pub enum News {
    Event(Event),
    /// All that the server had is read. This comes again after each interruption.
    Complete,
    /// A follower is trying again, after this error.
    Interrupted(Error),
}

/// An event that happens now.
pub fn event(input: Input) -> Event {
    Event { at: fleet::boot_time().0, input }
}

/// The machines and their panes.
pub fn machines(state: &StateDir) -> Result<Fleet, Error> {
    let mut fleet = Fleet::default();
    read(state, Scope::Panes, false, &mut |news| {
        if let News::Event(event) = news {
            // A summary that cannot be read shows in its machine's view.
            fleet.step(&event);
        }
        Ok(())
    })?;
    Ok(fleet)
}

/// Like [`machines`], in one attempt on an open connection.
pub(crate) async fn machines_on(server: &Server) -> Result<Fleet, Error> {
    let mut fleet = Fleet::default();
    let mut take = |item| {
        if let Some(input) = bucket_input(item) {
            fleet.step(&event(input));
        }
        Ok(())
    };
    server.while_connected(StreamReader::new(Store::Summaries).read(server, false, &mut take)).await?;
    Ok(fleet)
}

/// With `follows`, this returns only if `take` fails.
pub fn read(
    state: &StateDir,
    scope: Scope,
    follows: bool,
    take: &mut dyn FnMut(News) -> io::Result<()>,
) -> Result<(), Error> {
    let membership = Membership::load(state)?;
    // As with the commands for one machine, looking starts the daemon. This machine is then seen too.
    fleet::start_daemon(state)?;
    block_on(async {
        let server = if follows {
            Server::connect_in_background(&membership).await?
        } else {
            Server::connect(&membership).await?
        };
        let mut reader = Reader {
            server: &server,
            scope,
            follows,
            bucket: StreamReader::new(Store::Summaries),
            stream: StreamReader::new(Store::Decisions),
        };
        let mut tell = |news| take(news).map_err(|cause| paneward_replay::Error::Print(cause).into());
        let mut failing_since = None;
        loop {
            let read_before = reader.stream.sequence();
            match server.while_connected(reader.attempt(&mut tell)).await {
                Ok(()) if follows => continue,
                Ok(()) => return Ok(()),
                Err(error @ Error::Record(paneward_replay::Error::Print(_))) => return Err(error),
                Err(error) if follows => tell(News::Interrupted(error))?,
                Err(error) => {
                    if reader.stream.sequence() > read_before {
                        failing_since = None;
                    }
                    if failing_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
                        return Err(error);
                    }
                }
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    })
}

struct Reader<'a> {
    server: &'a Server,
    scope: Scope,
    follows: bool,
    bucket: StreamReader,
    stream: StreamReader,
}

impl Reader<'_> {
    /// The bucket comes first. Whatever a summary calls sent is then either in the stream, or lost.
    async fn attempt(&mut self, tell: &mut impl FnMut(News) -> Result<(), Error>) -> Result<(), Error> {
        let is_bucket_last = self.scope == Scope::Panes;
        let mut take_summary = |item| match bucket_input(item) {
            Some(input) => tell(News::Event(event(input))),
            None if is_bucket_last => tell(News::Complete),
            None => Ok(()),
        };
        self.bucket.read(self.server, self.follows && is_bucket_last, &mut take_summary).await?;
        if is_bucket_last {
            return Ok(());
        }

        let mut take_decision = |item| match item {
            Item::ServerTime(_) => Ok(()),
            Item::Message(stored) => tell(News::Event(event(Input::Decision(stored)))),
            Item::CaughtUp => tell(News::Event(event(Input::CaughtUp))).and_then(|()| tell(News::Complete)),
        };
        self.stream.read(self.server, self.follows, &mut take_decision).await
    }
}

/// `None` at the bucket's end.
fn bucket_input(item: Item) -> Option<Input> {
    match item {
        Item::ServerTime(time) => Some(Input::ServerTime(time)),
        Item::Message(stored) => Some(Input::Summary(stored)),
        Item::CaughtUp => None,
    }
}
