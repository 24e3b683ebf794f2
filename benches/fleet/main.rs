//! The fleet's figures, each beside its baseline in the same run. It needs nats-server and Python.
//!
//! `cargo bench --bench fleet -- [WORD…]` runs the rows whose names contain a WORD, or all.

#![allow(clippy::unwrap_used)]

mod rig;

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use async_nats::jetstream::consumer::push::OrderedConfig;
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::{self, stream};
use futures_util::StreamExt;
use paneward_engine::{Event, Input, PaneState};
use paneward_fleet_engine::wire::{self, DecisionMessage, PaneSummary, Summary};
use paneward_fleet_engine::{MachineName, Token, subjects};
use paneward_replay::journal::{Journal, Limits};
use paneward_support::text::to_json;

use crate::rig::{Machine, Server, connect, runtime, wait_for};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const DECISIONS: u64 = 100_000;
const PANES: usize = 20;
/// Long enough for a command to have connected, and for every process to be asleep.
const SETTLE: Duration = Duration::from_millis(150);

fn report(what: &str, figure: f64, unit: &str) {
    println!("{what:<72} {figure:>9.2} {unit}");
}

fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

/// From the end of a turn in the agent's log until `wait` has exited.
fn time_wait(machine: &Machine, line: &str, log: &mut File) -> f64 {
    log.write_all(b"{\"event\":\"prompt:submit\"}\n").unwrap();
    let mut waiter = machine.command(line).stdout(Stdio::null()).spawn().unwrap();
    sleep(SETTLE);
    assert!(waiter.try_wait().unwrap().is_none(), "{line} has not waited");
    let start = Instant::now();
    log.write_all(b"{\"event\":\"orchestrator:complete\",\"status\":\"success\"}\n").unwrap();
    assert!(waiter.wait().unwrap().success());
    milliseconds_since(start)
}

fn turn_end() {
    let server = Server::start();
    let (gpu, laptop) = (Machine::join(&server, "gpu"), Machine::join(&server, "laptop"));
    gpu.start_agent("api");
    let session = gpu.json("status")["panes"][0]["session"].as_str().unwrap().to_owned();
    let project = gpu.home.join(".amplifier/projects").join(gpu.home.as_str().replace('/', "-"));
    let mut log =
        File::options().append(true).open(project.join("sessions").join(session).join("events.jsonl")).unwrap();

    let runtime = runtime();
    let (publisher, mut deliveries) = runtime.block_on(async {
        let reader = connect(&server.url).await;
        let stream = reader.create_stream("bare").await.unwrap();
        let config = OrderedConfig { deliver_subject: "delivered".into(), ..OrderedConfig::default() };
        (connect(&server.url).await, stream.create_consumer(config).await.unwrap().messages().await.unwrap())
    });

    let (mut local, mut remote, mut bare) = (Vec::new(), Vec::new(), Vec::new());
    for round in 0..75 {
        local.push(time_wait(&gpu, &format!("wait api --after {}", 2 * round + 1), &mut log));
        remote.push(time_wait(&laptop, &format!("wait --on gpu api --after {}", 2 * round + 2), &mut log));
        bare.push(runtime.block_on(async {
            tokio::time::sleep(SETTLE).await;
            let start = Instant::now();
            let _acknowledgement = publisher.publish("bare", vec![b'x'; 180].into()).await.unwrap();
            deliveries.next().await.unwrap().unwrap();
            milliseconds_since(start)
        }));
    }
    let [local, remote, bare] = [local, remote, bare].map(median);
    report("a turn's end to a remote wait", remote, "ms");
    report("  to a local wait", local, "ms");
    report("  a bare publish and delivery", bare, "ms");
    report("  the first, over the sum of the others", remote / (local + bare), "×");
    runtime.block_on(async { drop((deliveries, publisher)) });
}

fn simulated_summary() -> String {
    let pane = |number| PaneSummary {
        name: format!("pane-{number}"),
        agent: "claude".into(),
        project: "billing".into(),
        state: PaneState::Busy,
        running: true,
        parked: false,
        session: Some("1326337c-f0fb-49ff-9ff6-06722c5e0bab".into()),
        evidence: Some("process".into()),
        turns: 12,
        unread: false,
        last_outcome: None,
        background: Some(false),
        signal_lost: None,
        has_conflict: false,
    };
    let token: Token = "0123456789abcdef0123456789abcdef".parse().unwrap();
    let (id, run, epoch) = (token.clone(), token.clone(), Some(token));
    wire::encode(&Summary {
        id,
        run,
        epoch,
        sent: 0,
        sent_at: None,
        control: false,
        panes: (0..PANES).map(pane).collect(),
        omitted: 0,
    })
}

