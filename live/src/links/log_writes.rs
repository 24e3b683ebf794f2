//! Reading the file writes that a log has gained.

use std::fs::Metadata;
use std::io;
use std::ops::ControlFlow;
use std::os::unix::fs::{FileExt, MetadataExt};

use camino::Utf8Path;
use paneward_engine::formats::writes::{WriteContext, WriteReader};
use paneward_engine::json::{Line, Lines, without_bom};
use paneward_engine::links::HORIZON;
use paneward_support::Chunk;
use paneward_support::files::{open_regular, read_small, refuse_special_file};

use super::cursor::{Cursor, ReadOutcome, WriteSink};
use super::sources::Source;
use crate::clock::from_system;
use crate::stores::{self, CHUNK_BYTES, MAX_HEADER_BYTES, files};
use crate::wall_time;

/// A session's directory is sought in this much of the start of its log.
const MAX_CONTEXT_BYTES: u64 = MAX_HEADER_BYTES / 4;

/// Reads from the cursor on, but no more than the last `reach` bytes. Returns the new cursor, or `None` if there was
/// nothing to read.
pub(super) fn read(
    source: &Source,
    session: &str,
    cursor: Option<Cursor>,
    reach: u64,
    sink: WriteSink,
    outcome: &mut ReadOutcome,
) -> io::Result<Option<Cursor>> {
    let Some(metadata) = metadata_if_recent(&source.path)? else { return Ok(None) };
    let identity = metadata.ino().cast_signed();
    let length = metadata.len();

    let mut already_read = 0;
    // A log that was replaced or cut is read from its start again, so the engine may have seen its writes.
    let mut is_reread = false;
    if let Some(cursor) = cursor {
        let position = cursor.position.cast_unsigned();
        if cursor.identity != identity || position > length {
            is_reread = true;
        } else if position == length {
            return Ok(None);
        } else {
            already_read = position;
        }
    }
    let start = already_read.max(length.saturating_sub(reach));
    outcome.skipped_bytes = start - already_read;

    let context = read_context(source, start > 0)?;
    let reader = WriteReader::new(source.agent, source.parser);
    let mut parser = LineParser { reader, context, session, is_reread, sink };
    let file = open_regular(&source.path)?;
    let mut lines = Lines::starting_at(start);
    let mut buffer = Chunk::new(CHUNK_BYTES);
    while lines.fed() < length {
        let count = file.read_at(&mut buffer, lines.fed())?;
        if count == 0 {
            break;
        }
        lines.feed(&buffer[..count], &mut |line| {
            if !parser.parse(&line) {
                outcome.unreadable_records += 1;
            }
        });
    }

    // A last line without its newline may be whole, so it is tried now. It may also be half written, so it does not
    // count as unreadable, and the cursor stays before it.
    let position = lines.whole().cast_signed();
    lines.finish(&mut |line| {
        parser.parse(&line);
    });
    Ok(Some(Cursor { position, identity }))
}

/// `None` if there is no such log, or its last change is too old to matter.
fn metadata_if_recent(path: &Utf8Path) -> io::Result<Option<Metadata>> {
    let metadata = match path.metadata() {
        Ok(metadata) => metadata,
        Err(error) if files::is_absent(&error) => return Ok(None),
        Err(error) => return Err(error),
    };
    if metadata.is_dir() || wall_time() - from_system(metadata.modified()?) > HORIZON {
        return Ok(None);
    }
    if !metadata.is_file() {
        refuse_special_file(path)?;
    }
    Ok(Some(metadata))
}

struct LineParser<'a> {
    reader: WriteReader,
    context: WriteContext,
    session: &'a str,
    is_reread: bool,
    sink: WriteSink<'a>,
}

impl LineParser<'_> {
    /// Passes the line's writes to the sink. Returns whether the line could be read.
    fn parse(&mut self, line: &Line) -> bool {
        let Some(content) = line.content() else { return false };
        let unreadable_before = self.reader.unreadable_lines;
        let mut writes = self.reader.read(content, self.session, line.start, &mut self.context);
        for write in &mut writes {
            write.is_reread = self.is_reread;
        }
        (self.sink)(writes);
        self.reader.unreadable_lines == unreadable_before
    }
}

/// What a write needs from outside its own line, such as the session's directory. That is in a file beside the log,
/// or in the log's header, which must be read apart if the main read `skips_header`.
fn read_context(source: &Source, skips_header: bool) -> io::Result<WriteContext> {
    let mut reader = WriteReader::new(source.agent, source.parser);
    let mut context = WriteContext::default();
    // The agent may not have written this file yet. Writes then come without a directory.
    if let Some(path) = source.parser.context_file(&source.path)
        && let Some(bytes) = read_small(&path)
    {
        reader.read(without_bom(&bytes), "", 0, &mut context);
    }
    if !skips_header {
        return Ok(context);
    }

    let mut lines = Lines::default();
    stores::stream_log(&source.path, &mut |chunk| {
        lines.feed(chunk, &mut |line| {
            if context.cwd.is_none() {
                reader.read(line.content().unwrap_or_default(), "", 0, &mut context);
            }
        });
        if context.cwd.is_some() || lines.fed() > MAX_CONTEXT_BYTES {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })?;
    Ok(context)
}
