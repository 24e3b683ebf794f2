use std::path::PathBuf;
use std::{fs, io};

use serde_json::{Value, json};

use crate::{Agent, append, cwd, home, is_next_format, records};

pub struct Amplifier {
    id: String,
    parent: Option<String>,
    has_started: bool,
}

impl Amplifier {
    pub fn open(id: String, is_resumed: bool) -> io::Result<Self> {
        let agent = Self { id, parent: None, has_started: false };
        if is_resumed {
            agent.file("metadata.json").metadata()?;
        }
        Ok(agent)
    }

    fn file(&self, name: &str) -> PathBuf {
        home().join(format!(".amplifier/projects/{}/sessions/{}/{name}", cwd().replace('/', "-"), self.id))
    }

    fn log(&self, event: &str, mut data: Value) -> io::Result<()> {
        data["parent_id"] = json!(self.parent);
        let schema = json!({"name": "amplifier.log", "ver": if is_next_format() { "2.0.0" } else { "1.0.0" }});
        append(
            &self.file("events.jsonl"),
            &json!({"schema": schema, "event": event, "session_id": self.id, "data": data}),
        )
    }
}

impl Agent for Amplifier {
    fn id(&self) -> &str {
        &self.id
    }

    fn begin(&mut self, prompt: &str) -> io::Result<()> {
        if !std::mem::replace(&mut self.has_started, true) {
            self.log("session:start", json!({}))?;
            self.log("session:config", json!({"raw": {"working_dir": cwd()}}))?;
        }
        self.log("prompt:submit", json!({"prompt": prompt}))
    }

    fn end(&mut self, prompt: &str, reply: &str) -> io::Result<()> {
        if prompt.contains("#fail") {
            return self.log("orchestrator:complete", json!({"status": "error"}));
        }
        self.log("orchestrator:complete", json!({"status": "success"}))?;
        self.log("prompt:complete", json!({"response": reply}))?;
        append(&self.file("transcript.jsonl"), &json!({"role": "user", "content": prompt}))?;
        append(&self.file("transcript.jsonl"), &json!({"role": "assistant", "content": reply}))?;
        let metadata = json!({"session_id": self.id, "working_dir": cwd(), "parent_id": self.parent});
        fs::write(self.file("metadata.json"), metadata.to_string())
    }

    fn history(&self) -> Vec<String> {
        let prompts = records(&self.file("transcript.jsonl")).into_iter().filter(|entry| entry["role"] == "user");
        prompts.filter_map(|entry| Some(entry["content"].as_str()?.into())).collect()
    }

    fn start_sub_agent(&mut self) -> io::Result<()> {
        let mut child = Self { id: format!("{}_explorer", self.id), parent: Some(self.id.clone()), has_started: false };
        child.begin("look around")?;
        child.end("look around", "seen")
    }
}
