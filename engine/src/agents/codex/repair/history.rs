//! Replays a rollout's messages, compactions and rollbacks as Codex does, to learn which messages it loads.

use std::collections::BTreeSet;

use super::echo::Speaker;
use crate::model::Messages;

/// Whether Codex can read a record.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Condition {
    Whole,
    /// Codex does not read it until it is repaired.
    Damaged,
    /// It is gone, and a repair has appended another copy.
    Replaced,
}

/// One record that shapes the history.
#[derive(Clone, Copy)]
pub(super) enum Step {
    TurnStart,
    Message(Speaker),
    /// Holds neither a prompt nor a reply, such as a tool's output.
    Item,
    /// Replaces the history by this many messages.
    Compaction {
        messages: u64,
    },
    /// A compaction as old versions wrote it, without its messages. Codex keeps each prompt, and adds the summary.
    UnlistedCompaction,
    /// Takes back this many prompts, with all that followed them.
    Rollback {
        prompts: u64,
    },
}

#[derive(Default)]
pub(super) struct History {
    steps: Vec<(Step, Condition)>,
    folded: Option<Folded>,
    /// A step depends on folded ones, so no more are folded.
    is_folding_over: bool,
}

/// What the turns before the first step add up to.
#[derive(Clone, Copy, Default)]
struct Folded {
    loaded: Summary,
    repaired: Summary,
    held: u64,
    prompts: u64,
}

/// What later steps need to know of a [`Loaded`].
#[derive(Clone, Copy, Default)]
struct Summary {
    messages: u64,
    is_compacted: bool,
    rolls_back_past_start: bool,
}

/// The outcome of a replay.
pub(super) struct Replay {
    pub messages: Messages,
    /// The history once the file is repaired.
    pub repaired: Loaded,
}

/// A history that Codex builds.
#[derive(Default)]
pub(super) struct Loaded {
    /// The index of each step in it, in order, and how many messages that step stands for.
    entries: Vec<(usize, u64)>,
    rolled_back_prompts: BTreeSet<usize>,
    /// A compaction has replaced whatever came before this file.
    pub is_compacted: bool,
    /// A rollback takes back more prompts than this file has.
    pub rolls_back_past_start: bool,
    /// How many of the folded messages come before `entries`.
    folded_messages: u64,
    /// A step takes back or rewrites some that came before the first.
    reaches_before_steps: bool,
}

impl Loaded {
    /// Whether the model gets this step.
    pub(super) fn includes(&self, step: usize) -> bool {
        self.entries.binary_search_by_key(&step, |&(index, _)| index).is_ok()
    }

    /// Whether this step is a prompt that a rollback counts. Without it, Codex takes back an earlier one.
    pub(super) fn has_rolled_back(&self, step: usize) -> bool {
        self.rolled_back_prompts.contains(&step)
    }

    fn messages(&self) -> u64 {
        self.folded_messages + self.entries.iter().map(|(_, messages)| messages).sum::<u64>()
    }

    fn summary(&self) -> Summary {
        let Self { is_compacted, rolls_back_past_start, .. } = *self;
        Summary { messages: self.messages(), is_compacted, rolls_back_past_start }
    }
}

impl History {
    /// Returns the step's index.
    pub(super) fn push(&mut self, step: Step, condition: Condition) -> usize {
        self.steps.push((step, condition));
        self.steps.len() - 1
    }

    pub(super) fn note_replaced(&mut self, index: usize) {
        self.steps[index].1 = Condition::Replaced;
    }

    pub(super) fn replay(&self) -> Replay {
        let loaded = self.load_as_it_is().messages();
        let repaired = self.load_repaired();
        let hidden = repaired.messages().saturating_sub(loaded);
        let (held, _prompts) = self.held();
        let set_aside = held.saturating_sub(loaded + hidden);
        Replay { messages: Messages { loaded, set_aside, hidden }, repaired }
    }

    pub(super) fn needs_folded_steps(&self) -> bool {
        self.folded.is_some()
            && (self.load_as_it_is().reaches_before_steps || self.load_repaired().reaches_before_steps)
    }

    /// If the last step starts a turn and follows at least `window` others, folds those and returns true.
    pub(super) fn fold_before_new_turn(&mut self, window: usize) -> bool {
        let Some(&start @ (Step::TurnStart, Condition::Whole)) = self.steps.last() else { return false };
        if self.steps.len() <= window || self.is_folding_over {
            return false;
        }
        if self.needs_folded_steps() {
            self.is_folding_over = true;
            return false;
        }
        let (held, prompts) = self.held();
        let (loaded, repaired) = (self.load_as_it_is().summary(), self.load_repaired().summary());
        self.folded = Some(Folded { loaded, repaired, held, prompts });
        self.steps = vec![start];
        true
    }

