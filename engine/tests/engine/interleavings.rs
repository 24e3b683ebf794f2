//! Properties over panes and strangers that type in one folder, at and around each window's edges.

use paneward_engine::{Engine, Millis, What};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::world::{DONE, START, World, prompt};

const EDGES: &[Millis] = &[0, 1, 40, 249, 250, 251, 1749, 1750, 1751, 1999, 2000, 2001, 2249, 2250, 2251, 9000];
const SLOW_EDGES: &[Millis] = &[29_999, 30_000, 30_001];
const TEXTS: &[&str] = &["go", "apples", "pears", "plums", "figs"];
/// By then every first turn is over.
const SECOND_ROUND: Millis = 90_000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Typing {
    Plain,
    Pasted,
    Edited,
    /// Outside any pane.
    Stranger,
}

#[derive(Clone, Debug)]
struct Actor {
    typing: Typing,
    text: &'static str,
    enter: Millis,
    /// After Enter. `None` for an agent that leaves no trace.
    birth: Option<Millis>,
    length: Millis,
    /// Later it submits a prompt that nobody else does.
    returns: bool,
}

#[derive(Clone, Debug)]
struct Scenario {
    actors: Vec<Actor>,
    lag: Millis,
    loses_notifications: bool,
    /// The daemon is dead from and for this long.
    outage: Option<(Millis, Millis)>,
}

fn scenarios() -> impl Strategy<Value = Scenario> {
    let typing = select(&[Typing::Plain, Typing::Plain, Typing::Pasted, Typing::Edited, Typing::Stranger][..]);
    let birth = prop::option::weighted(0.9, prop_oneof![6 => select(EDGES), 1 => select(SLOW_EDGES)]);
    let actor = (typing, select(TEXTS), select(EDGES), birth, select(EDGES), any::<bool>()).prop_map(
        |(typing, text, enter, birth, length, returns)| Actor { typing, text, enter, birth, length, returns },
    );
    let outage = prop::option::weighted(0.3, (select(EDGES), select(EDGES)));
    (prop::collection::vec(actor, 1..5), select(&[0, 1, 100, 700, 2500][..]), prop::bool::weighted(0.25), outage)
        .prop_map(|(actors, lag, loses_notifications, outage)| Scenario { actors, lag, loses_notifications, outage })
}

/// A pane and its true conversation share a name.
fn name(index: usize) -> String {
    format!("n{index}")
}

type Action<'a> = (Millis, Box<dyn Fn(&mut World) + 'a>);

fn script(index: usize, actor: &Actor) -> Vec<Action<'_>> {
    let submit = move |world: &mut World, text: &str, typing| match typing {
        _ if actor.typing == Typing::Stranger => {}
        Typing::Edited => _ = world.edits(&name(index)),
        _ => _ = world.submits(&name(index), text, typing == Typing::Plain),
    };
    let mut actions: Vec<Action> = vec![(actor.enter, Box::new(move |world| submit(world, actor.text, actor.typing)))];
    let Some(born) = actor.birth.map(|birth| actor.enter + birth) else { return actions };
    actions.push((born, Box::new(move |world| _ = world.logs(&name(index), &[prompt(actor.text)]))));
    actions.push((born + actor.length, Box::new(move |world| _ = world.logs(&name(index), &[DONE, DONE]))));
    if actor.returns {
        let at = SECOND_ROUND + actor.enter;
        actions.push((at, Box::new(move |world| submit(world, &name(index), Typing::Plain))));
        actions.push((at + 40, Box::new(move |world| _ = world.logs(&name(index), &[prompt(&name(index)), DONE]))));
    }
    actions
}

impl Scenario {
    fn panes(&self) -> impl Iterator<Item = (usize, &Actor)> {
        self.actors.iter().enumerate().filter(|(_, actor)| actor.typing != Typing::Stranger)
    }

    fn run(&self) -> World {
        let mut world = World::new();
        (world.lag, world.loses_notifications) = (self.lag, self.loses_notifications);
        self.panes().for_each(|(index, _)| _ = world.amplifier(&name(index)));
        let mut actions: Vec<Action> = self.actors.iter().enumerate().flat_map(|(i, actor)| script(i, actor)).collect();
        if let Some((from, span)) = self.outage {
            actions.push((from, Box::new(|world| _ = world.kill_daemon())));
            actions.push((from + span, Box::new(|world| _ = world.start_daemon())));
        }
        actions.sort_by_key(|(at, _)| *at);
        for (at, act) in actions {
            act(world.wait((START + at - world.now).max(0)));
        }
        world.wait(400_000);
        world
    }

