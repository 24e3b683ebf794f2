//! The names of things: panes, holders, conversations and paths.

use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::AgentKind;

/// Names are copied at every step, so a copy allocates nothing.
macro_rules! text_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
        #[rkyv(derive(PartialEq, Eq, PartialOrd, Ord))]
        #[serde(transparent)]
        pub struct $name(SmolStr);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

text_type!(PaneName);
text_type!(
    /// One run of one holder. A pane that comes back has a new one.
    HolderId
);
text_type!(
    /// An agent's id for a conversation.
    SessionId
);
text_type!(
    /// A UTF-8 path in a form that every stored format can hold.
    Location
);

impl PaneName {
    pub const MAX_CHARS: usize = 64;

    pub(crate) fn is_valid(&self) -> bool {
        (1..=Self::MAX_CHARS).contains(&self.0.chars().count())
            && self.0.trim() == self.0
            && !self.0.starts_with('-')
            && !self.0.contains(char::is_control)
    }
}

impl SessionId {
    const MAX_BYTES: usize = 128;

    /// Accepts only what is safe as a file name and as a command's argument.
    pub fn parse(text: &str) -> Option<Self> {
        let safe = text.len() <= Self::MAX_BYTES
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
        safe.then(|| text.into())
    }

    pub fn parse_uuid(text: &str) -> Option<Self> {
        let shaped = text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
            && text.bytes().all(|b| b == b'-' || b.is_ascii_hexdigit());
        shaped.then(|| text.into())
    }
}

impl Location {
    pub fn path(&self) -> &Utf8Path {
        Utf8Path::new(self.as_str())
    }
}

impl From<Utf8PathBuf> for Location {
    fn from(path: Utf8PathBuf) -> Self {
        Self(path.as_str().into())
    }
}

/// The folder or database in which an agent keeps the conversations of one working directory.
/// Panes that share a place compete for its conversations.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[rkyv(derive(PartialEq, Eq, PartialOrd, Ord))]
pub struct Place {
    pub agent: AgentKind,
    pub home: Location,
    pub folder: Location,
}
