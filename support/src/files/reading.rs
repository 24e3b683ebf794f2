//! Opening and reading files whose paths come from outside, where a FIFO or a device could block or never end.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, IsTerminal, Read};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};

use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::OFlags;

/// The limit of [`read_small`]. Metadata and registry files are a few hundred bytes.
const MAX_SMALL_FILE_BYTES: u64 = 1 << 20;

/// Opens a file for reading, and refuses anything but a regular file.
pub fn open_regular(path: &Utf8Path) -> io::Result<File> {
    open_regular_with(path, File::options().read(true))
}

/// Opens a file with these options, and refuses anything but a regular file.
pub fn open_regular_with(path: &Utf8Path, options: &mut OpenOptions) -> io::Result<File> {
    // Merely opening a FIFO would wake its writer, so the path is checked as well as the open file.
    refuse_special_file(path)?;
    // NONBLOCK guards against a FIFO that has just taken the file's place. It has no effect on a regular file.
    let file = options.custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(path)?;
    check_is_regular(&file.metadata()?)?;
    Ok(file)
}

pub fn read_regular(path: &Utf8Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_regular(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a file of at most 1 MiB, for a caller that treats a missing, unreadable or larger file alike.
pub fn read_small(path: &Utf8Path) -> Option<Vec<u8>> {
    let file = open_regular(path).ok()?;
    let mut bytes = Vec::new();
    file.take(MAX_SMALL_FILE_BYTES + 1).read_to_end(&mut bytes).ok()?;
    if bytes.len() as u64 > MAX_SMALL_FILE_BYTES {
        return None;
    }
    Some(bytes)
}

/// The paths in a folder that can be listed and are UTF-8.
///
/// A folder that cannot be listed looks empty, so the result never proves that a file is absent.
pub fn entries(folder: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> + use<> {
    let listing = folder.read_dir_utf8().into_iter().flatten();
    listing.filter_map(Result::ok).map(|entry| entry.into_path())
}

/// Fails if the path names something other than a regular file. Call this before a library opens the path.
pub fn refuse_special_file(path: &Utf8Path) -> io::Result<()> {
    match path.metadata() {
        Ok(metadata) => check_is_regular(&metadata),
        // The open that follows either creates the file or reports the same error.
        Err(_) => Ok(()),
    }
}

fn check_is_regular(metadata: &Metadata) -> io::Result<()> {
    if metadata.is_file() {
        Ok(())
    } else if metadata.is_dir() {
        Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a directory"))
    } else {
        Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"))
    }
}

/// Opens a file that the user has named as input.
///
/// Besides a regular file, this accepts `/dev/null` and a pipe or terminal that this process was handed:
/// `/dev/stdin`, or a shell's process substitution.
pub fn open_input(path: &Utf8Path) -> io::Result<File> {
    let metadata = path.metadata()?;
    let is_stdin = path == "/dev/stdin";
    let is_allowed_special_file = if metadata.file_type().is_char_device() {
        is_null_device(&metadata) || (is_stdin && io::stdin().is_terminal())
    } else if metadata.file_type().is_fifo() {
        is_stdin || names_own_descriptor(path)
    } else {
        false
    };
    if is_allowed_special_file { File::open(path) } else { open_regular(path) }
}

fn is_null_device(device: &Metadata) -> bool {
    fs::metadata("/dev/null").is_ok_and(|null| null.rdev() == device.rdev())
}

/// Whether the path is in `/dev/fd`, under any name that the system has for that directory. Shells differ in which
/// name they use for a process substitution.
fn names_own_descriptor(path: &Utf8Path) -> bool {
    let Some(directory) = path.parent() else { return false };
    match (fs::canonicalize(directory), fs::canonicalize("/dev/fd")) {
        (Ok(directory), Ok(own_descriptors)) => directory == own_descriptors,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    use super::*;

    #[test]
    fn an_inherited_pipe_is_read_under_each_name_of_the_descriptor_directory() {
        let temporary = tempfile::tempdir().unwrap();
        let link = temporary.path().join("descriptors");
        std::os::unix::fs::symlink("/dev/fd", &link).unwrap();

        for directory in ["/dev/fd".into(), fs::canonicalize("/dev/fd").unwrap(), link] {
            let (reader, mut writer) = io::pipe().unwrap();
            writer.write_all(b"x").unwrap();
            let path = Utf8PathBuf::try_from(directory.join(reader.as_raw_fd().to_string())).unwrap();
            let mut byte = [0];
            open_input(&path).unwrap().read_exact(&mut byte).unwrap();
            assert_eq!(&byte, b"x");
        }
    }

    #[test]
    fn a_named_pipe_is_refused() {
        let temporary = tempfile::tempdir().unwrap();
        let path = Utf8PathBuf::try_from(temporary.path().join("fifo")).unwrap();
        assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
        assert_eq!(open_input(&path).unwrap_err().kind(), io::ErrorKind::InvalidInput);
    }
}
