//! Which session a pane holds.

use paneward_engine::Activity::{Idle, Working};
use paneward_engine::{AgentKind, Claim, Command, Exit, Fact, Input, Process, Prompt, Refusal};

use crate::world::{CWD, DONE, Launch, Steps, World, prompt};

const FIRST_TURN: &str = "began, 1 completed";

#[test]
fn a_first_turn_that_ends_inside_the_window_is_announced_once_it_closes() {
    let mut world = World::new();
    world.starts_amplifier("a").types("a", "quick").wait(40);
    world.turn("S", "quick").wait(1900);
    assert_eq!(world.summary("a"), "");
    world.wait(60_000);
    assert_eq!(world.summary("a"), format!("S by prompt, {FIRST_TURN}"));
}

#[test]
fn a_birth_that_a_late_listing_includes_is_still_a_birth() {
    let mut world = World::new();
    world.lag = 500;
    world.starts_amplifier("a").types_garbled("a").wait(40);
    world.turn("S", "early").wait(5000);
    assert_eq!(world.summary("a"), format!("S by enter, {FIRST_TURN}"));
}

#[test]
fn a_lost_notification_is_made_good_when_the_window_closes() {
    let mut world = World::new();
    world.loses_notifications = true;
    world.starts_amplifier("a").types_garbled("a").wait(40);
    world.turn("S", "x").wait(2000);
    assert_eq!(world.summary("a"), format!("S by enter, {FIRST_TURN}"));
}

#[test]
fn the_evidence_of_a_birth_changes_at_the_edges_of_the_windows() {
    let cases = [
        (-251, "lost"),
        (-250, "S by enter"),
        (2000, "S by enter"),
        (2001, "S by late"),
        (30_000, "S by late"),
        (30_001, "lost"),
    ];
    for (born_after_enter, wanted) in cases {
        let mut world = World::new();
        world.starts_amplifier("a").wait(1000);
        if born_after_enter < 0 {
            world.logs("S", &[prompt("x")]).wait(-born_after_enter).types_garbled("a");
        } else {
            world.types_garbled("a").wait(born_after_enter).logs("S", &[prompt("x")]);
        }
        world.wait(40_000);
        let summary = world.summary("a");
        let binding = summary.split(", ").find(|decision| decision.contains(" by "));
        assert_eq!(binding.unwrap_or(&summary), wanted, "born {born_after_enter} ms after Enter");
    }
}

#[test]
fn order_of_birth_proves_nothing() {
    let mut world = World::new();
    world.starts_amplifier("a").starts_amplifier("b").types("a", "apples").types("b", "pears");
    world.wait(10).turn("B", "pears").wait(400);
    world.turn("A", "apples").wait(3000);
    assert_eq!(world.summary("a"), format!("A by prompt, {FIRST_TURN}"));
    assert_eq!(world.summary("b"), format!("B by prompt, {FIRST_TURN}"));
}

#[test]
fn panes_with_the_same_prompt_are_ambiguous_once_until_a_later_turn_tells_them_apart() {
    let mut world = World::new();
    world.starts_amplifier("a").starts_amplifier("b");
    world.types("a", "go").types("b", "go").turn("B", "go");
    world.turn("A", "go").wait(60_000);
    assert_eq!([world.summary("a"), world.summary("b")], ["ambiguous", "ambiguous"]);
    world.types("a", "only here").turn("A", "only here").wait(3000);
    assert_eq!(world.summary("a"), format!("ambiguous, A by prompt, {FIRST_TURN}, began, 2 completed"));
    assert_eq!(world.summary("b"), format!("ambiguous, B by prompt, {FIRST_TURN}"));
}

#[test]
fn a_pane_that_matches_by_time_alone_waits_for_one_that_matches_by_text() {
    let mut world = World::new();
    world.starts_amplifier("a").starts_amplifier("b");
    world.types_garbled("a").wait(100);
    world.types("b", "pears").turn("A", "x");
    world.turn("B", "pears").wait(3000);
    assert_eq!(world.summary("a"), format!("A by enter, {FIRST_TURN}"));
}

#[test]
fn a_stranger_is_ruled_out_by_text_folder_or_parentage() {
    let summary = |submit: Steps, facts: &[Fact]| {
        let mut world = World::new();
        world.starts_amplifier("a");
        submit(&mut world).logs("S", facts).wait(60_000);
        world.summary("a")
    };
    let in_other_directory = Fact::Header { cwd: Some("/home/user-api".into()), child: false, version: None };
    let of_sub_agent = Fact::Header { cwd: Some(CWD.into()), child: true, version: None };
    assert_eq!(summary(|world| world.types("a", "mine"), &[prompt("theirs")]), "lost");
    assert_eq!(summary(|world| world.types("a", "mine"), &[in_other_directory, prompt("mine")]), "lost");
    assert_eq!(summary(|world| world.pastes("a", "mine"), &[of_sub_agent, prompt("mine")]), "lost");
}

