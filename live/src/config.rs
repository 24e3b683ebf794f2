//! The user's settings: one TOML file, which need not exist.

use std::io::ErrorKind;

use camino::Utf8PathBuf;
use paneward_engine::What;
use serde::Deserialize;

use crate::Error;

const MAX_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum Occasion {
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
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
    on: Vec<Occasion>,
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
        let on = vec![Occasion::TurnEnded, Occasion::TurnBlocked, Occasion::SignalLost, Occasion::WriteConflict];
        Self { on, bell: false, desktop: false, tmux: false, command: Vec::new(), skip_focused: true, merge_ms: 1000 }
    }
}

impl Alerts {
    pub fn is_on(&self, what: &What) -> bool {
        self.on.contains(&match what {
            What::TurnEnded { .. } => Occasion::TurnEnded,
            What::TurnBlocked => Occasion::TurnBlocked,
            What::SignalLost { .. } => Occasion::SignalLost,
            What::WriteConflict { .. } => Occasion::WriteConflict,
            _ => return false,
        })
    }
}

pub fn home() -> Result<Utf8PathBuf, Error> {
    let variable = |name: &str| std::env::var(name).ok().map(Utf8PathBuf::from).filter(|path| path.is_absolute());
    let path = variable("XDG_CONFIG_HOME").or_else(|| Some(variable("HOME")?.join(".config")));
    path.ok_or_else(|| Error::usage("there is no directory for configuration", "set HOME or XDG_CONFIG_HOME"))
}

impl Config {
    pub fn path() -> Option<Utf8PathBuf> {
        Some(home().ok()?.join("paneward/config.toml"))
    }

    pub fn load() -> Result<Self, Error> {
        let Some(path) = Self::path() else { return Ok(Self::default()) };
        let read =
            std::fs::File::open(&path).and_then(|file| std::io::read_to_string(std::io::Read::take(file, MAX_BYTES)));
        let text = match read {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            text => text.map_err(Error::io(format!("read {path}")))?,
        };
        toml::from_str(&text).map_err(|error| {
            let line =
                error.span().map_or(1, |span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1);
            Error::usage(format!("{path}:{line}: {}", error.message()), "mend that line; no alert fires until then")
        })
    }
}
