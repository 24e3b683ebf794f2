//! The directory that holds the copies of one conversation: `copies/AGENT/SESSION`.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{AgentKind, SessionId};
use paneward_support::files::entries;

use super::file::{CopyFile, Index};
use super::frames::CopyError;
use crate::{Error, StateDir};

/// Past this many other versions of a conversation, the oldest goes.
const MAX_OTHERS: usize = 8;
/// Together these make the 60 s that the error names.
const LOCK_ATTEMPTS: u32 = 6000;
const LOCK_RETRY_AFTER: Duration = Duration::from_millis(10);

/// Which of a conversation's copies is meant. There are several once the agent's store and the copy have diverged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    /// The one that is put back by itself.
    Current,
    /// The one that was current until the pane went on without it. `recover` prefers it.
    Earlier,
    /// Put back only when it is named. Later ones have higher numbers.
    Other(u32),
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Current => formatter.write_str("current"),
            Self::Earlier => formatter.write_str("earlier"),
            Self::Other(number) => write!(formatter, "other-{number}"),
        }
    }
}

impl FromStr for Version {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match (name, name.strip_prefix("other-").map(str::parse)) {
            ("current", _) => Ok(Self::Current),
            ("earlier", _) => Ok(Self::Earlier),
            (_, Some(Ok(number))) => Ok(Self::Other(number)),
            _ => Err("`paneward copies` names the versions"),
        }
    }
}

#[derive(Clone)]
pub(super) struct Folder {
    pub agent: AgentKind,
    pub session: SessionId,
    pub path: Utf8PathBuf,
}

pub(super) fn root(state: &StateDir) -> Utf8PathBuf {
    state.path().join("copies")
}

pub(crate) fn has_copy(state: &StateDir, session: &str) -> bool {
    agents_with_copies(state).any(|agent| Folder::of(state, agent, &session.into()).exists())
}

fn agents_with_copies(state: &StateDir) -> impl Iterator<Item = AgentKind> {
    let agents: BTreeSet<_> = entries(&root(state)).filter_map(|path| AgentKind::named(path.file_name()?)).collect();
    agents.into_iter()
}

impl Folder {
    pub(super) fn of(state: &StateDir, agent: AgentKind, session: &SessionId) -> Self {
        // An id can come from a journal, and must not lead out of the directory.
        let name = SessionId::parse(session.as_str()).unwrap_or_else(|| "invalid".into());
        Self { agent, session: session.clone(), path: root(state).join(agent.name()).join(name.as_str()) }
    }

    pub(super) fn all(state: &StateDir) -> Vec<Self> {
        let mut folders = Vec::new();
        for agent in agents_with_copies(state) {
            for path in entries(&root(state).join(agent.name())) {
                if let Some(session) = path.file_name().and_then(SessionId::parse) {
                    folders.push(Self { agent, session, path });
                }
            }
        }
        folders
    }

    /// The folders of the sessions whose id starts with `prefix`. An exact id wins over longer ones.
    pub(super) fn matching(state: &StateDir, prefix: &str) -> Vec<Self> {
        let mut found = Self::all(state);
        found.retain(|folder| !prefix.is_empty() && folder.session.as_str().starts_with(prefix));
        if found.iter().any(|folder| folder.session.as_str() == prefix) {
            found.retain(|folder| folder.session.as_str() == prefix);
        }
        found
    }

    pub(super) fn exists(&self) -> bool {
        self.path.is_dir()
    }

    pub(super) fn create(&self) -> io::Result<()> {
        if self.exists() {
            return Ok(());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
        // Each of these may have just gained an entry.
        for directory in self.path.ancestors().skip(1).take(3) {
            File::open(directory)?.sync_all()?;
        }
        Ok(())
    }

    /// Keeps every other paneward away from these copies until the returned file is dropped.
    pub(super) fn lock(&self) -> Result<File, Error> {
        self.lock_directory(&self.path)
    }

    /// Makes the recoveries of all the agent's sessions take turns, as they must if those share a database.
    pub(super) fn lock_agent(&self) -> Result<File, Error> {
        self.lock_directory(self.path.parent().unwrap_or(&self.path))
    }

    fn lock_directory(&self, path: &Utf8Path) -> Result<File, Error> {
        let directory = File::open(path).map_err(self.cannot("open"))?;
        for _ in 0..LOCK_ATTEMPTS {
            match directory.try_lock() {
                Ok(()) => return Ok(directory),
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_RETRY_AFTER),
                Err(TryLockError::Error(error)) => return Err(self.cannot("lock")(error)),
            }
        }
        Err(Error::failed(format!("another paneward has been using {path} for 60 s"), "try again when it is done"))
    }

