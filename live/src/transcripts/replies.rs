//! Reading a turn's reply from the agent's own store.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use camino::Utf8Path;
use paneward_engine::json::{Lines, Tape};
use paneward_engine::transcript::Replies;
use paneward_engine::{PaneView, Place};
use paneward_replay::Chunk;

use super::Transcript;
use crate::stores::CHUNK_BYTES;

/// The prompt is sought this far back from a log's end.
const WINDOWS: [u64; 3] = [1 << 20, 32 << 20, 1 << 30];
/// An agent may store its reply a moment after its turn's end.
const STORED_WITHIN: Duration = Duration::from_secs(2);

impl Transcript {
    /// The conversation that a pane holds.
    pub fn of_pane(pane: &PaneView) -> Option<Self> {
        Self::anywhere(&Place::of(pane.agent, pane.home.as_ref()?, &pane.cwd)?, pane.session.as_ref()?)
    }

    /// The last message of the model's after the latest such prompt. `is_due` says that there should be one.
    pub fn reply_to(&self, prompt: &str, is_due: bool) -> Option<String> {
        let started = Instant::now();
        loop {
            let is_last_try = !is_due || started.elapsed() > STORED_WITHIN;
            let mut reply = self.reply_in(&self.files.log, prompt);
            if is_last_try && is_due {
                reply = reply.or_else(|| self.reply_in(self.files.history.as_ref()?, prompt));
            }
            if reply.is_some() || is_last_try {
                return reply;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn reply_in(&self, path: &Utf8Path, prompt: &str) -> Option<String> {
        if self.layout().is_none() {
            let mut replies = Replies::new(prompt);
            let take = &mut |record: paneward_engine::json::Json| {
                replies.take(self.profile, record);
                false
            };
            self.each_record(u64::MAX, take).ok()?;
            return replies.finish()?;
        }
        let file = File::open(path).ok()?;
        let (length, mut buffer) = (file.metadata().ok()?.len(), Chunk::new(CHUNK_BYTES));
        let search = |window: u64| {
            let (mut lines, mut tape, mut replies) =
                (Lines::starting_at(length.saturating_sub(window)), Tape::new(6), Replies::new(prompt));
            tape.allows_nan = true;
            while let count @ 1.. = file.read_at(&mut buffer, lines.fed()).ok()? {
                lines.feed(&buffer[..count], &mut |line| {
                    line.content()
                        .and_then(|it| tape.parse(it))
                        .into_iter()
                        .for_each(|it| replies.take(self.profile, it))
                });
            }
            replies.finish()
        };
        WINDOWS.into_iter().find_map(search)?
    }
}
