//! A cluster of three under faults. No decision is lost or repeated without a gap that says so, no prompt is typed twice,
//! and the local pane takes its turns throughout.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use paneward_engine::Time;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::machine::{
    CONTROL, Follower, await_link, await_listed, joined, link, own_decisions, prompts, rename_back_and_forth, rows_of,
    take_turn, try_join, with_agent,
};
use super::proxy::{Fault, Proxy};
use super::servers::{PORT, Servers, TOKEN, WITH_TOKEN, until_elected};
use crate::rig::{BINARY, Rig, output, signal, succeed, wait_for, wait_for_output, wait_for_text, words};

fn gap(first: usize, last: Option<usize>, reason: &str) -> Value {
    json!({"kind": "gap", "first": first, "last": last, "reason": reason})
}

fn stored_messages(servers: &Servers) -> usize {
    servers.stream()["state"]["messages"].as_u64().unwrap() as usize
}

#[test]
#[ignore = "needs nats-server"]
fn the_death_of_the_leader_loses_and_repeats_nothing() {
    let mut servers = Servers::cluster();
    let gpu = with_agent(&servers.urls(), "gpu", CONTROL);
    let laptop = joined(&servers.urls(), "laptop", &[]);
    let follower = Follower::start(&laptop);
    assert_eq!(servers.stream()["config"]["num_replicas"], 3);

    let leader = servers.leader();
    thread::scope(|scope| {
        scope.spawn(|| rename_back_and_forth(&gpu, 300));
        wait_for("the burst to be under way", || follower.rows("gpu").len() > 40);
        servers.kill_node(leader);
    });
    take_turn(&gpu, "local");
    await_listed(&laptop, "panes", json!({"machine": "gpu", "online": true, "turns": 2}));
    assert_eq!(laptop.ok(&words("send --on gpu api remote --wait")), "ok: remote\n");
    follower.await_journal("gpu", &gpu);
    assert_ne!(servers.leader(), leader);

    // The bridge and the daemon die too, and the server comes back.
    signal(link(&gpu)["pid"].as_u64().unwrap(), Signal::KILL);
    rename_back_and_forth(&gpu, 20);
    signal(gpu.daemon(), Signal::KILL);
    servers.start_node(leader);
    assert_eq!(prompts(&gpu), "first | local | remote");
    follower.await_journal("gpu", &gpu);
    assert_eq!(rows_of("gpu", &laptop.ok(&words("events --fleet --json"))), own_decisions(&gpu));
}

#[test]
#[ignore = "needs nats-server"]
fn a_machine_that_is_cut_off_past_the_duplicate_window_is_read_once() {
    let servers = Servers::cluster();
    let proxy = Proxy::to(&servers);
    let gpu = with_agent(&proxy.urls, "gpu", &[]);
    let laptop = joined(&servers.urls(), "laptop", &[]);
    servers.configure_stream(json!({"duplicate_window": 500_000_000}));
    let follower = Follower::start(&laptop);
    follower.await_journal("gpu", &gpu);
    await_link(&gpu, json!({"waiting": 0}));

    // The server stores what the bridge does not learn of, so the bridge has to send that again.
    let before = stored_messages(&servers);
    proxy.set(Fault::AnswersAreLost);
    rename_back_and_forth(&gpu, 5);
    wait_for("the server to store a decision", || stored_messages(&servers) > before);
    proxy.set(Fault::Cut);
    take_turn(&gpu, "alone");
    assert!(await_link(&gpu, json!({"connected": false}))["waiting"].as_u64().unwrap() > 10);
    await_listed(
        &laptop,
        "panes",
        json!({"machine": "gpu", "state": "unknown", "last_known_state": "idle", "turns": 1}),
    );
    await_listed(&laptop, "machines", json!({"name": "gpu", "online": false}));
    laptop.run(&words("status --fleet")).assert_out(0, "unknown, was");
    assert_eq!(laptop.json_exiting(1, &words("wait --on gpu api"))["stopped"], "offline");

    proxy.set(Fault::None);
    follower.await_journal("gpu", &gpu);
    assert!(stored_messages(&servers) > own_decisions(&gpu).len(), "the stream has no repeat for the reader to drop");
    await_listed(&laptop, "panes", json!({"machine": "gpu", "state": "idle", "turns": 2}));
}

