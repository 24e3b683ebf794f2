//! `config.toml`.

use camino::Utf8PathBuf;
use paneward_engine::agents::custom::Definition;
use paneward_engine::{DecisionKind, Millis, parse_span};
use serde::{Deserialize, Deserializer, de};

use super::copies::Copies;
use super::files::{home, read_or_empty};
use crate::Error;

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum AlertKind {
    #[serde(rename = "turn.ended")]
    TurnEnded,
    #[serde(rename = "turn.blocked")]
    TurnBlocked,
    #[serde(rename = "signal.lost")]
    SignalLost,
    #[serde(rename = "write.conflict")]
    WriteConflict,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(deserialize_with = "super::agents::definitions")]
    pub agents: Vec<Definition>,
    pub alerts: Alerts,
    pub panes: Panes,
    pub park: Park,
    pub copies: Copies,
    pub restore: Restore,
    pub search: Search,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    /// Whether an index is kept.
    pub index: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self { index: true }
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Panes {
    /// How many rows a holder keeps of those that have scrolled off its screen.
    #[serde(deserialize_with = "scrollback_rows")]
    pub scrollback: usize,
}

impl Default for Panes {
    fn default() -> Self {
        Self { scrollback: 10_000 }
    }
}

fn scrollback_rows<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    match usize::deserialize(deserializer)? {
        rows @ ..=200_000 => Ok(rows),
        _ => Err(de::Error::invalid_value(de::Unexpected::Other("number"), &"at most 200000")),
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Park {
    /// A pane that has been idle for this long is parked.
    #[serde(deserialize_with = "positive_span")]
    pub after: Option<Millis>,
}

fn positive_span<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Millis>, D::Error> {
    match parse_span(&String::deserialize(deserializer)?) {
        Some(span @ 1..) => Ok(Some(span)),
        _ => {
            Err(de::Error::invalid_value(de::Unexpected::Other("text"), &"a length of time such as \"30m\" or \"2h\""))
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Restore {
    /// Further variables whose values are stored.
    pub keep_env: Vec<String>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
    /// The kinds of decision that cause an alert.
    on: Vec<AlertKind>,
    /// If this is not set, the bell rings only for a pane that needs the user.
    bell: Option<bool>,
    pub desktop: bool,
    pub tmux: bool,
    /// A program and its arguments.
    pub command: Vec<String>,
    /// No alert fires for a pane that the user is looking at.
    pub skip_focused: bool,
    /// Alerts within this long of a first one are announced together.
    pub merge_ms: u16,
}

impl Default for Alerts {
    fn default() -> Self {
        let on = vec![AlertKind::TurnEnded, AlertKind::TurnBlocked, AlertKind::SignalLost, AlertKind::WriteConflict];
        Self { on, bell: None, desktop: false, tmux: false, command: Vec::new(), skip_focused: true, merge_ms: 1000 }
    }
}

impl Alerts {
    pub fn rings(&self, needs_user: bool) -> bool {
        self.bell.unwrap_or(needs_user)
    }

    pub fn is_on(&self, decision: &DecisionKind) -> bool {
        let kind = match decision {
            DecisionKind::TurnEnded { .. } => AlertKind::TurnEnded,
            DecisionKind::TurnBlocked => AlertKind::TurnBlocked,
            DecisionKind::SignalLost { .. } => AlertKind::SignalLost,
            DecisionKind::WriteConflict { .. } => AlertKind::WriteConflict,
            _ => return false,
        };
        self.on.contains(&kind)
    }
}

impl Config {
    /// `None` if the user has no directory for configuration, and so no settings.
    pub fn path() -> Option<Utf8PathBuf> {
        Some(home().ok()?.join("paneward/config.toml"))
    }

    pub fn load() -> Result<Self, Error> {
        let Some(path) = Self::path() else { return Ok(Self::default()) };
        let text = read_or_empty(&path)?;
        toml::from_str(&text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let problem = format!("{path}:{}: {}", line_number(&text, offset), without_value(error.message()));
            Error::usage(problem, "mend that line; until then no alert fires, and no setting applies")
        })
    }
}

fn line_number(text: &str, offset: usize) -> usize {
    let line_ends = text.bytes().take(offset).filter(|&byte| byte == b'\n');
    line_ends.count() + 1
}

/// Takes the offending value out of a message of serde's, which quotes it before ", expected".
fn without_value(message: &str) -> String {
    if message.starts_with("missing field `") {
        return message.into();
    }
    let Some((problem, expected)) = message.rsplit_once(", expected ") else {
        return "this line is not valid here".into();
    };
    // A key is no secret, and naming it shows a typing mistake.
    if let Some(rest) = problem.strip_prefix("unknown field `")
        && let Some(key) = rest.strip_suffix('`')
        && key.bytes().all(|byte| byte.is_ascii_lowercase() || b"_-".contains(&byte))
    {
        return message.into();
    }
    let before_value = problem.split([':', '`', '"']).next().unwrap_or_default();
    format!("{}, expected {expected}", before_value.trim())
}

impl Copies {
    /// A mistake elsewhere in the file does not stop the copies, unless it may hide what the user has said about them.
    pub fn load() -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct OnlyCopies {
            copies: Copies,
        }
        let error = match Config::load() {
            Ok(config) => return Ok(config.copies),
            Err(error) => error,
        };
        let Some(Ok(text)) = Config::path().map(|path| read_or_empty(&path)) else { return Err(error) };
        // Even a misspelled name of the table or of its switch counts. A comment or a value does not.
        let mut names = text.lines().map(|line| line.split(['=', '#']).next().unwrap_or_default().to_lowercase());
        if !names.any(|name| name.contains("cop") || name.contains("enabled")) {
            return Ok(Self::default());
        }
        toml::from_str::<OnlyCopies>(&text).map(|only| only.copies).map_err(|_| error)
    }
}
