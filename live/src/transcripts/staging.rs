//! Replacing a file so that a kill or a full disk at any point leaves the old one or the new one.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::Time;
use paneward_engine::formats::transcript::Piece;
use paneward_support::files::open_regular;

use crate::stores::{self, CHUNK_BYTES, files};

/// Changes whenever a file is written to or replaced.
#[derive(PartialEq)]
pub(super) struct FileVersion(u64, u64, i64, i64);

impl FileVersion {
    pub(super) fn of(path: &Utf8Path) -> io::Result<Self> {
        path.metadata().map(|file| Self(file.ino(), file.len(), file.mtime(), file.mtime_nsec()))
    }
}

pub(super) fn digest(path: &Utf8Path) -> io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(open_regular(path)?)?.finalize().to_string())
}

/// Writes the file that these pieces make of `source`.
pub(super) fn render(source: &Utf8Path, pieces: &[Piece], out: &mut dyn Write) -> io::Result<()> {
    let mut file = open_regular(source)?;
    if files::is_compressed(source) {
        file = tempfile::tempfile()?;
        io::copy(&mut stores::open(source)?, &mut file)?;
    }
    let mut out = BufWriter::with_capacity(CHUNK_BYTES, out);
    for piece in pieces {
        match piece {
            Piece::Keep(range) => {
                file.seek(SeekFrom::Start(range.start))?;
                io::copy(&mut (&file).take(range.end - range.start), &mut out)?;
            }
            Piece::New(bytes) => out.write_all(bytes)?,
            Piece::Spaces(count) => drop(io::copy(&mut io::repeat(b' ').take(*count), &mut out)?),
        }
    }
    out.flush()
}

/// A synced file beside its target, with the target's mode and owner. It is removed unless it is put in place.
pub(super) struct Staged(pub Utf8PathBuf);

impl Staged {
    /// Its name is fixed, so the next run clears away what a killed one left.
    pub(super) fn write(
        path: Utf8PathBuf,
        like: &Metadata,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<Self> {
        let _ = fs::remove_file(&path);
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
        let staged = Self(path);
        fill(&mut file)?;
        fchown(&file, Some(like.uid()), Some(like.gid()))?;
        file.set_permissions(like.permissions())?;
        file.sync_all().map(|()| staged)
    }

    pub(super) fn from_pieces(target: &Utf8Path, source: &Utf8Path, pieces: &[Piece]) -> io::Result<Self> {
        Self::write(format!("{target}.paneward-new").into(), &target.metadata()?, |file| {
            if !files::is_compressed(target) {
                return render(source, pieces, file);
            }
            let mut encoder = zstd::Encoder::new(file, 0)?;
            render(source, pieces, &mut encoder)?;
            encoder.finish().map(drop)
        })
    }

    pub(super) fn copy_of(source: &Utf8Path, target: &Utf8Path) -> io::Result<Self> {
        let like = target.metadata().or_else(|_| source.metadata())?;
        Self::write(format!("{target}.paneward-old").into(), &like, |file| {
            io::copy(&mut open_regular(source)?, file).map(drop)
        })
    }

    pub(super) fn replace(self, target: &Utf8Path) -> io::Result<()> {
        fs::rename(&self.0, target)?;
        sync_directory(target)
    }

    /// Names it `<stem>.bak-pre-<action>-<stamp>`. Where that name is taken, the stamp moves on.
    pub(super) fn keep_as_backup(self, stem: &str, action: &str, now: Time) -> io::Result<Utf8PathBuf> {
        let mut at = now;
        loop {
            let stamp: String = at.to_string().chars().filter(char::is_ascii_digit).take(14).collect();
            let backup = Utf8PathBuf::from(format!("{stem}.bak-pre-{action}-{stamp}"));
            match fs::hard_link(&self.0, &backup) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => at = at + 1000,
                linked => return linked.and_then(|()| sync_directory(&backup)).map(|()| backup),
            }
        }
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        // It is gone already if it was put in place.
        let _ = fs::remove_file(&self.0);
    }
}

fn sync_directory(of: &Utf8Path) -> io::Result<()> {
    File::open(of.parent().unwrap_or(of))?.sync_all()
}