/// The time of `status --fleet --json`, while each simulated machine sends its heartbeat every 5 s.
fn time_status(machines: u32) -> f64 {
    let server = Server::start();
    let laptop = Machine::join(&server, "laptop");
    let is_done = AtomicBool::new(false);
    let send_heartbeats = async || {
        let (publisher, summary) = (connect(&server.url).await, simulated_summary());
        let mut ticks = tokio::time::interval(Duration::from_secs(5) / machines);
        for number in (0..machines).cycle().take_while(|_| !is_done.load(Ordering::Relaxed)) {
            ticks.tick().await;
            let subject = subjects::summary(&format!("m{number}").parse().unwrap());
            publisher.publish(subject, summary.clone().into()).await.unwrap().await.unwrap();
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| runtime().block_on(send_heartbeats()));
        sleep(Duration::from_secs(7));
        let (mut times, mut online) = (Vec::new(), Vec::new());
        for _ in 0..31 {
            let start = Instant::now();
            let printed = laptop.run("status --fleet --json");
            times.push(milliseconds_since(start));
            online.push(memchr::memmem::find_iter(&printed, br#""state":"busy""#).count());
        }
        is_done.store(true, Ordering::Relaxed);
        assert_eq!(online, [machines as usize * PANES; 31], "a listing lacks panes");
        median(times)
    })
}

fn status() {
    let (few, many) = (time_status(100), time_status(1000));
    report("status --fleet, 1,000 machines of 20 panes", many, "ms");
    report("  100 machines", few, "ms");
    report("  the first over the second", many / few, "×");
}

/// Returns the decisions as JSON. No daemon may be running.
fn fill_journal(machine: &Machine) -> Vec<String> {
    let mut opened = Journal::open(&machine.state().join("journal"), "bench", Limits::default()).unwrap();
    let mut decisions = Vec::new();
    for number in 0..DECISIONS {
        let input = Input::Warning(format!("a decision as long as most, {number}"));
        let event = Event { at: opened.engine.now() + 1, input };
        decisions.extend(opened.journal.step(&mut opened.engine, event).decisions.iter().map(to_json));
        if number % 1000 == 999 {
            opened.journal.commit(&opened.engine);
        }
    }
    assert_eq!(opened.engine.decided(), DECISIONS);
    decisions
}

async fn empty_stream(admin: &jetstream::Context) -> stream::Stream {
    let config = admin.get_stream(subjects::STREAM).await.unwrap().cached_info().config.clone();
    admin.delete_stream(subjects::STREAM).await.unwrap();
    admin.create_stream(config).await.unwrap()
}

/// From the start of a bridge until the server has the whole journal.
async fn time_bridge(machine: &Machine, admin: &jetstream::Context) -> f64 {
    let mut stream = empty_stream(admin).await;
    let mut daemon = UnixStream::connect(machine.state().join("daemon.sock")).unwrap();
    let start = Instant::now();
    daemon.write_all(b"{\"v\":1,\"call\":\"restart_bridge\"}\n").unwrap();
    BufReader::new(daemon).read_line(&mut String::new()).unwrap();
    while stream.info().await.unwrap().state.messages < DECISIONS {
        assert!(start.elapsed() < Duration::from_secs(120), "the bridge does not catch up");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    milliseconds_since(start)
}

/// The same messages from memory, each with its id and its acknowledgement.
async fn time_bare_publisher(admin: &jetstream::Context, decisions: &[String], window: usize) -> f64 {
    let (name, epoch): (MachineName, Token) = ("gpu".parse().unwrap(), "a".repeat(32).parse().unwrap());
    let mut messages = Vec::new();
    for (before, decision) in (0..).zip(decisions) {
        let message = PublishMessage::build().payload(DecisionMessage::encode(&epoch, before, before, decision).into());
        messages.push(message.message_id(subjects::message_id(&name, &epoch, before + 1)));
    }
    let subject = async_nats::Subject::from(subjects::decisions(&name));
    empty_stream(admin).await;

    let start = Instant::now();
    let mut unacknowledged = VecDeque::new();
    for message in messages {
        unacknowledged.push_back(admin.send_publish(subject.clone(), message).await.unwrap());
        if unacknowledged.len() == window {
            unacknowledged.pop_front().unwrap().await.unwrap();
        }
    }
    for acknowledgement in unacknowledged {
        acknowledgement.await.unwrap();
    }
    milliseconds_since(start)
}

fn catch_up() {
    let server = Server::start();
    let gpu = Machine::join(&server, "gpu");
    gpu.run("stop");
    let decisions = fill_journal(&gpu);
    wait_for("the first catching up", || gpu.json("fleet status")["sent"] == DECISIONS);

    let (mut ours, mut bare) = (Vec::new(), Vec::new());
    runtime().block_on(async {
        let admin = connect(&server.url).await;
        for _ in 0..5 {
            let narrow = time_bare_publisher(&admin, &decisions, wire::WINDOW).await;
            bare.push(narrow.min(time_bare_publisher(&admin, &decisions, 4096).await));
            ours.push(time_bridge(&gpu, &admin).await);
        }
    });
    let (ours, bare) = (median(ours), median(bare));
    report("catching up 100,000 decisions", ours, "ms");
    report("  a bare publisher, with the better of two windows", bare, "ms");
    report("  the first over the second", ours / bare, "×");
    report_memory("  the bridge's memory, idle after that", &gpu);

    let start = Instant::now();
    assert_eq!(gpu.run("events --fleet --json").iter().filter(|byte| **byte == b'\n').count() as u64, DECISIONS);
    report("  events --fleet of them all", milliseconds_since(start), "ms");
}

fn report_memory(what: &str, machine: &Machine) {
    sleep(Duration::from_secs(15));
    let pid = machine.json("fleet status")["pid"].take();
    let memory = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    for field in ["Rss:", "Pss:"] {
        let kib = memory.lines().find_map(|line| line.strip_prefix(field)?.trim().strip_suffix(" kB")).unwrap();
        report(what, kib.parse::<f64>().unwrap() / 1024.0, &format!("MiB {}", field.trim_end_matches(':')));
    }
}

fn idle() {
    let server = Server::start();
    let gpu = Machine::join(&server, "gpu");
    (0..PANES).for_each(|number| gpu.start_agent(&format!("pane-{number}")));
    gpu.run("read --on gpu pane-0");
    report_memory("an idle bridge, with 20 panes", &gpu);
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let rows: [(&str, fn()); 4] = [("turn_end", turn_end), ("status", status), ("catch_up", catch_up), ("idle", idle)];
    for (name, row) in rows {
        if words.is_empty() || words.iter().any(|word| name.contains(word)) {
            row();
        }
    }
}
