//! Talking to a tmux server.
//!
//! Commands go as a script on tmux's standard input. Every byte of every word that is not a letter or a digit is
//! written in octal, so no text can be taken for syntax, and no secret shows in `ps`.

use std::ffi::OsStr;
use std::fs::DirBuilder;
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::names::literal;
use super::version::Version;
use crate::launch::remove_markers;
use crate::pane_link::HOLDER_VARIABLE;
use crate::pane_link::wire::AttachMode;
use crate::screen_text::ScreenText;
use crate::sys::{self, RunningProcess, login_service};
use crate::{Error, key_names};

/// A tmux server, known by the path of its socket. It need not be running.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Server(pub Utf8PathBuf);

/// One command of a script, with its line break.
pub(super) fn script_line(words: &[impl AsRef<OsStr>]) -> String {
    let mut line = String::new();
    for word in words {
        line.push('"');
        for &byte in word.as_ref().as_encoded_bytes() {
            if byte.is_ascii_alphanumeric() {
                line.push(char::from(byte));
            } else {
                line.push_str(&format!("\\{byte:03o}"));
            }
        }
        line.push_str("\" ");
    }
    line + "\n"
}

impl Server {
    /// The server that a plain `tmux` would reach.
    pub fn current() -> Self {
        // Inside tmux, this is `SOCKET,PID,SESSION`. The socket's path may have commas of its own.
        if let Ok(value) = std::env::var("TMUX")
            && let Some(socket) = value.rsplitn(3, ',').nth(2)
        {
            return Self(socket.into());
        }
        let directory = match std::env::var("TMUX_TMPDIR") {
            Ok(directory) if !directory.is_empty() => directory,
            _ => "/tmp".to_owned(),
        };
        Self(format!("{directory}/tmux-{}/default", rustix::process::getuid().as_raw()).into())
    }

    /// The server that this process runs under.
    pub(super) fn own() -> Option<Self> {
        std::env::var_os("TMUX").map(|_| Self::current())
    }

    /// `None` if no server answers at the socket.
    pub(super) fn process(&self) -> Option<RunningProcess> {
        let connection = sys::connect(&self.0).ok()?;
        RunningProcess::new(sys::peer_pid(&connection)?)
    }

    /// A tmux client for this server. A running server's own program is sure to speak its protocol, and needs no PATH.
    fn client(&self) -> Command {
        let servers_program = self.process().and_then(|process| process.executable());
        let mut command = Command::new(servers_program.unwrap_or("tmux".into()));
        command.arg0("tmux").args(self.client_options());
        command
    }

    fn client_options(&self) -> [&str; 3] {
        ["-u", "-S", self.0.as_str()]
    }

    /// The release of the running server, or else of the one that would be started.
    pub(super) fn version(&self) -> Result<Version, Error> {
        let output = self.client().arg("-V").output().map_err(cannot_spawn)?;
        Ok(Version::parse(&String::from_utf8_lossy(&output.stdout)).unwrap_or(Version::UNRELEASED))
    }

    /// Runs one command, and returns what it printed.
    pub(crate) fn run(&self, words: &[&str]) -> Result<String, Error> {
        self.run_script(&script_line(words))
    }

    /// Runs commands made by [`script_line`], and returns what they printed.
    pub(super) fn run_script(&self, script: &str) -> Result<String, Error> {
        feed_script(self.client(), script)
    }

    /// Like [`Self::run`], but starts the server first if it is not running.
    pub(super) fn start_and_run(&self, words: &[&str]) -> Result<String, Error> {
        // A reboot empties /tmp.
        if let Some(directory) = self.0.parent() {
            let created = DirBuilder::new().recursive(true).mode(0o700).create(directory);
            created.map_err(Error::io(format!("create the directory of {}", self.0)))?;
        }
        let script = script_line(words);
        if self.process().is_none() {
            let mut client = login_service::command_in_own_scope("tmux", "tmux, restored by paneward");
            client.args(self.client_options());
            match start_and_feed_script(client, &script) {
                // Not every machine has a service manager for the user.
                Err(error) if self.process().is_none() => tracing::debug!(%error, "tmux gets no scope of its own"),
                result => return result,
            }
        }
        start_and_feed_script(self.client(), &script)
    }

    /// tmux's id of a session that has the pane, such as `$2`.
    pub(super) fn session_id(&self, pane: &str) -> Result<String, Error> {
        self.run(&["display-message", "-p", "-t", pane, "#{session_id}"])
    }

    /// What stands in the cursor's row before the cursor. `None` if tmux cannot say.
    pub(super) fn text_before_cursor(&self, pane: &str) -> Option<String> {
        let mut script = script_line(&["display-message", "-p", "-t", pane, "#{cursor_x} #{cursor_y}"]);
        script += &script_line(&["capture-pane", "-pN", "-t", pane]);
        let output = self.run_script(&script).ok()?;

        let mut lines = output.split('\n');
        let (column, row) = lines.next()?.split_once(' ')?;
        // Empty rows at the bottom are not in the output.
        let text = lines.nth(row.parse().ok()?).unwrap_or_default();
        Some(text.chars().take(column.parse().ok()?).collect())
    }

