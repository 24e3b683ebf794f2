//! Whether labelled pairs show the rule to be good enough to rely on.

use serde::Serialize;

const MIN_LABELLED: u64 = 10;
const MAX_RATE: f64 = 0.05;
/// The normal quantile for 95%.
const Z: f64 = 1.959_963_984_540_054;

#[derive(Debug, Serialize)]
pub struct Gate {
    pub ok: bool,
    pub labelled: u64,
    pub false_positives: u64,
    pub false_positive_rate: Option<f64>,
    /// Wilson's score interval, at 95%.
    pub interval: Option<[f64; 2]>,
}

impl Gate {
    pub fn new(labelled: u64, false_positives: u64) -> Self {
        let n = labelled as f64;
        let rate = (labelled > 0).then(|| false_positives as f64 / n);
        let interval = rate.map(|rate| {
            let spread = Z * (rate * (1.0 - rate) / n + Z * Z / (4.0 * n * n)).sqrt();
            [-spread, spread].map(|offset| ((rate + Z * Z / (2.0 * n) + offset) / (1.0 + Z * Z / n)).clamp(0.0, 1.0))
        });
        let ok = labelled >= MIN_LABELLED && rate.is_some_and(|rate| rate < MAX_RATE);
        Self { ok, labelled, false_positives, false_positive_rate: rate, interval }
    }
}
