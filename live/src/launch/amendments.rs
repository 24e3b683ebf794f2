//! What the daemon has learned of a launch after its record was written.
//!
//! It is kept in a file of its own, because the pane's holder may write the record again at any time.

use std::io::{self, ErrorKind};

use paneward_engine::{AgentKind, Amendment, LaunchPrompt, Location, PossiblePrompt, Secret};
use paneward_support::files::{read_regular, write_atomically};
use paneward_support::text::to_json;
use serde::{Deserialize, Serialize};

use super::record::LaunchRecord;
use super::redaction::needed_variable;
use super::text::decode;
use crate::state_dir::HolderDir;

const VERSION: u32 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Amendments {
    version: u32,
    agent: AgentKind,
    /// A hash of the stored word that was the prompt. It has no key, so that a restore does not depend on one.
    prompt: Option<String>,
    moved_to: Option<Location>,
}

impl Amendments {
    fn none(agent: AgentKind) -> Self {
        Self { version: VERSION, agent, prompt: None, moved_to: None }
    }

    /// An error means that there may be amendments, and that they cannot be read.
    pub(super) fn load(directory: &HolderDir, agent: AgentKind) -> io::Result<Self> {
        let bytes = match read_regular(&directory.amendments()) {
            Ok(bytes) => bytes,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(Self::none(agent));
            }
            Err(error) => return Err(error),
        };
        let stored: Self = serde_json::from_slice(&bytes)?;
        if stored.version != VERSION {
            return Err(io::Error::new(ErrorKind::InvalidData, "it is of a later version"));
        }
        Ok(if stored.agent == agent { stored } else { Self::none(agent) })
    }

    /// Stores an amendment of `launch`, and returns whether that has changed anything.
    pub(super) fn save(
        directory: &HolderDir,
        launch: &LaunchRecord,
        amendment: &Amendment,
        secret: &Secret,
    ) -> io::Result<bool> {
        // A damaged file is replaced.
        let stored = Self::load(directory, amendment.agent).ok();
        // An earlier prompt is kept, since the engine may have lost it. It matches no other word.
        let earlier_prompt =
            stored.as_ref().and_then(|stored| stored.prompt.clone()).filter(|_| !amendment.prompt.was_typed);
        let amendments = Self {
            prompt: find_prompt(launch, &amendment.prompt, secret).map(hash).or(earlier_prompt),
            moved_to: amendment.moved_to.clone(),
            ..Self::none(amendment.agent)
        };
        if stored.as_ref() == Some(&amendments) {
            return Ok(false);
        }
        write_atomically(&directory.amendments(), to_json(&amendments).as_bytes())?;
        Ok(true)
    }

    pub(super) fn apply(&self, launch: &mut LaunchRecord) {
        let is_prompt = |&position: &usize| self.prompt == Some(hash(&launch.arguments[position]));
        if let Some(position) = launch.parsed().possible_prompts.into_iter().rfind(is_prompt) {
            // Behind `--` it is plainly the prompt, which no relaunch repeats.
            let prompt = launch.arguments.remove(position);
            launch.arguments.extend(["--".to_owned(), prompt]);
        }
        if let Some(directory) = &self.moved_to {
            launch.follow_agent_to(directory);
        }
    }
}

fn hash(word: &str) -> String {
    blake3::hash(word.as_bytes()).to_string()
}

/// The stored word that the log shows to have been the prompt, if it stands where a value could.
fn find_prompt<'a>(launch: &'a LaunchRecord, logged: &LaunchPrompt, secret: &Secret) -> Option<&'a str> {
    let positions = launch.parsed().possible_prompts;
    let mut words = Vec::new();
    for &position in &positions {
        let word = &launch.arguments[position];
        let text = if needed_variable(word).is_some() { None } else { decode(word) };
        let digest = text.map(|text| secret.digest_text(text.as_encoded_bytes()));
        words.push(PossiblePrompt { digest, is_command: is_slash_command(word) });
    }
    Some(&launch.arguments[positions[logged.find_among(&words)?]])
}

/// Unlike a path, a command has no second slash in its first word.
fn is_slash_command(text: &str) -> bool {
    let first_word = text.split_whitespace().next().unwrap_or_default();
    first_word.strip_prefix('/').is_some_and(|name| !name.contains('/'))
}
