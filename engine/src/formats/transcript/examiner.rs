//! Feeds a transcript's records and damage to the agent's outline.

use super::content::MessageDigest;
use super::diagnosis::Diagnosis;
use super::edit::Edit;
use super::outline::{Outline, Repair};
use super::rewind::{NoRewind, Rewind};
use super::splitter::{Found, LineTooLong, Splitter};
use super::turn_starts::TurnStart;
use crate::model::SessionId;

/// Reads one transcript, and then answers what is wrong with it and how to change it.
pub struct Examiner {
    splitter: Splitter,
    outline: Box<dyn Outline>,
}

impl Examiner {
    pub fn new(agent: &'static dyn Repair) -> Self {
        Self { splitter: Splitter::new(agent, false), outline: agent.new_outline() }
    }

    /// An examiner that also has [`Self::take_digests`], and is slower for it.
    pub fn with_digests(agent: &'static dyn Repair) -> Self {
        Self { splitter: Splitter::new(agent, true), outline: agent.new_outline() }
    }

    /// Takes the next bytes of the transcript, cut anywhere.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.splitter.feed(bytes, &mut |found| add(&mut *self.outline, found));
    }

    /// Takes a last line that has no line end. A file that may still grow must not be finished.
    pub fn finish(&mut self) {
        self.splitter.finish(&mut |found| add(&mut *self.outline, found));
    }

    /// How many bytes have been fed.
    pub fn fed(&self) -> u64 {
        self.splitter.fed()
    }

    /// See [`Outline::suspect_messages`].
    pub fn suspect_messages(&self) -> Vec<&str> {
        self.outline.suspect_messages()
    }

    /// See [`Outline::take_digests`].
    pub fn take_digests(&mut self) -> Vec<MessageDigest> {
        self.outline.take_digests()
    }

    /// See [`Outline::diagnose`].
    pub fn diagnose(&self) -> Result<Diagnosis, LineTooLong> {
        self.splitter.check_lines()?;
        Ok(self.outline.diagnose(self.fed()))
    }

    /// See [`Outline::repair`].
    pub fn repair(&self, session: Option<&SessionId>) -> Edit {
        self.outline.repair(self.fed(), session)
    }

    /// See [`Outline::rewind`].
    pub fn rewind(&self, turns: &[TurnStart], keep: Option<usize>) -> Result<Option<Rewind>, NoRewind> {
        self.outline.rewind(self.fed(), turns, keep)
    }
}

fn add(outline: &mut dyn Outline, found: Found) {
    match found {
        Found::Record(record) => outline.add_record(record),
        Found::Damage(damage) => outline.add_damage(damage),
        Found::Text(line) => outline.add_text_line(line),
    }
}
