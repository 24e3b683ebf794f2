//! The systemd user unit that restores panes at login.

use std::fs;
use std::process::{Command, Stdio};

use camino::Utf8PathBuf;
use paneward_support::files::write_atomically;

use crate::client::own_program;
use crate::state_dir::HOME_VARIABLE;
use crate::{Error, StateDir, config};

const UNIT: &str = "paneward-restore.service";

/// The unit, and the link that enables it.
pub fn paths() -> Result<[Utf8PathBuf; 2], Error> {
    let directory = config::home()?.join("systemd/user");
    Ok([directory.join(UNIT), directory.join("default.target.wants").join(UNIT)])
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('%', "%%"))
}

fn unit(state: &StateDir) -> Result<String, Error> {
    let program = quoted(&own_program()?.to_string_lossy());
    let inherited =
        ["PATH", "TMUX_TMPDIR"].into_iter().filter_map(|name| Some(format!("{name}={}", std::env::var(name).ok()?)));
    let variables: Vec<_> =
        inherited.chain([format!("{HOME_VARIABLE}={}", state.path())]).map(|it| quoted(&it)).collect();
    Ok(format!(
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
        config::secrets_path()?.as_str().replace('%', "%%"),
    ))
}

/// Does what `systemctl --user enable` would, which works where no user manager runs yet.
pub fn install(state: &StateDir) -> Result<Utf8PathBuf, Error> {
    let ([path, link], text) = (paths()?, unit(state)?);
    let attempt = || {
        fs::create_dir_all(link.parent().unwrap_or(&link))?;
        write_atomically(&path, text.as_bytes())?;
        let _ = fs::remove_file(&link);
        std::os::unix::fs::symlink(&path, &link)
    };
    attempt().map_err(Error::io(format!("write {path}")))?;
    Ok(path)
}

/// Says whether there was one.
pub fn uninstall() -> Result<bool, Error> {
    let present: Vec<_> = paths()?.into_iter().filter(|path| path.symlink_metadata().is_ok()).collect();
    present.iter().try_for_each(|path| fs::remove_file(path).map_err(Error::io(format!("remove {path}"))))?;
    Ok(!present.is_empty())
}

/// Keeps the report for `paneward status`, and shows its first line on the desktop, if there is one.
pub fn leave_report(state: &StateDir, report: &str) -> Result<(), Error> {
    let path = state.login_report();
    write_atomically(&path, report.as_bytes()).map_err(Error::io(format!("write {path}")))?;
    let headline = report.lines().next().unwrap_or_default();
    let _ = Command::new("notify-send").args(["--", "paneward", headline]).stderr(Stdio::null()).status();
    Ok(())
}

/// The first line of a report from the last day, and its age.
pub fn recent_report(state: &StateDir) -> Option<(String, paneward_engine::Millis)> {
    let path = state.login_report();
    let age = crate::wall_time() - crate::clock::from_system(path.metadata().ok()?.modified().ok()?);
    Some((fs::read_to_string(path).ok()?.lines().next()?.to_owned(), age)).filter(|_| age < 86_400_000)
}
