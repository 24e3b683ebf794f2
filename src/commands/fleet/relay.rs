//! Printing what a command has printed on another machine. It is outside data, so none of it is passed on unread.

use std::fmt::Write as _;
use std::io::Write;

use paneward_fleet_engine::MachineName;
use paneward_fleet_engine::requests::{Action, Job, Output};
use paneward_support::text::safe;
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::output;
use crate::output::style::{BAD, BOLD, WARN};

pub(super) fn print(machine: &MachineName, job: &Job, printed: &Output) -> Result<()> {
    if job.json {
        for line in printed.out.lines() {
            let mut object: Map<String, Value> = serde_json::from_str(line).map_err(|_| {
                Error::failed(format!("{machine} has answered with something else than JSON"), "see its pane")
            })?;
            object.insert("machine".into(), machine.as_str().into());
            output::json(&object)?;
        }
    } else {
        let keeps_styles = matches!(job.action, Action::Read { ansi: true, .. });
        write!(output::plain_stdout(), "{}", printable(&printed.out, keeps_styles))?;
    }
    for line in printed.err.lines() {
        output::note(&note_from(machine, line));
    }
    Ok(())
}

/// A hint names commands that are to be run on that machine.
fn note_from(machine: &MachineName, line: &str) -> String {
    for (label, style) in [("Error:", BAD), ("Hint:", BOLD), ("Warning:", WARN)] {
        if let Some(rest) = line.strip_prefix(label) {
            return format!("{style}{label}{style:#} on {machine}:{}", safe(rest));
        }
    }
    safe(line).into_owned()
}

/// Keeps line ends, tabs and perhaps SGR sequences, and escapes every other control character.
fn printable(text: &str, keeps_styles: bool) -> String {
    let mut printable = String::new();
    let mut is_styled = false;
    let mut rest = text;
    while let Some(index) = rest.find(['\n', '\t', '\x1b']) {
        printable.push_str(&safe(&rest[..index]));
        rest = &rest[index..];
        let style = style_at_start(rest).filter(|_| keeps_styles);
        let kept = style.unwrap_or(&rest[..1]);
        is_styled = style.map_or(is_styled, |style| style != "\x1b[0m");
        if kept == "\x1b" {
            printable.push_str(&safe(kept))
        } else {
            printable.push_str(kept)
        }
        rest = &rest[kept.len()..];
    }
    printable.push_str(&safe(rest));
    if is_styled {
        // Writing to a string cannot fail.
        let _ = write!(printable, "{}", anstyle::Reset);
    }
    printable
}

fn style_at_start(text: &str) -> Option<&str> {
    let after_parameters =
        text.strip_prefix("\x1b[")?.trim_start_matches(|it: char| it.is_ascii_digit() || ";:".contains(it));
    let after_sequence = after_parameters.strip_prefix('m')?;
    Some(&text[..text.len() - after_sequence.len()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_colours_that_were_asked_for_reach_the_terminal() {
        let hostile = "a\tb\r\n\x1b[31mred\x1b]52;c;x\x07\x1b[2J\x1b[>4;2m\u{9b}";
        let escaped = r"\u{1b}]52;c;x\u{7}\u{1b}[2J\u{1b}[>4;2m\u{9b}";
        assert_eq!(printable(hostile, false), format!("a\tb\\r\n\\u{{1b}}[31mred{escaped}"));
        assert_eq!(printable(hostile, true), format!("a\tb\\r\n\x1b[31mred{escaped}\x1b[0m"));
        assert_eq!(printable("\x1b[1mx\x1b[0m\n", true), "\x1b[1mx\x1b[0m\n");
    }
}
