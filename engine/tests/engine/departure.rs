//! Agents that end while their terminal lives on.

use paneward_engine::{Activity, AgentKind, Command, Exit, REMEMBERED_FOR, Report, Request};

use crate::outage::{adopted_with_one_turn, amplifier_with_one_turn, claude_with_one_turn};
use crate::world::{World, prompt};

const HUNG_UP: Report = Report::Exited { exit: Some(Exit::Code(0)), key_age: None, hung_up: true };

fn departed() -> World {
    let mut world = adopted_with_one_turn(AgentKind::Claude);
    world.report("a", Report::Departed { has_pane: true }).wait(10);
    world
}

impl World {
    fn has_hung_up(&self) -> bool {
        self.requests.iter().any(|request| matches!(request, Request::HangUp(_)))
    }
}

#[test]
fn an_adopted_agent_is_restored_if_its_server_dies_within_a_shutdowns_length() {
    assert_eq!((departed().engine.views(), departed().engine.review(&[])), (vec![], vec![]));
    for (outlived_by, told) in [(REMEMBERED_FOR - 1, "left, down"), (REMEMBERED_FOR, "left, closed")] {
        assert_eq!(departed().report("a", Report::Left { outlived_by }).told("a"), told);
    }
    assert_eq!(departed().loses_power().restores("a").outcome(), "OK");
}

#[test]
fn an_adopted_agent_is_forgotten_once_the_user_goes_on_or_closes_it() {
    let left = Report::Left { outlived_by: 10 };
    assert_eq!(departed().report("a", Report::WentOn).report("a", left.clone()).told("a"), "left, closed");
    let mut world = departed();
    assert!(world.command(Command::Close { pane: "a".into() }).has_hung_up());
    assert_eq!(world.report("a", left).told("a"), "left, closed");
}

#[test]
fn an_adopted_agent_that_may_have_been_in_mid_turn_is_down_at_once() {
    type Step = fn(&mut World) -> &mut World;
    let cases: [(AgentKind, Step); 4] = [
        (AgentKind::Claude, |world| world.logs("S", &[prompt("two")])),
        (AgentKind::Claude, |world| world.claims("a", "S", Activity::Working)),
        (AgentKind::Amplifier, |world| world.logs("S", &[prompt("two")]).loses_log("S").wait(1000)),
        (AgentKind::OpenCode, |world| world.logs("T", &[prompt("after an unseen switch")])),
    ];
    for (index, (agent, step)) in cases.into_iter().enumerate() {
        let mut world = adopted_with_one_turn(agent);
        step(&mut world).report("a", Report::Departed { has_pane: true }).wait(10);
        assert!(!world.view("a").running && world.has_hung_up(), "case {index}");
        world.decisions.clear();
        assert_eq!(world.report("a", Report::Left { outlived_by: REMEMBERED_FOR }).told("a"), "", "case {index}");
    }
    let mut world = adopted_with_one_turn(AgentKind::Claude);
    world.logs("S", &[prompt("two")]).report("a", Report::Departed { has_pane: false }).wait(10);
    assert_eq!(world.engine.views(), [], "the user may have killed that pane");
}

#[test]
fn an_unbound_agent_is_down_at_once_if_a_conversation_that_may_be_its_own_is_busy() {
    for (is_busy, panes) in [(true, 1), (false, 0)] {
        let mut world = World::new();
        world.outsiders = Some(1);
        world.shell("a", false).occupy("a", AgentKind::Amplifier, None, true).turn("S", "one");
        if is_busy {
            world.logs("S", &[prompt("two")]);
        }
        assert_eq!(
            world.wait(3000).report("a", Report::Departed { has_pane: true }).wait(10).engine.views().len(),
            panes
        );
    }
}

#[test]
fn a_shells_agent_is_restored_if_the_shell_dies_within_a_shutdowns_length() {
    let agent_after = |outlived_by| {
        let mut world = claude_with_one_turn();
        world.report("a", Report::Vacated).wait(outlived_by).report("a", HUNG_UP).wait(10).view("a").agent
    };
    assert_eq!([agent_after(90_000), agent_after(REMEMBERED_FOR)], [AgentKind::Claude, AgentKind::Shell]);

    let mut world = claude_with_one_turn();
    world.report("a", Report::Vacated).wait(5000).exits("a", Exit::Code(0), None);
    assert_eq!(world.told("a"), "left, down", "it is no job that has finished");
}

#[test]
fn a_daemon_that_was_away_forgets_a_departure_only_by_one_clock() {
    let mut world = claude_with_one_turn();
    world.report("a", Report::Vacated).wait(5000).kill_daemon().wait(3_600_000).report("a", HUNG_UP).start_daemon();
    assert_eq!(world.view("a").agent, AgentKind::Claude);

    let mut world = claude_with_one_turn();
    world.kill_daemon().wait(10).report("a", Report::Vacated).wait(3_600_000).report("a", HUNG_UP).start_daemon();
    assert_eq!(world.view("a").agent, AgentKind::Shell);

    let mut world = claude_with_one_turn();
    world.report("a", Report::Vacated).wait(5000).kill_daemon().wait(3_600_000).start_daemon().loses_holders();
    assert_eq!(world.view("a").agent, AgentKind::Claude, "when the holder died is unknown");
}

#[test]
fn a_shells_agent_is_forgotten_if_a_key_ended_it_or_the_user_goes_on() {
    type Step = fn(&mut World) -> &mut World;
    let cases: [Step; 3] = [
        |world| world.report("a", Report::LastKey { age: 20 }).report("a", Report::Vacated),
        |world| world.report("a", Report::Vacated).wait(10).report("a", Report::WentOn),
        |world| world.report("a", Report::Vacated).wait(5000).report("a", Report::WentOn),
    ];
    for (index, step) in cases.into_iter().enumerate() {
        let mut world = claude_with_one_turn();
        assert_eq!(step(&mut world).wait(5000).loses_holders().view("a").agent, AgentKind::Shell, "case {index}");
    }
}

#[test]
fn a_shells_agent_that_is_killed_in_mid_turn_is_never_ok_and_never_forgotten() {
    let mut world = amplifier_with_one_turn();
    world.types("a", "two").logs("S", &[prompt("two")]).wait(3000).report("a", Report::Vacated);
    assert_eq!(world.wait(10).outcome(), "NOT RESPAWNED");
    assert_eq!(world.wait(10 * REMEMBERED_FOR).outcome(), "FRESH");
    assert_eq!(world.loses_holders().view("a").resumes, Some("S".into()));
}

#[test]
fn quitting_a_restored_agent_leaves_nothing_to_prove() {
    let mut world = claude_with_one_turn();
    world.crashes("a").cuts("S", 1).restores("a").wait(9000);
    assert_eq!(world.report("a", Report::LastKey { age: 20 }).report("a", Report::Vacated).wait(5000).outcome(), "OK");

    let mut world = claude_with_one_turn();
    world.crashes("a").relaunch("a").shell("a", true).report("a", Report::WentOn);
    assert_eq!(world.outcome(), "NOT RESPAWNED");
    assert_eq!(world.wait(60_000).report("a", Report::WentOn).outcome(), "NOT RESPAWNED");
}
