//! Bindings that nothing has confirmed, and other conversations that may have been the pane's.

use paneward_engine::{Activity, AgentKind, Input, Report, Switch};

use crate::outage::{adopted_with_one_turn, amplifier_with_one_turn, claude_with_one_turn};
use crate::world::{World, prompt};

fn codex_on_its_server() -> World {
    let mut world = World::new();
    world.shell("a", true).occupy("a", AgentKind::Codex, None, true).wait(100).asks("one");
    world
}

#[test]
fn seven_amplifiers_in_one_folder_are_no_rivals_to_each_other() {
    let panes = ["a", "b", "c", "d", "e", "f", "g"];
    let mut world = World::new();
    for pane in panes {
        world.amplifier(pane).types(pane, pane).turn(pane, pane);
    }
    world.wait(3000).loses_power();
    assert_eq!(panes.map(|pane| world.restores(pane).verdict(pane).name()), ["OK"; 7]);
}

#[test]
fn a_prompt_has_a_rival_in_a_conversation_that_was_born_soon_after_it() {
    for (pause, outcome) in [(50_000, "Rival"), (60_000, "OK")] {
        let mut world = amplifier_with_one_turn();
        assert_eq!(world.wait(pause).turn("T", "one").wait(10).recounts().outcome(), outcome);
        assert_eq!(world.turn("S", "a stranger's").wait(9000).crashes("a").restores("a").outcome(), outcome);
    }
}

#[test]
fn a_prompt_that_fits_badly_is_a_guess_until_time_or_a_second_prompt_confirms_it() {
    let slow = || {
        let mut world = World::new();
        world.amplifier("a").types("a", "one").wait(5000).turn("S", "one").wait(1000);
        world
    };
    assert_eq!(slow().crashes("a").restores("a").outcome(), "Guessed");
    assert_eq!(slow().wait(30_000).loses_power().restores("a").outcome(), "OK");
    assert_eq!(slow().asks("two").crashes("a").restores("a").outcome(), "OK");

    let mut world = World::new();
    world.amplifier("a").wait(10).turn("S", "a stranger's").wait(5000).asks("one");
    assert_eq!((world.outcome().as_str(), world.asks("two").outcome().as_str()), ("Guessed", "OK"));

    let mut world = World::new();
    world.amplifier("a").types("a", "one").logs("S", &[prompt("one")]).wait(5).crashes("a");
    assert_eq!(world.restores("a").outcome(), "Guessed");
}

#[test]
fn a_birth_is_proven_only_if_it_was_watched_and_nothing_else_has_stirred() {
    let mut world = World::new();
    world.outsiders = Some(0);
    world.turn("older", "old").wait(5000).shell("a", false).occupy("a", AgentKind::Amplifier, None, true);
    assert_eq!(world.wait(100).turn("S", "one").wait(3000).loses_power().restores("a").outcome(), "OK");

    let mut world = adopted_with_one_turn(AgentKind::Amplifier);
    assert_eq!(world.wait(600_000).turn("T", "other").loses_power().restores("a").outcome(), "Rival");

    let mut world = World::new();
    world.outsiders = Some(0);
    world.shell("a", false).occupy("a", AgentKind::Amplifier, None, true).kill_daemon().wait(100).turn("S", "one");
    assert_eq!(world.wait(9000).start_daemon().wait(3000).outcome(), "Guessed");
}

#[test]
fn without_keys_or_a_name_any_conversation_of_the_folder_is_a_rival() {
    assert_eq!(adopted_with_one_turn(AgentKind::OpenCode).recounts().outcome(), "OK");
    let mut world = adopted_with_one_turn(AgentKind::OpenCode);
    assert_eq!(world.turn("T", "other").wait(600_000).resume("b", "T").recounts().outcome(), "Rival");
    assert_eq!(world.binds("S").recounts().outcome(), "OK");
}

#[test]
fn an_agent_that_names_itself_has_no_rival_in_older_conversations_or_a_strangers() {
    let mut world = claude_with_one_turn();
    assert_eq!(world.wait(9000).turn("T", "a stranger's").loses_power().restores("a").outcome(), "OK");

    let unwatched = |is_clean_stop: bool, is_rival_older: bool| {
        let mut world = World::new();
        world.turn(if is_rival_older { "T" } else { "S" }, "old").wait(5000).shell("a", false);
        world.occupy("a", AgentKind::Claude, None, true).claims("a", "S", Activity::Idle).turn("S", "one");
        if !is_rival_older {
            world.turn("T", "other");
        }
        world.wait(20_000).recounts();
        if is_clean_stop {
            world.feed(Input::Tick);
        }
        world.kill_daemon().wait(5000).report("a", Report::Unwatched).wait(60_000).start_daemon().loses_holders();
        world.restores("a").outcome()
    };
    assert_eq!([unwatched(false, true), unwatched(true, false), unwatched(false, false)], ["OK", "OK", "Rival"]);
}

#[test]
fn what_is_written_after_the_last_look_at_a_pane_without_keys_is_a_rival() {
    let mut world = adopted_with_one_turn(AgentKind::Claude);
    world.wait(20_000).recounts().kill_daemon().wait(100).turn("T", "unseen");
    world.wait(9000).start_daemon().kill_daemon().wait(100).start_daemon().loses_holders();
    assert_eq!(world.restores("a").outcome(), "Rival");

    let mut world = adopted_with_one_turn(AgentKind::Claude);
    world.wait(20_000).loses_holders().wait(60_000).turn("T", "its agent has outlived its watcher");
    assert_eq!(world.restores("a").outcome(), "Rival");

    let mut world = adopted_with_one_turn(AgentKind::Claude);
    world.loses_power().wait(60_000).turn("T", "somebody's after the reboot");
    assert_eq!(world.restores("a").outcome(), "OK");
}

#[test]
fn a_cancelled_switch_restores_the_earlier_conversation() {
    let mut world = codex_on_its_server();
    world.switches("a", Switch::ToEmpty).wait(9000).loses_power().restores("a");
    assert_eq!((world.outcome().as_str(), world.judgement("a").before.may_have_left), ("OK", true));

    let mut world = codex_on_its_server();
    assert_eq!(world.switches("a", Switch::ToEarlier).wait(9000).loses_power().restores("a").outcome(), "MayHaveLeft");
}

#[test]
fn a_failed_search_is_unproven_and_is_tried_again_at_the_restore() {
    for (fails_again, outcome) in [(true, "Unsearched"), (false, "OK")] {
        let mut world = amplifier_with_one_turn();
        world.cannot_search = true;
        assert_eq!(world.recounts().outcome(), "Unsearched");
        world.crashes("a").cannot_search = fails_again;
        assert_eq!(world.restores("a").outcome(), outcome);
    }
}

#[test]
fn a_prompt_does_not_take_a_dead_agent_from_the_conversation_that_it_named() {
    let mut world = World::new();
    world.claude("a", "S").wait(100).types("a", "go on").turn("T", "go on").crashes("a");
    assert_eq!(world.view("a").resumes, Some("S".into()));
}
