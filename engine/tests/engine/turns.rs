//! A pane's turns, row by row of the table in `docs/tracking.md`.

use paneward_engine::Activity::{Blocked, Idle, Working};
use paneward_engine::{Activity, AgentKind, Exit, Fact, Input, Key, Outcome, PaneState, Prompt, Report};

use crate::world::{DONE, Launch, World, prompt};

/// Pane `a`, resumed on session `S`, with its decisions so far cleared.
fn resumed() -> World {
    let mut world = World::new();
    world.turn("S", "history").wait(60_000).resumes_amplifier("a", "S").wait(1000);
    assert_eq!(world.summary("a"), "S by assigned");
    world.decisions.clear();
    world
}

fn busy() -> World {
    let mut world = resumed();
    world.types("a", "work").wait(10).logs("S", &[prompt("work")]).wait(10);
    world
}

fn busy_claude() -> World {
    let mut world = World::new();
    world.starts_claude("a", "S");
    world.decisions.clear();
    world.types("a", "work").claims("a", "S", Working).wait(130).logs("S", &[prompt("work")]);
    world
}

#[test]
fn text_that_may_be_the_answer_ends_no_turn_until_the_next_begins() {
    let mut world = busy();
    world.logs("S", &[Fact::Spoke]).wait(600_000);
    assert_eq!(world.view("a").state, PaneState::Busy);
    world.types("a", "next").wait(10).logs("S", &[prompt("next")]).wait(10);
    assert_eq!(world.summary("a"), "began, 1 completed, began");
}

#[test]
fn a_submit_is_busy_for_two_seconds_and_then_silently_idle() {
    let mut world = resumed();
    world.types("a", "/help").wait(2000);
    assert_eq!(world.view("a").state, PaneState::Busy);
    world.wait(1);
    assert_eq!(world.view("a").state, PaneState::Idle);
    assert_eq!(world.checks, 1);
    world.wait(600_000);
    assert_eq!(world.summary("a"), "");
}

#[test]
fn a_start_ends_the_turn_that_was_still_open() {
    assert_eq!(busy().logs("S", &[prompt("untyped"), DONE]).summary("a"), "began, 1 interrupted, began, 2 completed");
}

#[test]
fn a_second_end_record_is_nothing() {
    let mut world = busy();
    world.logs("S", &[Fact::End(Outcome::Failed), DONE]).logs("S", &[DONE]);
    assert_eq!(world.summary("a"), "began, 1 failed");
}

#[test]
fn a_submit_while_busy_steers() {
    let mut world = busy();
    world.types("a", "and this").wait(100).logs("S", &[DONE]);
    assert_eq!(world.view("a").state, PaneState::Idle);
    world.wait(600_000);
    assert_eq!(world.summary("a"), "began, 1 completed");
}

#[test]
fn silence_causes_reads_and_never_an_end() {
    let mut world = busy();
    world.wait(3_601_000);
    assert_eq!(world.summary("a"), "began");
    assert_eq!(world.checks, 30);
    world.loses_notifications = true;
    world.logs("S", &[DONE]).wait(120_000);
    assert_eq!(world.summary("a"), "began, 1 completed");
    assert_eq!(world.engine.deadline(), None);
}

#[test]
fn an_idle_report_ends_the_turn_only_if_the_log_does_not() {
    let mut world = busy_claude();
    world.claims("a", "S", Idle).wait(1999);
    assert_eq!(world.summary("a"), "began");
    world.wait(1);
    assert_eq!(world.summary("a"), "began, 1 interrupted");

    let mut world = busy_claude();
    world.loses_notifications = true;
    world.claims("a", "S", Idle).logs("S", &[DONE]).wait(9000);
    assert_eq!(world.summary("a"), "began, 1 completed");
}

#[test]
fn an_idle_report_from_before_the_prompt_does_not_end_a_turn_that_is_slow_to_start() {
    let logged_while_idle = || {
        let mut world = World::new();
        world.opens_pane("a").launches("a", AgentKind::OpenCode, Launch::Resume("S")).claims("a", "S", Idle).wait(100);
        world.decisions.clear();
        world.types("a", "work").logs("S", &[prompt("work")]).wait(9000);
        world
    };
    assert_eq!(logged_while_idle().claims("a", "S", Working).logs("S", &[DONE]).summary("a"), "began, 1 completed");
    assert_eq!(logged_while_idle().wait(30_000).summary("a"), "began, 1 interrupted");
}

