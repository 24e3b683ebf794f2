//! A moment of a recording, as the user names it.

use std::str::FromStr;

use paneward_engine::{Millis, Time};

use crate::Error;
use crate::source::Source;

const DAY: Millis = 86_400_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    Time(Time),
    /// This long after midnight, UTC, as a story prints it.
    TimeOfDay(Millis),
    /// The step that made the decision with this `n`.
    Decision(u64),
}

/// A moment that needs no further look at the recording.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Moment {
    Time(Time),
    Decision(u64),
    /// The last moment before the event with this number.
    Before(u64),
}

impl FromStr for When {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(n) = text.strip_prefix('#').and_then(|digits| digits.parse().ok()) {
            return Ok(Self::Decision(n));
        }
        if let Ok(time) = text.parse::<Time>().or_else(|_| format!("{text}Z").parse()) {
            return Ok(Self::Time(time));
        }
        match format!("1970-01-01T{text}Z").parse::<Time>() {
            Ok(time) if text.contains(':') => Ok(Self::TimeOfDay(time.0)),
            _ => {
                Err("give a time such as 09:00:01.500 (UTC) or 2026-07-25T09:00:00Z, or a decision such as '#12'"
                    .into())
            }
        }
    }
}

impl When {
    /// A time of day means the latest day on which the recording has that time.
    pub(crate) fn in_recording(self, source: Source) -> Result<Moment, Error> {
        match self {
            Self::Time(time) => Ok(Moment::Time(time)),
            Self::Decision(n) => Ok(Moment::Decision(n)),
            Self::TimeOfDay(since_midnight) => {
                let outline = source.outline()?;
                let span = [outline.first, outline.last].map(Option::unwrap_or_default);
                Ok(Moment::Time(date_within(since_midnight, span)))
            }
        }
    }
}

fn date_within(since_midnight: Millis, [first, last]: [Time; 2]) -> Time {
    let on_last_day = last - last.0.rem_euclid(DAY) + since_midnight;
    let on_day_before = on_last_day - DAY;
    // Outside the recording, the nearer of the two is meant.
    let is_day_before_nearer = on_last_day > last && first - on_day_before < on_last_day - last;
    if is_day_before_nearer { on_day_before } else { on_last_day }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_of_day_falls_on_the_latest_day_that_has_it() {
        let span = ["2026-07-25T23:00:00Z", "2026-07-26T01:00:00Z"].map(|time| time.parse().unwrap());
        for (text, wanted) in [
            ("00:30:00.250", "2026-07-26T00:30:00.250Z"),
            ("23:30", "2026-07-25T23:30:00.000Z"),
            ("22:00:00", "2026-07-25T22:00:00.000Z"),
            ("02:00:00", "2026-07-26T02:00:00.000Z"),
        ] {
            let Ok(When::TimeOfDay(since_midnight)) = text.parse() else { panic!("{text} is a time of day") };
            assert_eq!(date_within(since_midnight, span).to_string(), wanted);
        }
    }

    #[test]
    fn a_bare_number_is_no_moment() {
        assert_eq!("#12".parse(), Ok(When::Decision(12)));
        assert!("12".parse::<When>().is_err());
    }
}
