//! Reading a turn's reply from the agent's own store.

use std::fs::File;
use std::ops::{ControlFlow, RangeInclusive};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::{Duration, Instant};

use paneward_engine::agents::{self, Agent, Layout, Store};
use paneward_engine::formats::transcript::{LastMessage, TurnFinder};
use paneward_engine::json::{Line, Lines, Tape};
use paneward_engine::{Outcome, Secret, TurnPosition};
use paneward_support::Chunk;
use paneward_support::files::open_regular;

use super::transcript::Transcript;
use crate::Error;
use crate::stores::database::Database;
use crate::stores::files::{self, Search};
use crate::stores::{CHUNK_BYTES, with_database};

/// How far back from a turn's position its start is sought. Each distance is tried only if the one before falls short.
const LOOK_BACK_BYTES: [u64; 3] = [1 << 20, 32 << 20, 1 << 30];
/// An agent may store its reply a moment after its turn's end.
const STORED_WITHIN: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_millis(10);
/// No agent nests a message's text deeper.
const JSON_DEPTH: usize = 6;

/// What the agent has stored of the end of one turn.
#[derive(Debug)]
pub struct StoredReply {
    /// The model's last message. `None` if the turn has none.
    pub text: Option<String>,
    /// For a turn that failed, the agent's reason.
    pub error: Option<String>,
}

impl Transcript {
    /// Reads a turn that has ended. Fails if the turn's own records cannot be found.
    pub fn reply(
        secret: &Secret,
        position: &TurnPosition,
        outcome: Outcome,
        deadline: Option<Instant>,
    ) -> Result<StoredReply, Error> {
        let agent = agents::profile(position.place.agent).ok_or_else(turn_not_found)?;
        let reader = ReplyReader { agent, secret, position, outcome };
        let stored_by = Instant::now() + STORED_WITHIN;
        let last_try = deadline.map_or(stored_by, |deadline| deadline.min(stored_by));
        loop {
            let message = match agent.store() {
                Store::Files(layout) => reader.read_log(layout)?,
                Store::Database(_) => reader.read_database()?,
            };
            let error = message.error().filter(|_| outcome == Outcome::Failed).map(str::to_owned);
            let reply = StoredReply { text: message.finish(), error };
            let may_still_come = reply.text.is_none() && outcome == Outcome::Completed;
            if !may_still_come || Instant::now() >= last_try {
                return Ok(reply);
            }
            std::thread::sleep(RETRY_AFTER);
        }
    }
}

fn turn_not_found() -> Error {
    Error::failed("the agent's store does not show which records are that turn's", "read the reply in the pane")
}

struct ReplyReader<'a> {
    agent: &'static dyn Agent,
    secret: &'a Secret,
    position: &'a TurnPosition,
    outcome: Outcome,
}

impl ReplyReader<'_> {
    fn finder(&self, is_from_start: bool) -> TurnFinder<'_> {
        TurnFinder::new(self.agent, self.secret.clone(), self.position, self.outcome, is_from_start)
    }

    /// Opens the very file that the position is in. A session may have several, and one may have been replaced.
    fn open_log(&self, layout: &dyn Layout) -> Result<File, Error> {
        let TurnPosition { place, session, cursor, .. } = self.position;
        for search in [Search::Nearby, Search::Everywhere] {
            for entry in files::locate(layout, place, session, search) {
                let log = layout.files(&entry).log;
                if let Ok(metadata) = log.metadata()
                    && Some(metadata.ino()) == cursor.inode
                    && metadata.len() >= cursor.offset
                {
                    return open_regular(&log).map_err(Error::io(format!("read {log}")));
                }
            }
        }
        Err(turn_not_found())
    }

    fn read_log(&self, layout: &dyn Layout) -> Result<LastMessage, Error> {
        let log = self.open_log(layout)?;
        for distance in LOOK_BACK_BYTES {
            let start = self.position.cursor.offset.saturating_sub(distance);
            let mut finder = self.finder(start == 0);
            visit_lines(&log, start, |line| {
                finder.take(line.content().unwrap_or_default(), line.end);
                !finder.is_done()
            })?;
            if let Some(turn) = finder.finish() {
                return self.last_message_in_log(&log, start, &turn);
            }
        }
        Err(turn_not_found())
    }

    /// `turn` spans the end offsets of the turn's lines, which all lie after `start`.
    fn last_message_in_log(&self, log: &File, start: u64, turn: &RangeInclusive<u64>) -> Result<LastMessage, Error> {
        let mut message = LastMessage::default();
        let mut tape = Tape::new(JSON_DEPTH);
        tape.allows_nan = true;
        visit_lines(log, start, |line| {
            let is_blank = line.content() == Some(b"");
            if turn.contains(&line.end) && !is_blank {
                match line.content().and_then(|content| tape.parse(content)) {
                    Some(record) => message.take(self.agent, record),
                    None => message.take_unreadable(),
                }
            }
            line.end < *turn.end()
        })?;
        Ok(message)
    }

    fn read_database(&self) -> Result<LastMessage, Error> {
        let TurnPosition { place, session, .. } = self.position;
        let mut message = None;
        with_database(Some(place.agent), place.home.path(), |database| {
            let mut finder = self.finder(true);
            database.records(session, 0, &mut |position, _time, record| finder.take(record, position))?;
            if let Some(turn) = finder.finish() {
                message = Some(self.last_message_in_database(database, &turn)?);
            }
            Ok(())
        })?;
        message.ok_or_else(turn_not_found)
    }

    /// `turn` spans the positions of the turn's records.
    fn last_message_in_database(
        &self,
        database: &Database,
        turn: &RangeInclusive<u64>,
    ) -> rusqlite::Result<LastMessage> {
        // A record's position is twice the time at which its message was created, or one more.
        let creation_times = (turn.start() / 2).cast_signed()..=(turn.end() / 2).cast_signed();
        let mut message = LastMessage::default();
        let mut tape = Tape::new(JSON_DEPTH);
        database.history(&self.position.session, &mut |row| {
            if let Some(record) = tape.parse(row)
                && record.get("at").integer().is_some_and(|at| creation_times.contains(&at))
            {
                if record.get("data").is_set() {
                    message.take(self.agent, record);
                } else {
                    message.take_unreadable();
                }
            }
            ControlFlow::Continue(())
        })?;
        Ok(message)
    }
}

/// Visits the lines from `start` on, for as long as `visit` returns true.
fn visit_lines(log: &File, start: u64, mut visit: impl FnMut(Line) -> bool) -> Result<(), Error> {
    let mut lines = Lines::starting_at(start);
    let mut buffer = Chunk::new(CHUNK_BYTES);
    let mut wants_more = true;
    while wants_more {
        let length = log.read_at(&mut buffer, lines.fed()).map_err(Error::io("read the agent's log"))?;
        if length == 0 {
            break;
        }
        lines.feed(&buffer[..length], &mut |line| {
            if wants_more {
                wants_more = visit(line);
            }
        });
    }
    Ok(())
}
