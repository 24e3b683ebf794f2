//! Arguments, variables and paths are bytes, and a launch record is JSON. STFU-8 holds any bytes as text.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;

pub(crate) fn encode(bytes: impl AsRef<OsStr>) -> String {
    stfu8::encode_u8(bytes.as_ref().as_encoded_bytes())
}

/// `None` if the text was not made by [`encode`].
pub(crate) fn decode(text: &str) -> Option<OsString> {
    stfu8::decode_u8(text).ok().map(OsString::from_vec)
}