#[test]
fn a_redacted_prompt_rules_nothing_out() {
    let mut world = World::new();
    let redacted = Fact::Start(Prompt { digest: Some("other".into()), exact: false, automatic: false });
    world.starts_amplifier("a").types("a", "my key is 123").logs("S", &[redacted]).wait(3000);
    assert_eq!(world.summary("a"), "S by enter, began");
}

#[test]
fn an_older_session_is_bound_only_by_a_turn_that_starts_in_the_window() {
    let mut world = World::new();
    world.turn("old", "one").turn("busy", "two").wait(60_000);
    world.opens_pane("a").launches("a", AgentKind::Amplifier, Launch::ResumeUnnamed).wait(1000);
    world.logs("busy", &[prompt("a stranger's")]).wait(5000);
    world.types_garbled("a").wait(40);
    world.logs("busy", &[DONE]).turn("old", "three").wait(3000);
    assert_eq!(world.summary("a"), format!("old by enter, {FIRST_TURN}"));
}

#[test]
fn an_agent_without_a_log_is_bound_by_its_first_save_however_late() {
    let mut world = World::new();
    world.starts_amplifier("a").types("a", "work").wait(300_000);
    world.saves("S").wait(1000);
    assert_eq!(world.summary("a"), "lost, S by late");
}

#[test]
fn later_turns_confirm_or_withdraw_an_inference() {
    let inferred = || {
        let mut world = World::new();
        world.starts_amplifier("a").types_garbled("a").turn("S", "x").wait(40_000);
        world
    };

    let mut world = inferred();
    world.types("a", "mine").turn("S", "mine").wait(1000);
    assert_eq!(world.summary("a"), format!("S by enter, {FIRST_TURN}, S by prompt, began, 2 completed"));

    let mut world = inferred();
    world.turn("S", "theirs").wait(1000);
    assert_eq!(world.summary("a"), format!("S by enter, {FIRST_TURN}, withdrawn"));

    let mut world = inferred();
    world.logs("S", &[prompt("mine")]).wait(100).types("a", "mine").wait(1000);
    assert_eq!(world.summary("a"), format!("S by enter, {FIRST_TURN}, S by prompt, began"), "the key is reported late");
}

#[test]
fn a_slow_birth_with_the_right_text_corrects_an_inference() {
    let mut world = World::new();
    world.starts_amplifier("a").pastes("a", "pasted").logs("theirs", &[prompt("x")]).wait(9000);
    world.turn("S", "pasted").wait(1000);
    assert_eq!(world.summary("a"), format!("theirs by enter, began, withdrawn, S by prompt, {FIRST_TURN}"));
}

#[test]
fn a_submit_that_the_bound_log_does_not_answer_starts_a_new_search() {
    let mut world = World::new();
    world.starts_amplifier("a").types("a", "one").turn("S", "one").wait(3000);
    world.types("a", "/help").turn("stranger", "x").wait(5000);
    world.types("a", "two").turn("T", "two").wait(3000);
    assert_eq!(world.summary("a"), format!("S by prompt, {FIRST_TURN}, T by prompt, began, 2 completed"));
}

#[test]
fn without_keys_only_a_sole_birth_binds() {
    let summary = |panes: &[&str], outsiders| {
        let mut world = World::new();
        world.outsiders = outsiders;
        for pane in panes {
            world.adopts_pane(pane).launches(pane, AgentKind::Amplifier, Launch::Fresh);
        }
        world.wait(1000).turn("S", "x").wait(3000);
        world.summary("a")
    };
    assert_eq!(summary(&["a"], Some(0)), format!("S by birth, {FIRST_TURN}"));
    assert_eq!(summary(&["a", "b"], Some(0)), "ambiguous");
    assert_eq!(summary(&["a"], Some(1)), "ambiguous");
    assert_eq!(summary(&["a"], None), "ambiguous");
}

#[test]
fn an_outsider_that_has_ended_since_the_last_listing_may_have_made_the_new_session() {
    let mut world = World::new();
    world.outsiders = Some(1);
    world.adopts_pane("a").launches("a", AgentKind::Amplifier, Launch::Fresh).wait(1000);
    world.outsiders = Some(0);
    world.turn("stranger", "x").wait(3000);
    assert_eq!(world.summary("a"), "ambiguous");
}

