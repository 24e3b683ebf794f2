//! Where paneward keeps its state, and the layout of that directory.

mod holder_dir;

use std::fs::{self, DirBuilder, Permissions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{AgentKind, HolderId, Secret};
use paneward_support::files::{read_small, write_atomically};

use crate::{Error, sys};

pub(crate) use self::holder_dir::HolderDir;

pub(crate) const HOME_VARIABLE: &str = "PANEWARD_HOME";

/// Any of these shows that a directory is paneward's, as after it was copied from a backup.
const OWN_ENTRIES: [&str; 8] =
    ["daemon.lock", "history.jsonl", "journal", "links.sqlite", "losses.json", "panes", "tmux", "undo"];

#[derive(Clone)]
pub struct StateDir(Utf8PathBuf);

/// It fits the numbers of any JSON reader.
pub fn new_ticket() -> Result<u64, Error> {
    Ok(u64::from_le_bytes(random()?) >> 11)
}

pub(crate) fn new_holder_id() -> Result<HolderId, Error> {
    Ok(format!("{:016x}", u64::from_le_bytes(random()?)).as_str().into())
}

fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    sys::fill_random(&mut bytes).map_err(Error::io("get random bytes"))?;
    Ok(bytes)
}

impl StateDir {
    pub fn from_environment() -> Result<Self, Error> {
        let under = |variable: &str, rest: &str| {
            std::env::var_os(variable)
                .filter(|value| !value.is_empty())
                .map(|value| std::path::Path::new(&value).join(rest))
        };
        let path = under(HOME_VARIABLE, "")
            .or_else(|| under("XDG_STATE_HOME", "paneward").filter(|path| path.is_absolute()))
            .or_else(|| under("HOME", ".local/state/paneward"));
        let path = path.and_then(|path| Utf8PathBuf::try_from(std::path::absolute(path).ok()?).ok());
        let path = path.ok_or_else(|| {
            Error::usage("there is no directory to keep state in", "set PANEWARD_HOME or HOME to a UTF-8 path")
        })?;
        Ok(Self(path.components().collect()))
    }

    /// Creates the directory if need be, and keeps other users out of it.
    pub(crate) fn secure(&self) -> Result<(), Error> {
        let failed = || Error::io(format!("use {} as the state directory", self.0));
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0).map_err(failed())?;
        let metadata = self.0.metadata().map_err(failed())?;
        // A directory such as /tmp is shared on purpose, and its mode is not ours to change.
        if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o1000 != 0 {
            let problem = format!("the state directory {} is not yours alone", self.0);
            return Err(Error::usage(problem, "set PANEWARD_HOME to a directory of your own"));
        }
        if metadata.mode() & 0o077 == 0 {
            return Ok(());
        }
        // Whatever else is in it may be meant for others to read.
        let is_empty = self.0.read_dir().map_err(failed())?.next().is_none();
        if !is_empty && !OWN_ENTRIES.iter().any(|name| self.0.join(name).exists()) {
            let problem = format!("the state directory {} holds other files, and other users can enter it", self.0);
            return Err(Error::usage(problem, "set PANEWARD_HOME to a new directory, or `chmod 700` this one"));
        }
        fs::set_permissions(&self.0, Permissions::from_mode(metadata.mode() & 0o700)).map_err(failed())?;
        // If stderr is closed, there is nobody to tell.
        let path = paneward_support::text::safe(self.0.as_str());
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

    /// Exists after `paneward stop`, and keeps holders from starting the daemon again.
    pub(crate) fn stopped(&self) -> Utf8PathBuf {
        self.0.join("stopped")
    }

    /// Where an agent's plugin is, and what it reports.
    pub(crate) fn plugin(&self, agent: AgentKind) -> Utf8PathBuf {
        self.0.join("plugins").join(agent.name())
    }

    /// What `undo` needs to know of earlier changes to a conversation.
    pub(crate) fn undo(&self, key: &str) -> Utf8PathBuf {
        self.0.join("undo").join(format!("{}.json", &blake3::hash(key.as_bytes()).to_hex()[..32]))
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

    pub(crate) fn holder_ids(&self) -> Vec<HolderId> {
        let entries = self.holders().read_dir_utf8().into_iter().flatten().flatten();
        entries.filter_map(|entry| Some(entry.file_name().strip_prefix('h')?.into())).collect()
    }

    fn secret_path(&self) -> Utf8PathBuf {
        self.0.join("secret")
    }

    pub(crate) fn secret(&self) -> Result<Secret, Error> {
        let path = self.secret_path();
        let bytes = read_small(&path).and_then(|bytes| bytes.try_into().ok());
        let hint = "run `paneward stop` and try again; agents keep running";
        bytes.map(Secret).ok_or_else(|| Error::failed(format!("{path} is missing or damaged"), hint))
    }

    /// Writes the key, unless the file has it already. Only the daemon calls this, under its lock.
    pub(crate) fn keep_secret(&self, secret: &Secret) -> Result<(), Error> {
        if self.secret().is_ok_and(|stored| stored.0 == secret.0) {
            return Ok(());
        }
        let path = self.secret_path();
        write_atomically(&path, &secret.0).map(drop).map_err(Error::io(format!("write {path}")))
    }

    /// The key, and whether it replaces one that was lost.
    pub(crate) fn secret_or_new(&self) -> Result<(Secret, bool), Error> {
        // A power cut can leave a file of the right length with nothing but zeros.
        if let Some(secret) = self.secret().ok().filter(|secret| secret.0 != Secret::default().0) {
            return Ok((secret, false));
        }
        let was_lost = self.secret_path().exists() || self.journal().exists();
        let secret = Secret(random()?);
        self.keep_secret(&secret)?;
        Ok((secret, was_lost))
    }
}
