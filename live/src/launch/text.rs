//! Storing bytes as text. Arguments, variables and paths may be any bytes, while a launch record is JSON.
//!
//! The encoding is STFU-8, which leaves ordinary text as it is and escapes the rest with backslashes.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;

pub(crate) fn encode(bytes: impl AsRef<OsStr>) -> String {
    stfu8::encode_u8(bytes.as_ref().as_encoded_bytes())
}

/// `None` if the text was not made by [`encode`].
pub(crate) fn decode(text: &str) -> Option<OsString> {
    stfu8::decode_u8(text).ok().map(OsString::from_vec)
}
