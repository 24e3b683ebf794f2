//! The symbolic links through which panes reach the SSH agent of the login that attached last.
//!
//! A login's socket goes away with that login, and a running program's environment cannot be changed. So a pane's
//! `SSH_AUTH_SOCK` names a link, which each attach points to its own socket.

use std::io;
use std::os::unix::fs::symlink;
use std::os::unix::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::HolderId;

use crate::StateDir;

pub(crate) const SOCKET_VARIABLE: &str = "SSH_AUTH_SOCK";
/// A holder's link may lead to a tmux session's, and that one leads to a socket.
const MAX_OWN_LINKS: usize = 2;

/// Gives a command this process's link in place of an earlier pane's, which `[restore] keep_env` may have stored.
pub(crate) fn keep_own_link(command: &mut Command, state: &StateDir) {
    let given = command.get_envs().find_map(|(name, value)| if name == SOCKET_VARIABLE { value } else { None });
    if given.is_some_and(|socket| Path::new(socket).starts_with(state.path()))
        && let Some(own) = std::env::var_os(SOCKET_VARIABLE)
    {
        command.env(SOCKET_VARIABLE, own);
    }
}

pub(crate) struct SshAgentLink {
    path: Utf8PathBuf,
    /// This link never leads to another in that directory, but to where the other leads. That rules out cycles.
    skipped: Utf8PathBuf,
}

impl SshAgentLink {
    pub(crate) fn of_holder(state: &StateDir, holder: &HolderId) -> Option<Self> {
        Self::new(state.holder(holder).ssh_link(), state.holders())
    }

    pub(crate) fn of_tmux_session(state: &StateDir, path: Utf8PathBuf) -> Option<Self> {
        Self::new(path, state.path().to_owned())
    }

    /// `None` if the path is too long for a socket's address. The pane then keeps the socket that it starts with.
    fn new(path: Utf8PathBuf, skipped: Utf8PathBuf) -> Option<Self> {
        SocketAddr::from_pathname(&path).ok()?;
        Some(Self { path, skipped })
    }

    pub(crate) fn path(&self) -> &Utf8Path {
        &self.path
    }

    /// Points the link to this process's agent. Without one, the link stays as it is.
    pub(crate) fn point_to_own_agent(&self) {
        if let Some(socket) = std::env::var_os(SOCKET_VARIABLE) {
            self.point_to(socket.as_ref());
        }
    }

    /// A socket that is gone does not replace one that is there.
    pub(crate) fn point_to(&self, socket: &Path) {
        let Some(socket) = self.skip_own_links(socket) else { return };
        if !socket.exists() && self.path.exists() {
            return;
        }
        // The pane works without an SSH agent, so this stops neither a start nor an attach.
        if let Err(error) = self.replace(&socket) {
            tracing::warn!(%error, path = %self.path, "cannot link to an SSH agent");
        }
    }

    /// `None` for an empty path, and for a link of paneward's that has not been made.
    fn skip_own_links(&self, socket: &Path) -> Option<PathBuf> {
        let mut socket = std::path::absolute(socket).ok()?;
        for _ in 0..MAX_OWN_LINKS {
            if socket.starts_with(&self.skipped) {
                socket = socket.read_link().ok()?;
            }
        }
        Some(socket)
    }

    /// The new link is renamed into place, so that a program which connects meanwhile finds one agent or the other.
    fn replace(&self, socket: &Path) -> io::Result<()> {
        let directory = self.path.parent().unwrap_or(&self.path);
        tempfile::Builder::new().make_in(directory, |temporary| symlink(socket, temporary))?.persist(&self.path)?;
        Ok(())
    }
}
