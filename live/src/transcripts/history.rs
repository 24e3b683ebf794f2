//! A transcript's messages as a chain of digests, which proves them by their content.

use paneward_engine::Messages;
use paneward_engine::formats::transcript::{Chain, Diagnosis, Examiner, Revision};
use rusqlite::Connection;

use super::transcript::Transcript;
use crate::Error;

/// What a stored session holds.
#[derive(Clone, Default)]
pub(crate) struct History {
    pub diagnosis: Diagnosis,
    pub chain: Chain,
    pub revision: Revision,
}

impl History {
    pub(crate) fn messages(&self) -> Messages {
        self.diagnosis.messages
    }
}

impl Transcript {
    /// Reads the whole transcript, and what it inherits.
    pub(crate) fn history(&self) -> Result<History, Error> {
        self.history_from(self.read_into(Examiner::with_digests(self.repair()?))?)
    }

    /// The session's rows, as this connection sees them.
    pub(crate) fn history_in(&self, connection: &Connection) -> Result<History, Error> {
        let mut examiner = Examiner::with_digests(self.repair()?);
        self.examine_rows(connection, &mut examiner).map_err(Error::database(&self.entry))?;
        self.history_from(examiner)
    }

    /// `examiner` keeps digests, and has read the transcript to its end.
    fn history_from(&self, mut examiner: Examiner) -> Result<History, Error> {
        let digests = examiner.take_digests();
        let diagnosis = self.finish_examination(examiner)?.diagnosis;
        let revision = Revision::new(&diagnosis, &digests);
        let mut chain = self.inherited_chain(diagnosis.base.as_ref());
        chain.extend(digests);
        chain.set_revisions(diagnosis.revisions);
        Ok(History { diagnosis, chain, revision })
    }
}
