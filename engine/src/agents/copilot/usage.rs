//! Reads the tokens that a Copilot session has used. What it calls a cost is a number of requests, and is not read.

use super::Copilot;
use super::transcript::is_sub_agents;
use crate::formats::usage::{ContextReading, Meter, ModelCall, Tokens, UsageLog, count_of, time_of};
use crate::json::Json;

const CALL: &str = "session.usage_record";
const COMPACTION: &str = "session.compaction_complete";
const SHUTDOWN: &str = "session.shutdown";

impl Meter for Copilot {
    fn marks(&self) -> &'static [&'static str] {
        &[CALL, COMPACTION, SHUTDOWN]
    }

    fn read_usage(&self, record: Json, log: &mut UsageLog) {
        let [kind, id, at, data] = record.pick(["type", "id", "timestamp", "data"]);
        let call = |model: Json, usage: Json| ModelCall {
            id: ModelCall::id_from(record, &[id, model]),
            at: time_of(at),
            model: model.non_empty_text(),
            tokens: tokens_of(usage),
            ..ModelCall::default()
        };
        if kind.is(CALL) {
            log.is_itemized = true;
            log.add(call(data.get("usage").get("model"), data.get("usage")));
        } else if kind.is(COMPACTION) {
            let usage = data.get("compactionTokensUsed");
            log.add(call(usage.get("model"), usage));
        } else if kind.is(SHUTDOWN) && !log.is_itemized && !data.get("accountingSnapshot").is_set() {
            // Earlier versions log only what each process has used, as it exits.
            for (model, metrics) in data.get("modelMetrics").members() {
                log.add(call(model, metrics.get("usage")));
            }
        }
    }

    fn read_context(&self, record: Json) -> Option<ContextReading> {
        let [kind, data] = record.pick(["type", "data"]);
        if is_sub_agents(record) {
            None
        } else if kind.is(CALL) {
            let usage = data.get("usage");
            ContextReading::of(tokens_of(usage).sum(), count_of(usage.get("maxPromptTokens")))
        } else if kind.is(COMPACTION) && data.get("success").is_true() {
            let [tokens, limit] = data.pick(["postCompactionTokens", "tokenLimit"]).map(count_of);
            ContextReading::after_compaction(tokens, limit)
        } else {
            None
        }
    }
}

fn tokens_of(usage: Json) -> Tokens {
    let [input, output, cache_read, cache_write] =
        usage.pick(["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"]).map(count_of);
    Tokens { input, output, cache_read, cache_write }.with_cache_in_input()
}
