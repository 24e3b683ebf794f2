//! What an agent implements so that its use of tokens can be read.

use std::collections::BTreeMap;

use serde::Serialize;

use super::calls::{ModelCall, Tokens};
use crate::json::Json;

pub trait Meter: Sync {
    /// Each record that matters to the other methods has one of these, so no other line need be parsed.
    fn marks(&self) -> &'static [&'static str];

    /// Adds the calls that a record tells of. A call may be added again, under the same id.
    fn read_usage(&self, record: Json, log: &mut UsageLog);

    /// Whether a session's own log has its sub-agents' calls, which their logs then repeat under other ids.
    fn logs_sub_agents_calls(&self) -> bool {
        false
    }

    /// What a record says of the size of the session's context, if anything.
    fn read_context(&self, record: Json) -> Option<ContextReading>;
}

/// The calls of one log, and what a [`Meter`] remembers from one of its records to the next.
#[derive(Default)]
pub struct UsageLog {
    pub calls: Vec<ModelCall>,
    /// The latest model, in a format that names it apart from the calls.
    pub(crate) model: Option<String>,
    /// The id of the latest turn or session, in a format that gives calls none.
    pub(crate) scope: Option<String>,
    pub(crate) running_total: Option<Tokens>,
    /// By the start of the count, and the model.
    pub(crate) running_costs: BTreeMap<(Option<i64>, String), f64>,
    /// Calls have been logged one by one, so the next summary of them adds nothing.
    pub(crate) is_itemized: bool,
    /// The log continues another, and so do its running totals.
    pub(crate) has_base: bool,
}

impl UsageLog {
    /// A call that has used nothing, such as one that failed, is left out.
    pub(crate) fn add(&mut self, call: ModelCall) {
        if let Some(last) = self.calls.last_mut().filter(|last| last.id == call.id) {
            last.merge(&call);
        } else if call.tokens.sum() > 0 || call.cost.is_some_and(|cost| cost > 0.0) {
            self.calls.push(call);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ContextUse {
    /// What the model has read and written in its latest call.
    pub tokens: u64,
    /// How many fit, if the agent has recorded that.
    pub limit: Option<u64>,
}

#[derive(Debug, PartialEq)]
pub enum ContextReading {
    Known(ContextUse),
    /// The history has been compacted, to a size that is not recorded.
    Unknown,
}

impl ContextReading {
    /// `None` for no tokens, which is what a failed call records. A limit of 0 is none.
    pub(crate) fn of(tokens: u64, limit: u64) -> Option<Self> {
        (tokens > 0).then_some(Self::Known(ContextUse { tokens, limit: (limit > 0).then_some(limit) }))
    }

    pub(crate) fn after_compaction(tokens: u64, limit: u64) -> Option<Self> {
        Self::of(tokens, limit).or(Some(Self::Unknown))
    }
}