#[test]
#[ignore = "needs nats-server"]
fn what_retention_drops_while_a_follower_is_away_is_a_gap() {
    let servers = Servers::cluster();
    let proxy = Proxy::to(&servers);
    let gpu = with_agent(&servers.urls(), "gpu", &[]);
    let laptop = joined(&proxy.urls, "laptop", &[]);
    let follower = Follower::start(&laptop);
    follower.await_journal("gpu", &gpu);
    let seen = own_decisions(&gpu).len();

    proxy.set(Fault::Cut);
    servers.configure_stream(json!({"max_msgs": 10}));
    rename_back_and_forth(&gpu, 20);
    await_link(&gpu, json!({"waiting": 0}));
    proxy.set(Fault::None);
    let mut wanted = own_decisions(&gpu);
    let all = wanted.len();
    wanted.splice(seen..all - 10, [gap(seen + 1, Some(all - 10), "not_on_server")]);
    follower.await_rows("gpu", || wanted.clone());

    // No later decision shows this loss. Only the machine's summary does.
    proxy.set(Fault::Cut);
    rename_back_and_forth(&gpu, 1);
    await_link(&gpu, json!({"waiting": 0}));
    servers.api("STREAM.PURGE.paneward", json!({}));
    let report = || rows_of("gpu", &gpu.ok(&words("events --fleet --json")));
    until_elected(|| (report() != [gap(1, Some(all + 2), "not_on_server")]).then(|| format!("{:?}", report())));
    proxy.set(Fault::None);
    wanted.push(gap(all + 1, Some(all + 2), "not_on_server"));
    follower.await_rows("gpu", || wanted.clone());
}

/// paneward on a machine whose wall clock is a year ahead, and which has been up for a year longer.
fn a_year_ahead(rig: &Rig) -> Command {
    let mut command = rig.external("unshare");
    command
        .args(words("-UrT --boottime 31536000 --monotonic 31536000 faketime -m --exclude-monotonic -f +365d"))
        .arg(BINARY);
    command
}

#[test]
#[ignore = "needs nats-server, faketime and time namespaces"]
fn skewed_clocks_change_neither_order_nor_presence_nor_time_outs() {
    let servers = Servers::cluster();
    let gpu = Rig::new();
    let mut daemon = gpu.external("faketime");
    let mut daemon = daemon.args(words("-m --exclude-monotonic -f -365d")).args([BINARY, "daemon"]).spawn().unwrap();
    wait_for("the daemon", || gpu.state().join("daemon.sock").exists());
    try_join(&gpu, &servers.urls(), "gpu", CONTROL).assert_err(0, "Joined");
    gpu.detached("api", "claude");
    take_turn(&gpu, "first");
    let at: Time = own_decisions(&gpu)[0]["at"].as_str().unwrap().parse().unwrap();
    assert!(paneward_live::wall_time() - at > 364 * 86_400_000, "the daemon's clock is not skewed");

    let laptop = joined(&servers.urls(), "laptop", &[]);
    let follower = Follower::start_as(&laptop, a_year_ahead(&laptop));
    let run = |line| succeed(a_year_ahead(&laptop).args(words(line)));
    assert!(run("status --fleet").contains("on 2 machines, 2 online"));
    assert_eq!(run("send --on gpu api #hold --timeout 60"), "");
    let late = output(a_year_ahead(&laptop).args(words("send --on gpu api late --timeout 1")));
    assert_eq!(late.status.code(), Some(3), "{late:?}");
    gpu.end_held_turn();
    assert_eq!(prompts(&gpu), "first | #hold");
    follower.await_journal("gpu", &gpu);
    gpu.ok(&["stop"]);
    daemon.wait().unwrap();
}

