//! What the commands on stored sessions share: finding the session, and naming it.

use paneward_live::stores::Scope;
use paneward_live::transcripts::{self, Transcript};
use paneward_support::text::{quote, safe};
use serde::Serialize;

use super::naming;
use crate::cli::{Conversation, Format, Stores};
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::output;

#[derive(Serialize)]
struct ErrorJson<'a> {
    error: &'a str,
}

pub fn scope(stores: &Stores) -> Scope {
    Scope { agent: stores.agent, root: stores.sessions_root.clone(), project: stores.project.clone() }
}

/// Runs a command on the session that the user has named. With `--json`, a failure to do the job is JSON too.
pub fn with_transcript(
    conversation: &Conversation,
    command: impl FnOnce(&Transcript, Format) -> Result<Exit>,
) -> Result<Exit> {
    let target = naming::conversation(&conversation.target)?;
    let result = match transcripts::locate(&target, &scope(&conversation.stores)) {
        Ok(transcript) => command(&transcript, conversation.format),
        Err(error) => Err(error.into()),
    };
    if conversation.format.json
        && let Err(Error::Problem(problem)) = &result
        && problem.exit != Exit::Usage
    {
        // The error itself goes to stderr in any case.
        let _ = output::json(&ErrorJson { error: &problem.text });
    }
    result
}

/// What to give a later command so that it finds the same session, quoted for a shell.
pub(super) fn argument(transcript: &Transcript) -> String {
    match &transcript.session {
        Some(session) if transcript.is_at_home() => quote(session.as_str()),
        _ => quote(transcript.entry.as_str()),
    }
}

/// The session as the subject or object of a sentence.
pub(super) fn name(transcript: &Transcript) -> String {
    let id = match &transcript.session {
        Some(session) => session.as_str(),
        None => transcript.entry.as_str(),
    };
    format!("{} conversation {}", transcript.agent, safe(id))
}
