//! Replacing a file so that a kill or a full disk at any point leaves the old one or the new one.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::Time;
use paneward_engine::formats::transcript::Piece;
use paneward_support::files::open_regular;

use crate::Error;
use crate::stores::{self, CHUNK_BYTES, files};

pub(super) fn cannot_change(path: &Utf8Path) -> impl FnOnce(io::Error) -> Error {
    Error::io(format!("change {path}, which is as it was"))
}

pub(super) fn cannot_change_rows(path: &Utf8Path) -> impl FnOnce(rusqlite::Error) -> Error {
    move |cause| cannot_change(path)(io::Error::other(cause))
}

/// Changes whenever a file is written to or replaced.
#[derive(PartialEq)]
pub(crate) struct FileVersion {
    inode: u64,
    length: u64,
    modified_seconds: i64,
    modified_nanoseconds: i64,
}

impl FileVersion {
    pub(crate) fn of(path: &Utf8Path) -> io::Result<Self> {
        let metadata = path.metadata()?;
        Ok(Self {
            inode: metadata.ino(),
            length: metadata.len(),
            modified_seconds: metadata.mtime(),
            modified_nanoseconds: metadata.mtime_nsec(),
        })
    }

    /// A file that cannot be examined counts as changed.
    pub(super) fn is_current(&self, path: &Utf8Path) -> bool {
        Self::of(path).is_ok_and(|present| present == *self)
    }
}

/// The BLAKE3 digest of a file.
pub(super) fn digest(path: &Utf8Path) -> io::Result<String> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(open_regular(path)?)?;
    Ok(hasher.finalize().to_string())
}

/// Writes the file that these pieces make of `source`. The pieces refer to a compressed source's plain bytes.
pub(super) fn write_pieces(source: &Utf8Path, pieces: &[Piece], out: &mut dyn Write) -> io::Result<()> {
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
            Piece::Spaces(count) => {
                io::copy(&mut io::repeat(b' ').take(*count), &mut out)?;
            }
        }
    }
    out.flush()
}

/// A synced file beside its target, with the target's mode and owner. It is removed unless it is put in place.
///
/// Its name is fixed, so the next run clears away what a killed one has left.
pub(super) struct StagedFile {
    path: Utf8PathBuf,
}

impl StagedFile {
    /// Creates the file, lets `fill` write it, and gives it the mode and owner of `template`, if there is one.
    pub(super) fn write(
        path: Utf8PathBuf,
        template: Option<&Metadata>,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<Self> {
        // Usually nothing is there. If something is and stays, the exclusive open fails.
        let _ = fs::remove_file(&path);
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
        let staged = Self { path };
        fill(&mut file)?;
        if let Some(template) = template {
            fchown(&file, Some(template.uid()), Some(template.gid()))?;
            file.set_permissions(template.permissions())?;
        }
        file.sync_all()?;
        Ok(staged)
    }

    /// Stages these pieces of `source` beside `target`, compressed if the target is.
    pub(super) fn from_pieces(target: &Utf8Path, source: &Utf8Path, pieces: &[Piece]) -> io::Result<Self> {
        Self::filled(target, |out| write_pieces(source, pieces, out))
    }

    /// Stages what `fill` writes beside `target`, compressed if the target is. The target need not exist.
    pub(super) fn filled(target: &Utf8Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Self> {
        Self::write(format!("{target}.paneward-new").into(), target.metadata().ok().as_ref(), |file| {
            if !files::is_compressed(target) {
                return fill(file);
            }
            let mut encoder = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            fill(&mut encoder)?;
            encoder.finish()?;
            Ok(())
        })
    }

    /// Stages a copy of `source` beside `target`. If the target is gone, the copy has the source's mode and owner.
    pub(super) fn copy_of(source: &Utf8Path, target: &Utf8Path) -> io::Result<Self> {
        let template = target.metadata().or_else(|_| source.metadata())?;
        Self::write(format!("{target}.paneward-old").into(), Some(&template), |file| {
            io::copy(&mut open_regular(source)?, file)?;
            Ok(())
        })
    }

    /// A file that is there already, and is to be moved.
    pub(super) fn existing(path: &Utf8Path) -> io::Result<Self> {
        let staged = Self { path: format!("{path}.paneward-old").into() };
        // Usually nothing is there. If something is and stays, the link fails.
        let _ = fs::remove_file(&staged.path);
        fs::hard_link(path, &staged.path)?;
        Ok(staged)
    }

    pub(super) fn path(&self) -> &Utf8Path {
        &self.path
    }

    /// Puts the file in the target's place.
    pub(super) fn replace(self, target: &Utf8Path) -> io::Result<()> {
        fs::rename(&self.path, target)?;
        sync_directory_of(target)
    }

    /// Names the file `<stem>.bak-pre-<action>-<time>`. If that name is taken, the next second is tried.
    pub(super) fn keep_as_backup(self, stem: &str, action: &str, now: Time) -> io::Result<Utf8PathBuf> {
        let mut time = now;
        loop {
            let digits: String = time.to_string().chars().filter(char::is_ascii_digit).collect();
            let seconds: String = digits.chars().take("YYYYMMDDhhmmss".len()).collect();
            let backup = Utf8PathBuf::from(format!("{stem}.bak-pre-{action}-{seconds}"));
            // Unlike a rename, a link never replaces an earlier backup.
            match fs::hard_link(&self.path, &backup) {
                Ok(()) => {
                    sync_directory_of(&backup)?;
                    return Ok(backup);
                }
                Err(error) if error.kind() == ErrorKind::AlreadyExists => time = time + 1000,
                Err(error) => return Err(error),
            }
        }
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        // The file is gone already if it was put in place, and the next run removes one that stays.
        let _ = fs::remove_file(&self.path);
    }
}

pub(super) fn sync_directory_of(path: &Utf8Path) -> io::Result<()> {
    File::open(path.parent().unwrap_or(path))?.sync_all()
}