    /// For `map_err`. `verb` completes "cannot ... the copy".
    pub(super) fn cannot(&self, verb: &str) -> impl FnOnce(io::Error) -> Error + use<> {
        Error::io(format!("{verb} the copy in {}", self.path))
    }

    pub(super) fn path_of(&self, version: Version) -> Utf8PathBuf {
        self.path.join(format!("{version}.copy"))
    }

    /// In the order of [`Version`].
    pub(super) fn versions(&self) -> Vec<Version> {
        let version_of = |path: Utf8PathBuf| path.file_name()?.strip_suffix(".copy")?.parse().ok();
        let mut versions: Vec<_> = entries(&self.path).filter_map(version_of).collect();
        versions.sort();
        versions
    }

    pub(super) fn open(&self, version: Version, known: Option<Index>) -> Result<Option<CopyFile>, CopyError> {
        CopyFile::open(&self.path_of(version), known)
    }

    /// Like [`Self::open`], with an error for the user.
    pub(super) fn read(&self, version: Version) -> Result<Option<CopyFile>, Error> {
        self.open(version, None).map_err(|error| self.explain(version, error))
    }

    pub(super) fn explain(&self, version: Version, error: CopyError) -> Error {
        let hint = match error {
            CopyError::Io(cause) => return self.cannot("read")(cause),
            CopyError::Damaged(_) => {
                "a damaged copy is never put back; a new one is made when the conversation is next open"
            }
            CopyError::LaterVersion(_) => "upgrade paneward",
        };
        Error::failed(format!("the copy {} cannot be used: {error}", self.path_of(version)), hint)
    }

    /// A version that does not exist yet.
    pub(super) fn new_other(&self) -> Version {
        match self.versions().last() {
            Some(Version::Other(latest)) => Version::Other(latest.saturating_add(1)),
            _ => Version::Other(1),
        }
    }

    pub(super) fn remove_surplus_others(&self) -> io::Result<()> {
        let others = self.versions().into_iter().filter(|version| matches!(version, Version::Other(_)));
        others.rev().skip(MAX_OTHERS).try_for_each(|old| self.remove(old))
    }

    /// Renames a version, if it exists. One that has the new name becomes an other version.
    pub(super) fn rename(&self, from: Version, to: Version) -> io::Result<()> {
        if from == to || !self.path_of(from).exists() {
            return Ok(());
        }
        if self.path_of(to).exists() {
            fs::rename(self.path_of(to), self.path_of(self.new_other()))?;
        }
        fs::rename(self.path_of(from), self.path_of(to))?;
        File::open(&self.path)?.sync_all()
    }

    /// Keeps a version, and puts it back only when it is named.
    pub(super) fn demote(&self, version: Version) -> io::Result<()> {
        if self.path_of(version).exists() { self.rename(version, self.new_other()) } else { Ok(()) }
    }

    pub(super) fn remove(&self, version: Version) -> io::Result<()> {
        unless_absent(fs::remove_file(self.path_of(version)))
    }

    pub(super) fn remove_all(&self) -> Result<(), Error> {
        let _lock = self.lock()?;
        unless_absent(fs::remove_dir_all(&self.path)).map_err(self.cannot("remove"))
    }

    pub(super) fn bytes(&self) -> u64 {
        self.versions()
            .into_iter()
            .filter_map(|version| self.path_of(version).metadata().ok())
            .map(|file| file.size())
            .sum()
    }

    /// When a pane last held the conversation. A time that cannot be told is the present.
    pub(super) fn last_used(&self) -> SystemTime {
        let modified = |path: &Utf8Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
        let times = self.versions().into_iter().filter_map(|version| modified(&self.path_of(version)));
        times.chain(modified(&self.path.join("used"))).max().or(modified(&self.path)).unwrap_or_else(SystemTime::now)
    }

    pub(super) fn note_use(&self) -> io::Result<()> {
        let marker = File::options().write(true).create(true).truncate(false).mode(0o600).open(self.path.join("used"));
        marker?.set_modified(SystemTime::now())
    }
}

pub(super) fn unless_absent(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}
