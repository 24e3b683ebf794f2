//! Proof by content, paneward's copies, and putting them back.

mod failing;
mod forecasting;
mod forgetting;
mod keeping;
mod moving;
mod proving;
mod putting_back;
mod resuming;
mod stored_forms;

use camino::Utf8PathBuf;
use serde_json::Value;

use crate::rig::Rig;

const PROMPTS: [&str; 3] = ["one", "two", "three"];

impl Rig {
    /// Starts pane `a`, and returns its session once three turns are copied.
    fn with_three_turns(&self, command: &str) -> String {
        let command: Vec<&str> = command.split(' ').collect();
        self.ok(&[&["run", "-d", "--name", "a", "--"], &command[..]].concat());
        for prompt in PROMPTS {
            self.ok(&["send", "a", prompt, "--wait"]);
        }
        self.copies();
        self.pane("a")["session"].as_str().unwrap().to_owned()
    }

    /// Listing the copies has the daemon make those that are due.
    fn copies(&self) -> Vec<Value> {
        self.json(&["copies"]).as_array().unwrap().clone()
    }

    /// The file that the agent loads.
    fn history_of(&self, session: &str) -> Utf8PathBuf {
        let entry = Utf8PathBuf::from(self.json(&["info", session])["path"].as_str().unwrap());
        if entry.is_dir() { entry.join("transcript.jsonl") } else { entry }
    }

    fn copy_of(&self, agent: &str, session: &str) -> Utf8PathBuf {
        self.state().join(format!("copies/{agent}/{session}/current.copy"))
    }

    /// The prompts that the pane's model is given.
    fn recalled(&self, pane: &str) -> String {
        let reply = self.json(&["send", pane, "#recall", "--wait"])["reply"].clone();
        reply.as_str().unwrap().trim().trim_start_matches("history: ").to_owned()
    }
}

/// The text up to the line that holds this prompt.
fn before_prompt<'a>(text: &'a str, prompt: &str) -> &'a str {
    let found = text.find(&format!("\"{prompt}\"")).unwrap();
    &text[..text[..found].rfind('\n').map_or(0, |end| end + 1)]
}
