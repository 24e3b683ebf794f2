//! The name of each agent that can run in a pane.

use std::borrow::Cow;
use std::{fmt, str::FromStr};

use serde::de::{self, EnumAccess, VariantAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::with_agent_list;

/// The journal stores a kind by its position. This one leaves room for the list of agents to grow.
const CUSTOM_POSITION: u32 = 127;

macro_rules! define_agent_kind {
    (in_panes { $($variant:ident = $name:literal in $folder:ident,)+ } write_only $others:tt) => {
        /// What runs in a pane: an agent, or a shell with no agent in it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
        #[rkyv(derive(PartialEq, Eq, PartialOrd, Ord))]
        pub enum AgentKind {
            Shell,
            $($variant,)+
            /// An agent that is known only from the user's settings.
            Custom(CustomName),
        }

        impl AgentKind {
            /// Every built-in agent, and then the shell.
            pub const ALL: [Self; [$($name),+].len() + 1] = [$(Self::$variant,)+ Self::Shell];
            const BY_POSITION: [Self; Self::ALL.len()] = [Self::Shell, $(Self::$variant,)+];

            /// The name used in JSON and on the command line. For a built-in agent it is also that of its program.
            pub fn name(&self) -> &str {
                match self {
                    Self::Shell => "shell",
                    $(Self::$variant => $name,)+
                    Self::Custom(name) => name.as_str(),
                }
            }
        }
    };
}

with_agent_list!(define_agent_kind);

impl AgentKind {
    /// The built-in agent of this name, or else a custom one. `None` if no agent can have the name.
    pub fn named(name: &str) -> Option<Self> {
        Self::built_in(name).or_else(|| Some(Self::Custom(CustomName::parse(name)?)))
    }

    fn built_in(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    pub fn is_custom(self) -> bool {
        matches!(self, Self::Custom(_))
    }
}

/// A name that is safe in a path and on a terminal. It is held in place, padded with zeros, so that a kind is `Copy`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[rkyv(derive(PartialEq, Eq, PartialOrd, Ord))]
pub struct CustomName([u8; 15]);

impl CustomName {
    /// What [`Self::parse`] accepts, in words.
    pub const RULE: &str = "a name of at most 15 lower-case letters, digits, - or _, that starts with a letter";

    fn parse(text: &str) -> Option<Self> {
        let is_safe = text.starts_with(|first: char| first.is_ascii_lowercase())
            && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_".contains(&byte));
        let mut name = Self(Default::default());
        name.0.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
        is_safe.then_some(name)
    }

    fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default().trim_end_matches('\0')
    }
}

impl fmt::Debug for CustomName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Display for AgentKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Reads the name of a built-in agent.
impl FromStr for AgentKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::built_in(name)
            .ok_or_else(|| format!("the agents are {}", Self::ALL.each_ref().map(Self::name).join(", ")))
    }
}

/// JSON has the name, and the journal has the position.
impl Serialize for AgentKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return serializer.serialize_str(self.name());
        }
        match (0..).zip(Self::BY_POSITION).find(|(_position, kind)| kind == self) {
            Some((position, _kind)) => serializer.serialize_unit_variant("AgentKind", position, ""),
            None => serializer.serialize_newtype_variant("AgentKind", CUSTOM_POSITION, "", self.name()),
        }
    }
}

impl<'de> Deserialize<'de> for AgentKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_str(KindVisitor)
        } else {
            deserializer.deserialize_enum("AgentKind", &[], KindVisitor)
        }
    }
}

struct KindVisitor;

impl<'de> Visitor<'de> for KindVisitor {
    type Value = AgentKind;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an agent's name")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<AgentKind, E> {
        AgentKind::named(name).ok_or_else(|| E::invalid_value(de::Unexpected::Str(name), &self))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, data: A) -> Result<AgentKind, A::Error> {
        let (position, variant): (u32, _) = data.variant()?;
        let kind = if position == CUSTOM_POSITION {
            CustomName::parse(&variant.newtype_variant::<String>()?).map(AgentKind::Custom)
        } else {
            variant.unit_variant()?;
            AgentKind::BY_POSITION.get(position as usize).copied()
        };
        kind.ok_or_else(|| de::Error::custom("an unknown agent"))
    }
}

impl schemars::JsonSchema for AgentKind {
    fn schema_name() -> Cow<'static, str> {
        "AgentKind".into()
    }

    fn json_schema(_generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "description": "What runs in a pane: a built-in agent, one from the settings, or a shell with no agent in it.",
            "anyOf": [
                {"type": "string", "enum": Self::BY_POSITION},
                {"type": "string", "pattern": "^[a-z][a-z0-9_-]{0,14}$"},
            ],
        })
    }
}
