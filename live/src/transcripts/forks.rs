//! Transcripts that continue other files.
//!
//! A *fork* is a file whose header says "start with the first N bytes of that file", and that file is its *base*. An
//! agent makes a fork for a new session, or for a further *part* of the same session when the user goes back a turn.

use std::ops::ControlFlow;

use paneward_engine::formats::transcript::{Base, Chain, Diagnosis, Examiner};

use super::transcript::Transcript;
use crate::Error;
use crate::stores::files;

/// A longer chain of bases is taken to be a loop.
const MAX_BASES: usize = 256;

/// What a fork has from its base.
pub(super) struct Inheritance {
    base: Option<Transcript>,
    /// That of the inherited bytes. `None` if they cannot all be read.
    diagnosis: Option<Diagnosis>,
    /// How many messages the base has after those bytes, if it is of the same session.
    rewound: u64,
}

impl Inheritance {
    pub(super) fn add_to(&self, diagnosis: &mut Diagnosis) {
        diagnosis.inherit(self.diagnosis.as_ref(), self.rewound);
    }
}

/// A file that a transcript continues.
pub(crate) struct Ancestor {
    pub file: Transcript,
    /// `None` for a part of the same session.
    pub inherited_bytes: Option<u64>,
}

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

    pub(crate) fn is_earlier_part_than(&self, other: &Self) -> bool {
        self.part() < other.part()
    }

    /// Adds what the transcript inherits to its diagnosis, and returns its base if that is found.
    pub(super) fn inherit_from_base(&self, diagnosis: &mut Diagnosis) -> Option<Self> {
        let inheritance = self.inheritance(diagnosis.base.as_ref()?)?;
        inheritance.add_to(diagnosis);
        inheritance.base
    }

    /// `None` for a copy that lies outside a home, and so has no base to find.
    pub(super) fn inheritance(&self, base: &Base) -> Option<Inheritance> {
        self.inheritance_within(base, MAX_BASES)
    }

    fn inheritance_within(&self, Base { id, length, .. }: &Base, bases_left: usize) -> Option<Inheritance> {
        self.home()?;
        let base = if bases_left > 0 { self.find_file(id.as_str()) } else { None };
        let Some((file, mut diagnosis)) = base.as_ref().and_then(|file| Some((file, file.diagnose_first(*length)?)))
        else {
            return Some(Inheritance { base, diagnosis: None, rewound: 0 });
        };
        let rewound = if file.session == self.session { file.messages_after(&diagnosis) } else { 0 };
        if let Some(further) = diagnosis.base.as_ref().and_then(|base| file.inheritance_within(base, bases_left - 1)) {
            further.add_to(&mut diagnosis);
        }
        Some(Inheritance { base, diagnosis: Some(diagnosis), rewound })
    }

    /// The files whose messages come before this one's, the earliest first. `base` is the one that its header names.
    ///
    /// The session's own earlier parts count whole, since the user has gone back past their later turns on purpose.
    pub(crate) fn ancestors(&self, base: Option<&Base>) -> Vec<Ancestor> {
        let parts = self.earlier_parts();
        let mut next = match parts.first() {
            Some(first) => first.base_in_header(),
            None => base.cloned(),
        };
        let mut ancestors = Vec::new();
        while ancestors.len() < MAX_BASES
            && let Some(Base { id, length, .. }) = next
            && let Some(file) = self.find_file(id.as_str())
        {
            next = file.base_in_header();
            ancestors.push(Ancestor { file, inherited_bytes: Some(length) });
        }
        ancestors.reverse();
        ancestors.extend(parts.into_iter().map(|file| Ancestor { file, inherited_bytes: None }));
        ancestors
    }

    /// The chain of the messages of the [`Self::ancestors`]. One that cannot be read adds none, and so shows as a loss.
    pub(crate) fn inherited_chain(&self, base: Option<&Base>) -> Chain {
        let mut chain = Chain::default();
        for Ancestor { file, inherited_bytes } in self.ancestors(base) {
            if let Ok(repair) = file.repair()
                && let Ok(mut examiner) =
                    file.read_first(inherited_bytes.unwrap_or(u64::MAX), Examiner::with_digests(repair))
            {
                chain.extend(examiner.take_digests());
            }
        }
        chain
    }

    /// The diagnosis of the file's first `length` bytes. `None` if they cannot all be read, which makes a missing base.
    fn diagnose_first(&self, length: u64) -> Option<Diagnosis> {
        let examiner = self.read_first(length, self.new_examiner().ok()?).ok()?;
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
    pub(crate) fn base_in_header(&self) -> Option<Base> {
        // Only an agent that has a screen index makes forks.
        self.layout()?.screen_index()?;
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
        self.earlier_parts().iter().map(|part| Ok(part.turn_starts()?.len())).sum()
    }

    pub(crate) fn earlier_parts(&self) -> Vec<Self> {
        let Some(session) = self.session.as_ref().filter(|_| self.part().is_some_and(|part| !part.is_empty())) else {
            return Vec::new();
        };
        let mut parts = self.other_files(session.as_str());
        parts.retain(|other| other.part() < self.part());
        parts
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
