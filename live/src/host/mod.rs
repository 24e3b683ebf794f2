//! Serving another PTY host. Each of its panes gets a thread that plays the holder.

mod messages;
mod pane;
mod program;
mod subscription;

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};

pub use messages::schema;
use messages::{Envelope, FromHost, ToHost, VERSION};
use pane::HostedPane;
use paneward_support::text::to_json;
use serde::Serialize;
use subscription::Subscription;

use crate::restore::{HostLaunch, Options, Restore};
use crate::{Error, StateDir};

const MAX_LINE_BYTES: u64 = 1 << 20;

/// Shared by all that writes to one host.
#[derive(Clone)]
struct Outbox(Arc<Mutex<dyn Write + Send>>);

impl Outbox {
    fn answer(&self, id: Option<serde_json::Value>, message: ToHost) -> io::Result<()> {
        let mut out = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        out.write_all((to_json(&Envelope { v: VERSION, id, message }) + "\n").as_bytes()).and_then(|()| out.flush())
    }

    fn send(&self, message: ToHost) -> io::Result<()> {
        self.answer(None, message)
    }
}

/// On the daemon's socket, whatever is not one of paneward's own calls is a host's.
pub(crate) fn is_hosts(line: &[u8]) -> bool {
    serde_json::from_slice::<crate::protocol::Envelope<serde::de::IgnoredAny>>(line).is_err()
}

pub(crate) fn refusal(problem: &str) -> impl Serialize {
    Envelope { v: VERSION, id: None, message: ToHost::Error { error: problem.into() } }
}

/// Until the host hangs up. Its panes are then down.
pub fn serve(state: &StateDir, mut input: impl BufRead, output: impl Write + Send + 'static) -> io::Result<()> {
    let mut session =
        Session { state, outbox: Outbox(Arc::new(Mutex::new(output))), panes: BTreeMap::new(), subscription: None };
    loop {
        let mut line = Vec::new();
        let (id, result) = match (&mut input).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64 {
            0 => return Ok(()),
            MAX_LINE_BYTES if !line.ends_with(b"\n") => {
                (None, input.skip_until(b'\n').map(|_| Err("a message is longer than 1 MiB".into()))?)
            }
            _ if line.trim_ascii().is_empty() => continue,
            _ => {
                let (id, message) = parse(&line);
                (id, message.and_then(|it| session.obey(it)))
            }
        };
        match result {
            Ok(None) => {}
            Ok(Some(answer)) => session.outbox.answer(id, answer)?,
            Err(error) => session.outbox.answer(id, ToHost::Error { error })?,
        }
    }
}

/// A message, with the id that its answer must carry.
pub(crate) fn parse(line: &[u8]) -> (Option<serde_json::Value>, Result<FromHost, String>) {
    let malformed = |error: serde_json::Error| format!("that is not a message of this protocol: {error}");
    match serde_json::from_slice::<Envelope<serde_json::Value>>(paneward_engine::json::without_bom(line)) {
        Ok(Envelope { v: VERSION, id, message }) => (id, serde_json::from_value(message).map_err(malformed)),
        Ok(Envelope { v, id, .. }) => (id, Err(format!("this paneward speaks version {VERSION}, not {v}"))),
        Err(error) => (None, Err(malformed(error))),
    }
}

struct Session<'a> {
    state: &'a StateDir,
    outbox: Outbox,
    panes: BTreeMap<String, HostedPane>,

    subscription: Option<Subscription>,
}

impl Session<'_> {
    fn obey(&mut self, message: FromHost) -> Result<Option<ToHost>, String> {
        let unknown = |pane: &str| format!("this host has started no pane named {pane}");
        let done = match message {
            FromHost::Started { pane, pid, shows_keys, agent } => {
                let hosted = HostedPane::start(self.state, &pane, pid, shows_keys, agent, self.outbox.clone());
                hosted.map(|hosted| drop(self.panes.insert(pane, hosted)))
            }
            FromHost::Input { ref pane, .. } | FromHost::Output { ref pane, .. } | FromHost::Focus { ref pane, .. } => {
                self.panes.get(pane).ok_or_else(|| unknown(pane))?.tell(message);
                return Ok(None);
            }
            FromHost::Exited { ref pane, .. } => {
                self.panes.remove(pane).ok_or_else(|| unknown(pane))?.tell(message);
                Ok(())
            }
            FromHost::Subscribe { .. } if self.subscription.as_ref().is_some_and(|it| !it.has_ended()) => {
                return Err("it has subscribed already".into());
            }
            FromHost::Subscribe { since } => self.subscribe(since),
            FromHost::Restore { panes } if panes.is_empty() => Ok(()),
            FromHost::Restore { panes } => self.restore(&panes),
        };
        done.map(|()| Some(ToHost::Ok)).map_err(|error| error.to_string())
    }

    fn subscribe(&mut self, since: u64) -> Result<(), Error> {
        self.subscription = Some(Subscription::start(self.state, since, self.outbox.clone())?);
        Ok(())
    }

    fn restore(&mut self, panes: &[String]) -> Result<(), Error> {
        let names = panes.iter().map(|pane| pane.as_str().into()).collect();
        // The host has the secrets, and the daemon has none.
        let options = Options { names, needs_secrets: false, is_for_host: true, ..Options::default() };
        let restore = Restore::plan(self.state, &options, &|_| {})?;
        restore.hand_over(&mut |pane, HostLaunch { argv, cwd, environment, names }| {
            let pane = pane.to_string();
            self.outbox
                .send(ToHost::Resume { pane, argv, cwd, environment, environment_names: names })
                .map_err(Error::io("reach the host"))
        })
    }
}
