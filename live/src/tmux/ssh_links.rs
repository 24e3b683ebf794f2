//! Leading the panes of each tmux session to the SSH agent of the login that attached last.
//!
//! tmux copies a client's `SSH_AUTH_SOCK` into its session as it attaches, which reaches only panes that are made
//! later. So the session's variable is replaced with a link, and the link is pointed to each new value.

use super::layout::Layout;
use super::layout_files;
use super::server::script_line;
use crate::ssh_agent::{SOCKET_VARIABLE, SshAgentLink};
use crate::{Error, StateDir};

const FIELD_SEPARATOR: &str = "|:pw:|";

struct Session<'a> {
    id: &'a str,
    /// Sessions of one group show the same windows. Empty for a session that is in none.
    group: &'a str,
    /// Empty if the variable is not set.
    socket: &'a str,
}

impl<'a> Session<'a> {
    fn parse(row: &'a str) -> Option<Self> {
        let mut fields = row.splitn(3, FIELD_SEPARATOR);
        Some(Self { id: fields.next()?, group: fields.next()?, socket: fields.next()? })
    }

    fn shares_windows_with(&self, other: &Self) -> bool {
        self.id == other.id || (!self.group.is_empty() && self.group == other.group)
    }
}

/// `session` is tmux's id of the session, such as `$2`.
pub(super) fn link_of(state: &StateDir, layout: &Layout, session: &str) -> Option<SshAgentLink> {
    SshAgentLink::of_tmux_session(state, layout_files::ssh_link_path(state, layout, session))
}

/// Takes up each value that tmux has put into a session since the last call.
pub(super) fn follow_logins(state: &StateDir, layout: &Layout) -> Result<(), Error> {
    // Without the lock, a slow hook could point a link back to an earlier login.
    let lock = layout_files::open_lock(state, &layout_files::ssh_lock_path(state, layout))?;
    lock.lock().map_err(Error::io("lock the links to SSH agents"))?;

    let socket_format = format!("#{{{SOCKET_VARIABLE}}}");
    let format = ["#{session_id}", "#{session_group}", &socket_format].join(FIELD_SEPARATOR);
    let rows = layout.socket.run(&["list-sessions", "-F", &format])?;
    let sessions: Vec<Session> = rows.lines().filter_map(Session::parse).collect();

    for session in &sessions {
        let Some(link) = link_of(state, layout, session.id) else { continue };
        if session.socket.is_empty() || session.socket == link.path() {
            continue;
        }
        // One script reads and replaces the value, so that none is lost to a client which attaches meanwhile.
        let mut script = script_line(&["display-message", "-p", "-t", session.id, &socket_format]);
        script += &script_line(&["set-environment", "-t", session.id, SOCKET_VARIABLE, link.path().as_str()]);
        let socket = layout.socket.run_script(&script)?;

        for member in sessions.iter().filter(|other| other.shares_windows_with(session)) {
            if let Some(link) = link_of(state, layout, member.id) {
                link.point_to(socket.as_ref());
            }
        }
    }
    Ok(())
}
