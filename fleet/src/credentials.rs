//! What a machine shows to its server. No error here quotes it, and it has no `Debug`.

use async_nats::ConnectOptions;
use camino::Utf8Path;
use paneward_live::Error;
use serde::{Deserialize, Serialize};

use crate::files::read_lines;

/// A server reads a line of 4 KiB by default, and the credentials are in one.
const MAX_SECRET_BYTES: usize = 2048;
const NKEY_SEED_CHARS: usize = 58;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Credentials {
    None,
    Token(String),
    Password {
        user: String,
        password: String,
    },
    Nkey(String),
    /// The text of a `.creds` file, which has a JWT and a seed.
    Jwt(String),
}

impl Credentials {
    pub fn from_token_file(path: &Utf8Path) -> Result<Self, Error> {
        match &read_lines(path)?[..] {
            [token] if token.len() <= MAX_SECRET_BYTES => Ok(Self::Token(token.clone())),
            _ => Err(Error::usage(
                format!("{path} does not hold a token"),
                "it must have one line, of at most 2 KiB; a .creds file goes with --creds",
            )),
        }
    }

    pub fn from_creds_file(path: &Utf8Path) -> Result<Self, Error> {
        let found = match &read_lines(path)?[..] {
            [line] if line.len() <= MAX_SECRET_BYTES => Self::from_line(line),
            lines => {
                let text = lines.join("\n") + "\n";
                ConnectOptions::with_credentials(&text).is_ok().then_some(Self::Jwt(text))
            }
        };
        found.ok_or_else(|| {
            Error::usage(
                format!("{path} does not hold credentials"),
                "give a NATS .creds file, an NKey seed, or one line with USER:PASSWORD; a token goes with --token-file",
            )
        })
    }

    fn from_line(line: &str) -> Option<Self> {
        if line.len() == NKEY_SEED_CHARS && line.starts_with("SU") && !line.contains(':') {
            return Some(Self::Nkey(line.to_owned()));
        }
        let (user, password) = line.split_once(':')?;
        Some(Self::Password { user: user.trim().to_owned(), password: password.trim().to_owned() })
    }

    pub(crate) fn add_to(&self, options: ConnectOptions) -> Result<ConnectOptions, Error> {
        Ok(match self.clone() {
            Self::None => options,
            Self::Token(token) => options.token(token),
            Self::Password { user, password } => options.user_and_password(user, password),
            Self::Nkey(seed) => options.nkey(seed),
            Self::Jwt(text) => options
                .credentials(&text)
                .map_err(|_| Error::failed("the stored credentials are damaged", "run `paneward fleet join` again"))?,
        })
    }
}
