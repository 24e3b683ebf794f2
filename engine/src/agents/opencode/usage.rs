//! Reads the tokens that an OpenCode session has used, from the data of its messages.

use super::OpenCode;
use crate::formats::usage::{ContextReading, Meter, ModelCall, Tokens, UsageLog, cost_of, count_of};
use crate::json::Json;
use crate::model::Time;

impl Meter for OpenCode {
    fn marks(&self) -> &'static [&'static str] {
        &[r#""tokens""#]
    }

    /// A fork gives its copies of messages new ids, and keeps their times.
    fn read_usage(&self, message: Json, log: &mut UsageLog) {
        let [time, model, tokens, cost] = message.pick(["time", "modelID", "tokens", "cost"]);
        let [created, completed] = time.pick(["created", "completed"]);
        let [input, output] = tokens.pick(["input", "output"]);
        log.add(ModelCall {
            id: ModelCall::id_from(message, &[created, completed, model, input, output]),
            at: created.integer().map(Time),
            model: model.non_empty_text(),
            tokens: tokens_of(tokens),
            cost: cost_of(cost),
            is_copy: false,
        });
    }

    fn read_context(&self, message: Json) -> Option<ContextReading> {
        let [tokens, is_summary] = message.pick(["tokens", "summary"]);
        if is_summary.is_true() {
            Some(ContextReading::Unknown)
        } else {
            ContextReading::of(tokens_of(tokens).sum(), 0)
        }
    }
}

fn tokens_of(tokens: Json) -> Tokens {
    let [input, output, reasoning, total] = tokens.pick(["input", "output", "reasoning", "total"]).map(count_of);
    let [cache_read, cache_write] = tokens.get("cache").pick(["read", "write"]).map(count_of);
    let without_reasoning = Tokens { input, output, cache_read, cache_write };
    // Earlier versions count the reasoning in the output too, which the total shows.
    if without_reasoning.sum() == total {
        return without_reasoning;
    }
    Tokens { output: output.saturating_add(reasoning), ..without_reasoning }
}
