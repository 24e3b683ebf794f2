//! `paneward show`.

use std::io::{self, Write};

use paneward_engine::formats::transcript::{Heading, Paragraph, PassageKind, Section};
use paneward_engine::{AgentKind, Outcome, SessionId, Time};
use paneward_live::search::Readable;
use paneward_support::text::{count, safe};
use serde::Serialize;

use super::naming;
use super::stored::{name, scope};
use crate::cli::Show;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::output;
use crate::output::style::{BOLD, BUSY, DIM, GOOD};

#[derive(Serialize)]
struct ShowJson<'a> {
    agent: AgentKind,
    session: Option<&'a SessionId>,
    only_copy: bool,
    turns: Vec<TurnJson>,
}

#[derive(Default, Serialize)]
struct TurnJson {
    /// 0 for what comes before the first turn.
    turn: usize,
    began_at: Option<Time>,
    outcome: Option<Outcome>,
    messages: Vec<Paragraph>,
}

pub fn run(options: &Show) -> Result<Exit> {
    let conversation = &options.conversation;
    let readable = Readable::open(&naming::conversation(&conversation.target)?, &scope(&conversation.stores))?;
    if let Some(turn) = options.turn {
        refuse_unknown_turn(&readable, turn)?;
    }
    let mut was_read = Ok(());
    if conversation.format.json {
        let mut turns = Vec::new();
        was_read = read_wanted(&readable, options, &mut |section| {
            add_to_json(&mut turns, section);
            true
        });
        let transcript = &readable.transcript;
        let (agent, session) = (transcript.agent, transcript.session.as_ref());
        output::json(&ShowJson { agent, session, only_copy: readable.is_only_copy(), turns })?;
    } else {
        output::paged(|out| {
            let mut markdown = Markdown { out, is_in_lines: false };
            let mut written = markdown.title(&readable);
            was_read = read_wanted(&readable, options, &mut |section| {
                if written.is_ok() {
                    written = markdown.section(&section);
                }
                written.is_ok()
            });
            written
        })?;
    }
    was_read?;
    Ok(Exit::Ok)
}

fn refuse_unknown_turn(readable: &Readable, wanted: usize) -> Result<()> {
    let mut last = 0;
    let was_read = readable.read(&mut |section| {
        if let Section::Heading(heading) = section {
            last = heading.number;
        }
        last < wanted
    });
    if (1..=last).contains(&wanted) {
        return Ok(());
    }
    was_read?;
    let problem = match wanted {
        0 => "turns are numbered from 1".into(),
        _ => format!("the conversation has {}", count(last as u64, "turn")),
    };
    Err(Error::usage(problem, "`paneward turns` lists them"))
}

/// Passes on the sections that the options ask for, until `emit` returns false.
fn read_wanted(readable: &Readable, options: &Show, emit: &mut dyn FnMut(Section) -> bool) -> Result<()> {
    let mut turn = 0;
    readable.read(&mut |section| {
        match &section {
            Section::Heading(heading) => turn = heading.number,
            Section::Paragraph(paragraph) if !options.tools && !paragraph.kind.is_said() => return true,
            Section::Paragraph(_) => {}
        }
        match options.turn {
            Some(wanted) if turn != wanted => turn < wanted,
            _ => emit(section),
        }
    })?;
    Ok(())
}

fn add_to_json(turns: &mut Vec<TurnJson>, section: Section) {
    match (section, turns.last_mut()) {
        (Section::Heading(Heading { number, began_at, outcome }), _) => {
            turns.push(TurnJson { turn: number, began_at, outcome, messages: Vec::new() });
        }
        (Section::Paragraph(paragraph), Some(turn)) => turn.messages.push(paragraph),
        (Section::Paragraph(paragraph), None) => {
            turns.push(TurnJson { messages: vec![paragraph], ..TurnJson::default() })
        }
    }
}

/// Writes a conversation's text only in code blocks, so that none of it is taken for markup.
struct Markdown<'a> {
    out: &'a mut dyn Write,
    /// The last section was a line of a transcript of unknown format.
    is_in_lines: bool,
}

impl Markdown<'_> {
    fn title(&mut self, readable: &Readable) -> io::Result<()> {
        let source = if readable.is_only_copy() { ", from paneward's copy" } else { "" };
        writeln!(self.out, "{BOLD}# {}{source}{BOLD:#}", escape(&name(&readable.transcript)))
    }

    fn section(&mut self, section: &Section) -> io::Result<()> {
        match section {
            Section::Heading(Heading { number, began_at, outcome }) => {
                let began = began_at.map(|time| format!(", {time}")).unwrap_or_default();
                let outcome = outcome.filter(|outcome| *outcome != Outcome::Completed);
                let outcome = outcome.map(|outcome| format!(", {}", outcome.name())).unwrap_or_default();
                writeln!(self.out, "\n{BOLD}## Turn {number}{began}{outcome}{BOLD:#}")
            }
            Section::Paragraph(paragraph) => self.paragraph(paragraph),
        }
    }

    fn paragraph(&mut self, Paragraph { kind, tool, text }: &Paragraph) -> io::Result<()> {
        let (label, style) = match kind {
            PassageKind::Prompt => ("User".into(), GOOD),
            PassageKind::Reply => ("Agent".into(), BUSY),
            PassageKind::Call => (format!("Call: {}", escape(&safe(tool.as_deref().unwrap_or("a tool")))), DIM),
            PassageKind::Output => ("Output".into(), DIM),
            PassageKind::Line => {
                // Indentation makes a code block whose end need not be known.
                let gap = if std::mem::replace(&mut self.is_in_lines, true) { "" } else { "\n" };
                return writeln!(self.out, "{gap}    {}", safe_line(text));
            }
        };
        // A fence is closed only by one that is at least as long.
        let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        writeln!(self.out, "\n{style}### {label}{style:#}\n{DIM}{fence}{DIM:#}")?;
        for line in text.trim_end().lines() {
            writeln!(self.out, "{}", safe_line(line))?;
        }
        writeln!(self.out, "{DIM}{fence}{DIM:#}")
    }
}

/// Escapes every control character but the tab.
fn safe_line(line: &str) -> String {
    line.split('\t').map(safe).collect::<Vec<_>>().join("\t")
}

/// Escapes what would be markup within a heading.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for (offset, character) in text.char_indices() {
        // Underscores within a word, as in most tools' names, are no emphasis.
        let is_in_word = text[..offset].trim_end_matches('_').ends_with(char::is_alphanumeric);
        if "\\`*[]<>&~#:@".contains(character) || (character == '_' && !is_in_word) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
