//! Files that agents write, and the links between sessions that the engine must find from them.

use paneward_engine::links::WINDOW;
use paneward_engine::{Input, Location, Millis, Write};

use super::truth::SessionIndex;
use super::world::World;

/// A write that is dated more than this far ahead counts as made when it is read.
const MAX_AHEAD: Millis = 60_000;

#[derive(Default)]
pub(super) struct FileWrites {
    writes: Vec<Write>,
    /// Copies of the writes that were read again after the clock had been set back, with the time of that read.
    redated: Vec<Write>,
    /// How many pairs of writes the engine has announced in all.
    announced_pairs: u64,
}

/// Returns true if different agents wrote the same file at about the same time. A pair matches in one order only.
fn is_pair(first: &Write, second: &Write) -> bool {
    let is_close = match (first.at, second.at) {
        (Some(first_at), Some(second_at)) => (first_at - second_at).abs() <= WINDOW,
        _ => false,
    };
    first.session < second.session && first.agent != second.agent && first.path == second.path && is_close
}

impl FileWrites {
    fn pairs(&self) -> Vec<[&Write; 2]> {
        let mut pairs = Vec::new();
        for first in self.writes.iter().chain(&self.redated) {
            for second in self.writes.iter().chain(&self.redated) {
                if is_pair(first, second) {
                    pairs.push([first, second]);
                }
            }
        }
        pairs
    }
}

impl World<'_> {
    pub(super) fn write_file(&mut self, index: SessionIndex, file: u8) {
        let position = self.next_serial();
        let session = &self.sessions[index];
        let write = Write {
            agent: session.folder.agent.to_string(),
            session: session.id.to_string(),
            // The engine would replace a time that is ahead of its own.
            at: Some(self.engine.now()),
            path: format!("/home/user/shared/{:x}-{file}.rs", self.tag).as_str().into(),
            mark: position,
            position: position.into(),
            ..Write::default()
        };
        self.file_writes.writes.push(write.clone());
        self.feed(Input::Wrote(vec![write]));
    }

    /// A starting daemon reads all recent writes, including those that the engine has had.
    pub(super) fn report_writes_again(&mut self) {
        let now = self.engine.now();
        let ahead = self.file_writes.writes.iter().filter(|write| write.at > Some(now + MAX_AHEAD));
        self.file_writes.redated.extend(ahead.map(|write| Write { at: Some(now), ..write.clone() }));
        if !self.file_writes.writes.is_empty() {
            self.feed(Input::Wrote(self.file_writes.writes.clone()));
        }
    }

    pub(super) fn check_link(&mut self, sessions: &[String; 2], path: &Location, count: u64) {
        self.file_writes.announced_pairs += count;
        let is_real = self.file_writes.pairs().iter().any(|[first, second]| {
            first.session == sessions[0] && second.session == sessions[1] && first.path == *path
        });
        if !is_real {
            self.fail(format!("a false pair: {sessions:?} did not both write {path}"));
        }
    }

    pub(super) fn check_all_links_were_found(&mut self) {
        let real = self.file_writes.pairs().len() as u64;
        let announced = self.file_writes.announced_pairs;
        // Pairs are announced again when the journal has lost them.
        if real != announced && !self.journal.has_lost_steps {
            self.fail(format!("writes are miscounted: {real} match, and {announced} were announced"));
        }
    }
}
