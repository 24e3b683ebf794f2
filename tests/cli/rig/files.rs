//! Files: those of the repository, those that a test writes, and where agents and paneward keep theirs.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Event, Input, Time};
use paneward_replay::journal::{Journal, Limits};
use rusqlite::Connection;
use rustix::fs::{CWD, Mode, mkfifoat};
use serde_json::Value;

use super::{BINARY, Rig, succeed};

/// An Amplifier transcript whose last tool call has no result.
pub const BROKEN_TRANSCRIPT: &str = r#"{"role": "user", "content": "one"}
{"role": "assistant", "content": "ok"}
{"role": "user", "content": "two"}
{"role": "assistant", "content": "", "tool_calls": [{"id": "a", "tool": "bash"}]}
"#;

/// A path in paneward's own repository.
pub fn project_file(path: &str) -> Utf8PathBuf {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The text of a file in `tests/samples`.
pub fn sample(path: &str) -> String {
    read(project_file("tests/samples").join(path))
}

/// The text of a file in `replay/tests/golden`.
pub fn golden_file(name: &str) -> String {
    read(project_file("replay/tests/golden").join(name))
}

#[track_caller]
pub fn read(path: impl AsRef<Utf8Path>) -> String {
    let path = path.as_ref();
    match fs::read_to_string(path) {
        Ok(text) => text,
        Err(error) => panic!("cannot read {path}: {error}"),
    }
}

/// Appends to a file that exists, in one write.
#[track_caller]
pub fn append(path: impl AsRef<Utf8Path>, contents: impl AsRef<[u8]>) {
    let mut file = fs::File::options().append(true).open(path.as_ref()).expect("the file exists");
    file.write_all(contents.as_ref()).expect("the file is written");
}

/// A file's permission bits.
pub fn mode(path: &Utf8Path) -> u32 {
    path.metadata().expect("the file exists").permissions().mode() & 0o777
}

pub fn make_fifo(path: &Utf8Path) {
    create_parent(path);
    mkfifoat(CWD, path.as_str(), Mode::RUSR | Mode::WUSR).expect("the FIFO is made");
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).expect("each line is JSON")).collect()
}

fn create_parent(path: &Utf8Path) {
    fs::create_dir_all(path.parent().expect("the path has a parent")).expect("the directory is made");
}

impl Rig {
    /// Writes a file, with its directories, and returns its path. A relative path starts at the project.
    pub fn write(&self, path: impl AsRef<Utf8Path>, contents: impl AsRef<[u8]>) -> Utf8PathBuf {
        let path = self.project.join(path);
        create_parent(&path);
        fs::write(&path, contents).expect("the file is written");
        path
    }

    /// Makes a directory in the project, and returns its path.
    pub fn make_directory(&self, name: &str) -> Utf8PathBuf {
        let path = self.project.join(name);
        fs::create_dir_all(&path).expect("the directory is made");
        path
    }

    /// Puts a shell script on the PATH, and returns its path.
    pub fn program(&self, name: &str, script: &str) -> Utf8PathBuf {
        let path = self.home.join("bin").join(name);
        create_parent(&path);
        // Another process writes the file. A child that another test forks meanwhile could otherwise inherit it open
        // for writing, and then the file could not be executed.
        let write = r#"printf '#!/bin/sh\n%s\n' "$1" >"$2" && chmod +x "$2""#;
        succeed(self.external("sh").args(["-c", write, "sh", script, path.as_str()]));
        path
    }

    pub fn put_paneward_on_path(&self) {
        std::os::unix::fs::symlink(BINARY, self.home.join("bin/paneward")).expect("paneward is linked");
    }

    /// Writes paneward's `config.toml`, and returns its path.
    pub fn write_settings(&self, text: &str) -> Utf8PathBuf {
        self.write(self.home.join(".config/paneward/config.toml"), text)
    }

    /// The state files in which `text` occurs.
    #[track_caller]
    pub fn state_files_containing(&self, text: &str) -> Vec<String> {
        let found = super::output(self.external("grep").args(["-rlsD", "skip", text, self.state().as_str()]));
        String::from_utf8_lossy(&found.stdout).lines().map(String::from).collect()
    }

    pub fn first_journal_segment(&self) -> Utf8PathBuf {
        self.state().join("journal/00000001.journal")
    }

    pub fn delete_journal(&self) {
        fs::remove_dir_all(self.state().join("journal")).expect("the journal exists");
    }

    /// Writes inputs to the journal, as a daemon would. No daemon may be running.
    pub fn append_to_journal(&self, limits: Limits, inputs: Vec<Input>) {
        fs::create_dir_all(self.state()).expect("the state directory is made");
        let mut opened = Journal::open(&self.state().join("journal"), "test", limits).expect("the journal opens");
        for input in inputs {
            let at = opened.engine.now().max(Time(1000));
            opened.journal.step(&mut opened.engine, Event { at, input });
            opened.journal.commit(&opened.engine);
        }
    }

    /// The directory with the records of the rig's only pane.
    #[track_caller]
    pub fn only_pane_directory(&self) -> Utf8PathBuf {
        let entries = self.state().join("panes").read_dir_utf8().expect("a pane has been started");
        let directories: Vec<_> = entries.flatten().collect();
        assert_eq!(directories.len(), 1);
        directories[0].path().to_owned()
    }

    /// A golden file, with its paths moved into this rig's home.
    pub fn golden_file_at_home(&self, name: &str) -> String {
        golden_file(name).replace("/home/user", self.home.as_str())
    }

    /// A file of an Amplifier session of the project.
    pub fn amplifier_file(&self, session: &str, name: &str) -> Utf8PathBuf {
        let folder = self.project.as_str().replace('/', "-");
        self.home.join(format!(".amplifier/projects/{folder}/sessions/{session}/{name}"))
    }

    /// The transcript of a Claude Code session of the project.
    pub fn claude_transcript(&self, session: &str) -> Utf8PathBuf {
        let folder = self.project.as_str().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        self.home.join(format!(".claude/projects/{folder}/{session}.jsonl"))
    }

    /// Creates OpenCode's database from a recording in `tests/samples/opencode`, and returns it open for writing.
    pub fn opencode_store(&self, recording: &str) -> Connection {
        let path = self.write(self.home.join(".local/share/opencode/opencode.db"), "");
        let database = Connection::open(path).expect("the database opens");
        let pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF";
        database.execute_batch(pragmas).expect("the pragmas are taken");
        database.execute_batch(&sample(&format!("opencode/{recording}.sql"))).expect("the recording loads");
        database
    }
}
