//! `secrets.env`: the values that a restore gives to variables which are never stored.

use camino::Utf8PathBuf;

use super::files::{home, read_or_empty};
use crate::Error;

const BYTE_ORDER_MARK: char = '\u{feff}';

pub fn secrets_path() -> Result<Utf8PathBuf, Error> {
    Ok(home()?.join("paneward/secrets.env"))
}

/// The name and the value of each `NAME=value` line. Any other line gives an error, and the rest are still read.
pub(crate) fn secrets() -> Vec<Result<(String, String), Error>> {
    // Without a directory for configuration there is no such file.
    let Ok(path) = secrets_path() else { return Vec::new() };
    let text = match read_or_empty(&path) {
        Ok(text) => text,
        Err(error) => return vec![Err(error)],
    };

    let mut secrets = Vec::new();
    for (index, line) in text.trim_start_matches(BYTE_ORDER_MARK).lines().enumerate() {
        let line = line.trim();
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        let assignment = line.strip_prefix("export ").unwrap_or(line);
        match assignment.split_once('=') {
            Some((name, value)) => secrets.push(Ok((name.trim().to_owned(), unquote(value.trim()).to_owned()))),
            None => {
                let problem = format!("{path}:{}: this line is not NAME=value", index + 1);
                secrets.push(Err(Error::usage(problem, "mend that line")));
            }
        }
    }
    secrets
}

fn unquote(value: &str) -> &str {
    for quote in ['"', '\''] {
        if let Some(rest) = value.strip_prefix(quote)
            && let Some(inside) = rest.strip_suffix(quote)
        {
            return inside;
        }
    }
    value
}
