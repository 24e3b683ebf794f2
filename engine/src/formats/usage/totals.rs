//! Adds up calls, each once.

use std::collections::BTreeMap;

use serde::Serialize;

use super::calls::{ModelCall, Tokens};

#[derive(Clone, Copy, Default, Serialize)]
pub struct Total {
    #[serde(flatten)]
    pub tokens: Tokens,
    /// The sum of the costs that were recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Total {
    pub fn add(&mut self, tokens: Tokens, cost: Option<f64>) {
        self.tokens = self.tokens.combine(tokens, u64::saturating_add);
        if let Some(cost) = cost {
            *self.cost.get_or_insert(0.0) += cost;
        }
    }
}

/// Visits each call once, with the position of the session that made it. `sessions` has the calls that are logged in
/// each, and an original must come before its forks.
pub fn count_each_once(sessions: &[Vec<ModelCall>], mut visit: impl FnMut(usize, &ModelCall)) {
    let mut ids: Vec<u64> = sessions.iter().flatten().map(|call| call.id).collect();
    ids.sort_unstable();
    // Most calls are logged once, and are visited where they lie.
    let repeated_ids = ids.chunk_by(u64::eq).filter(|same| same.len() > 1).map(|same| same[0]);
    let mut repeated: BTreeMap<u64, Option<(usize, ModelCall)>> = repeated_ids.map(|id| (id, None)).collect();
    for (session, calls) in sessions.iter().enumerate() {
        for call in calls {
            match repeated.get_mut(&call.id) {
                None => visit(session, call),
                Some(first @ None) => *first = Some((session, call.clone())),
                Some(Some((owner, merged))) => {
                    merged.merge(call);
                    if merged.is_copy && !call.is_copy {
                        (*owner, merged.is_copy) = (session, false);
                    }
                }
            }
        }
    }
    for (session, call) in repeated.values().flatten() {
        visit(*session, call);
    }
}
