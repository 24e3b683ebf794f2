//! Commands with `--on`, and who may use them.

use std::process::{Child, Stdio};

use futures_util::StreamExt;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::machine::{CONTROL, await_link, await_listed, joined, link, prompts, try_join, with_agent};
use super::proxy::{Fault, Proxy};
use super::servers::{Servers, WITH_TOKEN};
use crate::rig::{Rig, WAIT_TIMEOUT, json_lines, read, signal, wait_for, wait_for_output, wait_for_value, words};

fn start(rig: &Rig, line: &str) -> Child {
    rig.command(&words(line)).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
#[ignore = "needs nats-server"]
fn each_command_works_on_another_machine_and_is_journaled_there() {
    let servers = Servers::single();
    let gpu = with_agent(&servers.urls(), "gpu", CONTROL);
    let laptop = joined(&servers.urls(), "laptop", &[]);

    let ended = laptop.json(&["send", "--on", "gpu", "api", "$(canary) 'one'", "--wait"]);
    assert_eq!((&ended["machine"], &ended["seq"]), (&json!("gpu"), &json!(2)));
    assert_eq!(ended["reply"], gpu.json(&words("reply api"))["reply"]);
    assert_eq!(laptop.json(&words("wait --on gpu api")), ended);
    assert_eq!(laptop.ok(&words("reply --on gpu api --seq 1")), "ok: first\n");
    assert_eq!(laptop.ok(&words("read --on gpu api --ansi")), gpu.ok(&words("read api --ansi")));
    laptop.run(&words("read --on gpu nobody")).assert_err(2, "Error: on gpu: ");
    laptop.run(&words("read --on nowhere api")).assert_err(2, "no machine is named nowhere");
    laptop.run(&words("send --on gpu api /clear")).assert_err(2, "--raw");

    gpu.write("command", "cat canary");
    assert_eq!(laptop.json_exiting(1, &words("send --on gpu api #permit --wait"))["stopped"], "blocked");
    let screen = laptop.json(&words("read --on gpu api"));
    assert!(screen["asks"].as_str().unwrap().contains("cat canary"));
    laptop.run(&words("answer --on gpu api no --id 0")).assert_err(1, "shows another dialog");
    laptop.ok(&["answer", "--on", "gpu", "api", "yes", "--id", screen["ask_id"].as_str().unwrap()]);
    assert_eq!(read(gpu.project.join("keys")), "1 cat canary\n");

    let actions = ["send", "wait", "reply", "read", "send", "read", "answer_no", "answer_yes"];
    assert_eq!(gpu.decided("remote.asked", "action"), actions);
    assert_eq!(gpu.decided("remote.asked", "by"), ["ann@laptop"; 8]);
    gpu.assert_journal_replays();
    let corpus = gpu.home.join("corpus");
    gpu.ok(&["record", "--anonymize", "--out", corpus.as_str()]);
    assert!(!read(corpus.join("events.jsonl")).contains("ann@"));

    await_link(&gpu, json!({"waiting": 0}));
    assert_ne!(servers.files_containing("ann@laptop"), "", "the store's files can be searched");
    assert_eq!(servers.files_containing("canary"), "");
    assert_eq!(laptop.state_files_containing("canary"), [""; 0]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_machine_that_may_only_be_watched_is_not_driven_by_any_request() {
    let servers = Servers::single();
    let ci = with_agent(&servers.urls(), "ci", &[]);
    let laptop = joined(&servers.urls(), "laptop", &[]);

    for line in ["send --on ci api no", "read --on ci api", "reply --on ci api", "answer --on ci api yes"] {
        laptop.run(&words(line)).assert_err(1, "ci may only be watched");
    }
    ci.detached("other", "amplifier");
    ci.run(&words("send other #fail --wait")).assert_err(1, "failed: ");
    laptop.run(&words("wait --on ci other")).assert_out(1, "other: turn 1 failed\n");
    let waited = laptop.run(&words("wait --on ci api other --json"));
    let texts: Vec<_> =
        json_lines(&waited.out).iter().map(|end| json!([end["seq"], end["reply"], end["error"]])).collect();
    assert_eq!((waited.code, texts), (1, vec![json!([1, null, null]); 2]));

    // The lease is asked for as if for a wait, and is then used for a prompt.
    let ask = |request: Value| servers.request("paneward.requests.ci.stranger", request.to_string());
    let lease = ask(json!({"v": 1, "request": "lease", "needs_control": false}))["lease"].take();
    let send = json!({"text": "no", "raw": false, "wait": false, "through_blocked": false, "settled": false});
    let job = json!({"pane": "api", "json": false, "action": {"send": send}});
    assert_eq!(ask(json!({"v": 1, "request": "run", "lease": lease, "user": "x", "job": job}))["reason"], "watch_only");
    assert_eq!(prompts(&ci), "first");
}

#[test]
#[ignore = "needs nats-server"]
fn control_ends_while_the_server_lets_anyone_in() {
    let mut servers = Servers::single();
    let gpu = with_agent(&servers.urls(), "gpu", CONTROL);
    let laptop = joined(&servers.urls(), "laptop", &[]);
    let mut restart_with = |settings: &str| {
        servers.kill_node(0);
        servers.settings = settings.into();
        servers.start_node(0);
        servers.urls()
    };

    let urls = restart_with("");
    await_link(&gpu, json!({"control": "server_is_open"}));
    laptop.run(&words("send --on gpu api no")).assert_err(1, "lets anyone in");
    assert_eq!(laptop.json(&words("wait --on gpu api"))["reply"], Value::Null);
    let new = Rig::new();
    try_join(&new, &urls, "new", CONTROL).assert_err(1, "lets anyone in");
    new.run(&words("fleet status")).assert_err(1, "in no fleet");

    // This server has users, and takes a client without credentials for one of them.
    restart_with(
        "authorization { users: [{user: ann, password: dummy}, {user: guest, password: x}] }\nno_auth_user: guest",
    );
    let creds = new.write("creds", "ann:dummy");
    let join = ["fleet", "join", &urls, "--name", "new", "--creds", creds.as_str(), "--allow-control"];
    new.run(&join).assert_err(1, "lets anyone in");

    restart_with(WITH_TOKEN);
    await_link(&gpu, json!({"control": "on"}));
    laptop.ok(&words("send --on gpu api yes --wait"));
    assert_eq!(prompts(&gpu), "first | yes");
}

#[test]
#[ignore = "needs nats-server"]
fn a_prompt_is_withdrawn_when_its_sender_times_out_or_is_interrupted() {
    let servers = Servers::single();
    let gpu = with_agent(&servers.urls(), "gpu", CONTROL);
    let laptop = joined(&servers.urls(), "laptop", &[]);
    laptop.ok(&words("send --on gpu api #hold"));

    assert_eq!(laptop.run(&words("send --on gpu api slow --timeout 1")).code, 3);
    laptop.run(&words("send --on gpu api instant --timeout 0")).assert_err(3, "nothing was typed");
    let asked = gpu.decided("remote.asked", "n").len();
    let sender = start(&laptop, "send --on gpu api interrupted");
    wait_for_value(asked + 1, || gpu.decided("remote.asked", "n").len());
    signal(sender.id().into(), Signal::INT);
    assert_eq!(wait_for_output(sender).status.code(), Some(130));

    gpu.end_held_turn();
    assert_eq!(prompts(&gpu), "first | #hold");
}

#[test]
#[ignore = "needs nats-server"]
fn a_wait_outlasts_the_server_and_the_other_machines_daemon() {
    let mut servers = Servers::single();
    let gpu = with_agent(&servers.urls(), "gpu", CONTROL);
    let proxy = Proxy::to(&servers);
    let laptop = joined(&proxy.urls, "laptop", &[]);
    gpu.detached("idle", "claude");
    gpu.ok(&words("send api #hold"));
    assert_eq!(laptop.ok(&words("wait --on gpu api idle --any")), "idle: idle, with no turn yet\n");
    assert_eq!(laptop.run(&words("wait --on gpu api --timeout 0")).code, 3);

    // Once the waiter polls, it has learnt which turn it waits for. It is away while that ends and the next begins.
    let bridge = link(&gpu)["pid"].take();
    proxy.set(Fault::CutAfter(r#""request":"poll""#, 1));
    let waiter = start(&laptop, "wait --on gpu api --json");
    wait_for("the wait to begin", || proxy.fault() == Fault::None);
    proxy.set(Fault::Cut);
    servers.kill_node(0);
    signal(gpu.daemon(), Signal::KILL);
    gpu.end_held_turn();
    gpu.ok(&["send", "api", "#hold again"]);
    servers.start_node(0);
    proxy.set(Fault::None);

    let ended = wait_for_output(waiter);
    assert!(ended.status.success(), "{ended:?}");
    let ended: Value = serde_json::from_slice(&ended.stdout).unwrap();
    assert_eq!((&ended["seq"], &ended["reply"]), (&json!(2), &json!("ok: #hold")));
    assert_ne!(link(&gpu)["pid"], bridge);
}

#[test]
#[ignore = "needs nats-server"]
fn a_prompt_wakes_a_parked_pane() {
    let servers = Servers::single();
    let gpu = with_agent(&servers.urls(), "gpu", CONTROL);
    let laptop = joined(&servers.urls(), "laptop", &[]);
    gpu.ok(&words("park api"));
    assert_eq!(laptop.ok(&words("send --on gpu api #recall --wait")), "history: first\n");
}

#[test]
#[ignore = "needs nats-server"]
fn a_screen_that_is_larger_than_a_message_arrives_whole_and_such_a_prompt_is_refused() {
    let servers = Servers::start(1, &format!("{WITH_TOKEN}\nmax_payload: 64KB"), "4GB");
    let gpu = joined(&servers.urls(), "gpu", CONTROL);
    let script =
        "seq -f '%05g 漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字' 9999; echo end; cat";
    gpu.ok(&["run", "-d", "--name", "long", "--", "sh", "-c", script]);
    wait_for("the output", || gpu.ok(&words("read long")).contains("end"));

    let screen = gpu.ok(&words("read --on gpu long --lines 10000"));
    assert!(screen.len() > 1 << 20);
    assert!(screen == gpu.ok(&words("read long --lines 10000")));
    gpu.run(&["send", "--on", "gpu", "long", &"x".repeat(70_000)]).assert_err(1, "nothing was typed; send less");
}

#[test]
#[ignore = "needs nats-server"]
fn a_machine_whose_name_was_taken_is_not_driven_in_its_successors_place() {
    let servers = Servers::single();
    let (old, stalled) = (with_agent(&servers.urls(), "gpu", CONTROL), joined(&servers.urls(), "stalled", &[]));
    let laptop = joined(&servers.urls(), "laptop", &[]);
    // The old machine's bridge stays connected, and has nothing to publish.
    let daemon = old.daemon();
    signal(daemon, Signal::STOP);
    signal(link(&stalled)["pid"].as_u64().unwrap(), Signal::STOP);
    await_listed(&laptop, "machines", json!({"name": "gpu", "online": false}));
    await_link(&stalled, json!({"connected": false}));

    let new = Rig::new();
    try_join(&new, &servers.urls(), "gpu", &["--replace", "--allow-control"]).assert_err(0, "Joined");
    new.detached("api", "claude");
    for prompt in ["a", "b", "c", "d"] {
        laptop.ok(&["send", "--on", "gpu", "api", prompt, "--wait"]);
    }
    signal(daemon, Signal::CONT);
    assert_eq!([prompts(&old), prompts(&new)], ["first", "a | b | c | d"]);
}

#[test]
#[ignore = "needs nats-server"]
fn no_second_lease_is_taken_for_a_prompt_or_for_a_wait_whose_turn_is_unknown() {
    let servers = Servers::single();
    let laptop = joined(&servers.urls(), "laptop", &[]);
    for (line, error) in [("send --on odd api once", "unconfirmed"), ("wait --on odd api", "cut off")] {
        // This machine gives a lease, and then says that it knows none.
        let asker = servers.with_client(async |client| {
            let mut requests = client.subscribe("paneward.requests.odd.*").await.unwrap();
            client.request("$JS.API.INFO", "".into()).await.unwrap();
            let asker = start(&laptop, line);
            for answer in [r#"{"v":1,"answer":"leased","lease":"a"}"#, r#"{"v":1,"answer":"unknown_lease"}"#] {
                let request = tokio::time::timeout(WAIT_TIMEOUT, requests.next()).await.unwrap().unwrap();
                client.publish(request.reply.unwrap(), answer.into()).await.unwrap();
            }
            client.request("$JS.API.INFO", "".into()).await.unwrap();
            asker
        });
        let ended = wait_for_output(asker);
        assert_eq!(ended.status.code(), Some(1), "{ended:?}");
        assert!(String::from_utf8_lossy(&ended.stderr).contains(error), "{ended:?}");
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_job_does_not_undo_stop_and_an_interrupted_sender_says_what_it_could_not_withdraw() {
    let mut servers = Servers::single();
    let gpu = with_agent(&servers.urls(), "gpu", CONTROL);
    let laptop = joined(&servers.urls(), "laptop", &[]);
    gpu.ok(&words("send api #hold"));
    let sender = start(&laptop, "send --on gpu api queued");
    wait_for("the job", || gpu.decided("remote.asked", "n").len() == 1);

    servers.kill_node(0);
    signal(sender.id().into(), Signal::INT);
    assert!(String::from_utf8(wait_for_output(sender).stderr).unwrap().contains("is not withdrawn"));

    // A bridge that is slow to end leaves its job the time to miss the daemon.
    signal(link(&gpu)["pid"].as_u64().unwrap(), Signal::STOP);
    gpu.ok(&["stop"]);
    std::thread::sleep(std::time::Duration::from_secs(2));
    gpu.run(&["stop"]).assert_err(0, "No daemon is running");
}
