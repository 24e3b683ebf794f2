//! What is known of one followed log.

use serde::{Deserialize, Serialize};

use crate::formats::turns::Counter;
use crate::model::{
    Cursor, Location, LogView, Millis, Outcome, PaneName, Prompt, Request, SessionFolder, SessionId, SessionStat,
    Start, Time,
};
use crate::state::landmark::Landmark;
use crate::state::score::Score;
use crate::state::tolerances::{EARLY, FILE_CLOCK_LAG, WINDOW};

/// Of a candidate's turns, only this many of the latest are kept.
const MAX_UNCLAIMED_TURNS: usize = 64;
/// The wait before each attempt to follow a lost log again.
const REATTACH_AFTER: [Millis; 3] = [250, 1_000, 3_000];

/// A turn that has been read in a log, and that no pane has announced yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct SeenTurn {
    pub prompt: Prompt,
    /// The turn began no later than this.
    pub at: Time,
    /// The turn was read as it was written, so it began at `at`, give or take a notification's delay.
    #[serde(rename = "dated")]
    pub is_dated: bool,
    /// The turn was already there when the log was first read.
    #[serde(rename = "backlog")]
    pub is_backlog: bool,
    /// The session's birth, if this is its first turn.
    pub born: Option<Time>,
    pub outcome: Option<Outcome>,
    /// The next turn began without a record of this one's end.
    #[serde(default)]
    pub lacks_end: bool,
    /// The turn does not follow the one before it in the log.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_branch: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reading {
    /// The log's tail has been asked for, and has not come yet.
    Starting,
    /// The log is followed from its end, so what came before is unknown.
    FromEnd,
    Following,
    /// The log is not followed. `retry` is `None` once the attempts are used up.
    Lost {
        retry: Option<Time>,
    },
}

/// When anything of a session was first found on disk, and when that had last been written.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct FirstRead {
    pub at: Time,
    pub modified: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct FollowedLog {
    #[serde(rename = "place")]
    folder: SessionFolder,
    owner: Option<PaneName>,
    /// Identifies the latest request to follow the log.
    pub(super) attachment: Time,
    pub(super) reading: Reading,
    /// Attempts to follow the log again since it was last read well.
    retries: u8,
    pub(super) cursor: Option<Cursor>,
    pub(super) counter: Counter,
    pub(super) unclaimed: Vec<SeenTurn>,
    pub(super) has_turns: bool,
    pub(super) born: Option<Time>,
    pub(super) modified: Time,
    pub(super) active: Time,
    pub(super) saved: Option<Time>,
    pub(super) cwd: Option<Location>,
    /// Whether the session is a sub-agent's. `None` until its header has been read.
    #[serde(rename = "child")]
    pub(super) is_child: Option<bool>,
    #[serde(rename = "version")]
    pub(super) agent_version: Option<String>,
    #[serde(default, rename = "parents")]
    possible_creators: Vec<PaneName>,
    #[serde(default)]
    ended_runs_score: Score,
    pub(super) malformed: u64,
    #[serde(default)]
    pub(super) first_read: Option<FirstRead>,
    #[serde(default)]
    pub(super) last_turn: Option<Landmark>,
    #[serde(default)]
    pub(super) lacks_first_prompt: bool,
    /// The latest turn was ended because its pane ended, and no record has shown its end since.
    #[serde(default)]
    pub(super) lacks_last_end: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_next_turn_branch: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) changed_after_record: Option<Time>,
    /// At the first read, the files' time was not that of the last record.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) has_write_after_record: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) had_turns_at_first_read: bool,
}

/// Following the log.
impl FollowedLog {
    pub(crate) fn new(folder: SessionFolder, now: Time) -> Self {
        Self {
            folder,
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
            is_child: None,
            agent_version: None,
            possible_creators: Vec::new(),
            ended_runs_score: Score::default(),
            malformed: 0,
            first_read: None,
            last_turn: None,
            lacks_first_prompt: false,
            lacks_last_end: false,
            is_next_turn_branch: false,
            changed_after_record: None,
            has_write_after_record: false,
            had_turns_at_first_read: false,
        }
    }

