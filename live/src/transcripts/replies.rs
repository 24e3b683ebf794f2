//! Reading a turn's reply from the agent's own store.

use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::{Duration, Instant};

use paneward_engine::agents::{self, Agent, Layout, Store};
use paneward_engine::formats::transcript::{LastMessage, TurnFinder};
use paneward_engine::json::{Line, Lines, Tape};
use paneward_engine::{Outcome, PaneView, Secret, TurnPosition};
use paneward_support::Chunk;

use super::Transcript;
use crate::stores::files::{self, Search};
use crate::stores::{CHUNK_BYTES, with_database};
use crate::{Error, StateDir};

/// The start of a turn is sought this far back from its position, each only if the one before falls short.
const WINDOWS: [u64; 3] = [1 << 20, 32 << 20, 1 << 30];
/// An agent may store its reply a moment after its turn's end.
const STORED_WITHIN: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_millis(10);
/// No agent nests a message's text deeper.
const JSON_DEPTH: usize = 6;

impl Transcript {
    /// The conversation that a pane holds.
    pub fn of_pane(pane: &PaneView) -> Option<Self> {
        Self::anywhere(&agents::session_folder(pane.agent, pane.home.as_ref()?, &pane.cwd)?, pane.session.as_ref()?)
    }

    /// Like [`Self::reply`], for a position that this state directory's daemon gave.
    pub fn sent_reply(
        state: &StateDir,
        position: &TurnPosition,
        outcome: Outcome,
        deadline: Option<Instant>,
    ) -> Result<Option<String>, Error> {
        Self::reply(&state.secret()?, position, outcome, deadline)
    }

    /// The model's last message in a turn that has ended, or `None` if the turn has no message.
    /// It is an error if the turn's own records cannot be found.
    pub fn reply(
        secret: &Secret,
        position: &TurnPosition,
        outcome: Outcome,
        deadline: Option<Instant>,
    ) -> Result<Option<String>, Error> {
        let agent = agents::profile(position.place.agent).ok_or_else(turn_not_found)?;
        let reader = ReplyReader { agent, secret, position, outcome };
        let stored_by = Instant::now() + STORED_WITHIN;
        let last_try = deadline.map_or(stored_by, |deadline| deadline.min(stored_by));
        loop {
            let reply = match agent.store() {
                Store::Files(layout) => reader.read_log(layout)?,
                Store::Database(_) => reader.read_database()?,
            };
            if reply.is_some() || outcome != Outcome::Completed || Instant::now() >= last_try {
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

    /// The very file that the position is in. A conversation may have several, and one may have been replaced.
    fn open_log(&self, layout: &dyn Layout) -> Option<File> {
        let TurnPosition { place, session, cursor, .. } = self.position;
        for search in [Search::Nearby, Search::Everywhere] {
            for entry in files::locate(layout, place, session, search) {
                let log = layout.files(&entry).log;
                if log.metadata().is_ok_and(|file| Some(file.ino()) == cursor.inode && file.len() >= cursor.offset) {
                    return paneward_support::files::open_regular(&log).ok();
                }
            }
        }
        None
    }

    fn read_log(&self, layout: &dyn Layout) -> Result<Option<String>, Error> {
        let log = self.open_log(layout).ok_or_else(turn_not_found)?;
        for window in WINDOWS {
            let start = self.position.cursor.offset.saturating_sub(window);
            let mut finder = self.finder(start == 0);
            visit_lines(&log, start, |line| {
                finder.take(line.content().unwrap_or_default(), line.end);
                !finder.is_done()
            })?;
            let Some(turn) = finder.finish() else { continue };

            let (mut message, mut tape) = (LastMessage::default(), Tape::new(JSON_DEPTH));
            tape.allows_nan = true;
            visit_lines(&log, start, |line| {
                if turn.contains(&line.end) && line.content() != Some(b"") {
                    match line.content().and_then(|content| tape.parse(content)) {
                        Some(record) => message.take(self.agent, record),
                        None => message.take_unreadable(),
                    }
                }
                line.end < *turn.end()
            })?;
            return Ok(message.finish());
        }
        Err(turn_not_found())
    }

    fn read_database(&self) -> Result<Option<String>, Error> {
        let TurnPosition { place, session, .. } = self.position;
        let mut message = None;
        with_database(Some(place.agent), place.home.path(), |database| {
            let mut finder = self.finder(true);
            database.records(session, 0, &mut |offset, _, record| finder.take(record, offset))?;
            let Some(turn) = finder.finish() else { return Ok(()) };
            // The offset of a record is twice the time at which its message was created, or one more.
            let created = (turn.start() / 2).cast_signed()..=(turn.end() / 2).cast_signed();
            let (message, mut tape) = (message.insert(LastMessage::default()), Tape::new(JSON_DEPTH));
            database.history(session, &mut |row| {
                if let Some(record) = tape.parse(row)
                    && record.get("at").integer().is_some_and(|at| created.contains(&at))
                {
                    if record.get("data").is_set() {
                        message.take(self.agent, record);
                    } else {
                        message.take_unreadable();
                    }
                }
                std::ops::ControlFlow::Continue(())
            })
        })?;
        message.map(LastMessage::finish).ok_or_else(turn_not_found)
    }
}

/// Visits the lines from `start` on, for as long as `visit` returns true.
fn visit_lines(log: &File, start: u64, mut visit: impl FnMut(Line) -> bool) -> Result<(), Error> {
    let (mut lines, mut buffer) = (Lines::starting_at(start), Chunk::new(CHUNK_BYTES));
    let mut wants_more = true;
    while wants_more {
        let length = log.read_at(&mut buffer, lines.fed()).map_err(Error::io("read the agent's log"))?;
        if length == 0 {
            break;
        }
        lines.feed(&buffer[..length], &mut |line| wants_more = wants_more && visit(line));
    }
    Ok(())
}
