//! What happens in a world, as data: a seed gives a plan, and a failing plan can be cut down.

use fastrand::Rng;
use paneward_engine::{Millis, Outcome};
use serde::{Deserialize, Serialize};

use super::models::Model;
use super::tally::Fault;

/// At and around the edges of the engine's windows.
const EDGES: &[Millis] = &[0, 1, 15, 40, 120, 249, 251, 600, 1_749, 1_751, 1_999, 2_001, 2_249, 2_251];
const PAUSES: &[Millis] = &[3_000, 5_000, 9_000, 29_000, 31_000, 70_000];
const LENGTHS: &[Millis] = &[5, 60, 400, 1_500, 2_500, 8_000, 45_000, 130_000];
/// Texts below this number are what several people might type, such as "go on".
const COMMON_TEXTS: u32 = 2;
const MAX_SPAN: Millis = 86_400_000;
const MAX_ACTORS: usize = 64;
const MAX_ACTS: usize = 1_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// Of every delay that is not written down here.
    pub seed: u64,
    /// The faults that may strike at any moment.
    pub weather: Vec<Fault>,
    pub actors: Vec<Actor>,
    pub acts: Vec<Act>,
    /// The world ends with its first review after the faults, and nobody types the prompts that would settle doubts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ends_early: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Actor {
    pub model: Model,
    pub seat: Seat,
    pub folder: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seat {
    /// The agent is the pane's program.
    Pane,
    /// It is started by hand, from a pane's shell.
    Shell,
    /// In a host that shows no keys.
    Adopted,
    Stranger,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Act {
    pub at: Millis,
    pub actor: usize,
    pub deed: Deed,
}

/// One that makes no sense at its moment is skipped.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deed {
    Start,
    /// `pick` counts the earlier conversations of its folder.
    Resume {
        pick: usize,
        is_named: bool,
    },
    Ask(Ask),
    Interrupt,
    /// To an earlier conversation, or a new one.
    Switch(Option<usize>),
    Quit,
    Close,
    Restore {
        resume_fails: bool,
    },
    Verify,
    ReadLedger,
    /// `steps` of the engine pass first.
    Kill {
        victim: Victim,
        steps: u8,
        away: Millis,
    },
    Truncate,
    Replace,
    ClockJump(Millis),
    Suspend(Millis),
    /// A script sends the prompt.
    Send(Ask),
    /// The user asks for a new or an earlier conversation, and then backs out.
    CancelSwitch {
        to_earlier: bool,
    },
    /// The user types in the shell that an agent has left behind, or elsewhere in the tmux server.
    GoOn,
    /// A damaged record hides the later messages of a transcript.
    Corrupt,
    /// For this long, paneward can write nothing, and agents can neither start nor open a stored conversation.
    FillDisk(Millis),
    /// The daemon or the machine dies, and the journal loses all its steps or a stretch of them.
    BreakJournal {
        is_lost: bool,
        with_machine: bool,
        away: Millis,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Victim {
    Agent,
    Holder,
    Daemon,
    Machine,
    /// The machine, with a hang-up for every pane first.
    Shutdown,
    /// The machine, after its processes have ended in any order.
    SlowShutdown,
    /// That of a protocol host, whose agent runs on.
    Connection,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ask {
    pub text: u32,
    pub typing: Typing,
    /// From Enter to the turn's first record.
    pub delay: Millis,
    pub length: Millis,
    pub outcome: Outcome,
    pub detour: Option<Detour>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Typing {
    Plain,
    Pasted,
    /// Past recognition.
    Edited,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detour {
    Approval,
    SubAgent,
    Write(u8),
    Compaction,
}

pub(super) fn pick<T: Copy>(dice: &mut Rng, choices: &[T]) -> T {
    choices[dice.u32(..choices.len() as u32) as usize]
}

impl Plan {
    pub fn of(seed: u64) -> Self {
        let dice = &mut Rng::with_seed(seed);
        // Most worlds have only some of the faults, so that one does not hide what another would show.
        let is_calm = dice.u8(..4) == 0;
        let weather = Fault::WEATHER.into_iter().filter(|_| !is_calm && dice.u8(..3) == 0).collect();
        let common = pick(dice, &Model::ALL);
        let actors: Vec<_> = (0..dice.u8(1..=4)).map(|_| Actor::roll(dice, common)).collect();
        let (mut acts, mut at) = (Vec::new(), 0);
        for actor in 0..actors.len() {
            at += pick(dice, EDGES);
            acts.push(Act { at, actor, deed: Deed::Start });
        }
        for number in 0..dice.u32(2..30) {
            let pauses = if dice.bool() { EDGES } else { PAUSES };
            at += pick(dice, pauses);
            let deed = if !is_calm && dice.u8(..9) < 2 { Deed::mishap(dice) } else { Deed::roll(dice, number) };
            acts.push(Act { at, actor: dice.u8(..actors.len() as u8).into(), deed });
        }
        Self { seed, weather, actors, acts, ends_early: false }
    }

    /// It has no fault at all.
    pub(super) fn is_calm(&self) -> bool {
        self.weather.is_empty() && !self.acts.iter().any(|act| act.deed.is_mishap())
    }

    /// For one that a person has edited.
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let is_span = |span: Millis| (0..=MAX_SPAN).contains(&span);
        let is_sound = |act: &Act| match act.deed {
            Deed::Ask(ask) | Deed::Send(ask) => is_span(ask.delay) && is_span(ask.length),
            Deed::Kill { away: span, .. }
            | Deed::BreakJournal { away: span, .. }
            | Deed::Suspend(span)
            | Deed::FillDisk(span) => is_span(span),
            Deed::ClockJump(span) => is_span(span.saturating_abs()),
            _ => true,
        };
        if self.actors.len() > MAX_ACTORS || self.acts.len() > MAX_ACTS {
            Err("it has more than 64 actors or 1,000 acts")
        } else if self.acts.iter().any(|act| act.actor >= self.actors.len()) {
            Err("an act names an actor that is not listed")
        } else if !self.acts.is_sorted_by_key(|act| act.at)
            || !self.acts.iter().all(|act| is_span(act.at) && is_sound(act))
        {
            Err("its acts are out of order, or a span is not between 0 and a day")
        } else {
            Ok(())
        }
    }
}

impl Actor {
    fn roll(dice: &mut Rng, common: Model) -> Self {
        use Seat::{Adopted, Pane, Shell, Stranger};
        let model = if dice.u8(..4) == 0 { pick(dice, &Model::ALL) } else { common };
        let seat = pick(dice, &[Pane, Pane, Pane, Pane, Shell, Adopted, Stranger, Stranger]);
        Self { model, seat, folder: pick(dice, &[0, 0, 0, 0, 1]) }
    }
}

impl Deed {
    fn is_mishap(self) -> bool {
        matches!(
            self,
            Self::Kill { .. }
                | Self::Truncate
                | Self::Replace
                | Self::Corrupt
                | Self::ClockJump(_)
                | Self::Suspend(_)
                | Self::FillDisk(_)
                | Self::BreakJournal { .. }
        )
    }

    fn roll(dice: &mut Rng, number: u32) -> Self {
        let earlier = dice.u8(..).into();
        match dice.u8(..36) {
            0 | 1 => Self::Start,
            2 | 3 => Self::Resume { pick: earlier, is_named: dice.bool() },
            4 | 5 => Self::Interrupt,
            6 | 7 => Self::Switch(None),
            8 => Self::Switch(Some(earlier)),
            9 | 10 => Self::Quit,
            11 => pick(dice, &[Self::Close, Self::Verify, Self::ReadLedger]),
            12 | 13 => Self::Restore { resume_fails: dice.u8(..3) == 0 },
            14 | 15 => Self::Send(Ask::roll(dice, number)),
            16 => Self::CancelSwitch { to_earlier: dice.bool() },
            17 => pick(dice, &[Self::GoOn, Self::Verify]),
            _ => Self::Ask(Ask::roll(dice, number)),
        }
    }

    fn mishap(dice: &mut Rng) -> Self {
        use Victim::{Agent, Connection, Daemon, Holder, Machine, Shutdown, SlowShutdown};
        let away = pick(dice, &[50, 400, 2_500, 40_000]);
        let steps = pick(dice, &[0, 0, 1, 2, 3, 5, 8]);
        match dice.u8(..17) {
            0 => Self::Truncate,
            1 => Self::Replace,
            2 => Self::ClockJump(pick(dice, &[-3_600_000, -5_000, -300, 300, 5_000, 3_600_000])),
            3 => Self::Suspend(pick(dice, &[1_500, 60_000, 28_800_000])),
            4 => Self::Corrupt,
            5 => Self::FillDisk(pick(dice, &[400, 2_500, 40_000, 200_000])),
            6 => Self::BreakJournal { is_lost: dice.bool(), with_machine: dice.bool(), away },
            7 | 8 => {
                Self::Kill { victim: pick(dice, &[SlowShutdown, SlowShutdown, SlowShutdown, Connection]), steps, away }
            }
            _ => {
                let victim = pick(dice, &[Agent, Holder, Daemon, Daemon, Daemon, Machine, Machine, Shutdown]);
                Self::Kill { victim, steps, away }
            }
        }
    }
}

impl Ask {
    fn roll(dice: &mut Rng, number: u32) -> Self {
        use Outcome::{Completed, Failed};
        let delays = pick(dice, &[&EDGES[..5], &EDGES[..5], &EDGES[..5], EDGES, EDGES, &PAUSES[..5]]);
        let detours =
            [Detour::Approval, Detour::SubAgent, Detour::Write(0), Detour::Write(dice.u8(..2)), Detour::Compaction];
        Self {
            text: if dice.u8(..4) == 0 { dice.u32(..COMMON_TEXTS) } else { COMMON_TEXTS + number },
            typing: pick(dice, &[Typing::Plain, Typing::Plain, Typing::Plain, Typing::Pasted, Typing::Edited]),
            delay: pick(dice, delays),
            length: pick(dice, LENGTHS),
            outcome: pick(dice, &[Completed, Completed, Completed, Failed]),
            detour: dice.bool().then(|| pick(dice, &detours)),
        }
    }

    /// What only this actor types, plainly, once the faults have stopped.
    pub(super) fn telling(actor: usize) -> Self {
        let (text, outcome) = (u32::MAX - actor as u32, Outcome::Completed);
        Self { text, typing: Typing::Plain, delay: 40, length: 400, outcome, detour: None }
    }
}
