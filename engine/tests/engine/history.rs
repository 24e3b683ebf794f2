//! What paneward's own ledger says of the conversations in its panes.

use paneward_engine::filing::Filing;
use paneward_engine::ledger::{Record, Status, Stint};
use paneward_engine::{Activity, AgentKind, Command, Exit, Input, Report, Request, Time};

use crate::world::{START, World};

impl World {
    fn stints(&self) -> Vec<Stint> {
        let stint = |request: &Request| match request {
            Request::File(_, filing) => {
                if let Filing::Stint(stint) = &**filing {
                    Some(stint.clone())
                } else {
                    None
                }
            }
            _ => None,
        };
        self.requests.iter().filter_map(stint).collect()
    }

    fn filed(&self) -> Vec<String> {
        let brief = |it: Stint| {
            let marks =
                [(it.is_synthetic, " synthetic"), (it.is_restore, " restored"), (it.replaces.is_some(), " replacing")];
            let marks: String = marks.into_iter().filter_map(|(is_set, mark)| is_set.then_some(mark)).collect();
            format!("{} {:?} {}{marks}", it.id, it.status, it.turns)
        };
        self.stints().into_iter().map(brief).collect()
    }

    fn is_killed(&mut self, pane: &str) -> &mut Self {
        self.exits(pane, Exit::Signal(9), None).wait(5000)
    }
}

fn working() -> World {
    let mut world = World::new();
    world.amplifier("a").types("a", "one").turn("S", "one").wait(3000);
    world
}

#[test]
fn each_stretch_of_a_conversation_is_filed_with_its_own_turns() {
    let mut world = working();
    world.is_killed("a").command(Command::Relaunch { pane: "a".into() }).resume("a", "S");
    assert_eq!(world.filed(), ["S Running 0", "S Abandoned 1"], "a return counts once it is proven");
    world.report("a", Report::Ready).wait(10).types("a", "two").turn("S", "two").types("a", "three").turn("S", "three");
    world.wait(100).exits("a", Exit::Code(0), Some(10));
    assert_eq!(world.filed()[2..], ["S Running 0 restored", "S Completed 2"]);
}

#[test]
fn a_switch_completes_one_conversation_and_starts_the_next() {
    let mut world = World::new();
    world.claude("c", "S").types("c", "one").turn("S", "one").types("c", "/clear").claims("c", "T", Activity::Idle);
    assert_eq!(world.wait(3000).filed(), ["S Running 0", "S Completed 1"], "a blank conversation is not filed");
    world.types("c", "two").turn("T", "two").wait(3000);
    assert_eq!(world.filed(), ["S Running 0", "S Completed 1", "T Running 0"]);
}

#[test]
fn a_pane_that_comes_back_in_another_conversation_is_no_restore() {
    let mut world = working();
    world.turn("T", "other").is_killed("a").resume("a", "T").wait(1000);
    assert_eq!(world.filed().last().unwrap(), "T Running 0");
}

#[test]
fn an_inference_is_filed_once_it_is_confirmed_and_never_if_it_is_withdrawn() {
    let inferred = || {
        let mut world = World::new();
        world.amplifier("a").edits("a").turn("S", "one").wait(40_000);
        assert_eq!((world.told("a").as_str(), world.filed().len()), ("S by enter, began, 1 completed", 0));
        world
    };
    assert_eq!(inferred().types("a", "two").turn("S", "two").wait(3000).filed(), ["S Running 0"]);
    assert_eq!(inferred().turn("S", "a stranger's").wait(3000).filed(), [""; 0]);
    assert_eq!(inferred().exits("a", Exit::Code(0), Some(10)).filed(), ["S Completed 1"]);
}

#[test]
fn a_pane_that_dies_unidentified_leaves_a_stub_which_binding_replaces() {
    let mut world = World::new();
    world.amplifier("untouched").is_killed("untouched").amplifier("a").types("a", "one").is_killed("a");
    world.command(Command::Bind { pane: "a".into(), session: "S".into() }).wait(1000);
    assert_eq!(world.filed(), ["synthetic-a-901 Abandoned 0 synthetic", "S Abandoned 0 replacing"]);
    assert_eq!(world.stints()[1].replaces.as_deref(), Some("synthetic-a-901"));
    assert_eq!(world.command(Command::Bind { pane: "a".into(), session: "T".into() }).filed().len(), 2);
}

#[test]
fn a_pane_that_dies_unidentified_twice_leaves_two_stubs() {
    let mut world = World::new();
    world.amplifier("a").types("a", "one").is_killed("a").amplifier("a").types("a", "two").is_killed("a");
    assert_eq!(world.filed(), ["synthetic-a-900 Abandoned 0 synthetic", "synthetic-a-901 Abandoned 0 synthetic"]);
}

#[test]
fn a_power_cut_ends_a_stretch_at_the_last_moment_on_record() {
    let until = |world: &World| world.stints().last().unwrap().until.unwrap();
    let lose = |world: &mut World| {
        world.feed(Input::HolderLost { pane: "a".into(), holder: world.view("a").holder });
        world.wait(10);
    };
    let mut world = working();
    let last_moment = world.engine.now();
    lose(world.kill_daemon().wait(600_000).start_daemon());
    assert_eq!(until(&world), last_moment);

    let mut world = working();
    assert!(until(world.kill_daemon().wait(600_000).start_daemon().is_killed("a")) > START + 600_000);
    let mut world = working();
    lose(world.wait(600_000));
    assert!(until(&world) > START + 600_000);
}

fn stint(id: &str, since: i64, until: i64, replaces: Option<&str>) -> Stint {
    Stint {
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
fn a_record_sums_up_its_stretches_and_takes_each_filing_once() {
    let first = Record::after(None, stint("S", 100, 130, None), (START, 1)).pop();
    let sum = Record::after(first.clone(), stint("S", 200, 250, None), (START, 2)).remove(0);
    assert_eq!((sum.started_at, sum.completed_at), (Time(100), Some(Time(250))));
    assert_eq!((sum.duration_ms, sum.turns, sum.restores), (80, 4, 2));
    for repeated in [0, 1] {
        assert_eq!(Record::after(first.clone(), stint("S", 200, 250, None), (START, repeated)), []);
    }
}

#[test]
fn a_second_stub_of_one_conversation_is_merged() {
    let brief = |records: &[Record]| {
        records.iter().map(|it| format!("{} {:?} {:?}", it.session_id, it.status, it.supersedes)).collect::<Vec<_>>()
    };
    let mut first = Record::after(None, stint("S", 0, 1, Some("x")), (START, 1));
    assert_eq!(brief(&first), [r#"S Abandoned Some("x")"#]);
    let second = Record::after(first.pop(), stint("S", 2, 3, Some("y")), (START, 2));
    assert_eq!(brief(&second), ["y Merged None", r#"S Abandoned Some("x")"#]);
}
