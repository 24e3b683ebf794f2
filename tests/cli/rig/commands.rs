//! Running paneward and other programs in the rig's home, and reading what they print.

use std::ffi::OsStr;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

use super::waiting::{WAIT_TIMEOUT, run_on_thread, wait_for_output};
use super::{BINARY, Rig};

/// The result of a paneward command.
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    /// Asserts the exit code, and a piece of standard output.
    #[track_caller]
    pub fn assert_out(&self, code: i32, text: &str) {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        assert!(self.out.contains(text), "no {text:?} in standard output:\n{}{}", self.out, self.err);
    }

    /// Asserts the exit code, and a piece of standard error.
    #[track_caller]
    pub fn assert_err(&self, code: i32, text: &str) {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        assert!(self.err.contains(text), "no {text:?} in standard error:\n{}", self.err);
    }
}

/// Splits a command line at each space. There is no quoting.
pub fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

/// Like `Command::output`, with a time-out.
#[track_caller]
pub fn output(command: &mut Command) -> Output {
    match command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
        Ok(child) => wait_for_output(child),
        Err(error) => panic!("cannot start {:?}: {error}", command.get_program()),
    }
}

/// Runs a command that must succeed, and returns its standard output.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = output(command);
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Hides from snapshots what changes between runs, for as long as the returned guard lives.
pub fn hide_times_and_pids() -> impl Drop {
    let mut settings = insta::Settings::clone_current();
    settings.add_filter(r" +\d+(\.\d)?[smhd] ago +", " [a while] ago  ");
    settings.add_filter(r"\d+(\.\d)?[smhd] ago", "[a while] ago");
    // Which events bring a binding's evidence depends on timing.
    settings.add_filter(r"(?m)(^  \d\d:\d\d:\d\d\.\d{3}  .*\n)+", "  [events]\n");
    settings.add_filter(r"-\d{14}", "-[stamp]");
    settings.add_filter(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "[time]");
    settings.add_filter(r#"(pid |"pid":)\d+"#, "$1[pid]");
    // Whether a turn is unread depends on whether its pane was bound before or after its window closed.
    settings.add_filter(r#""unread":\w+"#, r#""unread":[either]"#);
    settings.bind_to_scope()
}

impl Rig {
    /// A command for any program, with the rig's environment and working directory, and no input.
    pub fn external(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.environment).current_dir(&self.project).stdin(Stdio::null());
        command
    }

    /// A paneward command that has not been started.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.external(BINARY);
        command.args(args);
        command
    }

    /// Runs paneward to its end.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Ran {
        let output = output(&mut self.command(args));
        Ran {
            code: output.status.code().expect("no signal ends paneward"),
            out: String::from_utf8(output.stdout).expect("paneward prints UTF-8"),
            err: String::from_utf8(output.stderr).expect("paneward prints UTF-8"),
        }
    }

    /// Runs a paneward command that must succeed, and returns its standard output.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let Ran { code, out, err } = self.run(args);
        assert_eq!(code, 0, "{args:?}: {out}{err}");
        out
    }

    /// Runs a paneward command with `--json`. The command must succeed.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.json_exiting(0, args)
    }

    /// Runs a paneward command with `--json`. The command must exit with `wanted_code`.
    #[track_caller]
    pub fn json_exiting(&self, wanted_code: i32, args: &[&str]) -> Value {
        let (code, value) = self.code_and_json(args);
        assert_eq!(code, wanted_code, "{args:?}: {value}");
        value
    }

    #[track_caller]
    fn code_and_json(&self, args: &[&str]) -> (i32, Value) {
        // After `--`, the flag would belong to the pane's program.
        let end_of_options = args.iter().position(|word| *word == "--").unwrap_or(args.len());
        let mut args = args.to_vec();
        args.insert(end_of_options, "--json");
        let Ran { code, out, err } = self.run(&args);
        match serde_json::from_str(&out) {
            Ok(value) => (code, value),
            Err(error) => panic!("{args:?}: {error}: {out}{err}"),
        }
    }

    /// Runs `restore` or `verify`, and returns the verdicts as `a: OK, b: FRESH`. The exit code must agree with them.
    #[track_caller]
    pub fn verdicts(&self, args: &[&str]) -> String {
        let (code, report) = self.code_and_json(args);
        let panes = report["panes"].as_array().expect("a list of panes");
        let all_are_ok = panes.iter().all(|pane| pane["verdict"] == "OK");
        assert_eq!(code, if all_are_ok { 0 } else { 1 }, "{args:?}: {report}");
        assert_eq!(report["ok"], all_are_ok, "{args:?}: {report}");

        let mut verdicts = Vec::new();
        for pane in panes {
            let name = pane["name"].as_str().expect("a name");
            let verdict = pane["verdict"].as_str().expect("a verdict");
            verdicts.push(format!("{name}: {verdict}"));
        }
        verdicts.join(", ")
    }

    /// The value at `key` of each decision of one kind, oldest first.
    #[track_caller]
    pub fn decided(&self, kind: &str, key: &str) -> Vec<Value> {
        let mut values = Vec::new();
        for decision in super::json_lines(&self.ok(&["events", "--json"])) {
            if decision["kind"] == kind {
                values.push(decision[key].clone());
            }
        }
        values
    }

    /// Waits until a decision of this kind has been made.
    #[track_caller]
    pub fn wait_for_decision(&self, kind: &str) {
        super::wait_for(kind, || !self.decided(kind, "n").is_empty());
    }

    /// Asserts that a replay of the journal makes the decisions that the daemon made.
    #[track_caller]
    pub fn assert_journal_replays(&self) {
        assert_eq!(self.json(&["replay"])["ok"], true);
    }

    /// Runs command lines, and returns each with all that it printed, for a snapshot.
    pub fn transcript(&self, lines: &[&str]) -> String {
        let mut entries = Vec::new();
        for line in lines {
            let Ran { code, out, err } = self.run(&words(line));
            let mut entry = format!("$ paneward {line}\n{out}{err}");
            if code != 0 {
                entry += &format!("[exit {code}]\n");
            }
            entries.push(entry);
        }
        let home = self.home.as_str();
        entries
            .join("\n")
            .replace(home, "/home/user")
            .replace(&home.replace('/', "-"), "-home-user")
            .replace(env!("CARGO_MANIFEST_DIR"), ".")
    }

    /// Runs a script as the root of new user and mount namespaces, with paneward as `$0`. Returns its output.
    #[track_caller]
    pub fn script_in_namespace(&self, script: &str) -> String {
        succeed(self.external("unshare").args(["-Urm", "sh", "-ec", script, BINARY]))
    }

    /// Prints the journal's story. This runs during a panic, so it must not panic itself.
    pub(super) fn print_replay(&self) {
        let mut replay = self.command(&["replay"]);
        if let Ok(Ok(story)) = run_on_thread(WAIT_TIMEOUT, move || replay.output()) {
            eprintln!("{}", String::from_utf8_lossy(&story.stdout));
        }
    }
}
