//! What the parts of the bridge have in common.

use std::cell::Cell;
use std::fs::File;
use std::time::Duration;

use paneward_engine::Time;
use paneward_fleet_engine::Token;
use paneward_fleet_engine::gate::Control;
use paneward_fleet_engine::wire::Summary;
use paneward_live::{Error, StateDir};
use tokio::sync::{Mutex, watch};

use super::feeds::Panes;
use crate::link::Link;
use crate::membership::new_token;
use crate::server::Server;

/// Before a part that has failed starts again.
pub(super) const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// The bucket has shown that the machine's name is its own.
#[derive(Clone)]
pub(super) struct Claim {
    /// The connection on which it did.
    pub connection: Option<u64>,
    /// What the bucket had under the name.
    pub found: Option<Summary>,
}

pub(super) struct Bridge {
    pub state: StateDir,
    pub server: Server,
    pub run: Token,
    pub panes: watch::Receiver<Option<Panes>>,
    pub link: watch::Sender<Link>,
    /// `None` until the name is known to be this machine's, and again once another has it.
    pub claim: watch::Sender<Option<Claim>>,
    /// On the boot clock: the bucket had this machine under its name at some time after this.
    pub name_confirmed_at: Cell<Time>,
    /// The lock that the bridge holds.
    pub lock: File,
    /// A connection, and whether its server authenticates.
    pub checked_server: watch::Sender<Option<(u64, bool)>>,
    /// The position in `link` has been checked against the server and the journal.
    pub has_resumed: watch::Sender<bool>,
    saving: Mutex<()>,
}

impl Bridge {
    pub(super) fn new(
        state: &StateDir,
        server: Server,
        link: Link,
        lock: File,
        panes: watch::Receiver<Option<Panes>>,
    ) -> Result<Self, Error> {
        Ok(Self {
            state: state.clone(),
            server,
            run: new_token()?,
            panes,
            link: watch::Sender::new(link),
            claim: watch::Sender::new(None),
            name_confirmed_at: Cell::new(Time(i64::MIN)),
            lock,
            checked_server: watch::Sender::new(None),
            has_resumed: watch::Sender::new(false),
            saving: Mutex::new(()),
        })
    }

    /// A check of the server holds only for the connection on which it was made.
    pub(super) fn control(&self) -> Control {
        match *self.checked_server.borrow() {
            _ if !self.server.membership.allows_control => Control::Off,
            Some((connection, true)) if Some(connection) == self.server.connection() => Control::On,
            Some((connection, false)) if Some(connection) == self.server.connection() => Control::ServerIsOpen,
            _ => Control::Checking,
        }
    }

    pub(super) fn update_link(&self, change: impl FnOnce(&mut Link)) {
        self.link.send_if_modified(|link| {
            let before = link.clone();
            change(link);
            *link != before
        });
    }

    pub(super) async fn save_link(&self) {
        let _one_at_a_time = self.saving.lock().await;
        let (link, state) = (self.link.borrow().clone(), self.state.clone());
        // Publishing goes on with a full disk. At worst the next bridge starts a new epoch, which followers are told of.
        let _ = tokio::task::spawn_blocking(move || link.save(&state)).await;
    }
}
