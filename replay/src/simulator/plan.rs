//! What happens in a world, as data. A plan is saved as `world.json`, so its serde names are a stored format.

use paneward_engine::{Millis, Outcome};
use serde::{Deserialize, Serialize};

use super::faults::Fault;
use super::models::Model;

/// One day.
const MAX_SPAN: Millis = 86_400_000;
const MAX_ACTORS: usize = 64;
const MAX_ACTS: usize = 1_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// Seeds every delay and choice that the plan does not spell out.
    pub seed: u64,
    /// The faults that may occur at any moment.
    #[serde(rename = "weather")]
    pub background_faults: Vec<Fault>,
    pub actors: Vec<Actor>,
    pub acts: Vec<Act>,
    /// The world ends with its first review after the faults, and nobody types the prompts that would settle doubts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ends_early: bool,
    /// paneward keeps copies of conversations.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_copies: bool,
}

/// One user: which agent they run, and where.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Actor {
    pub model: Model,
    pub seat: Seat,
    /// Picks one of two working directories.
    pub folder: u8,
}

/// The kind of terminal in which an actor's agent runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seat {
    /// The agent is the pane's program.
    Pane,
    /// The agent is started by hand, from a pane's shell.
    Shell,
    /// The agent runs in a tmux pane, whose watcher sees no keys.
    Adopted,
    /// The agent runs outside paneward, which sees only its files and its process.
    Stranger,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Act {
    /// The time since the start of the world.
    pub at: Millis,
    /// An index into the plan's actors.
    pub actor: usize,
    #[serde(rename = "deed")]
    pub action: Action,
}

/// Something that an actor does, or that happens to them. An action that makes no sense at its moment is skipped.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// The user starts an agent in a new session.
    Start,
    /// The user starts an agent in an earlier session.
    Resume {
        /// An index into the earlier sessions of the user's folder, modulo their number.
        pick: usize,
        /// The command line names the session.
        is_named: bool,
    },
    /// The user submits a prompt.
    Ask(Ask),
    Interrupt,
    /// The user switches to an earlier session, picked as in `Resume`, or else to a new one.
    Switch(Option<usize>),
    Quit,
    Close,
    Restore {
        resume_fails: bool,
    },
    Verify,
    ReadLedger,
    Kill {
        victim: Victim,
        /// How many steps the engine takes first, so that the death can fall in the middle of an exchange.
        steps: u8,
        /// How long the daemon, the machine or the connection stays down.
        away: Millis,
    },
    /// The log of the user's session loses its second half.
    Truncate,
    /// The log of the user's session is replaced by a copy.
    Replace,
    ClockJump(Millis),
    Suspend(Millis),
    /// A script sends the prompt.
    Send(Ask),
    /// The user asks for a new or an earlier session, and then backs out.
    CancelSwitch {
        to_earlier: bool,
    },
    /// The user types in the shell that an agent has left behind, or elsewhere in the tmux server.
    GoOn,
    /// A damaged record hides the later messages of a transcript.
    Corrupt,
    /// For this long, paneward can write nothing, and agents can neither start nor open a stored session.
    FillDisk(Millis),
    /// The daemon or the machine dies, and the journal loses all its steps or a stretch of them.
    BreakJournal {
        is_lost: bool,
        with_machine: bool,
        away: Millis,
    },
    /// The files of the user's session are damaged, whether or not an agent has them open.
    Damage(Damage),
    /// The power fails, and the files of the user's session are damaged before the machine is back.
    DamageInOutage {
        damage: Damage,
        away: Millis,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Damage {
    /// The second half is gone.
    Cut,
    /// Zeros stand where the latest writes were, and the file keeps its time.
    Zeroed,
    /// The later messages give way to as many others. The prompts in the log stay as they were.
    OtherMessages,
    Deleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Victim {
    Agent,
    Holder,
    Daemon,
    /// A power cut.
    Machine,
    /// The machine, with a hang-up for every pane first.
    Shutdown,
    /// The machine, after its processes have ended in any order.
    SlowShutdown,
    /// The connection of a protocol host, whose agent runs on.
    Connection,
}

/// A prompt, and the course of the turn that it starts.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ask {
    /// Stands for the prompt's text: equal numbers are equal texts.
    pub text: u32,
    pub typing: Typing,
    /// The time from Enter to the turn's first record.
    pub delay: Millis,
    /// How long the turn takes.
    pub length: Millis,
    pub outcome: Outcome,
    pub detour: Option<Detour>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Typing {
    Plain,
    Pasted,
    /// Edited so much that the keys do not give the text that the agent logs.
    Edited,
}

/// Something that happens halfway through a turn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detour {
    Approval,
    SubAgent,
    /// The agent writes the shared file with this number.
    Write(u8),
    Compaction,
}

fn is_valid_span(span: Millis) -> bool {
    (0..=MAX_SPAN).contains(&span)
}

impl Plan {
    /// Returns true if the plan has no fault at all.
    pub(super) fn is_calm(&self) -> bool {
        self.background_faults.is_empty() && !self.acts.iter().any(|act| act.action.is_fault())
    }

    /// Checks a plan that was read from a file, which a person may have edited.
    pub(super) fn validate(&self) -> Result<(), &'static str> {
        if self.actors.len() > MAX_ACTORS || self.acts.len() > MAX_ACTS {
            return Err("it has more than 64 actors or 1,000 acts");
        }
        if self.acts.iter().any(|act| act.actor >= self.actors.len()) {
            return Err("an act names an actor that is not listed");
        }
        let is_in_order = self.acts.is_sorted_by_key(|act| act.at);
        let has_valid_spans = self.acts.iter().all(|act| is_valid_span(act.at) && act.action.has_valid_spans());
        if !is_in_order || !has_valid_spans {
            return Err("its acts are out of order, or a span is not between 0 and a day");
        }
        Ok(())
    }
}

impl Action {
    fn is_fault(self) -> bool {
        matches!(
            self,
            Self::Kill { .. }
                | Self::Truncate
                | Self::Replace
                | Self::Corrupt
                | Self::Damage(_)
                | Self::DamageInOutage { .. }
                | Self::ClockJump(_)
                | Self::Suspend(_)
                | Self::FillDisk(_)
                | Self::BreakJournal { .. }
        )
    }

    fn has_valid_spans(self) -> bool {
        match self {
            Self::Ask(ask) | Self::Send(ask) => is_valid_span(ask.delay) && is_valid_span(ask.length),
            Self::Kill { away, .. } | Self::BreakJournal { away, .. } | Self::DamageInOutage { away, .. } => {
                is_valid_span(away)
            }
            Self::Suspend(span) | Self::FillDisk(span) => is_valid_span(span),
            Self::ClockJump(jump) => is_valid_span(jump.saturating_abs()),
            _ => true,
        }
    }
}

impl Damage {
    pub(super) fn fault(self) -> Fault {
        match self {
            Self::Cut => Fault::TruncatedLog,
            Self::Zeroed => Fault::ZeroedLog,
            Self::OtherMessages => Fault::OtherMessages,
            Self::Deleted => Fault::DeletedLog,
        }
    }
}

impl Ask {
    /// The prompt that an actor types once the faults have stopped. Nobody else types its text, so it settles which
    /// session is theirs.
    pub(super) fn final_prompt(actor: usize) -> Self {
        Self {
            text: u32::MAX - actor as u32,
            typing: Typing::Plain,
            delay: 40,
            length: 400,
            outcome: Outcome::Completed,
            detour: None,
        }
    }
}
