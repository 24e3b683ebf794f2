//! Agents that end while their terminal lives on.

use paneward_engine::{Activity, AgentKind, Command, Exit, Fact, REMEMBERED_FOR, Report, Request};

use crate::world::{
    DONE, HEADER, Launch, Steps, World, adopted_with_one_turn, amplifier_with_one_turn, claude_with_one_turn, prompt,
};

const HUNG_UP: Report = Report::Exited { exit: Some(Exit::Code(0)), key_age: None, hung_up: true };

/// The agent of an adopted pane has ended, and its tmux pane is still there.
fn departed() -> World {
    let mut world = adopted_with_one_turn(AgentKind::Claude);
    world.report("a", Report::Departed { has_pane: true }).wait(10);
    world
}

impl World {
    /// Returns true if the engine has asked for any host to be ended.
    fn has_hung_up(&self) -> bool {
        self.requests.iter().any(|request| matches!(request, Request::HangUp(_)))
    }
}

#[test]
fn an_adopted_agent_is_restored_if_its_server_dies_within_a_shutdowns_length() {
    assert_eq!(departed().engine.views(), []);
    assert_eq!(departed().engine.review(&[]), []);
    for (outlived_by, summary) in [(REMEMBERED_FOR - 1, "left, down"), (REMEMBERED_FOR, "left, closed")] {
        assert_eq!(departed().report("a", Report::Left { outlived_by }).summary("a"), summary);
    }

    let mut world = departed();
    world.loses_power().restores("a");
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn an_adopted_agent_is_forgotten_once_the_user_goes_on_or_closes_it() {
    let left = Report::Left { outlived_by: 10 };

    let mut world = departed();
    world.report("a", Report::WentOn).report("a", left.clone());
    assert_eq!(world.summary("a"), "left, closed");

    let mut world = departed();
    world.command(Command::Close { pane: "a".into() });
    assert!(world.has_hung_up());
    world.report("a", left);
    assert_eq!(world.summary("a"), "left, closed");
}

#[test]
fn an_adopted_agent_that_may_have_been_in_mid_turn_is_down_at_once() {
    let cases: [(&str, AgentKind, Steps); 4] = [
        ("an open turn", AgentKind::Claude, |world| world.logs("S", &[prompt("two")])),
        ("a working agent", AgentKind::Claude, |world| world.claims("a", "S", Activity::Working)),
        ("a lost log", AgentKind::Amplifier, |world| world.logs("S", &[prompt("two")]).loses_log("S").wait(1000)),
        ("a turn elsewhere", AgentKind::OpenCode, |world| world.logs("T", &[prompt("after an unseen switch")])),
    ];
    for (case, agent, before_departure) in cases {
        let mut world = adopted_with_one_turn(agent);
        before_departure(&mut world);
        world.report("a", Report::Departed { has_pane: true }).wait(10);
        assert!(!world.view("a").running, "{case}");
        assert!(world.has_hung_up(), "{case}");
        world.decisions.clear();
        world.report("a", Report::Left { outlived_by: REMEMBERED_FOR });
        assert_eq!(world.summary("a"), "", "{case}");
    }

    let mut world = adopted_with_one_turn(AgentKind::Claude);
    world.logs("S", &[prompt("two")]).report("a", Report::Departed { has_pane: false }).wait(10);
    assert_eq!(world.engine.views(), [], "the user may have killed that pane");
}

#[test]
fn an_unbound_agent_is_down_at_once_if_a_session_that_may_be_its_own_is_busy() {
    let panes_left = |before_departure: Steps| {
        let mut world = World::new();
        world.outsiders = Some(1);
        world.adopts_pane("a").launches("a", AgentKind::Amplifier, Launch::Fresh).turn("S", "one");
        before_departure(&mut world).wait(3000);
        world.report("a", Report::Departed { has_pane: true }).wait(10);
        world.engine.views().len()
    };
    assert_eq!(panes_left(|world| world.logs("S", &[prompt("two")])), 1);
    assert_eq!(panes_left(|world| world), 0);
}

#[test]
fn a_shells_agent_is_restored_if_the_shell_dies_within_a_shutdowns_length() {
    let agent_after = |outlived_by| {
        let mut world = claude_with_one_turn();
        world.report("a", Report::Vacated).wait(outlived_by).report("a", HUNG_UP).wait(10);
        world.view("a").agent
    };
    assert_eq!([agent_after(90_000), agent_after(REMEMBERED_FOR)], [AgentKind::Claude, AgentKind::Shell]);

    let mut world = claude_with_one_turn();
    world.report("a", Report::Vacated).wait(5000).exits("a", Exit::Code(0), None);
    assert_eq!(world.summary("a"), "left, down", "it is no job that has finished");
}

#[test]
fn a_daemon_that_was_away_forgets_a_departure_only_by_one_clock() {
    let mut world = claude_with_one_turn();
    world.report("a", Report::Vacated).wait(5000);
    world.kill_daemon().wait(3_600_000);
    world.report("a", HUNG_UP).start_daemon();
    assert_eq!(world.view("a").agent, AgentKind::Claude);

    let mut world = claude_with_one_turn();
    world.kill_daemon().wait(10);
    world.report("a", Report::Vacated).wait(3_600_000);
    world.report("a", HUNG_UP).start_daemon();
    assert_eq!(world.view("a").agent, AgentKind::Shell);

    let mut world = claude_with_one_turn();
    world.report("a", Report::Vacated).wait(5000);
    world.kill_daemon().wait(3_600_000).start_daemon();
    world.loses_holders();
    assert_eq!(world.view("a").agent, AgentKind::Claude, "when the holder died is unknown");
}

#[test]
fn a_shells_agent_is_forgotten_if_a_key_ended_it_or_the_user_goes_on() {
    let cases: [(&str, Steps); 3] = [
        ("a key", |world| world.report("a", Report::LastKey { age: 20 }).report("a", Report::Vacated)),
        ("going on at once", |world| world.report("a", Report::Vacated).wait(10).report("a", Report::WentOn)),
        ("going on later", |world| world.report("a", Report::Vacated).wait(5000).report("a", Report::WentOn)),
    ];
    for (case, end_agent) in cases {
        let mut world = claude_with_one_turn();
        end_agent(&mut world);
        world.wait(5000).loses_holders();
        assert_eq!(world.view("a").agent, AgentKind::Shell, "{case}");
    }
}

#[test]
fn a_shells_agent_that_is_killed_in_mid_turn_is_never_ok_and_never_forgotten() {
    let mut world = amplifier_with_one_turn();
    world.types("a", "two").logs("S", &[prompt("two")]).wait(3000).report("a", Report::Vacated);
    world.wait(10);
    assert_eq!(world.verdict_or_doubt(), "NOT RESPAWNED");
    world.wait(10 * REMEMBERED_FOR);
    assert_eq!(world.verdict_or_doubt(), "FRESH");
    world.loses_holders();
    assert_eq!(world.view("a").resumes, Some("S".into()));
}

#[test]
fn quitting_a_restored_agent_leaves_nothing_to_prove() {
    let mut world = claude_with_one_turn();
    world.crashes("a").cuts("S", 1).restores("a").wait(9000);
    world.report("a", Report::LastKey { age: 20 }).report("a", Report::Vacated).wait(5000);
    assert_eq!(world.verdict_or_doubt(), "OK");

    let mut world = claude_with_one_turn();
    world.crashes("a").begins_restore("a").opens_pane("a").report("a", Report::WentOn);
    assert_eq!(world.verdict_or_doubt(), "NOT RESPAWNED");
    world.wait(60_000).report("a", Report::WentOn);
    assert_eq!(world.verdict_or_doubt(), "NOT RESPAWNED");
}

#[test]
fn an_agent_without_a_status_may_have_been_killed_in_a_turn_that_its_log_lacks() {
    let summary_after = |facts: &[Fact]| {
        let mut world = World::new();
        world.outsiders = Some(0);
        world.adopts_pane("a").launches("a", AgentKind::Amplifier, Launch::Fresh).wait(100);
        world.logs("S", facts).wait(3000).decisions.clear();
        world.report("a", Report::Departed { has_pane: true }).wait(10).summary("a")
    };
    assert_eq!(summary_after(&[HEADER, prompt("one"), DONE]), "left");
    assert_eq!(summary_after(&[HEADER]), "down");
}

#[test]
fn an_agent_with_a_guessed_session_may_have_been_killed_in_a_busy_candidate() {
    for (facts, outcome) in [(&[prompt("two"), DONE][..], "OK"), (&[prompt("two")], "FRESH")] {
        let mut world = World::new();
        world.starts_amplifier("a").wait(100).types_garbled("a").turn("S", "one").wait(3000);
        world.logs("T", facts).wait(3000).report("a", Report::Vacated).wait(5000);
        assert_eq!(world.verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_departed_agent_is_not_forgotten_while_the_report_of_its_shells_end_waits() {
    let mut world = claude_with_one_turn();
    world.report("a", Report::Vacated).wait(REMEMBERED_FOR - 1000);
    world.launches("a", AgentKind::Amplifier, Launch::Fresh).lag = 5000;
    world.report("a", Report::Vacated).report("a", HUNG_UP).wait(60_000);
    assert_eq!(world.view("a").resumes, Some("S".into()));
}

#[test]
fn work_elsewhere_in_the_shell_does_not_excuse_the_loss_of_a_running_agent() {
    let mut world = claude_with_one_turn();
    world.crashes("a").cuts("S", 1).restores("a").report("a", Report::WentOn);
    assert_eq!(world.verdict_or_doubt(), "HISTORY LOST");
}

#[test]
fn an_adopted_pane_that_the_user_has_closed_is_gone_as_soon_as_its_agent_is() {
    let mut world = adopted_with_one_turn(AgentKind::Claude);
    world.command(Command::Close { pane: "a".into() }).report("a", Report::Departed { has_pane: true }).wait(10);
    assert_eq!(world.summary("a"), "closed");
}

/// Whether the agent in the shell of pane `a`, if it ends now, is kept for a restore however long that shell lives.
fn counts_as_killed(world: &mut World) -> bool {
    world.report("a", Report::Vacated).wait(2 * REMEMBERED_FOR).loses_holders();
    world.view("a").agent != AgentKind::Shell
}

#[test]
fn an_unbound_agent_counts_as_killed_if_it_may_be_at_work_on_its_prompt() {
    let cases: [(&str, Steps, bool); 4] = [
        ("it has no status", |world| world, true),
        ("it is idle", |world| world.report("a", Report::Status(Activity::Idle)), false),
        ("it is working", |world| world.report("a", Report::Status(Activity::Working)), true),
        ("its signal is lost", |world| world.report("a", Report::Status(Activity::Idle)).wait(40_000), true),
    ];
    for (case, after_prompt, is_killed) in cases {
        let mut world = World::new();
        world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh).report("a", Report::Ready);
        assert_eq!(counts_as_killed(after_prompt(world.types("a", "one"))), is_killed, "{case}");
    }
}

#[test]
fn an_open_turn_from_before_the_agent_started_does_not_make_it_count_as_killed() {
    for (age_of_turn, is_killed) in [(5000, false), (0, true)] {
        let mut world = World::new();
        world.logs("S", &[prompt("one")]).wait(age_of_turn).resumes_amplifier("a", "S").wait(5000);
        assert_eq!(counts_as_killed(&mut world), is_killed, "{age_of_turn}");
    }
}

#[test]
fn the_end_of_a_turn_overrules_a_working_status_only_in_a_session_that_the_agent_has_named() {
    for (name_session, is_killed) in [((|world| world) as Steps, true), (|world| world.has_open("a", &["S"]), false)] {
        let mut world = World::new();
        world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh).report("a", Report::Ready);
        name_session(&mut world).types("a", "one").report("a", Report::Status(Activity::Working));
        assert_eq!(counts_as_killed(world.turn("S", "one").wait(5000)), is_killed);
    }
}

#[test]
fn a_killed_agent_is_displaced_only_by_one_that_may_have_work() {
    for (launch, expected) in [(Launch::Fresh, Some("S".into())), (Launch::ResumeUnnamed, None)] {
        let mut world = amplifier_with_one_turn();
        world.types("a", "two").logs("S", &[prompt("two")]).report("a", Report::Vacated).wait(5000);
        world.launches("a", AgentKind::Amplifier, launch);
        assert_eq!(world.judgement("a").before.session, expected, "{launch:?}");
    }
}

#[test]
fn an_adopted_agent_without_a_status_is_down_at_once_unless_no_rival_can_have_had_its_last_turn() {
    let summary_after = |before_departure: Steps| {
        let mut world = adopted_with_one_turn(AgentKind::Amplifier);
        before_departure(&mut world).decisions.clear();
        world.report("a", Report::Departed { has_pane: true }).wait(10).summary("a")
    };
    assert_eq!(summary_after(|world| world.turn("T", "other").wait(9000)), "left, down");
    assert_eq!(summary_after(|world| world.turn("T", "other").wait(9000).turn("S", "two").wait(9000)), "left");
    let search_fails: Steps = |world| {
        world.cannot_search = true;
        world
    };
    assert_eq!(summary_after(search_fails), "left, down");
}

#[test]
fn a_new_daemon_watches_for_a_shutdowns_length_before_it_forgets_a_departure() {
    let agent_after = |watched_for| {
        let mut world = claude_with_one_turn();
        world.report("a", Report::Vacated).wait(5000);
        world.kill_daemon().wait(3_600_000).start_daemon().wait(watched_for).report("a", HUNG_UP).wait(10);
        world.view("a").agent
    };
    assert_eq!([agent_after(90_000), agent_after(REMEMBERED_FOR)], [AgentKind::Claude, AgentKind::Shell]);
}
