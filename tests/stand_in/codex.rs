use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::{Agent, append, cwd, home, is_next_format, new_id, records};

pub struct Codex {
    id: String,
    /// `None` where a shared server would hold them.
    locks: Option<Vec<File>>,
}

fn rollout(id: &str) -> PathBuf {
    let today = paneward_live::wall_time().to_string()[..10].to_owned();
    home().join(format!(".codex/sessions/{}/rollout-{today}T00-00-00-{id}.jsonl", today.replace('-', "/")))
}

fn log(path: &Path, kind: &str, payload: Value) -> io::Result<()> {
    append(path, &json!({"ordinal": records(path).len(), "type": kind, "payload": payload}))
}

impl Codex {
    pub fn open(id: String, holds_locks: bool) -> io::Result<Self> {
        let mut agent = Self { id: id.clone(), locks: holds_locks.then(Vec::new) };
        agent.lock(&id).map(|()| agent)
    }

    fn lock(&mut self, id: &str) -> io::Result<()> {
        let directory = home().join(".codex/thread-writer-locks");
        fs::create_dir_all(&directory)?;
        let lock = File::create(directory.join(format!("{id}.lock")))?;
        self.locks.iter_mut().zip([lock]).for_each(|(locks, lock)| locks.push(lock));
        Ok(())
    }

    fn say(&self, role: &str, text: &str) -> io::Result<()> {
        log(&rollout(&self.id), "response_item", json!({"type": "message", "role": role, "content": [{"text": text}]}))
    }
}

impl Agent for Codex {
    fn id(&self) -> &str {
        &self.id
    }

    fn begin(&mut self, prompt: &str) -> io::Result<()> {
        let path = rollout(&self.id);
        if !path.exists() {
            let version = if is_next_format() { "9.0.0" } else { "0.177.3" };
            log(&path, "session_meta", json!({"id": self.id, "cwd": cwd(), "cli_version": version}))?;
        }
        if is_next_format() {
            return log(&path, "turn", json!({"state": "open"}));
        }
        log(&path, "event_msg", json!({"type": "task_started"}))?;
        self.say("user", prompt)?;
        let item = json!({"type": "UserMessage", "content": [{"text": prompt}]});
        log(&path, "event_msg", json!({"type": "item_completed", "item": item}))
    }

    fn end(&mut self, _prompt: &str, reply: &str) -> io::Result<()> {
        self.say("assistant", reply)?;
        log(&rollout(&self.id), "event_msg", json!({"type": "task_complete", "last_agent_message": reply}))
    }

    fn history(&self) -> Vec<String> {
        let prompts = records(&rollout(&self.id)).into_iter().filter(|record| record["payload"]["role"] == "user");
        prompts.filter_map(|record| Some(record["payload"]["content"][0]["text"].as_str()?.into())).collect()
    }

    fn start_sub_agent(&mut self) -> io::Result<()> {
        let child = new_id();
        self.lock(&child)?;
        log(&rollout(&child), "session_meta", json!({"id": child, "parent_thread_id": self.id, "cwd": cwd()}))?;
        log(&rollout(&child), "event_msg", json!({"type": "task_started"}))?;
        log(&rollout(&child), "event_msg", json!({"type": "task_complete"}))
    }

    fn start_over(&mut self) -> io::Result<()> {
        self.id = new_id();
        self.lock(&self.id.clone())
    }

    fn report(&mut self, state: &str) -> io::Result<()> {
        print!("\x1b]7501;state={state}:app=codex\x1b\\");
        io::stdout().flush()
    }
}
