//! The engine's cost against the number of panes, and the journal's size after a year of work.

use camino::Utf8Path;
use divan::Bencher;
use divan::counter::ItemsCount;
use paneward_engine::{
    Activity, AgentKind, Batch, Claim, Cursor, Engine, Event, Fact, HostEvent, Input, Key, Messages, Occupancy,
    Outcome, Process, Prompt, Report, Secret, Submit, SubmitKind, Time,
};
use paneward_replay::journal::{Journal, Limits};

const START: Time = Time(1_784_970_000_000);
const EVENTS_PER_TURN: usize = 7;
const TURNS_PER_DAY: u64 = 500;

/// Claude Code in one folder.
struct Pane(u64);

impl Pane {
    fn process(&self) -> Process {
        Process { pid: self.0 as u32, start: 1 }
    }

    fn session(&self) -> paneward_engine::SessionId {
        format!("1326337c-f0fb-49ff-9ff6-{:012}", self.0).as_str().into()
    }

    fn report(&self, n: u64, at: Time, report: Report) -> Input {
        let name = format!("claude-{}", self.0);
        Input::Host(HostEvent { pane: name.as_str().into(), holder: name.as_str().into(), n, at, report })
    }

    fn claim(&self, activity: Activity) -> Input {
        let (process, session, activity) = (self.process(), Some(self.session()), Some(activity));
        let claim = Claim { process, session, others: Vec::new(), cwd: None, activity, version: None };
        Input::Claimed { pane: format!("claude-{}", self.0).as_str().into(), claim }
    }

    fn start(&self) -> [Event; 3] {
        let (process, cwd, home) = (self.process(), "/home/user/api", "/home/user/.claude".into());
        let started = Report::Started { pid: process.pid, cwd: cwd.into(), shows_keys: true };
        let agent = Occupancy { agent: AgentKind::Claude, process, cwd: cwd.into(), home, session: None, fresh: true };
        let inputs = [
            self.report(1, START, started),
            self.report(2, START, Report::Occupied(agent)),
            self.claim(Activity::Idle),
        ];
        inputs.map(|input| Event { at: START, input })
    }

    /// The pane's own turn of this number.
    fn turn(&self, number: u64, at: Time) -> [Event; EVENTS_PER_TURN] {
        let digest = Some(Secret::default().digest_text(&number.to_le_bytes()));
        let read = |part: u64, facts| {
            let from = (2 * number + part) * 1000;
            let cursor = Some(Cursor { offset: from + 1000, inode: Some(self.0), mark: digest.clone() });
            let (session, born, saved) = (self.session(), Some(START), Some(at));
            Input::Read(Batch {
                session,
                attachment: START,
                from,
                cursor,
                facts,
                born,
                modified: at,
                live: true,
                saved,
                malformed: 0,
            })
        };
        let counted = || Input::Counted {
            session: self.session(),
            messages: Some(Messages { loaded: number, ..Messages::default() }),
        };
        let submit = Submit { kind: SubmitKind::Prompt, digest: digest.clone(), plain: true, switch: None };
        let inputs = [
            self.report(3 + number, at, Report::Key(Key::Submit(submit))),
            self.claim(Activity::Working),
            read(0, vec![Fact::Start(Prompt { digest: digest.clone(), exact: true, automatic: false })]),
            counted(),
            read(1, vec![Fact::Answered, Fact::End(Outcome::Completed)]),
            counted(),
            self.claim(Activity::Idle),
        ];
        inputs.map(|input| Event { at, input })
    }
}

fn turns(panes: u64, turns: u64, gap: i64) -> impl Iterator<Item = Event> {
    (0..turns).flat_map(move |turn| Pane(turn % panes).turn(turn / panes, START + gap * (turn as i64 + 1)))
}

fn assert_counted(engine: &Engine, turns: u64) {
    assert_eq!(engine.views().iter().map(|pane| pane.turns).sum::<u64>(), turns);
}

#[divan::bench(args = [10, 100, 1000], sample_count = 10)]
fn step(bencher: Bencher, panes: u64) {
    const TURNS: u64 = 10_000;
    let prepare = || {
        let mut engine = Engine::default();
        (0..panes).flat_map(|pane| Pane(pane).start()).for_each(|event| drop(engine.step(event)));
        (engine, turns(panes, TURNS, 1000).collect::<Vec<_>>())
    };
    bencher.counter(ItemsCount::new(TURNS as usize * EVENTS_PER_TURN)).with_inputs(prepare).bench_values(
        |(mut engine, events)| {
            events.into_iter().for_each(|event| drop(engine.step(event)));
            assert_counted(&engine, TURNS);
            engine
        },
    );
}

fn journal_bytes_after(days: u64) -> u64 {
    let directory = tempfile::tempdir().expect("a directory");
    let path = Utf8Path::from_path(directory.path()).expect("UTF-8");
    let mut opened = Journal::open(path, "bench", Limits::default()).expect("a journal");
    let work = turns(20, days * TURNS_PER_DAY, 86_400_000 / TURNS_PER_DAY as i64);
    for (number, event) in (0..20).flat_map(|pane| Pane(pane).start()).chain(work).enumerate() {
        opened.journal.step(&mut opened.engine, event);
        if number % 500 == 0 {
            opened.journal.commit(&opened.engine);
        }
    }
    assert_counted(&opened.engine, days * TURNS_PER_DAY);
    std::fs::read_dir(path).expect("a listing").flatten().flat_map(|file| file.metadata()).map(|it| it.len()).sum()
}

fn main() {
    divan::main();
    for days in [36, 365, 3650] {
        let mib = journal_bytes_after(days) as f64 / f64::from(1 << 20);
        println!("the journal after {days} days of {TURNS_PER_DAY} turns in 20 panes: {mib:.1} MiB");
    }
}