    /// Nothing that had happened when the pane's window closed told `other` from its own conversation.
    fn could_be_fooled(actor: &Actor, other: &Actor) -> bool {
        let own_is_late = actor.birth.is_none_or(|birth| birth > 2000);
        let text_differs = actor.typing == Typing::Plain && actor.text != other.text;
        let born = other.birth.map(|birth| other.enter + birth - actor.enter);
        own_is_late && !text_differs && born.is_some_and(|born| (-260..=30_010).contains(&born))
    }

    /// Another pane, itself fooled, has taken this pane's conversation out of the running.
    fn was_taken(&self, world: &World, index: usize) -> bool {
        self.panes().any(|(other, _)| other != index && bindings(world, &name(other)).contains(&name(index)))
    }

    fn is_unambiguous(&self, index: usize, actor: &Actor) -> bool {
        let mut others = self.actors.iter().enumerate().filter(|(other, _)| *other != index).map(|(_, other)| other);
        let is_timely = actor.birth.is_some_and(|birth| birth < 30_000);
        is_timely
            && (self.actors.len() == 1 || actor.typing != Typing::Edited && others.all(|it| it.text != actor.text))
    }
}

fn bindings(world: &World, pane: &str) -> Vec<String> {
    let session =
        |what: &What| if let What::SessionBound { session, .. } = what { Some(session.to_string()) } else { None };
    world.decided(pane).filter_map(|decision| session(&decision.what)).collect()
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_binding_is_made_that_the_evidence_could_have_shown_wrong(scenario in scenarios()) {
        let world = scenario.run();
        for (index, actor) in scenario.panes() {
            for session in bindings(&world, &name(index)).into_iter().filter(|session| *session != name(index)) {
                let other = &scenario.actors[session[1..].parse::<usize>().unwrap()];
                let is_excused = scenario.was_taken(&world, index) || Scenario::could_be_fooled(actor, other);
                prop_assert!(is_excused, "{}: {}", name(index), world.told(&name(index)));
            }
        }
    }

    #[test]
    fn a_pane_is_bound_whenever_the_evidence_is_unambiguous(scenario in scenarios()) {
        let world = scenario.run();
        for (index, actor) in scenario.panes() {
            let parts_later = actor.returns && actor.birth.is_some() && !scenario.was_taken(&world, index);
            if scenario.is_unambiguous(index, actor) || parts_later {
                let session = world.view(&name(index)).session;
                prop_assert_eq!(session, Some(name(index).as_str().into()), "{}", world.told(&name(index)));
            }
        }
    }

    #[test]
    fn each_turn_ends_exactly_once(scenario in scenarios()) {
        let world = scenario.run();
        for (index, actor) in scenario.panes() {
            let pane = name(index);
            let seq = |what: &What| if let What::TurnEnded { seq, .. } = what { Some(*seq) } else { None };
            let ends: Vec<_> = world.decided(&pane).filter_map(|decision| seq(&decision.what)).collect();
            prop_assert!(ends.iter().copied().eq(1..=ends.len() as u64));
            let bound = bindings(&world, &pane);
            if bound.iter().all(|session| *session == pane) {
                let happened = if bound.is_empty() { 0 } else { 1 + usize::from(actor.returns) };
                let is_exact = bound.is_empty() || scenario.is_unambiguous(index, actor);
                prop_assert!(ends.len() == happened || !is_exact && ends.len() < happened, "{}", world.told(&pane));
            }
        }
    }

    #[test]
    fn a_checkpoint_plus_the_rest_equals_the_whole_on_every_replay(scenario in scenarios(), cut in any::<Index>()) {
        let world = scenario.run();
        let (before, after) = world.events.split_at(cut.index(world.events.len() + 1));
        let mut engine = Engine::default();
        let early: Vec<_> = before.iter().flat_map(|event| engine.step(event.clone()).decisions).collect();
        let archived = rkyv::to_bytes::<rkyv::rancor::Error>(&engine).unwrap();
        let from_checkpoint = rkyv::from_bytes::<Engine, rkyv::rancor::Error>(&archived).unwrap();
        let from_baseline: Engine = serde_json::from_str(&serde_json::to_string(&engine).unwrap()).unwrap();
        for mut engine in [engine, from_checkpoint, from_baseline] {
            let late: Vec<_> = after.iter().flat_map(|event| engine.step(event.clone()).decisions).collect();
            prop_assert_eq!(&[early.clone(), late].concat(), &world.decisions);
            prop_assert_eq!(&engine, &world.engine);
        }
    }
}
