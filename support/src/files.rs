//! Opening a file without waiting on it, and writing one so that a crash leaves the old one or the new one.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};

use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::OFlags;
use tempfile::NamedTempFile;

/// Metadata and registry files are a few hundred bytes.
const MAX_SMALL_FILE_BYTES: u64 = 1 << 20;

/// Opens a regular file for reading. A FIFO or a device, which could block or never end, is refused.
pub fn open_regular(path: &Utf8Path) -> io::Result<File> {
    open_regular_with(path, File::options().read(true))
}

pub fn open_regular_with(path: &Utf8Path, options: &mut OpenOptions) -> io::Result<File> {
    // Merely opening a FIFO would wake its writer, so the path is checked as well as the open file.
    refuse_special_file(path)?;
    // The flag has no effect on a regular file.
    let file = options.custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(path)?;
    check_is_regular(&file.metadata()?)?;
    Ok(file)
}

pub fn read_regular(path: &Utf8Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_regular(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// `None` if the file cannot be read, or is larger than 1 MiB.
pub fn read_small(path: &Utf8Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let length = open_regular(path).ok()?.take(MAX_SMALL_FILE_BYTES + 1).read_to_end(&mut bytes).ok()?;
    (length as u64 <= MAX_SMALL_FILE_BYTES).then_some(bytes)
}

/// The paths in a folder. There are none if it cannot be listed.
pub fn entries(folder: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> + use<> {
    folder.read_dir_utf8().into_iter().flatten().flatten().map(|entry| entry.into_path())
}

/// For a path that a library is about to open. One that does not exist passes.
pub fn refuse_special_file(path: &Utf8Path) -> io::Result<()> {
    match path.metadata() {
        Ok(metadata) => check_is_regular(&metadata),
        Err(_) => Ok(()),
    }
}

fn check_is_regular(metadata: &std::fs::Metadata) -> io::Result<()> {
    if metadata.is_file() {
        Ok(())
    } else if metadata.is_dir() {
        Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a directory"))
    } else {
        Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"))
    }
}

/// Like [`open_regular`], but also takes `/dev/null`, and a pipe or terminal that this process was handed:
/// `/dev/stdin`, or a shell's process substitution.
pub fn open_input(path: &Utf8Path) -> io::Result<File> {
    let metadata = path.metadata()?;
    let is_device = metadata.file_type().is_char_device();
    let is_null = is_device && std::fs::metadata("/dev/null").is_ok_and(|null| null.rdev() == metadata.rdev());
    let is_inherited = ["/dev/stdin", "/dev/fd", "/proc/self/fd"].iter().any(|prefix| path.starts_with(prefix));
    let is_typed = is_device && path == "/dev/stdin" && io::stdin().is_terminal();
    if is_null || is_typed || is_inherited && metadata.file_type().is_fifo() {
        File::open(path)
    } else {
        open_regular(path)
    }
}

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