#[test]
fn a_first_turn_that_opencode_logs_before_it_reports_work_is_no_history() {
    let mut world = World::new();
    world.adopts_pane("a").launches("a", AgentKind::OpenCode, Launch::Fresh).has_open("a", &[]).wait(3000);
    world.logs("S", &[prompt("one")]).claims("a", "S", Idle).wait(1000);
    world.claims("a", "S", Working).logs("S", &[DONE]);
    assert!(world.summary("a").ends_with("began, 1 completed"), "{}", world.summary("a"));
}

fn adopted_opencode_after_one_turn() -> World {
    let mut world = World::new();
    world.adopts_pane("a").launches("a", AgentKind::OpenCode, Launch::Fresh).has_open("a", &[]).wait(3000);
    world.claims("a", "S", Working).turn("S", "one").claims("a", "S", Idle).wait(3000);
    world.decisions.clear();
    world
}

#[test]
fn a_turn_that_is_over_when_opencode_names_its_new_session_is_announced() {
    let named_after = |delay| {
        let mut world = adopted_opencode_after_one_turn();
        world.has_open("a", &[]).wait(1000).turn("T", "two").wait(delay).claims("a", "T", Idle).wait(3000);
        world.summary("a")
    };
    assert!(named_after(500).ends_with("T by process, began, 2 completed"), "{}", named_after(500));
    assert!(named_after(20_000).ends_with("T by process"), "{}", named_after(20_000));
}

#[test]
fn the_one_turn_of_a_fork_is_history() {
    let mut world = adopted_opencode_after_one_turn();
    world.turn("T", "one").claims("a", "T", Idle).wait(3000);
    assert!(world.summary("a").ends_with("T by process"), "{}", world.summary("a"));
}

#[test]
fn an_idle_agent_does_not_end_a_second_writers_turn() {
    let mut world = World::new();
    world.starts_claude("a", "S").wait(1000).logs("S", &[prompt("elsewhere")]).wait(60_000);
    assert_eq!(world.summary("a"), "S by process, began");
}

#[test]
fn a_question_blocks_until_the_agent_goes_on() {
    let mut world = busy_claude();
    world.claims("a", "S", Blocked).wait(600_000);
    assert_eq!(world.view("a").state, PaneState::Blocked);
    world.types("a", "yes").claims("a", "S", Working).logs("S", &[DONE]).wait(600_000);
    assert_eq!(world.summary("a"), "began, blocked, resumed, 1 completed");
}

#[test]
fn a_status_sequence_counts_as_the_agents_report() {
    let mut world = busy();
    world.report("a", Report::Status(Blocked)).report("a", Report::Status(Idle)).wait(2000);
    assert_eq!(world.summary("a"), "began, blocked, 1 interrupted");
}

#[test]
fn a_save_after_two_interrupts_ends_the_turn_and_no_other_save_does() {
    let mut world = busy();
    world.saves("S").wait(5000);
    world.report("a", Report::Key(Key::Interrupt)).saves("S").wait(5000);
    world.report("a", Report::Key(Key::Interrupt)).wait(5000);
    assert_eq!(world.summary("a"), "began");
    world.saves("S").wait(2000);
    assert_eq!(world.summary("a"), "began, 1 interrupted");
}

#[test]
fn an_answer_completes_a_turn_only_in_a_format_without_end_records() {
    let mut world = busy_claude();
    world.logs("S", &[Fact::Answered]).wait(60_000);
    assert_eq!(world.summary("a"), "began");

    let mut world = World::new();
    world.resumes_amplifier("a", "S").types("a", "x");
    world.logs("S", &[Fact::Unmarked(Prompt::default()), Fact::Answered]);
    world.wait(2000);
    assert_eq!(world.summary("a"), "S by assigned, began, 1 completed");
}

