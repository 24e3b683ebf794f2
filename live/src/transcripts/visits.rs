//! Tells a session that was merely opened from one that has moved on. An agent appends bookkeeping in both cases.

use std::ops::ControlFlow;

use camino::Utf8Path;
use paneward_engine::json::{Line, Lines, Tape};

use super::records::JSON_DEPTH;
use super::transcript::Transcript;
use crate::{Error, stores};

impl Transcript {
    /// Whether a file of this session starts with the bytes that have `digest`, and has gained only bookkeeping.
    pub(super) fn has_only_been_opened(&self, path: &Utf8Path, digest: &str) -> Result<bool, Error> {
        let Some(agent) = self.profile.repair() else { return Ok(false) };
        let mut hasher = blake3::Hasher::new();
        let mut tape = Tape::new(JSON_DEPTH);
        let mut known_length = None;
        let mut has_moved_on = false;

        let mut read_line = |line: Line| {
            let (Some(bytes), Some(content)) = (line.bytes, line.content()) else {
                has_moved_on = true;
                return;
            };
            if known_length.is_some() {
                let is_blank = content.trim_ascii().is_empty();
                has_moved_on |= !is_blank && !tape.parse(content).is_some_and(|record| agent.is_bookkeeping(record));
                return;
            }
            // The known bytes may lack their last line end, which the agent then adds.
            for piece in [bytes, b"\n"] {
                if hasher.update(piece).finalize().to_hex().as_str() == digest {
                    known_length = Some(line.end);
                }
            }
        };
        let mut lines = Lines::default();
        stores::stream_log(path, &mut |chunk| {
            lines.feed(chunk, &mut read_line);
            ControlFlow::Continue(())
        })
        .map_err(Error::io(format!("read {path}")))?;
        lines.finish(&mut read_line);

        // A fork that was made meanwhile points into the bytes that were added.
        Ok(!has_moved_on && known_length.is_some_and(|length| self.fork_beyond(length).is_none()))
    }
}
