//! Reads the tokens that a Claude Code session has used.

use super::Claude;
use crate::formats::usage::{ContextReading, Meter, ModelCall, Tokens, UsageLog, cost_of, count_of, time_of};
use crate::json::Json;

impl Meter for Claude {
    fn marks(&self) -> &'static [&'static str] {
        &[r#""usage""#, r#""cost-state""#, r#""compact_boundary""#]
    }

    /// Each block of a reply is a record of its own, with the usage of the whole reply.
    fn read_usage(&self, record: Json, log: &mut UsageLog) {
        let [kind, message, request, uuid, at, cost, original] =
            record.pick(["type", "message", "requestId", "uuid", "timestamp", "costUSD", "requestSessionId"]);
        if kind.is("cost-state") {
            return read_running_costs(record, log);
        }
        let [id, model, usage] = message.pick(["id", "model", "usage"]);
        if kind.is("assistant") && usage.is_set() {
            log.add(ModelCall {
                id: ModelCall::id_from(record, &[if id.is_set() { id } else { uuid }, request]),
                at: time_of(at),
                model: model.non_empty_text(),
                tokens: tokens_of(usage),
                cost: cost_of(cost),
                is_copy: record.get("forkedFrom").is_set()
                    || (original.is_set() && original.raw() != record.get("sessionId").raw()),
            });
        }
    }

    fn read_context(&self, record: Json) -> Option<ContextReading> {
        let [kind, subtype, message, is_sidechain, compaction] =
            record.pick(["type", "subtype", "message", "isSidechain", "compactMetadata"]);
        if is_sidechain.is_true() {
            None
        } else if subtype.is("compact_boundary") {
            ContextReading::after_compaction(count_of(compaction.get("postTokens")), 0)
        } else if kind.is("assistant") {
            ContextReading::of(tokens_of(message.get("usage")).sum(), 0)
        } else {
            None
        }
    }
}

fn tokens_of(usage: Json) -> Tokens {
    let [input, output, cache_read, cache_write] = usage
        .pick(["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"])
        .map(count_of);
    Tokens { input, output, cache_read, cache_write }
}

/// As it exits, Claude Code logs what each model has cost so far. What that has grown by is dated with the last reply.
fn read_running_costs(record: Json, log: &mut UsageLog) {
    let [started, models] = record.pick(["startTime", "modelUsage"]);
    // A fork may carry on its parent's count, and does not say how much of its first total is from that.
    let is_in_count = |call: &ModelCall| call.at.map(|at| at.0) >= started.integer();
    let includes_parents =
        log.running_costs.is_empty() && log.calls.iter().any(|call| call.is_copy && is_in_count(call));
    for (name, usage) in models.members() {
        let (Some(model), Some(total)) = (name.non_empty_text(), cost_of(usage.get("costUSD"))) else { continue };
        let earlier = log.running_costs.entry((started.integer(), model.clone())).or_default();
        let growth = if includes_parents { 0.0 } else { total - *earlier };
        *earlier = total.max(*earlier);
        log.add(ModelCall {
            id: ModelCall::id_from(record, &[started, name, usage.get("costUSD")]),
            at: log.calls.last().and_then(|call| call.at),
            model: Some(model),
            cost: Some(growth),
            ..ModelCall::default()
        });
    }
}
