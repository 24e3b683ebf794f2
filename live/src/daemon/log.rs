//! The daemon's log: what `tracing` is told in this process goes to a file of bounded size in the state directory.
//!
//! An event may name a pane, a session or a path. It must never hold a prompt, a key press, a command's argument or a
//! variable's value. A parser's error can quote its input, so log only the kind of such an error.
//!
//! The log is only an aid. A line that cannot be written is lost, and the daemon goes on.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use paneward_support::files::open_regular_with;
use paneward_support::text::safe;
use tracing::{Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::StateDir;
use crate::clock::wall_time;

/// The limit of the log, and so of its one predecessor.
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The text of an event is cut to this length.
const MAX_EVENT_BYTES: usize = 2048;
/// An event is written once in each such period, so that a failure that is retried does not push out all others.
const REPEAT_AFTER: Duration = Duration::from_secs(60);
/// With this many different events, a period ends early.
const MAX_RECENT_EVENTS: usize = 256;

/// Starts logging. Only the holder of the daemon's lock may call this, and only once SIGXFSZ is caught.
pub(super) fn start(state: &StateDir) {
    let file = RotatingFile::new(state.log(), MAX_FILE_BYTES);
    // This fails only if the process has a subscriber already, which then gets the events.
    let _ = tracing::subscriber::set_global_default(subscriber(file));
    log_panics();
}

fn subscriber(file: RotatingFile) -> impl Subscriber + Send + Sync {
    let writer = EventWriter { file, recent_events: BTreeSet::new(), period_began_at: Instant::now() };
    // The writer adds the time, after it has compared the event with recent ones.
    let lines = tracing_subscriber::fmt::layer().without_time().with_writer(Mutex::new(writer));
    // Nothing is known of what a dependency would put in its events.
    let own_crates = Targets::new().with_target("paneward", Level::DEBUG);
    tracing_subscriber::registry().with(lines).with(own_crates)
}

/// A detached daemon has no stderr to show a panic on. The panic's message can quote any value, so it is left out.
fn log_panics() {
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if let Some(location) = panic.location() {
            tracing::error!(%location, "a thread has panicked");
        }
        print_panic(panic);
    }));
}

/// Turns each event into one line that is safe to show on a terminal.
struct EventWriter {
    file: RotatingFile,
    recent_events: BTreeSet<String>,
    period_began_at: Instant,
}

impl EventWriter {
    /// Notes the event, and returns whether this period has had it before.
    fn is_repeat(&mut self, event: &str) -> bool {
        if self.period_began_at.elapsed() >= REPEAT_AFTER || self.recent_events.len() >= MAX_RECENT_EVENTS {
            self.recent_events.clear();
            self.period_began_at = Instant::now();
        }
        !self.recent_events.insert(event.to_owned())
    }
}

