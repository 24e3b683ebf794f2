//! Finds where each turn starts in a log. Turns are numbered as `paneward turns` numbers them.

use memchr::memchr_iter;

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
    /// The turn went on to fail.
    pub has_failed: bool,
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
        let scanner = Scanner::new(parser, Context { secret: Some(Secret::default()), ..Context::default() });
        Self { scanner, turns: TurnList::default(), line: 1 }
    }

    /// Takes the next bytes of the log, cut anywhere.
    pub fn feed(&mut self, bytes: &[u8]) {
        // The scanner gets one line at a time, so that the position of each fact is known.
        let mut start = 0;
        for line_end in memchr_iter(b'\n', bytes) {
            self.feed_within_line(&bytes[start..=line_end]);
            self.line += 1;
            start = line_end + 1;
        }
        self.feed_within_line(&bytes[start..]);
    }

    fn feed_within_line(&mut self, bytes: &[u8]) {
        let offset = self.scanner.whole();
        let mut facts = Vec::new();
        self.scanner.feed(bytes, &mut |fact, at| facts.push((fact, at)));
        for (fact, at) in facts {
            let id = self.scanner.turn().map(String::from);
            let digest = match &fact {
                Fact::Start(prompt) => prompt.digest.clone(),
                _ => None,
            };
            self.turns.push(fact, Some(TurnStart { offset, line: self.line, at, id, digest, has_failed: false }));
        }
    }

    pub fn finish(mut self) -> Vec<TurnStart> {
        self.feed(b"\n");
        let mut starts = Vec::new();
        for turn in self.turns.finish() {
            if let Some(start) = turn.began_at {
                starts.push(TurnStart { has_failed: turn.outcome == Some(Outcome::Failed), ..start });
            }
        }
        starts
    }
}
