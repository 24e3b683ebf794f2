//! The reasons that rules give, the standing of candidates, and the inputs that are ignored.

use std::collections::BTreeSet;

use paneward_engine::{Cause, DecisionKind, Event, Exclusion, Ignored, Input, Overrun, PaneFact, Rule, Standing, Why};

use crate::world::{START, World};

fn why_bound<'a>(world: &'a World, pane: &str) -> &'a Why {
    let mut decided = world.decisions.iter().zip(&world.reasons);
    let found = decided.find(|(decision, _)| {
        decision.pane == Some(pane.into()) && matches!(decision.kind, DecisionKind::SessionBound { .. })
    });
    found.expect("the pane is bound").1
}

fn standing(world: &World, pane: &str, session: &str) -> Standing {
    let candidates = world.engine.inspect(&pane.into()).candidates;
    candidates.into_iter().find(|(candidate, _)| candidate.as_str() == session).expect("it is a candidate").1
}

fn twins() -> World {
    let mut world = World::new();
    world.starts_amplifier("a").starts_amplifier("b").types("a", "go").types("b", "go");
    world.wait(10).turn("A", "go").turn("B", "go").wait(3000);
    world
}

#[test]
fn every_rule_has_a_name_of_its_own() {
    let names: BTreeSet<_> = Rule::ALL.iter().map(|rule| rule.name()).collect();
    assert_eq!(names.len(), Rule::ALL.len());
}

#[test]
fn the_second_of_two_twins_is_bound_by_elimination() {
    let mut world = twins();
    assert_eq!(standing(&world, "b", "A"), Standing::Fits { by_text: 1, by_time: 1, is_tied: true });
    world.types("a", "only here").wait(10).turn("A", "only here").wait(3000);
    assert_eq!(why_bound(&world, "a").rule, Rule::BindByPrompt);
    assert_eq!(why_bound(&world, "b").rule, Rule::BindByElimination);
    assert!(why_bound(&world, "b").causes.contains(&Cause::Pane("a".into(), PaneFact::Binding)));
}

#[test]
fn a_tie_with_a_stranger_that_a_later_prompt_breaks_is_no_elimination() {
    let mut world = World::new();
    world.starts_amplifier("a").types("a", "go").wait(10).turn("A", "go").turn("X", "go").wait(3000);
    world.types("a", "more").wait(10).turn("A", "more").wait(3000);
    assert_eq!(why_bound(&world, "a").rule, Rule::BindByPrompt);
}

#[test]
fn each_candidate_is_ruled_out_by_what_is_wrong_with_it() {
    let mut world = World::new();
    world.starts_amplifier("a").wait(1000).turn("early", "mine").wait(1000);
    assert_eq!(standing(&world, "a", "early"), Standing::RuledOut(Exclusion::NothingTyped));
    world.types("a", "mine").wait(10).turn("other", "theirs").wait(3000);
    assert!(matches!(
        standing(&world, "a", "early"),
        Standing::RuledOut(Exclusion::TooEarly(Overrun { span: 1000..1100, limit: 250 }))
    ));
    assert!(matches!(standing(&world, "a", "other"), Standing::RuledOut(Exclusion::OtherText { .. })));

    let deadlines: Vec<_> = world.engine.inspect(&"a".into()).waits.iter().map(|wait| wait.until).collect();
    let typed_at = world.engine.inspect(&"a".into()).lines[0].0;
    assert_eq!(deadlines, [Some(typed_at + 30_000)]);
}

#[test]
fn an_answer_to_no_request_is_ignored() {
    let mut world = twins();
    let checked = |pane: &str| Event { at: world.now, input: Input::Checked { pane: pane.into(), asked: START } };
    let events = [checked("a"), checked("nobody"), Event { at: world.now, input: Input::Tick }];
    let ignored = events.map(|event| world.engine.step(event).ignored);
    assert_eq!(ignored, [Some(Ignored::NotAsked), Some(Ignored::NoSuchPane), None]);
}

#[test]
fn asking_for_reasons_changes_nothing() {
    let world = twins();
    let mut engine = paneward_engine::Engine::default();
    let decisions: Vec<_> = world.events.iter().flat_map(|event| engine.step(event.clone()).decisions).collect();
    assert_eq!(decisions, world.decisions);
    assert_eq!(engine, world.engine);
}
