//! `find`, `show` and `usage`, and the index behind them.

mod context;
mod index;
mod picker;
mod show;
mod usage;
mod words;

use camino::Utf8PathBuf;
use serde_json::{Value, json};

use crate::rig::{Rig, sample};

fn id(number: usize) -> String {
    format!("{number:08}-0000-4000-8000-000000000000")
}

/// A record of the Claude Code conversation with this number. Those with higher numbers are newer.
fn record(number: usize, role: &str, message: Value) -> String {
    let began = format!("2026-07-01T00:{:02}:00Z", number % 60);
    let mut record = json!({"type": role, "uuid": "u", "sessionId": id(number), "cwd": "/src/app", "timestamp": began});
    record["message"] = message;
    format!("{record}\n")
}

fn prompt(number: usize, text: &str) -> String {
    record(number, "user", json!({"content": text}))
}

fn reply(number: usize, text: &str) -> String {
    record(number, "assistant", json!({"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}))
}

fn tool_output(number: usize, text: &str) -> String {
    record(number, "user", json!({"content": [{"type": "tool_result", "tool_use_id": "t", "content": text}]}))
}

impl Rig {
    fn store(&self, number: usize, records: &[String]) -> Utf8PathBuf {
        self.write(self.claude_transcript(&id(number)), records.concat())
    }

    /// The numbers of the conversations that `find` lists.
    #[track_caller]
    fn found(&self, args: &[&str]) -> Vec<usize> {
        numbers(&self.json(&[&["find"], args].concat()))
    }

    /// Puts a recording where its agent keeps it, and returns the id of its conversation.
    fn store_sample(&self, name: &str) -> String {
        let (agent, recording) = name.split_once('/').unwrap();
        let session = id(1);
        let path = match agent {
            "opencode" | "kilo" => {
                let path = self.write(self.home.join(format!(".local/share/{agent}/{agent}.db")), "");
                let database = rusqlite::Connection::open(path).unwrap();
                database.execute_batch("PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF").unwrap();
                database.execute_batch(&sample(&format!("{name}.sql"))).unwrap();
                return database
                    .query_row("SELECT id FROM session WHERE parent_id IS NULL", [], |row| row.get(0))
                    .unwrap();
            }
            "amplifier" => {
                for file in ["events.jsonl", "transcript.jsonl", "metadata.json"] {
                    self.write(self.amplifier_file(&session, file), sample(&format!("{name}/{file}")));
                }
                return session;
            }
            "copilot" => {
                let log = self.home.join(format!(".copilot/session-state/{session}/events.jsonl"));
                self.write(log, sample(&format!("copilot/{recording}/events.jsonl")));
                return session;
            }
            "claude" => format!(".claude/projects/-p/{session}.jsonl"),
            "codex" => format!(".codex/sessions/2026/12/25/rollout-2026-12-25T09-57-40-{session}.jsonl"),
            "qwen" => format!(".qwen/projects/-p/chats/{session}.jsonl"),
            "pi" => format!(".pi/agent/sessions/--p--/2026-12-31T09-32-31-467Z_{session}.jsonl"),
            _ => {
                let log = sample(&format!("{name}.jsonl"));
                let header: Value = serde_json::from_str(log.lines().next().unwrap()).unwrap();
                let session = header["sessionId"].as_str().unwrap();
                self.write(
                    self.home.join(format!(".gemini/tmp/p/chats/session-2026-12-31T09-18-{session:.8}.jsonl")),
                    log,
                );
                return session.to_owned();
            }
        };
        self.write(self.home.join(path), sample(&format!("{name}.jsonl")));
        session
    }
}

const AGENTS: [&str; 9] = ["amplifier", "claude", "codex", "copilot", "gemini", "kilo", "opencode", "pi", "qwen"];

fn numbers(rows: &Value) -> Vec<usize> {
    rows.as_array().unwrap().iter().map(|row| row["session"].as_str().unwrap()[..8].parse().unwrap()).collect()
}
