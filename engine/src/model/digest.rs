//! Keyed digests, which let typed text be compared with logged text while neither is kept.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

/// Texts are compared on this many bytes, so that a reader may cut a long prompt short.
const COMPARED_BYTES: usize = 8 * 1024;

/// The key of all digests. It stays on the machine, so a shared recording cannot be searched for guessed prompts.
#[derive(Clone, Default)]
pub struct Secret(pub [u8; 32]);

/// The first 16 hexadecimal digits of a keyed hash.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
pub struct Digest(#[schemars(with = "String")] SmolStr);

impl Digest {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Digest {
    fn from(hex: &str) -> Self {
        Self(hex.into())
    }
}

impl Secret {
    /// Tells this key from others, and reveals nothing of it.
    pub fn name(&self) -> Digest {
        self.digest_bytes(b"key")
    }

    pub fn digest_bytes(&self, bytes: &[u8]) -> Digest {
        blake3::keyed_hash(&self.0, bytes).to_hex()[..16].into()
    }

    /// Digests a prompt. White space is ignored, since agents trim prompts and rewrite their line ends.
    pub fn digest_text(&self, text: &[u8]) -> Digest {
        let visible = text.iter().filter(|byte| !byte.is_ascii_whitespace());
        let compared: Vec<u8> = visible.take(COMPARED_BYTES).copied().collect();
        self.digest_bytes(&compared)
    }
}