#[test]
#[ignore = "needs nats-server"]
fn a_lost_journal_is_a_gap_and_a_lost_numbering_is_a_new_epoch() {
    let servers = Servers::cluster();
    let proxy = Proxy::to(&servers);
    let gpu = with_agent(&proxy.urls, "gpu", &[]);
    let laptop = joined(&servers.urls(), "laptop", &[]);
    let follower = Follower::start(&laptop);
    follower.await_journal("gpu", &gpu);
    let mut wanted = own_decisions(&gpu);
    let epoch = await_link(&gpu, json!({"waiting": 0}))["epoch"].take();

    // The counters outlive this journal, with four decisions that were never sent.
    proxy.set(Fault::Cut);
    rename_back_and_forth(&gpu, 2);
    gpu.ok(&["stop"]);
    gpu.delete_journal();
    take_turn(&gpu, "second");
    proxy.set(Fault::None);
    wanted.push(gap(wanted.len() + 1, Some(wanted.len() + 4), "not_in_journal"));
    follower.await_rows("gpu", || [wanted.clone(), own_decisions(&gpu)].concat());
    wanted.extend(own_decisions(&gpu));
    let sent = await_link(&gpu, json!({"waiting": 0, "epoch": epoch}))["sent"].as_u64().unwrap() as usize;

    // This time the numbers start again, and have passed the old ones before the bridge sees the server.
    proxy.set(Fault::Cut);
    gpu.ok(&["stop"]);
    gpu.delete_journal();
    std::fs::remove_file(gpu.state().join("journal.counters")).unwrap();
    take_turn(&gpu, "third");
    rename_back_and_forth(&gpu, sent);
    assert_eq!(own_decisions(&gpu)[0]["n"], 1);
    proxy.set(Fault::None);
    wanted.push(gap(sent + 1, None, "new_epoch"));
    follower.await_rows("gpu", || [wanted.clone(), own_decisions(&gpu)].concat());
    assert_ne!(await_link(&gpu, json!({"waiting": 0}))["epoch"], epoch);
}

#[test]
#[ignore = "needs nats-server"]
fn a_full_store_delays_decisions_and_loses_none() {
    let mut servers = Servers::start(3, WITH_TOKEN, "8MB");
    servers.api("STREAM.CREATE.filler", json!({"name": "filler", "num_replicas": 3}));
    let gpu = with_agent(&servers.urls(), "gpu", CONTROL);
    let laptop = joined(&servers.urls(), "laptop", &[]);
    let follower = Follower::start(&laptop);
    follower.await_journal("gpu", &gpu);

    // The stream is full first, and refuses what is new.
    servers.configure_stream(json!({"discard": "new", "max_msgs": stored_messages(&servers) + 5}));
    rename_back_and_forth(&gpu, 10);
    wait_for_text("maximum messages exceeded", || link(&gpu)["problem"].to_string());
    assert_eq!(laptop.ok(&words("send --on gpu api remote --wait")), "ok: remote\n");
    servers.configure_stream(json!({"max_msgs": -1}));
    follower.await_journal("gpu", &gpu);

    // Then the servers are.
    until_elected(|| {
        let answer = servers.request("filler", vec![b'x'; 1_000_000]);
        (!answer["error"]["description"].to_string().contains("resource")).then(|| answer.to_string())
    });
    until_elected(|| {
        rename_back_and_forth(&gpu, 2);
        let link = link(&gpu);
        (link["problem"].is_null() || link["waiting"] == 0).then(|| link.to_string())
    });
    take_turn(&gpu, "local");
    gpu.run(&words("fleet status")).assert_out(1, "Problem");

    // A server of a cluster turns JetStream off when it is full, until it starts again.
    servers.max_store = "4GB";
    (0..3).for_each(|node| servers.kill_node(node));
    (0..3).for_each(|node| servers.start_node(node));
    assert_eq!(prompts(&gpu), "first | remote | local");
    follower.await_journal("gpu", &gpu);
    await_link(&gpu, json!({"connected": true, "problem": null, "waiting": 0}));
}

