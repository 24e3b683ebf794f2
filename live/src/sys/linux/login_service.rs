//! The systemd user unit that restores panes at login, and the scopes of the servers that a restore starts.

use std::path::PathBuf;
use std::process::Command;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_support::files::write_atomically;

use crate::Error;

/// The name of the service manager, for messages.
pub(crate) const MANAGER: &str = "systemd";
/// The command that makes [`processes_outlive_logout`] true.
pub(crate) const OUTLIVE_LOGOUT_COMMAND: &str = "loginctl enable-linger";
const UNIT: &str = "paneward-restore.service";

/// What the service runs, and with which variables.
pub(crate) struct Definition {
    pub program: PathBuf,
    /// Each is `NAME=value`.
    pub variables: Vec<String>,
    /// A file of further variables, which need not exist.
    pub secrets_file: Utf8PathBuf,
}

/// The unit, and the link that enables it.
fn paths(config_home: &Utf8Path) -> [Utf8PathBuf; 2] {
    let directory = config_home.join("systemd/user");
    [directory.join(UNIT), directory.join("default.target.wants").join(UNIT)]
}

/// One word of a unit file, in which `%` would start a specifier.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('%', "%%"))
}

fn unit_text(definition: &Definition) -> String {
    let program = quoted(&definition.program.to_string_lossy());
    let variables: Vec<_> = definition.variables.iter().map(|variable| quoted(variable)).collect();
    format!(
        "[Unit]
Description=Restore the coding agents that the latest outage took down

[Service]
Type=oneshot
RemainAfterExit=yes
# Holders, the daemon and a restored tmux outlive this unit.
KillMode=process
# A pane that did not come back is a finding, and is reported as one.
SuccessExitStatus=1
Environment={}
EnvironmentFile=-{}
ExecStart={program} restore --at-login

[Install]
WantedBy=default.target
",
        variables.join(" "),
        definition.secrets_file.as_str().replace('%', "%%"),
    )
}

/// Does what `systemctl --user enable` would, which works where no user manager runs yet.
pub(crate) fn install(config_home: &Utf8Path, definition: &Definition) -> Result<Utf8PathBuf, Error> {
    let [path, link] = paths(config_home);
    write_unit(&path, &link, &unit_text(definition)).map_err(Error::io(format!("write {path}")))?;
    Ok(path)
}

fn write_unit(path: &Utf8Path, link: &Utf8Path, text: &str) -> io::Result<()> {
    // The link's directory is inside the unit's.
    fs::create_dir_all(link.parent().unwrap_or(link))?;
    write_atomically(path, text.as_bytes())?;
    // Usually there is no link yet. One that cannot be removed fails the next call.
    let _ = fs::remove_file(link);
    std::os::unix::fs::symlink(path, link)
}

/// Removes the unit and its link, and returns whether either was there.
pub(crate) fn uninstall(config_home: &Utf8Path) -> Result<bool, Error> {
    let mut was_installed = false;
    for path in paths(config_home) {
        // Unlike `exists`, this also finds a link whose unit is gone.
        if path.symlink_metadata().is_ok() {
            fs::remove_file(&path).map_err(Error::io(format!("remove {path}")))?;
            was_installed = true;
        }
    }
    Ok(was_installed)
}

pub(crate) fn is_installed(config_home: &Utf8Path) -> bool {
    paths(config_home).iter().all(|path| path.exists())
}

/// A command whose program, with all that it starts, is no part of the unit or the login that runs it. Whatever stops
/// those then leaves it running. The command fails without running the program if the user has no service manager.
pub(crate) fn command_in_own_scope(program: &str, description: &str) -> Command {
    let mut command = Command::new("systemd-run");
    command.args(["--user", "--scope", "--quiet", "--collect", &format!("--description={description}"), "--", program]);
    command
}

pub(crate) fn is_manager_running() -> bool {
    Utf8Path::new("/run/systemd/system").exists()
}

/// Whether the user's processes go on after their last logout, which systemd calls lingering.
pub(crate) fn processes_outlive_logout() -> bool {
    std::env::var("USER").is_ok_and(|user| Utf8Path::new("/var/lib/systemd/linger").join(user).exists())
}
