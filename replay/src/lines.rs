//! The values in a JSONL file of a corpus. Parsing takes nearly as long as the engine does, so it has a thread of its own.

use std::io::{ErrorKind, Read};
use std::sync::mpsc::sync_channel;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::json::{Line, Lines};
use paneward_support::Chunk;
use paneward_support::files::open_regular;
use paneward_support::text::json_problem;
use serde::de::DeserializeOwned;

use crate::Error;

const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_AHEAD: usize = 8;

/// Where a value was read.
pub(crate) struct Origin<'a> {
    pub path: &'a Utf8Path,
    pub line: u64,
}

impl Origin<'_> {
    pub(crate) fn malformed(&self, problem: impl Into<String>) -> Error {
        Error::Malformed { path: self.path.to_owned(), line: self.line, problem: problem.into() }
    }

    fn text<'t>(&self, content: Option<&'t [u8]>) -> Result<&'t str, Error> {
        let content = content.ok_or_else(|| self.malformed("the line is longer than 64 MiB"))?;
        simdutf8::basic::from_utf8(content).map_err(|_| self.malformed("the line is not UTF-8"))
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self, text: &str) -> Result<T, Error> {
        serde_json::from_str(text).map_err(|error| self.malformed(json_problem(&error)))
    }
}

/// What `convert` makes of each line that is not blank.
pub(crate) fn read<T: Send + 'static>(
    path: Utf8PathBuf,
    mut convert: impl FnMut(&str, &Origin) -> Result<T, Error> + Send + 'static,
) -> Result<impl Iterator<Item = Result<T, Error>>, Error> {
    let mut file = match open_regular(&path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Err(Error::NotACorpus(path));
        }
        file => file.map_err(Error::io("read", &path))?,
    };
    let (sender, batches) = sync_channel(CHUNKS_AHEAD);
    std::thread::spawn(move || {
        let (mut lines, mut chunk, mut expected) = (Lines::default(), Chunk::new(CHUNK_BYTES), 0);
        loop {
            let mut batch = Vec::with_capacity(expected);
            let mut visit = |line: Line| {
                let (origin, content) = (Origin { path: &path, line: line.number }, line.content());
                if content != Some(&[]) {
                    batch.push(origin.text(content).and_then(|text| convert(text, &origin)));
                }
            };
            let length = file.read(&mut chunk).map_err(Error::io("read", &path));
            let is_last = !matches!(length, Ok(1..));
            match length {
                Ok(0) => lines.finish(&mut visit),
                Ok(length) => lines.feed(&chunk[..length], &mut visit),
                Err(error) => batch.push(Err(error)),
            }
            expected = expected.max(batch.len());
            if sender.send(batch).is_err() || is_last {
                break;
            }
        }
    });
    // Moving a batch from the other core's cache at one go costs far less than a miss at each value.
    Ok(batches.into_iter().flat_map(|mut batch| {
        let mut near = Vec::new();
        near.append(&mut batch);
        near
    }))
}
