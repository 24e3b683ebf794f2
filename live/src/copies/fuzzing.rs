//! Feeding arbitrary bytes to the reader of copies. It looks for panics, hangs and paths that lead out of a home.

use std::fs::File;
use std::io::{self, Read};

use camino::Utf8Path;

use super::file::CopyFile;
use super::frames::{Position, write_frame};
use super::manifest::stays_below;
use super::unpacking::history_of;

/// Stands between one frame and the next. No UTF-8 text has this byte or the next.
const FRAME_SEPARATOR: u8 = 0xfe;
/// Stands between a label and its payload, which is compressed unless it starts with this byte again.
const PAYLOAD_SEPARATOR: u8 = 0xff;

/// Reads the bytes as a whole copy, and as the labels and payloads of sound frames. Returns whether those opened.
pub fn read_copy(directory: &Utf8Path, bytes: &[u8]) -> io::Result<bool> {
    let path = directory.join("fuzzed.copy");
    std::fs::write(&path, bytes)?;
    read_all(&path);

    let file = File::create(&path)?;
    let mut end = Position::default();
    for frame in bytes.split(|&byte| byte == FRAME_SEPARATOR) {
        let mut parts = frame.splitn(2, |&byte| byte == PAYLOAD_SEPARATOR);
        let label = parts.next().unwrap_or_default();
        let payload = match parts.next().unwrap_or_default() {
            [PAYLOAD_SEPARATOR, raw @ ..] => raw.to_vec(),
            plain => zstd::bulk::compress(plain, 1)?,
        };
        end = write_frame(&file, end, label, &payload)?.end;
    }
    Ok(read_all(&path))
}

fn read_all(path: &Utf8Path) -> bool {
    let Ok(Some(copy)) = CopyFile::open(path, None) else { return false };
    for (name, info) in copy.infos() {
        assert!(stays_below(&info.folder.join(name)));
        if let Ok(length) = copy.read(name).read_to_end(&mut Vec::new()) {
            assert_eq!(length as u64, copy.len_of(name));
        }
    }
    // An error is a right answer too.
    let _ = history_of(&copy);
    true
}
