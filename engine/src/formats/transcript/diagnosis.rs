//! What is wrong with a transcript, and how many of its messages the agent would load.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::{Messages, SessionId};

/// The ways in which a transcript can be damaged, in the order in which they are reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// A tool call has no result.
    MissingToolResults,
    /// Another message stands between a tool call and its result.
    OrderingViolation,
    /// No reply follows a turn's last tool result.
    IncompleteAssistantTurn,
    /// A line is not one JSON object.
    MalformedLines,
    /// A whole record shares its line with damage, so the agent does not see it.
    SwallowedRecord,
    /// A record's parent is missing.
    BrokenParentChain,
    /// A message descends from a progress record, and so bypasses the messages before it.
    ForkedByProgress,
    /// The record that names the last message names an earlier one.
    StaleLeaf,
    /// A tool result has no call.
    StrayToolResult,
    /// The agent cannot read the file's first record.
    DamagedHeader,
    /// The numbers of the records have a gap.
    LostRecord,
    /// A message is lost, and can be rebuilt from its copy for the screen.
    LostMessage,
    /// The last record lacks the number that the others have.
    MissingOrdinal,
    /// The agent's index for the screen is ahead of the file.
    StaleScreenIndex,
    /// The file that this one continues is gone.
    MissingBase,
    /// The file that this one continues is damaged.
    DamagedBase,
    /// A row of the database holds data that the agent cannot parse.
    InvalidRow,
    /// The model's last message was never completed.
    UnfinishedMessage,
    /// The transcript has no message.
    NothingToResume,
    /// A record has the id of an earlier one, and takes its place.
    RepeatedRecord,
    /// The model's API refuses an image.
    RefusedImage,
    /// The records are in an early format, which the agent no longer reads.
    BareRecords,
    /// A record of an unknown kind or version may change what the agent loads.
    UnknownRecord,
    /// Some of a message is gone, and the agent has no whole copy of it. The message counts as lost.
    LostContent,
    /// A record names another session, so the agent refuses the file.
    ForeignRecord,
    /// A rewind names a message that is lost, so the agent drops every message before it.
    LostRewindTarget,
}

/// What a finding does to a resume, mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// The agent deals with the damage when it resumes, so a repair is not needed.
    SelfMended,
    /// paneward cannot tell what the agent loads, and no repair would change that.
    Unknown,
    /// The agent resumes without some of the messages.
    LosesHistory,
    /// The agent cannot resume, or cannot go on once it has.
    StopsAgent,
}

/// One piece of damage. It is a *fault* if it is known to harm a resume.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub mode: Mode,
    pub effect: Effect,
    pub line: Option<u32>,
    /// The id of the call, record or row that is at fault.
    pub id: Option<String>,
}

impl Finding {
    pub fn new(mode: Mode, effect: Effect, line: impl Into<Option<u32>>) -> Self {
        Self { mode, effect, line: line.into(), id: None }
    }

    /// `what` is the type or the version that is unknown.
    pub(crate) fn unknown_record(line: u32, what: String) -> Self {
        Self::new(Mode::UnknownRecord, Effect::Unknown, line).about(what)
    }

    pub fn is_fault(&self) -> bool {
        self.effect >= Effect::LosesHistory
    }

    /// Names the call, record or row that is at fault.
    pub fn about(self, id: String) -> Self {
        Self { id: Some(id), ..self }
    }
}

/// Where a turn breaks off.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Incomplete {
    pub after_line: u32,
    /// The index of that line's record among all records.
    pub after_index: usize,
    /// What should have come next.
    pub missing: &'static str,
}

/// The history that a transcript inherits: the start of another file, which a fork or a rewind continues.
#[derive(Clone, Debug, PartialEq)]
pub struct Base {
    pub id: SessionId,
    /// How many bytes of that file are inherited.
    pub length: u64,
    /// A compaction has since replaced what was inherited.
    pub is_compacted: bool,
}

