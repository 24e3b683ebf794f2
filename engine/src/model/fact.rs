//! What the records of a log say about turns, in the same terms for every agent.
//!
//! The journal stores these types by position. Add a variant at the end of its enum; any other
//! change needs a new journal version.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Digest, Location, Millis, SessionId};

/// A file's time may differ by this much from that of a record which was written at once.
const SAME_WRITE: Millis = 10;

/// What a record means, whichever agent wrote it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    /// The record that says whose session this is. `child` marks a sub-agent or a background fork.
    Header { cwd: Option<Location>, child: bool, version: Option<String> },
    /// The record that starts a turn.
    Start(Prompt),
    /// The record that starts a turn, in a format that logs the prompt, if there is one, separately.
    Opening,
    /// A prompt in a format that may not mark its turn starts. It starts a turn unless this log
    /// is known to mark them.
    Unmarked(Prompt),
    /// A command, which starts a turn only if the model goes on to answer it.
    Tentative(Prompt),
    /// The model produced something, and is not done.
    Progress,
    /// The model finished its answer. A hook may yet carry the turn on.
    Answered,
    /// The record that ends a turn.
    End(Outcome),
    /// A record in a version of the format that paneward cannot read.
    Unsupported { version: String },
    /// The session goes on under another id, whose log will start with a copy of this one.
    ContinuedIn { session: SessionId },
    /// The next turn follows an earlier one than the last, so the turns between are no longer loaded.
    Branch,
    /// The model wrote text, in a format that does not say whether that is its whole answer. It was if nothing but the
    /// next turn follows.
    Spoke,
    /// A prompt that joins the open turn if that is waiting for the model, and otherwise starts one.
    Joining(Prompt),
    /// From here on the session works in this directory.
    Directory { cwd: Location },
    /// The work has stopped short, as after a failed request. The turn ends with this outcome unless the model goes on.
    Halted(Outcome),
    /// The agent has opened a dialog in the turn, or has none open any more. The model's output also says the latter.
    Asking(bool),
    /// No record, but the reader's finding on its first read: the session's files were last written this long after the
    /// time in the latest record.
    ChangedAfterRecords { by: Millis },
}

impl Fact {
    /// `None` if `delay` is so short that the record was the last write.
    pub fn changed_after_records(delay: Millis) -> Option<Self> {
        (delay > SAME_WRITE).then_some(Self::ChangedAfterRecords { by: delay })
    }

    pub(crate) fn header(cwd: Option<Cow<str>>, child: bool, version: Option<Cow<str>>) -> Self {
        let cwd = cwd.as_deref().map(Location::from);
        let version = version.as_deref().map(version_number);
        Self::Header { cwd, child, version }
    }

    pub fn unsupported(format: &str, version: &str) -> Self {
        let described = format!("{format} {}", version_number(version));
        Self::Unsupported { version: described.trim_end().to_owned() }
    }

    /// Whether this kind of record can start a turn without waiting for an answer from the model.
    pub fn is_start(&self) -> bool {
        matches!(self, Self::Start(_) | Self::Opening | Self::Unmarked(_) | Self::Joining(_))
    }

    /// Whether this kind of record is the model's, or stands in for that.
    pub(crate) fn is_output(&self) -> bool {
        matches!(self, Self::Progress | Self::Answered | Self::Spoke | Self::Halted(_))
    }
}

/// Keeps only what a version number looks like, so that no other text reaches the journal.
pub(crate) fn version_number(version: &str) -> String {
    version.chars().take_while(|c| c.is_ascii_digit() || *c == '.').take(24).collect()
}

/// A prompt as a log records it, without its text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(default)]
pub struct Prompt {
    pub digest: Option<Digest>,
    /// The log has the text exactly as typed, so a different digest means that someone else typed it.
    pub exact: bool,
    /// The agent started this turn by itself.
    pub automatic: bool,
}

/// How a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    Interrupted,
    Failed,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Interrupted => "interrupted",
            Self::Failed => "failed",
        }
    }
}
