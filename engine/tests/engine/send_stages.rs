//! The limits of a sent text, and how long each stage of a send may take.

use paneward_engine::sending::{MAX_TEXT_BYTES, Stage, Stop, check_text, is_command, shows_draft};
use paneward_engine::{Activity, Command, Exit, Refusal, Report, Request, Secret};

use crate::world::{DONE, Steps, World, claude_with_one_turn, prompt};

/// A script has sent this text to pane `a`, and the host has typed it.
fn typed(text: &str) -> World {
    let mut world = claude_with_one_turn();
    world.command(Command::Send { pane: "a".into(), ticket: 1, is_command: text.starts_with('/') });
    world.report("a", Report::Typed { ticket: 1, is_typed: true }).pastes("a", text);
    world
}

impl World {
    fn stage(&self) -> Stage {
        self.view("a").sends[0].stage
    }
}

#[test]
fn a_text_has_a_limit_and_a_command_starts_with_a_slash_or_a_bang() {
    assert_eq!(MAX_TEXT_BYTES, 131_072);
    assert_eq!(check_text(&"x".repeat(131_072), false), Ok(()));
    assert_eq!(check_text(&"x".repeat(131_073), false), Err("is longer than 128 KiB"));
    assert_eq!([" /clear", "!ls", "a/b"].map(is_command), [true, true, false]);
    assert_eq!([">", "> x", "ab> "].map(shows_draft), [false, true, false]);
}

#[test]
fn a_view_says_why_waiting_is_in_vain() {
    let stop_after = |steps: Steps| {
        let mut world = claude_with_one_turn();
        steps(&mut world);
        world.view("a").stop()
    };
    assert_eq!(stop_after(|world| world), None);
    assert_eq!(stop_after(|world| world.crashes("a")), Some(Stop::Gone));
    assert_eq!(stop_after(|world| world.loses_log("S")), Some(Stop::SignalLost));
    let opens_dialog: Steps = |world| world.logs("S", &[prompt("two")]).claims("a", "S", Activity::Blocked);
    assert_eq!(stop_after(opens_dialog), Some(Stop::Blocked));
}

#[test]
fn a_command_that_starts_no_turn_is_taken_after_a_moment_even_if_it_ends_the_agent() {
    for is_agent_gone in [false, true] {
        let mut world = typed("/x");
        if is_agent_gone {
            world.report("a", Report::Vacated);
        }
        assert!(matches!(world.wait(2499).stage(), Stage::Typed { .. }));
        world.wait(1);
        assert_eq!(world.stage(), Stage::Taken { seq: None });
    }

    let mut world = typed("go");
    world.report("a", Report::Vacated).wait(10);
    assert_eq!(world.stage(), Stage::Failed(Stop::Gone));
}

#[test]
fn a_prompt_that_is_logged_with_other_text_is_marked_and_a_command_is_not() {
    assert!(!typed("go").turn("S", "go").view("a").sends[0].has_other_text);
    assert!(!typed("/x").turn("S", "what the command expands to").view("a").sends[0].has_other_text);
}

#[test]
fn a_closed_pane_leaves_no_timer_of_its_sends() {
    let mut world = typed("go");
    world.kill_daemon().start_daemon().crashes("a").command(Command::Close { pane: "a".into() });
    assert!(world.engine.is_empty());
}

#[test]
fn a_host_that_found_a_draft_is_asked_again_after_half_a_second() {
    let mut world = claude_with_one_turn();
    world.command(Command::Send { pane: "a".into(), ticket: 1, is_command: false });
    world.report("a", Report::Typed { ticket: 1, is_typed: false });
    assert_eq!(world.wait(499).stage(), Stage::Waiting { has_draft: true });
    assert_eq!(world.wait(1).stage(), Stage::Typing);
}

#[test]
fn subscribers_are_told_when_a_send_changes_its_stage_and_not_while_it_waits() {
    let is_shown = |mut world: World| {
        world.requests.clear();
        world.command(Command::Send { pane: "a".into(), ticket: 1, is_command: false });
        world.requests.iter().any(|request| matches!(request, Request::Show { .. }))
    };
    assert!(is_shown(claude_with_one_turn()));

    let mut busy = claude_with_one_turn();
    busy.types("a", "two").logs("S", &[prompt("two")]);
    assert!(!is_shown(busy));
}

#[test]
fn a_text_that_the_user_pastes_after_a_send_is_not_taken_for_the_sent_one() {
    let mut world = typed("go");
    world.wait(100).pastes("a", "mine").logs("S", &[prompt("go"), DONE, prompt("mine"), DONE]);
    assert_eq!(world.stage(), Stage::Taken { seq: Some(2) });
}

#[test]
fn a_rewritten_prompt_has_the_turn_after_the_one_that_the_user_started_first() {
    let mut world = claude_with_one_turn();
    world.command(Command::Send { pane: "a".into(), ticket: 1, is_command: false }).types("a", "mine").wait(100);
    world.report("a", Report::Typed { ticket: 1, is_typed: true }).pastes("a", "go");
    world.logs("S", &[prompt("mine"), DONE, prompt("go as rewritten"), DONE]);

    let position = world.view("a").sends.remove(0).position.unwrap();
    assert_eq!(world.stage(), Stage::Taken { seq: Some(3) });
    assert_eq!(position.later_turns, 0);
    assert_eq!(position.digest, Some(Secret::default().digest_text(b"go as rewritten")));
}

#[test]
fn the_position_of_a_sent_turn_counts_the_turns_that_others_added_after_its_agent_ended() {
    let mut world = typed("go");
    world.kill_daemon().turn("S", "go").exits("a", Exit::Signal(9), None).wait(5000);
    world.turn("S", "a stranger's").start_daemon();
    assert_eq!(world.view("a").sends.remove(0).position.unwrap().later_turns, 1);
}

#[test]
fn a_send_is_dropped_if_its_sender_is_not_back_a_minute_after_a_restart() {
    let mut world = typed("go");
    world.turn("S", "go").kill_daemon().start_daemon();
    assert_eq!(world.wait(59_000).view("a").sends.len(), 1);
    assert_eq!(world.wait(1000).view("a").sends.len(), 0);
}

#[test]
fn a_pane_refuses_a_send_beyond_the_limit_of_its_queue() {
    let send = |ticket| Command::Send { pane: "a".into(), ticket, is_command: false };
    let mut world = claude_with_one_turn();
    for ticket in 0..256 {
        assert_eq!(world.engine.admit(&send(ticket)), Ok(()));
        world.command(send(ticket));
    }
    assert_eq!(world.engine.admit(&send(256)), Err(Refusal::TooManySends("a".into())));
}

#[test]
fn a_failed_send_says_whether_its_host_had_answered() {
    let mut unanswered = claude_with_one_turn();
    unanswered.command(Command::Send { pane: "a".into(), ticket: 1, is_command: false });
    assert!(unanswered.crashes("a").view("a").sends[0].is_unanswered);
    assert!(!typed("go").crashes("a").view("a").sends[0].is_unanswered);
}
