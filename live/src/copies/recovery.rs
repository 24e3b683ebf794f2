//! Putting back what a conversation's store has lost and its copy has.

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Messages, PaneView, Proof, ProofCheck, SessionFolder, SessionId, agents};

use super::comparison::Finding;
use super::file::CopyFile;
use super::file_recovery::FileRecovery;
use super::folder::{Folder, Version};
use super::row_recovery::RowRecovery;
use super::syncing::{outdated, sync_if_enabled};
use super::unpacking::history_of;
use crate::stores::{self, Scope};
use crate::transcripts::{self, Transcript, TranscriptEditor, place_to_resume_from, reads_only_own_folder};
use crate::{Error, StateDir, closed_launches, last_proofs};

/// A conversation that has a copy, and the place where it belongs.
pub struct Recovery<'a> {
    state: &'a StateDir,
    folder: Folder,
    /// `None` for the place that the copy was made from.
    place: Option<SessionFolder>,
}

/// What a recovery has done, or would do.
pub struct Recovered {
    pub transcript: Transcript,
    pub version: Version,
    /// How many messages come from the copy.
    pub messages: u64,
    /// Each file or database that is written. There is none if nothing is missing.
    pub paths: Vec<Utf8PathBuf>,
    pub backups: Vec<Utf8PathBuf>,
    /// The store and the copy each have messages that the other lacks.
    pub has_diverged: bool,
}

/// What can be put back of one kind of store.
enum Plan {
    Files(FileRecovery),
    Rows(RowRecovery),
}

impl<'a> Recovery<'a> {
    /// `None` if the session has no copy.
    pub(crate) fn in_place(state: &'a StateDir, place: SessionFolder, session: &SessionId) -> Option<Self> {
        let folder = Folder::of(state, place.agent, session);
        folder.exists().then_some(Self { state, folder, place: Some(place) })
    }

    /// For the conversation that a pane would be restored with. `None` if that has no copy.
    ///
    /// `directory` is a moved project's new one.
    pub(crate) fn of_pane(state: &'a StateDir, pane: &PaneView, directory: Option<&Utf8Path>) -> Option<Self> {
        let session = pane.resumes.as_ref()?;
        let own = agents::session_folder(pane.agent, pane.home.as_ref()?, &pane.cwd)?;
        Self::in_place(state, place_to_resume_from(own, session, directory)?, session)
    }

    /// The conversation that the user means by an id, any unique start of it, or a path. `None` if it has no copy.
    pub fn find(state: &'a StateDir, target: &str) -> Result<Option<Self>, Error> {
        Self::find_for_resume(state, target, None)
    }

    /// Like [`Self::find`]. `directory` is a moved project's new one.
    pub(crate) fn find_for_resume(
        state: &'a StateDir,
        target: &str,
        directory: Option<&Utf8Path>,
    ) -> Result<Option<Self>, Error> {
        let located = transcripts::locate(target, &Scope::default()).ok();
        let mut folders = Folder::matching(state, target);
        if let Some(transcript) = &located
            && let Some(session) = &transcript.session
        {
            let folder = Folder::of(state, transcript.agent, session);
            let is_exact = session.as_str() == target;
            folders.retain(|other| other.path != folder.path && !is_exact);
            folders.push(folder);
        }
        if folders.len() > 1 {
            let ids: Vec<_> = folders.iter().map(|folder| folder.session.as_str()).take(10).collect();
            let problem = format!("{target:?} matches {} conversations: {}", folders.len(), ids.join(", "));
            return Err(Error::usage(problem, "give more of the id"));
        }
        let Some(folder) = folders.pop().filter(Folder::exists) else { return Ok(None) };
        let mut place = located.and_then(|transcript| transcript.place());
        // An id may also name what was left in another project's folder, where such an agent never looks.
        if reads_only_own_folder(folder.agent) && !target.contains('/') {
            place = place_of_last_launch(state, &folder, place.as_ref(), directory).or(place);
        }
        Ok(Some(Self { state, folder, place }))
    }

    pub fn session(&self) -> &SessionId {
        &self.folder.session
    }

    /// The session in the place where it would be put back, if that is known and anything of it is there.
    pub(crate) fn stored(&self) -> Option<Transcript> {
        Transcript::in_place(self.place.as_ref()?, &self.folder.session)
    }

    pub fn versions(&self) -> Vec<Version> {
        self.folder.versions()
    }

    /// Whether the agent would look for the conversation where it would be put back.
    pub(crate) fn is_at_home(&self) -> Result<bool, Error> {
        let Some(copy) = self.folder.read(Version::Current)? else { return Ok(false) };
        let home = &self.place.as_ref().unwrap_or(&copy.subject().place).home;
        Ok(stores::own_home(self.folder.agent).is_some_and(|own| stores::real(own.path()) == stores::real(home.path())))
    }

