//! Properties over panes and strangers that type in one folder, at and around each window's edges.

use paneward_engine::{Decision, DecisionKind, Engine, Event, Millis};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::world::{DONE, START, World, prompt};

/// Spans at and around the edges of the engine's time windows.
const EDGES: &[Millis] = &[0, 1, 40, 249, 250, 251, 1749, 1750, 1751, 1999, 2000, 2001, 2249, 2250, 2251, 9000];
const SLOW_EDGES: &[Millis] = &[29_999, 30_000, 30_001];
const TEXTS: &[&str] = &["go", "apples", "pears", "plums", "figs"];
/// When the second prompts begin. By then every first turn is over.
const SECOND_ROUND: Millis = 90_000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Typing {
    Plain,
    Pasted,
    Edited,
    /// The actor types outside any pane.
    Stranger,
}

#[derive(Clone, Debug)]
struct Actor {
    /// The name of the actor's pane, and also of its true session.
    name: String,
    typing: Typing,
    text: &'static str,
    /// When the actor presses Enter.
    enter: Millis,
    /// How long after Enter the session is born. `None` for an agent that leaves no trace.
    birth_delay: Option<Millis>,
    turn_length: Millis,
    /// Later the actor submits a prompt that nobody else does.
    has_second_prompt: bool,
}

/// A time in which the daemon is dead.
#[derive(Clone, Copy, Debug)]
struct Outage {
    from: Millis,
    length: Millis,
}

#[derive(Clone, Debug)]
struct Scenario {
    actors: Vec<Actor>,
    lag: Millis,
    loses_notifications: bool,
    outage: Option<Outage>,
}

prop_compose! {
    fn unnamed_actors()(
        typing in select(&[Typing::Plain, Typing::Plain, Typing::Pasted, Typing::Edited, Typing::Stranger][..]),
        text in select(TEXTS),
        enter in select(EDGES),
        birth_delay in prop::option::weighted(0.9, prop_oneof![6 => select(EDGES), 1 => select(SLOW_EDGES)]),
        turn_length in select(EDGES),
        has_second_prompt in any::<bool>(),
    ) -> Actor {
        Actor { name: String::new(), typing, text, enter, birth_delay, turn_length, has_second_prompt }
    }
}

prop_compose! {
    fn outages()(from in select(EDGES), length in select(EDGES)) -> Outage {
        Outage { from, length }
    }
}

prop_compose! {
    fn scenarios()(
        mut actors in prop::collection::vec(unnamed_actors(), 1..5),
        lag in select(&[0, 1, 100, 700, 2500][..]),
        loses_notifications in prop::bool::weighted(0.25),
        outage in prop::option::weighted(0.3, outages()),
    ) -> Scenario {
        for (index, actor) in actors.iter_mut().enumerate() {
            actor.name = format!("n{index}");
        }
        Scenario { actors, lag, loses_notifications, outage }
    }
}

