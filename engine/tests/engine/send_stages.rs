//! The limits of a sent text, and how long each stage of a send may take.

use paneward_engine::sending::{MAX_TEXT_BYTES, Stage, Stop, check_text, is_command, shows_draft};
use paneward_engine::{Activity, Command, Report};

use crate::world::{Steps, World, claude_with_one_turn, prompt};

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
