//! Bindings that nothing has confirmed, and other sessions that may have been the pane's.

use paneward_engine::{Activity, AgentKind, Exit, Input, Report, Switch};

use crate::world::{
    Launch, Steps, World, adopted_with_one_turn, amplifier_with_one_turn, claude_with_one_turn, prompt,
};

fn codex_on_its_server() -> World {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh).wait(100).asks("one");
    world
}

#[test]
fn seven_amplifiers_in_one_folder_are_no_rivals_to_each_other() {
    let panes = ["a", "b", "c", "d", "e", "f", "g"];
    let mut world = World::new();
    for pane in panes {
        world.starts_amplifier(pane).types(pane, pane).turn(pane, pane);
    }
    world.wait(3000).loses_power();
    for pane in panes {
        world.restores(pane);
        assert_eq!(world.verdict(pane).name(), "OK", "{pane}");
    }
}

#[test]
fn a_prompt_has_a_rival_in_a_session_that_was_born_soon_after_it() {
    for (pause, outcome) in [(50_000, "Rival"), (60_000, "OK")] {
        let mut world = amplifier_with_one_turn();
        world.wait(pause).turn("T", "one").wait(10).recounts();
        assert_eq!(world.verdict_or_doubt(), outcome);
        world.turn("S", "a stranger's").wait(9000).crashes("a").restores("a");
        assert_eq!(world.verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_prompt_that_fits_badly_is_a_guess_until_time_or_a_second_prompt_confirms_it() {
    let slow = || {
        let mut world = World::new();
        world.starts_amplifier("a").types("a", "one").wait(5000);
        world.turn("S", "one").wait(1000);
        world
    };

    let mut world = slow();
    world.crashes("a").restores("a");
    assert_eq!(world.verdict_or_doubt(), "Guessed");

    let mut world = slow();
    world.wait(30_000).loses_power().restores("a");
    assert_eq!(world.verdict_or_doubt(), "OK");

    let mut world = slow();
    world.asks("two").crashes("a").restores("a");
    assert_eq!(world.verdict_or_doubt(), "OK");

    let mut world = World::new();
    world.starts_amplifier("a").wait(10);
    world.turn("S", "a stranger's").wait(5000);
    world.asks("one");
    assert_eq!(world.verdict_or_doubt(), "Guessed");
    world.asks("two");
    assert_eq!(world.verdict_or_doubt(), "OK");

    let mut world = World::new();
    world.starts_amplifier("a").types("a", "one").logs("S", &[prompt("one")]).wait(5);
    world.crashes("a");
    world.restores("a");
    assert_eq!(world.verdict_or_doubt(), "Guessed");
}

#[test]
fn a_birth_is_proven_only_if_it_was_watched_and_no_other_session_has_changed() {
    let mut world = World::new();
    world.outsiders = Some(0);
    world.turn("older", "old").wait(5000).adopts_pane("a").launches("a", AgentKind::Amplifier, Launch::Fresh);
    world.wait(100).turn("S", "one").wait(3000);
    world.loses_power().restores("a");
    assert_eq!(world.verdict_or_doubt(), "OK");

    let mut world = adopted_with_one_turn(AgentKind::Amplifier);
    world.wait(600_000).turn("T", "other").loses_power().restores("a");
    assert_eq!(world.verdict_or_doubt(), "Rival");

    let mut world = World::new();
    world.outsiders = Some(0);
    world.adopts_pane("a").launches("a", AgentKind::Amplifier, Launch::Fresh);
    world.kill_daemon().wait(100);
    world.turn("S", "one");
    world.wait(9000).start_daemon().wait(3000);
    assert_eq!(world.verdict_or_doubt(), "Guessed");
}

#[test]
fn without_keys_or_a_name_any_session_of_the_folder_is_a_rival() {
    assert_eq!(adopted_with_one_turn(AgentKind::OpenCode).recounts().verdict_or_doubt(), "OK");
    let mut world = adopted_with_one_turn(AgentKind::OpenCode);
    world.turn("T", "other").wait(600_000).resumes_amplifier("b", "T").recounts();
    assert_eq!(world.verdict_or_doubt(), "Rival");
    world.binds("S").recounts();
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn an_agent_that_names_itself_has_no_rival_in_older_sessions_or_a_strangers() {
    let mut world = claude_with_one_turn();
    world.wait(9000).turn("T", "a stranger's").loses_power().restores("a");
    assert_eq!(world.verdict_or_doubt(), "OK");

    let after_unwatched_time = |before_launch: Steps, after_first_turn: Steps, stop_daemon: Steps| {
        let mut world = World::new();
        before_launch(&mut world).wait(5000);
        world.adopts_pane("a").launches("a", AgentKind::Claude, Launch::Fresh);
        world.claims("a", "S", Activity::Idle).turn("S", "one");
        after_first_turn(&mut world).wait(20_000).recounts();
        stop_daemon(&mut world).wait(5000);
        world.report("a", Report::Unwatched).wait(60_000);
        world.start_daemon().loses_holders().restores("a");
        world.verdict_or_doubt()
    };
    let old_turn_in_own: Steps = |world| world.turn("S", "old");
    let old_turn_in_other: Steps = |world| world.turn("T", "old");
    let new_turn_in_other: Steps = |world| world.turn("T", "other");
    let stop_cleanly: Steps = |world| {
        // A daemon that is told to stop gives the engine a last tick.
        world.feed(Input::Tick);
        world.kill_daemon()
    };
    assert_eq!(after_unwatched_time(old_turn_in_other, |world| world, stop_cleanly), "OK");
    assert_eq!(after_unwatched_time(old_turn_in_own, new_turn_in_other, stop_cleanly), "OK");
    // With no daemon and no keys, nothing would have shown a switch, even to a session that it left unwritten.
    assert_eq!(after_unwatched_time(old_turn_in_other, |world| world, World::kill_daemon), "MayHaveLeft");
    assert_eq!(after_unwatched_time(old_turn_in_own, new_turn_in_other, World::kill_daemon), "MayHaveLeft");
}

#[test]
fn what_is_written_after_the_last_look_at_a_pane_without_keys_is_a_rival() {
    let mut world = adopted_with_one_turn(AgentKind::Claude);
    world.wait(20_000).recounts().kill_daemon().wait(100);
    world.turn("T", "unseen");
    world.wait(9000).start_daemon();
    world.kill_daemon().wait(100).start_daemon();
    world.loses_holders();
    world.restores("a");
    assert_eq!(world.verdict_or_doubt(), "Rival");

    let mut world = adopted_with_one_turn(AgentKind::Claude);
    world.wait(20_000).loses_holders().wait(60_000).turn("T", "its agent has outlived its watcher");
    world.restores("a");
    assert_eq!(world.verdict_or_doubt(), "Rival");

    let mut world = adopted_with_one_turn(AgentKind::Claude);
    world.loses_power().wait(60_000).turn("T", "somebody's after the reboot");
    world.restores("a");
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn a_cancelled_switch_restores_the_earlier_session() {
    let mut world = codex_on_its_server();
    world.switches("a", Switch::ToEmpty).wait(9000).loses_power().restores("a");
    assert_eq!(world.verdict_or_doubt(), "OK");
    assert!(world.judgement("a").before.may_have_left);

    let mut world = codex_on_its_server();
    world.switches("a", Switch::ToEarlier).wait(9000).loses_power().restores("a");
    assert_eq!(world.verdict_or_doubt(), "MayHaveLeft");
}

#[test]
fn a_failed_search_is_unproven_and_is_tried_again_at_the_restore() {
    for (fails_again, outcome) in [(true, "Unsearched"), (false, "OK")] {
        let mut world = amplifier_with_one_turn();
        world.cannot_search = true;
        world.recounts();
        assert_eq!(world.verdict_or_doubt(), "Unsearched");
        world.crashes("a");
        world.cannot_search = fails_again;
        world.restores("a");
        assert_eq!(world.verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_prompt_does_not_take_a_dead_agent_from_the_session_that_it_named() {
    let mut world = World::new();
    world.starts_claude("a", "S").wait(100);
    world.types("a", "go on").turn("T", "go on");
    world.crashes("a");
    assert_eq!(world.view("a").resumes, Some("S".into()));
}

#[test]
fn a_binding_by_prompt_is_a_guess_once_its_log_gets_the_turns_of_others_and_not_the_panes() {
    let after_unlogged_prompt = || {
        let mut world = amplifier_with_one_turn();
        world.types("a", "logged elsewhere").wait(40_000);
        world
    };

    let mut world = after_unlogged_prompt();
    world.turn("S", "a stranger's").wait(3000);
    assert_eq!(world.verdict_or_doubt(), "Guessed");
    world.asks("mine");
    assert_eq!(world.verdict_or_doubt(), "OK", "a second prompt confirms the binding");

    let mut world = after_unlogged_prompt();
    world.asks("mine");
    assert_eq!(world.verdict_or_doubt(), "OK", "the next turn is the pane's own");

    let mut world = amplifier_with_one_turn();
    world.wait(40_000).turn("S", "a stranger's").wait(3000);
    assert_eq!(world.verdict_or_doubt(), "OK", "no prompt of the pane is missing");
}

#[test]
fn a_session_that_is_born_after_a_host_was_lost_is_a_rival_unless_another_pane_has_made_it() {
    let verdict = |meanwhile: fn(&mut World) -> &mut World| {
        let mut world = World::new();
        world.starts_claude("a", "S").wait(100);
        world.report("a", Report::Exited { exit: None, key_age: None, hung_up: true }).wait(5000);
        meanwhile(&mut world).wait(100).restores("a").verdict_or_doubt()
    };
    assert_eq!(verdict(|world| world.turn("S", "one").wait(5000).starts_claude("b", "S")), "Rival");
    assert_eq!(verdict(|world| world.turn("T", "one").wait(5000).starts_claude("b", "T")), "Rival");
    // That is no rival, but a prompt of the pane's own may have gone unseen and been deleted.
    assert_eq!(verdict(|world| world.starts_claude("b", "T").wait(5000).turn("T", "one")), "MayHaveLeft");
}

#[test]
fn a_pane_without_keys_has_rivals_if_it_was_hung_up_after_its_daemon_had_been_killed() {
    let verdict = |stop_daemon: Steps, hung_up: bool| {
        let mut world = adopted_with_one_turn(AgentKind::Claude);
        world.turn("T", "other").wait(20_000).recounts();
        stop_daemon(&mut world).wait(5000);
        world.report("a", Report::Exited { exit: Some(Exit::Signal(15)), key_age: None, hung_up }).wait(5000);
        world.start_daemon().restores("a").verdict_or_doubt()
    };
    let stop_cleanly: Steps = |world| {
        world.feed(Input::Tick);
        world.kill_daemon()
    };
    assert_eq!(verdict(World::kill_daemon, true), "Rival");
    assert_eq!(verdict(World::kill_daemon, false), "OK");
    assert_eq!(verdict(stop_cleanly, true), "OK");
    assert_eq!(verdict(|world| world, true), "OK");
}

#[test]
fn a_binding_by_prompt_is_proven_although_the_power_fails_in_mid_turn() {
    let mut world = amplifier_with_one_turn();
    world.types("a", "two").logs("S", &[prompt("two")]).wait(1000).loses_power().restores("a");
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn a_search_that_did_not_reach_far_enough_back_clears_nothing() {
    let mut world = amplifier_with_one_turn();
    world.turn("T", "one").wait(5000).lag = 1000;
    world.recounts();
    world.feed(Input::Searched { pane: "a".into(), since: world.now, found: Some(Vec::new()) });
    assert_eq!(world.wait(5000).verdict_or_doubt(), "Rival");
}

#[test]
fn a_session_that_was_born_sooner_after_the_enter_is_a_rival_although_another_pane_has_named_it() {
    for (born_after, outcome) in [(100, "Rival"), (3000, "OK")] {
        let mut world = World::new();
        world.starts_amplifier("a").types("a", "one").wait(born_after).turn("T", "other").wait(5000);
        world.turn("S", "one").resumes_amplifier("b", "T").wait(40_000).recounts();
        assert_eq!(world.verdict_or_doubt(), outcome, "{born_after}");
    }
}

#[test]
fn another_panes_binding_rules_a_rival_out_only_if_it_fits_well() {
    for (born_after, outcome) in [(100, "OK"), (5000, "Rival")] {
        let mut world = amplifier_with_one_turn();
        world.opens_pane("c").starts_amplifier("b").types("b", "two").wait(born_after);
        world.turn("T", "two").wait(40_000).recounts();
        assert_eq!(world.verdict_or_doubt(), outcome, "{born_after}");
    }
}
