//! Bringing a conversation's copy up to date, without ever letting a damaged store take anything out of it.

use std::collections::BTreeSet;
use std::io;

use camino::Utf8PathBuf;
use paneward_engine::{PaneView, Proof, Secret, SessionFolder, SessionId, agents};

use super::file::{CopyFile, Index};
use super::file_sync::Progress;
use super::folder::{Folder, Version};
use super::frames::CopyError;
use super::manifest::Subject;
use super::sources::Sources;
use super::unpacking::history_of;
use super::{file_sync, row_sync};
use crate::config::Copies;
use crate::transcripts::{Edited, Transcript};
use crate::{Error, StateDir};

#[derive(PartialEq)]
pub(crate) enum Synced {
    Wholly,
    /// A long log is copied a slice at a time.
    Partly,
}

/// Copies one session again and again.
#[derive(Default)]
pub(crate) struct Copier {
    /// That of the current copy, as it was left.
    index: Option<Index>,
    sources: Sources,
}

/// One pass over a session, under the lock of its folder.
struct Pass<'a> {
    state: &'a StateDir,
    folder: &'a Folder,
    place: &'a SessionFolder,
    transcript: &'a Transcript,
    sources: &'a mut Sources,
    edits: Vec<Edited>,
    /// Why one of the files was left out.
    skipped: Option<io::Error>,
}

impl Copier {
    /// `expected` is what the pane's conversation is known to hold, with the key of that proof.
    pub(crate) fn sync(
        &mut self,
        state: &StateDir,
        place: &SessionFolder,
        session: &SessionId,
        expected: Option<(&Proof, &Secret)>,
    ) -> Result<Synced, Error> {
        let Some(transcript) = Transcript::find(place, session).filter(Transcript::is_stored) else {
            return Ok(Synced::Wholly);
        };
        let folder = Folder::of(state, place.agent, session);
        folder.create().map_err(folder.cannot("make"))?;
        let _lock = folder.lock()?;

        let edits = transcript.edits(state);
        let mut pass = Pass {
            state,
            folder: &folder,
            place,
            transcript: &transcript,
            sources: &mut self.sources,
            edits,
            skipped: None,
        };
        let mut copy = pass.open_current(self.index.take())?;
        let mut progress = pass.write(&mut copy).map_err(folder.cannot("write"))?;
        if progress == Progress::Diverged {
            progress = pass.write_other_version(expected)?;
            folder.remove_surplus_others().map_err(folder.cannot("remove"))?;
        } else if !copy.is_empty() {
            self.index = Some(copy.compact_if_due().map_err(folder.cannot("pack"))?.into_index());
        }
        match pass.skipped {
            _ if progress == Progress::Unfinished => Ok(Synced::Partly),
            Some(error) => Err(folder.cannot("complete")(error)),
            None => Ok(Synced::Wholly),
        }
    }

    fn sync_wholly(&mut self, state: &StateDir, place: &SessionFolder, session: &SessionId) -> Result<(), Error> {
        while self.sync(state, place, session, None)? == Synced::Partly {}
        Ok(())
    }
}

