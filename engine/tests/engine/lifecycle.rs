//! Panes that close, go down and come back, and the verdicts on them.

use paneward_engine::verify::{Gap, Verdict, compare};
use paneward_engine::{AgentKind, Command, Event, Exit, Input, Refusal, Report};

use crate::world::{Launch, START, World, prompt};

fn amplifier_after_a_turn() -> World {
    let mut world = World::new();
    world.starts_amplifier("a").types("a", "one").turn("S", "one").wait(3000);
    world.decisions.clear();
    world
}

#[test]
fn only_the_user_quitting_closes_a_pane() {
    for (exit, key_age, hung_up, summary) in [
        (Exit::Code(0), Some(5000), false, "closed"),
        (Exit::Code(0), Some(5001), false, "down"),
        (Exit::Code(0), None, false, "down"),
        (Exit::Code(0), Some(10), true, "down"),
        (Exit::Code(1), Some(10), false, "down"),
        (Exit::Signal(1), Some(10), false, "down"),
    ] {
        let report = Report::Exited { exit: Some(exit), key_age, hung_up };

        let mut world = amplifier_after_a_turn();
        world.wait(9000).report("a", report.clone()).wait(10);
        assert_eq!(world.summary("a"), summary, "{report:?}");
    }
}

#[test]
fn a_closed_pane_stays_closed_when_its_reports_turn_up_again() {
    let mut world = amplifier_after_a_turn();
    world.command(Command::Close { pane: "a".into() }).exits("a", Exit::Signal(1), None);
    for event in world.host_events() {
        world.feed(Input::Host(event));
    }
    assert_eq!(world.summary("a"), "closed");
    assert_eq!(world.engine.views(), Vec::new());
}

#[test]
fn a_pane_that_comes_back_goes_on_counting() {
    let mut world = amplifier_after_a_turn();
    let name = |world: &World| world.engine.name_pane(Some("a".into()), AgentKind::Amplifier, &[]);
    assert_eq!(name(&world), Err(Refusal::NameInUse("a".into())));
    world.exits("a", Exit::Signal(9), None).wait(5000);
    assert_eq!(name(&world), Ok("a".into()));
    world.resumes_amplifier("a", "S").types("a", "two").turn("S", "two");
    assert_eq!(world.summary("a"), "down, S by assigned, began, 2 completed");
}

#[test]
fn an_exit_inside_the_first_window_still_finds_the_session() {
    let mut world = World::new();
    world.starts_amplifier("a").types("a", "one").turn("S", "one").exits("a", Exit::Signal(9), None);
    assert_eq!(world.summary("a"), "S by prompt, began, 1 completed, down");
}

#[test]
fn a_shell_takes_its_pane_back_unless_it_dies_with_its_agent() {
    let mut world = amplifier_after_a_turn();
    world.report("a", Report::Vacated).wait(2000);
    assert_eq!(world.view("a").agent, AgentKind::Shell);
    let mut world = amplifier_after_a_turn();
    world.report("a", Report::Vacated).wait(500).exits("a", Exit::Signal(1), None).wait(9000);
    let pane = world.view("a");
    assert_eq!(pane.agent, AgentKind::Amplifier);
    assert_eq!(pane.session, Some("S".into()));
}

#[test]
fn agents_that_came_and_went_while_the_daemon_was_away_keep_their_own_turns() {
    let mut world = World::new();
    world.opens_pane("a").kill_daemon();
    for session in ["S", "T"] {
        world.launches("a", AgentKind::Amplifier, Launch::Fresh).types("a", session).turn(session, session);
        world.report("a", Report::Vacated).wait(9000);
    }
    world.start_daemon();
    let summary = world.summary("a");
    assert_eq!(summary, "S by prompt, began, 1 completed, left, T by prompt, began, 2 completed, left");
}

#[test]
fn event_time_never_goes_back() {
    let mut world = amplifier_after_a_turn();
    let decisions = world.engine.step(Event { at: START, input: Input::Warning("x".into()) }).decisions;
    assert!(decisions[0].at >= START + 2000);
}

#[test]
fn capture_says_what_verify_would() {
    let mut world = amplifier_after_a_turn();
    world.starts_amplifier("first-turn").types("first-turn", "x").logs("F", &[prompt("x")]).wait(3000);
    world.starts_amplifier("mute").types("mute", "y").starts_amplifier("fresh");
    world.starts_claude("named", "C").opens_pane("sh").wait(3000);
    let gaps: Vec<_> = world.engine.views().into_iter().filter_map(|pane| Some((pane.name, pane.gap?))).collect();
    assert_eq!(gaps, [("first-turn".into(), Gap::NothingResumable), ("mute".into(), Gap::NoIdentity)]);

    let snapshot = world.engine.snapshot();
    let mut bad_verdicts = Vec::new();
    for judgement in compare(&snapshot, &snapshot) {
        if judgement.verdict != Verdict::Ok {
            bad_verdicts.push((judgement.before.name, judgement.verdict));
        }
    }
    assert_eq!(bad_verdicts, [("mute".into(), Verdict::NoCapturedIdentity)]);

    let named = snapshot.panes.iter().find(|pane| pane.name.as_str() == "named").unwrap();
    assert!(named.untouched);
    assert_eq!(named.session, None);
}
