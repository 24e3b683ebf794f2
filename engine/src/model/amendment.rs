//! What a running agent shows of its launch that its command line did not.

use serde::{Deserialize, Serialize};

use super::{AgentKind, Digest, HolderId, Location, SessionId};

/// What must be changed in a pane's launch before that is repeated.
#[derive(Clone, Debug, PartialEq)]
pub struct Amendment {
    pub holder: HolderId,
    pub agent: AgentKind,
    pub session: Option<SessionId>,
    pub prompt: LaunchPrompt,
    /// The directory that the agent has moved to by itself, such as a worktree.
    pub moved_to: Option<Location>,
}

/// What the log shows of a prompt that may have come from the command line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(default)]
pub struct LaunchPrompt {
    /// The first turn's text, unless that was typed. There are several if turns were logged before anybody looked.
    pub digests: Vec<Digest>,
    /// The agent may have logged another text than it was given, as it does for a command.
    pub is_rewritten: bool,
    /// The pane shows its keys, and none of them started the turn.
    pub is_untyped: bool,
    /// The key that started the turn was reported late, so no word is the prompt, whatever was concluded before.
    pub was_typed: bool,
}

/// A word of a command line that is either its prompt or the value of an unknown option.
pub struct PossiblePrompt {
    /// `None` if the word held a credential, and was not stored.
    pub digest: Option<Digest>,
    /// The word starts with a slash command.
    pub is_command: bool,
}

impl LaunchPrompt {
    /// Which of the words was the prompt. `None` if all are values.
    pub fn find_among(&self, words: &[PossiblePrompt]) -> Option<usize> {
        let is_logged = |word: &PossiblePrompt| word.digest.as_ref().is_some_and(|text| self.digests.contains(text));
        if let Some(position) = words.iter().rposition(is_logged) {
            return Some(position);
        }
        // The texts cannot always be compared. A prompt comes last by custom.
        let last = words.last()?;
        let is_prompt = if self.is_rewritten {
            self.is_untyped || last.is_command
        } else {
            self.is_untyped && last.digest.is_none()
        };
        is_prompt.then_some(words.len() - 1)
    }
}
