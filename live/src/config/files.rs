//! Finding and reading the files of configuration.

use std::io::ErrorKind;

use camino::{Utf8Path, Utf8PathBuf};

use crate::Error;

const MAX_BYTES: u64 = 1 << 20;

/// The user's directory for configuration, which is `~/.config` as a rule.
pub fn home() -> Result<Utf8PathBuf, Error> {
    if let Some(config_home) = absolute_path_in("XDG_CONFIG_HOME") {
        return Ok(config_home);
    }
    match absolute_path_in("HOME") {
        Some(home) => Ok(home.join(".config")),
        None => Err(Error::usage("there is no directory for configuration", "set HOME or XDG_CONFIG_HOME")),
    }
}

/// `None` if the variable is unset, is not UTF-8 or holds a relative path.
fn absolute_path_in(variable: &str) -> Option<Utf8PathBuf> {
    let path = Utf8PathBuf::from(std::env::var(variable).ok()?);
    path.is_absolute().then_some(path)
}

/// A missing file reads as an empty one.
pub(super) fn read_or_empty(path: &Utf8Path) -> Result<String, Error> {
    let metadata = match path.metadata() {
        Ok(metadata) => metadata,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(String::new()),
        Err(error) => return Err(Error::io(format!("read {path}"))(error)),
    };
    // Opening a FIFO would wait for a writer.
    if !metadata.is_file() {
        return Err(Error::usage(format!("{path} is not a regular file"), "replace it with one, or remove it"));
    }
    if metadata.len() > MAX_BYTES {
        return Err(Error::usage(format!("{path} is larger than 1 MiB, which is the limit"), "shorten it"));
    }
    std::fs::read_to_string(path).map_err(Error::io(format!("read {path}")))
}
