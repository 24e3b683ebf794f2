//! Where paneward keeps its state, and the layout of that directory.

mod holder_dir;
mod random;
mod report_reserve;

use std::fs::{self, DirBuilder, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{AgentKind, HolderId, Secret};
use paneward_support::files::{entries, read_small, write_atomically};
use paneward_support::text::safe;

pub(crate) use self::holder_dir::HolderDir;
pub use self::random::new_ticket;
use self::random::random_bytes;
pub(crate) use self::random::{new_holder_id, new_token};
pub(crate) use self::report_reserve::ReportReserve;
use crate::Error;

pub(crate) const HOME_VARIABLE: &str = "PANEWARD_HOME";

const STICKY_BIT: u32 = 0o1000;
const GROUP_AND_OTHERS: u32 = 0o077;

/// Any of these shows that a directory is paneward's, as after it was copied from a backup.
const OWN_ENTRIES: [&str; 9] =
    ["copies", "daemon.lock", "history.jsonl", "journal", "links.sqlite", "losses.json", "panes", "tmux", "undo"];

#[derive(Clone)]
pub struct StateDir(Utf8PathBuf);

/// The key of prompt digests, as a starting daemon finds it.
pub(crate) struct FoundSecret {
    pub secret: Secret,
    /// There was a key, and it is missing or damaged. Digests that were made with it no longer match.
    pub replaces_lost_one: bool,
}

/// The value of a variable that is set and not empty.
fn path_in(variable: &str) -> Option<PathBuf> {
    let value = std::env::var_os(variable)?;
    if value.is_empty() { None } else { Some(value.into()) }
}

fn configured_path() -> Option<PathBuf> {
    if let Some(path) = path_in(HOME_VARIABLE) {
        return Some(path);
    }
    if let Some(state_home) = path_in("XDG_STATE_HOME")
        && state_home.is_absolute()
    {
        return Some(state_home.join("paneward"));
    }
    Some(path_in("HOME")?.join(".local/state/paneward"))
}

impl StateDir {
    pub fn from_environment() -> Result<Self, Error> {
        if let Some(path) = configured_path()
            && let Ok(path) = std::path::absolute(path)
            && let Ok(path) = Utf8PathBuf::try_from(path)
        {
            // Collecting the components drops a trailing slash.
            return Ok(Self(path.components().collect()));
        }
        Err(Error::usage("there is no directory to keep state in", "set PANEWARD_HOME or HOME to a UTF-8 path"))
    }

    #[cfg(test)]
    pub(crate) fn at(path: Utf8PathBuf) -> Self {
        Self(path)
    }

    /// Creates the directory if need be, and keeps other users out of it.
    pub(crate) fn secure(&self) -> Result<(), Error> {
        let failed = || Error::io(format!("use {} as the state directory", self.0));
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0).map_err(failed())?;
        let metadata = self.0.metadata().map_err(failed())?;
        // A directory such as /tmp is shared on purpose, and its mode is not ours to change.
        if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & STICKY_BIT != 0 {
            let problem = format!("the state directory {} is not yours alone", self.0);
            return Err(Error::usage(problem, "set PANEWARD_HOME to a directory of your own"));
        }
        if metadata.mode() & GROUP_AND_OTHERS == 0 {
            return Ok(());
        }
        // Whatever else is in it may be meant for others to read.
        let is_empty = self.0.read_dir().map_err(failed())?.next().is_none();
        if !is_empty && !OWN_ENTRIES.iter().any(|name| self.0.join(name).exists()) {
            let problem = format!("the state directory {} holds other files, and other users can enter it", self.0);
            return Err(Error::usage(problem, "set PANEWARD_HOME to a new directory, or `chmod 700` this one"));
        }
        fs::set_permissions(&self.0, Permissions::from_mode(metadata.mode() & 0o700)).map_err(failed())?;
        let path = safe(self.0.as_str());
        // If stderr is closed, there is nobody to tell.
        let _ = writeln!(std::io::stderr(), "Warning: other users could enter {path}, so its mode is now 0700");
        Ok(())
    }

    pub fn path(&self) -> &Utf8Path {
        &self.0
    }

    pub fn journal(&self) -> Utf8PathBuf {
        self.0.join("journal")
    }

    pub(crate) fn socket(&self) -> Utf8PathBuf {
        self.0.join("daemon.sock")
    }

    pub(crate) fn lock(&self) -> Utf8PathBuf {
        self.0.join("daemon.lock")
    }

    /// The daemon's log. Its one predecessor has `.1` added to the name.
    pub(crate) fn log(&self) -> Utf8PathBuf {
        self.0.join("daemon.log")
    }

    /// Passes event time from one daemon to the next.
    pub(crate) fn clock(&self) -> Utf8PathBuf {
        self.0.join("clock")
    }

    /// Exists after `paneward stop`, and keeps holders from starting the daemon again.
    pub(crate) fn stopped(&self) -> Utf8PathBuf {
        self.0.join("stopped")
    }

    /// Where an agent's plugin is, and what it reports.
    pub(crate) fn plugin(&self, agent: AgentKind) -> Utf8PathBuf {
        self.0.join("plugins").join(agent.name())
    }

    /// What `undo` needs to know of earlier changes to a session.
    pub(crate) fn undo(&self, key: &str) -> Utf8PathBuf {
        let hash = blake3::hash(key.as_bytes()).to_hex();
        self.undo_records().join(format!("{}.json", &hash[..32]))
    }

    pub(crate) fn undo_records(&self) -> Utf8PathBuf {
        self.0.join("undo")
    }

    /// The records that paneward keeps for a custom agent.
    pub(crate) fn reports(&self, agent: AgentKind) -> Utf8PathBuf {
        self.all_reports().join(agent.name())
    }

    pub(crate) fn all_reports(&self) -> Utf8PathBuf {
        self.path().join("reports")
    }

    /// The search index.
    pub(crate) fn index(&self) -> Utf8PathBuf {
        self.0.join("index")
    }

    pub(crate) fn tmux(&self) -> Utf8PathBuf {
        self.0.join("tmux")
    }

    /// The report of a restore that ran at login.
    pub fn login_report(&self) -> Utf8PathBuf {
        self.0.join("login-restore.txt")
    }

    pub(crate) fn holders(&self) -> Utf8PathBuf {
        self.0.join("panes")
    }

    pub(crate) fn holder(&self, id: &HolderId) -> HolderDir {
        // An id can come from a client or a journal, and must not lead out of the directory.
        HolderDir(self.holders().join(format!("h{}", id.as_str().replace('/', ""))))
    }

    /// Fails if the holders' directories cannot be listed, since their panes would then go unnoticed.
    pub(crate) fn check_holders_are_listable(&self) -> Result<(), Error> {
        match self.holders().read_dir() {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(Error::io(format!("list {}", self.holders()))(error))
            }
            _ => Ok(()),
        }
    }

    /// The holders that have a directory.
    pub(crate) fn holder_ids(&self) -> Vec<HolderId> {
        let mut ids = Vec::new();
        for path in entries(&self.holders()) {
            if let Some(name) = path.file_name()
                && let Some(id) = name.strip_prefix('h')
            {
                ids.push(id.into());
            }
        }
        ids
    }

    fn secret_path(&self) -> Utf8PathBuf {
        self.0.join("secret")
    }

    pub(crate) fn secret(&self) -> Result<Secret, Error> {
        let path = self.secret_path();
        if let Some(bytes) = read_small(&path)
            && let Ok(key) = bytes.try_into()
        {
            return Ok(Secret(key));
        }
        let hint = "run `paneward stop` and try again; agents keep running";
        Err(Error::failed(format!("{path} is missing or damaged"), hint))
    }

    /// Writes the key, unless the file has it already. Only the daemon calls this, under its lock.
    pub(crate) fn keep_secret(&self, secret: &Secret) -> Result<(), Error> {
        if self.secret().is_ok_and(|stored| stored.0 == secret.0) {
            return Ok(());
        }
        let path = self.secret_path();
        write_atomically(&path, &secret.0).map_err(Error::io(format!("write {path}")))?;
        Ok(())
    }

    /// Reads the key, or else makes and saves a new one.
    pub(crate) fn secret_or_new(&self) -> Result<FoundSecret, Error> {
        // A power cut can leave a file of the right length with nothing but zeros.
        if let Ok(secret) = self.secret()
            && secret.0 != Secret::default().0
        {
            return Ok(FoundSecret { secret, replaces_lost_one: false });
        }
        let replaces_lost_one = self.secret_path().exists() || self.journal().exists();
        let secret = Secret(random_bytes()?);
        self.keep_secret(&secret)?;
        Ok(FoundSecret { secret, replaces_lost_one })
    }
}
