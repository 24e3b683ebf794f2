//! Evidence for a session is only a guess while something that paneward did not see explains it as well.

use paneward_engine::{Activity, AgentKind, Doubt, Evidence, Fact, Input, Report, Switch};

use crate::world::{DONE, HEADER, Launch, Steps, World, claude_with_one_turn, prompt};

fn starts_codex() -> World {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh).wait(3000);
    world
}

fn doubt(world: &World) -> Option<Doubt> {
    world.engine.snapshot().panes[0].unproven
}

#[test]
fn another_panes_edited_line_may_have_come_to_the_same_text() {
    let cases: [(Steps, Option<Doubt>); 4] = [
        (|world| world.types_garbled("b"), Some(Doubt::Guessed)),
        (|world| world.types("b", "other"), None),
        (|world| world.types_garbled("b").turn("T", "edited"), None),
        (|world| world.types_garbled("b").wait(2001), None),
    ];
    for (index, (other_pane, expected)) in cases.into_iter().enumerate() {
        let mut world = World::new();
        other_pane(world.starts_amplifier("a").starts_amplifier("b").wait(3000)).asks("one");
        assert_eq!(world.view("a").session, Some("S".into()), "case {index}");
        assert_eq!(doubt(&world), expected, "case {index}");
    }
}

#[test]
fn a_slow_match_is_a_guess_once_another_candidate_was_lost() {
    let cases: [(Steps, Option<Doubt>); 2] =
        [(|world| world, None), (|world| world.logs("T", &[HEADER]).loses_log("T"), Some(Doubt::Guessed))];
    for (meanwhile, expected) in cases {
        let mut world = starts_codex();
        meanwhile(world.switches("a", Switch::ToEmpty).wait(3000).types("a", "one").wait(100));
        assert_eq!(doubt(world.wait(4000).turn("S", "one").wait(60_000)), expected);
    }
}

#[test]
fn a_birth_is_a_guess_beside_an_agent_whose_keys_were_missed() {
    for (were_keys_missed, expected) in [(false, None), (true, Some(Doubt::Guessed))] {
        let mut world = World::new();
        world.outsiders = Some(0);
        world.adopts_pane("a").launches("a", AgentKind::Amplifier, Launch::Fresh).wait(3000);
        world.turn("S", "one").wait(500).starts_amplifier("b");
        if were_keys_missed {
            world.report("b", Report::KeysMissed);
        }
        assert_eq!(doubt(world.wait(9000)), expected);
    }
}

#[test]
fn a_prompt_from_an_outage_does_not_confirm_a_guess() {
    let cases: [(Steps, Evidence); 2] = [
        (|world| world.asks("two"), Evidence::Prompt),
        (|world| world.kill_daemon().wait(100).asks("two").start_daemon(), Evidence::Enter),
    ];
    for (second_prompt, evidence) in cases {
        let mut world = World::new();
        world.starts_amplifier("a").wait(100).types_garbled("a").turn("S", "one").wait(9000);
        assert_eq!(second_prompt(&mut world).wait(3000).view("a").evidence, Some(evidence));
    }
}

#[test]
fn missed_keys_may_have_switched_session_until_a_turn_shows_it() {
    let cases: [(Steps, Option<Doubt>); 2] =
        [(|world| world, Some(Doubt::MayHaveLeft)), (|world| world.asks("two"), None)];
    for (afterwards, expected) in cases {
        let mut world = starts_codex();
        world.asks("one").reconnects(AgentKind::Codex, |world| world);
        assert_eq!(doubt(afterwards(world.wait(3000)).crashes("a")), expected);
    }
}

#[test]
fn an_agent_may_outlive_a_connection_that_was_lost_during_an_outage() {
    let mut world = claude_with_one_turn();
    world.kill_daemon().wait(1000).report("a", Report::Exited { exit: None, key_age: None, hung_up: true });
    world.wait(9000).logs("T", &[HEADER, prompt("elsewhere"), DONE]).wait(9000).start_daemon().wait(9000);
    assert_eq!(doubt(&world), Some(Doubt::Rival));
}

#[test]
fn a_log_that_is_lost_in_a_turn_from_before_the_hosts_return_may_have_had_its_end() {
    let cases: [(&[Fact], Option<Doubt>); 2] = [(&[DONE], None), (&[], Some(Doubt::Rewritten))];
    for (while_away, expected) in cases {
        let mut world = claude_with_one_turn();
        world.types("a", "two").logs("S", &[prompt("two")]).wait(3000);
        world.reconnects(AgentKind::Claude, |world| world.logs("S", while_away));
        world.claims("a", "S", Activity::Idle).wait(3000);
        assert_eq!(doubt(world.loses_log("S").wait(3000)), expected);
    }
}

#[test]
fn an_agent_that_reports_a_finished_turn_is_not_blank() {
    for (status, expected) in [(Activity::Idle, None), (Activity::Finished, Some(Doubt::MayHaveLeft))] {
        assert_eq!(doubt(starts_codex().shows(status).wait(3000).crashes("a")), expected);
    }
}

#[test]
fn a_session_that_the_last_daemon_missed_may_be_a_blank_agents() {
    for (is_missed, is_untouched) in [(false, true), (true, false)] {
        let mut world = starts_codex();
        world.wait(20_000).loses_notifications = is_missed;
        world.logs("T", &[HEADER, prompt("one"), DONE]).wait(9000).feed(Input::Tick);
        assert_eq!(world.loses_power().wait(3000).view("a").untouched, is_untouched);
    }
}

#[test]
fn a_session_that_is_born_after_a_wrong_guess_lacks_the_turn_behind_that_guess() {
    let cases: [(Steps, Option<Doubt>); 2] =
        [(|world| world, None), (|world| world.types_garbled("a").turn("T", "a stranger's"), Some(Doubt::Rewritten))];
    for (before, expected) in cases {
        let mut world = starts_codex();
        assert_eq!(doubt(before(&mut world).wait(60_000).asks("one").asks("two")), expected);
    }
}
