//! Durations, paths and lists, in the short forms that people are shown.

use paneward_engine::formats::usage::ContextUse;
use paneward_engine::{Location, Millis};
use paneward_support::text::{quote, safe};

const MAX_NAMED_VARIABLES: usize = 8;

/// A duration in one unit, such as "1.5s" or "3h". Minutes, hours and days are used only for two or more.
pub fn span(millis: Millis) -> String {
    let millis = millis.max(0);
    let seconds = millis / 1000;
    match seconds {
        0..10 => format!("{:.1}s", millis as f64 / 1000.0),
        10..120 => format!("{seconds}s"),
        120..7200 => format!("{}m", seconds / 60),
        7200..172_800 => format!("{}h", seconds / 3600),
        _ => format!("{}d", seconds / 86_400),
    }
}

pub fn ago(millis: Millis) -> String {
    format!("{} ago", span(millis))
}

/// A large number in three digits or so, such as "950", "12.3k" or "1.2M".
pub fn amount(number: u64) -> String {
    for (unit, size) in [("G", 1e9), ("M", 1e6), ("k", 1e3)] {
        let scaled = number as f64 / size;
        // What would be rounded to 1000 of a unit is one of the next.
        if scaled >= 0.9995 {
            return format!("{scaled:.*}{unit}", usize::from(scaled < 99.95));
        }
    }
    number.to_string()
}

/// A share of the limit if that is known, as in "42%", and else a number of tokens.
pub fn context(used: ContextUse) -> String {
    match used.limit {
        Some(limit) => format!("{:.0}%", 100.0 * used.tokens as f64 / limit as f64),
        None => amount(used.tokens),
    }
}

/// A text of at most this many characters, whose end is "…" if it was cut.
pub fn abridge(text: &str, max_chars: usize) -> String {
    if text.chars().count() <= max_chars {
        return text.to_owned();
    }
    text.chars().take(max_chars - 1).chain(['…']).collect()
}

/// A directory, with `~` for the user's home.
pub fn directory(location: &Location) -> String {
    if let Ok(home) = std::env::var("HOME")
        && let Ok(below_home) = location.path().strip_prefix(home)
        // An empty HOME is a prefix of every path, and strips nothing.
        && below_home.is_relative()
    {
        return format!("~/{below_home}");
    }
    location.to_string()
}

/// A command line for the user to copy, safe to print.
pub fn shell_command(words: &[String]) -> String {
    let quoted: Vec<String> = words.iter().map(|word| quote(word)).collect();
    quoted.join(" ")
}

/// The first few names and a count of the rest, safe to print.
pub fn variable_names(names: &[String]) -> String {
    let (shown, rest) = names.split_at(names.len().min(MAX_NAMED_VARIABLES));
    let shown = safe(&shown.join(", ")).into_owned();
    if rest.is_empty() { shown } else { format!("{shown} and {} more", rest.len()) }
}
