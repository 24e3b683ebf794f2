//! Delivering alerts, on a thread that nothing waits for.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use paneward_engine::{Decision, HolderId};
use paneward_replay::text::describe;
use paneward_support::text::{safe, to_json};

use crate::config::{Alerts, Config};
use crate::sys::{self, desktop};
use crate::{StateDir, tmux};

/// With this many commands still running, the next is skipped.
const MAX_RUNNING: usize = 64;
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
const REAP_EVERY: Duration = Duration::from_secs(1);
/// A merged alert names no more than this.
const MAX_NAMED: usize = 4;

pub(crate) struct Alert {
    pub decision: Decision,
    pub holder: HolderId,
    pub is_focused: bool,
}

pub(crate) enum Notice {
    Ring(HolderId),
    Warning(String),
}

struct Notifier<'a, F> {
    state: &'a StateDir,
    tell: F,
    running: Vec<(Child, Instant)>,
    warned: BTreeSet<String>,
}

pub(crate) fn run(alerts: &Receiver<Alert>, state: &StateDir, tell: impl FnMut(Notice)) {
    let mut notifier = Notifier { state, tell, running: Vec::new(), warned: BTreeSet::new() };
    let (mut burst, mut burst_ends): (Vec<Alert>, Option<(Instant, Alerts)>) = (Vec::new(), None);
    loop {
        let reap_at = (!notifier.running.is_empty()).then(|| Instant::now() + REAP_EVERY);
        let next = match burst_ends.as_ref().map(|(time, _)| *time).into_iter().chain(reap_at).min() {
            Some(deadline) => alerts.recv_deadline(deadline),
            None => alerts.recv().map_err(Into::into),
        };
        notifier.reap();
        match next.map(|alert| (alert, Config::load())) {
            Ok((alert, Ok(Config { alerts: settings, .. })))
                if settings.is_on(&alert.decision.what) && !(alert.is_focused && settings.skip_focused) =>
            {
                notifier.start(&settings.command, &(to_json(&alert.decision) + "\n"));
                if settings.bell || settings.desktop || settings.tmux {
                    burst.push(alert);
                    burst_ends
                        .get_or_insert((Instant::now() + Duration::from_millis(settings.merge_ms.into()), settings));
                }
            }
            Ok((_, Err(error))) => notifier.warn(format!("no alert fires: {error}")),
            Err(RecvTimeoutError::Disconnected) => return,
            _ => {}
        }
        if let Some((_, settings)) = burst_ends.take_if(|(time, _)| *time <= Instant::now()) {
            notifier.announce(&std::mem::take(&mut burst), &settings);
        }
    }
}

impl<F: FnMut(Notice)> Notifier<'_, F> {
    fn warn(&mut self, reason: String) {
        if self.warned.insert(reason.clone()) {
            (self.tell)(Notice::Warning(reason));
        }
    }

    fn reap(&mut self) {
        let mut has_killed = false;
        self.running.retain_mut(|(child, started)| {
            let is_running = matches!(child.try_wait(), Ok(None));
            has_killed |= is_running && started.elapsed() > COMMAND_TIMEOUT && child.kill().is_ok();
            is_running
        });
        if has_killed {
            self.warn(format!("an alert command was ended, as it ran for over {} s", COMMAND_TIMEOUT.as_secs()));
        }
    }

    fn start(&mut self, argv: &[String], input: &str) {
        let Some((program, arguments)) = argv.split_first() else { return };
        if self.running.len() >= MAX_RUNNING {
            return self.warn(format!("{MAX_RUNNING} alert commands are still running, so some alerts are skipped"));
        }
        match sys::command_with_original_limit(program)
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
        {
            Ok(mut child) => {
                // It fits in the pipe, and the command need not read it.
                let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
                self.running.push((child, Instant::now()));
            }
            // The user's command may hold a token in any of its words, and a warning is journaled.
            Err(error) if program == desktop::NOTIFIER => self.warn(format!("cannot start {program}: {error}")),
            Err(error) => self.warn(format!("cannot start the program of `[alerts] command`: {error}")),
        }
    }

    fn announce(&mut self, burst: &[Alert], settings: &Alerts) {
        let sentence = |alert: &Alert| {
            format!(
                "{}: {}",
                safe(alert.decision.pane.as_ref().map_or("", |it| it.as_str())),
                describe(&alert.decision.what)
            )
        };
        let more =
            Some(burst.len().saturating_sub(MAX_NAMED)).filter(|&more| more > 0).map(|more| format!("and {more} more"));
        let text = burst.iter().take(MAX_NAMED).map(sentence).chain(more).collect::<Vec<_>>().join("; ");
        if settings.bell {
            let holders: BTreeSet<_> = burst.iter().map(|alert| alert.holder.clone()).collect();
            holders.into_iter().for_each(|holder| (self.tell)(Notice::Ring(holder)));
        }
        if settings.desktop {
            self.start(&desktop::notification_command(&desktop::escape(&text)), "");
        }
        if settings.tmux {
            let mut servers = tmux::adopted_servers(self.state);
            servers.extend(
                Some(tmux::Server::current()).filter(|default| !servers.contains(default) && default.0.exists()),
            );
            // A server that has gone has nobody to tell.
            let _ = std::thread::Builder::new()
                .spawn(move || servers.iter().for_each(|server| drop(server.announce(&format!("paneward: {text}")))));
        }
    }
}
