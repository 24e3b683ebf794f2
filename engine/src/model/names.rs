//! The names of things: panes, holders, sessions and paths.

use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::AgentKind;

/// Defines a string type that is cloned without allocating, since names are cloned at every step.
///
/// It is stored as a plain string. It is not `transparent`, so that anonymizing can tell it by its type's name.
macro_rules! text_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
        #[derive(schemars::JsonSchema)]
        #[rkyv(derive(PartialEq, Eq, PartialOrd, Ord))]
        pub struct $name(#[schemars(with = "String")] SmolStr);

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

text_type!(
    /// The name by which the user knows a pane.
    PaneName
);
text_type!(
    /// One run of the process that holds a pane's terminal. A restored pane has a new id.
    HolderId
);
text_type!(
    /// An agent's id for a session.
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
        let is_safe = text.len() <= Self::MAX_BYTES
            && text.starts_with(|first: char| first.is_ascii_alphanumeric())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        if is_safe { Some(text.into()) } else { None }
    }

    /// Accepts only a UUID in its usual spelling.
    pub fn parse_uuid(text: &str) -> Option<Self> {
        let is_uuid = text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
            && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
        if is_uuid { Some(text.into()) } else { None }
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

/// The folder or database in which an agent keeps the sessions of one working directory.
/// A new session there could belong to any of the panes that share the folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[derive(schemars::JsonSchema)]
#[rkyv(derive(PartialEq, Eq, PartialOrd, Ord))]
pub struct SessionFolder {
    pub agent: AgentKind,
    /// The agent's own directory, or its database.
    pub home: Location,
    /// The same as `home` for a database.
    pub folder: Location,
}
