//! Agents that hold several sessions, or none, or never say which.

use paneward_engine::Activity::{Finished, Idle, Working};
use paneward_engine::{AgentKind, Command, Fact, PaneState, Report, Switch};

use crate::world::{DONE, Launch, World, prompt};

fn started(agent: AgentKind) -> World {
    let mut world = World::new();
    world.opens_pane("a").launches("a", agent, Launch::Fresh);
    world
}

/// The record of a prompt in a log that marks the start of a turn with another record.
fn unmarked_prompt(text: &str) -> Fact {
    let Fact::Start(prompt) = prompt(text) else { unreachable!("a prompt is a start") };
    Fact::Unmarked(prompt)
}

#[test]
fn the_newest_open_session_is_taken_up_unless_it_proves_a_sub_agents() {
    let mut world = started(AgentKind::Codex);
    world.has_open("a", &["S"]).has_open("a", &["child", "S"]).wait(100);
    world.has_open("a", &["S"]).wait(5000);
    assert_eq!(world.summary("a"), "S by process");
    world.has_open("a", &["T", "S"]).wait(250);
    assert_eq!(world.summary("a"), "S by process, T by process");
}

#[test]
fn among_its_open_sessions_a_prompt_shows_the_one_on_screen() {
    let mut world = started(AgentKind::Codex);
    world.has_open("a", &["S"]).types("a", "one").turn("S", "one");
    world.has_open("a", &["T", "S"]).wait(5000);
    world.decisions.clear();
    world.types("a", "two").turn("stranger", "two").turn("S", "two").wait(3000);
    assert_eq!(world.summary("a"), "S by prompt, began, 2 completed");
}

#[test]
fn a_screen_without_a_session_has_nothing_to_lose() {
    let mut world = started(AgentKind::OpenCode);
    world.has_open("a", &[]).types("a", "one").turn("S", "one");
    world.has_open("a", &["S"]).has_open("a", &[]).wait(60_000);
    assert_eq!(world.summary("a"), "S by process, began, 1 completed, withdrawn");
    assert!(world.view("a").untouched);
}

#[test]
fn a_session_picked_from_the_home_screen_brings_no_history() {
    let mut world = started(AgentKind::OpenCode);
    world.has_open("a", &[]).wait(1000);
    world.turn("S", "elsewhere").wait(5000);
    world.has_open("a", &["S"]).wait(5000);
    assert_eq!(world.summary("a"), "S by process");
}

#[test]
fn a_home_screen_on_the_way_to_an_assigned_session_withdraws_nothing() {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::OpenCode, Launch::Resume("S")).has_open("a", &[]).wait(5000);
    assert!(!world.view("a").untouched);
    world.has_open("a", &["S"]);
    assert_eq!(world.summary("a"), "S by assigned, S by process");
}

#[test]
fn a_turn_that_is_left_running_gets_no_end() {
    let mut world = started(AgentKind::OpenCode);
    world.has_open("a", &["S"]).types("a", "one").logs("S", &[prompt("one")]);
    world.has_open("a", &["T"]).wait(60_000);
    assert_eq!(world.summary("a"), "S by process, began, T by process");
    assert_eq!(world.view("a").state, PaneState::Idle);
}

#[test]
fn where_no_process_names_the_session_the_users_command_ends_the_binding_and_the_session_is_kept_for_a_restore() {
    for (agent, switch, session) in [
        (AgentKind::Codex, Switch::ToEmpty, None),
        (AgentKind::Codex, Switch::ToEarlier, None),
        (AgentKind::Amplifier, Switch::ToEmpty, Some("S".into())),
    ] {
        let mut world = started(agent);
        world.types("a", "one").turn("S", "one").wait(3000);
        world.switches("a", switch).wait(60_000);
        let view = world.view("a");
        assert_eq!(view.session, session, "{agent} {switch:?}");
        assert_eq!(view.signal_lost, None, "{agent} {switch:?}");
        assert_eq!(view.resumes, Some("S".into()), "{agent} {switch:?}");
        assert!(!view.untouched, "{agent} {switch:?}");
        world.types("a", "two").turn("S", "two").wait(3000);
        assert_eq!(world.view("a").turns, 2);
    }
}

#[test]
fn a_prompt_that_follows_its_turns_start_confirms_or_withdraws_an_inference() {
    let summary = |logged: &str| {
        let mut world = started(AgentKind::Codex);
        world.types_garbled("a").turn("S", "x").wait(40_000);
        world.decisions.clear();
        world.types("a", "mine").logs("S", &[Fact::Opening]).wait(50);
        world.logs("S", &[unmarked_prompt(logged)]).wait(1000);
        world.summary("a")
    };
    assert_eq!([summary("mine"), summary("theirs")], ["S by prompt, began", "withdrawn"]);
}

#[test]
fn a_turn_that_the_panes_own_agent_works_on_needs_no_enter() {
    let mut world = started(AgentKind::Codex);
    world.types_garbled("a").turn("S", "x").wait(40_000);
    world.decisions.clear();
    world.report("a", Report::Status(Working)).logs("S", &[Fact::Opening, unmarked_prompt("queued with Tab")]);
    world.wait(1000);
    assert_eq!(world.summary("a"), "began");
}

