//! Reading one conversation from its start, turn by turn.

use camino::Utf8Path;
use paneward_engine::formats::transcript::{Paragraph, PassageKind, Section, Sections, TurnStart};
use paneward_engine::json::Json;

use super::lines::{LineReader, read_lines, read_rows};
use super::logs::{Holds, Log, has_plain_transcript};
use crate::copies::{CopiedSession, OpenCopy};
use crate::stores::{Scope, Source};
use crate::transcripts::{self, Transcript};
use crate::{Error, StateDir};

/// A conversation in its agent's store or, if nothing is left of it there, in paneward's copy.
pub struct Readable {
    pub transcript: Transcript,
    copy: Option<OpenCopy>,
}

impl Readable {
    /// `target` is an id or any unique start of one, a transcript, or a conversation's directory.
    pub fn open(target: &str, scope: &Scope) -> Result<Self, Error> {
        let stored = transcripts::locate(target, scope);
        let is_there = |transcript: &Transcript| transcript.path().metadata().is_ok_and(|file| file.len() > 0);
        if !stored.as_ref().is_ok_and(is_there)
            && let Some(copied) = Self::open_copy(target, scope)?
        {
            return Ok(copied);
        }
        Ok(Self { transcript: stored?, copy: None })
    }

    /// The copy of the one conversation whose id starts with `prefix`, if no agent has that or another such.
    ///
    /// If the copy was made of another home, and that still has the conversation, it is read there.
    pub fn open_copy(prefix: &str, scope: &Scope) -> Result<Option<Self>, Error> {
        let Some(state) = StateDir::from_environment().ok().filter(|_| scope.root.is_none()) else { return Ok(None) };
        let mut copies = CopiedSession::matching(&state, prefix);
        copies.retain(|copy| scope.agent.is_none_or(|agent| agent == copy.agent()));
        let copied = match &copies[..] {
            [] => return Ok(None),
            [only] => only,
            _ => {
                let problem = format!("{prefix:?} matches {} conversations", copies.len());
                return Err(Error::usage(problem, "give more of the id"));
            }
        };
        let is_exact = copied.session().as_str() == prefix;
        for stored in scope.list(prefix).flatten().flatten() {
            let rules_out_copy =
                if stored.session == *copied.session() { stored.active().is_some() } else { !is_exact };
            if rules_out_copy {
                return Ok(None);
            }
        }
        let Some(copy) = copied.open()? else { return Ok(None) };
        Ok(Some(match copy.find_stored() {
            Some(transcript) => Self { transcript, copy: None },
            None => Self { transcript: copy.transcript().clone(), copy: Some(copy) },
        }))
    }

    pub fn is_only_copy(&self) -> bool {
        self.copy.is_some()
    }

    /// The records that the conversation's turns are counted in.
    pub fn source(&self) -> Source {
        match self.transcript.log_source() {
            Source::Logs(_) => Source::Logs(self.parts().iter().map(|part| part.log().to_owned()).collect()),
            rows => rows,
        }
    }

    fn parts(&self) -> Vec<Transcript> {
        let mut parts = self.transcript.earlier_parts();
        parts.push(self.transcript.clone());
        parts
    }

    /// Passes each section to `emit` until that returns false. Fails if a part cannot be read, after passing on the rest.
    pub fn read(&self, emit: &mut dyn FnMut(Section) -> bool) -> Result<(), Error> {
        let mut output = Output { emit, is_done: false };
        let mut result = Ok(());
        let mut turns = 0;
        for part in self.parts() {
            let is_plain_text = has_plain_transcript(part.profile);
            let starts = if is_plain_text { Vec::new() } else { part.turn_starts()? };
            // The turns are positions in the log. A session that has lost its log still has its messages.
            let path = if starts.is_empty() { part.path() } else { part.log() };
            let is_in_database = part.is_in_database();
            let position_of = |start: TurnStart| match start.at {
                Some(at) if is_in_database => (at.0, start),
                _ => (start.line.cast_signed(), start),
            };
            let sections = Sections::new(part.profile, starts.into_iter().map(position_of).collect(), turns);
            let mut reader = SectionReader { sections, output: &mut output, is_in_database, is_plain_text };
            result = result.and(read_part(&part, path, &mut reader));
            turns = reader.sections.finish(&mut |section| output.emit(section));
        }
        result
    }
}

fn read_part(part: &Transcript, path: &Utf8Path, reader: &mut SectionReader) -> Result<(), Error> {
    if part.is_in_database() {
        return read_rows(part, reader);
    }
    if path == part.path() {
        return read_lines(path, |sink| part.stream(sink), reader);
    }
    Log { path: path.to_owned(), holds: Holds::Messages }.read(reader)
}

struct Output<'a> {
    emit: &'a mut dyn FnMut(Section) -> bool,
    is_done: bool,
}

impl Output<'_> {
    fn emit(&mut self, section: Section) {
        self.is_done = self.is_done || !(self.emit)(section);
    }
}

struct SectionReader<'a, 'b> {
    sections: Sections<'static>,
    output: &'a mut Output<'b>,
    is_in_database: bool,
    is_plain_text: bool,
}

impl LineReader for SectionReader<'_, '_> {
    fn wants(&mut self, _line: &[u8]) -> bool {
        true
    }

    fn take_record(&mut self, record: Json, line: u64) {
        if self.is_plain_text {
            self.take_text(&String::from_utf8_lossy(record.raw()));
            return;
        }
        let position = if self.is_in_database { record.get("at").integer().unwrap_or(0) } else { line.cast_signed() };
        self.sections.take(position, record, &mut |section| self.output.emit(section));
    }

    fn is_plain_text(&self) -> bool {
        self.is_plain_text
    }

    fn take_text(&mut self, text: &str) {
        let line = Paragraph { kind: PassageKind::Line, tool: None, text: text.to_owned() };
        self.output.emit(Section::Paragraph(line));
    }

    fn is_done(&self) -> bool {
        self.output.is_done
    }
}
