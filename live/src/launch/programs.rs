//! Finding a launch's programs again, after they have been installed somewhere else.

use std::env::{join_paths, split_paths};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use paneward_engine::AgentKind;
use paneward_engine::agents::arguments_start;

use super::record::LaunchRecord;
use super::redaction;
use super::search_path::which;
use super::text::{decode, encode};
use crate::custom_agents::program_of;
use crate::process::words;

/// Wrappers that see the same files as paneward does. The words after any other may be paths inside a sandbox.
const PLAIN_WRAPPERS: &[&str] = &["env", "ionice", "nice", "nohup", "setsid", "stdbuf", "taskset", "time", "timeout"];
/// Linux reads no more of a script's `#!` line.
const MAX_INTERPRETER_LINE_BYTES: u64 = 256;

impl LaunchRecord {
    /// Looks for each program that is gone on this process's `PATH`. One that is not there either is left as it is.
    pub(crate) fn find_moved_programs(&mut self) {
        let Some(present_path) = std::env::var_os("PATH") else { return };
        let has_replaced_program = self.replace_moved_programs(&present_path);
        // A program may run others by name: a wrapper its agent, and a script its interpreter.
        if has_replaced_program || self.needs_directories_of(&present_path) {
            self.extend_search_path(&present_path);
        }
    }

    /// The name of the program, or of an interpreter's script, if that is gone.
    pub(crate) fn missing_program(&self) -> Option<String> {
        let is_found = decode(&self.program[0]).is_some_and(|name| self.find(&name, &self.search_path()).is_some());
        if !is_found {
            return Some(redaction::show(&self.program[0]));
        }
        let script = self.program.get(self.script_position())?;
        (self.agent != AgentKind::Shell && gone_path(script).is_some()).then(|| redaction::show(script))
    }

    /// Where the script is, if the program runs one. An interpreter's own options come before it.
    fn script_position(&self) -> usize {
        let options = self.program[1..].iter().take_while(|word| word.starts_with('-')).count();
        if is_interpreter(&self.program[0]) { 1 + options } else { 1 }
    }

    fn search_path(&self) -> OsString {
        self.variable("PATH").or_else(|| std::env::var_os("PATH")).unwrap_or_default()
    }

    fn find(&self, name: &OsStr, search_path: &OsStr) -> Option<PathBuf> {
        which(name, search_path, &self.cwd())
    }

    /// Replaces the programs that are named by their whole path. Returns whether there was one.
    fn replace_moved_programs(&mut self, present_path: &OsStr) -> bool {
        let mut has_replaced = false;
        // Backwards, because a script takes its interpreter's place.
        for position in (0..self.program.len()).rev() {
            let Some(found) = self.new_place_of(position, present_path) else { continue };
            let is_script = position == self.script_position() && is_interpreter(&self.program[0]);
            // An interpreter's option may confine the agent, so it is dropped only if the new script asks for it too.
            if is_script && !first_line_has(&found, &self.program[1..position]) {
                continue;
            }
            self.program[position] = encode(found);
            has_replaced = true;
            // The new installation may be written in another language, and names its own interpreter if it has one.
            if is_script {
                self.program.drain(..position);
                break;
            }
        }
        has_replaced
    }

    fn new_place_of(&self, position: usize, present_path: &OsStr) -> Option<PathBuf> {
        let word = &self.program[position];
        let gone = gone_path(word)?;
        let first_name = file_name(&self.program[0]);
        let names_agent =
            self.agent != AgentKind::Shell && arguments_start(&words(&self.program[position..=position])).is_some();
        let is_program = match position {
            0 => true,
            _ if position == self.script_position() => self.agent != AgentKind::Shell,
            _ => names_agent && PLAIN_WRAPPERS.contains(&first_name),
        };
        if !is_program {
            return None;
        }
        // An agent's own file may have another name than its command, as `claude-code/cli.js` has.
        let name = if names_agent { program_of(self.agent).into() } else { gone.file_name()?.to_owned() };
        self.find(&name, present_path)
    }

    /// Whether the program or its agent is on the present `PATH`, and no longer on the recorded one.
    fn needs_directories_of(&self, present_path: &OsStr) -> bool {
        let mut names: Vec<OsString> = decode(&self.program[0]).into_iter().collect();
        if self.agent != AgentKind::Shell {
            names.push(program_of(self.agent).into());
        }
        let recorded_path = self.search_path();
        names.iter().any(|name| self.find(name, &recorded_path).is_none() && self.find(name, present_path).is_some())
    }

    /// The new directories come last, so that every other name still means the same program.
    fn extend_search_path(&mut self, present_path: &OsStr) {
        let mut directories: Vec<PathBuf> = split_paths(&self.search_path()).collect();
        for directory in split_paths(present_path) {
            if !directories.contains(&directory) {
                directories.push(directory);
            }
        }
        // Directories that were split from a `PATH` can always be joined again.
        if let Ok(joined) = join_paths(directories) {
            self.environment.insert("PATH".into(), encode(joined));
        }
    }
}

/// A stored word as a path, if it is an absolute one that leads nowhere.
fn gone_path(word: &str) -> Option<PathBuf> {
    let path = PathBuf::from(decode(word)?);
    (path.is_absolute() && !path.exists()).then_some(path)
}

/// Whether a script's `#!` line has all of these words.
fn first_line_has(script: &Path, words: &[String]) -> bool {
    let mut line = String::new();
    if let Ok(file) = File::open(script) {
        // A file that is not text leaves the line empty.
        let _ = BufReader::new(file.take(MAX_INTERPRETER_LINE_BYTES)).read_line(&mut line);
    }
    words.iter().all(|word| line.split_whitespace().any(|present| present == word))
}

fn file_name(word: &str) -> &str {
    Path::new(word).file_name().and_then(OsStr::to_str).unwrap_or(word)
}

fn is_interpreter(word: &str) -> bool {
    let name = file_name(word);
    matches!(name, "node" | "nodejs" | "bun") || name.starts_with("python")
}
