//! The record of each pane that is kept outside the journal.

use paneward_engine::{AgentKind, Command, Engine, Exit, Input, PaneRecord, Request};

use crate::outage::{amplifier_with_one_turn, claude_with_one_turn};
use crate::world::World;

impl World {
    fn records(&self) -> Vec<PaneRecord> {
        let record =
            |request: &Request| if let Request::Remember(record) = request { Some(*record.clone()) } else { None };
        self.requests.iter().filter_map(record).collect()
    }

    fn last_record(&self) -> PaneRecord {
        self.records().pop().unwrap()
    }

    /// A daemon starts from what is left of the journal, after every holder has died.
    fn starts_from(&mut self, engine: Engine, record: PaneRecord) -> &mut Self {
        self.kill_daemon().wait(60_000).engine = engine;
        self.start_daemon().loses_holders().feed(Input::RecordsDamaged);
        assert_eq!(self.engine.news_of(&record.holder, Some(record.clone()), || None).as_ref(), Some(&record));
        self.feed(Input::RecordFound(record));
        self.wait(10)
    }
}

#[test]
fn a_record_is_written_when_what_a_restore_needs_changes() {
    let mut world = amplifier_with_one_turn();
    let brief =
        |record: PaneRecord| (record.agent, record.untouched, record.session.map(|session| session.to_string()));
    let wanted = [
        (AgentKind::Shell, false, None),
        (AgentKind::Amplifier, true, None),
        (AgentKind::Amplifier, false, None),
        (AgentKind::Amplifier, false, Some("S".to_owned())),
    ];
    assert_eq!(world.asks("two").crashes("a").records().into_iter().map(brief).collect::<Vec<_>>(), wanted);
    let record = world.last_record();
    let restarted = &world.kill_daemon().start_daemon().engine;
    assert_eq!(restarted.news_of(&record.holder, Some(record.clone()), || None), None);
    assert_eq!(world.relaunch("a").shell("a", true).last_record().session, record.session, "it is not back yet");
}

#[test]
fn a_pane_that_the_journal_has_lost_comes_back_unproven() {
    let mut world = claude_with_one_turn();
    let record = world.last_record();
    assert_eq!(world.starts_from(Engine::default(), record).view("a").resumes, Some("S".into()));
    assert_eq!(world.restores("a").outcome(), "DamagedRecord");
    assert_eq!(world.crashes("a").restores("a").outcome(), "DamagedRecord");
    assert_eq!(world.binds("S").outcome(), "OK");
}

#[test]
fn a_record_corrects_a_journal_that_has_lost_its_end() {
    let mut world = World::new();
    let only_started = world.shell("a", true).engine.clone();
    let untouched = world.occupy("a", AgentKind::Amplifier, None, true).engine.clone();
    let first_run = world.asks("one").engine.clone();
    let record = world.last_record();
    let later_record = world.crashes("a").turn("T", "other").resume("a", "T").wait(100).last_record();

    for engine in [only_started, untouched] {
        assert_eq!(world.starts_from(engine, record.clone()).view("a").resumes, Some("S".into()));
    }
    let pane = world.starts_from(first_run, later_record.clone()).view("a");
    assert_eq!((pane.resumes, pane.holder), (Some("T".into()), later_record.holder));
}

#[test]
fn damage_leaves_a_running_pane_unproven_until_it_enters_another_conversation() {
    let mut world = claude_with_one_turn();
    world.kill_daemon().start_daemon().feed(Input::RecordsDamaged);
    assert_eq!(world.asks("two").outcome(), "DamagedRecord");
    assert_eq!(world.opens("a", &["T"]).wait(3000).outcome(), "OK");
    assert_eq!(world.claude("b", "U").verdict("b").name(), "OK");
}

#[test]
fn a_damaged_journal_closes_no_pane() {
    let mut world = claude_with_one_turn();
    world.kill_daemon().exits("a", Exit::Code(0), Some(10)).lag = 50;
    world.start_daemon().feed(Input::RecordsDamaged);
    assert_eq!(world.wait(1000).told("a"), "down");
}

#[test]
fn the_record_of_a_closed_pane_is_deleted_unless_the_journal_is_damaged() {
    let mut world = claude_with_one_turn();
    let record = world.last_record();
    world.crashes("a").command(Command::Close { pane: "a".into() }).kill_daemon().start_daemon().requests.clear();
    world.feed(Input::RecordFound(record.clone()));
    assert_eq!((world.engine.views(), &world.requests), (vec![], &vec![Request::Forget(record.holder.clone())]));
    assert_eq!(world.starts_from(world.engine.clone(), record).view("a").resumes, Some("S".into()));
}

#[test]
fn a_key_does_not_close_a_pane_whose_agent_only_its_record_tells_of() {
    let mut world = World::new();
    let only_started = world.shell("a", true).engine.clone();
    let record = world.occupy("a", AgentKind::Amplifier, None, true).asks("one").last_record();
    world.kill_daemon().engine = only_started;
    world.start_daemon().feed(Input::RecordsDamaged);
    world.feed(Input::RecordFound(record));
    world.wait(9000).types("a", "two").wait(100).exits("a", Exit::Code(0), Some(100));
    assert_eq!(world.view("a").resumes, Some("S".into()));
}
