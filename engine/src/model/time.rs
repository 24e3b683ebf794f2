//! The time of an event. The engine never reads a clock, so every time comes from an input.

use std::{fmt, ops, str::FromStr};

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A length of time in milliseconds.
pub type Millis = i64;

/// Parses a length of time such as `90s`, `30m`, `1h30m` or `2d`. `None` if it is no such text, or is negative.
pub fn parse_span(text: &str) -> Option<Millis> {
    let span: Span = text.trim().parse().ok()?;
    let duration = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Millis::try_from(duration.as_millis()).ok().filter(|millis| *millis >= 0)
}

/// Milliseconds since the Unix epoch. RFC 3339 in JSON, an integer in binary formats.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[rkyv(derive(PartialEq, Eq, PartialOrd, Ord))]
#[derive(schemars::JsonSchema)]
#[schemars(description = "An RFC 3339 time.")]
pub struct Time(#[schemars(with = "String")] pub i64);

impl Time {
    /// Later than any event.
    pub(crate) const NEVER: Self = Self(i64::MAX);

    /// Parses any ISO 8601 date or time. No zone means UTC, and no time means midnight.
    pub fn parse_loosely(text: &str) -> Result<Self, String> {
        if let Ok(stamp) = text.parse::<Timestamp>() {
            return Ok(Self(stamp.as_millisecond()));
        }
        let without_zone = text.parse().ok().and_then(Self::from_utc);
        without_zone.ok_or_else(|| format!("{text:?} is not a date such as 2026-07-25 or 2026-07-25T09:00:00Z"))
    }

    fn from_utc(time: DateTime) -> Option<Self> {
        let stamp = Offset::UTC.to_timestamp(time).ok()?;
        Some(Self(stamp.as_millisecond()))
    }

    /// A fast path for the one spelling that paneward writes, since a corpus holds millions of times.
    fn parse_canonical(text: &str) -> Option<Self> {
        // Each `0` stands for any digit.
        const PATTERN: &[u8; 24] = b"0000-00-00T00:00:00.000Z";

        let bytes: &[u8; 24] = text.as_bytes().try_into().ok()?;
        for (byte, expected) in bytes.iter().zip(PATTERN) {
            let fits = if *expected == b'0' { byte.is_ascii_digit() } else { byte == expected };
            if !fits {
                return None;
            }
        }
        let number = |digits: &[u8]| digits.iter().fold(0, |sum, digit| sum * 10 + i16::from(digit - b'0'));
        let year = number(&bytes[0..4]);
        let [month, day, hour, minute, second] = [5, 8, 11, 14, 17].map(|start| number(&bytes[start..start + 2]) as i8);
        let millis = number(&bytes[20..23]);
        let whole_seconds = Self::from_utc(DateTime::new(year, month, day, hour, minute, second, 0).ok()?)?;
        Some(whole_seconds + Millis::from(millis))
    }
}

impl ops::Add<Millis> for Time {
    type Output = Self;

    fn add(self, span: Millis) -> Self {
        Self(self.0.saturating_add(span))
    }
}

impl ops::Sub<Millis> for Time {
    type Output = Self;

    fn sub(self, span: Millis) -> Self {
        Self(self.0.saturating_sub(span))
    }
}

impl ops::Sub for Time {
    type Output = Millis;

    fn sub(self, earlier: Self) -> Millis {
        self.0.saturating_sub(earlier.0)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let millis = self.0.clamp(0, Timestamp::MAX.as_second() * 1000);
        write!(f, "{:.3}", Timestamp::from_millisecond(millis).unwrap_or_default())
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<Timestamp>() {
            Ok(stamp) => Ok(Self(stamp.as_millisecond())),
            Err(_) => Err(format!("{text:?} is not an RFC 3339 time such as 2026-07-25T09:00:00Z")),
        }
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            // The name lets anonymizing tell a time from other text.
            serializer.serialize_newtype_struct("Time", &format_args!("{self}"))
        } else {
            serializer.serialize_i64(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_str(TimeVisitor)
        } else {
            i64::deserialize(deserializer).map(Self)
        }
    }
}

/// Parses a time without copying its text.
struct TimeVisitor;

impl de::Visitor<'_> for TimeVisitor {
    type Value = Time;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an RFC 3339 time")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Time, E> {
        match Time::parse_canonical(text) {
            Some(time) => Ok(time),
            None => text.parse().map_err(E::custom),
        }
    }
}
