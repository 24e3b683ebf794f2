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

/// The first number with a dot that the program prints when it is given `option`.
pub(super) fn version_of(program: &Path, option: &str) -> Option<String> {
    // A program that cannot be asked is shown as having an unknown version.
    let output = output_of(program, option).ok()?;
    let mut numbers = output.split(|character: char| !character.is_ascii_digit() && character != '.');
    let version = numbers.find(|number| number.contains('.') && number.len() > 2)?;
    Some(version.to_owned())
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

/// `None` unless the version is two numbers, such as `3.4`.
pub(super) fn major_and_minor(version: &str) -> Option<[u32; 2]> {
    let (major, minor) = version.split_once('.')?;
    Some([major.parse().ok()?, minor.parse().ok()?])
}