/// The client library would not send such headers.
fn publish_with_raw_headers(servers: &Servers, subject: &str, headers: &[u8]) {
    let mut socket = TcpStream::connect((servers.hosts[0].as_str(), PORT)).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let connect = json!({"auth_token": TOKEN, "headers": true, "verbose": false});
    let length = headers.len();
    write!(socket, "CONNECT {connect}\r\nSUB ack 1\r\nHPUB {subject} ack {length} {}\r\n", length + 1).unwrap();
    socket.write_all(&[headers, b"x\r\n"].concat()).unwrap();
    assert!(BufReader::new(socket).lines().any(|line| line.unwrap().contains("\"seq\"")));
}

#[test]
#[ignore = "needs nats-server"]
fn garbage_is_skipped_and_counted() {
    let servers = Servers::cluster();
    let gpu = with_agent(&servers.urls(), "gpu", CONTROL);
    let laptop = joined(&servers.urls(), "laptop", &[]);
    let follower = Follower::start(&laptop);
    follower.await_journal("gpu", &gpu);

    let nested = "[".repeat(100_000);
    let garbage: [&[u8]; 6] =
        [b"\xff\xfe\x00", b"{}", br#"{"v":2}"#, br#"{"v":1,"decision":7}"#, nested.as_bytes(), &[b' '; 900_000]];
    for payload in garbage {
        for subject in ["paneward.decisions.gpu", "$KV.paneward.junk", "$KV.paneward.not.a.name"] {
            servers.until_taken(subject, payload);
        }
        assert_eq!(servers.request("paneward.requests.gpu.stranger", payload)["reason"], "unreadable");
    }
    servers.until_taken("$KV.paneward.gpu", b"garbage in the place of a summary");
    for subject in ["$KV.paneward.junk", "paneward.decisions.gpu"] {
        publish_with_raw_headers(&servers, subject, b"NATS/1.0 408 Request Timeout\r\n\r\n");
        publish_with_raw_headers(&servers, subject, b"NATS/1.0\r\n\xff: \xfe\r\n\r\n");
    }
    let hostile =
        json!({"n": 1, "at": "2026-07-25T09:00:00Z", "kind": "\u{1b}[2J", "pane": "\u{9b}x", "machine": "gpu"});
    let message = json!({"v": 1, "epoch": "e", "after": 0, "acked": 0, "decision": hostile});
    servers.until_taken("paneward.decisions.junk", message.to_string().as_bytes());

    // The next bridge finds garbage where it looks for its last decision.
    signal(link(&gpu)["pid"].as_u64().unwrap(), Signal::KILL);
    take_turn(&gpu, "local");
    assert_eq!(laptop.ok(&words("send --on gpu api remote --wait")), "ok: remote\n");
    follower.await_journal("gpu", &gpu);
    assert!(follower.notes().contains("is from a later paneward"), "{}", follower.notes());
    await_listed(&laptop, "machines", json!({"name": "gpu", "online": true}));
    await_listed(&laptop, "machines", json!({"name": "junk", "online": false, "unreadable": "malformed"}));

    let listed = laptop.run(&words("events --fleet"));
    listed.assert_out(0, r"\u{1b}[2J");
    listed.assert_err(0, "messages were skipped in all");
    assert!(!listed.out.contains(['\x1b', '\u{9b}']));
}

#[test]
#[ignore = "needs nats-server"]
fn a_prompt_is_typed_once_if_it_is_retried_and_never_if_it_is_late() {
    const RUN: &str = r#""request":"run""#;
    let servers = Servers::cluster();
    let proxy = Proxy::to(&servers);
    let gpu = with_agent(&servers.urls(), "gpu", CONTROL);
    let laptop = joined(&proxy.urls, "laptop", &[]);

    proxy.set(Fault::CutAfter(RUN, 3));
    assert_eq!(laptop.ok(&words("send --on gpu api retried --wait")), "ok: retried\n");
    assert!(proxy.fault() == Fault::None, "the prompt was not sent four times");

    // The request arrives after its sender has given up, and while its lease still holds.
    proxy.set(Fault::Hold(RUN));
    assert_eq!(laptop.json_exiting(1, &words("send --on gpu api late --timeout 1"))["stopped"], "unconfirmed");
    proxy.set(Fault::None);

    // A new bridge knows no lease of the old one's, and the sender takes no other.
    gpu.ok(&words("send api #hold"));
    let mut command = laptop.command(&words("send --on gpu api orphaned --json"));
    let sender = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    wait_for("the job", || gpu.decided("remote.asked", "action").len() == 2);
    signal(link(&gpu)["pid"].as_u64().unwrap(), Signal::KILL);
    assert!(String::from_utf8(wait_for_output(sender).stdout).unwrap().contains(r#""stopped":"unconfirmed""#));
    gpu.end_held_turn();
    assert_eq!(prompts(&gpu), "first | retried | #hold");
    assert_eq!(gpu.decided("remote.asked", "action"), ["send", "send"]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_server_that_has_lost_its_store_is_filled_again() {
    let mut servers = Servers::single();
    let gpu = with_agent(&servers.urls(), "gpu", &[]);
    let laptop = joined(&servers.urls(), "laptop", &[]);
    let follower = Follower::start(&laptop);
    follower.await_journal("gpu", &gpu);

    servers.kill_node(0);
    std::fs::remove_dir_all(servers.rig.home.join("store-0")).unwrap();
    take_turn(&gpu, "alone");
    laptop.run(&words("status --fleet")).assert_err(1, "cannot connect");
    servers.start_node(0);
    follower.await_journal("gpu", &gpu);
    assert_eq!(rows_of("gpu", &laptop.ok(&words("events --fleet --json"))), own_decisions(&gpu));

    // No decision and no new connection shows this loss to a bridge.
    servers.api("STREAM.DELETE.paneward", json!({}));
    until_elected(|| {
        (stored_messages(&servers) < own_decisions(&gpu).len()).then(|| "the stream is not filled".into())
    });
    follower.await_journal("gpu", &gpu);
}

#[test]
#[ignore = "needs nats-server"]
fn a_machine_that_joins_under_another_name_sends_its_journal_again() {
    let servers = Servers::single();
    let gpu = with_agent(&servers.urls(), "gpu", &[]);
    await_link(&gpu, json!({"waiting": 0}));
    servers.api("STREAM.PURGE.paneward", json!({}));
    gpu.ok(&words("fleet leave"));
    try_join(&gpu, &servers.urls(), "renamed", &[]).assert_err(0, "Joined");
    Follower::start(&gpu).await_journal("renamed", &gpu);
}

#[test]
#[ignore = "needs nats-server"]
fn a_follower_learns_of_a_gap_from_a_summary_that_comes_after_it_has_caught_up() {
    let servers = Servers::single();
    let laptop = joined(&servers.urls(), "laptop", &[]);
    let decision = |n: u64| json!({"n": n, "at": "2026-07-25T09:00:00.000Z", "kind": "turn.began"});
    let publish = |n: u64| {
        let message = json!({"v": 1, "epoch": "e", "after": n - 1, "acked": 0, "decision": decision(n)});
        servers.until_taken("paneward.decisions.gpu", message.to_string().as_bytes());
    };
    let follower = Follower::start(&laptop);
    publish(1);
    publish(3);
    follower.await_rows("gpu", || vec![decision(1)]);

    let summary =
        json!({"v": 1, "id": "a", "run": "b", "epoch": "e", "sent": 3, "control": false, "panes": [], "omitted": 0});
    servers.until_taken("$KV.paneward.gpu", summary.to_string().as_bytes());
    follower.await_rows("gpu", || vec![decision(1), gap(2, Some(2), "not_on_server"), decision(3)]);
}
