//! The plan of a restore, and its proof.

use paneward_engine::restore::{Obstacle, READY_WITHIN, Survey};
use paneward_engine::verify::Verdict;
use paneward_engine::{Activity, AgentKind, Command, Exit, Input, Messages, Report};

use crate::world::World;

fn crashed() -> World {
    let mut world = World::new();
    world.amplifier("a").types("a", "one").turn("S", "one").wait(3000).types("a", "two").turn("S", "two");
    world.exits("a", Exit::Signal(9), None).wait(5000).decisions.clear();
    world
}

fn survey(pane: &str, loaded: u64) -> Survey {
    let messages = Some(Messages { loaded, ..Messages::default() });
    Survey { pane: pane.into(), session: Some("S".into()), obstacle: None, needs_repair: false, messages }
}

#[test]
fn a_pane_is_back_only_once_its_agent_is_ready() {
    let mut world = crashed();
    assert_eq!(world.relaunch("a").resume("a", "S").wait(1000).verdict("a"), Verdict::NotRespawned);
    assert!(world.engine.is_restoring(&"a".into()));
    assert_eq!(world.report("a", Report::Ready).wait(1).verdict("a"), Verdict::Ok);
    assert!(!world.engine.is_restoring(&"a".into()));
}

#[test]
fn an_agent_that_is_slow_is_reported_and_later_passes() {
    let mut world = crashed();
    assert_eq!(world.relaunch("a").resume("a", "S").wait(READY_WITHIN).view("a").obstacle, Some(Obstacle::NotReady));
    assert_eq!((world.report("a", Report::Ready).wait(1).verdict("a"), world.view("a").obstacle), (Verdict::Ok, None));
}

#[test]
fn a_failed_return_keeps_what_the_pane_was_owed() {
    let mut world = crashed();
    world.disk.get_mut(&"S".into()).unwrap().facts.as_mut().unwrap().truncate(2);
    let pane = world.relaunch("a").resume("a", "S").exits("a", Exit::Code(1), None).view("a");
    assert_eq!((pane.session, pane.obstacle), (Some("S".into()), Some(Obstacle::Exited(Some(Exit::Code(1))))));
    assert_eq!(
        world.relaunch("a").resume("a", "S").report("a", Report::Ready).wait(1).verdict("a"),
        Verdict::HistoryLost
    );
    assert_eq!(world.types("a", "3").turn("S", "3").types("a", "4").turn("S", "4").verdict("a"), Verdict::HistoryLost);
}

#[test]
fn later_evidence_of_another_conversation_repoints_unless_the_user_switched() {
    let mut world = crashed();
    world.relaunch("a").resume("a", "S").report("a", Report::Ready).wait(1000);
    assert_eq!(world.types("a", "three").turn("T", "three").wait(5000).verdict("a"), Verdict::RePointed);

    let mut world = World::new();
    world.claude("c", "S").types("c", "one").turn("S", "one").exits("c", Exit::Signal(9), None).relaunch("c");
    world.shell("c", true).occupy("c", AgentKind::Claude, Some("S"), false).claims("c", "S", Activity::Idle).wait(100);
    assert_eq!(world.types("c", "/clear").claims("c", "T", Activity::Idle).wait(5000).verdict("c"), Verdict::Ok);
}

#[test]
fn the_plan_starts_no_blank_and_no_second_writer() {
    let mut world = crashed();
    world.resume("b", "S").exits("b", Exit::Signal(9), None).amplifier("mute").types("mute", "x").exits(
        "mute",
        Exit::Signal(9),
        None,
    );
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
    for (outlived_by, told) in [(2000, "closed"), (0, "down")] {
        let mut world = World::new();
        world.shell("a", false).occupy("a", AgentKind::Codex, None, true).report("a", Report::Left { outlived_by });
        assert_eq!(world.wait(10).told("a"), told);
    }
}

#[test]
fn without_keys_a_switch_shows_as_work_that_the_log_lacks() {
    let mut world = World::new();
    world.outsiders = Some(0);
    world.shell("a", false).occupy("a", AgentKind::Codex, None, true).report("a", Report::Status(Activity::Idle));
    for session in ["S", "T"] {
        world.wait(5000).report("a", Report::Status(Activity::Working)).wait(20).turn(session, "go");
        world.report("a", Report::Status(Activity::Finished)).wait(5000);
    }
    assert_eq!(world.told("a"), "S by birth, began, 1 completed, withdrawn, T by birth, began, 2 completed");
}

#[test]
fn an_older_fall_is_no_part_of_the_latest_outage() {
    let mut world = crashed();
    world.wait(600_000).amplifier("b").kill_daemon().wait(600_000).start_daemon();
    world.feed(Input::HolderLost { pane: "b".into(), holder: world.view("b").holder });
    assert_eq!([world.wait(10).view("a").fell_in_latest_outage, world.view("b").fell_in_latest_outage], [false, true]);
}
