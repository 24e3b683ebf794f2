//! The engine's state in rkyv, to spare a starting daemon the replay. Disposable.

use std::fs::File;
use std::io::Write;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::Engine;
use paneward_support::files::{open_regular_with, read_regular};
use rkyv::rancor;

use super::codec::Link;

fn path(directory: &Utf8Path) -> Utf8PathBuf {
    directory.join("checkpoint")
}

/// rkyv's layout may differ between builds, so a checkpoint serves only the build that wrote it.
fn seal(build: &str, body: &[u8]) -> blake3::Hash {
    blake3::Hasher::new().update(build.as_bytes()).update(body).finalize()
}

/// `link` ends the last frame that `engine` has taken.
pub(super) fn save(directory: &Utf8Path, build: &str, link: Link, engine: &Engine) {
    let Ok(state) = rkyv::to_bytes::<rancor::Error>(engine) else { return };
    let body = [&link[..], &state].concat();
    // If this fails or is torn, the next start replays the segment instead.
    if let Ok(mut file) = open_regular_with(&path(directory), File::options().write(true).create(true).truncate(true)) {
        let _ = file.write_all(seal(build, &body).as_bytes()).and_then(|()| file.write_all(&body));
    }
}

pub(super) fn load(directory: &Utf8Path, build: &str) -> Option<(Link, Engine)> {
    let bytes = read_regular(&path(directory)).ok()?;
    let (stored, body) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
    let (link, state) = (seal(build, body) == *stored).then_some(body)?.split_first_chunk()?;
    let mut aligned = rkyv::util::AlignedVec::<16>::new();
    aligned.extend_from_slice(state);
    Some((*link, rkyv::from_bytes::<Engine, rancor::Error>(&aligned).ok()?))
}