#[test]
fn a_log_that_shrinks_is_one_lost_signal_and_no_end() {
    let mut world = busy();
    world.cuts("S", 0);
    assert_eq!(world.summary("a"), "began, lost");
    assert_eq!(world.view("a").state, PaneState::Idle);
    world.wait(250).types("a", "again").turn("S", "again");
    assert_eq!(world.summary("a"), "began, lost, restored, began, 1 completed");
}

#[test]
fn an_unknown_version_is_one_lost_signal_after_three_more_tries() {
    let mut world = busy();
    let lost_at = world.now;
    world.events.clear();
    world.logs("S", &[Fact::Unsupported { version: "schema 2".into() }]).wait(60_000);
    let reads = world.events.iter().filter(|event| matches!(event.input, Input::Read(_)));
    assert_eq!(reads.map(|event| event.at - lost_at).collect::<Vec<_>>(), [0, 250, 1250, 4250]);
    assert_eq!(world.summary("a"), "began, lost");
}

#[test]
fn a_prompt_that_no_log_shows_is_one_lost_signal() {
    let mut world = World::new();
    world.starts_amplifier("a").types("a", "one").wait(29_999);
    assert_eq!(world.summary("a"), "");
    world.wait(1).types("a", "two").wait(600_000);
    assert_eq!(world.summary("a"), "lost");
}

#[test]
fn an_exit_reads_the_log_to_its_end_first() {
    assert_eq!(busy().exits("a", Exit::Signal(9), None).summary("a"), "began, 1 interrupted, down");
    let mut world = busy();
    world.loses_notifications = true;
    world.logs("S", &[DONE]).exits("a", Exit::Signal(9), None);
    assert_eq!(world.summary("a"), "began, 1 completed, down");
}

#[test]
fn a_resumed_log_whose_last_turn_was_cut_off_is_idle() {
    let mut world = World::new();
    world.logs("S", &[prompt("cut off")]).wait(60_000).resumes_amplifier("a", "S").wait(5000);
    assert_eq!(world.view("a").state, PaneState::Idle);
    world.types("a", "next").turn("S", "next");
    assert_eq!(world.summary("a"), "S by assigned, began, 1 completed");
}

#[test]
fn a_prompt_typed_ahead_of_a_resume_does_not_claim_the_same_prompt_in_the_history() {
    let mut world = World::new();
    world.turn("S", "go").wait(60_000);
    world.lag = 300;
    world.resumes_amplifier("a", "S").types("a", "go").wait(1000);
    world.turn("S", "go").wait(5000);
    assert_eq!(world.summary("a"), "S by assigned, began, 1 completed");
}

#[test]
fn turns_made_while_the_daemon_was_away_are_announced_once() {
    let mut world = busy();
    world.kill_daemon().types("a", "steering").logs("S", &[DONE]).wait(9000);
    world.types("a", "two").turn("S", "two");
    world.starts_amplifier("b").types_garbled("b").wait(40);
    world.turn("B", "x").wait(90_000).start_daemon();
    world.kill_daemon().start_daemon();
    world.wait(600_000);
    assert_eq!(world.summary("a"), "began, 1 completed, began, 2 completed");
    assert_eq!(world.summary("b"), "B by enter, began, 1 completed");
}

#[test]
fn an_answer_that_is_repeated_or_meant_for_an_earlier_attachment_is_discarded() {
    let mut world = busy();
    let read = world.events.iter().rfind(|event| matches!(event.input, Input::Read(_))).unwrap().input.clone();
    world.feed(read.clone());
    world.cuts("S", 0).wait(1000);
    world.feed(read);
    assert_eq!(world.summary("a"), "began, lost, restored");
}

#[test]
fn a_session_that_was_born_just_before_its_resume_has_its_next_turn_announced() {
    let mut world = World::new();
    world.turn("S", "history").wait(5);
    world.resumes_amplifier("a", "S").wait(5);
    world.turn("S", "untyped");
    world.wait(1000);
    assert_eq!(world.summary("a"), "S by assigned, began, 1 completed");
}

#[test]
fn a_turn_that_is_reported_done_in_its_first_millisecond_is_soon_missed_in_the_log() {
    let mut world = resumed();
    world.types("a", "work").report("a", Report::Status(Working)).report("a", Report::Status(Activity::Finished));
    world.wait(2001);
    assert!(world.view("a").signal_lost.is_some());
}