    /// A pane's screen with its colours, after at most `scrollback_rows` rows of its history.
    pub(super) fn capture(&self, pane: &str, scrollback_rows: usize) -> Result<ScreenText, Error> {
        // tmux takes a row's number as a C int.
        let first_row = (-i32::try_from(scrollback_rows).unwrap_or(i32::MAX)).to_string();
        let mut script = script_line(&["display-message", "-p", "-t", pane, "#{history_size}"]);
        script += &script_line(&["capture-pane", "-pe", "-S", &first_row, "-t", pane]);
        let output = self.run_script(&script)?;

        let (history_rows, text) = output.split_once('\n').unwrap_or((&output, ""));
        Ok(ScreenText {
            scrollback_rows: scrollback_rows.min(history_rows.parse().unwrap_or(0)),
            text: text.into(),
            last_key_at: None,
        })
    }

    /// Presses keys by their names. tmux's own `send-keys` would give them to copy mode, and to synchronized panes.
    pub(super) fn press(&self, pane: &str, names: &[String]) -> Result<(), Error> {
        let flags = self.run(&["display-message", "-p", "-t", pane, "#{keypad_cursor_flag}#{pane_input_off}"])?;
        if flags.ends_with('1') {
            return Err(Error::failed("tmux has turned that pane's input off", "`tmux select-pane -e` turns it on"));
        }
        let application_cursor = flags.starts_with('1');
        let keys = key_names::encode(names, application_cursor);
        for (index, text) in keys.split('\0').enumerate() {
            if index > 0 {
                // A paste buffer cannot be given a NUL.
                self.run(&["send-keys", "-t", pane, "-H", "0"])?;
            }
            if !text.is_empty() {
                self.type_keys(pane, text)?;
            }
        }
        Ok(())
    }

    /// Types through a paste buffer, which reaches the program even while the user scrolls in copy mode.
    pub(super) fn type_keys(&self, pane: &str, keys: &str) -> Result<(), Error> {
        let buffer = format!("paneward{pane}");
        let mut script = script_line(&["set-buffer", "-b", &buffer, "--", keys]);
        let options = if self.version()?.escapes_pastes() { "-drS" } else { "-dr" };
        script += &script_line(&["paste-buffer", options, "-b", &buffer, "-t", pane]);
        self.run_script(&script)?;
        Ok(())
    }

    /// Shows a line to every client.
    pub(crate) fn announce(&self, text: &str) -> Result<(), Error> {
        // tmux passes a message through `strftime`, too.
        let message = literal(text).replace('%', "%%");
        let mut script = String::new();
        for client in self.run(&["list-clients", "-F", "#{client_name}"])?.lines() {
            script += &script_line(&["display-message", "-c", client, "--", &message]);
        }
        self.run_script(&script)?;
        Ok(())
    }

    /// Shows a pane on this terminal. Returns whether tmux could, when the user leaves tmux, or at once inside it.
    pub(super) fn visit(&self, pane: &str, mode: AttachMode) -> Result<bool, Error> {
        let is_inside = Self::own().as_ref() == Some(self);
        let mut client = self.client();
        let command: &[&str] = match (is_inside, mode) {
            (true, AttachMode::Shared) => &["switch-client"],
            // These would change the user's own client for good, or detach others from all its windows.
            (true, _) => {
                let problem = "--read-only and --exclusive do not apply to a pane of the tmux that you are in";
                return Err(Error::usage(problem, "attach from outside tmux, or look with `paneward read`"));
            }
            (false, AttachMode::Shared) => &["attach-session"],
            (false, AttachMode::ReadOnly) => &["attach-session", "-r"],
            (false, AttachMode::Exclusive) => &["attach-session", "-d"],
        };
        client.args(command).args(["-t", pane]);
        if !is_inside {
            client.env_remove("TMUX");
        }
        Ok(client.status().map_err(Error::io("run tmux"))?.success())
    }
}

fn cannot_spawn(cause: std::io::Error) -> Error {
    Error::Spawn { program: "tmux".into(), cause: cause.to_string() }
}

/// Has a client start its server if need be, and run a script there.
fn start_and_feed_script(mut client: Command, script: &str) -> Result<String, Error> {
    // Every pane of a new server inherits this environment, so it must not say that it is inside another pane.
    remove_markers(&mut client);
    client.env_remove("TMUX").env_remove("TMUX_PANE").env_remove(HOLDER_VARIABLE).args(["start-server", ";"]);
    feed_script(client, script)
}

fn feed_script(mut client: Command, script: &str) -> Result<String, Error> {
    client.args(["source-file", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = client.spawn().map_err(cannot_spawn)?;
    if let Some(mut stdin) = child.stdin.take() {
        // A client that cannot connect exits without reading, and says why.
        let _ = stdin.write_all(script.as_bytes());
    }
    let output = child.wait_with_output().map_err(Error::io("run tmux"))?;

    let printed = String::from_utf8_lossy(&output.stdout);
    if output.status.success() {
        return Ok(printed.trim_end_matches('\n').to_owned());
    }
    let complaint = format!("{}{printed}", String::from_utf8_lossy(&output.stderr));
    Err(Error::failed(format!("tmux says: {}", complaint.trim()), "run this inside tmux 3.3 or later"))
}
