//! How much of its context a session has used, by the latest of its records that tells.

use std::io;
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;

use memchr::memmem;
use paneward_engine::PaneView;
use paneward_engine::formats::usage::{ContextReading, ContextUse, Meter};
use paneward_engine::json::{Tape, without_bom};
use paneward_support::files::open_regular;

use super::records::JSON_DEPTH;
use super::transcript::Transcript;
use crate::stores::with_database;

/// How much of the end of a log is read. Each length is tried only if the one before falls short.
const TAIL_BYTES: [u64; 3] = [32 << 10, 512 << 10, 8 << 20];

/// `None` if the records of the pane's session do not tell, or cannot be read.
pub fn context_of(pane: &PaneView) -> Option<ContextUse> {
    Transcript::of_pane(pane)?.context_use()
}

impl Transcript {
    fn context_use(&self) -> Option<ContextUse> {
        let meter = self.profile.meter()?;
        let reading =
            if self.is_in_database() { self.context_in_rows(meter) } else { self.context_in_log(meter).ok()? };
        match reading? {
            ContextReading::Known(used) => Some(used),
            ContextReading::Unknown => None,
        }
    }

    fn context_in_log(&self, meter: &dyn Meter) -> io::Result<Option<ContextReading>> {
        let log = open_regular(self.log())?;
        let length = log.metadata()?.len();
        for wanted in TAIL_BYTES {
            let start = length.saturating_sub(wanted);
            let mut tail = vec![0; (length - start) as usize];
            log.read_exact_at(&mut tail, start)?;
            // The first line may be cut, and then does not parse.
            let reading = tail.rsplit(|&byte| byte == b'\n').find_map(|line| read_line(meter, line));
            if reading.is_some() || start == 0 {
                return Ok(reading);
            }
        }
        Ok(None)
    }

    fn context_in_rows(&self, meter: &dyn Meter) -> Option<ContextReading> {
        let session = self.session.as_ref()?;
        let mut reading = None;
        let mut read_row = |row: &[u8]| {
            reading = read_line(meter, row);
            if reading.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        with_database(Some(self.agent), &self.entry, |database| database.latest_messages(session, &mut read_row))
            .ok()?;
        reading
    }
}

fn read_line(meter: &dyn Meter, line: &[u8]) -> Option<ContextReading> {
    if !meter.marks().iter().any(|mark| memmem::find(line, mark.as_bytes()).is_some()) {
        return None;
    }
    let mut tape = Tape::new(JSON_DEPTH);
    tape.allows_nan = true;
    meter.read_context(tape.parse(without_bom(line))?)
}
