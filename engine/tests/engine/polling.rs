//! A log's first read does not wait for a notification, and an idle pane is not polled.

use paneward_engine::{Activity, AgentKind, Millis, Report, Request, Switch, next_poll_after};

use crate::world::{Launch, World, adopted_with_one_turn, claude_with_one_turn};

/// The spans for which the driver is asked to poll during `steps`.
fn polls_during(world: &mut World, steps: impl FnOnce(&mut World) -> &mut World) -> Vec<Millis> {
    let before = world.requests.len();
    steps(world);
    let mut spans = Vec::new();
    for request in &world.requests[before..] {
        if let Request::Poll { span, .. } = request {
            spans.push(*span);
        }
    }
    spans
}

#[test]
fn a_first_prompt_is_polled_for_until_its_turn_has_been_read() {
    let mut world = World::new();
    assert_eq!(polls_during(&mut world, |world| world.starts_claude("a", "S").wait(5000)), [0; 0]);
    assert_eq!(polls_during(&mut world, |world| world.types("a", "one").wait(1000)), [30_000]);
    assert_eq!(polls_during(&mut world, |world| world.turn("S", "one").wait(1000)), [0]);
    assert_eq!(polls_during(&mut world, |world| world.asks("two").wait(60_000)), [0; 0]);
}

#[test]
fn a_switch_is_polled_for_briefly() {
    let mut world = claude_with_one_turn();
    world.wait(5000);
    assert_eq!(polls_during(&mut world, |world| world.switches("a", Switch::ToEarlier)), [2_000]);
}

#[test]
fn output_is_polled_after_only_where_it_may_hide_a_switch() {
    let polls_after_output = |mut world: World| {
        world.wait(60_000);
        polls_during(&mut world, |world| world.report("a", Report::Output))
    };
    let mut claude = adopted_with_one_turn(AgentKind::Claude);
    claude.claims("a", "S", Activity::Idle);
    assert_eq!(polls_after_output(claude), [5_000]);
    assert_eq!(polls_after_output(adopted_with_one_turn(AgentKind::Amplifier)), [0; 0]);
}

#[test]
fn the_first_polls_are_close_together() {
    let due: Vec<Millis> = [0, 10, 45, 60, 100, 250].into_iter().map(next_poll_after).collect();
    assert_eq!(due, [10, 30, 60, 100, 200, 300]);
}

#[test]
fn a_session_that_is_picked_from_a_screen_without_one_is_polled_for() {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::OpenCode, Launch::Fresh).has_open("a", &[]).wait(5000);
    assert_eq!(polls_during(&mut world, |world| world.switches("a", Switch::ToEarlier)), [30_000]);
}
