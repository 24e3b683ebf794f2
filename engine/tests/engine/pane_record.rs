//! The record of each pane that is kept outside the journal.

use paneward_engine::{
    AgentKind, Command, Engine, Event, Exit, Input, Millis, PaneName, PaneRecord, Request, SHELL_OUTLIVES, Time,
};

use crate::world::{Launch, Steps, World, amplifier_with_one_turn, claude_with_one_turn};

impl World {
    /// Every record that the engine has asked to be written.
    fn records(&self) -> Vec<PaneRecord> {
        let mut records = Vec::new();
        for request in &self.requests {
            if let Request::Remember(record) = request {
                records.push(PaneRecord::clone(record));
            }
        }
        records
    }

    fn last_record(&self) -> PaneRecord {
        self.records().pop().unwrap()
    }

    /// A daemon starts from what is left of the journal, after every holder has died.
    fn starts_from(&mut self, engine: Engine, record: PaneRecord) -> &mut Self {
        self.kill_daemon().wait(60_000);
        self.engine = engine;
        self.start_daemon().loses_holders();
        self.feed(Input::RecordsDamaged);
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
    world.asks("two").crashes("a");
    assert_eq!(world.records().into_iter().map(brief).collect::<Vec<_>>(), wanted);
    let record = world.last_record();
    world.kill_daemon().start_daemon();
    assert_eq!(world.engine.news_of(&record.holder, Some(record.clone()), || None), None);
    world.begins_restore("a").opens_pane("a");
    assert_eq!(world.last_record().session, record.session, "it is not back yet");
}

#[test]
fn a_pane_that_the_journal_has_lost_comes_back_unproven() {
    let mut world = claude_with_one_turn();
    let record = world.last_record();
    world.starts_from(Engine::default(), record);
    assert_eq!(world.view("a").resumes, Some("S".into()));
    world.restores("a");
    assert_eq!(world.verdict_or_doubt(), "DamagedRecord");
    world.crashes("a").restores("a");
    assert_eq!(world.verdict_or_doubt(), "DamagedRecord");
    world.binds("S");
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn a_record_corrects_a_journal_that_has_lost_its_end() {
    let mut world = World::new();
    world.opens_pane("a");
    let only_started = world.engine.clone();
    world.launches("a", AgentKind::Amplifier, Launch::Fresh);
    let untouched = world.engine.clone();
    world.asks("one");
    let first_run = world.engine.clone();
    let record = world.last_record();
    world.crashes("a").turn("T", "other").resumes_amplifier("a", "T").wait(100);
    let later_record = world.last_record();

    for engine in [only_started, untouched] {
        world.starts_from(engine, record.clone());
        assert_eq!(world.view("a").resumes, Some("S".into()));
    }
    world.starts_from(first_run, later_record.clone());
    let pane = world.view("a");
    assert_eq!(pane.resumes, Some("T".into()));
    assert_eq!(pane.holder, later_record.holder);
}

#[test]
fn damage_leaves_a_running_pane_unproven_until_it_enters_another_session() {
    let mut world = claude_with_one_turn();
    world.kill_daemon().start_daemon();
    world.feed(Input::RecordsDamaged);
    world.asks("two");
    assert_eq!(world.verdict_or_doubt(), "DamagedRecord");
    world.has_open("a", &["T"]).wait(3000);
    assert_eq!(world.verdict_or_doubt(), "OK");
    world.starts_claude("b", "U");
    assert_eq!(world.verdict("b").name(), "OK");
}

#[test]
fn a_damaged_journal_closes_no_pane() {
    let mut world = claude_with_one_turn();
    world.kill_daemon().exits("a", Exit::Code(0), Some(10));
    world.lag = 50;
    world.start_daemon();
    world.feed(Input::RecordsDamaged);
    world.wait(1000);
    assert_eq!(world.summary("a"), "down");
}

#[test]
fn the_record_of_a_closed_pane_is_deleted_unless_the_journal_is_damaged() {
    let mut world = claude_with_one_turn();
    let record = world.last_record();
    world.crashes("a").command(Command::Close { pane: "a".into() }).kill_daemon().start_daemon();
    world.requests.clear();
    world.feed(Input::RecordFound(record.clone()));
    assert_eq!(world.engine.views(), []);
    assert_eq!(world.requests, [Request::Forget(record.holder.clone())]);
    world.starts_from(world.engine.clone(), record);
    assert_eq!(world.view("a").resumes, Some("S".into()));
}

#[test]
fn a_damaged_journal_does_not_delete_the_record_of_a_panes_latest_holder() {
    let mut world = amplifier_with_one_turn();
    let mut remains = world.engine.clone();
    world.crashes("a").turn("T", "other").resumes_amplifier("a", "T").wait(100);
    let latest = world.last_record();

    // Without the steps of the crash, the latest holder passes for an earlier one.
    let passed_over = PaneRecord { session: None, untouched: true, ..latest.clone() };
    remains.step(Event { at: world.now, input: Input::RecordFound(passed_over) });

    world.requests.clear();
    world.starts_from(remains, latest.clone());
    assert!(!world.requests.contains(&Request::Forget(latest.holder)));
    assert_eq!(world.view("a").resumes, Some("T".into()));
}

#[test]
fn a_key_does_not_close_a_pane_whose_agent_only_its_record_tells_of() {
    let mut world = World::new();
    world.opens_pane("a");
    let only_started = world.engine.clone();
    world.launches("a", AgentKind::Amplifier, Launch::Fresh).asks("one");
    let record = world.last_record();
    world.kill_daemon();
    world.engine = only_started;
    world.start_daemon();
    world.feed(Input::RecordsDamaged);
    world.feed(Input::RecordFound(record));
    world.wait(9000).types("a", "two").wait(100).exits("a", Exit::Code(0), Some(100));
    assert_eq!(world.view("a").resumes, Some("S".into()));
}

/// What the launch record of the same holder would say, had it launched Claude Code at this time.
fn claude_launch(of_shell: &PaneRecord, at: Time) -> PaneRecord {
    PaneRecord {
        pane: PaneName::default(),
        at,
        agent: AgentKind::Claude,
        home: Some("/home/user/.claude".into()),
        session: Some("S".into()),
        ..of_shell.clone()
    }
}

#[test]
fn a_holder_that_the_journal_lacks_is_known_by_its_pane_record_or_else_by_its_launch_record() {
    let stored = claude_with_one_turn().last_record();
    let launched = claude_launch(&stored, stored.at);
    let holder = &stored.holder;
    let engine = Engine::default();
    assert_eq!(engine.news_of(holder, Some(stored.clone()), || Some(launched.clone())).as_ref(), Some(&stored));
    assert_eq!(engine.news_of(holder, None, || Some(launched.clone())), Some(launched));
    assert_eq!(engine.news_of(holder, None, || None), None);
}

#[test]
fn a_launch_record_tells_of_an_agent_that_its_lost_holder_never_reported() {
    // The agent is launched this long after the record of its shell was written.
    let news = |launched_after: Millis, end_holder: Steps| {
        let mut world = World::new();
        world.opens_pane("a").wait(1000);
        let of_shell = world.last_record();
        let launched = claude_launch(&of_shell, of_shell.at + launched_after);
        end_holder(&mut world);
        world.engine.news_of(&of_shell.holder, Some(of_shell.clone()), || Some(launched))
    };
    let found = news(500, World::loses_power).unwrap();
    assert_eq!(found.pane.as_str(), "a");
    assert_eq!(found.agent, AgentKind::Claude);
    assert_eq!(found.session, Some("S".into()));

    assert_eq!(news(-SHELL_OUTLIVES, World::loses_power), None, "the shell's record shows that the agent had left");
    assert_eq!(news(500, |world| world.kill_daemon().start_daemon()), None, "the holder still runs");
    assert_eq!(news(500, |world| world.crashes("a").kill_daemon().start_daemon()), None, "it has reported all");
}

#[test]
fn after_damage_to_the_journal_a_launch_record_overrules_an_older_record_of_a_shell() {
    let agent_in_news = |launched_after: Millis, input_at_start: Input| {
        let mut world = World::new();
        world.opens_pane("a");
        let of_shell = world.last_record();
        let launched = claude_launch(&of_shell, of_shell.at + launched_after);
        world.kill_daemon().wait(60_000);
        world.engine = Engine::default();
        world.start_daemon();
        world.feed(input_at_start);
        let news = world.engine.news_of(&of_shell.holder, Some(of_shell.clone()), || Some(launched)).unwrap();
        assert_eq!(news.pane.as_str(), "a");
        news.agent
    };
    assert_eq!(agent_in_news(500, Input::RecordsDamaged), AgentKind::Claude);
    assert_eq!(agent_in_news(-SHELL_OUTLIVES, Input::RecordsDamaged), AgentKind::Shell);
    assert_eq!(agent_in_news(500, Input::Tick), AgentKind::Shell);
}

#[test]
fn a_damaged_journals_job_is_closed_only_once_its_record_shows_no_agent() {
    for (agent, is_closed) in [(AgentKind::Shell, true), (AgentKind::Claude, false)] {
        let mut world = World::new();
        let of_shell = world.opens_pane("a").last_record();
        world.kill_daemon().wait(1000).start_daemon().feed(Input::RecordsDamaged);
        world.exits("a", Exit::Code(0), None);
        assert!(!world.requests.contains(&Request::Forget(of_shell.holder.clone())));

        world.feed(Input::RecordFound(PaneRecord { agent, home: Some("/home/user/.claude".into()), ..of_shell }));
        assert_eq!(world.wait(1000).engine.views().is_empty(), is_closed);
    }
}
