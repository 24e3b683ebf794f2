//! A record of what history and links have lost for good, so that the commands which read them can say so.

use std::io::ErrorKind;

use camino::Utf8PathBuf;
use paneward_engine::links::HORIZON;
use paneward_engine::{Time, filing};
use paneward_support::files::{read_regular, write_atomically};
use paneward_support::text::to_pretty_json;
use serde::{Deserialize, Serialize};

use crate::{Error, StateDir, wall_time};

const VERSION: u32 = 1;
/// How many losses are kept for each subject. Past that, the oldest is forgotten.
const MAX_LOSSES: usize = 16;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    History,
    Links,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Loss {
    pub subject: Subject,
    pub reason: String,
    /// When the loss last happened.
    pub at: Time,
}

impl Loss {
    pub(crate) fn new(subject: Subject, reason: impl Into<String>) -> Self {
        Self { subject, reason: reason.into(), at: wall_time() }
    }

    /// For a loss from the engine's outbox.
    pub(crate) fn of_filing(loss: filing::Loss, at: Time) -> Self {
        let subject = if loss == filing::Loss::SpansUnfiled { Subject::History } else { Subject::Links };
        Self { subject, reason: loss.reason().into(), at }
    }

    /// Only a recent loss makes a command fail. A loss cannot be mended, so it must not fail every later run.
    pub fn is_recent(&self) -> bool {
        wall_time() - self.at <= HORIZON
    }
}

#[derive(Serialize, Deserialize)]
struct LossFile {
    version: u32,
    /// Oldest first.
    losses: Vec<Loss>,
}

pub fn path(state: &StateDir) -> Utf8PathBuf {
    state.path().join("losses.json")
}

pub fn read(state: &StateDir) -> Result<Vec<Loss>, Error> {
    let path = path(state);
    let bytes = match read_regular(&path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        Err(error) => return Err(Error::io(format!("read {path}"))(error)),
    };
    match serde_json::from_slice::<LossFile>(&bytes) {
        Ok(file) if file.version == VERSION => Ok(file.losses),
        _ => Err(Error::failed(
            format!("{path} is damaged or from a later paneward"),
            "upgrade paneward, or remove that file",
        )),
    }
}

/// Adds losses to the file. This takes no lock, because only the daemon calls it, from one thread at a time.
pub(crate) fn record(state: &StateDir, new: &[Loss]) -> Result<(), Error> {
    if new.is_empty() {
        return Ok(());
    }
    let mut losses = read(state)?;
    for loss in new {
        add(&mut losses, loss.clone());
    }
    let path = path(state);
    let text = to_pretty_json(&LossFile { version: VERSION, losses }) + "\n";
    write_atomically(&path, text.as_bytes()).map_err(Error::io(format!("write {path}")))?;
    Ok(())
}

/// Adds a loss to a list, in place of an earlier one with the same reason, and keeps the list within its limit.
pub(crate) fn add(losses: &mut Vec<Loss>, loss: Loss) {
    losses.retain(|known| known.subject != loss.subject || known.reason != loss.reason);
    let of_same_subject = losses.iter().filter(|known| known.subject == loss.subject).count();
    if of_same_subject >= MAX_LOSSES
        && let Some(oldest) = losses.iter().position(|known| known.subject == loss.subject)
    {
        losses.remove(oldest);
    }
    losses.push(loss);
}
