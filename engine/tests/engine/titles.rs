//! Agents that show their status in their window title, and log no end of a turn.

use paneward_engine::Activity::{Idle, Working};
use paneward_engine::input::output_signals::{OutputSignal, OutputSignals};
use paneward_engine::{AgentKind, Fact, Outcome, Report};

use crate::world::{Launch, World, prompt};

#[test]
fn a_title_gives_its_first_character_once_wherever_reads_end() {
    let output = "\x1b]2;◐ Qwen\x07\x1b]11;?\x07\x1b]0;\x07\x1b]0;Qwen\x07".as_bytes();
    for piece_bytes in [1, 2, 5, usize::MAX] {
        let mut signals = OutputSignals::new(Vec::new());
        let found: Vec<_> = output.chunks(piece_bytes).flat_map(|piece| signals.feed(piece)).collect();
        assert_eq!(found, [OutputSignal::Title('◐'), OutputSignal::Title('Q')]);
    }
}

#[test]
fn a_hint_that_is_drawn_before_the_interface_is_up_comes_first() {
    let (ready, up) = (OutputSignal::Ready(AgentKind::Gemini), OutputSignal::InterfaceUp);
    let signals = |output: &str| OutputSignals::new(vec![(ready, "hint")]).feed(output.as_bytes());
    assert_eq!(signals("hint\x1b[?2004hDo you trust"), [ready, up]);
    assert_eq!(signals("hint\x1b[?2004hhint"), [up, ready]);
}

/// Pane `a`, at work on a turn whose log has these facts.
fn at_work(facts: &[Fact]) -> World {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::Qwen, Launch::Fresh);
    world.has_open("a", &["S"]).report("a", Report::Ready).wait(1000);
    world.types("a", "work").report("a", Report::Status(Working)).wait(10).logs("S", &[prompt("work")]).wait(3000);
    world.decisions.clear();
    world.logs("S", facts).wait(600_000);
    assert_eq!(world.summary("a"), "", "silence ends no turn");
    world
}

#[test]
fn an_answer_completes_the_turn_soon_after_the_title_is_idle() {
    let failure = Fact::Halted(Outcome::Failed);
    for (facts, summary) in [(vec![Fact::Answered], "1 completed"), (vec![failure, Fact::Answered], "1 completed")] {
        let mut world = at_work(&facts);
        world.report("a", Report::Status(Idle)).wait(400);
        assert_eq!(world.summary("a"), summary);
    }
}

#[test]
fn a_log_without_an_answer_gets_longer_to_catch_up_and_its_last_record_gives_the_outcome() {
    let failure = Fact::Halted(Outcome::Failed);
    for (facts, summary) in [(vec![failure.clone()], "1 failed"), (vec![failure, Fact::Progress], "1 interrupted")] {
        let mut world = at_work(&facts);
        world.report("a", Report::Status(Idle)).wait(1900);
        assert_eq!(world.summary("a"), "");
        world.wait(200);
        assert_eq!(world.summary("a"), summary);
    }
}

#[test]
fn a_moment_of_idleness_between_a_reply_and_its_calls_ends_no_turn() {
    let mut world = at_work(&[Fact::Answered]);
    world.report("a", Report::Status(Idle)).wait(100).report("a", Report::Status(Working)).wait(5000);
    assert_eq!(world.summary("a"), "");
    world.logs("S", &[prompt("queued")]).wait(10);
    assert_eq!(world.summary("a"), "1 completed, began");
}

/// Gemini CLI in a tmux pane sets to work, as a turn begins in `session`.
fn works_in(world: &mut World, pane: &str, session: &str) {
    world.report(pane, Report::Status(Working)).wait(50).logs(session, &[prompt("work")]).wait(500);
    world.logs(session, &[Fact::Answered]).report(pane, Report::Status(Idle)).wait(60_000);
}

#[test]
fn without_keys_twins_and_a_switch_are_told_by_when_each_sets_to_work() {
    let mut world = World::new();
    for pane in ["a", "b"] {
        world.adopts_pane(pane).launches(pane, AgentKind::Gemini, Launch::Fresh).report(pane, Report::Status(Idle));
    }
    world.wait(60_000);
    works_in(&mut world, "a", "T");
    assert_eq!(world.view("a").session, Some("T".into()));

    world.report("a", Report::Status(Working)).wait(5000).report("a", Report::Status(Idle)).wait(60_000);
    assert_eq!(world.view("a").session, Some("T".into()), "a compaction is work without a turn");

    works_in(&mut world, "b", "S");
    works_in(&mut world, "a", "U");
    assert_eq!([world.view("a").session, world.view("b").session], [Some("U".into()), Some("S".into())]);
}

#[test]
fn a_turn_that_only_the_title_has_ended_is_proven_once_its_lost_log_is_put_back() {
    let mut world = World::new();
    world.proves = true;
    world.opens_pane("a").launches("a", AgentKind::Qwen, Launch::Fresh);
    world.has_open("a", &["S"]).report("a", Report::Ready).wait(1000);
    world.types("a", "work").report("a", Report::Status(Working)).wait(10);
    world.logs("S", &[prompt("work"), Fact::Answered]).wait(100).report("a", Report::Status(Idle)).wait(3000);

    let whole = world.disk[&"S".into()].log.clone();
    world.kill_daemon().cuts("S", 0).loses_power().wait(10_000);
    world.disk.get_mut(&"S".into()).unwrap().log = whole;
    assert_eq!(world.recounts().judgement("a").before.unproven, None);
}