    /// A log that has turned up in a watched folder.
    pub(crate) fn candidate(
        folder: SessionFolder,
        stat: &SessionStat,
        possible_creators: Vec<PaneName>,
        now: Time,
    ) -> Self {
        Self { born: stat.born, modified: stat.modified, possible_creators, ..Self::new(folder, now) }
    }

    /// Follows only what is written from now on. The log is assumed to have turns.
    pub(crate) fn skip_to_end(&mut self, size: u64, now: Time) {
        self.cursor = Some(Cursor { offset: size, inode: None, mark: None });
        self.reading = Reading::FromEnd;
        self.has_turns = true;
        self.first_read = Some(FirstRead { at: now, modified: self.modified });
    }

    /// Forgets what was read, to read the tail again under a new attachment.
    pub(crate) fn restart(&mut self, now: Time) {
        let fresh = Self::new(self.folder.clone(), now.max(self.attachment + 1));
        *self = Self { owner: self.owner.take(), retries: self.retries, ..fresh };
    }

    /// The request that has a driver follow the log from where it was left. `None` while the log is lost.
    pub(crate) fn follow_request(&self, session: &SessionId) -> Option<Request> {
        if self.is_lost() {
            return None;
        }
        let start = match &self.cursor {
            Some(cursor) => Start::At(cursor.clone()),
            None => Start::Tail,
        };
        Some(Request::Follow {
            place: self.folder.clone(),
            session: session.clone(),
            attachment: self.attachment,
            start,
        })
    }

    pub(crate) fn reading(&self) -> Reading {
        self.reading
    }

    pub(crate) fn is_lost(&self) -> bool {
        matches!(self.reading, Reading::Lost { .. })
    }

    /// Whether an answer with this attachment is for the request that is in force.
    pub(crate) fn is_attached_as(&self, attachment: Time) -> bool {
        self.attachment == attachment && !self.is_lost()
    }

    /// Stops following the log, and plans the next attempt if any is left.
    pub(crate) fn note_lost(&mut self, now: Time) {
        let retry = REATTACH_AFTER.get(usize::from(self.retries)).map(|delay| now + *delay);
        self.reading = Reading::Lost { retry };
        self.retries = self.retries.saturating_add(1);
        self.unclaimed.clear();
    }

    /// Starts the attempts over, if they were used up.
    pub(crate) fn renew_retries(&mut self, now: Time) {
        if self.reading == (Reading::Lost { retry: None }) {
            self.reading = Reading::Lost { retry: Some(now + REATTACH_AFTER[0]) };
            self.retries = 1;
        }
    }

    pub(crate) fn retry_due(&self) -> Option<Time> {
        match self.reading {
            Reading::Lost { retry } => retry,
            Reading::Starting | Reading::FromEnd | Reading::Following => None,
        }
    }

    /// Whether the log was lost, and has just been read anew.
    pub(crate) fn is_reattached(&self) -> bool {
        self.retries > 0 && self.cursor.is_some()
    }

    pub(crate) fn note_good_read(&mut self) {
        self.retries = 0;
    }

    /// How far the log has been read. `None` while it does not exist.
    pub(crate) fn cursor(&self) -> Option<&Cursor> {
        self.cursor.as_ref()
    }

    pub(crate) fn view(&self) -> LogView {
        LogView { bytes_read: self.cursor.as_ref().map(|cursor| cursor.offset), malformed: self.malformed }
    }
}

/// Whose log it is.
impl FollowedLog {
    pub(crate) fn folder(&self) -> &SessionFolder {
        &self.folder
    }

    /// The running pane that is bound to the session.
    pub(crate) fn owner(&self) -> Option<&PaneName> {
        self.owner.as_ref()
    }

    pub(crate) fn set_owner(&mut self, pane: &PaneName) {
        self.owner = Some(pane.clone());
    }

    pub(in crate::state) fn rename_pane(&mut self, from: &PaneName, to: &PaneName) {
        for name in self.owner.iter_mut().chain(&mut self.possible_creators).filter(|name| *name == from) {
            *name = to.clone();
        }
    }

