//! Which conversation a pane holds.

use paneward_engine::Activity::{Idle, Working};
use paneward_engine::{AgentKind, Claim, Command, Exit, Fact, Input, Process, Prompt, Refusal};

use crate::world::{DONE, World, prompt};

const FIRST_TURN: &str = "began, 1 completed";

#[test]
fn a_first_turn_that_ends_inside_the_window_is_announced_once_it_closes() {
    let mut world = World::new();
    world.amplifier("a").types("a", "quick").wait(40).turn("S", "quick").wait(1900);
    assert_eq!(world.told("a"), "");
    assert_eq!(world.wait(60_000).told("a"), format!("S by prompt, {FIRST_TURN}"));
}

#[test]
fn a_birth_that_a_late_listing_includes_is_still_a_birth() {
    let mut world = World::new();
    world.lag = 500;
    world.amplifier("a").edits("a").wait(40).turn("S", "early").wait(5000);
    assert_eq!(world.told("a"), format!("S by enter, {FIRST_TURN}"));
}

#[test]
fn a_lost_notification_is_made_good_when_the_window_closes() {
    let mut world = World::new();
    world.loses_notifications = true;
    world.amplifier("a").edits("a").wait(40).turn("S", "x").wait(2000);
    assert_eq!(world.told("a"), format!("S by enter, {FIRST_TURN}"));
}

#[test]
fn the_edges_of_the_windows() {
    for (birth, told) in [
        (-251, "lost"),
        (-250, "S by enter"),
        (2000, "S by enter"),
        (2001, "S by late"),
        (30_000, "S by late"),
        (30_001, "lost"),
    ] {
        let mut world = World::new();
        world.amplifier("a").wait(1000);
        if birth < 0 {
            world.logs("S", &[prompt("x")]).wait(-birth).edits("a");
        } else {
            world.edits("a").wait(birth).logs("S", &[prompt("x")]);
        }
        let all = world.wait(40_000).told("a");
        let bound = all.split(", ").find(|it| it.contains(" by "));
        assert_eq!(bound.unwrap_or(&all), told, "born {birth} ms after Enter");
    }
}

#[test]
fn order_of_birth_proves_nothing() {
    let mut world = World::new();
    world.amplifier("a").amplifier("b").types("a", "apples").types("b", "pears");
    world.wait(10).turn("B", "pears").wait(400).turn("A", "apples").wait(3000);
    assert_eq!(world.told("a"), format!("A by prompt, {FIRST_TURN}"));
    assert_eq!(world.told("b"), format!("B by prompt, {FIRST_TURN}"));
}

#[test]
fn identical_twins_are_reported_once_and_part_on_a_later_turn() {
    let mut world = World::new();
    world.amplifier("a").amplifier("b").types("a", "go").types("b", "go").turn("B", "go").turn("A", "go").wait(60_000);
    assert_eq!([world.told("a"), world.told("b")], ["ambiguous", "ambiguous"]);
    world.types("a", "only here").turn("A", "only here").wait(3000);
    assert_eq!(world.told("a"), format!("ambiguous, A by prompt, {FIRST_TURN}, began, 2 completed"));
    assert_eq!(world.told("b"), format!("ambiguous, B by prompt, {FIRST_TURN}"));
}

#[test]
fn a_pane_that_matches_by_time_alone_waits_for_one_that_matches_by_text() {
    let mut world = World::new();
    world
        .amplifier("a")
        .amplifier("b")
        .edits("a")
        .wait(100)
        .types("b", "pears")
        .turn("A", "x")
        .turn("B", "pears")
        .wait(3000);
    assert_eq!(world.told("a"), format!("A by enter, {FIRST_TURN}"));
}

