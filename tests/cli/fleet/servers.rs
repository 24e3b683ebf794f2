//! One nats-server or a cluster of them, and a client that does what an operator or a stranger would.

use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Duration, Instant};

use async_nats::ConnectOptions;
use serde_json::{Value, json};

use crate::rig::{Rig, wait_for};

pub const TOKEN: &str = "a-dummy-token";
pub const WITH_TOKEN: &str = "authorization { token: a-dummy-token }";
pub const PORT: u16 = 14222;
const ROUTE_PORT: u16 = 16222;
/// An election takes up to 9 s, and on a busy machine may have to be repeated.
const ELECTION_TIMEOUT: Duration = Duration::from_secs(90);

/// A loopback address that no other test has, so that a server which starts again finds its port free.
pub fn own_address() -> String {
    static NEXT: AtomicU8 = AtomicU8::new(1);
    let [.., high, low] = std::process::id().to_be_bytes();
    format!("127.{}.{low}.{}", high.max(1), NEXT.fetch_add(1, Ordering::Relaxed))
}

/// Like `rig::until`, with the time that a cluster needs.
#[track_caller]
pub fn until_elected(mut find_problem: impl FnMut() -> Option<String>) {
    let start = Instant::now();
    while let Some(problem) = find_problem() {
        assert!(start.elapsed() < ELECTION_TIMEOUT, "{problem}");
        std::thread::sleep(Duration::from_millis(200));
    }
}

pub struct Servers {
    pub rig: Rig,
    pub hosts: Vec<String>,
    processes: Vec<Option<Child>>,
    /// Lines of each server's configuration. A change holds from the next start.
    pub settings: String,
    pub max_store: &'static str,
}

impl Servers {
    pub fn single() -> Self {
        Self::start(1, WITH_TOKEN, "4GB")
    }

    pub fn cluster() -> Self {
        Self::start(3, WITH_TOKEN, "4GB")
    }

    pub fn start(count: usize, settings: &str, max_store: &'static str) -> Self {
        let mut servers = Self {
            rig: Rig::new().with("PATH", "/usr/local/bin:/usr/bin:/usr/sbin"),
            hosts: (0..count).map(|_| own_address()).collect(),
            processes: (0..count).map(|_| None).collect(),
            settings: settings.into(),
            max_store,
        };
        (0..count).for_each(|node| servers.start_node(node));
        if count > 1 {
            // The servers elect a leader at once only if they find one another, and a stream needs all three.
            let config = json!({"name": "ready", "num_replicas": count, "storage": "memory"});
            servers.api("STREAM.CREATE.ready", config);
        }
        servers
    }

    pub fn start_node(&mut self, node: usize) {
        let host = &self.hosts[node];
        let store = self.rig.home.join(format!("store-{node}"));
        let mut settings = format!(
            "server_name: n{node}\nlisten: \"{host}:{PORT}\"\n{}\njetstream {{ store_dir: \"{store}\", max_file_store: {} }}\n",
            self.settings, self.max_store
        );
        if self.hosts.len() > 1 {
            let routes: Vec<_> = self.hosts.iter().map(|host| format!("nats://{host}:{ROUTE_PORT}")).collect();
            // A machine behind a proxy must not learn of a way around it.
            settings += &format!(
                "cluster {{ name: c, listen: \"{host}:{ROUTE_PORT}\", no_advertise: true, routes: {routes:?} }}\n"
            );
        }
        let settings = self.rig.write(format!("n{node}.conf"), settings);
        let mut command = self.rig.external("nats-server");
        command.args(["-c", settings.as_str()]).stderr(Stdio::null());
        self.processes[node] = Some(command.spawn().expect("nats-server is installed"));
        wait_for("the server to listen", || TcpStream::connect((host.as_str(), PORT)).is_ok());
    }

    pub fn kill_node(&mut self, node: usize) {
        let mut process = self.processes[node].take().expect("the server runs");
        process.kill().unwrap();
        process.wait().unwrap();
    }

    pub fn urls(&self) -> String {
        self.hosts.iter().map(|host| format!("nats://{host}:{PORT}")).collect::<Vec<_>>().join(",")
    }

    pub fn with_client<T>(&self, work: impl AsyncFnOnce(async_nats::Client) -> T) -> T {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let urls = self.urls();
            let options = ConnectOptions::with_token(TOKEN.into()).custom_inbox_prefix("paneward.inbox.stranger");
            let options = options.retry_on_initial_connect().request_timeout(Some(Duration::from_secs(3)));
            work(options.connect(urls.split(',').collect::<Vec<_>>()).await.unwrap()).await
        })
    }

    /// The answer, or null if none comes.
    pub fn request(&self, subject: &str, payload: impl Into<Vec<u8>>) -> Value {
        let answer = self.with_client(async |client| client.request(subject.to_owned(), payload.into().into()).await);
        answer.map_or(Value::Null, |answer| serde_json::from_slice(&answer.payload).unwrap())
    }

    /// Makes a call of JetStream's until it succeeds.
    #[track_caller]
    pub fn api(&self, call: &str, request: Value) -> Value {
        self.until_taken(&format!("$JS.API.{call}"), request.to_string().as_bytes())
    }

    /// Sends a request until its answer is no error.
    #[track_caller]
    pub fn until_taken(&self, subject: &str, payload: &[u8]) -> Value {
        let mut answer = Value::Null;
        until_elected(|| {
            answer = self.request(subject, payload);
            (answer.is_null() || answer.get("error").is_some()).then(|| format!("{subject}: {answer}"))
        });
        answer
    }

    pub fn stream(&self) -> Value {
        self.api("STREAM.INFO.paneward", json!({}))
    }

    /// Changes settings of the stream of decisions.
    pub fn configure_stream(&self, changes: Value) {
        let mut config = self.stream()["config"].take();
        config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.api("STREAM.UPDATE.paneward", config);
    }

    pub fn leader(&self) -> usize {
        let mut leader = None;
        until_elected(|| {
            leader = self.stream()["cluster"]["leader"].as_str().and_then(|name| name.strip_prefix('n')?.parse().ok());
            leader.is_none().then(|| "the stream has no leader".into())
        });
        leader.unwrap()
    }

    pub fn files_containing(&self, text: &str) -> String {
        let found = crate::rig::output(self.rig.external("grep").args(["-rls", text, self.rig.home.as_str()]));
        String::from_utf8(found.stdout).unwrap()
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        for mut process in self.processes.drain(..).flatten() {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}
