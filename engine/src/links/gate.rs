//! Judges from labelled pairs whether the rule that pairs sessions is good enough to rely on.

use serde::Serialize;

const MIN_LABELLED: u64 = 10;
const MAX_FALSE_POSITIVE_RATE: f64 = 0.05;
/// The normal quantile for a confidence of 95%.
const Z: f64 = 1.959_963_984_540_054;

#[derive(Debug, Serialize)]
pub struct Gate {
    /// Enough pairs are labelled, and few enough of them are false.
    pub ok: bool,
    pub labelled: u64,
    pub false_positives: u64,
    /// `None` while no pair is labelled.
    pub false_positive_rate: Option<f64>,
    /// The bounds of that rate, at a confidence of 95%.
    pub interval: Option<[f64; 2]>,
}

impl Gate {
    pub fn new(labelled: u64, false_positives: u64) -> Self {
        if labelled == 0 {
            return Self { ok: false, labelled, false_positives, false_positive_rate: None, interval: None };
        }
        let rate = false_positives as f64 / labelled as f64;
        Self {
            ok: labelled >= MIN_LABELLED && rate < MAX_FALSE_POSITIVE_RATE,
            labelled,
            false_positives,
            false_positive_rate: Some(rate),
            interval: Some(wilson_interval(rate, labelled as f64)),
        }
    }
}

/// Wilson's score interval for a rate that was measured on this many samples.
fn wilson_interval(rate: f64, samples: f64) -> [f64; 2] {
    let centre = rate + Z * Z / (2.0 * samples);
    let spread = Z * (rate * (1.0 - rate) / samples + Z * Z / (4.0 * samples * samples)).sqrt();
    let scale = 1.0 + Z * Z / samples;
    [centre - spread, centre + spread].map(|bound| (bound / scale).clamp(0.0, 1.0))
}
