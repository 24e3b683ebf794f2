//! Codex: a rollout file and a lock file for each session, and its state as an escape sequence on the terminal.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::agent::{
    Agent, State, append_record, cwd, home, make_worktree, new_session_id, read_records, writes_next_format,
};

pub struct Codex {
    session: String,
    /// Without `--no-daemon`, a shared server would hold the lock files open, and not this process.
    holds_locks: bool,
    locks: Vec<File>,
    /// Where the session works. The process stays where it was started.
    directory: String,
}

fn rollout(session: &str) -> PathBuf {
    let now = paneward_live::wall_time().to_string();
    let today = &now[..10];
    home().join(format!(".codex/sessions/{}/rollout-{today}T00-00-00-{session}.jsonl", today.replace('-', "/")))
}

fn log(session: &str, kind: &str, payload: Value) -> io::Result<()> {
    let path = rollout(session);
    let ordinal = read_records(&path).len();
    append_record(&path, &json!({"ordinal": ordinal, "type": kind, "payload": payload}))
}

impl Codex {
    pub fn open(session: String, holds_locks: bool) -> io::Result<Self> {
        let mut agent = Self { session: session.clone(), holds_locks, locks: Vec::new(), directory: cwd() };
        agent.lock(&session)?;
        Ok(agent)
    }

    /// `has_cd_option` says that the command line names the present directory.
    pub fn choose_directory(&mut self, makes_worktree: bool, has_cd_option: bool) -> io::Result<()> {
        let records = read_records(&rollout(&self.session));
        let logged = records.iter().rev().find_map(|record| {
            let payload = &record["payload"];
            payload["cwd"].as_str().or(payload["thread_settings"]["cwd"].as_str())
        });
        match logged {
            Some(_) if makes_worktree => Err(io::Error::other("`--worktree` supports new sessions")),
            Some(logged) if logged == self.directory => Ok(()),
            Some(_) if has_cd_option => {
                let settings = json!({"type": "thread_settings_applied", "thread_settings": {"cwd": self.directory}});
                log(&self.session, "event_msg", settings)
            }
            Some(_) => Err(io::Error::other("Codex would ask which directory to use")),
            None if makes_worktree => {
                let checkout = self.directory.rsplit('/').next().unwrap_or_default();
                self.directory = make_worktree(&home().join(".codex/worktrees"))?.join(checkout).display().to_string();
                fs::create_dir(&self.directory)
            }
            None => Ok(()),
        }
    }

    fn lock(&mut self, session: &str) -> io::Result<()> {
        let directory = home().join(".codex/thread-writer-locks");
        fs::create_dir_all(&directory)?;
        let lock = File::create(directory.join(format!("{session}.lock")))?;
        if self.holds_locks {
            self.locks.push(lock);
        }
        Ok(())
    }

    fn log_message(&self, role: &str, text: &str) -> io::Result<()> {
        log(&self.session, "response_item", json!({"type": "message", "role": role, "content": [{"text": text}]}))
    }
}

impl Agent for Codex {
    fn session(&self) -> &str {
        &self.session
    }

    fn begin_turn(&mut self, prompt: &str) -> io::Result<()> {
        if !rollout(&self.session).exists() {
            let version = if writes_next_format() { "9.0.0" } else { "0.177.3" };
            log(
                &self.session,
                "session_meta",
                json!({"id": self.session, "cwd": self.directory, "cli_version": version}),
            )?;
        }
        if writes_next_format() {
            return log(&self.session, "turn", json!({"state": "open"}));
        }
        log(&self.session, "event_msg", json!({"type": "task_started"}))?;
        self.log_message("user", prompt)?;
        let item = json!({"type": "UserMessage", "content": [{"text": prompt}]});
        log(&self.session, "event_msg", json!({"type": "item_completed", "item": item}))
    }

    fn end_turn(&mut self, _prompt: &str, reply: &str) -> io::Result<()> {
        self.log_message("assistant", reply)?;
        log(&self.session, "event_msg", json!({"type": "task_complete", "last_agent_message": reply}))
    }

    fn earlier_prompts(&self) -> Vec<String> {
        let mut prompts = Vec::new();
        for record in read_records(&rollout(&self.session)) {
            let payload = &record["payload"];
            if payload["role"] == "user"
                && let Some(text) = payload["content"][0]["text"].as_str()
            {
                prompts.push(text.to_owned());
            }
        }
        prompts
    }

    fn run_sub_agent(&mut self) -> io::Result<()> {
        let child = new_session_id();
        self.lock(&child)?;
        log(&child, "session_meta", json!({"id": child, "parent_thread_id": self.session, "cwd": cwd()}))?;
        log(&child, "event_msg", json!({"type": "task_started"}))?;
        log(&child, "event_msg", json!({"type": "task_complete"}))
    }

    fn start_new_session(&mut self) -> io::Result<()> {
        let session = new_session_id();
        self.lock(&session)?;
        self.session = session;
        Ok(())
    }

    fn report(&mut self, state: State) -> io::Result<()> {
        let name = match state {
            State::Idle => "idle",
            State::Working => "working",
            State::Blocked => "blocked",
            State::Done => "done",
        };
        print!("\x1b]7501;state={name}:app=codex\x1b\\");
        io::stdout().flush()
    }
}