    pub(crate) fn take_owner(&mut self) -> Option<PaneName> {
        self.owner.take()
    }

    /// The panes that had no sure session when this one was born. Empty if an agent outside any pane ran there too.
    pub(crate) fn possible_creators(&self) -> &[PaneName] {
        &self.possible_creators
    }

    /// The best score for this session of any run that ended while it was still looking for its own.
    pub(crate) fn ended_runs_score(&self) -> Score {
        self.ended_runs_score
    }

    pub(crate) fn note_score_of_ended_run(&mut self, score: Score) {
        self.ended_runs_score = self.ended_runs_score.max(score);
    }

    /// The working directory that the log's header names.
    pub(crate) fn cwd(&self) -> Option<&Location> {
        self.cwd.as_ref()
    }

    pub(crate) fn is_sub_agents(&self) -> bool {
        self.is_child == Some(true)
    }

    pub(crate) fn agent_version(&self) -> Option<&str> {
        self.agent_version.as_deref()
    }
}

/// When the log was written.
impl FollowedLog {
    pub(crate) fn born(&self) -> Option<Time> {
        self.born
    }

    pub(crate) fn born_since(&self, time: Time) -> bool {
        self.born.is_some_and(|born| born >= time - FILE_CLOCK_LAG)
    }

    /// The last write of any record.
    pub(crate) fn modified(&self) -> Time {
        self.modified
    }

    /// The last write of a record that belongs to a turn.
    pub(crate) fn active(&self) -> Time {
        self.active
    }

    /// When the history that a resume would load was last saved, if there is any.
    pub(crate) fn saved(&self) -> Option<Time> {
        self.saved
    }

    pub(crate) fn first_read_at(&self) -> Option<Time> {
        Some(self.first_read?.at)
    }

    /// Whether the log was first read so soon after its birth that the process which made it had to be running still.
    pub(crate) fn was_read_at_birth(&self) -> bool {
        match (self.first_read, self.born) {
            (Some(read), Some(born)) => read.at - born <= WINDOW,
            _ => false,
        }
    }

    /// The time of the last record at the first read, if something other than a record had been written since.
    pub(crate) fn changed_after_record(&self) -> Option<Time> {
        self.changed_after_record
    }

    /// Whether the first read found the files to be later than their last record, if only as late as a buffer is written.
    pub(crate) fn has_write_after_record(&self) -> bool {
        self.has_write_after_record
    }

    /// For how long records that were written after `since` may have lain unread before the first read.
    pub(crate) fn unread_for(&self, since: Time) -> Millis {
        let Some(read) = self.first_read else { return 0 };
        if !self.had_turns_at_first_read || read.modified < since - FILE_CLOCK_LAG {
            return 0;
        }
        match self.born {
            Some(born) if self.born_since(since) => read.at - born.min(read.modified),
            _ => read.at - read.modified,
        }
    }

    /// Whether the log changed after an agent entered it at `since`, and was not read until some time later.
    pub(crate) fn was_changed_unread(&self, since: Time) -> bool {
        let Some(read) = self.first_read else { return false };
        let entered = match self.born {
            // A birth is dated after the last write only where the wall clock has jumped.
            Some(born) => born.min(read.modified).max(since),
            None => since,
        };
        read.modified >= since - FILE_CLOCK_LAG && read.at - entered > EARLY
    }
}

/// The log's turns.
impl FollowedLog {
    pub(crate) fn has_header(&self) -> bool {
        self.is_child.is_some()
    }

    pub(crate) fn has_turns(&self) -> bool {
        self.has_turns
    }

    /// Whether more than the agent's bookkeeping has been read.
    pub(crate) fn has_content(&self) -> bool {
        self.has_turns || self.has_header()
    }

    /// Whether the model's first output comes before any prompt, which shows that the log's start was cut off.
    pub(crate) fn lacks_first_prompt(&self) -> bool {
        self.lacks_first_prompt
    }

