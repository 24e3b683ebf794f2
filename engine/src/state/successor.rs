//! A session in which another goes on under a new id.

use serde::{Deserialize, Serialize};

use crate::model::{SessionId, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Successor {
    pub session: SessionId,
    /// When the earlier log named it. `None` if that was before the log was first read.
    pub named_at: Option<Time>,
}
