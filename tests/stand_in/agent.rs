//! What every stand-in agent can do, and the helpers that they share.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;

#[derive(Clone, Copy)]
pub enum State {
    Idle,
    Working,
    Blocked,
    Done,
}

pub trait Agent {
    fn session(&self) -> &str;

    fn begin_turn(&mut self, prompt: &str) -> io::Result<()>;

    fn end_turn(&mut self, prompt: &str, reply: &str) -> io::Result<()>;

    /// The session's prompts, as a resume would load them.
    fn earlier_prompts(&self) -> Vec<String>;

    fn run_sub_agent(&mut self) -> io::Result<()>;

    /// Obeys `/clear` or `/new`, if the real agent starts a new session for them.
    fn start_new_session(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Publishes the agent's state outside its log, if the real agent does.
    fn report(&mut self, _state: State) -> io::Result<()> {
        Ok(())
    }
}

pub fn home() -> PathBuf {
    std::env::home_dir().expect("the rig sets HOME")
}

pub fn cwd() -> String {
    std::env::current_dir().expect("the working directory exists").display().to_string()
}

/// Makes a directory in `parent` with the next free number for a name.
pub fn make_worktree(parent: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(parent)?;
    let worktree = parent.join((fs::read_dir(parent)?.count() + 1).to_string());
    fs::create_dir(&worktree)?;
    Ok(worktree)
}

/// An id in the form of a UUID, made unique by the time and the pid.
pub fn new_session_id() -> String {
    let nanos = SystemTime::UNIX_EPOCH.elapsed().expect("the clock is past 1970").as_nanos();
    format!("{:08x}-0000-4000-8000-{:012x}", nanos as u32, std::process::id())
}

pub fn writes_next_format() -> bool {
    std::env::var_os("STAND_IN_FORMAT").is_some()
}

/// Appends one line to a log, in one write.
pub fn append_record(log: &Path, record: &Value) -> io::Result<()> {
    if let Some(directory) = log.parent() {
        fs::create_dir_all(directory)?;
    }
    let mut file = File::options().create(true).append(true).open(log)?;
    file.write_all(format!("{record}\n").as_bytes())
}

/// The records of a log. Like a real agent, a stand-in takes a missing log for empty and skips damaged lines.
pub fn read_records(log: &Path) -> Vec<Value> {
    let text = fs::read_to_string(log).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}
