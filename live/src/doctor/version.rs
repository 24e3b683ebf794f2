//! Asking an installed program for its version.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::launch::which;

const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const CHECK_EXIT_EVERY: Duration = Duration::from_millis(10);
const MAX_OUTPUT_BYTES: u64 = 4096;

pub(super) fn find_on_path(program: &str) -> Option<PathBuf> {
    which(program.as_ref(), &std::env::var_os("PATH")?, ".".as_ref())
}

/// The version that the program prints when it is given `option`.
pub(super) fn version_of(program: &Path, option: &str) -> Option<String> {
    // A program that cannot be asked is shown as having an unknown version.
    version_in(&output_of(program, option).ok()?).map(String::from)
}

/// The first word with a dot inside it, from its first digit on.
fn version_in(text: &str) -> Option<&str> {
    let words = text.split(|character: char| !character.is_ascii_alphanumeric() && !".-+".contains(character));
    let mut numbers = words.map(|word| word.trim_start_matches(|character: char| !character.is_ascii_digit()));
    numbers.find_map(|number| Some(number.trim_end_matches('.')).filter(|number| number.contains('.')))
}

fn output_of(program: &Path, option: &str) -> io::Result<String> {
    // A pipe would not end while some child of the program kept it open.
    let mut output = tempfile::NamedTempFile::new()?;
    let mut command = Command::new(program);
    command.arg(option).stdin(Stdio::null()).stdout(output.reopen()?).stderr(Stdio::null());
    let mut child = command.spawn()?;

    let deadline = Instant::now() + ANSWER_WITHIN;
    while child.try_wait()?.is_none() {
        if Instant::now() > deadline {
            child.kill()?;
        }
        std::thread::sleep(CHECK_EXIT_EVERY);
    }
    let mut text = String::new();
    (&mut output).take(MAX_OUTPUT_BYTES).read_to_string(&mut text)?;
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_keeps_its_letter_and_its_prerelease() {
        assert_eq!(version_in("2.1.358 (Claude Code)\n"), Some("2.1.358"));
        assert_eq!(version_in("codex-cli 0.178.0-alpha.3\r\n"), Some("0.178.0-alpha.3"));
        assert_eq!(version_in("amplifier, version v0.1.1."), Some("0.1.1"));
        assert_eq!(version_in("tmux 3.3a"), Some("3.3a"));
        assert_eq!(version_in("Error 2. Try again..."), None);
    }
}
