//! What an examination finds.

use serde::{Deserialize, Serialize};

use crate::model::{Messages, SessionId};

/// In the order in which they are reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    MissingToolResults,
    OrderingViolation,
    IncompleteAssistantTurn,
    MalformedLines,
    SwallowedRecord,
    BrokenParentChain,
    ForkedByProgress,
    StaleLeaf,
    StrayToolResult,
    DamagedHeader,
    LostRecord,
    LostMessage,
    MissingOrdinal,
    StaleScreenIndex,
    MissingBase,
    DamagedBase,
    InvalidRow,
    UnfinishedMessage,
    NothingToResume,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// The agent deals with it when it resumes, so it is left alone.
    SelfMended,
    LosesHistory,
    StopsAgent,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub mode: Mode,
    pub effect: Effect,
    pub line: Option<u32>,
    /// Of the call, record or row.
    pub id: Option<String>,
}

impl Finding {
    pub fn new(mode: Mode, effect: Effect, line: impl Into<Option<u32>>) -> Self {
        Self { mode, effect, line: line.into(), id: None }
    }

    pub fn about(self, id: String) -> Self {
        Self { id: Some(id), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Incomplete {
    pub after_line: u32,
    pub after_index: usize,
    pub missing: &'static str,
}

/// The start of another file, which this one continues.
#[derive(Clone, Debug, PartialEq)]
pub struct Base {
    pub id: SessionId,
    pub length: u64,
    /// A compaction has since replaced what was inherited.
    pub is_compacted: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnosis {
    pub findings: Vec<Finding>,
    pub messages: Messages,
    pub entries: usize,
    /// Entries in the user's role.
    pub prompts: usize,
    pub incomplete_turns: Vec<Incomplete>,
    pub base: Option<Base>,
    pub next_ordinal: Option<u64>,
}

impl Diagnosis {
    /// The findings that the agent does not mend.
    pub fn faults(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.effect != Effect::SelfMended)
    }

    pub fn is_healthy(&self) -> bool {
        self.faults().next().is_none()
    }

    pub fn has(&self, mode: Mode) -> bool {
        self.faults().any(|finding| finding.mode == mode)
    }

    pub fn failure_modes(&self) -> Vec<Mode> {
        let modes: std::collections::BTreeSet<_> = self.faults().map(|finding| finding.mode).collect();
        modes.into_iter().collect()
    }

    /// The ids that faults of one mode name, each once.
    pub fn ids(&self, mode: Mode) -> Vec<&str> {
        let mut seen = std::collections::BTreeSet::new();
        let ids = self.faults().filter(|finding| finding.mode == mode).filter_map(|finding| finding.id.as_deref());
        ids.filter(|id| seen.insert(*id)).collect()
    }

    /// The agent refuses the file, or starts with no history.
    pub(super) fn load_nothing(&mut self) {
        self.messages.hidden += std::mem::take(&mut self.messages.loaded);
    }

    /// Adds the part of another file that this one continues. `rewound` counts the messages in the rest of that
    /// file, if it is the same conversation's.
    pub fn inherit(&mut self, inherited: Option<&Self>, rewound: u64) {
        let Some(base) = self.base.clone() else { return };
        let Some(inherited) = inherited else {
            self.findings.push(Finding::new(Mode::MissingBase, Effect::StopsAgent, None).about(base.id.to_string()));
            return self.load_nothing();
        };
        let Messages { loaded, set_aside, hidden } = inherited.messages;
        self.messages.set_aside += set_aside + rewound;
        if base.is_compacted {
            self.messages.set_aside += loaded + hidden;
        } else {
            self.messages.loaded += loaded;
            self.messages.hidden += hidden;
            let worst = inherited.faults().map(|finding| finding.effect).max();
            self.findings.extend(worst.map(|it| Finding::new(Mode::DamagedBase, it, None).about(base.id.to_string())));
        }
    }

    /// Where the agent cannot parse its transcript, it loads an earlier copy. Says whether that copy holds
    /// more than can be salvaged, so that a repair must start from it.
    pub fn fall_back_on(&mut self, copy: &Self) -> bool {
        let held = self.messages.held();
        let loaded = copy.messages.loaded;
        self.messages = Messages { loaded, set_aside: 0, hidden: held.saturating_sub(loaded) };
        loaded > held
    }

    /// An index of the screen's history says how far into the file it has got.
    pub fn check_index(&mut self, length: u64, next_offset: u64, next_ordinal: u64) {
        if next_offset > length || self.next_ordinal.is_some_and(|own| next_ordinal > own) {
            self.findings.push(Finding::new(Mode::StaleScreenIndex, Effect::LosesHistory, None));
        }
    }
}
