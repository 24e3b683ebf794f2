//! Talking to a tmux server. Commands go as a script on standard input, with every byte of every word that is not
//! a letter or a digit in octal, so that no text can be taken for syntax and no secret shows in `ps`.

use std::ffi::OsStr;
use std::fmt::Write as _;
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::names::literal;
use crate::Error;
use crate::launch::remove_markers;
use crate::pane_link::HOLDER_VARIABLE;
use crate::sys::{self, RunningProcess};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Server(pub Utf8PathBuf);

pub(super) fn line(words: &[impl AsRef<OsStr>]) -> String {
    let mut line = String::new();
    for word in words {
        line.push('"');
        for &byte in word.as_ref().as_encoded_bytes() {
            let _ = if byte.is_ascii_alphanumeric() {
                write!(line, "{}", char::from(byte))
            } else {
                write!(line, "\\{byte:03o}")
            };
        }
        line.push_str("\" ");
    }
    line + "\n"
}

impl Server {
    /// The server that a plain `tmux` would reach.
    pub fn current() -> Self {
        let inside = std::env::var("TMUX").ok().and_then(|value| Some(value.rsplitn(3, ',').nth(2)?.into()));
        let directory = std::env::var("TMUX_TMPDIR").ok().filter(|it| !it.is_empty()).unwrap_or("/tmp".into());
        Self(
            inside.unwrap_or_else(|| format!("{directory}/tmux-{}/default", rustix::process::getuid().as_raw()).into()),
        )
    }

    pub(super) fn process(&self) -> Option<RunningProcess> {
        RunningProcess::new(sys::peer_pid(&sys::connect(&self.0).ok()?)?)
    }

    /// The running server's own program is sure to speak its protocol, and needs no PATH.
    fn command(&self) -> Command {
        let own = self.process().and_then(|process| process.executable());
        let mut command = Command::new(own.unwrap_or("tmux".into()));
        command.arg0("tmux").args(["-u", "-S", self.0.as_str()]);
        command
    }

    fn execute(&self, mut command: Command, script: &str) -> Result<String, Error> {
        let piped =
            command.args(["source-file", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            piped.spawn().map_err(|cause| Error::Spawn { program: "tmux".into(), cause: cause.to_string() })?;
        // A client that cannot connect exits without reading, and says why.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(script.as_bytes()));
        let output = child.wait_with_output().map_err(Error::io("run tmux"))?;
        let (out, complaint) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        if output.status.success() {
            return Ok(out.trim_end_matches('\n').to_owned());
        }
        Err(Error::failed(
            format!("tmux says: {}", format!("{complaint}{out}").trim()),
            "run this inside tmux 3.3 or later",
        ))
    }

    pub(super) fn script(&self, script: &str) -> Result<String, Error> {
        self.execute(self.command(), script)
    }

    pub(crate) fn run(&self, words: &[&str]) -> Result<String, Error> {
        self.script(&line(words))
    }

    /// Starts the server first, if need be.
    pub(super) fn start(&self, words: &[&str]) -> Result<String, Error> {
        // A reboot empties /tmp.
        let created =
            self.0.parent().map_or(Ok(()), |it| std::fs::DirBuilder::new().recursive(true).mode(0o700).create(it));
        created.map_err(Error::io(format!("create the directory of {}", self.0)))?;
        let mut command = self.command();
        remove_markers(&mut command);
        command.env_remove("TMUX").env_remove("TMUX_PANE").env_remove(HOLDER_VARIABLE).args(["start-server", ";"]);
        self.execute(command, &line(words))
    }

    /// What stands in the cursor's row before the cursor.
    pub(super) fn before_cursor(&self, pane: &str) -> Option<String> {
        let shown = self
            .script(
                &(line(&["display-message", "-p", "-t", pane, "#{cursor_x} #{cursor_y}"])
                    + &line(&["capture-pane", "-pN", "-t", pane])),
            )
            .ok()?;
        let mut rows = shown.split('\n');
        let (column, row) = rows.next()?.split_once(' ')?;
        Some(rows.nth(row.parse().ok()?).unwrap_or_default().chars().take(column.parse().ok()?).collect())
    }

    /// Through a buffer, which reaches the program even while the user scrolls in copy mode.
    pub(super) fn type_keys(&self, pane: &str, keys: &str) -> Result<(), Error> {
        let buffer = format!("paneward{pane}");
        self.script(
            &(line(&["set-buffer", "-b", &buffer, "--", keys])
                + &line(&["paste-buffer", "-dr", "-b", &buffer, "-t", pane])),
        )
        .map(drop)
    }

    /// Shows a line to every client.
    pub(crate) fn announce(&self, text: &str) -> Result<(), Error> {
        let text = literal(text).replace('%', "%%");
        let clients = self.run(&["list-clients", "-F", "#{client_name}"])?;
        self.script(
            &clients.lines().map(|client| line(&["display-message", "-c", client, "--", &text])).collect::<String>(),
        )
        .map(drop)
    }

    /// Shows a pane on this terminal, and returns when the user leaves tmux, or at once inside it.
    pub(super) fn visit(&self, pane: &str) -> Result<bool, Error> {
        let is_inside = std::env::var_os("TMUX").is_some() && Self::current() == *self;
        let mut command = self.command();
        command.args([if is_inside { "switch-client" } else { "attach-session" }, "-t", pane]);
        if !is_inside {
            command.env_remove("TMUX");
        }
        Ok(command.status().map_err(Error::io("run tmux"))?.success())
    }
}
