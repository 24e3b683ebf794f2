//! The state as it is stored, in a journal's baseline and in a corpus's header.
//!
//! Users' journals must open in every later release, so these names are fixed, as are those in `pane::stored` and
//! `run::stored`. A small part that stores itself keeps its stored names with `#[serde(rename)]`.
//! `replay/tests/golden` has a state of each version, and a test fails if any value in one is lost.
//!
//! To add a field, give it a default. Any other change needs a new version, and a migration from the earlier ones.

use std::borrow::Cow;
use std::collections::VecDeque;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::daemon_times::DaemonTimes;
use super::folder_watch::FolderWatch;
use super::followed_log::FollowedLog;
use super::forgotten_holders::ForgottenHolders;
use super::loan_map::LoanMap;
use super::outbox::Outbox;
use super::pane::Pane;
use super::released_sessions::ReleasedSessions;
use super::root::State;
use super::snapshot_proofs::SnapshotProofs;
use super::timer_queue::TimerQueue;
use crate::links::Links;
use crate::model::filing::{Filing, Stamp};
use crate::model::ledger::Fields;
use crate::model::{Millis, PaneName, SessionFolder, SessionId, Time};

/// Version 1 has no `version` key. Version 2 adds fields to it, and ignores two flags that no rule needs.
pub const STATE_VERSION: u32 = 2;

/// It borrows the large parts, so that storing the state does not copy it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredState<'a> {
    version: Option<u32>,
    now: Time,
    decided: u64,
    panes: Cow<'a, LoanMap<PaneName, Pane>>,
    logs: Cow<'a, LoanMap<SessionId, FollowedLog>>,
    /// A list of pairs, because a JSON key must be a string.
    places: Vec<(SessionFolder, FolderWatch)>,
    forgotten: Cow<'a, ForgottenHolders>,
    released: Cow<'a, ReleasedSessions>,
    #[serde(skip_serializing_if = "SnapshotProofs::is_empty")]
    snapshot_proofs: Cow<'a, SnapshotProofs>,
    last_outage: Time,
    last_start: Time,
    watched_until: Time,
    has_just_ticked: bool,
    was_stopped_cleanly: bool,
    records_damaged_at: Time,
    looked_at_keyless_panes: Time,
    links: Cow<'a, Links>,
    ledger: Cow<'a, [Fields]>,
    unfiled: Cow<'a, VecDeque<(Stamp, Filing)>>,
    filings: u64,
    warned: Cow<'a, [String]>,
    timers: Cow<'a, TimerQueue>,
    park_after: Option<Millis>,
}

impl<'a> From<&'a State> for StoredState<'a> {
    fn from(state: &'a State) -> Self {
        Self {
            version: Some(STATE_VERSION),
            now: state.now,
            decided: state.decided,
            panes: Cow::Borrowed(&state.panes),
            logs: Cow::Borrowed(&state.logs),
            places: state.folders.clone().into_iter().collect(),
            forgotten: Cow::Borrowed(&state.forgotten),
            released: Cow::Borrowed(&state.released),
            snapshot_proofs: Cow::Borrowed(&state.snapshot_proofs),
            last_outage: state.daemon.last_outage,
            last_start: state.daemon.last_start,
            watched_until: state.daemon.watched_until,
            has_just_ticked: state.daemon.has_just_ticked,
            was_stopped_cleanly: state.daemon.was_stopped_cleanly,
            records_damaged_at: state.daemon.records_damaged_at,
            looked_at_keyless_panes: state.looked_at_keyless_panes,
            links: Cow::Borrowed(&state.links),
            ledger: Cow::Borrowed(&state.ledger_lines),
            unfiled: Cow::Borrowed(&state.outbox.waiting),
            filings: state.outbox.last_number,
            warned: Cow::Borrowed(&state.warned),
            timers: Cow::Borrowed(&state.timers),
            park_after: state.park_after,
        }
    }
}

impl From<StoredState<'_>> for State {
    fn from(stored: StoredState) -> Self {
        Self {
            panes: stored.panes.into_owned(),
            logs: stored.logs.into_owned(),
            folders: stored.places.into_iter().collect(),
            forgotten: stored.forgotten.into_owned(),
            released: stored.released.into_owned(),
            snapshot_proofs: stored.snapshot_proofs.into_owned(),
            daemon: DaemonTimes {
                last_outage: stored.last_outage,
                last_start: stored.last_start,
                watched_until: stored.watched_until,
                has_just_ticked: stored.has_just_ticked,
                was_stopped_cleanly: stored.was_stopped_cleanly,
                records_damaged_at: stored.records_damaged_at,
            },
            links: stored.links.into_owned(),
            outbox: Outbox { waiting: stored.unfiled.into_owned(), last_number: stored.filings },
            timers: stored.timers.into_owned(),
            now: stored.now,
            decided: stored.decided,
            looked_at_keyless_panes: stored.looked_at_keyless_panes,
            ledger_lines: stored.ledger.into_owned(),
            warned: stored.warned.into_owned(),
            park_after: stored.park_after,
        }
    }
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredState::from(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for State {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = StoredState::deserialize(deserializer)?;
        if let Some(version) = stored.version
            && version > STATE_VERSION
        {
            return Err(de::Error::custom(format_args!(
                "the state has version {version}, and this paneward reads up to {STATE_VERSION}; upgrade paneward"
            )));
        }
        Ok(stored.into())
    }
}
