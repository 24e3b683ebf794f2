use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{fs, io};

use serde_json::{Value, json};

use crate::{Agent, append, cwd, home, new_id, records};

pub struct Claude {
    id: String,
}

fn folder() -> PathBuf {
    home().join(".claude/projects").join(cwd().replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
}

impl Claude {
    pub fn open(mut id: String, continues: bool) -> io::Result<Self> {
        if continues {
            let latest =
                fs::read_dir(folder())?.flatten().max_by_key(|it| it.metadata().and_then(|it| it.modified()).ok());
            id = latest.ok_or(io::ErrorKind::NotFound)?.file_name().to_string_lossy().replace(".jsonl", "");
        }
        Ok(Self { id })
    }

    fn file(&self) -> PathBuf {
        folder().join(format!("{}.jsonl", self.id))
    }

    fn log(&self, mut record: Value) -> io::Result<()> {
        record["parentUuid"] = records(&self.file()).last().map_or(Value::Null, |last| last["uuid"].clone());
        (record["uuid"], record["sessionId"], record["cwd"]) = (new_id().into(), json!(self.id), cwd().into());
        append(&self.file(), &record)
    }
}

impl Agent for Claude {
    fn id(&self) -> &str {
        &self.id
    }

    fn begin(&mut self, prompt: &str) -> io::Result<()> {
        self.log(json!({"type": "user", "turnOrigin": "human", "message": {"role": "user", "content": prompt}}))
    }

    fn end(&mut self, _prompt: &str, reply: &str) -> io::Result<()> {
        let message =
            json!({"role": "assistant", "content": [{"type": "text", "text": reply}], "stop_reason": "end_turn"});
        self.log(json!({"type": "assistant", "message": message}))?;
        self.log(json!({"type": "system", "subtype": "turn_duration"}))
    }

    fn history(&self) -> Vec<String> {
        let prompts = records(&self.file()).into_iter().filter(|record| record["type"] == "user");
        prompts.filter_map(|record| Some(record["message"]["content"].as_str()?.into())).collect()
    }

    fn start_sub_agent(&mut self) -> io::Result<()> {
        Command::new("claude").arg("-p").env_remove("STAND_IN_ID").stdout(Stdio::null()).status().map(drop)
    }

    fn start_over(&mut self) -> io::Result<()> {
        self.id = new_id();
        self.report("idle")
    }

    fn report(&mut self, state: &str) -> io::Result<()> {
        let status = match state {
            "working" => "busy",
            "blocked" => "waiting",
            _ => "idle",
        };
        let (pid, stat) = (std::process::id(), fs::read_to_string("/proc/self/stat")?);
        let entry = json!({"pid": pid, "procStart": stat.split(' ').nth(21), "sessionId": self.id, "status": status});
        fs::create_dir_all(home().join(".claude/sessions"))?;
        fs::write(home().join(format!(".claude/sessions/{pid}.json")), entry.to_string())
    }
}
