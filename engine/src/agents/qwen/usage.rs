//! Reads the tokens that a Qwen Code session has used.

use super::Qwen;
use super::records::RESPONSE_EVENT;
use crate::formats::usage::{ContextReading, Meter, ModelCall, Tokens, UsageLog, count_of, time_of};
use crate::json::Json;

impl Meter for Qwen {
    fn marks(&self) -> &'static [&'static str] {
        &[RESPONSE_EVENT, r#""usageMetadata""#, r#""chat_compression""#]
    }

    /// An event is logged for each call, those of sub-agents too. A reply repeats the counts of the event before it.
    fn read_usage(&self, record: Json, log: &mut UsageLog) {
        let [id, at, model, usage, payload, original] =
            record.pick(["uuid", "timestamp", "model", "usageMetadata", "systemPayload", "forkedFrom"]);
        let event = payload.get("uiEvent");
        let (model, tokens) = if event.get("event.name").is(RESPONSE_EVENT) {
            log.is_itemized = true;
            let keys = ["input_token_count", "output_token_count", "cached_content_token_count", "total_token_count"];
            (event.get("model"), tokens_from(event.pick(keys)))
        } else if usage.is_set() && !std::mem::take(&mut log.is_itemized) {
            (model, tokens_of_reply(usage))
        } else {
            return;
        };
        log.add(ModelCall {
            id: ModelCall::id_from(record, &[id]),
            at: time_of(at),
            model: model.non_empty_text(),
            tokens,
            cost: None,
            is_copy: original.is_set(),
        });
    }

    fn logs_sub_agents_calls(&self) -> bool {
        true
    }

    fn read_context(&self, record: Json) -> Option<ContextReading> {
        let [subtype, usage, limit, payload] =
            record.pick(["subtype", "usageMetadata", "contextWindowSize", "systemPayload"]);
        if subtype.is("chat_compression") {
            return ContextReading::after_compaction(count_of(payload.get("info").get("newTokenCount")), 0);
        }
        ContextReading::of(tokens_of_reply(usage).sum(), count_of(limit))
    }
}

fn tokens_of_reply(usage: Json) -> Tokens {
    tokens_from(usage.pick(["promptTokenCount", "candidatesTokenCount", "cachedContentTokenCount", "totalTokenCount"]))
}

/// Only some providers count the reasoning in the output. All count it in the total.
fn tokens_from(counts: [Json; 4]) -> Tokens {
    let [input, output, cache_read, total] = counts.map(count_of);
    Tokens { input, output: output.max(total.saturating_sub(input)), cache_read, cache_write: 0 }.with_cache_in_input()
}
