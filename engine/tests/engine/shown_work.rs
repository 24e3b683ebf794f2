//! An agent that has no status, in a pane that shows no keys. Only its spinner says when it sets to work.

use paneward_engine::{Activity, AgentKind, Report};

use crate::world::{Launch, World, adopted_with_one_turn};

/// The pane's agent has a turn in this session, and draws its spinner a little late.
fn works_in(world: &mut World, pane: &str, session: &str) {
    world.wait(5000).turn(session, "go").wait(300).report(pane, Report::WorkShown).wait(5000);
}

#[test]
fn a_switch_is_followed_at_the_next_turn_and_stays_a_guess() {
    let mut world = adopted_with_one_turn(AgentKind::OpenCode);
    for session in ["T", "T", "S"] {
        works_in(&mut world, "a", session);
    }
    let wanted = "T by enter, began, 2 completed, began, 3 completed, S by enter, began, 4 completed";
    assert_eq!(world.summary("a"), wanted);
    assert_eq!(world.loses_power().restores("a").verdict_or_doubt(), "Guessed");
}

#[test]
fn neither_a_spinner_nor_a_turn_elsewhere_is_enough_alone() {
    let mut world = adopted_with_one_turn(AgentKind::OpenCode);
    world.report("a", Report::WorkShown).wait(10_000).turn("T", "a stranger's").wait(60_000);
    assert_eq!(world.summary("a"), "");
}

#[test]
fn a_turn_in_the_bound_session_explains_the_spinner() {
    let mut world = adopted_with_one_turn(AgentKind::OpenCode);
    world.turn("T", "a stranger's").turn("S", "two").wait(100).report("a", Report::WorkShown).wait(60_000);
    assert_eq!(world.summary("a"), "began, 2 completed");
}

#[test]
fn an_agent_that_names_its_session_is_not_moved() {
    let mut world = adopted_with_one_turn(AgentKind::OpenCode);
    world.claims("a", "S", Activity::Idle);
    works_in(&mut world, "a", "T");
    assert_eq!(world.summary("a"), "S by process");
}

#[test]
fn of_two_panes_in_one_directory_each_gets_the_session_that_it_was_seen_to_work_on() {
    let mut world = World::new();
    world.outsiders = Some(0);
    for pane in ["a", "b"] {
        world.adopts_pane(pane).launches(pane, AgentKind::OpenCode, Launch::Fresh);
    }
    works_in(&mut world, "b", "S");
    works_in(&mut world, "a", "T");
    let session_of = |pane: &str| world.view(pane).session.map(|session| session.to_string());
    assert_eq!([session_of("a"), session_of("b")], [Some("T".into()), Some("S".into())]);
}

#[test]
fn a_turn_that_two_panes_may_have_begun_moves_neither() {
    let mut world = adopted_with_one_turn(AgentKind::OpenCode);
    world.adopts_pane("b").launches("b", AgentKind::OpenCode, Launch::Fresh).wait(5000).turn("T", "one");
    world.report("a", Report::WorkShown).report("b", Report::WorkShown).wait(5000);
    assert_eq!(world.view("a").session.unwrap().as_str(), "S");
}
