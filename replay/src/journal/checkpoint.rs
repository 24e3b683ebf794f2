//! A copy of the engine's state in rkyv, which spares a starting daemon the replay of the last segment.
//!
//! The checkpoint is only a cache. If it is missing, torn or from another build, the segment is replayed instead.

use std::fs::File;
use std::io::{self, Write};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::Engine;
use paneward_support::files::{open_regular_with, read_regular};
use rkyv::rancor;

use super::codec::Link;

pub(super) struct Checkpoint {
    /// The link of the last frame that `engine` has taken.
    pub link: Link,
    pub engine: Engine,
}

fn path(directory: &Utf8Path) -> Utf8PathBuf {
    directory.join("checkpoint")
}

/// The checksum covers the build too, because rkyv's layout may differ between builds.
fn checksum(build: &str, body: &[u8]) -> blake3::Hash {
    blake3::Hasher::new().update(build.as_bytes()).update(body).finalize()
}

/// `link` ends the last frame that `engine` has taken.
pub(super) fn save(directory: &Utf8Path, build: &str, link: Link, engine: &Engine) -> io::Result<()> {
    let state = rkyv::to_bytes::<rancor::Error>(engine).map_err(io::Error::other)?;
    let body = [&link[..], &state].concat();
    let mut file = open_regular_with(&path(directory), File::options().write(true).create(true).truncate(true))?;
    file.write_all(checksum(build, &body).as_bytes())?;
    file.write_all(&body)
}

/// `None` if there is no checkpoint that this build can use, whatever the reason.
pub(super) fn load(directory: &Utf8Path, build: &str) -> Option<Checkpoint> {
    let bytes = read_regular(&path(directory)).ok()?;
    let (stored_checksum, body) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
    if checksum(build, body) != *stored_checksum {
        return None;
    }
    let (link, state) = body.split_first_chunk()?;
    let mut aligned = rkyv::util::AlignedVec::<16>::new();
    aligned.extend_from_slice(state);
    let engine = rkyv::from_bytes::<Engine, rancor::Error>(&aligned).ok()?;
    Some(Checkpoint { link: *link, engine })
}
