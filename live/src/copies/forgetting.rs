//! Erasing all that paneward holds of conversations' text. The agents' own files stay.

use std::collections::BTreeSet;
use std::fs;

use paneward_engine::{PaneView, SessionId};
use paneward_support::text::quote;

use super::folder::{Folder, unless_absent};
use super::manifest::Kind;
use crate::ledger::history;
use crate::saved_screen::{self, ScreenFile};
use crate::stores::Scope;
use crate::transcripts::{self, Transcript};
use crate::{Error, StateDir, client, closed_launches, last_proofs};

pub struct Forgotten {
    pub sessions: BTreeSet<SessionId>,
    pub copies: u64,
    pub backups: u64,
}

/// Each target is a conversation's id, any unique start of one, or the name of a closed pane.
pub fn forget(state: &StateDir, targets: &[String]) -> Result<Forgotten, Error> {
    let panes = open_panes(state)?;
    let mut sessions = BTreeSet::new();
    for target in targets {
        if let Some(pane) = panes.iter().find(|pane| pane.name.as_str() == target) {
            return Err(still_open(pane));
        }
        sessions.extend(sessions_meant_by(state, target)?);
    }
    if let Some(pane) = panes.iter().find(|pane| held_by(pane).any(|session| sessions.contains(session))) {
        return Err(still_open(pane));
    }
    // A pane that has gone on to another conversation may still have shown one of these.
    let (records, _unreadable) = history::read(state)?;
    let is_forgotten = |id: &str| SessionId::parse(id).is_some_and(|session| sessions.contains(&session));
    let has_held =
        |pane: &&PaneView| records.iter().any(|record| record.pane == pane.name && is_forgotten(&record.session_id));
    erase_screens(state, panes.iter().filter(has_held))?;
    erase(state, sessions, false)
}

pub fn forget_all(state: &StateDir) -> Result<Forgotten, Error> {
    let panes = open_panes(state)?;
    if let Some(pane) = panes.iter().find(|pane| held_by(pane).next().is_some()) {
        return Err(still_open(pane));
    }
    erase_screens(state, panes.iter())?;
    let copied = Folder::all(state).into_iter().map(|folder| folder.session);
    erase(state, copied.chain(closed_launches::sessions(state)).collect(), true)
}

/// A pane that is down is open too, so this starts a daemon to ask.
fn open_panes(state: &StateDir) -> Result<Vec<PaneView>, Error> {
    let panes = client::status(state)?.panes;
    client::catch_up(state, None)?;
    client::flush_copies(state, Vec::new())?;
    Ok(panes)
}

fn held_by(pane: &PaneView) -> impl Iterator<Item = &SessionId> {
    pane.resumes.iter().chain(&pane.session)
}

fn still_open(pane: &PaneView) -> Error {
    let hint = format!("`paneward close {}` first; nothing was erased", quote(pane.name.as_str()));
    Error::failed(format!("pane {} is open", pane.name), hint)
}

fn sessions_meant_by(state: &StateDir, target: &str) -> Result<BTreeSet<SessionId>, Error> {
    let (records, _unreadable) = history::read(state)?;
    let of_pane = records.iter().filter(|record| record.pane.as_str() == target);
    let of_pane: BTreeSet<SessionId> = of_pane.filter_map(|record| SessionId::parse(&record.session_id)).collect();
    if !of_pane.is_empty() {
        return Ok(of_pane);
    }

    let mut known: BTreeSet<SessionId> = Folder::all(state).into_iter().map(|folder| folder.session).collect();
    known.extend(closed_launches::sessions(state));
    known.extend(records.iter().filter_map(|record| SessionId::parse(&record.session_id)));
    known.extend(Scope::default().list(target).flatten().flatten().map(|stored| stored.session));
    known.retain(|session| !target.is_empty() && session.as_str().starts_with(target));
    if known.contains(&target.into()) {
        return Ok(BTreeSet::from([target.into()]));
    }
    match known.len() {
        1 => Ok(known),
        0 => Err(Error::usage(
            format!("no conversation's id starts with {target:?}, and no pane had that name"),
            "`paneward copies` and `paneward history` list them; nothing was erased",
        )),
        matches => Err(Error::usage(format!("{target:?} matches {matches} conversations"), "give more of the id")),
    }
}

/// The screens of closed panes go too, if any are left.
fn erase_screens<'a>(state: &StateDir, panes: impl Iterator<Item = &'a PaneView>) -> Result<(), Error> {
    for pane in panes {
        ScreenFile::of(state, &pane.holder).remove().map_err(Error::io("erase a saved screen"))?;
    }
    saved_screen::remove_orphans(state).map_err(Error::io("erase a saved screen"))
}

/// With `is_all`, the backups of every other conversation go too.
fn erase(state: &StateDir, sessions: BTreeSet<SessionId>, is_all: bool) -> Result<Forgotten, Error> {
    // A copy that the daemon has failed to make would otherwise be made later.
    client::flush_copies(state, sessions.iter().cloned().collect())?;
    let mut forgotten = Forgotten { sessions, copies: 0, backups: 0 };
    let is_wanted = |path: &str| is_all || forgotten.sessions.iter().any(|session| path.contains(session.as_str()));
    let mut backups = transcripts::erase_changes(state, &is_wanted)?;
    for session in &forgotten.sessions {
        if let Some(transcript) = Scope::default().find(session.as_str()).ok().as_ref().and_then(Transcript::of) {
            backups += transcript.erase_backups()?;
        }
        let record = closed_launches::path(state, session);
        unless_absent(fs::remove_file(&record)).map_err(Error::io(format!("remove {record}")))?;
        last_proofs::remove(state, session)?;
    }
    for folder in Folder::all(state).iter().filter(|folder| forgotten.sessions.contains(&folder.session)) {
        backups += erase_backups_of_copied_files(folder)?;
        folder.remove_all()?;
        forgotten.copies += 1;
    }
    Ok(Forgotten { backups, ..forgotten })
}

/// Only a copy still tells where the backups are of files that have gone, as they do when a recovery is undone.
fn erase_backups_of_copied_files(folder: &Folder) -> Result<u64, Error> {
    let mut erased = 0;
    for version in folder.versions() {
        let Ok(Some(copy)) = folder.open(version, None) else { continue };
        let home = copy.subject().place.home.path();
        erased += copy.subject().transcript_in(home).map_err(folder.cannot("read"))?.erase_backups()?;
        for (name, info) in copy.infos() {
            let path = home.join(&info.folder).join(name);
            // A file that the session continues is another conversation's, and so are its backups.
            if info.kind != Kind::Rows && (info.kind != Kind::Base || !path.exists()) {
                erased += transcripts::erase_backups_of(&path)?;
            }
        }
    }
    Ok(erased)
}
