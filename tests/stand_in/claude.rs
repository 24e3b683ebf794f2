//! Claude Code: a transcript for each session, and a file for each process with its session and state.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{fs, io};

use serde_json::{Value, json};

use crate::agent::{Agent, State, append_record, cwd, home, new_session_id, read_records};

/// The index of a process's start time among the fields of `/proc/PID/stat`.
const START_TIME_FIELD: usize = 21;

pub struct Claude {
    session: String,
}

fn project_folder() -> PathBuf {
    home().join(".claude/projects").join(cwd().replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
}

impl Claude {
    pub fn open(session: String) -> Self {
        Self { session }
    }

    /// Opens the project's most recently written session, as `--continue` does.
    pub fn open_latest() -> io::Result<Self> {
        let mut transcripts = Vec::new();
        for entry in fs::read_dir(project_folder())? {
            let entry = entry?;
            transcripts.push((entry.metadata()?.modified()?, entry.file_name()));
        }
        let (_, file_name) = transcripts.into_iter().max().ok_or(io::ErrorKind::NotFound)?;
        Ok(Self::open(file_name.to_string_lossy().replace(".jsonl", "")))
    }

    /// Claude Code finds a session in any project's folder.
    fn transcript(&self) -> PathBuf {
        let name = format!("{}.jsonl", self.session);
        let folders = fs::read_dir(home().join(".claude/projects")).into_iter().flatten().flatten();
        let existing = folders.map(|folder| folder.path().join(&name)).find(|path| path.exists());
        existing.unwrap_or_else(|| project_folder().join(name))
    }

    /// Appends a record as the child of the transcript's last one.
    fn log(&self, mut record: Value) -> io::Result<()> {
        record["parentUuid"] = match read_records(&self.transcript()).last() {
            Some(parent) => parent["uuid"].clone(),
            None => Value::Null,
        };
        // A record's id has the same form as a session's.
        record["uuid"] = json!(new_session_id());
        record["sessionId"] = json!(self.session);
        record["cwd"] = json!(cwd());
        append_record(&self.transcript(), &record)
    }
}

impl Agent for Claude {
    fn session(&self) -> &str {
        &self.session
    }

    fn begin_turn(&mut self, prompt: &str) -> io::Result<()> {
        self.log(json!({"type": "user", "turnOrigin": "human", "message": {"role": "user", "content": prompt}}))
    }

    fn end_turn(&mut self, _prompt: &str, reply: &str) -> io::Result<()> {
        let content = json!([{"type": "text", "text": reply}]);
        let message = json!({"role": "assistant", "content": content, "stop_reason": "end_turn"});
        self.log(json!({"type": "assistant", "message": message}))?;
        self.log(json!({"type": "system", "subtype": "turn_duration"}))
    }

    fn earlier_prompts(&self) -> Vec<String> {
        let mut prompts = Vec::new();
        for record in read_records(&self.transcript()) {
            if record["type"] == "user"
                && let Some(text) = record["message"]["content"].as_str()
            {
                prompts.push(text.to_owned());
            }
        }
        prompts
    }

    /// Runs a second Claude Code as a tool, in a session of its own.
    fn run_sub_agent(&mut self) -> io::Result<()> {
        Command::new("claude").arg("-p").env_remove("STAND_IN_ID").stdout(Stdio::null()).status()?;
        Ok(())
    }

    fn start_new_session(&mut self) -> io::Result<()> {
        self.session = new_session_id();
        self.report(State::Idle)
    }

    fn report(&mut self, state: State) -> io::Result<()> {
        let status = match state {
            State::Working => "busy",
            State::Blocked => "waiting",
            State::Idle | State::Done => "idle",
        };
        let pid = std::process::id();
        let stat = fs::read_to_string("/proc/self/stat")?;
        let start_time = stat.split(' ').nth(START_TIME_FIELD);
        let entry =
            json!({"pid": pid, "procStart": start_time, "sessionId": self.session, "status": status, "cwd": cwd()});

        let directory = home().join(".claude/sessions");
        fs::create_dir_all(&directory)?;
        fs::write(directory.join(format!("{pid}.json")), entry.to_string())
    }
}
