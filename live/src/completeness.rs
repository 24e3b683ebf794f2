//! Whether history and links are complete, so that the commands which read them can say what may be missing.

use crate::ledger::losses::{self, Loss, Subject};
use crate::links::own_homes;
use crate::{Error, StateDir, client};

/// A reason why history or links may be incomplete.
pub enum Omission {
    /// The daemon has changes that it could not store yet.
    NotStoredYet,
    /// The daemon could not be made to store what is new.
    CannotCatchUp(Error),
    /// The record of losses cannot be read.
    LossesUnknown(Error),
    Lost(Loss),
}

pub struct Completeness {
    pub omissions: Vec<Omission>,
}

impl Completeness {
    /// An old loss is still among the omissions, and no longer counts here.
    pub fn is_complete(&self) -> bool {
        self.omissions.iter().all(|omission| matches!(omission, Omission::Lost(loss) if !loss.is_recent()))
    }
}

/// Has the daemon store all that is new of a subject, and finds what is missing even then.
pub fn catch_up(state: &StateDir, subject: Subject) -> Result<Completeness, Error> {
    let homes = match subject {
        Subject::History => None,
        Subject::Links => Some(own_homes()),
    };
    let mut omissions = Vec::new();
    match client::catch_up(state, homes) {
        Ok(true) => {}
        Ok(false) => omissions.push(Omission::NotStoredYet),
        Err(error @ (Error::Failed { .. } | Error::Daemon(_))) => omissions.push(Omission::CannotCatchUp(error)),
        Err(error) => return Err(error),
    }
    match losses::read(state) {
        Ok(losses) => {
            for loss in losses {
                if loss.subject == subject {
                    omissions.push(Omission::Lost(loss));
                }
            }
        }
        Err(error) => omissions.push(Omission::LossesUnknown(error)),
    }
    Ok(Completeness { omissions })
}
