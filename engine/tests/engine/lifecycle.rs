//! Panes that close, go down and come back, and the verdicts on them.

use paneward_engine::verify::{Gap, Verdict, compare};
use paneward_engine::{AgentKind, Command, Event, Exit, Input, Refusal, Report};

use crate::world::{START, World, prompt};

fn working() -> World {
    let mut world = World::new();
    world.amplifier("a").types("a", "one").turn("S", "one").wait(3000).decisions.clear();
    world
}

#[test]
fn only_the_user_quitting_closes_a_pane() {
    for (exit, key_age, hung_up, told) in [
        (Exit::Code(0), Some(5000), false, "closed"),
        (Exit::Code(0), Some(5001), false, "down"),
        (Exit::Code(0), None, false, "down"),
        (Exit::Code(0), Some(10), true, "down"),
        (Exit::Code(1), Some(10), false, "down"),
        (Exit::Signal(1), Some(10), false, "down"),
    ] {
        let report = Report::Exited { exit: Some(exit), key_age, hung_up };
        assert_eq!(working().wait(9000).report("a", report.clone()).wait(10).told("a"), told, "{report:?}");
    }
}

#[test]
fn a_closed_pane_stays_closed_when_its_reports_turn_up_again() {
    let mut world = working();
    world.command(Command::Close { pane: "a".into() }).exits("a", Exit::Signal(1), None);
    for event in world.events.clone().into_iter().filter(|event| matches!(event.input, Input::Host(_))) {
        world.feed(event.input);
    }
    assert_eq!((world.told("a").as_str(), world.engine.views()), ("closed", Vec::new()));
}

#[test]
fn a_pane_that_comes_back_goes_on_counting() {
    let mut world = working();
    let name = |world: &World| world.engine.name_pane(Some("a".into()), AgentKind::Amplifier, &[]);
    assert_eq!(name(&world), Err(Refusal::NameInUse("a".into())));
    world.exits("a", Exit::Signal(9), None).wait(5000);
    assert_eq!(name(&world), Ok("a".into()));
    world.resume("a", "S").types("a", "two").turn("S", "two");
    assert_eq!(world.told("a"), "down, S by assigned, began, 2 completed");
}

#[test]
fn an_exit_inside_the_first_window_still_finds_the_conversation() {
    let mut world = World::new();
    world.amplifier("a").types("a", "one").turn("S", "one").exits("a", Exit::Signal(9), None);
    assert_eq!(world.told("a"), "S by prompt, began, 1 completed, down");
}

#[test]
fn a_shell_takes_its_pane_back_unless_it_dies_with_its_agent() {
    let mut world = working();
    assert_eq!(world.report("a", Report::Vacated).wait(2000).view("a").agent, AgentKind::Shell);
    let mut world = working();
    let pane = world.report("a", Report::Vacated).wait(500).exits("a", Exit::Signal(1), None).wait(9000).view("a");
    assert_eq!((pane.agent, pane.session), (AgentKind::Amplifier, Some("S".into())));
}

#[test]
fn agents_that_came_and_went_while_the_daemon_was_away_keep_their_own_turns() {
    let mut world = World::new();
    world.shell("a", true).kill_daemon();
    for session in ["S", "T"] {
        world.occupy("a", AgentKind::Amplifier, None, true).types("a", session).turn(session, session);
        world.report("a", Report::Vacated).wait(9000);
    }
    let told = world.start_daemon().told("a");
    assert_eq!(told, "S by prompt, began, 1 completed, left, T by prompt, began, 2 completed, left");
}

#[test]
fn event_time_never_goes_back() {
    let mut world = working();
    let decisions = world.engine.step(Event { at: START, input: Input::Warning("x".into()) }).decisions;
    assert!(decisions[0].at >= START + 2000);
}

#[test]
fn capture_says_what_verify_would() {
    let mut world = working();
    world.amplifier("first-turn").types("first-turn", "x").logs("F", &[prompt("x")]).wait(3000);
    world.amplifier("mute").types("mute", "y").amplifier("fresh").claude("named", "C").shell("sh", true).wait(3000);
    let gaps: Vec<_> = world.engine.views().into_iter().filter_map(|pane| Some((pane.name, pane.gap?))).collect();
    assert_eq!(gaps, [("first-turn".into(), Gap::NothingResumable), ("mute".into(), Gap::NoIdentity)]);

    let snapshot = world.engine.snapshot();
    let bad: Vec<_> = compare(&snapshot, &snapshot).into_iter().filter(|it| it.verdict != Verdict::Ok).collect();
    assert_eq!(
        bad.iter().map(|it| (it.before.name.as_str(), it.verdict)).collect::<Vec<_>>(),
        [("mute", Verdict::NoCapturedIdentity)]
    );
    assert!(
        snapshot.panes.iter().any(|pane| pane.name.as_str() == "named" && pane.untouched && pane.session.is_none())
    );
}
