//! What is kept for one holder until its pane closes: its socket, its reports, and the records that a restore needs.

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixListener;

use camino::Utf8PathBuf;
use paneward_engine::{PaneName, PaneRecord};
use paneward_support::files::{open_regular, read_small, write_atomically};
use paneward_support::text::to_json;
use serde::{Deserialize, Serialize};

use super::report_reserve::ReportReserve;
use crate::{Error, sys};

const PANE_RECORD_VERSION: u32 = 1;

#[derive(Clone)]
pub(crate) struct HolderDir(pub Utf8PathBuf);

#[derive(Serialize, Deserialize)]
struct StoredPane {
    version: u32,
    #[serde(flatten)]
    record: PaneRecord,
}

impl HolderDir {
    pub(crate) fn socket(&self) -> Utf8PathBuf {
        self.0.join("holder.sock")
    }

    /// How the pane's own program was launched.
    pub(crate) fn launch(&self) -> Utf8PathBuf {
        self.0.join("launch.json")
    }

    /// How the latest agent that was found in the pane was launched.
    pub(crate) fn agent(&self) -> Utf8PathBuf {
        self.0.join("agent.json")
    }

    /// The link to an SSH agent. Its name is short, since the whole path must fit into a socket's address.
    pub(crate) fn ssh_link(&self) -> Utf8PathBuf {
        self.0.join("ssh")
    }

    /// What the daemon has learned of the latest agent's launch.
    pub(crate) fn amendments(&self) -> Utf8PathBuf {
        self.0.join("amendments.json")
    }

    /// Exists for an agent in an adopted tmux pane.
    pub(crate) fn tmux_location(&self) -> Utf8PathBuf {
        self.0.join("tmux.json")
    }

    /// Exists for a pane with a holder that is attached inside tmux, or was when it went down.
    pub(crate) fn tmux_seat(&self) -> Utf8PathBuf {
        self.0.join("seat.json")
    }

    fn pane(&self) -> Utf8PathBuf {
        self.0.join("pane.json")
    }

    /// The holder's reports, left when it exits.
    pub(crate) fn exit_reports(&self) -> Utf8PathBuf {
        self.0.join("exit.json")
    }

    /// The holder's reports so far, left while no daemon takes them.
    pub(crate) fn unsent_reports(&self) -> Utf8PathBuf {
        self.0.join("unheard.json")
    }

    /// The holder's latest reports, if a full disk has kept them out of both other files.
    pub(crate) fn report_reserve(&self) -> ReportReserve {
        ReportReserve(self.0.join("reserve.json"))
    }

    /// The directory of the pane's previous holder, which serves where this one has no record of its own.
    pub(crate) fn earlier(&self) -> Self {
        Self(self.0.join("earlier"))
    }

    /// Creates the directory, and the socket and the reserve in it.
    pub(crate) fn listen(&self) -> Result<UnixListener, Error> {
        let action = format!("create {}", self.socket());
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0).map_err(Error::io(&action))?;
        self.report_reserve().claim();
        sys::listen(&self.socket()).map_err(Error::io(action))
    }

    /// Marks the pane as another host's, for as long as the file stays open.
    pub(crate) fn claim_for_host(&self) -> io::Result<File> {
        let lock = File::create(self.host_lock())?;
        lock.lock()?;
        Ok(lock)
    }

    pub(crate) fn is_of_other_host(&self) -> bool {
        self.host_lock().exists()
    }

    /// Whether the host that reported the pane is still connected.
    pub(crate) fn has_connected_host(&self) -> bool {
        let lock = open_regular(&self.host_lock());
        lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Locked while a dialog of the pane's is being answered.
    pub(crate) fn answer_lock(&self) -> Utf8PathBuf {
        self.0.join("answer.lock")
    }

    fn host_lock(&self) -> Utf8PathBuf {
        self.0.join("host.lock")
    }

    /// Whether the permissions of the directory or the socket keep this process from connecting.
    pub(crate) fn is_inaccessible(&self) -> bool {
        sys::connect(&self.socket()).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
    }

    pub(crate) fn may_have_record(&self) -> bool {
        [self.pane(), self.launch(), self.agent()].iter().any(|path| path.try_exists().unwrap_or(true))
    }

    /// `None` if the record is missing, damaged or of another version.
    pub(crate) fn pane_record(&self) -> Option<PaneRecord> {
        let path = self.pane();
        match serde_json::from_slice(&read_small(&path)?) {
            Ok(StoredPane { version: PANE_RECORD_VERSION, record }) => Some(record),
            Ok(_) | Err(_) => {
                tracing::warn!(%path, "a pane's record is damaged or of another version");
                None
            }
        }
    }

    /// The pane's present name, once a daemon has stored its record.
    pub(crate) fn pane_name(&self) -> Option<PaneName> {
        Some(self.pane_record()?.pane).filter(|name| !name.as_str().is_empty())
    }

    pub(crate) fn save_pane_record(&self, record: &PaneRecord) -> io::Result<()> {
        let stored = StoredPane { version: PANE_RECORD_VERSION, record: record.clone() };
        write_atomically(&self.pane(), to_json(&stored).as_bytes())?;
        Ok(())
    }
}
