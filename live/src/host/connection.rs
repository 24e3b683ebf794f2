//! One host's connection: reading its messages, and answering each.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::os::unix::fs::MetadataExt;

use serde::Serialize;
use serde::de::IgnoredAny;

use super::messages::{Envelope, FromHost, ToHost, VERSION, parse};
use super::outbox::Outbox;
use super::pane::HostedPane;
use super::subscription::Subscription;
use crate::restore::{HostLaunch, Options, Restore};
use crate::{Error, PaneStatus, StateDir, client, panes, protocol};

const MAX_LINE_BYTES: u64 = 1 << 20;

/// Whether a line on the daemon's socket is a host's. Whatever is not one of paneward's own calls is taken to be.
pub(crate) fn is_hosts(line: &[u8]) -> bool {
    serde_json::from_slice::<protocol::Envelope<IgnoredAny>>(line).is_err()
}

/// An error in the host protocol, for a connection that the daemon will not serve.
pub(crate) fn refusal(problem: &str) -> impl Serialize {
    Envelope { v: VERSION, id: None, message: ToHost::Error { error: problem.into() } }
}

/// Serves a host until it hangs up. Its panes are then down.
pub fn serve(state: &StateDir, mut input: impl BufRead, output: impl Write + Send + 'static) -> io::Result<()> {
    let mut connection = Connection {
        state,
        outbox: Outbox::new(output),
        panes: BTreeMap::new(),
        claims: BTreeMap::new(),
        subscription: None,
    };
    loop {
        let mut line = Vec::new();
        let length = (&mut input).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
        if length == 0 {
            return Ok(());
        }
        if length as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            connection.outbox.send(ToHost::Error { error: "a message is longer than 1 MiB".into() })?;
            continue;
        }
        if line.trim_ascii().is_empty() {
            continue;
        }

        let (id, message) = parse(&line);
        match message.and_then(|message| connection.handle(message)) {
            Ok(None) => {}
            Ok(Some(answer)) => connection.outbox.answer(id, answer)?,
            Err(error) => connection.outbox.answer(id, ToHost::Error { error })?,
        }
    }
}

struct Connection<'a> {
    state: &'a StateDir,
    outbox: Outbox,
    /// By the names that the host has given them.
    panes: BTreeMap<String, HostedPane>,
    /// The claim on each pane that the host has started, which outlasts the pane's program.
    claims: BTreeMap<String, File>,
    subscription: Option<Subscription>,
}

impl Connection<'_> {
    /// Returns the answer if the message needs one, or else an error in words for the host.
    fn handle(&mut self, message: FromHost) -> Result<Option<ToHost>, String> {
        let unknown_pane = |pane: &str| format!("this host has started no pane named {pane}");
        match message {
            FromHost::Started { pane, pid, shows_keys, agent } => {
                let (hosted, claim) = HostedPane::start(self.state, &pane, pid, shows_keys, agent, self.outbox.clone())
                    .map_err(|error| error.to_string())?;
                // The claims of panes that have closed would otherwise use up the descriptors.
                self.claims.retain(|_pane, claim| claim.metadata().is_ok_and(|file| file.nlink() > 0));
                self.claims.insert(pane.clone(), claim);
                self.panes.insert(pane, hosted);
            }
            FromHost::Input { ref pane, .. } | FromHost::Output { ref pane, .. } | FromHost::Focus { ref pane, .. } => {
                let Some(hosted) = self.panes.get(pane) else { return Err(unknown_pane(pane)) };
                hosted.pass_on(message);
                return Ok(None);
            }
            FromHost::Exited { ref pane, .. } => {
                let Some(hosted) = self.panes.remove(pane) else { return Err(unknown_pane(pane)) };
                hosted.pass_on(message);
            }
            FromHost::Subscribe { since } => self.subscribe(since)?,
            FromHost::Restore { panes } => self.restore(&panes).map_err(|error| error.to_string())?,
            FromHost::Status => {
                let status = client::status(self.state).map_err(|error| error.to_string())?;
                return Ok(Some(ToHost::Status { panes: PaneStatus::of_all(self.state, &status.panes) }));
            }
            FromHost::Bind { pane, session } => {
                panes::bind(self.state, &pane.as_str().into(), &session).map_err(|error| error.to_string())?;
            }
        }
        Ok(Some(ToHost::Ok))
    }

    fn subscribe(&mut self, since: u64) -> Result<(), String> {
        if self.subscription.as_ref().is_some_and(|subscription| !subscription.has_ended()) {
            return Err("it has subscribed already".into());
        }
        let subscription = Subscription::start(self.state, since, self.outbox.clone());
        self.subscription = Some(subscription.map_err(|error| error.to_string())?);
        Ok(())
    }

    fn restore(&mut self, panes: &[String]) -> Result<(), Error> {
        // To a restore, no names would mean every pane.
        if panes.is_empty() {
            return Ok(());
        }
        let names = panes.iter().map(|pane| pane.as_str().into()).collect();
        // The host has the secrets, and the daemon has none.
        let options = Options { names, needs_secrets: false, is_for_host: true, ..Options::default() };
        let restore = Restore::plan(self.state, &options, &mut |_waiting_for| {})?;
        restore.hand_over(&mut |pane, HostLaunch { argv, cwd, environment, names }| {
            let resume = ToHost::Resume { pane: pane.to_string(), argv, cwd, environment, environment_names: names };
            self.outbox.send(resume).map_err(Error::io("reach the host"))
        })
    }
}
