//! Delivering the daemon's alerts, on a thread that nothing waits for.
//!
//! The user's command runs at once for each alert. The bell, the desktop and tmux are told of a burst of alerts
//! together, once `merge_ms` has passed since its first.

mod commands;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use paneward_engine::{Decision, HolderId};
use paneward_replay::text::describe;
use paneward_support::text::{safe, to_json};

use self::commands::RunningCommands;
use crate::config::{Alerts, Config};
use crate::pane_link::timer::earliest;
use crate::sys::desktop;
use crate::{StateDir, tmux};

/// A burst's text names no more alerts than this.
const MAX_NAMED: usize = 4;

pub(crate) struct Alert {
    pub decision: Decision,
    pub holder: HolderId,
    /// The user is looking at the pane.
    pub is_focused: bool,
    pub needs_user: bool,
}

/// What the alerts' thread asks of the daemon.
pub(crate) enum Notice {
    /// Ring the bell of this holder's terminal.
    Ring(HolderId),
    /// Journal this warning.
    Warning(String),
}

/// Alerts that will be announced together.
struct Burst {
    alerts: Vec<Alert>,
    ends_at: Instant,
    /// The settings at the first alert.
    settings: Alerts,
}

struct Notifier<'a, TellDaemon> {
    state: &'a StateDir,
    tell_daemon: TellDaemon,
    commands: RunningCommands,
    burst: Option<Burst>,
    /// Each warning is given only once.
    given_warnings: BTreeSet<String>,
}

/// Delivers alerts until the channel is closed.
pub(crate) fn run(alerts: &Receiver<Alert>, state: &StateDir, tell_daemon: impl FnMut(Notice)) {
    let mut notifier = Notifier {
        state,
        tell_daemon,
        commands: RunningCommands::default(),
        burst: None,
        given_warnings: BTreeSet::new(),
    };
    loop {
        let received = match notifier.deadline() {
            Some(deadline) => alerts.recv_deadline(deadline),
            None => alerts.recv().map_err(RecvTimeoutError::from),
        };
        if let Some(warning) = notifier.commands.reap() {
            notifier.warn(warning);
        }
        match received {
            Ok(alert) => notifier.take(alert),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if let Some(burst) = notifier.burst.take_if(|burst| burst.ends_at <= Instant::now()) {
            notifier.announce(&burst);
        }
    }
}

impl<TellDaemon: FnMut(Notice)> Notifier<'_, TellDaemon> {
    fn deadline(&self) -> Option<Instant> {
        earliest([self.burst.as_ref().map(|burst| burst.ends_at), self.commands.next_reap_at()])
    }

    fn take(&mut self, alert: Alert) {
        // The settings are read for each alert, so that a change needs no restart.
        let settings = match Config::load() {
            Ok(config) => config.alerts,
            Err(error) => {
                self.warn(format!("no alert fires: {error}"));
                return;
            }
        };
        if !settings.is_on(&alert.decision.kind) || (alert.is_focused && settings.skip_focused) {
            return;
        }
        self.start_command(&settings.command, &(to_json(&alert.decision) + "\n"));

        if settings.rings(alert.needs_user) || settings.desktop || settings.tmux {
            let ends_at = Instant::now() + Duration::from_millis(settings.merge_ms.into());
            let burst = self.burst.get_or_insert(Burst { alerts: Vec::new(), ends_at, settings });
            burst.alerts.push(alert);
        }
    }

    fn announce(&mut self, burst: &Burst) {
        let text = describe_burst(&burst.alerts);
        let ringing = burst.alerts.iter().filter(|alert| burst.settings.rings(alert.needs_user));
        let holders: BTreeSet<&HolderId> = ringing.map(|alert| &alert.holder).collect();
        for holder in holders {
            (self.tell_daemon)(Notice::Ring(holder.clone()));
        }
        if burst.settings.desktop {
            self.start_command(&desktop::notification_command(&text), "");
        }
        if burst.settings.tmux {
            announce_in_tmux(self.state, format!("paneward: {text}"));
        }
    }

    fn start_command(&mut self, argv: &[String], input: &str) {
        if let Err(warning) = self.commands.start(argv, input) {
            self.warn(warning);
        }
    }

    fn warn(&mut self, warning: String) {
        if self.given_warnings.insert(warning.clone()) {
            (self.tell_daemon)(Notice::Warning(warning));
        }
    }
}

fn describe_burst(alerts: &[Alert]) -> String {
    let mut parts = Vec::new();
    for alert in alerts.iter().take(MAX_NAMED) {
        let pane = alert.decision.pane.as_ref().map_or("", |name| name.as_str());
        parts.push(format!("{}: {}", safe(pane), describe(&alert.decision.kind)));
    }
    if alerts.len() > MAX_NAMED {
        parts.push(format!("and {} more", alerts.len() - MAX_NAMED));
    }
    parts.join("; ")
}

/// Shows a line in every adopted server and in the default one, from another thread, since tmux may be slow.
fn announce_in_tmux(state: &StateDir, text: String) {
    let mut servers = tmux::adopted_servers(state);
    let default = tmux::Server::current();
    if !servers.contains(&default) && default.0.exists() {
        servers.push(default);
    }
    let announce = move || {
        for server in servers {
            // A server that has gone has nobody to tell.
            let _ = server.announce(&text);
        }
    };
    if let Err(error) = std::thread::Builder::new().spawn(announce) {
        tracing::warn!(%error, "cannot start a thread to show an alert in tmux");
    }
}
