//! Reads the tokens that an Amplifier session has used, from its log.

use super::Amplifier;
use crate::formats::usage::{ContextReading, Meter, ModelCall, Tokens, UsageLog, cost_of, count_of, time_of};
use crate::json::Json;

impl Meter for Amplifier {
    fn marks(&self) -> &'static [&'static str] {
        &[r#""llm:response""#]
    }

    fn read_usage(&self, record: Json, log: &mut UsageLog) {
        let [event, request, at, data] = record.pick(["event", "request_id", "ts", "data"]);
        if event.is("llm:response") {
            let [model, usage] = data.pick(["model", "usage"]);
            log.add(ModelCall {
                id: ModelCall::id_from(record, &[request, at]),
                at: time_of(at),
                model: model.non_empty_text(),
                tokens: tokens_of(usage),
                cost: cost_of(usage.get("cost_usd")),
                is_copy: false,
            });
        }
    }

    fn read_context(&self, record: Json) -> Option<ContextReading> {
        let [event, data] = record.pick(["event", "data"]);
        let [parent, usage] = data.pick(["parent_id", "usage"]);
        if event.is("llm:response") && !parent.is_set() { ContextReading::of(tokens_of(usage).sum(), 0) } else { None }
    }
}

/// By Amplifier's contract for providers, the input includes what was read from the cache, and not what was written.
fn tokens_of(usage: Json) -> Tokens {
    let [input, output, cache_read, cache_write] =
        usage.pick(["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"]).map(count_of);
    Tokens { input: input.saturating_sub(cache_read), output, cache_read, cache_write }
}