impl Write for EventWriter {
    /// The subscriber passes one whole event in each call.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(bytes);
        let escaped = safe(text.trim_end_matches('\n'));
        let event = &escaped[..escaped.floor_char_boundary(MAX_EVENT_BYTES)];
        if !self.is_repeat(event) {
            // There is nowhere left to report this failure.
            let _ = self.file.append(&format!("{} {event}\n", wall_time()));
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A file that is renamed to `PATH.1` when it is full, which replaces the previous one.
struct RotatingFile {
    path: Utf8PathBuf,
    max_bytes: u64,
    /// Kept open, so that a daemon that has run out of descriptors can still say so.
    file: Option<File>,
}

impl RotatingFile {
    fn new(path: Utf8PathBuf, max_bytes: u64) -> Self {
        Self { path, max_bytes, file: None }
    }

    fn append(&mut self, line: &str) -> io::Result<()> {
        let mut file = match self.file.take() {
            // A file with no links has been deleted.
            Some(file) if file.metadata()?.nlink() > 0 => file,
            _ => self.open()?,
        };
        if file.metadata()?.len() + line.len() as u64 > self.max_bytes {
            file = self.rotate(file)?;
        }

        let file = self.file.insert(file);
        let length_before = file.metadata()?.len();
        if let Err(error) = file.write_all(line.as_bytes()) {
            // A full disk may have taken part of the line, which the next line would be joined to.
            file.set_len(length_before)?;
            return Err(error);
        }
        Ok(())
    }

    fn open(&self) -> io::Result<File> {
        open_regular_with(&self.path, File::options().create(true).append(true).mode(0o600))
    }

    /// Returns an empty file to go on with.
    fn rotate(&self, full: File) -> io::Result<File> {
        if fs::rename(&self.path, format!("{}.1", self.path)).is_err() {
            // Keeping to the limit matters more than keeping old lines.
            full.set_len(0)?;
        }
        drop(full);
        self.open()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: u64 = 100;

    struct Scratch {
        directory: tempfile::TempDir,
        log: Utf8PathBuf,
        predecessor: Utf8PathBuf,
    }

    fn scratch() -> Scratch {
        let directory = tempfile::tempdir().unwrap();
        let path = Utf8PathBuf::try_from(directory.path().to_owned()).unwrap();
        Scratch { directory, log: path.join("log"), predecessor: path.join("log.1") }
    }

    /// The log's text, once `emit` has run.
    fn logged(emit: impl FnOnce()) -> String {
        let scratch = scratch();
        tracing::subscriber::with_default(subscriber(RotatingFile::new(scratch.log.clone(), MAX_FILE_BYTES)), emit);
        fs::read_to_string(&scratch.log).unwrap()
    }

    #[test]
    fn the_log_and_one_predecessor_keep_the_latest_lines_within_the_limit() {
        let scratch = scratch();
        let mut all_lines = String::new();
        // Each daemon goes on with the file that the last one left.
        for daemon in 0..10 {
            let mut file = RotatingFile::new(scratch.log.clone(), LIMIT);
            for number in 0..13 {
                let line = format!("line {number} of {daemon}\n");
                file.append(&line).unwrap();
                all_lines += &line;
                assert!(scratch.log.metadata().unwrap().len() <= LIMIT);
            }
        }

        let older = fs::read_to_string(&scratch.predecessor).unwrap();
        let newer = fs::read_to_string(&scratch.log).unwrap();
        assert!((LIMIT / 2..=LIMIT).contains(&(older.len() as u64)), "{older}");
        assert!(all_lines.ends_with(&format!("\n{older}{newer}")));
        assert_eq!(fs::read_dir(&scratch.directory).unwrap().count(), 2);
        for path in [&scratch.log, &scratch.predecessor] {
            assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o600);
        }
    }

    #[test]
    fn a_log_that_cannot_be_renamed_keeps_to_the_limit_too() {
        let scratch = scratch();
        fs::create_dir(&scratch.predecessor).unwrap();
        let mut file = RotatingFile::new(scratch.log.clone(), LIMIT);
        for _ in 0..100 {
            file.append("a line\n").unwrap();
            assert!(scratch.log.metadata().unwrap().len() <= LIMIT);
        }
    }

    #[test]
    fn a_deleted_log_is_begun_again() {
        let scratch = scratch();
        let mut file = RotatingFile::new(scratch.log.clone(), LIMIT);
        file.append("one\n").unwrap();
        fs::remove_file(&scratch.log).unwrap();
        file.append("two\n").unwrap();
        assert_eq!(fs::read_to_string(&scratch.log).unwrap(), "two\n");
    }

    #[test]
    fn an_event_is_one_short_line_without_control_characters() {
        let path = format!("/a\x1b[2J\nb\u{9b}{}", "é".repeat(MAX_EVENT_BYTES));
        let text = logged(|| tracing::warn!(%path, "cannot read"));
        let line = text.strip_suffix('\n').unwrap();
        assert!(line.contains("cannot read path=/a"), "{line}");
        assert!(!line.contains(char::is_control), "{line:?}");
        assert!(line.len() < MAX_EVENT_BYTES + 32);
    }

    #[test]
    fn repeats_and_the_events_of_other_crates_are_left_out() {
        let text = logged(|| {
            for _ in 0..3 {
                tracing::debug!("first");
                tracing::debug!("second");
            }
            tracing::error!(target: "other_crate", "third");
        });
        assert_eq!(text.lines().count(), 2, "{text}");
    }
}