impl Pass<'_> {
    /// The current copy, or a new one if that is damaged or paneward itself has changed the history since.
    fn open_current(&self, known: Option<Index>) -> Result<CopyFile, Error> {
        let folder = self.folder;
        let start_anew = match folder.open(Version::Current, known) {
            Ok(Some(copy)) => match outdated(&copy, self.transcript, &self.edits)? {
                None => return Ok(copy),
                Some(Outdated::Wholly) => Ok(()),
                Some(Outdated::ExceptForLostMessages) => demote_outdated(folder, copy, &self.edits),
            },
            Ok(None) => Ok(()),
            Err(error @ CopyError::Damaged(_)) => {
                tracing::warn!(session = %folder.session, %error, "a damaged copy is replaced");
                folder.demote(Version::Current)
            }
            Err(error) => return Err(folder.explain(Version::Current, error)),
        };
        start_anew.and_then(|()| folder.remove_surplus_others()).map_err(folder.cannot("replace"))?;
        self.create(Version::Current).map_err(folder.cannot("write"))
    }

    fn create(&self, version: Version) -> io::Result<CopyFile> {
        CopyFile::create(&self.folder.path_of(version), self.subject())
    }

    fn subject(&self) -> Subject {
        let entry = self.transcript.entry.strip_prefix(self.place.home.path()).unwrap_or("".into()).as_str();
        Subject {
            place: self.place.clone(),
            session: self.folder.session.clone(),
            entry: Utf8PathBuf::from(entry.strip_suffix(".zst").unwrap_or(entry)),
            changes: self.edits.iter().map(|edit| edit.id).collect::<BTreeSet<_>>(),
            rows: None,
            outdated_by: None,
        }
    }

    /// Writes and commits what is new, unless the two have diverged.
    fn write(&mut self, copy: &mut CopyFile) -> io::Result<Progress> {
        let mut subject = Subject { rows: copy.subject().rows.clone(), ..self.subject() };
        // The agent's latest file may be gone, and an earlier part of the session be all that is left.
        let has_lost_latest_part = self.transcript.layout().is_some_and(|layout| {
            let part_of = |subject: &Subject| layout.part(subject.entry.file_name().unwrap_or_default()).to_owned();
            part_of(&subject) < part_of(copy.subject())
        });
        if has_lost_latest_part {
            subject.entry = copy.subject().entry.clone();
        }
        copy.set_subject(subject);

        let progress = match copy.subject().queries() {
            Some(queries) => row_sync::write(copy, self.transcript, queries)?,
            None => {
                let files = self.sources.list(self.place, self.transcript)?;
                file_sync::write(self.transcript.repair().map_err(io::Error::other)?, copy, &files, &mut self.skipped)?
            }
        };
        if progress != Progress::Diverged && !copy.is_empty() {
            copy.commit()?;
        }
        Ok(progress)
    }

    /// Keeps the store's history beside the current copy. It takes that one's place only if it is what the pane holds.
    fn write_other_version(&mut self, expected: Option<(&Proof, &Secret)>) -> Result<Progress, Error> {
        let folder = self.folder;
        let (version, progress) = self.write_latest_other().map_err(folder.cannot("write"))?;
        if let Some((proof, secret)) = expected
            && progress == Progress::Done
            && self.bears_out(version, proof, secret)?
            && !self.bears_out(Version::Current, proof, secret)?
        {
            let renamed = folder.rename(Version::Current, Version::Earlier);
            renamed.and_then(|()| folder.rename(version, Version::Current)).map_err(folder.cannot("replace"))?;
        }
        Ok(progress)
    }

    fn write_latest_other(&mut self) -> io::Result<(Version, Progress)> {
        if let Some(&version @ Version::Other(_)) = self.folder.versions().last()
            && let Ok(Some(mut copy)) = self.folder.open(version, None)
            && copy.subject().changes == self.subject().changes
        {
            let progress = self.write(&mut copy)?;
            if progress != Progress::Diverged {
                copy.compact_if_due()?;
                return Ok((version, progress));
            }
        }
        let version = self.folder.new_other();
        Ok((version, self.write(&mut self.create(version)?)?))
    }

    fn bears_out(&self, version: Version, proof: &Proof, secret: &Secret) -> Result<bool, Error> {
        let Some(copy) = self.folder.read(version)? else { return Ok(false) };
        Ok(history_of(&copy)?.chain.bears_out(proof, &self.transcript.dropped(self.state).cut_backs, secret))
    }
}

pub(super) enum Outdated {
    Wholly,
    /// The store had lost some of the copy's messages before it was rewound.
    ExceptForLostMessages,
}

