//! Turns a seed into a plan. A choice that is listed several times is that many times as likely.

use fastrand::Rng;
use paneward_engine::{Millis, Outcome};

use super::faults::Fault;
use super::models::Model;
use super::plan::{Act, Action, Actor, Ask, Damage, Detour, Plan, Seat, Typing, Victim};

/// Spans at and around the edges of the engine's tolerances: 250 ms for a late key, 2 s for a turn to begin, their sum
/// and difference, and 30 s for a late birth.
const SHORT_SPANS: &[Millis] = &[0, 1, 15, 40, 120, 249, 251, 600, 1_749, 1_751, 1_999, 2_001, 2_249, 2_251];
const LONG_SPANS: &[Millis] = &[3_000, 5_000, 9_000, 29_000, 31_000, 70_000];
const TURN_LENGTHS: &[Millis] = &[5, 60, 400, 1_500, 2_500, 8_000, 45_000, 130_000];
/// Texts below this number are what several people might type, such as "go on".
const COMMON_TEXTS: u32 = 2;

/// Models that do not name their session are the hard ones, so they come up more often.
const MODELS: &[Model] = &[
    Model::Amplifier,
    Model::Amplifier,
    Model::Claude,
    Model::Codex,
    Model::CodexOnServer,
    Model::CodexOnServer,
    Model::OpenCode,
    Model::OpenCodeWithoutPlugin,
];

pub(super) fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    // A `usize` would be drawn differently on 32-bit and 64-bit machines.
    let index = rng.u32(..choices.len() as u32);
    choices[index as usize]
}

/// Returns true once in `times`, on average.
pub(super) fn one_in(rng: &mut Rng, times: u8) -> bool {
    rng.u8(..times) == 0
}

impl Plan {
    pub fn of(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let is_calm = one_in(rng, 4);
        let background_faults = if is_calm { Vec::new() } else { random_background_faults(rng) };
        let actors = random_actors(rng);

        let mut acts = Vec::new();
        let mut at = 0;
        for actor in 0..actors.len() {
            at += pick(rng, SHORT_SPANS);
            acts.push(Act { at, actor, action: Action::Start });
        }
        let act_count = rng.u32(2..30);
        for act_number in 0..act_count {
            let pauses = if rng.bool() { SHORT_SPANS } else { LONG_SPANS };
            at += pick(rng, pauses);
            let is_fault = !is_calm && rng.u8(..9) < 2;
            let action = if is_fault { random_fault(rng) } else { random_user_action(rng, act_number) };
            let actor = usize::from(rng.u8(..actors.len() as u8));
            acts.push(Act { at, actor, action });
        }
        // Without copies a loss stays a loss, and must be reported.
        let has_copies = !one_in(rng, 4);
        Self { seed, background_faults, actors, acts, ends_early: false, has_copies }
    }
}

/// A world gets only some of the faults, so that one does not hide what another would show.
fn random_background_faults(rng: &mut Rng) -> Vec<Fault> {
    let mut faults = Vec::new();
    for fault in Fault::BACKGROUND {
        if one_in(rng, 3) {
            faults.push(fault);
        }
    }
    faults
}

/// Most actors share a model and a folder, because only then can their sessions be confused.
fn random_actors(rng: &mut Rng) -> Vec<Actor> {
    use Seat::{Adopted, Pane, Shell, Stranger};

    let common_model = pick(rng, MODELS);
    let actor_count = rng.u8(1..=4);
    let mut actors = Vec::new();
    for _ in 0..actor_count {
        let model = if one_in(rng, 4) { pick(rng, MODELS) } else { common_model };
        let seat = pick(rng, &[Pane, Pane, Pane, Pane, Shell, Adopted, Stranger, Stranger]);
        let folder = pick(rng, &[0, 0, 0, 0, 1]);
        actors.push(Actor { model, seat, folder });
    }
    actors
}

fn random_user_action(rng: &mut Rng, act_number: u32) -> Action {
    let earlier_session = usize::from(rng.u8(..));
    match rng.u8(..36) {
        0 | 1 => Action::Start,
        2 | 3 => Action::Resume { pick: earlier_session, is_named: rng.bool() },
        4 | 5 => Action::Interrupt,
        6 | 7 => Action::Switch(None),
        8 => Action::Switch(Some(earlier_session)),
        9 | 10 => Action::Quit,
        11 => pick(rng, &[Action::Close, Action::Verify, Action::ReadLedger]),
        12 | 13 => Action::Restore { resume_fails: one_in(rng, 3) },
        14 | 15 => Action::Send(random_ask(rng, act_number)),
        16 => Action::CancelSwitch { to_earlier: rng.bool() },
        17 => pick(rng, &[Action::GoOn, Action::Verify]),
        _ => Action::Ask(random_ask(rng, act_number)),
    }
}

fn random_fault(rng: &mut Rng) -> Action {
    use Victim::{Agent, Connection, Daemon, Holder, Machine, Shutdown, SlowShutdown};

    // How long the victim stays down, and how many steps the engine takes before it dies.
    let away = pick(rng, &[50, 400, 2_500, 40_000]);
    let steps = pick(rng, &[0, 0, 1, 2, 3, 5, 8]);
    let damage = pick(rng, &[Damage::Zeroed, Damage::OtherMessages, Damage::Deleted]);
    match rng.u8(..20) {
        0 => Action::Truncate,
        1 => Action::Replace,
        2 => Action::ClockJump(pick(rng, &[-3_600_000, -5_000, -300, 300, 5_000, 3_600_000])),
        3 => Action::Suspend(pick(rng, &[1_500, 60_000, 28_800_000])),
        4 => Action::Corrupt,
        5 => Action::FillDisk(pick(rng, &[400, 2_500, 40_000, 200_000])),
        6 => {
            let is_lost = rng.bool();
            let with_machine = rng.bool();
            Action::BreakJournal { is_lost, with_machine, away }
        }
        7 | 8 => {
            let victim = pick(rng, &[SlowShutdown, SlowShutdown, SlowShutdown, Connection]);
            Action::Kill { victim, steps, away }
        }
        9 => Action::Damage(damage),
        10 | 11 => Action::DamageInOutage { damage: pick(rng, &[damage, damage, damage, Damage::Cut]), away },
        _ => {
            let victim = pick(rng, &[Agent, Holder, Daemon, Daemon, Daemon, Machine, Machine, Shutdown]);
            Action::Kill { victim, steps, away }
        }
    }
}

/// `act_number` gives the prompt a text that no other act has, unless it gets a common one.
fn random_ask(rng: &mut Rng, act_number: u32) -> Ask {
    use Outcome::{Completed, Failed};
    use Typing::{Edited, Pasted, Plain};

    let quick = &SHORT_SPANS[..5];
    let slow = &LONG_SPANS[..5];
    let delays = pick(rng, &[quick, quick, quick, SHORT_SPANS, SHORT_SPANS, slow]);
    let file = rng.u8(..2);
    let detours = [Detour::Approval, Detour::SubAgent, Detour::Write(0), Detour::Write(file), Detour::Compaction];

    let text = if one_in(rng, 4) { rng.u32(..COMMON_TEXTS) } else { COMMON_TEXTS + act_number };
    let typing = pick(rng, &[Plain, Plain, Plain, Pasted, Edited]);
    let delay = pick(rng, delays);
    let length = pick(rng, TURN_LENGTHS);
    let outcome = pick(rng, &[Completed, Completed, Completed, Failed]);
    let detour = if rng.bool() { Some(pick(rng, &detours)) } else { None };
    Ask { text, typing, delay, length, outcome, detour }
}
