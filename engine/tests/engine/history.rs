//! What paneward's own ledger says of the sessions in its panes.

use paneward_engine::ledger::{Record, SessionSpan, Status};
use paneward_engine::{Activity, AgentKind, Command, Exit, Report, Time};

use crate::world::{START, World};

impl World {
    /// Each filed span in brief: its session, its status, its number of turns, and its flags.
    fn filed(&self) -> Vec<String> {
        let mut summaries = Vec::new();
        for span in self.filed_spans() {
            let mut summary = format!("{} {:?} {}", span.id, span.status, span.turns);
            if span.is_synthetic {
                summary += " synthetic";
            }
            if span.is_restore {
                summary += " restored";
            }
            if span.replaces.is_some() {
                summary += " replacing";
            }
            summaries.push(summary);
        }
        summaries
    }
}

fn amplifier_after_a_turn() -> World {
    let mut world = World::new();
    world.starts_amplifier("a").types("a", "one").turn("S", "one").wait(3000);
    world
}

#[test]
fn each_span_of_a_session_is_filed_with_its_own_turns() {
    let mut world = amplifier_after_a_turn();
    world.crashes("a").command(Command::Relaunch { pane: "a".into() }).resumes_amplifier("a", "S");
    assert_eq!(world.filed(), ["S Running 0", "S Abandoned 1"], "a restore counts once it is proven");
    world.report("a", Report::Ready).wait(10);
    world.types("a", "two").turn("S", "two");
    world.types("a", "three").turn("S", "three");
    world.wait(100).exits("a", Exit::Code(0), Some(10));
    assert_eq!(world.filed()[2..], ["S Running 0 restored", "S Completed 2"]);
}

#[test]
fn a_switch_completes_one_session_and_starts_the_next() {
    let mut world = World::new();
    world.starts_claude("c", "S").types("c", "one").turn("S", "one");
    world.types("c", "/clear").claims("c", "T", Activity::Idle);
    world.wait(3000);
    assert_eq!(world.filed(), ["S Running 0", "S Completed 1"], "a blank session is not filed");
    world.types("c", "two").turn("T", "two").wait(3000);
    assert_eq!(world.filed(), ["S Running 0", "S Completed 1", "T Running 0"]);
}

#[test]
fn a_pane_that_comes_back_in_another_session_is_no_restore() {
    let mut world = amplifier_after_a_turn();
    world.turn("T", "other").crashes("a").resumes_amplifier("a", "T").wait(1000);
    assert_eq!(world.filed().last().unwrap(), "T Running 0");
}

#[test]
fn an_inference_is_filed_once_it_is_confirmed_and_never_if_it_is_withdrawn() {
    let inferred = || {
        let mut world = World::new();
        world.starts_amplifier("a").types_garbled("a").turn("S", "one").wait(40_000);
        assert_eq!(world.summary("a"), "S by enter, began, 1 completed");
        assert_eq!(world.filed().len(), 0);
        world
    };

    let mut world = inferred();
    world.types("a", "two").turn("S", "two").wait(3000);
    assert_eq!(world.filed(), ["S Running 0"]);

    let mut world = inferred();
    world.turn("S", "a stranger's").wait(3000);
    assert_eq!(world.filed(), [""; 0]);

    assert_eq!(inferred().exits("a", Exit::Code(0), Some(10)).filed(), ["S Completed 1"]);
}

#[test]
fn a_pane_that_dies_unidentified_leaves_a_stub_which_binding_replaces() {
    let mut world = World::new();
    world.starts_amplifier("untouched").crashes("untouched").starts_amplifier("a");
    world.types("a", "one").crashes("a");
    world.command(Command::Bind { pane: "a".into(), session: "S".into() }).wait(1000);
    assert_eq!(world.filed(), ["synthetic-a-901 Abandoned 0 synthetic", "S Abandoned 0 replacing"]);
    assert_eq!(world.filed_spans()[1].replaces.as_deref(), Some("synthetic-a-901"));
    world.command(Command::Bind { pane: "a".into(), session: "T".into() });
    assert_eq!(world.filed().len(), 2);
}

#[test]
fn a_pane_that_dies_unidentified_twice_leaves_two_stubs() {
    let mut world = World::new();
    world.starts_amplifier("a").types("a", "one").crashes("a");
    world.starts_amplifier("a").types("a", "two").crashes("a");
    assert_eq!(world.filed(), ["synthetic-a-900 Abandoned 0 synthetic", "synthetic-a-901 Abandoned 0 synthetic"]);
}

#[test]
fn a_power_cut_ends_a_span_at_the_last_moment_on_record() {
    let end_of_last_span = |world: &World| world.filed_spans().last().unwrap().until.unwrap();

    let mut world = amplifier_after_a_turn();
    let last_moment = world.engine.now();
    world.kill_daemon().wait(600_000).start_daemon().loses_holders();
    assert_eq!(end_of_last_span(&world), last_moment);

    let mut world = amplifier_after_a_turn();
    world.kill_daemon().wait(600_000).start_daemon().crashes("a");
    assert!(end_of_last_span(&world) > START + 600_000, "the holder has seen the agent end");

    let mut world = amplifier_after_a_turn();
    world.wait(600_000).loses_holders();
    assert!(end_of_last_span(&world) > START + 600_000, "the daemon has seen the holder die");
}

fn span(id: &str, since: i64, until: i64, replaces: Option<&str>) -> SessionSpan {
    SessionSpan {
        id: id.into(),
        is_synthetic: false,
        status: Status::Abandoned,
        agent: AgentKind::Codex,
        pane: "a".into(),
        cwd: "/w".into(),
        since: Time(since),
        until: Some(Time(until)),
        turns: 2,
        is_restore: true,
        replaces: replaces.map(Into::into),
    }
}

#[test]
fn a_record_sums_up_its_spans_and_takes_each_filing_once() {
    let first = Record::after(None, span("S", 100, 130, None), (START, 1)).pop();
    let sum = Record::after(first.clone(), span("S", 200, 250, None), (START, 2)).remove(0);
    assert_eq!(sum.started_at, Time(100));
    assert_eq!(sum.completed_at, Some(Time(250)));
    assert_eq!(sum.duration_ms, 80);
    assert_eq!(sum.turns, 4);
    assert_eq!(sum.restores, 2);
    for repeated in [0, 1] {
        assert_eq!(Record::after(first.clone(), span("S", 200, 250, None), (START, repeated)), []);
    }
}

#[test]
fn a_second_stub_of_one_session_is_merged() {
    let describe = |record: &Record| format!("{} {:?} {:?}", record.session_id, record.status, record.supersedes);
    let brief = |records: &[Record]| records.iter().map(describe).collect::<Vec<_>>();
    let mut first = Record::after(None, span("S", 0, 1, Some("x")), (START, 1));
    assert_eq!(brief(&first), [r#"S Abandoned Some("x")"#]);
    let second = Record::after(first.pop(), span("S", 2, 3, Some("y")), (START, 2));
    assert_eq!(brief(&second), ["y Merged None", r#"S Abandoned Some("x")"#]);
}