#[test]
fn ends_that_are_not_understood_are_one_lost_signal_and_no_outcome() {
    let mut world = started(AgentKind::Codex);
    world.has_open("a", &["S"]);
    world.decisions.clear();
    for _ in 0..2 {
        world.types("a", "go").report("a", Report::Status(Working)).logs("S", &[Fact::Opening]).wait(500);
        world.report("a", Report::Status(Finished)).report("a", Report::Status(Idle)).wait(5000);
    }
    assert_eq!(world.view("a").signal_lost.as_deref(), Some("codex 9.9 finished a turn, and its log shows no end"));
    world.types("a", "go").logs("S", &[Fact::Opening, DONE]);
    assert_eq!(world.summary("a"), "began, lost, began, began, 1 completed, restored");
}

#[test]
fn an_agent_at_work_on_a_prompt_that_no_log_shows_is_not_idle() {
    let mut world = started(AgentKind::Codex);
    world.has_open("a", &["S"]).types("a", "go").wait(5);
    world.report("a", Report::Status(Working)).wait(10_000);
    assert_eq!(world.view("a").state, PaneState::Busy);
    world.report("a", Report::Status(Finished)).wait(2000);
    assert_eq!(world.summary("a"), "S by process, lost");
}

#[test]
fn a_search_in_the_launch_picker_is_no_prompt() {
    let mut world = World::new();
    world.turn("S", "old").wait(5000).opens_pane("a").launches("a", AgentKind::Claude, Launch::ResumeUnnamed);
    world.types("a", "search").wait(500).claims("a", "S", Idle).wait(60_000);
    assert_eq!(world.summary("a"), "S by process");
}

#[test]
fn a_switch_ends_an_answered_turn_and_a_correction_by_hand_does_not() {
    let working = || {
        let mut world = World::new();
        world.starts_claude("a", "S").types("a", "one").claims("a", "S", Working);
        world.logs("S", &[prompt("one")]).wait(3000);
        world.logs("S", &[Fact::Answered]);
        world.decisions.clear();
        world
    };

    let mut world = working();
    world.claims("a", "T", Working).wait(5000);
    assert_eq!(world.summary("a"), "1 completed, T by process");

    let bind = || Command::Bind { pane: "a".into(), session: "T".into() };

    let mut world = working();
    world.command(bind()).wait(1000).command(bind());
    assert_eq!(world.summary("a"), "T by manual");
}

#[test]
fn a_switch_is_taken_once_the_turn_that_stood_in_its_way_proves_over() {
    let mut world = started(AgentKind::Codex);
    world.types("a", "one").turn("S", "one").wait(3000).report("a", Report::Status(Working));
    world.switches("a", Switch::ToEmpty).wait(100);
    assert_eq!(world.view("a").session, Some("S".into()));
    world.report("a", Report::Status(Idle)).wait(5000);
    assert_eq!(world.view("a").session, None);
}

#[test]
fn a_session_that_a_command_left_blank_has_nothing_to_lose() {
    let mut world = World::new();
    world.starts_claude("a", "S").types("a", "one").turn("S", "one").wait(3000);
    assert!(!world.view("a").untouched);
    world.types("a", "/clear").claims("a", "T", Idle).wait(3000);
    assert!(world.view("a").untouched);
    world.types("a", "/clear").types("a", "two").claims("a", "U", Idle).wait(100);
    assert!(!world.view("a").untouched);
}

#[test]
fn a_switch_during_an_outage_is_void_if_the_next_prompt_is_in_the_same_session() {
    let summary = |session_of_next_prompt: &str| {
        let mut world = started(AgentKind::Codex);
        world.asks("one");
        world.decisions.clear();
        world.kill_daemon().asks("two");
        world.switches("a", Switch::ToEmpty).wait(3000);
        world.types("a", "three").turn(session_of_next_prompt, "three").wait(3000);
        world.start_daemon().wait(5000);
        world.summary("a")
    };
    assert_eq!(summary("S"), "began, 2 completed, began, 3 completed");
    assert_eq!(summary("T"), "began, 2 completed, withdrawn, T by prompt, began, 3 completed");
}

#[test]
fn a_claim_that_follows_two_switches_may_show_only_the_first() {
    let view_after = |switches: &[Switch]| {
        let mut world = started(AgentKind::Codex);
        world.has_open("a", &["S"]).asks("one");
        for switch in switches {
            world.switches("a", *switch);
        }
        world.has_open("a", &["T", "S"]).wait(5000).view("a")
    };
    for switches in [&[Switch::ToEmpty][..], &[Switch::ToEarlier], &[Switch::ToEarlier, Switch::ToEmpty]] {
        assert_eq!(view_after(switches).session, Some("T".into()), "{switches:?}");
    }
    let view = view_after(&[Switch::ToEmpty, Switch::ToEarlier]);
    assert_eq!(view.session, None);
    assert!(!view.untouched);
}

#[test]
fn a_blank_session_is_not_where_a_command_to_go_back_has_led() {
    for (switch, is_untouched) in [(Switch::ToEmpty, true), (Switch::ToEarlier, false)] {
        let mut world = started(AgentKind::Claude);
        world.claims("a", "S", Idle).asks("one");
        world.claims("a", "T", Idle).switches("a", switch).crashes("a");
        assert_eq!(world.view("a").untouched, is_untouched, "{switch:?}");
    }
}
