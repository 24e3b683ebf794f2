//! paneward's own ledger, `history.jsonl`, with a line for each change to a session that ran in a pane.

use std::fs::File;
use std::io::{self, Read, Write};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::filing::Stamp;
use paneward_engine::ledger::{Record, SessionSpan, Status};
use paneward_support::files::{open_regular_with, write_atomically};
use paneward_support::text::{count, to_json};

use super::file::LedgerFile;
use super::losses::{self, Loss, Subject};
use crate::{Error, StateDir};

/// Past this size, the file is rewritten with only the latest line of each of its latest sessions.
const MAX_BYTES: usize = 32 << 20;
const KEPT_SESSIONS: usize = 40_000;

pub fn path(state: &StateDir) -> Utf8PathBuf {
    state.path().join("history.jsonl")
}

/// One record for each session, oldest first, and how many lines could not be read.
pub fn read(state: &StateDir) -> Result<(Vec<Record>, u64), Error> {
    let file = LedgerFile::read(&path(state), None)?;
    let mut records = Vec::new();
    let mut unreadable = file.malformed;
    for (_, position) in file.ledger.resolve().survivors {
        match serde_json::from_slice::<Record>(&file.record(position)?) {
            Ok(record) if record.schema_version == Record::VERSION => {
                if record.status != Status::Merged {
                    records.push(record);
                }
            }
            _ => unreadable += 1,
        }
    }
    Ok((records, unreadable))
}

/// Records these spans durably, and compacts the file if it has grown past its limit.
pub(crate) fn append(state: &StateDir, spans: Vec<(Stamp, SessionSpan)>) -> Result<(), Error> {
    let path = path(state);
    let length = append_records(&path, spans).map_err(Error::io(format!("write {path}")))?;
    if length > MAX_BYTES {
        compact(state)?;
    }
    Ok(())
}

/// Returns the file's new length.
fn append_records(path: &Utf8Path, spans: Vec<(Stamp, SessionSpan)>) -> io::Result<usize> {
    let mut file = open_regular_with(path, File::options().read(true).append(true).create(true))?;
    let mut contents = Vec::new();
    let old_length = file.read_to_end(&mut contents)?;
    // A crash may have torn the last line.
    if !contents.is_empty() && !contents.ends_with(b"\n") {
        contents.push(b'\n');
    }
    for (stamp, span) in spans {
        let earlier = latest_record(&contents, &span);
        for record in Record::after(earlier, span, stamp) {
            push_line(&mut contents, &record);
        }
    }
    file.write_all(&contents[old_length..])?;
    file.sync_data()?;
    Ok(contents.len())
}

/// The last readable record of the span's session. Unreadable lines are counted by [`read`].
fn latest_record(contents: &[u8], span: &SessionSpan) -> Option<Record> {
    let member = format!("\"session_id\":{}", to_json(&span.id));
    for line in contents.rsplit(|&byte| byte == b'\n') {
        if memchr::memmem::find(line, member.as_bytes()).is_some()
            && let Ok(record) = serde_json::from_slice(line)
        {
            return Some(record);
        }
    }
    None
}

fn push_line(contents: &mut Vec<u8>, record: &Record) {
    contents.extend_from_slice(to_json(record).as_bytes());
    contents.push(b'\n');
}

/// Rewrites the file with one line for each of the latest sessions. A loss is recorded before it happens.
fn compact(state: &StateDir) -> Result<(), Error> {
    let path = path(state);
    let (records, unreadable) = read(state)?;
    let too_old = records.len().saturating_sub(KEPT_SESSIONS);
    let lost = too_old as u64 + unreadable;
    if lost > 0 {
        let reason = format!("{path} reached 32 MiB, and lost {}", count(lost, "old or unreadable record"));
        losses::record(state, &[Loss::new(Subject::History, reason)])?;
    }

    let mut contents = Vec::new();
    for record in &records[too_old..] {
        push_line(&mut contents, record);
    }
    write_atomically(&path, &contents).map_err(Error::io(format!("write {path}")))?;
    Ok(())
}
