//! Finds where each turn starts in a log. Turns are numbered as `paneward turns` numbers them.

use crate::formats::scan::{Context, RecordParser, Scanner};
use crate::formats::turns::TurnList;
use crate::model::{Digest, Fact, Outcome, Secret, Time};

/// The record that starts a turn.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TurnStart {
    pub offset: u64,
    pub line: u64,
    pub at: Option<Time>,
    /// The turn's id, in a format that gives turns ids.
    pub id: Option<String>,
    /// The digest of the turn's prompt. It is made with the default secret, so it must never be stored.
    pub digest: Option<Digest>,
    /// The start of the turn's prompt, on one line.
    pub prompt: Option<String>,
    /// `None` while the turn is open.
    pub outcome: Option<Outcome>,
}

impl TurnStart {
    pub(crate) fn has_failed(&self) -> bool {
        self.outcome == Some(Outcome::Failed)
    }
}

/// Collects the [`TurnStart`] of each turn while a log is fed to it.
pub struct TurnStarts {
    scanner: Scanner,
    turns: TurnList<TurnStart>,
    /// The number of the line that is being read.
    line: u64,
}

impl TurnStarts {
    pub fn new(parser: &'static dyn RecordParser) -> Self {
        let context = Context { secret: Some(Secret::default()), keeps_prompts: true, ..Context::default() };
        Self { scanner: Scanner::new(parser, context), turns: TurnList::default(), line: 1 }
    }

    /// Takes the next bytes of the log, cut anywhere.
    pub fn feed(&mut self, mut bytes: &[u8]) {
        // The scanner gets one line at a time, so that the position of each fact is known.
        while let Some(rest) = self.feed_line(bytes) {
            self.line += 1;
            bytes = rest;
        }
    }

    fn feed_line<'a>(&mut self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let offset = self.scanner.whole();
        let mut facts = Vec::new();
        let rest = self.scanner.feed_line(bytes, &mut |fact, at| facts.push((fact, at)));
        self.turns.note_prompt(self.scanner.take_prompt());
        for (fact, at) in facts {
            let id = self.scanner.turn().map(String::from);
            let digest = match &fact {
                Fact::Start(prompt) => prompt.digest.clone(),
                _ => None,
            };
            self.turns.push(fact, Some(TurnStart { offset, line: self.line, at, id, digest, ..TurnStart::default() }));
        }
        rest
    }

    pub fn finish(mut self) -> Vec<TurnStart> {
        self.feed(b"\n");
        let mut starts = Vec::new();
        for turn in self.turns.finish() {
            if let Some(start) = turn.began_at {
                starts.push(TurnStart { prompt: turn.prompt, outcome: turn.outcome, ..start });
            }
        }
        starts
    }
}
