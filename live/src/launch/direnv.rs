//! Asking direnv for the variables that it had given a launch.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Seek};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use super::environment::Variables;
use super::record::LaunchRecord;
use super::search_path::which;
use super::text::decode;

/// An `.envrc` may have to build its tools first.
const TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
const MAX_OUTPUT_BYTES: u64 = 4 << 20;

/// The variables that direnv exports for the directory that it had loaded. There are none if the launch had no direnv.
///
/// An error never quotes direnv's output, which holds secrets.
pub(super) fn export(launch: &LaunchRecord) -> io::Result<BTreeMap<String, OsString>> {
    let Some(directory) = launch.direnv.as_deref().and_then(decode) else { return Ok(BTreeMap::new()) };
    let program = launch.variable("PATH").and_then(|path| which("direnv".as_ref(), &path, Path::new("/")));
    let Some(program) = program else {
        return Err(io::Error::new(ErrorKind::NotFound, "direnv is not on the launch's PATH"));
    };

    let mut command = Command::new(program);
    launch.apply(&mut command, &Variables::default(), false);
    // With these variables, direnv would export only the difference from what it has loaded for this process.
    for (name, _value) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"DIRENV_") {
            command.env_remove(name);
        }
    }
    command.args(["export", "json"]).current_dir(&directory).env("PWD", &directory);

    // A pipe could fill up, or be held open by something that the `.envrc` has started.
    let mut output = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(Stdio::null());
    wait_or_kill(command.spawn()?)?;
    output.rewind()?;
    parse_exports(output.take(MAX_OUTPUT_BYTES))
}

fn wait_or_kill(mut child: Child) -> io::Result<()> {
    let deadline = Instant::now() + TIMEOUT;
    while child.try_wait()?.is_none() {
        if Instant::now() > deadline {
            child.kill()?;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}

fn parse_exports(output: impl Read) -> io::Result<BTreeMap<String, OsString>> {
    let Ok(changes) = serde_json::from_reader::<_, BTreeMap<String, Option<String>>>(output) else {
        return Err(io::Error::new(ErrorKind::InvalidData, "direnv refused the directory, or took too long"));
    };
    let mut exported = BTreeMap::new();
    for (name, value) in changes {
        // A null value asks for the variable to be unset.
        if let Some(value) = value {
            exported.insert(name, value.into());
        }
    }
    Ok(exported)
}