enum Action<'a> {
    SubmitFirstPrompt(&'a Actor),
    BeginFirstTurn(&'a Actor),
    EndFirstTurn(&'a Actor),
    SubmitSecondPrompt(&'a Actor),
    LogSecondTurn(&'a Actor),
    KillDaemon,
    StartDaemon,
}

impl Action<'_> {
    fn apply<'w>(&self, world: &'w mut World) -> &'w mut World {
        match self {
            Self::SubmitFirstPrompt(actor) => match actor.typing {
                Typing::Plain => world.types(&actor.name, actor.text),
                Typing::Pasted => world.pastes(&actor.name, actor.text),
                Typing::Edited => world.types_garbled(&actor.name),
                Typing::Stranger => world,
            },
            Self::BeginFirstTurn(actor) => world.logs(&actor.name, &[prompt(actor.text)]),
            Self::EndFirstTurn(actor) => world.logs(&actor.name, &[DONE, DONE]),
            Self::SubmitSecondPrompt(actor) if actor.typing == Typing::Stranger => world,
            Self::SubmitSecondPrompt(actor) => world.types(&actor.name, &actor.name),
            Self::LogSecondTurn(actor) => world.logs(&actor.name, &[prompt(&actor.name), DONE]),
            Self::KillDaemon => world.kill_daemon(),
            Self::StartDaemon => world.start_daemon(),
        }
    }
}

impl Actor {
    /// Returns true if nothing that had happened when this actor's window closed told `other`'s session from its own.
    fn could_be_fooled_by(&self, other: &Self) -> bool {
        let Some(other_delay) = other.birth_delay else { return false };
        let is_own_birth_late = self.birth_delay.is_none_or(|delay| delay > 2000);
        let is_ruled_out_by_text = self.typing == Typing::Plain && self.text != other.text;
        let other_born_after_enter = other.enter + other_delay - self.enter;
        is_own_birth_late && !is_ruled_out_by_text && (-260..=30_010).contains(&other_born_after_enter)
    }
}

impl Scenario {
    fn panes(&self) -> impl Iterator<Item = &Actor> {
        self.actors.iter().filter(|actor| actor.typing != Typing::Stranger)
    }

    /// Every action with its time, in order.
    fn timeline(&self) -> Vec<(Millis, Action<'_>)> {
        let mut timeline = Vec::new();
        for actor in &self.actors {
            timeline.push((actor.enter, Action::SubmitFirstPrompt(actor)));
            let Some(birth_delay) = actor.birth_delay else { continue };
            let born = actor.enter + birth_delay;
            timeline.push((born, Action::BeginFirstTurn(actor)));
            timeline.push((born + actor.turn_length, Action::EndFirstTurn(actor)));
            if actor.has_second_prompt {
                let second_enter = SECOND_ROUND + actor.enter;
                timeline.push((second_enter, Action::SubmitSecondPrompt(actor)));
                timeline.push((second_enter + 40, Action::LogSecondTurn(actor)));
            }
        }
        if let Some(outage) = self.outage {
            timeline.push((outage.from, Action::KillDaemon));
            timeline.push((outage.from + outage.length, Action::StartDaemon));
        }
        timeline.sort_by_key(|(at, _)| *at);
        timeline
    }

    fn run(&self) -> World {
        let mut world = World::new();
        world.lag = self.lag;
        world.loses_notifications = self.loses_notifications;
        for actor in self.panes() {
            world.starts_amplifier(&actor.name);
        }
        for (at, action) in self.timeline() {
            let time_left = START + at - world.now;
            world.wait(time_left.max(0));
            action.apply(&mut world);
        }
        world.wait(400_000);
        world
    }

    /// Returns true if another pane, itself fooled, has been bound to this actor's session.
    fn was_session_taken(&self, world: &World, actor: &Actor) -> bool {
        self.panes().any(|other| other.name != actor.name && bindings(world, &other.name).contains(&actor.name))
    }

    fn is_unambiguous(&self, actor: &Actor) -> bool {
        let is_born_in_time = actor.birth_delay.is_some_and(|delay| delay < 30_000);
        let is_text_unique = self.actors.iter().all(|other| other.name == actor.name || other.text != actor.text);
        let is_told_by_text = actor.typing != Typing::Edited && is_text_unique;
        is_born_in_time && (self.actors.len() == 1 || is_told_by_text)
    }
}

/// Every session to which the pane has been bound.
fn bindings(world: &World, pane: &str) -> Vec<String> {
    let mut sessions = Vec::new();
    for decision in world.decisions_of(pane) {
        if let DecisionKind::SessionBound { session, .. } = &decision.kind {
            sessions.push(session.to_string());
        }
    }
    sessions
}

/// The number of each turn whose end was announced for the pane.
fn turn_ends(world: &World, pane: &str) -> Vec<u64> {
    let mut numbers = Vec::new();
    for decision in world.decisions_of(pane) {
        if let DecisionKind::TurnEnded { seq, .. } = decision.kind {
            numbers.push(seq);
        }
    }
    numbers
}

fn replay(engine: &mut Engine, events: &[Event]) -> Vec<Decision> {
    let mut decisions = Vec::new();
    for event in events {
        decisions.extend(engine.step(event.clone()).decisions);
    }
    decisions
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_binding_is_made_that_the_evidence_could_have_shown_wrong(scenario in scenarios()) {
        let world = scenario.run();
        for actor in scenario.panes() {
            for session in bindings(&world, &actor.name) {
                if session == actor.name {
                    continue;
                }
                let owner = scenario.actors.iter().find(|other| other.name == session).unwrap();
                let is_excused = scenario.was_session_taken(&world, actor) || actor.could_be_fooled_by(owner);
                prop_assert!(is_excused, "{}: {}", actor.name, world.summary(&actor.name));
            }
        }
    }

    #[test]
    fn a_pane_is_bound_whenever_the_evidence_is_unambiguous(scenario in scenarios()) {
        let world = scenario.run();
        for actor in scenario.panes() {
            let has_second_turn = actor.has_second_prompt && actor.birth_delay.is_some();
            let is_settled_later = has_second_turn && !scenario.was_session_taken(&world, actor);
            if scenario.is_unambiguous(actor) || is_settled_later {
                let session = world.view(&actor.name).session;
                prop_assert_eq!(session, Some(actor.name.as_str().into()), "{}", world.summary(&actor.name));
            }
        }
    }

    #[test]
    fn each_turn_ends_exactly_once(scenario in scenarios()) {
        let world = scenario.run();
        for actor in scenario.panes() {
            let ends = turn_ends(&world, &actor.name);
            prop_assert!(ends.iter().copied().eq(1..=ends.len() as u64));

            let bound = bindings(&world, &actor.name);
            let was_fooled = bound.iter().any(|session| *session != actor.name);
            if was_fooled {
                continue;
            }
            let summary = world.summary(&actor.name);
            let real_turns = 1 + usize::from(actor.has_second_prompt);
            if bound.is_empty() {
                prop_assert_eq!(ends.len(), 0, "{}", summary);
            } else if scenario.is_unambiguous(actor) {
                prop_assert_eq!(ends.len(), real_turns, "{}", summary);
            } else {
                prop_assert!(ends.len() <= real_turns, "{}", summary);
            }
        }
    }

    #[test]
    fn a_checkpoint_plus_the_rest_equals_the_whole_on_every_replay(scenario in scenarios(), cut in any::<Index>()) {
        let world = scenario.run();
        let (before, after) = world.events.split_at(cut.index(world.events.len() + 1));
        let mut engine = Engine::default();
        let early = replay(&mut engine, before);
        let archived = rkyv::to_bytes::<rkyv::rancor::Error>(&engine).unwrap();
        let from_checkpoint = rkyv::from_bytes::<Engine, rkyv::rancor::Error>(&archived).unwrap();
        let from_baseline: Engine = serde_json::from_str(&serde_json::to_string(&engine).unwrap()).unwrap();
        for mut engine in [engine, from_checkpoint, from_baseline] {
            let late = replay(&mut engine, after);
            prop_assert_eq!(&[early.clone(), late].concat(), &world.decisions);
            prop_assert_eq!(&engine, &world.engine);
        }
    }
}
