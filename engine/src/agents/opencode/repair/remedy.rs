//! Decides what a row's flaw means, and what a repair writes in that row's place.
//!
//! A row that is unlike its logged copy was damaged. One that has the same flaw as its copy was written that way, by a
//! version of OpenCode with another schema.

use super::rows::{Flaw, Message};
use super::schema::Fit;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Remedy<'a> {
    /// The row is as OpenCode wrote it, and its content can be read.
    NotNeeded,
    /// This data holds all of the row's content.
    Write(&'a str),
    /// The row's content is gone.
    Lost,
    /// The row may be sound in a format that paneward does not know, so it must be left alone.
    UnknownFormat,
}

/// `has_later_version` says that a later OpenCode than the one tested has used the database.
pub(super) fn remedy<'a>(flaw: &'a Flaw, message: &Message, has_later_version: bool) -> Remedy<'a> {
    // A draft is all that there ever was of a reply that was cut off.
    let usable_copy = flaw.copy.as_ref().filter(|copy| {
        let is_superseded = copy.is_draft && (message.info.is_completed || copy.may_be_outdated);
        copy.fit > flaw.fit && copy.fit >= Fit::Flawed && !is_superseded
    });
    if let Some(copy) = usable_copy {
        return Remedy::Write(&copy.data);
    }

    let is_as_logged = flaw.copy.as_ref().is_some_and(|copy| copy.fit == flaw.fit);
    match flaw.fit {
        Fit::Sound => Remedy::NotNeeded,
        Fit::Flawed if is_as_logged || has_later_version => Remedy::NotNeeded,
        // No blank can stand in for a message's model or its parent, and the model gets the message all the same.
        Fit::Flawed => flaw.mended.as_deref().map_or(Remedy::NotNeeded, Remedy::Write),
        Fit::UnknownKind if is_as_logged || has_later_version => Remedy::UnknownFormat,
        Fit::Ruined if flaw.is_object && has_later_version => Remedy::UnknownFormat,
        Fit::UnknownKind | Fit::Ruined => Remedy::Lost,
    }
}