#[test]
fn a_stranger_is_ruled_out_by_text_folder_or_parentage() {
    let header = |cwd: &str, child| Fact::Header { cwd: Some(cwd.into()), child, version: None };
    for (facts, plain) in [
        (vec![prompt("theirs")], true),
        (vec![header("/home/user-api", false), prompt("mine")], true),
        (vec![header(crate::world::CWD, true), prompt("mine")], false),
    ] {
        let mut world = World::new();
        world.amplifier("a").submits("a", "mine", plain).logs("S", &facts).wait(60_000);
        assert_eq!(world.told("a"), "lost", "{facts:?}");
    }
}

#[test]
fn a_redacted_prompt_rules_nothing_out() {
    let mut world = World::new();
    let redacted = Fact::Start(Prompt { digest: Some("other".into()), exact: false, automatic: false });
    world.amplifier("a").types("a", "my key is 123").logs("S", &[redacted]).wait(3000);
    assert_eq!(world.told("a"), "S by enter, began");
}

#[test]
fn an_older_conversation_is_bound_only_by_a_turn_that_starts_in_the_window() {
    let mut world = World::new();
    world.turn("old", "one").turn("busy", "two").wait(60_000);
    world.shell("a", true).occupy("a", AgentKind::Amplifier, None, false).wait(1000);
    world.logs("busy", &[prompt("a stranger's")]).wait(5000);
    world.edits("a").wait(40).logs("busy", &[DONE]).turn("old", "three").wait(3000);
    assert_eq!(world.told("a"), format!("old by enter, {FIRST_TURN}"));
}

#[test]
fn an_agent_without_a_log_is_bound_by_its_first_save_however_late() {
    let mut world = World::new();
    world.amplifier("a").types("a", "work").wait(300_000).saves("S").wait(1000);
    assert_eq!(world.told("a"), "lost, S by late");
}

#[test]
fn later_turns_confirm_or_withdraw_an_inference() {
    let inferred = || {
        let mut world = World::new();
        world.amplifier("a").edits("a").turn("S", "x").wait(40_000);
        world
    };
    let confirmed = inferred().types("a", "mine").turn("S", "mine").wait(1000).told("a");
    assert_eq!(confirmed, format!("S by enter, {FIRST_TURN}, S by prompt, began, 2 completed"));
    assert_eq!(inferred().turn("S", "theirs").wait(1000).told("a"), format!("S by enter, {FIRST_TURN}, withdrawn"));
    let key_reported_late = inferred().logs("S", &[prompt("mine")]).wait(100).types("a", "mine").wait(1000).told("a");
    assert_eq!(key_reported_late, format!("S by enter, {FIRST_TURN}, S by prompt, began"));
}

#[test]
fn a_slow_birth_with_the_right_text_corrects_an_inference() {
    let mut world = World::new();
    world.amplifier("a").submits("a", "pasted", false).logs("theirs", &[prompt("x")]).wait(9000);
    assert_eq!(
        world.turn("S", "pasted").wait(1000).told("a"),
        format!("theirs by enter, began, withdrawn, S by prompt, {FIRST_TURN}")
    );
}

#[test]
fn a_submit_that_the_bound_log_does_not_answer_arms_the_pane_again() {
    let mut world = World::new();
    world.amplifier("a").types("a", "one").turn("S", "one").wait(3000);
    world.types("a", "/help").turn("stranger", "x").wait(5000);
    world.types("a", "two").turn("T", "two").wait(3000);
    assert_eq!(world.told("a"), format!("S by prompt, {FIRST_TURN}, T by prompt, began, 2 completed"));
}

#[test]
fn without_keys_only_a_sole_birth_binds() {
    let told = |panes: &[&str], outsiders| {
        let mut world = World::new();
        world.outsiders = outsiders;
        for pane in panes {
            world.shell(pane, false).occupy(pane, AgentKind::Amplifier, None, true);
        }
        world.wait(1000).turn("S", "x").wait(3000).told("a")
    };
    assert_eq!(told(&["a"], Some(0)), format!("S by birth, {FIRST_TURN}"));
    assert_eq!(told(&["a", "b"], Some(0)), "ambiguous");
    assert_eq!(told(&["a"], Some(1)), "ambiguous");
    assert_eq!(told(&["a"], None), "ambiguous");
}

