//! The bytes of a copy: a file header, and then frames. `docs/formats.md` describes the layout.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

const MAGIC: &[u8; 8] = b"PANECOPY";
const VERSION: u32 = 1;
/// The magic, the version, and the version inverted.
const FILE_HEADER_BYTES: u64 = 16;
/// The lengths of a frame's label and of its payload, and both inverted.
const LENGTHS_BYTES: usize = 16;
const CHECKSUM_BYTES: usize = 16;
/// A label or a payload that claims to be longer is damage.
const MAX_PART_BYTES: usize = 16 << 20;

type Checksum = [u8; CHECKSUM_BYTES];

/// Why a copy cannot be used.
#[derive(Debug, thiserror::Error)]
pub(super) enum CopyError {
    #[error("it is damaged at byte {0}")]
    Damaged(u64),
    #[error("it has version {0}, and this paneward reads version {VERSION}")]
    LaterVersion(u32),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The place between two frames.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub offset: u64,
    /// That of the frame before. Each checksum covers the previous one, so frames cannot change places.
    checksum: Checksum,
}

/// Where a frame's payload is.
#[derive(Clone, Copy)]
pub(super) struct Payload {
    offset: u64,
    length: usize,
    hash: blake3::Hash,
}

pub(super) struct Frame {
    pub label: Vec<u8>,
    pub payload: Payload,
    pub end: Position,
}

impl Payload {
    pub(super) fn len(&self) -> u64 {
        self.length as u64
    }

    /// Fails if the bytes are no longer those that were checked or written.
    pub(super) fn read(&self, file: &File) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.length];
        file.read_exact_at(&mut bytes, self.offset)?;
        if blake3::hash(&bytes) != self.hash {
            return Err(io::Error::new(ErrorKind::InvalidData, CopyError::Damaged(self.offset)));
        }
        Ok(bytes)
    }
}

/// Writes a frame at `start`, and before it the file's header if this is the first.
pub(super) fn write_frame(file: &File, start: Position, label: &[u8], payload: &[u8]) -> io::Result<Frame> {
    if label.len().max(payload.len()) > MAX_PART_BYTES {
        return Err(io::Error::other("the list of its files is longer than 16 MiB, which is the limit"));
    }
    let mut bytes = Vec::new();
    if start.offset == 0 {
        bytes.extend(MAGIC);
        bytes.extend([VERSION, !VERSION].map(u32::to_le_bytes).as_flattened());
    }
    let lengths = [label.len() as u32, payload.len() as u32];
    bytes.extend([lengths, lengths.map(|length| !length)].as_flattened().iter().flat_map(|word| word.to_le_bytes()));
    bytes.extend(label);
    let found =
        Payload { offset: start.offset + bytes.len() as u64, length: payload.len(), hash: blake3::hash(payload) };
    let checksum = checksum_of(start, label, found.hash);
    bytes.extend(payload);
    bytes.extend(checksum);
    file.write_all_at(&bytes, start.offset)?;
    Ok(Frame {
        label: label.to_vec(),
        payload: found,
        end: Position { offset: start.offset + bytes.len() as u64, checksum },
    })
}

/// Reads and checks the frame at `start` in a file of `length` bytes.
///
/// `None` at the end of the file, and for a last write that a crash has left short or has ended with zeros.
pub(super) fn read_frame(file: &File, length: u64, start: Position) -> Result<Option<Frame>, CopyError> {
    let mut reader = Reader { file, length, offset: start.offset };
    match reader.read_frame(start) {
        Err(CopyError::Damaged(_)) if reader.is_at_zeros_to_end()? => Ok(None),
        result => result,
    }
}

/// The first value that `pick` makes of a label. The frames are not checked.
pub(super) fn find_in_labels<T>(file: &File, pick: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
    let mut reader = Reader { file, length: file.metadata().ok()?.len(), offset: 0 };
    reader.take(FILE_HEADER_BYTES as usize).ok()??;
    loop {
        let [label_length, payload_length, ..] = words(&reader.take(LENGTHS_BYTES).ok()??);
        if label_length == 0 || label_length as usize > MAX_PART_BYTES {
            return None;
        }
        if let Some(found) = pick(&reader.take(label_length as usize).ok()??) {
            return Some(found);
        }
        reader.offset = reader.length.min(reader.offset + u64::from(payload_length) + CHECKSUM_BYTES as u64);
    }
}

fn checksum_of(previous: Position, label: &[u8], payload_hash: blake3::Hash) -> Checksum {
    let mut checksum = Checksum::default();
    let mut hasher = blake3::Hasher::new();
    hasher.update(&previous.checksum).update(payload_hash.as_bytes()).update(label);
    hasher.finalize_xof().fill(&mut checksum);
    checksum
}

struct Reader<'a> {
    file: &'a File,
    length: u64,
    offset: u64,
}

impl Reader<'_> {
    fn read_frame(&mut self, start: Position) -> Result<Option<Frame>, CopyError> {
        let damage = CopyError::Damaged(start.offset);
        if start.offset == 0 {
            let Some(header) = self.take(FILE_HEADER_BYTES as usize)? else { return Ok(None) };
            match words(&header)[2..] {
                [version, inverted] if !header.starts_with(MAGIC) || inverted != !version => return Err(damage),
                [version, _] if version != VERSION => return Err(CopyError::LaterVersion(version)),
                _ => {}
            }
        }
        let Some(lengths) = self.take(LENGTHS_BYTES)? else { return Ok(None) };
        let [label_length, payload_length, label_inverted, payload_inverted] = words(&lengths);
        if [label_inverted, payload_inverted] != [!label_length, !payload_length]
            || label_length.max(payload_length) as usize > MAX_PART_BYTES
        {
            return Err(damage);
        }
        let Some(label) = self.take(label_length as usize)? else { return Ok(None) };
        let offset = self.offset;
        let Some(bytes) = self.take(payload_length as usize)? else { return Ok(None) };
        let Some(stored_checksum) = self.take(CHECKSUM_BYTES)? else { return Ok(None) };

        let payload = Payload { offset, length: bytes.len(), hash: blake3::hash(&bytes) };
        let checksum = checksum_of(start, &label, payload.hash);
        if stored_checksum != checksum {
            return Err(damage);
        }
        Ok(Some(Frame { label, payload, end: Position { offset: self.offset, checksum } }))
    }

    /// `None` if the file ends first.
    fn take(&mut self, length: usize) -> io::Result<Option<Vec<u8>>> {
        if length as u64 > self.length - self.offset {
            return Ok(None);
        }
        let mut bytes = vec![0; length];
        self.file.read_exact_at(&mut bytes, self.offset)?;
        self.offset += length as u64;
        Ok(Some(bytes))
    }

    /// Whether the last byte that was taken is zero, and so is the rest of the file.
    fn is_at_zeros_to_end(&mut self) -> io::Result<bool> {
        self.offset = self.offset.saturating_sub(1);
        while self.offset < self.length {
            let wanted = (self.length - self.offset).min(1 << 16) as usize;
            if self.take(wanted)?.is_some_and(|bytes| bytes.iter().any(|&byte| byte != 0)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The first four little-endian words.
fn words(bytes: &[u8]) -> [u32; 4] {
    let (chunks, _) = bytes.as_chunks();
    std::array::from_fn(|index| u32::from_le_bytes(chunks[index]))
}
