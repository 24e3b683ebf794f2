//! Reads the tokens that a Gemini CLI session has used.

use super::{Gemini, texts};
use crate::formats::transcript::text_of;
use crate::formats::usage::{ContextReading, Meter, ModelCall, Tokens, UsageLog, count_of, time_of};
use crate::json::Json;

impl Meter for Gemini {
    fn marks(&self) -> &'static [&'static str] {
        &[r#""tokens""#, "state_snapshot"]
    }

    /// A message is logged again as it changes, and earlier versions log whole lists of messages.
    fn read_usage(&self, record: Json, log: &mut UsageLog) {
        for message in record.get("$set").get("messages").items().chain([record]) {
            let [id, at, model, tokens] = message.pick(["id", "timestamp", "model", "tokens"]);
            if tokens.is_set() {
                log.add(ModelCall {
                    id: ModelCall::id_from(message, &[id]),
                    at: time_of(at),
                    model: model.non_empty_text(),
                    tokens: tokens_of(tokens),
                    ..ModelCall::default()
                });
            }
        }
    }

    fn read_context(&self, record: Json) -> Option<ContextReading> {
        let [kind, content, tokens] = record.pick(["type", "content", "tokens"]);
        if kind.is("user") && text_of(content).is_some_and(|text| texts::is_summary(&text)) {
            return Some(ContextReading::Unknown);
        }
        ContextReading::of(tokens_of(tokens).sum(), 0)
    }
}

fn tokens_of(tokens: Json) -> Tokens {
    let [input, output, cache_read, thoughts, tool] =
        tokens.pick(["input", "output", "cached", "thoughts", "tool"]).map(count_of);
    Tokens { input: input.saturating_add(tool), output: output.saturating_add(thoughts), cache_read, cache_write: 0 }
        .with_cache_in_input()
}
