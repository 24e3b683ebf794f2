//! Reads the tokens that a pi session has used.

use super::Pi;
use crate::formats::usage::{ContextReading, Meter, ModelCall, Tokens, UsageLog, cost_of, count_of, time_of};
use crate::json::Json;

impl Meter for Pi {
    fn marks(&self) -> &'static [&'static str] {
        &[r#""usage""#, r#""compaction""#]
    }

    /// A summary has its usage in the record itself, and names no model. An id is unique only within its session.
    fn read_usage(&self, record: Json, log: &mut UsageLog) {
        let [id, at, message] = record.pick(["id", "timestamp", "message"]);
        let [model, usage] = if message.is_set() { message } else { record }.pick(["model", "usage"]);
        if usage.is_set() {
            log.model = model.non_empty_text().or(log.model.take());
            log.add(ModelCall {
                id: ModelCall::id_from(record, &[id, at]),
                at: time_of(at),
                model: log.model.clone(),
                tokens: tokens_of(usage),
                cost: cost_of(usage.get("cost").get("total")),
                is_copy: false,
            });
        }
    }

    fn read_context(&self, record: Json) -> Option<ContextReading> {
        let [kind, message] = record.pick(["type", "message"]);
        if kind.is("compaction") {
            return Some(ContextReading::Unknown);
        }
        let [role, usage] = message.pick(["role", "usage"]);
        if role.is("assistant") { ContextReading::of(tokens_of(usage).sum(), 0) } else { None }
    }
}

fn tokens_of(usage: Json) -> Tokens {
    let [input, output, cache_read, cache_write] =
        usage.pick(["input", "output", "cacheRead", "cacheWrite"]).map(count_of);
    Tokens { input, output, cache_read, cache_write }
}
