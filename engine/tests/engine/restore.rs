//! The plan of a restore, and its proof.

use paneward_engine::restore::{Obstacle, READY_WITHIN, Survey};
use paneward_engine::verify::Verdict;
use paneward_engine::{Activity, AgentKind, Command, Exit, Input, Report};

use crate::world::{Launch, World, loaded};

/// Pane `a` is down after two turns in `S`.
fn crashed_amplifier() -> World {
    let mut world = World::new();
    world.starts_amplifier("a").types("a", "one").turn("S", "one").wait(3000);
    world.types("a", "two").turn("S", "two");
    world.exits("a", Exit::Signal(9), None).wait(5000);
    world.decisions.clear();
    world
}

fn survey(pane: &str, messages_found: u64) -> Survey {
    let messages = Some(loaded(messages_found));
    Survey { pane: pane.into(), session: Some("S".into()), obstacle: None, needs_repair: false, messages }
}

#[test]
fn a_pane_is_back_only_once_its_agent_is_ready() {
    let mut world = crashed_amplifier();
    world.begins_restore("a").resumes_amplifier("a", "S").wait(1000);
    assert_eq!(world.verdict("a"), Verdict::NotRespawned);
    assert!(world.engine.is_restoring(&"a".into()));
    world.report("a", Report::Ready).wait(1);
    assert_eq!(world.verdict("a"), Verdict::Ok);
    assert!(!world.engine.is_restoring(&"a".into()));
}

#[test]
fn an_agent_that_is_slow_is_reported_and_later_passes() {
    let mut world = crashed_amplifier();
    world.begins_restore("a").resumes_amplifier("a", "S").wait(READY_WITHIN);
    assert_eq!(world.view("a").obstacle, Some(Obstacle::NotReady));
    world.report("a", Report::Ready).wait(1);
    assert_eq!(world.verdict("a"), Verdict::Ok);
    assert_eq!(world.view("a").obstacle, None);
}

#[test]
fn a_failed_restore_keeps_the_session_and_its_expected_messages() {
    let mut world = crashed_amplifier();
    world.disk.get_mut(&"S".into()).unwrap().log.as_mut().unwrap().truncate(2);
    world.begins_restore("a").resumes_amplifier("a", "S").exits("a", Exit::Code(1), None);
    let pane = world.view("a");
    assert_eq!(pane.session, Some("S".into()));
    assert_eq!(pane.obstacle, Some(Obstacle::Exited(Some(Exit::Code(1)))));
    world.begins_restore("a").resumes_amplifier("a", "S").report("a", Report::Ready).wait(1);
    assert_eq!(world.verdict("a"), Verdict::HistoryLost);
    world.types("a", "3").turn("S", "3").types("a", "4").turn("S", "4");
    assert_eq!(world.verdict("a"), Verdict::HistoryLost);
}

#[test]
fn later_evidence_of_another_session_repoints_unless_the_user_switched() {
    let mut world = crashed_amplifier();
    world.begins_restore("a").resumes_amplifier("a", "S").report("a", Report::Ready).wait(1000);
    world.types("a", "three").turn("T", "three").wait(5000);
    assert_eq!(world.verdict("a"), Verdict::RePointed);

    let mut world = World::new();
    world.starts_claude("c", "S").types("c", "one").turn("S", "one");
    world.exits("c", Exit::Signal(9), None).begins_restore("c");
    world.opens_pane("c").launches("c", AgentKind::Claude, Launch::Resume("S")).claims("c", "S", Activity::Idle);
    world.wait(100);
    world.types("c", "/clear").claims("c", "T", Activity::Idle).wait(5000);
    assert_eq!(world.verdict("c"), Verdict::Ok);
}

#[test]
fn the_plan_starts_no_blank_and_no_second_writer() {
    let mut world = crashed_amplifier();
    world.resumes_amplifier("b", "S").exits("b", Exit::Signal(9), None).starts_amplifier("mute");
    world.types("mute", "x").exits("mute", Exit::Signal(9), None);
    let mut obstacles = |surveys: Vec<Survey>| {
        world.command(Command::Restore { surveys, is_dry_run: false });
        ["a", "b", "mute"].map(|pane| world.view(pane).obstacle)
    };
    let held = obstacles(vec![survey("a", 4), survey("b", 4), Survey { session: None, ..survey("mute", 0) }]);
    assert_eq!(held, [None, Some(Obstacle::HeldBy("a".into())), Some(Obstacle::NoIdentity)]);
    assert_eq!(obstacles(vec![survey("a", 0)])[0], Some(Obstacle::EmptyConversation));
}

#[test]
fn an_adopted_agent_is_closed_only_if_its_host_outlives_it() {
    for (outlived_by, summary) in [(2000, "closed"), (0, "down")] {
        let mut world = World::new();
        world.adopts_pane("a").launches("a", AgentKind::Codex, Launch::Fresh);
        world.report("a", Report::Left { outlived_by });
        world.wait(10);
        assert_eq!(world.summary("a"), summary);
    }
}

#[test]
fn without_keys_a_switch_shows_as_work_that_the_log_lacks() {
    let mut world = World::new();
    world.outsiders = Some(0);
    world.adopts_pane("a").launches("a", AgentKind::Codex, Launch::Fresh);
    world.report("a", Report::Status(Activity::Idle));
    for session in ["S", "T"] {
        world.wait(5000).report("a", Report::Status(Activity::Working)).wait(20).turn(session, "go");
        world.report("a", Report::Status(Activity::Finished)).wait(5000);
    }
    assert_eq!(world.summary("a"), "S by birth, began, 1 completed, withdrawn, T by birth, began, 2 completed");
}

#[test]
fn a_pane_that_went_down_earlier_is_no_part_of_the_latest_outage() {
    let mut world = crashed_amplifier();
    world.wait(600_000).starts_amplifier("b").kill_daemon().wait(600_000).start_daemon();
    world.feed(Input::HolderLost { pane: "b".into(), holder: world.view("b").holder });
    world.wait(10);
    assert!(!world.view("a").fell_in_latest_outage);
    assert!(world.view("b").fell_in_latest_outage);
}
