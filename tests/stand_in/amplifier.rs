//! Amplifier: a directory for each session, with an event log, a transcript and metadata.

use std::path::PathBuf;
use std::{fs, io};

use serde_json::{Value, json};

use crate::agent::{Agent, append_record, cwd, home, read_records, writes_next_format};

pub struct Amplifier {
    session: String,
    /// The session that started this one, if this is a sub-agent.
    parent: Option<String>,
    has_logged_start: bool,
}

impl Amplifier {
    pub fn open(session: String, is_resumed: bool) -> io::Result<Self> {
        let agent = Self { session, parent: None, has_logged_start: false };
        if is_resumed {
            // Amplifier refuses to resume a session that has no metadata.
            agent.file("metadata.json").metadata()?;
        }
        Ok(agent)
    }

    fn file(&self, name: &str) -> PathBuf {
        home().join(format!(".amplifier/projects/{}/sessions/{}/{name}", cwd().replace('/', "-"), self.session))
    }

    fn log(&self, event: &str, mut data: Value) -> io::Result<()> {
        data["parent_id"] = json!(self.parent);
        let version = if writes_next_format() { "2.0.0" } else { "1.0.0" };
        let schema = json!({"name": "amplifier.log", "ver": version});
        let record = json!({"schema": schema, "event": event, "session_id": self.session, "data": data});
        append_record(&self.file("events.jsonl"), &record)
    }
}

impl Agent for Amplifier {
    fn session(&self) -> &str {
        &self.session
    }

    fn begin_turn(&mut self, prompt: &str) -> io::Result<()> {
        if !self.has_logged_start {
            self.has_logged_start = true;
            self.log("session:start", json!({}))?;
            self.log("session:config", json!({"raw": {"working_dir": cwd()}}))?;
        }
        self.log("prompt:submit", json!({"prompt": prompt}))
    }

    fn end_turn(&mut self, prompt: &str, reply: &str) -> io::Result<()> {
        if prompt.contains("#fail") {
            self.log("provider:error", json!({"error": "the model is \x1b[1mdown"}))?;
            return self.log("orchestrator:complete", json!({"status": "error"}));
        }
        self.log("orchestrator:complete", json!({"status": "success"}))?;
        self.log("prompt:complete", json!({"response": reply}))?;

        let transcript = self.file("transcript.jsonl");
        append_record(&transcript, &json!({"role": "user", "content": prompt}))?;
        append_record(&transcript, &json!({"role": "assistant", "content": reply}))?;
        let metadata = json!({"session_id": self.session, "working_dir": cwd(), "parent_id": self.parent});
        fs::write(self.file("metadata.json"), metadata.to_string())
    }

    fn earlier_prompts(&self) -> Vec<String> {
        let mut prompts = Vec::new();
        for message in read_records(&self.file("transcript.jsonl")) {
            if message["role"] == "user"
                && let Some(text) = message["content"].as_str()
            {
                prompts.push(text.to_owned());
            }
        }
        prompts
    }

    fn run_sub_agent(&mut self) -> io::Result<()> {
        let session = format!("{}_explorer", self.session);
        let mut child = Self { session, parent: Some(self.session.clone()), has_logged_start: false };
        child.begin_turn("look around")?;
        child.end_turn("look around", "seen")
    }
}
