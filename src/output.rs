//! Printing for people: aligned, and coloured on a terminal.

use std::fmt;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use paneward_engine::{Location, Millis};
use paneward_replay::command::DiscardWhenClosed;
use paneward_support::text;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BUSY: Style = AnsiColor::Cyan.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

static FAILS_WHEN_READER_LEAVES: AtomicBool = AtomicBool::new(false);

/// From now on, a write to a closed pipe is an error. By default it is discarded.
pub fn fail_when_reader_leaves() {
    FAILS_WHEN_READER_LEAVES.store(true, Ordering::Relaxed);
}

fn with_pipe_policy(stream: impl Write + 'static) -> Box<dyn Write> {
    if FAILS_WHEN_READER_LEAVES.load(Ordering::Relaxed) {
        Box::new(stream)
    } else {
        Box::new(DiscardWhenClosed::new(stream))
    }
}

/// Styles are removed unless it is a terminal that wants them.
pub fn stdout() -> impl Write {
    with_pipe_policy(anstream::stdout())
}

/// For text that has no styles.
pub fn plain_stdout() -> impl Write {
    with_pipe_policy(io::stdout())
}

/// A line on stderr. If that is closed, there is nobody left to tell.
pub fn note(line: fmt::Arguments) {
    let _ = writeln!(anstream::stderr(), "{line}");
}

pub fn error(problem: &str, hint: &str) {
    note(format_args!("{BAD}Error:{BAD:#} {}\n{BOLD}Hint:{BOLD:#} {}", text::safe(problem), text::safe(hint)));
}

pub fn warn(warning: &str) {
    note(format_args!("{WARN}Warning:{WARN:#} {}", text::safe(warning)));
}

pub fn json(value: &impl serde::Serialize) -> io::Result<()> {
    writeln!(plain_stdout(), "{}", text::to_json(value))
}

pub fn table(out: &mut impl Write, header: &[&str], rows: Vec<Vec<(String, Style)>>) -> io::Result<()> {
    let header = header.iter().map(|&title| (title.to_owned(), DIM)).collect();
    let (texts, styles): (Vec<Vec<_>>, Vec<Vec<_>>) =
        std::iter::once(header).chain(rows).map(|row: Vec<_>| row.into_iter().unzip()).unzip();
    for (mut cells, styles) in text::table(&texts).into_iter().zip(styles) {
        cells.last_mut().into_iter().for_each(|last| last.truncate(last.trim_end().len()));
        let cells: Vec<_> = cells.iter().zip(styles).map(|(cell, style)| format!("{style}{cell}{style:#}")).collect();
        writeln!(out, "{}", cells.join("  "))?;
    }
    Ok(())
}

pub fn span(millis: Millis) -> String {
    match millis.max(0) / 1000 {
        0..10 => format!("{:.1}s", millis.max(0) as f64 / 1000.0),
        seconds @ 10..120 => format!("{seconds}s"),
        seconds @ 120..7200 => format!("{}m", seconds / 60),
        seconds @ 7200..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn ago(millis: Millis) -> String {
    format!("{} ago", span(millis))
}

pub fn directory(path: &Location) -> String {
    let below_home = std::env::var("HOME").ok().and_then(|home| path.path().strip_prefix(home).ok());
    below_home.filter(|rest| rest.is_relative()).map_or(path.to_string(), |rest| format!("~/{rest}"))
}
