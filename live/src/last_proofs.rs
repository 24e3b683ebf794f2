//! The latest proof of each session that a pane has held, so that `resume` can tell of a loss after that pane has closed.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};

use camino::Utf8PathBuf;
use paneward_engine::{Proof, SessionId};
use paneward_support::files::{entries, open_regular_with, read_regular};
use paneward_support::text::to_json;
use serde::{Deserialize, Serialize};

use crate::{Error, StateDir};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    proof: Proof,
}

fn directory(state: &StateDir) -> Utf8PathBuf {
    state.path().join("proofs")
}

/// Slashes are removed because an id can come from a journal, and must not lead out of the directory.
fn path(state: &StateDir, session: &SessionId) -> Utf8PathBuf {
    directory(state).join(format!("{}.json", session.as_str().replace('/', "")))
}

/// `None` if no proof is kept. One that is damaged, or of a later version, is an error.
pub(crate) fn load(state: &StateDir, session: &SessionId) -> io::Result<Option<Proof>> {
    let bytes = match read_regular(&path(state, session)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read?,
    };
    let stored: Stored = serde_json::from_slice(&bytes)?;
    if stored.version != VERSION {
        return Err(io::Error::other(format!("it has version {}", stored.version)));
    }
    Ok(Some(stored.proof))
}

/// For the proof of a history that may have a loss which only the kept proof shows.
pub(crate) fn save_if_longer(state: &StateDir, session: &SessionId, proof: &Proof) -> io::Result<()> {
    match load(state, session) {
        Ok(Some(kept)) if kept.length >= proof.length => Ok(()),
        _ => save(state, session, proof),
    }
}

/// The file is not synced, since this happens at every turn. After a crash, the journal has each open pane's proof.
pub(crate) fn save(state: &StateDir, session: &SessionId, proof: &Proof) -> io::Result<()> {
    if proof.length == 0 || load(state, session).is_ok_and(|stored| stored.as_ref() == Some(proof)) {
        return Ok(());
    }
    DirBuilder::new().recursive(true).mode(0o700).create(directory(state))?;
    let path = path(state, session);
    let staged = path.with_extension("new");
    let mut file = open_regular_with(&staged, File::options().write(true).create(true).truncate(true).mode(0o600))?;
    file.write_all(to_json(&Stored { version: VERSION, proof: proof.clone() }).as_bytes())?;
    fs::rename(staged, path)
}

pub(crate) fn remove(state: &StateDir, session: &SessionId) -> Result<(), Error> {
    let path = path(state, session);
    match fs::remove_file(&path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io(format!("remove {path}"))(error)),
        _ => Ok(()),
    }
}

/// Removes the proofs of all sessions but those whose ids `is_kept` accepts.
pub(crate) fn remove_others(state: &StateDir, is_kept: impl Fn(&str) -> bool) {
    for path in entries(&directory(state)).filter(|path| !path.file_stem().is_some_and(&is_kept)) {
        if let Err(error) = fs::remove_file(&path) {
            tracing::warn!(%path, %error, "cannot remove an expired proof");
        }
    }
}