    pub(crate) fn counter(&self) -> &Counter {
        &self.counter
    }

    /// Whether no record has shown the end of the latest turn.
    pub(crate) fn may_be_in_turn(&self) -> bool {
        self.counter.is_open() || self.lacks_last_end
    }

    /// Ends the open turn although no record does, and returns its outcome.
    pub(crate) fn end_open_turn(&mut self) -> Option<Outcome> {
        self.counter.cut_off()
    }

    /// Like [`Self::end_open_turn`], because the agent has ended or left. Another process may still be running the
    /// turn.
    pub(crate) fn cut_off_open_turn(&mut self) -> Option<Outcome> {
        let outcome = self.counter.cut_off();
        self.lacks_last_end |= outcome == Some(Outcome::Interrupted);
        outcome
    }

    /// The turns that no pane has announced, oldest first.
    pub(crate) fn unclaimed(&self) -> &[SeenTurn] {
        &self.unclaimed
    }

    /// Removes and returns the oldest `count` unclaimed turns.
    pub(crate) fn take_unclaimed(&mut self, count: usize) -> Vec<SeenTurn> {
        self.unclaimed.drain(..count).collect()
    }

    /// Keeps a candidate's list of turns within its limit.
    pub(crate) fn forget_old_turns(&mut self) {
        let excess = self.unclaimed.len().saturating_sub(MAX_UNCLAIMED_TURNS);
        self.unclaimed.drain(..excess);
    }

    /// Until when the report of the Enter that started the first turn may be on its way.
    pub(crate) fn first_key_due(&self) -> Option<Time> {
        Some(self.unclaimed.first()?.born? + EARLY)
    }

    /// Until when the latest turn waits for the record with its prompt.
    pub(crate) fn prompt_record_due(&self) -> Option<Time> {
        let turn = self.unclaimed.last()?;
        self.counter.awaits_prompt().then_some(turn.at + EARLY)
    }

    pub(crate) fn last_turn(&self) -> Option<&Landmark> {
        self.last_turn.as_ref()
    }

    /// Whether the log still has this turn. `None` if the unclaimed turns do not reach back far enough to tell.
    pub(in crate::state) fn has_landmark(&self, landmark: &Landmark) -> Option<bool> {
        let has_whole_tail = match self.unclaimed.first() {
            Some(turn) => turn.is_backlog,
            None => !self.has_turns,
        };
        if !has_whole_tail {
            return None;
        }
        // The same text may have been typed again, so the turn must not be later than it was. It may be earlier,
        // because a repair may drop other turns.
        let reach = match landmark.turns_so_far() {
            Some(turns) if self.is_every_turn_unclaimed() => turns,
            _ => usize::MAX,
        };
        Some(self.unclaimed.iter().take(reach).any(|turn| landmark.matches(&turn.prompt, turn.outcome)))
    }

    /// Whether the log was read from its start, and none of its turns has been announced.
    pub(crate) fn is_every_turn_unclaimed(&self) -> bool {
        self.last_turn.as_ref().and_then(Landmark::turns_so_far) == Some(self.unclaimed.len())
    }

    /// How many unclaimed turns there are up to and including this one. Only the first `limit` are looked at.
    pub(crate) fn count_turns_up_to(&self, landmark: &Landmark, limit: usize) -> Option<usize> {
        // The same text may have been typed again since, so a known position limits the search too.
        let limit = match landmark.turns_so_far() {
            Some(turns) if self.is_every_turn_unclaimed() => turns.min(limit),
            _ => limit,
        };
        let turns = &self.unclaimed[..limit.min(self.unclaimed.len())];
        Some(turns.iter().rposition(|turn| landmark.matches(&turn.prompt, turn.outcome))? + 1)
    }

    /// Whether the log has a turn at the landmark's position or after it. A rewind alone would have left none there.
    pub(in crate::state) fn has_turn_in_place_of(&self, landmark: &Landmark) -> bool {
        let last_position = self.last_turn.as_ref().and_then(Landmark::position);
        landmark.position().is_some() && last_position >= landmark.position()
    }
}
