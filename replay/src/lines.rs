//! The values in a JSONL file of a corpus.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::marker::PhantomData;
use std::sync::mpsc::sync_channel;

use camino::Utf8PathBuf;
use serde::de::DeserializeOwned;

use crate::Error;
use crate::words::json_problem;

const MAX_LINE_BYTES: u64 = 64 << 20;
const BATCH_ITEMS: usize = 512;
const BATCHES_AHEAD: usize = 16;

pub(crate) struct Lines<T> {
    pub path: Utf8PathBuf,
    reader: BufReader<File>,
    line: String,
    number: u64,
    values: PhantomData<T>,
}

impl<T: DeserializeOwned> Lines<T> {
    pub(crate) fn open(path: Utf8PathBuf) -> Result<Self, Error> {
        let reader = match File::open(&path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Err(Error::NotACorpus(path));
            }
            file => BufReader::with_capacity(1 << 16, file.map_err(Error::io("read", &path))?),
        };
        Ok(Self { path, reader, line: String::new(), number: 0, values: PhantomData })
    }

    pub(crate) fn malformed(&self, problem: impl Into<String>) -> Error {
        Error::Malformed { path: self.path.clone(), line: self.number.max(1), problem: problem.into() }
    }

    fn text(&self) -> &str {
        self.line.trim_start_matches('\u{feff}').trim_ascii()
    }

    /// To the next line that is not blank. False at the end.
    fn advance(&mut self) -> Result<bool, Error> {
        loop {
            self.line.clear();
            self.number += 1;
            match (&mut self.reader).take(MAX_LINE_BYTES).read_line(&mut self.line).map(|length| length as u64) {
                Ok(0) => return Ok(false),
                Ok(MAX_LINE_BYTES) => return Err(self.malformed("the line is longer than 64 MiB")),
                Ok(_) if self.text().is_empty() => {}
                Ok(_) => return Ok(true),
                Err(error) if error.kind() == ErrorKind::InvalidData => {
                    return Err(self.malformed("the line is not UTF-8"));
                }
                Err(error) => return Err(Error::io("read", &self.path)(error)),
            }
        }
    }

    fn parse(&self) -> Result<T, Error> {
        serde_json::from_str(self.text()).map_err(|error| self.malformed(json_problem(&error)))
    }

    pub(crate) fn read(&mut self) -> Result<Option<T>, Error> {
        self.advance()?.then(|| self.parse()).transpose()
    }
}

/// Parsing takes as long as the engine does, so `items` are made on a thread of their own.
pub(crate) fn ahead<T: Send + 'static>(mut items: impl Iterator<Item = T> + Send + 'static) -> impl Iterator<Item = T> {
    let (sender, batches) = sync_channel(BATCHES_AHEAD);
    let next_batch = move || {
        let mut batch = Vec::with_capacity(BATCH_ITEMS);
        batch.extend(items.by_ref().take(BATCH_ITEMS));
        (!batch.is_empty()).then_some(batch)
    };
    std::thread::spawn(move || std::iter::from_fn(next_batch).try_for_each(|batch| sender.send(batch)));
    batches.into_iter().flatten()
}