    fn load_as_it_is(&self) -> Loaded {
        self.load(self.folded.unwrap_or_default().loaded, |condition| condition == Condition::Whole)
    }

    fn load_repaired(&self) -> Loaded {
        self.load(self.folded.unwrap_or_default().repaired, |condition| condition != Condition::Replaced)
    }

    /// How many messages the file accounts for, and how many prompts. No compaction or rollback lowers these, so a fall
    /// always means a loss.
    fn held(&self) -> (u64, u64) {
        let Folded { mut held, mut prompts, .. } = self.folded.unwrap_or_default();
        for &(step, _) in self.steps.iter().filter(|(_, condition)| *condition != Condition::Replaced) {
            match step {
                Step::Message(speaker) => {
                    held += 1;
                    prompts += u64::from(speaker == Speaker::User);
                }
                Step::Compaction { messages } => held = held.max(messages),
                Step::UnlistedCompaction => held = held.max(prompts + 1),
                _ => {}
            }
        }
        (held, prompts)
    }

    /// The history that Codex builds from the steps whose condition lets it read them.
    fn load(&self, folded: Summary, is_read: impl Fn(Condition) -> bool) -> Loaded {
        let steps = self.steps.iter().enumerate().filter(|(_, (_, condition))| is_read(*condition));
        let steps: Vec<(usize, Step)> = steps.map(|(index, &(step, _))| (index, step)).collect();
        let (start, skips_earlier_turns) = last_compaction_in_force(&steps);
        let is_prompt = |&(index, _): &(usize, u64)| matches!(self.steps[index].0, Step::Message(Speaker::User));

        let mut loaded = Loaded {
            is_compacted: start.is_some() || folded.is_compacted,
            rolls_back_past_start: folded.rolls_back_past_start,
            folded_messages: if start.is_some() { 0 } else { folded.messages },
            reaches_before_steps: skips_earlier_turns,
            ..Loaded::default()
        };
        for &(index, step) in &steps {
            match step {
                Step::Message(_) => loaded.entries.push((index, 1)),
                Step::Item => loaded.entries.push((index, 0)),
                Step::Compaction { messages } if start == Some(index) => loaded.entries = vec![(index, messages)],
                Step::UnlistedCompaction => {
                    loaded.is_compacted = true;
                    loaded.reaches_before_steps = true;
                    // The messages of an earlier compaction are prompts too, except for its summary.
                    loaded.entries.retain_mut(|entry| {
                        let is_compaction = start == Some(entry.0);
                        entry.1 -= u64::from(is_compaction && entry.1 > 0);
                        is_compaction || is_prompt(entry)
                    });
                    loaded.entries.push((index, 1));
                }
                Step::Rollback { prompts } => {
                    for _ in 0..prompts {
                        let Some(position) = loaded.entries.iter().rposition(is_prompt) else {
                            loaded.rolls_back_past_start = true;
                            loaded.reaches_before_steps = true;
                            break;
                        };
                        loaded.rolled_back_prompts.insert(loaded.entries[position].0);
                        loaded.entries.truncate(position);
                    }
                }
                Step::TurnStart | Step::Compaction { .. } => {}
            }
        }
        loaded
    }
}

/// The index of the compaction that Codex starts from: the last that is in no turn which was rolled back.
///
/// Here Codex counts a rollback in whole turns, although a turn may have several prompts. Also returns whether it would
/// skip turns before these steps.
fn last_compaction_in_force(steps: &[(usize, Step)]) -> (Option<usize>, bool) {
    let mut turns_to_skip: u64 = 0;
    for turn in steps.rsplit(|(_, step)| matches!(step, Step::TurnStart)) {
        let mut compaction = None;
        let mut has_prompt = false;
        for &(index, step) in turn {
            match step {
                Step::Rollback { prompts } => turns_to_skip = turns_to_skip.saturating_add(prompts),
                Step::Compaction { .. } => compaction = Some(index),
                Step::Message(Speaker::User) => has_prompt = true,
                _ => {}
            }
        }
        if turns_to_skip > 0 {
            turns_to_skip -= u64::from(has_prompt);
        } else if compaction.is_some() {
            return (compaction, false);
        }
    }
    (None, turns_to_skip > 0)
}
