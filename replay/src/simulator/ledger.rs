//! A ledger file with repeated and superseded lines, which the engine must reduce to one record for each session.

use std::collections::BTreeSet;

use paneward_engine::Input;
use paneward_engine::ledger::Fields;

use super::world::World;

/// The ids of the records that must be left of the ledger that is being read.
pub(super) type ExpectedLedger = BTreeSet<String>;

/// One session in the ledger. It was resumed after each crash, and each attempt has an id of its own.
struct LedgerSession {
    number: u8,
    crashes: u8,
}

impl LedgerSession {
    fn attempt_id(&self, attempt: u8) -> String {
        format!("s{}-{attempt}", self.number)
    }

    /// The line of one attempt. An attempt that crashed is abandoned, and the last attempt supersedes the first.
    fn attempt_line(&self, attempt: u8) -> Fields {
        let day = self.number + 1;
        let is_last_of_several = attempt == self.crashes && attempt > 0;
        Fields {
            session_id: Some(self.attempt_id(attempt)),
            started_at: Some(format!("2026-07-0{day}T09:00:00Z")),
            completed_at: Some(format!("2026-07-0{day}T10:0{attempt}:00Z")),
            supersedes: is_last_of_several.then(|| self.attempt_id(0)),
            abandoned: Some(attempt < self.crashes),
            ..Fields::default()
        }
    }
}

impl World<'_> {
    /// Makes up a ledger, and gives its lines to the engine in any order.
    pub(super) fn read_ledger(&mut self) {
        self.expected_ledger.clear();
        let mut lines = Vec::new();
        let session_count = self.rng.u8(1..5);
        for number in 0..session_count {
            let session = LedgerSession { number, crashes: self.rng.u8(..3) };
            let last_id = session.attempt_id(session.crashes);
            let last_line = session.attempt_line(session.crashes);
            lines.push(last_line.clone());
            lines.push(last_line);
            lines.push(session.attempt_line(0));
            if session.crashes > 1 {
                // A synthetic copy of the first attempt, under another id.
                let copy_id = format!("twin{number}");
                lines.push(Fields { session_id: Some(copy_id), synthetic: true, ..session.attempt_line(0) });
            }
            // An unrelated record claims to supersede the last attempt. Nothing supports that, so both must stay.
            let unrelated_id = format!("x{number}");
            lines.push(Fields {
                session_id: Some(unrelated_id.clone()),
                supersedes: Some(last_id.clone()),
                ..Fields::default()
            });
            self.expected_ledger.insert(last_id);
            self.expected_ledger.insert(unrelated_id);
        }

        self.rng.shuffle(&mut lines);
        for fields in lines {
            self.feed(Input::LedgerLine(fields));
        }
        self.feed(Input::LedgerEnded);
    }

    pub(super) fn check_ledger(&mut self, sessions: &[String]) {
        let expected = &self.expected_ledger;
        if sessions.len() != expected.len() || sessions.iter().any(|session| !expected.contains(session)) {
            self.fail(format!("a ledger is misread: it has {expected:?}, not {sessions:?}"));
        }
    }
}