#[test]
fn an_assigned_id_yields_to_what_the_process_says() {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::Claude, Launch::Resume("S")).claims("a", "S", Idle);
    world.claims("a", "T", Idle);
    assert_eq!(world.summary("a"), "S by assigned, S by process, T by process");
}

#[test]
fn clear_is_followed_and_leaves_nothing_to_lose() {
    let mut world = World::new();
    world.starts_claude("a", "S");
    assert!(world.view("a").untouched);
    world.types("a", "one").turn("S", "one").wait(500);
    assert!(!world.view("a").untouched);
    world.types("a", "/clear").claims("a", "T", Idle).wait(3000);
    assert!(world.view("a").untouched);
    world.types("a", "two").turn("T", "two");
    assert_eq!(world.summary("a"), format!("S by process, {FIRST_TURN}, T by process, began, 2 completed"));
}

#[test]
fn switching_back_announces_nothing_again() {
    let mut world = World::new();
    world.starts_claude("a", "S").types("a", "one").turn("S", "one");
    world.types("a", "/clear").claims("a", "T", Idle).wait(500);
    world.types("a", "/resume").types_garbled("a").logs("S", &[]);
    world.claims("a", "S", Idle).wait(5000);
    assert_eq!(world.summary("a"), format!("S by process, {FIRST_TURN}, T by process, S by process"));
    assert!(!world.view("a").untouched);
}

#[test]
fn a_switch_waits_for_the_open_turn_to_end_in_its_log() {
    let mut world = World::new();
    world.starts_claude("a", "S").types("a", "one").logs("S", &[prompt("one")]);
    world.claims("a", "T", Idle).wait(100);
    world.logs("S", &[DONE]);
    assert_eq!(world.summary("a"), format!("S by process, {FIRST_TURN}, T by process"));
}

#[test]
fn a_fork_does_not_announce_the_history_that_it_copies() {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::Claude, Launch::ResumeUnnamed).claims("a", "F", Idle);
    world.wait(1000);
    world.types("a", "new").logs("F", &[prompt("one"), DONE, prompt("two"), DONE, prompt("new")]);
    world.logs("F", &[DONE]);
    assert_eq!(world.summary("a"), format!("F by process, {FIRST_TURN}"));
}

#[test]
fn a_nested_agent_or_a_stale_entry_claims_nothing() {
    let mut world = World::new();
    world.starts_claude("a", "S");
    for process in [Process { pid: 7, start: 1 }, Process { start: 99, ..world.process("a") }] {
        let claim = Claim { process, activity: Some(Working), ..world.claim("a", &["nested"]) };
        world.feed(Input::Claimed { pane: "a".into(), claim });
    }
    world.wait(5000);
    assert_eq!(world.summary("a"), "S by process");
}

#[test]
fn two_panes_on_one_session_are_reported_and_the_second_inherits_it() {
    let mut world = World::new();
    world.turn("S", "old").wait(5000);
    world.starts_claude("a", "S").starts_claude("b", "S").wait(5000);
    assert_eq!(world.summary("b"), "shared");
    assert_eq!(world.view("b").session, None);
    world.exits("a", Exit::Code(0), Some(10));
    assert_eq!(world.summary("b"), "shared, S by process");
}

#[test]
fn binding_by_hand_overrules_all_but_another_panes_process() {
    let mut world = World::new();
    world.starts_amplifier("a").starts_amplifier("b").starts_claude("c", "C");
    world.types("a", "x").turn("S", "x").wait(3000);
    world.command(Command::Bind { pane: "b".into(), session: "S".into() });
    assert_eq!(world.summary("a"), format!("S by prompt, {FIRST_TURN}, withdrawn"));
    assert_eq!(world.summary("b"), "S by manual");
    let taken = Command::Bind { pane: "a".into(), session: "C".into() };
    assert_eq!(world.engine.admit(&taken), Err(Refusal::HeldBy("c".into())));
}

#[test]
fn the_end_of_one_twin_does_not_give_their_only_session_to_the_other() {
    let session_after = |twins_text: &str| {
        let mut world = World::new();
        world.starts_amplifier("a").starts_amplifier("b").wait(100);
        world.types("a", "one").types("b", twins_text).turn("S", "one").wait(3000);
        world.crashes("b");
        world
    };
    assert_eq!(session_after("other").view("a").session, Some("S".into()));

    let mut world = session_after("one");
    assert_eq!(world.view("a").session, None);
    world.asks("two");
    assert_eq!(world.view("a").session, Some("S".into()));
}