/// Whether paneward has rewound or repaired the history since the copy was written. What that dropped stays dropped.
pub(super) fn outdated(copy: &CopyFile, transcript: &Transcript, edits: &[Edited]) -> Result<Option<Outdated>, Error> {
    let unseen: Vec<_> = edits.iter().filter(|edit| !copy.subject().changes.contains(&edit.id)).collect();
    let Some(latest) = unseen.last() else { return Ok(None) };
    let stored = if transcript.path().exists() { transcript.history()?.chain } else { Default::default() };
    if !stored.has(latest.cut_back.head()) {
        // What the change has left was lost since, so the copy is all there is.
        return Ok(None);
    }
    let copied = history_of(copy)?.chain.head();
    if stored.has(copied) || unseen.iter().any(|edit| edit.cut_back.has_dropped(copied)) {
        return Ok(Some(Outdated::Wholly));
    }
    Ok(unseen.iter().any(|edit| edit.is_rewind).then_some(Outdated::ExceptForLostMessages))
}

/// Syncs the copy of the conversation that a pane holds, unless copies are turned off.
pub fn sync_pane(state: &StateDir, pane: &PaneView) -> Result<(), Error> {
    let place = pane.home.as_ref().and_then(|home| agents::session_folder(pane.agent, home, &pane.cwd));
    match (place, &pane.resumes) {
        (Some(place), Some(session)) => sync_if_enabled(state, &place, session),
        _ => Ok(()),
    }
}

pub(super) fn sync_if_enabled(state: &StateDir, place: &SessionFolder, session: &SessionId) -> Result<(), Error> {
    if Copies::load()?.enabled { Copier::default().sync_wholly(state, place, session) } else { Ok(()) }
}

/// Has a conversation's copy follow a change that paneward has just made to it.
pub fn sync_if_copied(state: &StateDir, transcript: &Transcript) -> Result<(), Error> {
    let Some(session) = &transcript.session else { return Ok(()) };
    let folder = Folder::of(state, transcript.agent, session);
    let Ok(Some(copy)) = folder.open(Version::Current, None) else { return Ok(()) };
    let mut place = copy.subject().place.clone();
    if !transcript.is_in(&place.home) {
        return Ok(());
    }
    // The session may have been moved since it was copied.
    if Transcript::find(&place, session).is_none() {
        place = transcript.place().unwrap_or(place);
    }
    if Copies::load().is_ok_and(|settings| settings.enabled) {
        return Copier::default().sync_wholly(state, &place, session);
    }
    // No more text may be copied, and what the change has dropped must not come back by itself.
    let _lock = folder.lock()?;
    let edits = transcript.edits(state);
    if let Some(copy) = folder.read(Version::Current)?
        && outdated(&copy, transcript, &edits)?.is_some()
    {
        demote_outdated(&folder, copy, &edits).map_err(folder.cannot("set aside"))?;
    }
    Ok(())
}

/// Keeps the current copy only as an other version, for as long as the latest of the edits stands.
fn demote_outdated(folder: &Folder, mut copy: CopyFile, edits: &[Edited]) -> io::Result<()> {
    copy.set_subject(Subject { outdated_by: edits.last().map(|edit| edit.id), ..copy.subject().clone() });
    copy.commit()?;
    folder.demote(Version::Current)
}

/// Has a conversation's copy follow the undo of a repair or a rewind. The version that this `change` had outdated may have
/// messages that the store lost earlier, so it becomes the current one again.
pub fn follow_undo(state: &StateDir, transcript: &Transcript, change: u64) -> Result<(), Error> {
    let Some(session) = &transcript.session else { return Ok(()) };
    let folder = Folder::of(state, transcript.agent, session);
    if !folder.exists() {
        return Ok(());
    }
    let lock = folder.lock()?;
    for version in folder.versions().into_iter().rev() {
        if let Ok(Some(copy)) = folder.open(version, None)
            && copy.subject().outdated_by == Some(change)
        {
            folder.rename(version, Version::Current).map_err(folder.cannot("rename"))?;
            break;
        }
    }
    drop(lock);
    sync_if_copied(state, transcript)
}

/// Keeps the current copy only as an other version, because the user has dropped its messages on purpose.
pub(crate) fn retire(state: &StateDir, place: &SessionFolder, session: &SessionId) -> Result<(), Error> {
    let folder = Folder::of(state, place.agent, session);
    if !folder.exists() {
        return Ok(());
    }
    let _lock = folder.lock()?;
    folder.demote(Version::Current).and_then(|()| folder.remove_surplus_others()).map_err(folder.cannot("set aside"))
}
