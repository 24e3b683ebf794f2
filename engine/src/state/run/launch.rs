//! What has become of the run's launch: whether it had a prompt, and whether the agent stayed in its directory.

use serde::{Deserialize, Serialize};

use crate::model::{Digest, LaunchPrompt, Location, Prompt};

/// Of the turns that came before the pane was watched, only this many are compared with the command line.
const MAX_EARLIER_PROMPTS: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
enum FirstTurn {
    #[default]
    Unseen,
    /// It has begun, and its prompt is in a later record.
    AwaitsPrompt,
    Seen,
    /// It was typed, or a later turn has begun.
    Past,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(default)]
pub(crate) struct LaunchState {
    first_turn: FirstTurn,
    prompt: LaunchPrompt,
    makes_worktree: bool,
    has_moved: bool,
    /// The directory in which the user has asked to have the agent back, since its own has moved.
    returns_to: Option<Location>,
}

/// The prompt.
impl LaunchState {
    pub(crate) fn prompt(&self) -> &LaunchPrompt {
        &self.prompt
    }

    pub(crate) fn has_seen_turn(&self) -> bool {
        self.first_turn != FirstTurn::Unseen
    }

    pub(crate) fn awaits_prompt(&self) -> bool {
        self.first_turn == FirstTurn::AwaitsPrompt
    }

    /// No later turn can have been started by the command line.
    pub(crate) fn note_typed_turn(&mut self) {
        self.first_turn = FirstTurn::Past;
    }

    /// Whether the latest turn is one that the command line may have started.
    pub(crate) fn is_at_first_turn(&self) -> bool {
        matches!(self.first_turn, FirstTurn::AwaitsPrompt | FirstTurn::Seen)
    }

    /// The first turn was typed after all.
    pub(crate) fn note_late_key(&mut self) {
        self.first_turn = FirstTurn::Past;
        self.prompt = LaunchPrompt { was_typed: true, ..LaunchPrompt::default() };
    }

    /// The command line may have started this turn. `is_untyped` says that no key did.
    pub(crate) fn note_first_turn(&mut self, prompt: &Prompt, is_untyped: bool) {
        self.first_turn = FirstTurn::AwaitsPrompt;
        self.prompt.is_untyped = is_untyped;
        if let Some(digest) = &prompt.digest {
            self.note_first_prompt(digest.clone());
            self.prompt.is_rewritten = !prompt.exact;
        }
    }

    pub(crate) fn note_first_prompt(&mut self, digest: Digest) {
        self.first_turn = FirstTurn::Seen;
        self.prompt.digests.push(digest);
    }

    /// The command line may have started any of these turns, since nobody saw them begin.
    pub(crate) fn note_earlier_prompts<'a>(&mut self, prompts: impl Iterator<Item = &'a Prompt>) {
        let mut prompts = prompts.filter(|prompt| prompt.digest.is_some()).peekable();
        self.prompt.is_rewritten = prompts.peek().is_some_and(|first| !first.exact);
        self.prompt.digests = prompts.take(MAX_EARLIER_PROMPTS).filter_map(|prompt| prompt.digest.clone()).collect();
    }
}

/// The directory.
impl LaunchState {
    pub(crate) fn makes_worktree(&self) -> bool {
        self.makes_worktree
    }

    pub(crate) fn note_worktree_option(&mut self) {
        self.makes_worktree = true;
    }

    /// Whether the agent has, by itself, left the directory that it was started in.
    pub(crate) fn has_moved(&self) -> bool {
        self.has_moved
    }

    pub(super) fn set_moved(&mut self, has_moved: bool) {
        self.has_moved = has_moved;
    }

    pub(super) fn returns_to(&self) -> Option<&Location> {
        self.returns_to.as_ref()
    }

    pub(crate) fn set_returns_to(&mut self, directory: Location) {
        self.returns_to = Some(directory);
    }
}
