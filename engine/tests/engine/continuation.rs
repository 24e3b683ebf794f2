//! A session that goes on under a new id, as when Claude Code moves it to a background process.

use paneward_engine::Activity::{Browsing, Idle, Working};
use paneward_engine::{AgentKind, Command, Fact, Input, PaneState};

use crate::world::{DONE, World, adopted_with_one_turn, claude_with_one_turn, prompt};

fn moves_to(session: &str) -> Fact {
    Fact::ContinuedIn { session: session.into() }
}

/// The user has opened the list of sessions in pane `a`, and has gone back. `T` has no log yet.
fn move_at_rest(world: &mut World) {
    world.claims("a", "S", Browsing).logs("S", &[moves_to("T")]).wait(5000);
    world.claims("a", "S", Idle).wait(5000);
}

#[test]
fn copied_turns_are_not_announced_again() {
    let mut world = claude_with_one_turn();
    move_at_rest(&mut world);
    world.types("a", "two").logs("T", &[prompt("one"), DONE, prompt("two")]).claims("a", "T", Working);
    world.claims("a", "T", Idle).logs("T", &[DONE]).saves("T").wait(5000);
    assert_eq!(world.summary("a"), "T by process, began, 2 completed");

    world.loses_power().restores("a");
    assert_eq!(world.view("a").session, Some("T".into()));
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn without_keys_a_repeated_prompt_is_still_a_new_turn() {
    let mut world = adopted_with_one_turn(AgentKind::Claude);
    move_at_rest(&mut world);
    world.logs("T", &[prompt("one"), DONE, prompt("one"), DONE]).claims("a", "T", Idle).wait(5000);
    assert_eq!(world.summary("a"), "T by process, began, 2 completed");
}

#[test]
fn the_earlier_id_comes_back_while_the_new_one_has_no_log() {
    let mut world = claude_with_one_turn();
    move_at_rest(&mut world);
    world.loses_power().restores("a");
    assert_eq!(world.view("a").session, Some("S".into()));
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn an_open_turn_goes_on_and_ends_once() {
    for has_ended_at_first_read in [false, true] {
        let mut world = claude_with_one_turn();
        world.types("a", "two").claims("a", "S", Working).logs("S", &[prompt("two")]).wait(3000);
        world.logs("S", &[moves_to("T")]).claims("a", "S", Browsing).wait(5000);

        world.logs("T", &[prompt("one"), DONE, prompt("two")]);
        if has_ended_at_first_read {
            world.logs("T", &[DONE]).claims("a", "T", Browsing);
        } else {
            world.claims("a", "T", Working).wait(5000);
            assert_eq!(world.view("a").state, PaneState::Busy);
            world.claims("a", "T", Browsing).logs("T", &[DONE]);
        }
        world.wait(60_000);
        assert_eq!(world.summary("a"), "began, T by process, 2 completed");
    }
}

#[test]
fn a_copy_that_is_read_while_it_is_written_announces_no_old_turn() {
    let mut world = claude_with_one_turn();
    world.asks("two").decisions.clear();
    move_at_rest(&mut world);
    world.types("a", "three").logs("T", &[prompt("one"), DONE]).claims("a", "T", Working).wait(100);
    world.logs("T", &[prompt("two"), DONE, prompt("three"), DONE]).claims("a", "T", Idle).wait(5000);
    assert_eq!(world.summary("a"), "T by process, began, 3 completed");
}

#[test]
fn a_copy_that_lacks_the_earlier_turns_is_unproven() {
    let mut world = claude_with_one_turn();
    move_at_rest(&mut world);
    world.types("a", "two").turn("T", "two").claims("a", "T", Idle).wait(5000);
    assert_eq!(world.summary("a"), "T by process, began, 2 completed");
    world.loses_power().restores("a");
    assert_eq!(world.verdict_or_doubt(), "Rewritten");
}

#[test]
fn a_move_that_the_process_does_not_report_is_unproven() {
    let mut world = claude_with_one_turn();
    world.logs("S", &[moves_to("T")]).wait(5000);
    world.logs("T", &[prompt("one"), DONE]).turn("T", "two").wait(5000);
    world.crashes("a").restores("a");
    assert_eq!(world.verdict_or_doubt(), "Rival");
}

#[test]
fn a_turn_in_the_earlier_session_shows_that_somebody_else_moved_it() {
    let mut world = claude_with_one_turn();
    world.logs("S", &[moves_to("T")]).wait(5000);
    world.logs("T", &[prompt("one"), DONE]).turn("T", "theirs").wait(5000);
    world.asks("two").crashes("a").restores("a");
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn nothing_is_sent_to_a_list_of_sessions() {
    let mut world = claude_with_one_turn();
    world.claims("a", "S", Browsing).wait(100);
    assert_eq!(world.view("a").state, PaneState::Blocked);
    world.command(Command::Send { pane: "a".into(), ticket: 1, is_command: false });
    // A prompt that is typed there starts another job, so the pane's own log need not show it.
    world.types("a", "a new task").wait(60_000);
    assert_eq!(world.summary("a"), "failed");
}

#[test]
fn a_terminal_that_may_show_any_of_several_jobs_is_unproven_until_a_prompt_tells() {
    let mut world = claude_with_one_turn();
    world.feed(Input::ClaimLost { pane: "a".into() });
    world.wait(5000);
    assert_eq!(world.view("a").session, None);
    assert_eq!(world.verdict_or_doubt(), "MayHaveLeft");

    world.asks("two");
    assert_eq!(world.summary("a"), "withdrawn, S by prompt, began, 2 completed");
}
