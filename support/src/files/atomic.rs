//! Replacing a file so that a crash or a full disk leaves either the old file or the new one.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::NamedTempFile;

/// A file, readable by its owner alone, that takes its name only when it is committed.
///
/// The temporary file is removed on every failure, so a caller that retries on a full disk leaves nothing behind.
/// The `atomic-write-file` crate keeps its temporary file when the sync or the rename fails.
pub struct AtomicFile {
    path: Utf8PathBuf,
    temporary: BufWriter<NamedTempFile>,
}

impl AtomicFile {
    pub fn new(path: &Utf8Path) -> io::Result<Self> {
        let directory = directory_of(path);
        match NamedTempFile::new_in(directory) {
            Ok(temporary) => Ok(Self { path: path.to_owned(), temporary: BufWriter::new(temporary) }),
            // tempfile's own message names the temporary file, which means nothing to the user.
            Err(error) => {
                directory.metadata()?;
                Err(error.kind().into())
            }
        }
    }

    /// Sets the file's modification time. Call this after the last write, which would set it again.
    pub fn set_modified(&mut self, time: SystemTime) -> io::Result<()> {
        self.temporary.flush()?;
        self.temporary.get_ref().as_file().set_modified(time)
    }

    /// Syncs the file, gives it its name and syncs its directory. Returns the file, still open for writing.
    pub fn commit(self) -> io::Result<File> {
        let temporary = self.temporary.into_inner()?;
        temporary.as_file().sync_data()?;
        let file = temporary.persist(&self.path)?;
        File::open(directory_of(&self.path))?.sync_all()?;
        Ok(file)
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.temporary.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.temporary.flush()
    }
}

/// Writes a whole [`AtomicFile`], and returns it still open.
pub fn write_atomically(path: &Utf8Path, bytes: &[u8]) -> io::Result<File> {
    let mut file = AtomicFile::new(path)?;
    file.write_all(bytes)?;
    file.commit()
}

fn directory_of(path: &Utf8Path) -> &Utf8Path {
    match path.parent() {
        Some(parent) if !parent.as_str().is_empty() => parent,
        _ => Utf8Path::new("."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_commit_leaves_no_temporary_file() {
        let temporary = tempfile::tempdir().unwrap();
        let directory = Utf8Path::from_path(temporary.path()).unwrap();
        let occupied = directory.join("occupied");
        std::fs::create_dir(&occupied).unwrap();

        assert_eq!(write_atomically(&occupied, b"new").unwrap_err().kind(), io::ErrorKind::IsADirectory);
        assert_eq!(crate::files::entries(directory).collect::<Vec<_>>(), [occupied]);
    }
}
