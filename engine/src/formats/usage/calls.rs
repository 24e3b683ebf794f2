//! What one call to a model has used.

use serde::{Deserialize, Serialize};

use crate::json::Json;
use crate::model::Time;

/// No token is in two of the counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    /// What was neither read from the provider's cache nor written to it.
    pub input: u64,
    /// With the model's reasoning.
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Tokens {
    /// From counts in which `input` includes the cached tokens.
    pub(crate) fn with_cache_in_input(self) -> Self {
        Self { input: self.input.saturating_sub(self.cache_read).saturating_sub(self.cache_write), ..self }
    }

    pub fn sum(self) -> u64 {
        [self.output, self.cache_read, self.cache_write].into_iter().fold(self.input, u64::saturating_add)
    }

    /// Applies an operation to each pair of counts.
    pub(crate) fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        Self {
            input: operation(self.input, other.input),
            output: operation(self.output, other.output),
            cache_read: operation(self.cache_read, other.cache_read),
            cache_write: operation(self.cache_write, other.cache_write),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelCall {
    /// The same in every record of the call, in whichever session.
    pub id: u64,
    pub at: Option<Time>,
    pub model: Option<String>,
    pub tokens: Tokens,
    /// In US dollars, if the agent has recorded it.
    pub cost: Option<f64>,
    /// The record says that it was copied from another session.
    pub is_copy: bool,
}

impl ModelCall {
    /// Adds another record of the same call. The counts can grow while a reply streams, so the largest are taken.
    pub(super) fn merge(&mut self, other: &Self) {
        self.tokens = self.tokens.combine(other.tokens, u64::max);
        self.cost = self.cost.into_iter().chain(other.cost).reduce(f64::max);
        self.at = self.at.into_iter().chain(other.at).min();
    }

    /// Makes an id from the values that together name a call. If none is set, the whole record does.
    pub(crate) fn id_from(record: Json, parts: &[Json]) -> u64 {
        let whole = [record];
        let parts = if parts.iter().any(|part| part.is_set()) { parts } else { &whole };
        Self::id_from_bytes(parts.iter().map(|part| part.raw()))
    }

    pub(crate) fn id_from_bytes<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(part).update(b"\n");
        }
        let mut word = [0; 8];
        hasher.finalize_xof().fill(&mut word);
        u64::from_le_bytes(word)
    }
}

/// A number of tokens, which may have a fraction or be in a string. Anything else counts as none.
pub(crate) fn count_of(value: Json) -> u64 {
    // The cast saturates, and makes 0 of a negative number.
    number_in(value).map_or(0, |number| number as u64)
}

/// An amount, which Python's decimals make a string.
pub(crate) fn cost_of(value: Json) -> Option<f64> {
    /// A larger amount is damage, and sums of such would not be finite.
    const MAX_COST: f64 = 1e12;
    let number = number_in(value)?;
    (0.0..MAX_COST).contains(&number).then_some(number)
}

pub(crate) fn time_of(value: Json) -> Option<Time> {
    Time::parse_loosely(&value.text()?).ok()
}

fn number_in(value: Json) -> Option<f64> {
    let unquoted = value.bytes();
    let text = unquoted.as_deref().unwrap_or(value.raw());
    str::from_utf8(text).ok()?.parse().ok().filter(|number: &f64| number.is_finite())
}
