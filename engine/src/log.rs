//! A followed log, whether a pane holds it or it is only a candidate.

use serde::{Deserialize, Serialize};

use crate::formats::turns::{Counter, Edge};
use crate::identity::{EARLY, WINDOW};
use crate::landmark::Landmark;
use crate::{
    Batch, Cursor, Fact, Location, Millis, Outcome, PaneName, Prompt, Request, SessionFolder, SessionId, Start, Time,
};

/// A candidate's older turns are forgotten.
pub(crate) const MAX_UNCLAIMED_TURNS: usize = 64;
/// File times come from a coarse clock, and may read this much too early.
pub(crate) const FILE_CLOCK_LAG: Millis = 20;

/// A turn that no pane has announced.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct SeenTurn {
    pub prompt: Prompt,
    /// It began no later than this.
    pub at: Time,
    /// It began at `at`, give or take a notification's delay.
    pub dated: bool,
    /// It was there when the log was first read.
    pub backlog: bool,
    /// The conversation's birth, if this is its first turn.
    pub born: Option<Time>,
    pub outcome: Option<Outcome>,
    /// The next turn began without a record of its end.
    #[serde(default)]
    pub lacks_end: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reading {
    /// Its tail has been asked for.
    Starting,
    /// Followed from its end; what came before is unknown.
    FromEnd,
    Following,
    /// Not followed. `retry` is `None` once the attempts are used up.
    Lost {
        retry: Option<Time>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Log {
    pub place: SessionFolder,
    pub owner: Option<PaneName>,
    pub attachment: Time,
    pub reading: Reading,
    /// Attempts to re-attach since it was last read well.
    pub retries: u8,
    pub cursor: Option<Cursor>,
    pub counter: Counter,
    pub unclaimed: Vec<SeenTurn>,
    pub has_turns: bool,
    pub born: Option<Time>,
    pub modified: Time,
    /// The last write of a record that belongs to a turn.
    pub active: Time,
    pub saved: Option<Time>,
    pub cwd: Option<Location>,
    pub child: Option<bool>,
    /// Of the agent that wrote it.
    pub version: Option<String>,
    /// The panes that were unbound at its birth, or none if an agent outside any pane ran there.
    #[serde(default)]
    pub parents: Vec<PaneName>,
    pub malformed: u64,
    #[serde(default)]
    pub first_read: Option<FirstRead>,
    #[serde(default)]
    pub last_turn: Option<Landmark>,
    /// The model's output comes before the start of any turn.
    #[serde(default)]
    pub lacks_first_prompt: bool,
    /// The latest turn was called over because its pane ended, and no record has shown that since.
    #[serde(default)]
    pub lacks_last_end: bool,
}

/// When anything of a conversation was first found on disk, and when that had last been written.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct FirstRead {
    pub at: Time,
    pub modified: Time,
}

/// What a batch means for the pane that holds the log.
#[derive(Default)]
pub(crate) struct News {
    /// The end of the turn that was open before the batch, if it is not among the unclaimed.
    pub ended: Option<Outcome>,
    /// That end has a record of its own.
    pub is_end_logged: bool,
    /// The batch is the first to show that the log's first turn has no prompt.
    pub lacks_first_prompt: bool,
    pub unsupported: Option<String>,
}

impl Log {
    pub(crate) fn new(place: SessionFolder, now: Time) -> Self {
        Self {
            place,
            owner: None,
            attachment: now,
            reading: Reading::Starting,
            retries: 0,
            cursor: None,
            counter: Counter::default(),
            unclaimed: Vec::new(),
            has_turns: false,
            born: None,
            modified: Time::default(),
            active: Time::default(),
            saved: None,
            cwd: None,
            child: None,
            version: None,
            parents: Vec::new(),
            malformed: 0,
            first_read: None,
            last_turn: None,
            lacks_first_prompt: false,
            lacks_last_end: false,
        }
    }

    /// Forgets what was read, to read the tail again under a new attachment.
    pub(crate) fn restart(&mut self, now: Time) {
        *self = Self {
            owner: self.owner.take(),
            retries: self.retries,
            ..Self::new(self.place.clone(), now.max(self.attachment + 1))
        };
    }

    pub(crate) fn follow(&self, session: &SessionId) -> Option<Request> {
        let start = self.cursor.clone().map_or(Start::Tail, Start::At);
        let (place, session) = (self.place.clone(), session.clone());
        (!self.is_lost()).then_some(Request::Follow { place, session, attachment: self.attachment, start })
    }

    pub(crate) fn is_lost(&self) -> bool {
        matches!(self.reading, Reading::Lost { .. })
    }

    /// More than bookkeeping has been read.
    pub(crate) fn has_content(&self) -> bool {
        self.has_turns || self.child.is_some()
    }

    pub(crate) fn born_since(&self, time: Time) -> bool {
        self.born.is_some_and(|born| born >= time - FILE_CLOCK_LAG)
    }

    /// It was first read so soon after its birth that the processes which ran then had to be there still.
    pub(crate) fn was_read_at_birth(&self) -> bool {
        self.first_read.zip(self.born).is_some_and(|(read, born)| read.at - born <= WINDOW)
    }

    /// It changed while an agent that entered it at `since` was there, and was not read until some time later.
    pub(crate) fn was_changed_unread(&self, since: Time) -> bool {
        let Some(read) = self.first_read else { return false };
        // A birth is dated after the last write only where the wall clock has jumped.
        let entered = self.born.map_or(since, |born| born.min(read.modified).max(since));
        read.modified >= since - FILE_CLOCK_LAG && read.at - entered > EARLY
    }

    /// False for an answer to an earlier attachment, and for one that repeats what was read.
    pub(crate) fn expects(&self, batch: &Batch) -> bool {
        let offset = self.cursor.as_ref().map_or(0, |cursor| cursor.offset);
        batch.attachment == self.attachment && batch.from >= offset && !self.is_lost()
    }

    pub(crate) fn take(&mut self, batch: Batch, now: Time) -> News {
        let backlog = self.cursor.is_none();
        // A tail that starts in mid-file has passed over earlier turns.
        self.has_turns |= backlog && batch.from > 0;
        if self.reading == Reading::Starting {
            self.reading = Reading::Following;
        }
        self.cursor = batch.cursor;
        self.born = self.born.or(batch.born);
        self.modified = batch.modified.min(now);
        if self.first_read.is_none() && self.born.is_some() {
            self.first_read = Some(FirstRead { at: now, modified: self.modified });
        }
        self.saved = batch.saved.map(|saved| saved.min(now));
        self.malformed = self.malformed.saturating_add(batch.malformed);

        let mut news = News::default();
        let lacked_first_prompt = self.lacks_first_prompt;
        for fact in batch.facts {
            match fact {
                Fact::Header { cwd, child, version } => {
                    self.version = version.or(self.version.take());
                    self.cwd = self.cwd.take().or(cwd);
                    self.child.get_or_insert(child);
                }
                Fact::Unsupported { version } => news.unsupported = Some(version),
                fact => {
                    // An unreadable stretch of history does not matter if the present is readable.
                    news.unsupported.take_if(|_| backlog);
                    // An end without a start answers no prompt: the start may be in an unknown format.
                    if self.counter.is_open() || !matches!(fact, Fact::End(_) | Fact::Progress | Fact::Answered) {
                        self.active = self.modified;
                    }
                    let is_output = matches!(fact, Fact::Progress | Fact::Answered);
                    let is_end = matches!(fact, Fact::End(_));
                    let is_answer = fact != Fact::End(Outcome::Interrupted);
                    self.lacks_last_end &= !is_end;
                    self.counter.push(fact, |edge| {
                        Landmark::follow(&mut self.last_turn, &edge, !self.has_turns, is_end);
                        match (edge, self.unclaimed.last_mut()) {
                            (Edge::Ended(outcome), Some(turn)) => {
                                turn.outcome = Some(outcome);
                                turn.lacks_end = !is_end && outcome == Outcome::Interrupted;
                            }
                            (Edge::Ended(outcome), None) => {
                                news.ended = Some(outcome);
                                news.is_end_logged = is_end;
                            }
                            (Edge::Said(prompt), Some(turn)) => turn.prompt = prompt,
                            (Edge::Said(_), None) => {}
                            (Edge::Began(prompt), _) => {
                                let first = !std::mem::replace(&mut self.has_turns, true);
                                self.unclaimed.push(SeenTurn {
                                    prompt,
                                    at: self.modified,
                                    dated: batch.live,
                                    backlog,
                                    born: self.born.filter(|_| first),
                                    outcome: None,
                                    lacks_end: false,
                                });
                            }
                        }
                    });
                    let has_ended_unprompted = is_end && self.last_turn.as_ref().is_some_and(Landmark::is_bare_first);
                    self.lacks_first_prompt |= is_output && !self.has_turns || is_answer && has_ended_unprompted;
                }
            }
        }
        news.lacks_first_prompt = self.lacks_first_prompt && !lacked_first_prompt;
        news
    }
}
