//! Writing a file so that a crash leaves the old one or the new one.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::NamedTempFile;

/// A file, readable by its owner alone, that takes its name only when committed.
pub struct Draft {
    path: Utf8PathBuf,
    file: BufWriter<NamedTempFile>,
}

fn directory_of(path: &Utf8Path) -> &Utf8Path {
    path.parent().filter(|parent| !parent.as_str().is_empty()).unwrap_or(Utf8Path::new("."))
}

impl Draft {
    pub fn new(path: &Utf8Path) -> io::Result<Self> {
        // tempfile's own message names the temporary file, which means nothing to the user.
        let file = NamedTempFile::new_in(directory_of(path))
            .map_err(|error| directory_of(path).metadata().err().unwrap_or(error.kind().into()))?;
        Ok(Self { path: path.to_owned(), file: BufWriter::new(file) })
    }

    pub fn commit(self) -> io::Result<File> {
        let file = self.file.into_inner()?;
        file.as_file().sync_data()?;
        let file = file.persist(&self.path)?;
        File::open(directory_of(&self.path))?.sync_all()?;
        Ok(file)
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

pub fn write_atomically(path: &Utf8Path, bytes: &[u8]) -> io::Result<File> {
    let mut draft = Draft::new(path)?;
    draft.write_all(bytes)?;
    draft.commit()
}
