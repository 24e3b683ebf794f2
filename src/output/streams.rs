//! Standard output and standard error, and what happens when their reader leaves.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use paneward_replay::command::DiscardWhenClosed;
use paneward_support::text::safe;

use super::style::{BAD, BOLD, WARN};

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

/// Styles are removed from what is written here, unless it goes to a terminal that wants them.
pub fn stdout() -> impl Write {
    with_pipe_policy(anstream::stdout())
}

/// For text that has no styles.
pub fn plain_stdout() -> impl Write {
    with_pipe_policy(io::stdout())
}

/// Prints a line on stderr. The caller has made any untrusted text in it safe.
pub fn note(line: &str) {
    write_note(&mut anstream::stderr(), line);
}

pub fn warn(warning: &str) {
    note(&warning_message(warning));
}

pub(super) fn write_note(stderr: &mut dyn Write, line: &str) {
    // If stderr is closed, there is nobody left to tell.
    let _ = writeln!(stderr, "{line}");
}

pub(super) fn warning_message(warning: &str) -> String {
    format!("{WARN}Warning:{WARN:#} {}", safe(warning))
}

pub fn error_message(problem: &str, hint: &str) -> String {
    format!("{BAD}Error:{BAD:#} {}\n{BOLD}Hint:{BOLD:#} {}", safe(problem), safe(hint))
}
