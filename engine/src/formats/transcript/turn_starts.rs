//! Where each turn starts in a log, numbered as `paneward turns` numbers them.

use crate::formats::scan::{Context, RecordParser, Scanner};
use crate::formats::turns::TurnList;
use crate::model::{Digest, Fact, Outcome, Secret, Time};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TurnStart {
    pub offset: u64,
    pub line: u64,
    pub at: Option<Time>,
    /// Under the default secret. It is never stored.
    pub digest: Option<Digest>,
    pub has_failed: bool,
}

pub struct TurnStarts {
    scanner: Scanner,
    turns: TurnList<TurnStart>,
    line: u64,
}

impl TurnStarts {
    pub fn new(agent: &'static dyn RecordParser) -> Self {
        let scanner = Scanner::new(agent, Context { secret: Some(Secret::default()), ..Context::default() });
        Self { scanner, turns: TurnList::default(), line: 1 }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        let mut from = 0;
        for end in memchr::memchr_iter(b'\n', bytes).map(|at| at + 1) {
            let (offset, line) = (self.scanner.whole(), self.line);
            self.scanner.feed(&bytes[from..end], &mut |fact, at| {
                let digest = if let Fact::Start(prompt) = &fact { prompt.digest.clone() } else { None };
                self.turns.push(fact, Some(TurnStart { offset, line, at, digest, has_failed: false }));
            });
            (from, self.line) = (end, line + 1);
        }
        self.scanner.feed(&bytes[from..], &mut |_, _| {});
    }

    pub fn finish(mut self) -> Vec<TurnStart> {
        self.feed(b"\n");
        let turns = self.turns.finish().into_iter();
        turns
            .filter_map(|turn| Some(TurnStart { has_failed: turn.outcome == Some(Outcome::Failed), ..turn.began_at? }))
            .collect()
    }
}
