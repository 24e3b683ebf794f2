//! Dialogs that belong to no turn, and how an agent's output shows how far it has started.

use paneward_engine::input::output_signals::{OutputSignal, OutputSignals};
use paneward_engine::restore::READY_WITHIN;
use paneward_engine::sending::{Stage, Stop};
use paneward_engine::verify::Verdict;
use paneward_engine::{Activity, AgentKind, Command, PaneState, Report, agents};

use crate::world::{DONE, Launch, World, prompt};

const WAITING: Stage = Stage::Waiting { has_draft: false };

fn starting(agent: AgentKind) -> World {
    let mut world = World::new();
    world.opens_pane("a").launches("a", agent, Launch::Fresh);
    world
}

fn send(world: &mut World) {
    world.command(Command::Send { pane: "a".into(), ticket: 1, is_command: false });
}

fn state_and_stage(world: &World) -> (PaneState, Stage) {
    let view = world.view("a");
    (view.state, view.sends[0].stage)
}

#[test]
fn an_interface_without_a_status_is_a_dialog_and_fails_a_send_once_no_slow_start_explains_it() {
    for (agent, blocked_after, failed_after) in [(AgentKind::Claude, 2000, 6000), (AgentKind::Codex, 5000, 15_000)] {
        let mut world = starting(agent);
        send(&mut world);
        world.wait(60_000).report("a", Report::InterfaceUp).wait(blocked_after - 1);
        assert_eq!(state_and_stage(&world), (PaneState::Idle, WAITING));
        world.wait(1);
        assert_eq!(state_and_stage(&world), (PaneState::Blocked, WAITING));
        world.wait(failed_after - blocked_after);
        assert_eq!(state_and_stage(&world), (PaneState::Blocked, Stage::Failed(Stop::Blocked)));
        world.report("a", Report::Status(Activity::Idle));
        assert_eq!(world.view("a").state, PaneState::Idle);
    }
}

#[test]
fn a_send_outlasts_a_slow_start() {
    let mut world = starting(AgentKind::Codex);
    send(&mut world);
    world.report("a", Report::InterfaceUp).wait(14_000).report("a", Report::Status(Activity::Idle)).wait(400);
    assert_eq!(state_and_stage(&world), (PaneState::Idle, Stage::Typing));
}

#[test]
fn nothing_is_typed_into_a_dialog_that_opens_just_after_the_agent_is_ready() {
    let mut world = starting(AgentKind::Claude);
    send(&mut world);
    world.report("a", Report::InterfaceUp).wait(100).claims("a", "S", Activity::Idle).wait(399);
    assert_eq!(state_and_stage(&world), (PaneState::Idle, WAITING));
    world.claims("a", "S", Activity::Blocked);
    assert_eq!(state_and_stage(&world), (PaneState::Blocked, Stage::Failed(Stop::Blocked)));
}

#[test]
fn an_agent_that_need_not_report_or_has_shown_that_it_runs_is_at_no_dialog() {
    let mut silent_kind = starting(AgentKind::Amplifier);
    silent_kind.report("a", Report::InterfaceUp);
    let mut starting_its_tools = starting(AgentKind::Codex);
    starting_its_tools.report("a", Report::InterfaceUp).report("a", Report::Status(Activity::Working));
    let mut without_registry = starting(AgentKind::Claude);
    without_registry.report("a", Report::InterfaceUp).wait(3000).types("a", "one").turn("S", "one");

    for mut world in [silent_kind, starting_its_tools, without_registry] {
        assert_eq!(world.wait(60_000).view("a").state, PaneState::Idle);
    }
}

#[test]
fn a_dialog_that_the_agent_reports_outside_a_turn_is_blocked_at_once() {
    let mut world = starting(AgentKind::Codex);
    world.report("a", Report::InterfaceUp).report("a", Report::Status(Activity::Blocked));
    send(&mut world);
    assert_eq!(state_and_stage(&world), (PaneState::Blocked, Stage::Failed(Stop::Blocked)));

    let mut world = World::new();
    world.starts_claude("a", "S").asks("one").claims("a", "S", Activity::Blocked);
    assert_eq!(world.view("a").state, PaneState::Blocked);
    world.claims("a", "S", Activity::Idle);
    assert_eq!(world.view("a").state, PaneState::Idle);
}

#[test]
fn the_dialog_of_a_turn_that_has_ended_fails_no_send() {
    let mut world = World::new();
    world.starts_claude("a", "S").types("a", "one").logs("S", &[prompt("one")]).claims("a", "S", Activity::Blocked);
    world.wait(3000).logs("S", &[DONE]);
    send(&mut world);
    assert_eq!(state_and_stage(&world), (PaneState::Idle, WAITING));
}

#[test]
fn a_sub_agents_dialog_that_outlasts_the_turn_blocks_the_pane() {
    let mut world = World::new();
    world.starts_claude("a", "S").types("a", "one").logs("S", &[prompt("one")]).claims("a", "S", Activity::Blocked);
    world.wait(3000).logs("S", &[DONE]);
    assert_eq!(world.view("a").background, Some(true));
    assert_eq!(world.wait(1100).view("a").state, PaneState::Blocked);
    let view = world.claims("a", "S", Activity::Idle).view("a");
    assert_eq!((view.state, view.background), (PaneState::Idle, Some(false)));
}

#[test]
fn a_restore_is_not_ok_while_it_stands_at_a_dialog() {
    let mut world = World::new();
    world.starts_claude("a", "S").asks("one").crashes("a");
    world.begins_restore("a").opens_pane("a").launches("a", AgentKind::Claude, Launch::Resume("S"));
    world.report("a", Report::InterfaceUp).wait(READY_WITHIN);
    assert_eq!(world.verdict("a"), Verdict::NotRespawned);
    world.claims("a", "S", Activity::Idle).wait(399).claims("a", "S", Activity::Blocked).wait(3000);
    assert_eq!(world.verdict("a"), Verdict::NotRespawned);
    world.claims("a", "S", Activity::Idle).wait(3000);
    assert_eq!(world.verdict("a"), Verdict::Ok);
}

#[test]
fn bracketed_paste_is_a_sign_only_while_it_stays_on() {
    let up = [OutputSignal::InterfaceUp, OutputSignal::Ready(AgentKind::Amplifier)];
    let mut signals = OutputSignals::new(agents::ready_outputs());
    assert_eq!(signals.feed(b"\x1b[?2004h$ amplifier\r\n\x1b[?2004l"), []);
    assert_eq!(signals.feed(b"\x1b[?2004"), []);
    assert_eq!(signals.feed(b"h"), up);
    assert_eq!(signals.feed(b"> "), []);
    assert_eq!(signals.feed(b"\x1b[?2004l\x1b[?2004h"), up);
}

#[test]
fn opencode_is_ready_at_the_hint_of_either_interface() {
    let is_ready = |output: &str| {
        OutputSignals::new(agents::ready_outputs())
            .feed(output.as_bytes())
            .contains(&OutputSignal::Ready(AgentKind::OpenCode))
    };
    assert!(is_ready("ctrl+p commands"));
    assert!(is_ready("ctrl+p \x1b[0m\x1b[8;147H\x1b[38;5;8m\x1b[48;5;234mcmd\x1b[0m"));
    assert!(!is_ready("/home/me/cmd\x1b[0m"));
}