/// The result of examining one transcript.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnosis {
    pub findings: Vec<Finding>,
    pub messages: Messages,
    /// How many records the transcript has.
    pub entries: usize,
    /// How many of them are in the user's role.
    pub prompts: usize,
    pub incomplete_turns: Vec<Incomplete>,
    pub base: Option<Base>,
    /// The number that the next record would get, in a format that numbers them.
    pub next_ordinal: Option<u64>,
    /// A number that rises with each deletion that the agent has on record, in a store from which it deletes messages.
    pub revisions: u64,
    /// In such a store: the id of each message, in the order of their digests.
    pub message_ids: Vec<String>,
    /// The ids of the messages that those deletions took, or took a part of.
    pub revised_ids: BTreeSet<String>,
}

impl Diagnosis {
    pub fn faults(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_fault())
    }

    pub fn is_healthy(&self) -> bool {
        self.faults().next().is_none()
    }

    /// Whether `messages` can be relied on. It cannot if some record has an unknown effect.
    pub fn is_count_certain(&self) -> bool {
        self.findings.iter().all(|finding| finding.effect != Effect::Unknown)
    }

    /// Whether any fault is of this mode.
    pub fn has(&self, mode: Mode) -> bool {
        self.faults().any(|finding| finding.mode == mode)
    }

    /// The modes of the faults, each once, in the order of [`Mode`].
    pub fn failure_modes(&self) -> Vec<Mode> {
        let modes: BTreeSet<_> = self.faults().map(|finding| finding.mode).collect();
        modes.into_iter().collect()
    }

    /// The ids that faults of one mode name, each once.
    pub fn ids(&self, mode: Mode) -> Vec<&str> {
        let mut seen = BTreeSet::new();
        let mut ids = Vec::new();
        for fault in self.faults() {
            if fault.mode == mode
                && let Some(id) = fault.id.as_deref()
                && seen.insert(id)
            {
                ids.push(id);
            }
        }
        ids
    }

    /// Counts all messages as hidden, because the agent would refuse the file or start with no history.
    pub(crate) fn load_nothing(&mut self) {
        self.messages.hidden += std::mem::take(&mut self.messages.loaded);
    }

    /// Adds the diagnosis of the [`Base`], or notes that the base is missing.
    ///
    /// `rewound` counts the messages in the rest of the base's file, if that belongs to the same session.
    pub fn inherit(&mut self, inherited: Option<&Self>, rewound: u64) {
        let Some(base) = self.base.clone() else { return };
        let Some(inherited) = inherited else {
            self.findings.push(Finding::new(Mode::MissingBase, Effect::StopsAgent, None).about(base.id.to_string()));
            self.load_nothing();
            return;
        };
        let Messages { loaded, set_aside, hidden } = inherited.messages;
        self.messages.set_aside += set_aside + rewound;
        if base.is_compacted {
            self.messages.set_aside += loaded + hidden;
            return;
        }
        if !inherited.is_count_certain() {
            self.findings.push(Finding::new(Mode::UnknownRecord, Effect::Unknown, None).about(base.id.to_string()));
        }
        self.messages.loaded += loaded;
        self.messages.hidden += hidden;
        if let Some(worst) = inherited.faults().map(|finding| finding.effect).max() {
            self.findings.push(Finding::new(Mode::DamagedBase, worst, None).about(base.id.to_string()));
        }
    }

    /// Counts the messages of the earlier copy that the agent loads when it cannot parse this transcript.
    ///
    /// Returns true if that copy holds more than can be salvaged here, so that a repair must start from it.
    pub fn fall_back_on(&mut self, copy: &Self) -> bool {
        let held = self.messages.held();
        let loaded = copy.messages.loaded;
        self.messages = Messages { loaded, set_aside: 0, hidden: held.saturating_sub(loaded) };
        loaded > held
    }

    /// Adds a fault if the agent's index for the screen expects more than this file of `length` bytes has.
    pub fn check_index(&mut self, length: u64, next_offset: u64, next_ordinal: u64) {
        let expects_later_ordinal = self.next_ordinal.is_some_and(|own| next_ordinal > own);
        if next_offset > length || expects_later_ordinal {
            self.findings.push(Finding::new(Mode::StaleScreenIndex, Effect::LosesHistory, None));
        }
    }
}