#[test]
fn an_assigned_id_yields_to_what_the_process_says() {
    let mut world = World::new();
    world
        .shell("a", true)
        .occupy("a", AgentKind::Claude, Some("S"), false)
        .claims("a", "S", Idle)
        .claims("a", "T", Idle);
    assert_eq!(world.told("a"), "S by assigned, S by process, T by process");
}

#[test]
fn clear_is_followed_and_leaves_nothing_to_lose() {
    let mut world = World::new();
    world.claude("a", "S");
    assert!(world.view("a").untouched);
    world.types("a", "one").turn("S", "one").wait(500);
    assert!(!world.view("a").untouched);
    world.types("a", "/clear").claims("a", "T", Idle).wait(3000);
    assert!(world.view("a").untouched);
    world.types("a", "two").turn("T", "two");
    assert_eq!(world.told("a"), format!("S by process, {FIRST_TURN}, T by process, began, 2 completed"));
}

#[test]
fn switching_back_announces_nothing_again() {
    let mut world = World::new();
    world.claude("a", "S").types("a", "one").turn("S", "one").types("a", "/clear").claims("a", "T", Idle).wait(500);
    world.types("a", "/resume").edits("a").logs("S", &[]).claims("a", "S", Idle).wait(5000);
    assert_eq!(world.told("a"), format!("S by process, {FIRST_TURN}, T by process, S by process"));
    assert!(!world.view("a").untouched);
}

#[test]
fn a_switch_waits_for_the_open_turn_to_end_in_its_log() {
    let mut world = World::new();
    world
        .claude("a", "S")
        .types("a", "one")
        .logs("S", &[prompt("one")])
        .claims("a", "T", Idle)
        .wait(100)
        .logs("S", &[DONE]);
    assert_eq!(world.told("a"), format!("S by process, {FIRST_TURN}, T by process"));
}

#[test]
fn a_fork_does_not_announce_the_history_that_it_copies() {
    let mut world = World::new();
    world.shell("a", true).occupy("a", AgentKind::Claude, None, false).claims("a", "F", Idle).wait(1000);
    world.types("a", "new").logs("F", &[prompt("one"), DONE, prompt("two"), DONE, prompt("new")]).logs("F", &[DONE]);
    assert_eq!(world.told("a"), format!("F by process, {FIRST_TURN}"));
}

#[test]
fn a_nested_agent_or_a_stale_entry_claims_nothing() {
    let mut world = World::new();
    world.claude("a", "S");
    for process in [Process { pid: 7, start: 1 }, Process { start: 99, ..world.process("a") }] {
        let claim = Claim { process, activity: Some(Working), ..world.claim("a", &["nested"]) };
        world.feed(Input::Claimed { pane: "a".into(), claim });
    }
    assert_eq!(world.wait(5000).told("a"), "S by process");
}

#[test]
fn two_panes_on_one_conversation_are_reported_and_the_second_inherits_it() {
    let mut world = World::new();
    world.turn("S", "old").wait(5000).claude("a", "S").claude("b", "S").wait(5000);
    assert_eq!((world.told("b").as_str(), world.view("b").session), ("shared", None));
    world.exits("a", Exit::Code(0), Some(10));
    assert_eq!(world.told("b"), "shared, S by process");
}

#[test]
fn binding_by_hand_overrules_all_but_another_panes_process() {
    let mut world = World::new();
    world.amplifier("a").amplifier("b").claude("c", "C").types("a", "x").turn("S", "x").wait(3000);
    world.command(Command::Bind { pane: "b".into(), session: "S".into() });
    assert_eq!(world.told("a"), format!("S by prompt, {FIRST_TURN}, withdrawn"));
    assert_eq!(world.told("b"), "S by manual");
    let taken = Command::Bind { pane: "a".into(), session: "C".into() };
    assert_eq!(world.engine.admit(&taken), Err(Refusal::HeldBy("c".into())));
}
