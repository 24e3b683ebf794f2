//! Times and lengths of time, as a story prints them and as options take them.

use paneward_engine::{Millis, Time};

const YEAR: Millis = 365 * 86_400_000;

/// The date, and the time of day in UTC.
pub(crate) fn date_and_clock(time: Time) -> (String, String) {
    let timestamp = time.to_string();
    let (date, clock) = timestamp.trim_end_matches('Z').split_once('T').unwrap_or_default();
    (date.into(), clock.into())
}

/// Such as "09:00:01.500".
pub fn clock(time: Time) -> String {
    date_and_clock(time).1
}

pub(crate) fn describe_span(span: Millis) -> String {
    match span.unsigned_abs() {
        0..1_000 => format!("{span} ms"),
        1_000..120_000 => format!("{:.1} s", span as f64 / 1e3),
        120_000..7_200_000 => format!("{} min", span / 60_000),
        _ => format!("{} h", span / 3_600_000),
    }
}

/// Parses a length such as "200ms", "-1.5s" or "2m", of at most a year.
pub(crate) fn parse_span(text: &str) -> Result<Millis, String> {
    let (sign, length) = text.strip_prefix('-').map_or((1, text), |length| (-1, length));
    match paneward_engine::parse_span(length) {
        Some(span @ ..=YEAR) => Ok(sign * span),
        _ => Err(format!("{text:?} is not a length of time such as 200ms, 1.5s or 2m")),
    }
}
