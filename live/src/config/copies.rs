//! The `[copies]` table of the settings.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de};

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Copies {
    pub enabled: bool,
    /// How long a copy is kept after its pane has closed. 0 keeps it for good.
    #[serde(deserialize_with = "not_negative")]
    pub keep_days: f64,
    #[serde(deserialize_with = "not_negative")]
    pub max_gib: f64,
}

impl Default for Copies {
    fn default() -> Self {
        Self { enabled: true, keep_days: 60.0, max_gib: 5.0 }
    }
}

impl Copies {
    /// `None` means for good.
    pub(crate) fn kept_for(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.keep_days * 86_400.0).ok().filter(|time| !time.is_zero())
    }

    pub(crate) fn max_bytes(&self) -> u64 {
        (self.max_gib * f64::from(1 << 30)) as u64
    }
}

fn not_negative<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let number = f64::deserialize(deserializer)?;
    if number >= 0.0 { Ok(number) } else { Err(de::Error::invalid_value(de::Unexpected::Float(number), &"0 or more")) }
}
