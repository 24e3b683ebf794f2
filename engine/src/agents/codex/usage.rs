//! Reads the tokens that a Codex session has used.

use super::Codex;
use crate::formats::usage::{ContextReading, Meter, ModelCall, Tokens, UsageLog, count_of, time_of};
use crate::json::Json;

impl Meter for Codex {
    fn marks(&self) -> &'static [&'static str] {
        &[r#""token_count""#, r#""token_usage_record""#, r#""turn_context""#, r#""session_meta""#]
    }

    fn read_usage(&self, record: Json, log: &mut UsageLog) {
        let [kind, at, payload] = record.pick(["type", "timestamp", "payload"]);
        if kind.is("session_meta") {
            log.scope = payload.get("id").non_empty_text();
            log.has_base |= payload.get("history_base").is_set();
        } else if kind.is("turn_context") {
            log.scope = payload.get("turn_id").non_empty_text().or(log.scope.take());
            log.model = payload.get("model").non_empty_text();
        } else if kind.is("token_usage_record") {
            let [response, model, usage, total] = payload.pick(["response_id", "model", "usage", "thread_token_usage"]);
            log.running_total = Some(tokens_of(total));
            log.is_itemized = true;
            log.add(ModelCall {
                id: ModelCall::id_from(record, &[response]),
                at: time_of(at),
                model: model.non_empty_text().or_else(|| log.model.clone()),
                tokens: tokens_of(usage),
                ..ModelCall::default()
            });
        } else if kind.is("event_msg") && payload.get("type").is("token_count") {
            read_running_total(payload.get("info"), at, log);
        }
    }

    fn read_context(&self, record: Json) -> Option<ContextReading> {
        let [kind, info] = record.get("payload").pick(["type", "info"]);
        let [last, limit] = info.pick(["last_token_usage", "model_context_window"]);
        if kind.is("token_count") {
            ContextReading::of(count_of(last.get("total_tokens")), count_of(limit))
        } else {
            None
        }
    }
}

/// Earlier versions log only this. It is repeated whenever the rate limits change, and a fork carries it on.
fn read_running_total(info: Json, at: Json, log: &mut UsageLog) {
    let [total, last] = info.pick(["total_token_usage", "last_token_usage"]);
    if !total.is_set() {
        return;
    }
    let total = tokens_of(total);
    let earlier = log.running_total.replace(total);
    if std::mem::take(&mut log.is_itemized) || earlier == Some(total) {
        return;
    }
    let tokens = match earlier {
        _ if last.is_set() => tokens_of(last),
        Some(earlier) if earlier.sum() < total.sum() => total.combine(earlier, u64::saturating_sub),
        None if log.has_base => return,
        _ => total,
    };
    // A fork of those versions copies its parent's records, with new times.
    let scope = log.scope.as_deref().map_or(at.raw(), str::as_bytes);
    let id = ModelCall::id_from_bytes([scope, format!("{total:?}{tokens:?}").as_bytes()]);
    log.add(ModelCall { id, at: time_of(at), model: log.model.clone(), tokens, ..ModelCall::default() });
}

fn tokens_of(usage: Json) -> Tokens {
    let [input, output, cache_read, cache_write] =
        usage.pick(["input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"]).map(count_of);
    Tokens { input, output, cache_read, cache_write }.with_cache_in_input()
}
