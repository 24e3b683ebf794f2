//! The engine's cost against the number of panes, and the journal's size after years of work.

use camino::Utf8Path;
use divan::Bencher;
use divan::counter::ItemsCount;
use paneward_engine::{
    Activity, AgentKind, Batch, Claim, Cursor, Engine, Event, Fact, HostEvent, Input, Key, Messages, Occupancy,
    Outcome, Process, Prompt, Report, Secret, SessionId, Submit, SubmitKind, Time,
};
use paneward_replay::journal::{Journal, Limits};

const START: Time = Time(1_784_970_000_000);
const CWD: &str = "/home/user/api";
const EVENTS_PER_TURN: usize = 7;
const BYTES_PER_READ: u64 = 1000;
const TURNS_PER_DAY: u64 = 500;
const MILLISECONDS_PER_DAY: i64 = 86_400_000;

/// Makes the events of one pane. Every pane runs Claude Code in the same directory.
struct Pane {
    number: u64,
}

impl Pane {
    fn name(&self) -> String {
        format!("claude-{}", self.number)
    }

    fn process(&self) -> Process {
        Process { pid: self.number as u32, start: 1 }
    }

    fn session(&self) -> SessionId {
        format!("1326337c-f0fb-49ff-9ff6-{:012}", self.number).as_str().into()
    }

    /// A report from the pane's holder, which numbers its reports from 1.
    fn report(&self, report_number: u64, at: Time, report: Report) -> Input {
        let name = self.name();
        Input::Host(HostEvent {
            pane: name.as_str().into(),
            holder: name.as_str().into(),
            n: report_number,
            at,
            report,
        })
    }

    /// What the agent's own process says of itself.
    fn claim(&self, activity: Activity) -> Input {
        let claim = Claim {
            process: self.process(),
            session: Some(self.session()),
            others: Vec::new(),
            cwd: None,
            activity: Some(activity),
            version: None,
        };
        Input::Claimed { pane: self.name().as_str().into(), claim }
    }

    fn start(&self) -> [Event; 3] {
        let process = self.process();
        let started = Report::Started { pid: process.pid, cwd: CWD.into(), shows_keys: true };
        let agent = Occupancy {
            agent: AgentKind::Claude,
            process,
            cwd: CWD.into(),
            home: "/home/user/.claude".into(),
            session: None,
            fresh: true,
        };
        let inputs = [
            self.report(1, START, started),
            self.report(2, START, Report::Occupied(agent)),
            self.claim(Activity::Idle),
        ];
        inputs.map(|input| Event { at: START, input })
    }

    /// The events of one turn. A pane's turns are numbered from 0.
    fn turn(&self, turn: u64, at: Time) -> [Event; EVENTS_PER_TURN] {
        let digest = Some(Secret::default().digest_text(&turn.to_le_bytes()));
        // Each turn's records arrive in two reads of the log.
        let read = |half: u64, facts| {
            let from = (2 * turn + half) * BYTES_PER_READ;
            Input::Read(Batch {
                session: self.session(),
                attachment: START,
                from,
                cursor: Some(Cursor { offset: from + BYTES_PER_READ, inode: Some(self.number), mark: digest.clone() }),
                facts,
                born: Some(START),
                modified: at,
                live: true,
                saved: Some(at),
                malformed: 0,
            })
        };
        let counted = || Input::Counted {
            session: self.session(),
            messages: Some(Messages { loaded: turn, ..Messages::default() }),
        };
        let submit = Submit { kind: SubmitKind::Prompt, digest: digest.clone(), plain: true, switch: None };
        let inputs = [
            self.report(3 + turn, at, Report::Key(Key::Submit(submit))),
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

fn start_events(panes: u64) -> impl Iterator<Item = Event> {
    (0..panes).flat_map(|number| Pane { number }.start())
}

/// The events of `turns` turns in all, which the panes take in rotation.
fn turn_events(panes: u64, turns: u64, milliseconds_apart: i64) -> impl Iterator<Item = Event> {
    (0..turns).flat_map(move |index| {
        let pane = Pane { number: index % panes };
        pane.turn(index / panes, START + milliseconds_apart * (index as i64 + 1))
    })
}

/// Guards against measuring events that the engine ignores.
fn assert_turns_counted(engine: &Engine, turns: u64) {
    assert_eq!(engine.views().iter().map(|pane| pane.turns).sum::<u64>(), turns);
}

#[divan::bench(args = [10, 100, 1000], sample_count = 10)]
fn step(bencher: Bencher, panes: u64) {
    const TURNS: u64 = 10_000;
    let prepare = || {
        let mut engine = Engine::default();
        for event in start_events(panes) {
            engine.step(event);
        }
        let events: Vec<Event> = turn_events(panes, TURNS, 1000).collect();
        (engine, events)
    };
    let run = |(mut engine, events): (Engine, Vec<Event>)| {
        for event in events {
            engine.step(event);
        }
        assert_turns_counted(&engine, TURNS);
        // Returning the engine keeps its drop out of the measurement.
        engine
    };
    bencher.counter(ItemsCount::new(TURNS as usize * EVENTS_PER_TURN)).with_inputs(prepare).bench_values(run);
}

fn journal_bytes_after(days: u64) -> u64 {
    const PANES: u64 = 20;
    let directory = tempfile::tempdir().expect("a temporary directory");
    let path = Utf8Path::from_path(directory.path()).expect("a UTF-8 path");
    let mut opened = Journal::open(path, "bench", Limits::default()).expect("the journal opens");

    let turns = days * TURNS_PER_DAY;
    let events = start_events(PANES).chain(turn_events(PANES, turns, MILLISECONDS_PER_DAY / TURNS_PER_DAY as i64));
    for (index, event) in events.enumerate() {
        opened.journal.step(&mut opened.engine, event);
        if index % 500 == 0 {
            opened.journal.commit(&opened.engine);
        }
    }
    assert_turns_counted(&opened.engine, turns);

    let mut bytes = 0;
    for file in std::fs::read_dir(path).expect("the journal is listed") {
        bytes += file.expect("an entry").metadata().expect("its size").len();
    }
    bytes
}

fn main() {
    divan::main();
    for days in [36, 365, 3650] {
        let mib = journal_bytes_after(days) as f64 / f64::from(1 << 20);
        println!("the journal after {days} days of {TURNS_PER_DAY} turns in 20 panes: {mib:.1} MiB");
    }
}
