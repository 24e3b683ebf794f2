//! An agent's home and a state directory, for one test.

use std::collections::BTreeMap;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{AgentKind, SessionFolder, SessionId, agents};
use paneward_support::files::entries;
use tempfile::TempDir;

use crate::copies::file::CopyFile;
use crate::copies::folder::Folder;
use crate::copies::{Copier, Recovered, Recovery, Version};
use crate::transcripts::{Transcript, TranscriptEditor};
use crate::{Error, StateDir};

pub(super) const CLAUDE_SESSION: &str = "1326337c-f0fb-49ff-9ff6-06722c5e0bab";

pub(super) type Files = BTreeMap<Utf8PathBuf, Vec<u8>>;

pub(super) struct Setup {
    _directory: Option<TempDir>,
    pub root: Utf8PathBuf,
    /// The directory with all that the agent stores.
    pub store: Utf8PathBuf,
    pub state: StateDir,
    pub place: SessionFolder,
    pub session: SessionId,
}

pub(super) fn project_file(path: &str) -> Utf8PathBuf {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub(super) fn sample(path: &str) -> String {
    fs::read_to_string(project_file("tests/samples").join(path)).unwrap()
}

pub(super) fn read(path: &Utf8Path) -> String {
    fs::read_to_string(path).unwrap()
}

pub(super) fn write(path: &Utf8Path, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

pub(super) fn first_lines(text: &str, count: usize) -> String {
    text.split_inclusive('\n').take(count).collect()
}

/// The text as a power failure leaves it, if only `kept` bytes had reached the disk.
pub(super) fn zeroed_after(text: &str, kept: usize) -> Vec<u8> {
    [&text.as_bytes()[..kept], &vec![0; text.len() - kept]].concat()
}

impl Setup {
    pub(super) fn new(agent: AgentKind, session: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(directory.path()).unwrap().canonicalize_utf8().unwrap();
        let setup = Self { _directory: Some(directory), ..Self::at(root, agent, session) };
        setup.state.secure().unwrap();
        setup
    }

    pub(super) fn at(root: Utf8PathBuf, agent: AgentKind, session: &str) -> Self {
        let store = root.join("store");
        let home = if agent == AgentKind::OpenCode { store.join("opencode.db") } else { store.clone() };
        let state = StateDir::at(root.join("state"));
        let cwd = Utf8PathBuf::from("/home/user/project");
        let place = agents::session_folder(agent, &home.into(), &cwd.into()).unwrap();
        Self { _directory: None, state, root, store, place, session: session.into() }
    }

    /// A session of Claude Code's with two turns, and its transcript.
    pub(super) fn claude() -> (Self, Utf8PathBuf) {
        let setup = Self::new(AgentKind::Claude, CLAUDE_SESSION);
        let path = setup.place.folder.path().join(format!("{CLAUDE_SESSION}.jsonl"));
        write(&path, sample("claude/two-turns.jsonl"));
        (setup, path)
    }

    /// Another session in the same home.
    pub(super) fn sibling(&self, session: &str) -> Self {
        Self::at(self.root.clone(), self.place.agent, session)
    }

    pub(super) fn try_sync(&self) -> Result<(), Error> {
        Copier::default().sync(&self.state, &self.place, &self.session, None).map(drop)
    }

    #[track_caller]
    pub(super) fn sync(&self) {
        self.try_sync().unwrap();
    }

    pub(super) fn recovery(&self) -> Recovery<'_> {
        Recovery::in_place(&self.state, self.place.clone(), &self.session).unwrap()
    }

    /// As `restore` and `resume` do.
    #[track_caller]
    pub(super) fn put_back(&self) -> Recovered {
        self.recovery().put_back_missing(&[], false).unwrap().unwrap()
    }

    #[track_caller]
    pub(super) fn recover(&self) -> Recovered {
        self.recovery().recover(&[], None, false).unwrap()
    }

    pub(super) fn editor(&self) -> TranscriptEditor<'_> {
        TranscriptEditor { state: &self.state, panes: &[], is_dry_run: false }
    }

    pub(super) fn transcript(&self) -> Transcript {
        Transcript::find(&self.place, &self.session).unwrap()
    }

    pub(super) fn folder(&self) -> Folder {
        Folder::of(&self.state, self.place.agent, &self.session)
    }

    pub(super) fn copy(&self) -> CopyFile {
        self.folder().read(Version::Current).unwrap().unwrap()
    }

    pub(super) fn delete_store(&self) {
        fs::remove_dir_all(&self.store).unwrap();
    }

    /// The agent's files, by their paths in its store. Backups and staged files are left out.
    pub(super) fn files(&self) -> Files {
        let mut files = Files::new();
        let mut paths = vec![self.store.clone()];
        while let Some(path) = paths.pop() {
            if path.is_dir() {
                paths.extend(entries(&path));
            } else if path.exists() && ![".bak-pre-", ".paneward-"].iter().any(|mark| path.as_str().contains(mark)) {
                files.insert(path.strip_prefix(&self.store).unwrap().to_owned(), fs::read(&path).unwrap());
            }
        }
        files
    }

    /// Whatever has become of the store, the copy alone brings these files back.
    #[track_caller]
    pub(super) fn assert_copy_has(&self, files: &Files) {
        self.delete_store();
        self.put_back();
        assert_eq!(Vec::from_iter(self.files().keys()), Vec::from_iter(files.keys()));
        assert!(self.files() == *files, "a file has other contents");
    }
}
