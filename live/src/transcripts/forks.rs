//! Transcripts that continue other files.
//!
//! A *fork* is a file whose header says "start with the first N bytes of that file", and that file is its *base*. An
//! agent makes a fork for a new session, or for a further *part* of the same session when the user goes back a turn.

use std::ops::ControlFlow;

use paneward_engine::formats::transcript::{Base, Diagnosis};

use super::transcript::Transcript;
use crate::Error;
use crate::stores::files;

/// A longer chain of bases is taken to be a loop.
const MAX_BASES: usize = 256;

impl Transcript {
    /// The id by which forks and the screen's index know this file: that of its part, or else that of its session.
    pub(super) fn file_id(&self) -> Option<&str> {
        match self.part()? {
            "" => Some(self.session.as_ref()?.as_str()),
            part => Some(part),
        }
    }

    /// The key that orders the files of one session, which is empty for the first. `None` for a database.
    fn part(&self) -> Option<&str> {
        Some(self.layout()?.part(self.entry.file_name()?))
    }

    /// Adds what the transcript inherits to its diagnosis, and returns its base if that is found.
    pub(super) fn inherit_from_base(&self, diagnosis: &mut Diagnosis) -> Option<Self> {
        self.inherit(diagnosis, MAX_BASES)
    }

    fn inherit(&self, diagnosis: &mut Diagnosis, bases_left: usize) -> Option<Self> {
        let Base { id, length, .. } = diagnosis.base.clone()?;
        // A copy that lies outside a home has no base to find.
        self.home()?;
        let base = if bases_left > 0 { self.find_file(id.as_str()) } else { None };

        if let Some(base) = &base
            && let Some(mut inherited) = base.diagnose_first(length)
        {
            let rewound = if base.session == self.session { base.messages_after(&inherited) } else { 0 };
            base.inherit(&mut inherited, bases_left - 1);
            diagnosis.inherit(Some(&inherited), rewound);
        } else {
            diagnosis.inherit(None, 0);
        }
        base
    }

    /// The diagnosis of the file's first `length` bytes. `None` if they cannot all be read, which makes a missing base.
    fn diagnose_first(&self, length: u64) -> Option<Diagnosis> {
        let examiner = self.read_first(length).ok()?;
        if examiner.fed() != length {
            return None;
        }
        self.diagnose_alone(&examiner).ok()
    }

    /// How many messages this file has beyond its `start`. The user has gone back past those, so they are no loss.
    fn messages_after(&self, start: &Diagnosis) -> u64 {
        match self.read_all().and_then(|examiner| self.diagnose_alone(&examiner)) {
            Ok(whole) => whole.messages.held().saturating_sub(start.messages.held()),
            // Those messages then count as lost.
            Err(_) => 0,
        }
    }

    fn find_file(&self, file_id: &str) -> Option<Self> {
        // The id is most often a session's, which narrows the listing.
        for prefix in [file_id, ""] {
            let found = self.other_files(prefix).into_iter().find(|other| other.file_id() == Some(file_id));
            if found.is_some() {
                return found;
            }
        }
        None
    }

    /// A fork that inherits more than this file's first `length` bytes.
    pub(super) fn fork_beyond(&self, length: u64) -> Option<Self> {
        // Only an agent that has a screen index makes forks.
        self.layout()?.screen_index()?;
        let own_id = self.file_id()?;
        self.other_files("").into_iter().find(|other| match other.base_in_header() {
            Some(base) => base.id.as_str() == own_id && base.length > length,
            None => false,
        })
    }

    /// The base that the first line names. A file whose first line cannot be read does not open in any case.
    fn base_in_header(&self) -> Option<Base> {
        let mut examiner = self.new_examiner().ok()?;
        let mut feed_first_line = |chunk: &[u8]| match memchr::memchr(b'\n', chunk) {
            Some(newline) => {
                examiner.feed(&chunk[..=newline]);
                ControlFlow::Break(())
            }
            None => {
                examiner.feed(chunk);
                ControlFlow::Continue(())
            }
        };
        self.stream(&mut feed_first_line).ok()?;
        examiner.diagnose().ok()?.base
    }

    /// How many turns `paneward turns` lists from the session's earlier parts.
    pub(super) fn earlier_turns(&self) -> Result<usize, Error> {
        let Some(session) = &self.session else { return Ok(0) };
        if self.part().is_none_or(str::is_empty) {
            return Ok(0);
        }
        let mut turns = 0;
        for other in self.other_files(session.as_str()) {
            if other.part() < self.part() {
                turns += other.turn_starts()?.len();
            }
        }
        Ok(turns)
    }

    /// The other files of sessions whose id starts with `prefix`, in this transcript's home or else in its directory.
    fn other_files(&self, prefix: &str) -> Vec<Self> {
        let Some(layout) = self.layout() else { return Vec::new() };
        let folders = match (self.home(), self.entry.parent()) {
            (Some(home), _) => files::folders(layout, home, &mut files::log_unlistable),
            (None, Some(directory)) => vec![directory.to_owned()],
            (None, None) => Vec::new(),
        };
        let mut others = Vec::new();
        for (session, entries) in files::conversations(layout, &folders, prefix) {
            for entry in entries {
                if entry != self.entry {
                    others.push(Self::new(self.agent, self.profile, &entry, Some(session.clone())));
                }
            }
        }
        others
    }
}
