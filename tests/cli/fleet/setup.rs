//! Serving, joining and leaving, with each kind of credentials.

use std::fs::{self, File};
use std::process::Child;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nkeys::KeyPair;
use serde_json::{Value, json};

use super::machine::{CONTROL, await_link, await_listed, joined, link, try_join, with_agent};
use super::servers::{PORT, Servers, own_address, until_elected};
use crate::rig::{Ran, Rig, golden_file, mode, project_file, read, succeed, wait_for_text, words};

/// `fleet serve`, which is stopped when this is dropped.
struct Served {
    process: Child,
    /// What it has printed, with `gpu` for the name.
    join: Vec<String>,
}

impl Served {
    fn start(rig: &Rig, options: &[&str]) -> Self {
        let log = rig.home.join("serve.log");
        let file = File::create(&log).unwrap();
        let mut command = rig.command(&[&["fleet", "serve"], options].concat());
        let process = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        wait_for_text("tunnel", || read(&log));
        let line = read(&log).lines().find_map(|line| Some(line.strip_prefix("  paneward ")?.to_owned())).unwrap();
        Self { process, join: line.replace("NAME", "gpu").split(' ').map(String::from).collect() }
    }

    fn join(&self, rig: &Rig, options: &[&str]) -> Ran {
        rig.run(&self.join.iter().map(String::as_str).chain(options.iter().copied()).collect::<Vec<_>>())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// The inodes of a process's TCP and UDP sockets.
fn network_sockets(pid: u64) -> Vec<String> {
    let tables: String = ["tcp", "tcp6", "udp", "udp6"]
        .map(|name| fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default())
        .concat();
    let targets =
        fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten().flat_map(|entry| fs::read_link(entry.path()));
    let inodes =
        targets.filter_map(|target| Some(target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.to_owned()));
    inodes.filter(|inode| tables.contains(&format!(" {inode} "))).collect()
}

#[test]
#[ignore = "needs nats-server"]
fn the_printed_command_joins_and_the_token_stays_private() {
    let (hub, gpu) = (Rig::new(), Rig::new());
    let listen = format!("{}:{PORT}", own_address());
    let served = Served::start(&hub, &["--listen", &listen]);
    served.join(&gpu, CONTROL).assert_err(0, "Joined as gpu");
    gpu.detached("api", "claude");
    hub.run(&["fleet", "serve", "--listen", &listen, "--new-token"]).assert_err(1, "cannot listen");

    let token = read(hub.state().join("fleet/server-token")).trim().to_owned();
    let holders = [hub.state_files_containing(&token), gpu.state_files_containing(&token)].concat();
    assert_eq!(holders.len(), 3, "{holders:?}");
    assert!(holders.iter().all(|path| mode(path.as_str().into()) == 0o600));
    assert!(!read(hub.home.join("serve.log")).contains(&token));
    assert!(!gpu.ok(&words("fleet status --json")).contains(&token));
    let bridge = link(&gpu)["pid"].as_u64().unwrap();
    for pid in [served.process.id().into(), bridge, gpu.daemon()] {
        assert!(!(read(format!("/proc/{pid}/cmdline")) + &read(format!("/proc/{pid}/environ"))).contains(&token));
    }
    assert!(!network_sockets(bridge).is_empty());
    assert_eq!([gpu.daemon(), gpu.holder("api")].map(network_sockets).concat(), [""; 0]);

    // A restart of either side keeps the machine in, and a new token puts it out.
    drop(served);
    gpu.crash();
    let served = Served::start(&hub, &["--listen", &listen]);
    await_link(&gpu, json!({"connected": true, "control": "on"}));
    drop(served);
    let served = Served::start(&hub, &["--listen", &listen, "--new-token"]);
    wait_for_text("authorization violation", || link(&gpu)["problem"].to_string());
    gpu.run(&words("status --fleet")).assert_err(1, "authorization violation");
    served.join(&gpu, &[]).assert_err(0, "Joined as gpu");
    assert_eq!(link(&gpu)["control"], "off");

    gpu.ok(&words("fleet leave"));
    assert_eq!(gpu.state_files_containing(read(hub.state().join("fleet/server-token")).trim()), [""; 0]);
}

#[test]
fn bad_arguments_are_refused_before_any_connection() {
    let rig = Rig::new();
    rig.run(&words("fleet serve --listen 0.0.0.0:4222")).assert_err(2, "--insecure");
    let refused = rig.run(&words("fleet join nats://ann:hunter2@127.0.0.1:1 --name a"));
    refused.assert_err(2, "the URL has credentials");
    assert!(!refused.err.contains("hunter2"));
    rig.run(&words("fleet join http://127.0.0.1:1 --name a")).assert_err(2, "no URL of a NATS server");
    rig.run(&words("fleet join nats://127.0.0.1:1 --name a.b")).assert_err(2, "letters, digits");
    rig.write("secret", "hunter2\nhunter3\n");
    for option in ["--token-file", "--creds"] {
        let refused = rig.run(&["fleet", "join", "nats://127.0.0.1:1", "--name", "a", option, "secret"]);
        refused.assert_err(2, "does not hold");
        assert!(!refused.err.contains("hunter"));
    }
    rig.run(&words("wait --on gpu api")).assert_err(1, "in no fleet");
    rig.run(&words("fleet leave")).assert_err(0, "in no fleet");
}

#[test]
fn a_machine_in_no_fleet_has_no_bridge() {
    let rig = Rig::new();
    let daemon = rig.daemon();
    let threads = fs::read_dir(format!("/proc/{daemon}/task")).unwrap().flatten();
    let children: String = threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
    assert_eq!(children, "");
    assert!(!rig.state().join("fleet").exists());
}

#[test]
fn the_stored_files_of_version_1_open() {
    let rig = Rig::new();
    rig.daemon();
    // No bridge runs, as the daemon is not told of these.
    let membership = rig.write(rig.state().join("fleet/membership.json"), golden_file("fleet-membership-1.json"));
    rig.write(rig.state().join("fleet/link.json"), golden_file("fleet-link-1.json"));
    let link = rig.json_exiting(1, &words("fleet status"));
    assert_eq!(json!([link["name"], link["sent"], link["connected"], link["pid"]]), json!(["gpu", 6, false, null]));

    rig.write(&membership, r#"{"version":2}"#);
    rig.run(&words("fleet status")).assert_err(1, "from a later paneward");
    rig.write(&membership, "{");
    rig.run(&words("fleet status")).assert_err(1, "is damaged");
    rig.run(&words("fleet leave")).assert_err(1, "this machine has left");
    assert!(!membership.exists());
}

#[test]
#[ignore = "needs nats-server and openssl"]
fn a_private_authority_is_trusted_only_when_it_is_named() {
    let (hub, gpu) = (Rig::new(), Rig::new());
    let host = own_address();
    let new_certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    let lines = [
        format!("{new_certificate} -subj /CN=authority -keyout ca.key -out ca.pem"),
        format!(
            "{new_certificate} -subj /CN=hub -keyout hub.key -out hub.pem -CA ca.pem -CAkey ca.key \
                 -addext subjectAltName=IP:{host} -addext basicConstraints=CA:FALSE"
        ),
    ];
    for line in lines {
        succeed(hub.external("openssl").args(line.split_whitespace()));
    }
    let listen = format!("{host}:{PORT}");
    let swapped = hub.run(&["fleet", "serve", "--listen", &listen, "--tls-cert", "hub.key", "--tls-key", "hub.pem"]);
    swapped.assert_err(1, "certificate");
    assert_eq!(swapped.out, "", "a server that does not start is not announced");
    let served = Served::start(&hub, &["--listen", &listen, "--tls-cert", "hub.pem", "--tls-key", "hub.key"]);
    served.join(&gpu, &[]).assert_err(1, "--ca");
    gpu.write("ca.pem", as_saved_on_windows(&read(hub.project.join("ca.pem"))));
    served.join(&gpu, &["--ca", "ca.pem", "--allow-control"]).assert_err(0, "Joined");
    gpu.detached("api", "claude");
    assert_eq!(gpu.ok(&words("send --on gpu api private --wait")), "ok: private\n");

    // The token is not shown to a server that has stopped offering TLS.
    drop(served);
    let _plain = Served::start(&hub, &["--listen", &listen]);
    gpu.run(&words("status --fleet")).assert_err(1, "cannot connect");
}

fn as_saved_on_windows(text: &str) -> String {
    format!("\u{feff}\r\n{}", text.trim_end().replace('\n', " \r\n\r\n"))
}

fn signed_jwt(issuer: &KeyPair, subject: &KeyPair, claims: Value) -> String {
    let header = json!({"typ": "JWT", "alg": "ed25519-nkey"});
    let body = json!({"iat": 1, "iss": issuer.public_key(), "sub": subject.public_key(), "nats": claims});
    let signed = [header, body].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

/// The settings of a server in operator mode, and the `.creds` file of its one user.
fn operator_and_creds() -> (String, String) {
    let [operator, system, account] = [KeyPair::new_operator(), KeyPair::new_account(), KeyPair::new_account()];
    let user = KeyPair::new_user();
    let limits = json!({"subs": -1, "data": -1, "payload": -1, "conn": -1, "disk_storage": -1, "mem_storage": -1});
    let operator_jwt = signed_jwt(&operator, &operator, json!({"type": "operator", "version": 2}));
    let system_jwt = signed_jwt(&operator, &system, json!({"type": "account", "version": 2}));
    let account_jwt = signed_jwt(&operator, &account, json!({"type": "account", "version": 2, "limits": limits}));
    let user_jwt =
        signed_jwt(&account, &user, json!({"type": "user", "version": 2, "subs": -1, "data": -1, "payload": -1}));
    let (system, account, seed) = (system.public_key(), account.public_key(), user.seed().unwrap());
    let settings = format!(
        "operator: \"{operator_jwt}\"\nsystem_account: {system}\nresolver: MEMORY\n\
         resolver_preload {{ {system}: \"{system_jwt}\", {account}: \"{account_jwt}\" }}"
    );
    let creds = format!(
        "-----BEGIN NATS USER JWT-----\n{user_jwt}\n------END NATS USER JWT------\n\n\
         -----BEGIN USER NKEY SEED-----\n{seed}\n------END USER NKEY SEED------\n"
    );
    (settings, creds)
}

#[test]
#[ignore = "needs nats-server"]
fn each_kind_of_credentials_joins_as_an_editor_has_saved_it() {
    let key = KeyPair::new_user();
    let (operator, creds) = operator_and_creds();
    let cases = [
        ("authorization { token: dummy }".to_owned(), "--token-file", "dummy".to_owned()),
        ("authorization { user: ann, password: \"a:b\" }".to_owned(), "--creds", "ann: a:b".to_owned()),
        (format!("authorization {{ users: [{{nkey: {}}}] }}", key.public_key()), "--creds", key.seed().unwrap()),
        (operator, "--creds", creds),
    ];
    for (settings, option, secret) in cases {
        let (servers, rig) = (Servers::start(1, &settings, "4GB"), Rig::new());
        rig.run(&["fleet", "join", &servers.urls(), "--name", "a"]).assert_err(1, "--token-file or --creds");
        rig.write("secret", as_saved_on_windows(&secret));
        rig.ok(&["fleet", "join", &servers.urls(), "--name", "a", option, "secret", "--allow-control"]);
        await_listed(&rig, "machines", json!({"name": "a", "online": true, "control": true}));
    }
}

#[test]
#[ignore = "needs nats-server"]
fn the_permissions_in_the_manual_hold_each_machine_to_its_role() {
    let manual = read(project_file("docs/fleet.md"));
    let block = manual.split("```").find(|block| block.starts_with("text\nauthorization")).unwrap();
    let servers = Servers::start(1, block.strip_prefix("text").unwrap(), "4GB");
    let join = |user: &str, name: &str| {
        let rig = Rig::new();
        rig.write("creds", format!("{user}:SECRET-OF-{}", user.to_uppercase()));
        let ran = rig.run(&["fleet", "join", &servers.urls(), "--name", name, "--creds", "creds", "--allow-control"]);
        (rig, ran.code)
    };
    let (laptop, gpu) = (join("laptop", "laptop"), join("gpu", "gpu"));
    assert_eq!((laptop.1, gpu.1), (0, 0));
    let (laptop, gpu) = (laptop.0, gpu.0);
    for rig in [&laptop, &gpu] {
        rig.detached("api", "claude");
    }
    assert_eq!(laptop.ok(&words("send --on gpu api allowed --wait")), "ok: allowed\n");
    wait_for_text("turn 1 completed", || gpu.ok(&words("events --fleet")));
    assert_ne!(gpu.run(&words("send --on laptop api forbidden --timeout 1")).code, 0);
    assert_eq!(laptop.decided("remote.asked", "by"), [""; 0]);
    assert_eq!(join("gpu", "another").1, 1);
}

#[test]
#[ignore = "needs nats-server"]
fn a_name_belongs_to_one_machine() {
    let servers = Servers::single();
    let urls = servers.urls();
    let gpu = with_agent(&urls, "gpu", &[]);
    let (laptop, second) = (joined(&urls, "laptop", &[]), Rig::new());
    try_join(&second, &urls, "gpu", &[]).assert_err(1, "another machine has the name gpu");
    try_join(&second, &urls, "gpu", &["--replace"]).assert_err(1, "it is online");
    try_join(&gpu, &urls, "other", &[]).assert_err(1, "has joined as gpu");

    // A machine that is made from an image of another has its identity too.
    let copy = Rig::new();
    copy.write(copy.state().join("fleet/membership.json"), read(gpu.state().join("fleet/membership.json")));
    succeed(copy.external("chmod").args(["700", copy.state().as_str()]));
    wait_for_text("a copy of this machine runs", || link(&copy)["problem"].to_string());
    copy.ok(&words("fleet leave"));
    await_listed(&laptop, "panes", json!({"machine": "gpu", "online": true, "turns": 1}));

    // A machine that leaves and joins again goes on in its epoch.
    let epoch = link(&gpu)["epoch"].take();
    gpu.ok(&words("fleet leave"));
    assert_eq!(laptop.json(&words("status --fleet"))["panes"], json!([]));
    try_join(&gpu, &urls, "gpu", &[]).assert_err(0, "Joined");
    await_link(&gpu, json!({"epoch": epoch, "waiting": 0}));

    let gone = joined(&urls, "gone", &[]);
    gone.crash();
    gpu.ok(&["stop"]);
    await_listed(&laptop, "machines", json!({"name": "gpu", "online": false}));
    try_join(&second, &urls, "gpu", &["--replace"]).assert_err(0, "Joined");
    wait_for_text("another machine has the name gpu", || link(&gpu)["problem"].to_string());

    // Garbage in the place of its summary does not give the name back to the machine that has lost it.
    servers.until_taken("$KV.paneward.gpu", b"garbage");
    await_listed(&laptop, "machines", json!({"name": "gpu", "online": true}));
    until_elected(|| Some(laptop.run(&words("fleet forget gone")).err).filter(|error| !error.is_empty()));
    laptop.run(&words("status --fleet")).assert_out(0, "0 panes on 2 machines");
}
