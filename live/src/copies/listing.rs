//! What copies there are, and how each conversation's own store stands to its copy.

use paneward_engine::{AgentKind, SessionId};
use rayon::prelude::*;
use serde::Serialize;

use super::folder::{Folder, Version};
use super::recovery::Recovery;
use super::unpacking::history_of;
use crate::transcripts::Transcript;
use crate::{Error, StateDir};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Original {
    Whole,
    /// It lacks something that the copy has, or cannot be compared with it.
    Damaged,
    Gone,
}

pub struct CopySummary {
    pub agent: AgentKind,
    pub session: SessionId,
    pub messages: u64,
    /// The size of all its versions.
    pub bytes: u64,
    pub original: Original,
    pub versions: Vec<Version>,
    /// Why the copy cannot be used.
    pub fault: Option<Error>,
}

pub(crate) struct Usage {
    pub conversations: u64,
    pub bytes: u64,
}

pub(crate) fn usage(state: &StateDir) -> Usage {
    let sizes: Vec<u64> = Folder::all(state).iter().map(Folder::bytes).filter(|&bytes| bytes > 0).collect();
    Usage { conversations: sizes.len() as u64, bytes: sizes.iter().sum() }
}

/// Reads and checks every copy. The one that was used last comes first.
pub fn list(state: &StateDir) -> Vec<CopySummary> {
    let mut folders = Folder::all(state);
    folders.retain(|folder| folder.bytes() > 0);
    folders.sort_by_cached_key(|folder| std::cmp::Reverse(folder.last_used()));
    folders.par_iter().map(|folder| summarize(state, folder)).collect()
}

fn summarize(state: &StateDir, folder: &Folder) -> CopySummary {
    let mut summary = CopySummary {
        agent: folder.agent,
        session: folder.session.clone(),
        messages: 0,
        bytes: folder.bytes(),
        original: Original::Gone,
        versions: folder.versions(),
        fault: None,
    };
    if let Err(error) = examine(state, folder, &mut summary) {
        let scope = crate::stores::Scope { agent: Some(folder.agent), ..Default::default() };
        let stored = scope.find(folder.session.as_str()).ok().and_then(|stored| Transcript::of(&stored));
        summary.original = match stored.map(|stored| stored.diagnose()) {
            Some(Ok(diagnosis)) if diagnosis.is_healthy() && summary.messages == 0 => Original::Whole,
            Some(_) => Original::Damaged,
            None => Original::Gone,
        };
        summary.fault = Some(error);
    }
    summary
}

fn examine(state: &StateDir, folder: &Folder, summary: &mut CopySummary) -> Result<(), Error> {
    let version = summary.versions.first().copied().unwrap_or(Version::Current);
    let place = {
        let _lock = folder.lock()?;
        let copy = folder.read(version)?;
        let copy = copy.ok_or_else(|| {
            Error::failed(format!("{} holds nothing", folder.path_of(version)), "`paneward forget` removes it")
        })?;
        summary.messages = history_of(&copy)?.messages().held();
        copy.subject().place.clone()
    };
    if Transcript::in_place(&place, &folder.session).is_some_and(|found| found.is_stored())
        && let Some(recovery) = Recovery::in_place(state, place, &folder.session)
    {
        let is_whole = recovery.recover(&[], Some(version), true)?.paths.is_empty();
        summary.original = if is_whole { Original::Whole } else { Original::Damaged };
    }
    Ok(())
}
