//! The output of a command that `top` can run too. `top` has the terminal, so it collects that output in memory.

use std::io::Write;

use super::streams::{stdout, warning_message, write_note};

pub struct Console<'a> {
    pub out: &'a mut dyn Write,
    notes: &'a mut dyn Write,
}

impl Console<'_> {
    /// Runs a command on standard output and standard error.
    pub fn standard<T>(command: impl FnOnce(&mut Console) -> T) -> T {
        command(&mut Console { out: &mut stdout(), notes: &mut anstream::stderr() })
    }

    /// Runs a command, and returns its output followed by its notes, without styles.
    pub fn capture(command: impl FnOnce(&mut Console)) -> String {
        let mut out = Vec::new();
        let mut notes = Vec::new();
        command(&mut Console { out: &mut out, notes: &mut notes });
        out.append(&mut notes);
        anstream::adapter::strip_str(&String::from_utf8_lossy(&out)).to_string()
    }

    /// The caller has made any untrusted text in the line safe.
    pub fn note(&mut self, line: &str) {
        write_note(self.notes, line);
    }

    pub fn warn(&mut self, warning: &str) {
        self.note(&warning_message(warning));
    }
}
