//! What `fleet join` has stored: this machine's name, its servers and its credentials.

use camino::Utf8PathBuf;
use paneward_fleet_engine::{MachineName, Token};
use paneward_live::{Error, StateDir, fleet};
use serde::{Deserialize, Serialize};

use crate::credentials::Credentials;
use crate::files::{self, Loaded};

#[derive(Clone, Serialize, Deserialize)]
pub struct Membership {
    pub name: MachineName,
    pub(crate) id: Token,
    /// Each `fleet join` makes another.
    pub(crate) joining: Option<Token>,
    /// Without credentials. They are tried in this order.
    pub servers: Vec<String>,
    pub(crate) credentials: Credentials,
    /// No connection is made without TLS, whatever a server says.
    pub requires_tls: bool,
    /// A file of certificates that is trusted in the place of the system's.
    pub(crate) authority: Option<Utf8PathBuf>,
    pub allows_control: bool,
    /// For the stream and the bucket, if this machine is the one to create them. `None` means 3 in a cluster.
    pub(crate) replicas: Option<usize>,
}

impl Membership {
    pub fn load(state: &StateDir) -> Result<Self, Error> {
        Self::find(state)?.ok_or_else(|| {
            Error::failed("this machine is in no fleet", "`paneward fleet serve` starts one, and says how to join it")
        })
    }

    /// `None` if the machine has not joined.
    pub fn find(state: &StateDir) -> Result<Option<Self>, Error> {
        let path = fleet::membership_path(state);
        match files::load(&path)? {
            Loaded::Whole(membership) => Ok(Some(membership)),
            Loaded::Missing => Ok(None),
            Loaded::Damaged => {
                Err(Error::failed(format!("{path} is damaged"), "run `paneward fleet leave`, and join again"))
            }
        }
    }

    pub(crate) fn save(&self, state: &StateDir) -> Result<(), Error> {
        files::save(&fleet::membership_path(state), self)
    }
}

pub(crate) fn new_token() -> Result<Token, Error> {
    Ok(fleet::random_token()?.parse().expect("32 hexadecimal digits are a token"))
}
