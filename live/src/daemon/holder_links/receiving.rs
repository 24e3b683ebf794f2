//! The thread that passes one holder's reports to the engine's thread.

use std::io::{self, BufReader, ErrorKind};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use camino::Utf8Path;
use crossbeam_channel::Sender;
use paneward_engine::{HolderId, HostEvent, Input, Process};

use crate::client::StoppedProcess;
use crate::clock::Clock;
use crate::daemon::caller::Caller;
use crate::daemon::message::{Message, post};
use crate::pane_link::reports::HOST_LOST;
use crate::pane_link::wire::{self, Frame, FromHolder, ToHolder};
use crate::protocol::Call;
use crate::state_dir::HolderDir;
use crate::sys::{self, RunningProcess};

/// Nothing signals that a stopped or inaccessible holder can be reached again, so it is looked at this often.
const CHECK_AGAIN_EVERY: Duration = Duration::from_millis(250);
/// The longest that a write to a holder may block the engine's thread.
const WRITE_TIMEOUT: Duration = Duration::from_millis(20);
/// A dying holder closes its descriptors one by one, so its socket can outlast its link. It is checked after each
/// pause.
const PAUSES_BEFORE_CHECKS_MS: [u64; 8] = [0, 5, 10, 15, 20, 25, 30, 35];

pub(super) struct ReportReceiver {
    pub holder: HolderId,
    /// The agent that the engine believes to be running under the holder.
    pub agent: Option<Process>,
    pub directory: HolderDir,
    pub clock: Clock,
    pub daemon: Sender<Message>,
}

impl ReportReceiver {
    /// Forwards the holder's reports for as long as it sends any, and then those that it left on disk.
    pub(super) fn run(&self) {
        let mut last_forwarded = None;
        // `is_gone` finds out what a failure to connect means.
        if let Ok(stream) = sys::connect(&self.directory.socket()) {
            if let Some(process) = StoppedProcess::of_peer(&stream) {
                drop(stream);
                self.link_again_after(|| process.is_still_stopped());
                return;
            }
            if let Err(error) = self.forward_reports(&stream, &mut last_forwarded)
                && error.kind() != ErrorKind::UnexpectedEof
            {
                tracing::debug!(holder = self.holder.as_str(), kind = %error.kind(), "the link to a holder has failed");
            }
        }

        if self.directory.is_inaccessible() {
            self.go_by_agent_process();
            return;
        }
        let is_gone = self.is_gone();
        let mut reports = self.reports_in(&self.directory.exit_reports());
        if reports.is_none() && is_gone {
            let unsent = self.reports_in(&self.directory.unsent_reports());
            let reserved = self.reports_in(self.directory.report_reserve().path());
            let mut saved = joined(unsent.unwrap_or_default(), reserved.unwrap_or_default());
            saved.extend(last_forwarded.and_then(|last| self.report_of_lost_connection(last, &saved)));
            reports = Some(saved);
        }
        for report in reports.unwrap_or_default() {
            post(&self.daemon, Message::Report(report));
        }
        post(&self.daemon, Message::Unlinked { holder: self.holder.clone(), may_be_alive: !is_gone });
    }

    /// The report that a `serve --stdio` could not make as it was killed. Unlike a holder, it takes no program along.
    fn report_of_lost_connection(&self, last_forwarded: HostEvent, saved: &[HostEvent]) -> Option<HostEvent> {
        if !self.directory.is_of_other_host() {
            return None;
        }
        let last_n = saved.last().map_or(0, |last_saved| last_saved.n).max(last_forwarded.n);
        Some(HostEvent { n: last_n + 1, at: self.clock.now(), report: HOST_LOST, ..last_forwarded })
    }

    /// For a holder whose socket cannot be tried. Its pane counts as running only while its agent is seen to run.
    fn go_by_agent_process(&self) {
        let is_agent_alive = || self.agent.and_then(RunningProcess::find).is_some_and(|agent| agent.is_alive());
        let warning = format!("a pane's records cannot be read: permission is denied for {}", self.directory.0);
        post(&self.daemon, Message::Input(Input::Warning(warning)));
        if is_agent_alive() {
            self.link_again_after(|| self.directory.is_inaccessible() && is_agent_alive());
        } else {
            post(&self.daemon, Message::Unlinked { holder: self.holder.clone(), may_be_alive: false });
        }
    }

    /// Keeps a starting daemon from waiting for a holder that cannot answer, and has it try again later.
    fn link_again_after(&self, must_wait: impl Fn() -> bool) {
        post(&self.daemon, Message::Unlinked { holder: self.holder.clone(), may_be_alive: true });
        while must_wait() {
            std::thread::sleep(CHECK_AGAIN_EVERY);
        }
        post(&self.daemon, Message::Call(Caller::nobody(), Call::Adopt(self.holder.clone())));
    }

    /// Returns only with an error, which is `UnexpectedEof` when the holder closes the link.
    fn forward_reports(&self, mut stream: &UnixStream, last_forwarded: &mut Option<HostEvent>) -> io::Result<()> {
        stream.set_write_timeout(Some(WRITE_TIMEOUT))?;
        wire::send(&mut stream, &ToHolder::Link)?;
        let mut frames = BufReader::new(stream);
        loop {
            let message = match wire::receive(&mut frames)? {
                Frame::Message(FromHolder::Report(event)) => {
                    *last_forwarded = Some(event.clone());
                    Message::Report(HostEvent { at: self.clock.of_boot(event.at), ..event })
                }
                Frame::Message(FromHolder::Linked) => Message::Linked(self.holder.clone(), stream.try_clone()?),
                // The rest is for attached clients, or comes from a later release.
                _ => continue,
            };
            self.daemon.send(message).map_err(io::Error::other)?;
        }
    }

    fn is_gone(&self) -> bool {
        for pause in PAUSES_BEFORE_CHECKS_MS {
            std::thread::sleep(Duration::from_millis(pause));
            if self.directory.exit_reports().exists() {
                return true;
            }
            // Any other error proves nothing: this process may just be short of descriptors.
            if let Err(error) = sys::connect(&self.directory.socket())
                && matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused)
            {
                return true;
            }
        }
        false
    }

    /// `None` if the file is missing, damaged or has no reports.
    fn reports_in(&self, path: &Utf8Path) -> Option<Vec<HostEvent>> {
        match read_reports(path, self.clock) {
            Ok(reports) if reports.is_empty() => None,
            Ok(reports) => Some(reports),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => {
                tracing::warn!(%path, kind = %error.kind(), "cannot read the reports that a holder left");
                None
            }
        }
    }
}

/// Either file may be the later one, and the reserve may lack the earliest reports.
fn joined(mut unsent: Vec<HostEvent>, reserved: Vec<HostEvent>) -> Vec<HostEvent> {
    let last_unsent = unsent.last().map_or(0, |report| report.n);
    unsent.extend(reserved.into_iter().filter(|report| report.n > last_unsent));
    unsent
}

/// The reports' times are on the boot clock, and the machine may have rebooted since. So they are all shifted to make
/// the last one as old as the file.
fn read_reports(path: &Utf8Path, clock: Clock) -> io::Result<Vec<HostEvent>> {
    let mut reports: Vec<HostEvent> = serde_json::from_slice(&std::fs::read(path)?)?;
    let written_at = clock.of_file(path.metadata()?.modified()?);
    if let Some(last) = reports.last() {
        let shift = written_at - last.at;
        for report in &mut reports {
            report.at = report.at + shift;
        }
    }
    Ok(reports)
}
