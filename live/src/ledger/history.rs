//! paneward's own ledger of conversations.

use std::fs::File;
use std::io::{self, Read, Write};

use camino::Utf8PathBuf;
use paneward_engine::filing::Stamp;
use paneward_engine::ledger::{Record, Status, Stint};
use paneward_support::files::{open_regular_with, write_atomically};
use paneward_support::text::{count, to_json};

use super::LedgerFile;
use super::losses::{self, Loss, Subject};
use crate::{Error, StateDir};

/// Past this, it is rewritten with the latest line of each of its latest conversations.
const MAX_BYTES: usize = 32 << 20;
const KEPT_CONVERSATIONS: usize = 40_000;

pub fn path(state: &StateDir) -> Utf8PathBuf {
    state.path().join("history.jsonl")
}

/// One record for each conversation, oldest first, and how many lines could not be read.
pub fn read(state: &StateDir) -> Result<(Vec<Record>, u64), Error> {
    let file = LedgerFile::read(&path(state), None)?;
    let (mut records, mut skipped) = (Vec::new(), file.malformed);
    for (_, place) in file.ledger.resolve().survivors {
        match serde_json::from_slice::<Record>(&file.record(place)?) {
            Ok(record) if record.schema_version == Record::VERSION => {
                records.extend((record.status != Status::Merged).then_some(record))
            }
            _ => skipped += 1,
        }
    }
    Ok((records, skipped))
}

pub(crate) fn append(state: &StateDir, stints: Vec<(Stamp, Stint)>) -> Result<(), Error> {
    let path = path(state);
    let attempt = || -> io::Result<usize> {
        let mut file = open_regular_with(&path, File::options().read(true).append(true).create(true))?;
        let mut bytes = Vec::new();
        let written = file.read_to_end(&mut bytes)?;
        // A crash may have torn the last line.
        bytes.extend(bytes.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
        for (stamp, stint) in stints {
            let key = format!("\"session_id\":{}", to_json(&stint.id));
            let mut lines =
                bytes.rsplit(|&byte| byte == b'\n').filter(|line| memchr::memmem::find(line, key.as_bytes()).is_some());
            let earlier = lines.find_map(|line| serde_json::from_slice(line).ok());
            Record::after(earlier, stint, stamp)
                .iter()
                .for_each(|record| bytes.extend((to_json(record) + "\n").bytes()));
        }
        file.write_all(&bytes[written..]).and_then(|()| file.sync_data()).map(|()| bytes.len())
    };
    if attempt().map_err(Error::io(format!("write {path}")))? > MAX_BYTES {
        let (records, skipped) = read(state)?;
        let dropped = records.len().saturating_sub(KEPT_CONVERSATIONS) as u64 + skipped;
        if dropped > 0 {
            let reason = format!("{path} reached 32 MiB, and lost {}", count(dropped, "old or unreadable record"));
            losses::record(state, &[Loss::new(Subject::History, reason)])?;
        }
        let kept: String =
            records.iter().rev().take(KEPT_CONVERSATIONS).rev().map(|record| to_json(record) + "\n").collect();
        write_atomically(&path, kept.as_bytes()).map_err(Error::io(format!("write {path}")))?;
    }
    Ok(())
}
