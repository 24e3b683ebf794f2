//! The user's settings: one TOML file and one of secrets, neither of which need exist.
//!
//! Either may hold a token, and errors reach the journal. So no error quotes a value.

use std::io::ErrorKind;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::What;
use serde::Deserialize;

use crate::Error;

const MAX_BYTES: u64 = 1 << 20;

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
    pub alerts: Alerts,
    pub restore: Restore,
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
    on: Vec<AlertKind>,
    pub bell: bool,
    pub desktop: bool,
    pub tmux: bool,
    /// A program and its arguments.
    pub command: Vec<String>,
    pub skip_focused: bool,
    pub merge_ms: u16,
}

impl Default for Alerts {
    fn default() -> Self {
        let on = vec![AlertKind::TurnEnded, AlertKind::TurnBlocked, AlertKind::SignalLost, AlertKind::WriteConflict];
        Self { on, bell: false, desktop: false, tmux: false, command: Vec::new(), skip_focused: true, merge_ms: 1000 }
    }
}

impl Alerts {
    pub fn is_on(&self, what: &What) -> bool {
        self.on.contains(&match what {
            What::TurnEnded { .. } => AlertKind::TurnEnded,
            What::TurnBlocked => AlertKind::TurnBlocked,
            What::SignalLost { .. } => AlertKind::SignalLost,
            What::WriteConflict { .. } => AlertKind::WriteConflict,
            _ => return false,
        })
    }
}

pub fn home() -> Result<Utf8PathBuf, Error> {
    let variable = |name: &str| std::env::var(name).ok().map(Utf8PathBuf::from).filter(|path| path.is_absolute());
    let path = variable("XDG_CONFIG_HOME").or_else(|| Some(variable("HOME")?.join(".config")));
    path.ok_or_else(|| Error::usage("there is no directory for configuration", "set HOME or XDG_CONFIG_HOME"))
}

/// `None` if there is no such file.
fn read(path: &Utf8Path) -> Result<Option<String>, Error> {
    let metadata = match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        metadata => metadata.map_err(Error::io(format!("read {path}")))?,
    };
    // Opening a FIFO would wait for a writer.
    if !metadata.is_file() {
        return Err(Error::usage(format!("{path} is not a regular file"), "replace it with one, or remove it"));
    }
    if metadata.len() > MAX_BYTES {
        return Err(Error::usage(format!("{path} is larger than 1 MiB, which is the limit"), "shorten it"));
    }
    std::fs::read_to_string(path).map(Some).map_err(Error::io(format!("read {path}")))
}

/// serde's messages quote the offending value before ", expected".
fn without_value(message: &str) -> String {
    let Some((problem, expected)) = message.rsplit_once(", expected ") else {
        return "this line is not valid here".into();
    };
    // A key is no secret, and naming it shows a typing mistake.
    let key = problem.strip_prefix("unknown field `").and_then(|key| key.strip_suffix('`'));
    if key.is_some_and(|key| key.bytes().all(|byte| byte.is_ascii_lowercase() || b"_-".contains(&byte))) {
        return message.into();
    }
    let kind = problem.split([':', '`', '"']).next().unwrap_or_default().trim();
    format!("{kind}, expected {expected}")
}

impl Config {
    pub fn path() -> Option<Utf8PathBuf> {
        Some(home().ok()?.join("paneward/config.toml"))
    }

    pub fn load() -> Result<Self, Error> {
        let Some(path) = Self::path() else { return Ok(Self::default()) };
        let text = read(&path)?.unwrap_or_default();
        toml::from_str(&text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = text.bytes().take(start).filter(|&byte| byte == b'\n').count() + 1;
            let hint = "mend that line; until then no alert fires, and no setting applies";
            Error::usage(format!("{path}:{line}: {}", without_value(error.message())), hint)
        })
    }
}

pub fn secrets_path() -> Result<Utf8PathBuf, Error> {
    Ok(home()?.join("paneward/secrets.env"))
}

/// The `NAME=value` lines of `secrets.env`. A line that is not one is an error, and costs no other.
pub(crate) fn secrets() -> Vec<Result<(String, String), Error>> {
    let Ok(path) = secrets_path() else { return Vec::new() };
    let text = match read(&path) {
        Ok(text) => text.unwrap_or_default(),
        Err(error) => return vec![Err(error)],
    };
    let mut secrets = Vec::new();
    for (index, line) in text.trim_start_matches('\u{feff}').lines().map(str::trim).enumerate() {
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        let Some((name, value)) = line.strip_prefix("export ").unwrap_or(line).split_once('=') else {
            secrets.push(Err(Error::usage(
                format!("{path}:{}: this line is not NAME=value", index + 1),
                "mend that line",
            )));
            continue;
        };
        let value = value.trim();
        let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        secrets.push(Ok((name.trim().to_owned(), unquoted.unwrap_or(value).to_owned())));
    }
    secrets
}
