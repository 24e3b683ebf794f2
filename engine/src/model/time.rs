//! Event time.

use std::{fmt, ops, str::FromStr};

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub type Millis = i64;

/// Milliseconds since the Unix epoch. RFC 3339 in JSON, an integer in binary formats.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[rkyv(derive(PartialEq, Eq, PartialOrd, Ord))]
pub struct Time(pub i64);

impl Time {
    /// Any ISO 8601 date or time. No zone means UTC, and no time means midnight.
    pub fn parse_loosely(text: &str) -> Result<Self, String> {
        let civil = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
        let stamp = text.parse::<Timestamp>().ok().or_else(civil);
        stamp
            .map(|it| Self(it.as_millisecond()))
            .ok_or_else(|| format!("{text:?} is not a date such as 2026-07-25 or 2026-07-25T09:00:00Z"))
    }
}

impl Time {
    /// Only the spelling that paneward writes, of which a corpus holds millions.
    fn parse_own(text: &str) -> Option<Self> {
        let bytes: &[u8; 24] = text.as_bytes().try_into().ok()?;
        let fits = |(byte, shape): (&u8, &u8)| if *shape == b'0' { byte.is_ascii_digit() } else { byte == shape };
        let digits = bytes.iter().zip(b"0000-00-00T00:00:00.000Z").all(fits).then_some(bytes)?;
        let number = |at: ops::Range<usize>| digits[at].iter().fold(0, |sum, digit| sum * 10 + i16::from(digit - b'0'));
        let [month, day, hour, minute, second] = [5, 8, 11, 14, 17].map(|at| number(at..at + 2) as i8);
        let civil = jiff::civil::DateTime::new(number(0..4), month, day, hour, minute, second, 0).ok()?;
        Some(Self(jiff::tz::Offset::UTC.to_timestamp(civil).ok()?.as_millisecond() + i64::from(number(20..23))))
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
        if serializer.is_human_readable() { serializer.collect_str(self) } else { serializer.serialize_i64(self.0) }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_str(Spelled)
        } else {
            i64::deserialize(deserializer).map(Self)
        }
    }
}

/// Parses a time where it lies, with no copy.
struct Spelled;

impl de::Visitor<'_> for Spelled {
    type Value = Time;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an RFC 3339 time")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Time, E> {
        Time::parse_own(text).map_or_else(|| text.parse().map_err(E::custom), Ok)
    }
}
