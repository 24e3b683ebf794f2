//! Counting a conversation's messages again and again, reading only what was appended where that is enough.

use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;

use paneward_engine::agents::{self, Store};
use paneward_engine::formats::transcript::Examiner;
use paneward_engine::{Messages, SessionFolder, SessionId};

use super::Transcript;
use super::examination::Examined;
use crate::stores::files::{self, Search};
use crate::{Error, StateDir};

/// A larger transcript is not counted, so its pane is `UNPROVEN`.
const MAX_COUNTED_BYTES: u64 = 1 << 30;
/// A smaller one is read again, which is cheaper than keeping its outline.
const MIN_KEPT_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(crate) struct MessageCounter {
    /// With the inode that it has read.
    kept: Option<(u64, Examiner)>,
}

impl Transcript {
    /// `None` if its agent has stored nothing under that id.
    pub(crate) fn in_place(place: &SessionFolder, session: &SessionId) -> Option<Self> {
        Self::anywhere(place, session).filter(|it| it.path().exists())
    }

    pub(super) fn anywhere(place: &SessionFolder, session: &SessionId) -> Option<Self> {
        let profile = agents::profile(place.agent)?;
        let entry = match profile.store() {
            Store::Files(layout) => files::locate(layout, place, session, Search::Nearby)
                .pop()
                .or_else(|| files::locate(layout, place, session, Search::Everywhere).pop())?,
            Store::Database(_) => place.home.path().to_owned(),
        };
        Some(Self::new(place.agent, profile, &entry, Some(session.clone())))
    }

    pub(crate) fn with_rewound(&self, state: &StateDir, messages: Messages) -> Messages {
        Messages { set_aside: messages.set_aside + self.rewound_messages(state), ..messages }
    }
}

impl MessageCounter {
    pub(crate) fn count(&mut self, state: &StateDir, place: &SessionFolder, session: &SessionId) -> Option<Messages> {
        let Some(transcript) = Transcript::in_place(place, session) else { return Some(Messages::default()) };
        let file = transcript
            .path()
            .metadata()
            .ok()
            .filter(|file| file.len() <= MAX_COUNTED_BYTES || transcript.layout().is_none())?;
        let is_appended_to = transcript.layout().is_some()
            && transcript.files.history.is_none()
            && !files::is_compressed(transcript.path());
        let examiner = if is_appended_to && file.len() >= MIN_KEPT_BYTES {
            let kept =
                self.kept.take().filter(|(inode, examiner)| *inode == file.ino() && examiner.fed() <= file.len());
            match kept {
                Some((_, examiner)) => read_on(&transcript, examiner),
                None => read_on(&transcript, transcript.new_examiner().ok()?),
            }
        } else {
            transcript.read(u64::MAX)
        };
        let found = transcript.conclude(examiner.ok()?).ok()?;
        self.kept = Some((file.ino(), found.examiner)).filter(|_| is_appended_to && file.len() >= MIN_KEPT_BYTES);
        Some(transcript.with_rewound(state, found.diagnosis.messages))
    }
}

fn read_on(transcript: &Transcript, examiner: Examiner) -> Result<Examiner, Error> {
    let mut examined = Examined(examiner);
    let mut attempt = || {
        let mut file = paneward_support::files::open_regular(transcript.path())?;
        file.seek(SeekFrom::Start(examined.0.fed()))?;
        io::copy(&mut io::BufReader::with_capacity(crate::stores::CHUNK_BYTES, file), &mut examined)
    };
    attempt().map_err(Error::io(format!("read {}", transcript.path())))?;
    Ok(examined.0)
}