    /// Puts back what is missing, and drops nothing that the store has. `None` if there is no current copy.
    pub(crate) fn put_back_missing(&self, panes: &[PaneView], is_dry_run: bool) -> Result<Option<Recovered>, Error> {
        let _lock = self.folder.lock()?;
        let editor = TranscriptEditor { state: self.state, panes, is_dry_run };
        self.put_back(&editor, Version::Current, false)
    }

    /// What the store would hold at least after [`Self::put_back_missing`], and how that stands to earlier proofs.
    ///
    /// `None` if nothing would be put back, or the copy cannot be counted.
    pub(crate) fn count_after_put_back(&self, proofs: &[Proof]) -> Result<Option<(Messages, ProofCheck)>, Error> {
        let _lock = self.folder.lock()?;
        let Some(copy) = self.folder.read(Version::Current)? else { return Ok(None) };
        let place = self.place.as_ref().unwrap_or(&copy.subject().place);
        let (transcript, plan) = self.plan(&copy, place, Version::Current, false)?;
        let history = match plan {
            // The copier has appended whatever the agent wrote to a file after its loss.
            Some(Plan::Files(plan)) if !plan.paths().is_empty() => Some(history_of(&copy)?),
            Some(Plan::Rows(plan)) => plan.history_after()?,
            _ => None,
        };
        let Some(history) = history.filter(|history| history.diagnosis.is_count_certain()) else { return Ok(None) };
        let dropped = transcript.dropped(self.state);
        let check = history.chain.check(proofs, &dropped.cut_backs, &self.state.secret()?);
        Ok(Some((dropped.add_to(history.messages()), check)))
    }

    /// Whether `recover` would bring back messages that the store lacks.
    pub fn has_more(&self) -> bool {
        self.recover(&[], None, true).is_ok_and(|recovered| recovered.messages > 0)
    }

    /// Like [`Self::put_back_missing`], and prefers the copy if the two have diverged.
    pub fn recover(&self, panes: &[PaneView], wanted: Option<Version>, is_dry_run: bool) -> Result<Recovered, Error> {
        let _lock = self.folder.lock()?;
        let editor = TranscriptEditor { state: self.state, panes, is_dry_run };
        let rehearser = TranscriptEditor { is_dry_run: true, ..editor };
        let mut chosen = None;
        for version in wanted.map_or(vec![Version::Current, Version::Earlier], |version| vec![version]) {
            let Some(rehearsal) = self.put_back(&rehearser, version, true)? else { continue };
            if !rehearsal.paths.is_empty() {
                chosen = Some(rehearsal);
                break;
            }
            chosen = chosen.or(Some(rehearsal));
        }
        let rehearsal = chosen.ok_or_else(|| {
            let problem = format!("{} has no {} copy", self.folder.session, wanted.unwrap_or(Version::Current));
            Error::failed(problem, "`paneward copies` lists the versions, for --from")
        })?;
        if is_dry_run {
            return Ok(rehearsal);
        }

        editor.refuse_writers(&rehearsal.transcript)?;
        let version = rehearsal.version;
        let recovered = if rehearsal.paths.is_empty() { None } else { self.put_back_chosen(&editor, version)? };
        if !self.folder.path_of(Version::Current).exists() {
            self.folder.rename(version, Version::Current).map_err(self.folder.cannot("rename"))?;
        }
        if rehearsal.has_diverged {
            // The user has given up the history that the store had, so its lack is no loss.
            last_proofs::remove(self.state, &self.folder.session)?;
        }
        Ok(recovered.unwrap_or(rehearsal))
    }

    /// The versions that a second `recover` would prefer are demoted first, so that it never takes this one back.
    fn put_back_chosen(&self, editor: &TranscriptEditor, chosen: Version) -> Result<Option<Recovered>, Error> {
        let mut demoted = Vec::new();
        for version in [Version::Current, Version::Earlier].into_iter().filter(|&version| version != chosen) {
            let other = self.folder.new_other();
            if self.folder.path_of(version).exists() {
                self.folder.rename(version, other).map_err(self.folder.cannot("rename"))?;
                demoted.push((other, version));
            }
        }
        let recovered = self.put_back(editor, chosen, true);
        if recovered.is_err() && self.put_back_would_write(editor, chosen) {
            for (other, version) in demoted {
                self.folder.rename(other, version).map_err(self.folder.cannot("rename"))?;
            }
        }
        recovered
    }

    /// An error may come after the store has been changed, as from the last sync.
    fn put_back_would_write(&self, editor: &TranscriptEditor, version: Version) -> bool {
        let rehearsal = self.put_back(&TranscriptEditor { is_dry_run: true, ..*editor }, version, true);
        matches!(rehearsal, Ok(Some(rehearsal)) if !rehearsal.paths.is_empty())
    }

