//! Reading and parsing a corpus's JSONL file. Parsing takes nearly as long as the engine does, so it runs on a thread
//! of its own.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::sync::mpsc::{SyncSender, sync_channel};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::json::{Line, Lines};
use paneward_support::Chunk;
use paneward_support::files::open_regular;
use paneward_support::text::json_problem;
use serde::de::DeserializeOwned;

use crate::Error;

const CHUNK_BYTES: usize = 256 << 10;
/// How many parsed chunks may wait for the engine.
const CHUNKS_AHEAD: usize = 8;

/// The file and line that a value comes from, for error messages.
pub(crate) struct Origin<'a> {
    pub path: &'a Utf8Path,
    pub line: u64,
}

impl Origin<'_> {
    pub(crate) fn malformed(&self, problem: impl Into<String>) -> Error {
        Error::Malformed { path: self.path.to_owned(), line: self.line, problem: problem.into() }
    }

    /// `content` is `None` for a line that was too long to keep.
    fn text<'t>(&self, content: Option<&'t [u8]>) -> Result<&'t str, Error> {
        let content = content.ok_or_else(|| self.malformed("the line is longer than 64 MiB"))?;
        simdutf8::basic::from_utf8(content).map_err(|_| self.malformed("the line is not UTF-8"))
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self, text: &str) -> Result<T, Error> {
        serde_json::from_str(text).map_err(|error| self.malformed(json_problem(&error)))
    }
}

/// Yields what `convert` makes of each line that is not blank.
pub(crate) fn read<T: Send + 'static>(
    path: Utf8PathBuf,
    convert: impl FnMut(&str, &Origin) -> Result<T, Error> + Send + 'static,
) -> Result<impl Iterator<Item = Result<T, Error>>, Error> {
    let file = match open_regular(&path) {
        Ok(file) => file,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Err(Error::NotACorpus(path));
        }
        Err(error) => return Err(Error::io("read", &path)(error)),
    };
    let (sender, batches) = sync_channel(CHUNKS_AHEAD);
    std::thread::spawn(move || send_batches(file, &path, convert, &sender));
    Ok(batches.into_iter().flat_map(copy_into_own_cache))
}

/// Sends one batch of values for each chunk of the file, until the file ends, a read fails or the receiver is gone.
fn send_batches<T>(
    mut file: File,
    path: &Utf8Path,
    mut convert: impl FnMut(&str, &Origin) -> Result<T, Error>,
    sender: &SyncSender<Vec<Result<T, Error>>>,
) {
    let mut lines = Lines::default();
    let mut chunk = Chunk::new(CHUNK_BYTES);
    let mut largest_batch = 0;
    loop {
        let mut batch = Vec::with_capacity(largest_batch);
        let mut add_line = |line: Line| {
            let content = line.content();
            let is_blank = content == Some(&[]);
            if !is_blank {
                let origin = Origin { path, line: line.number };
                batch.push(origin.text(content).and_then(|text| convert(text, &origin)));
            }
        };
        let is_last = match file.read(&mut chunk) {
            Ok(0) => {
                lines.finish(&mut add_line);
                true
            }
            Ok(length) => {
                lines.feed(&chunk[..length], &mut add_line);
                false
            }
            Err(error) => {
                batch.push(Err(Error::io("read", path)(error)));
                true
            }
        };
        largest_batch = largest_batch.max(batch.len());
        if sender.send(batch).is_err() || is_last {
            return;
        }
    }
}

/// A batch arrives in the other core's cache. One bulk copy costs far less than a cache miss at each value.
fn copy_into_own_cache<T>(mut batch: Vec<T>) -> Vec<T> {
    let mut copy = Vec::new();
    copy.append(&mut batch);
    copy
}