    fn put_back(
        &self,
        editor: &TranscriptEditor,
        version: Version,
        prefers_copy: bool,
    ) -> Result<Option<Recovered>, Error> {
        let Some(copy) = self.folder.read(version)? else { return Ok(None) };
        let place = self.place.as_ref().unwrap_or(&copy.subject().place);
        let changes_database = copy.subject().queries().is_some() && !editor.is_dry_run;
        let _lock = if changes_database { Some(self.folder.lock_agent()?) } else { None };
        let (transcript, plan) = self.plan(&copy, place, version, prefers_copy)?;
        let (finding, paths) = match &plan {
            Some(Plan::Files(plan)) => (plan.finding, plan.paths()),
            Some(Plan::Rows(plan)) => (plan.finding, plan.paths(&transcript)),
            None => Default::default(),
        };
        let plan = plan.filter(|_| !paths.is_empty() && !editor.is_dry_run);
        // A copy that takes the place of a diverged history drops messages, and so must bear out no proof of them.
        let before = if plan.is_some() && !finding.has_diverged { transcript.history().ok() } else { None };
        let backups = match plan {
            Some(Plan::Files(plan)) => plan.carry_out(editor, &copy, &transcript)?,
            Some(Plan::Rows(plan)) => plan.carry_out(editor, &copy, &transcript)?,
            None => Vec::new(),
        };
        if let Some(before) = before
            && let Err(error) = editor.note_joined(&transcript, &before.chain)
        {
            // The recovery is made. Without the note, `verify` errs towards reporting a loss.
            tracing::warn!(%error, "cannot note what a recovery has joined");
        }
        let Finding { messages, has_diverged } = finding;
        Ok(Some(Recovered { transcript, version, messages, paths, backups, has_diverged }))
    }

    /// There is no plan if paneward has changed the history since the current copy was made.
    fn plan(
        &self,
        copy: &CopyFile,
        place: &SessionFolder,
        version: Version,
        prefers_copy: bool,
    ) -> Result<(Transcript, Option<Plan>), Error> {
        let as_copied = copy.subject().transcript_in(place.home.path()).map_err(self.folder.cannot("read"))?;
        let found = Transcript::find(place, &self.folder.session);
        if let Some(found) = found.as_ref().filter(|_| version == Version::Current)
            && outdated(copy, found, &found.edits(self.state))?.is_some()
        {
            return Ok((found.clone(), None));
        }
        let plan = match copy.subject().queries() {
            Some(queries) => Plan::Rows(RowRecovery::plan(copy, &as_copied, queries, prefers_copy)?),
            None => Plan::Files(FileRecovery::plan(copy, place, found.as_ref(), &as_copied, prefers_copy)?),
        };
        let transcript = match found {
            Some(found) if !found.is_earlier_part_than(&as_copied) => found,
            _ => as_read_in(place, as_copied, &self.folder.session),
        };
        Ok((transcript, Some(plan)))
    }
}

/// The copied session where an agent in this place looks for it.
fn as_read_in(place: &SessionFolder, as_copied: Transcript, session: &SessionId) -> Transcript {
    match as_copied.entry.file_name().filter(|_| reads_only_own_folder(place.agent)) {
        Some(name) => as_copied.sibling(&stores::files::folder_of(place).join(name), session),
        None => as_copied,
    }
}

/// Where a resume with the session's recorded launch takes it from. `None` if there is no directory to resume it in.
fn place_of_last_launch(
    state: &StateDir,
    folder: &Folder,
    located: Option<&SessionFolder>,
    directory: Option<&Utf8Path>,
) -> Option<SessionFolder> {
    let cwd = Utf8PathBuf::try_from(closed_launches::load(state, &folder.session)?.cwd()).ok()?;
    if directory.is_none() && !cwd.is_dir() {
        return None;
    }
    let home = match located {
        Some(located) => located.home.clone(),
        None => folder.open(*folder.versions().first()?, None).ok()??.subject().place.home.clone(),
    };
    place_to_resume_from(agents::session_folder(folder.agent, &home, &cwd.into())?, &folder.session, directory)
}

/// The user has undone a recovery, so what that had put back is no longer expected, and only `recover` brings it back.
pub fn set_aside(state: &StateDir, transcript: &Transcript) -> Result<(), Error> {
    let Some(session) = &transcript.session else { return Ok(()) };
    last_proofs::remove(state, session)?;
    let folder = Folder::of(state, transcript.agent, session);
    if !folder.exists() {
        return Ok(());
    }
    let lock = folder.lock()?;
    folder.rename(Version::Current, Version::Earlier).map_err(folder.cannot("set aside"))?;
    drop(lock);
    // The history that the user has gone back to is now the one to put back.
    match transcript.place().filter(|_| transcript.path().exists()) {
        Some(place) => sync_if_enabled(state, &place, session),
        None => Ok(()),
    }
}
