//! The daemon's end of its link to each holder.

use std::io::{self, BufReader, ErrorKind};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use camino::Utf8Path;
use crossbeam_channel::Sender;
use paneward_engine::{HolderId, HostEvent};

use super::caller::Caller;
use super::message::Message;
use crate::client::StoppedProcess;
use crate::clock::Clock;
use crate::pane_link::wire::{self, Frame, FromHolder, ToHolder};
use crate::protocol::Call;
use crate::state_dir::HolderDir;
use crate::sys;

/// Nothing signals that another process was continued, so a stopped holder is looked at this often.
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// Forwards a holder's reports for as long as it sends any, and then those that it left on disk.
pub(super) fn follow(directory: &HolderDir, holder: HolderId, clock: Clock, daemon: &Sender<Message>) {
    if let Ok(stream) = sys::connect(&directory.socket()) {
        if let Some(process) = StoppedProcess::of_peer(&stream) {
            drop(stream);
            return link_once_continued(process, holder, daemon);
        }
        let _ = forward(&stream, &holder, clock, daemon);
    }
    // Only a refusal shows that it is gone: this process may just be short of descriptors.
    let refused = |error: io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused);
    let is_gone = |attempt: u64| {
        // A dying holder closes its descriptors one by one.
        std::thread::sleep(Duration::from_millis(5 * attempt));
        directory.exit_reports().exists() || sys::connect(&directory.socket()).is_err_and(refused)
    };
    let alive = !(0..8).any(is_gone);
    let unsent_reports = || reports_in(&directory.unsent_reports(), clock).filter(|_| !alive);
    for report in reports_in(&directory.exit_reports(), clock).or_else(unsent_reports).unwrap_or_default() {
        let _ = daemon.send(Message::Report(report));
    }
    let _ = daemon.send(Message::Unlinked { holder, alive });
}

/// Tells the daemon not to wait for a stopped holder, as its start would, and to try again when that runs or has died.
fn link_once_continued(process: StoppedProcess, holder: HolderId, daemon: &Sender<Message>) {
    let _ = daemon.send(Message::Unlinked { holder: holder.clone(), alive: true });
    while process.is_still_stopped() {
        std::thread::sleep(LOOK_EVERY);
    }
    let _ = daemon.send(Message::Call(Caller::nobody(), Call::Adopt(holder)));
}

fn forward(mut stream: &UnixStream, holder: &HolderId, clock: Clock, daemon: &Sender<Message>) -> io::Result<()> {
    stream.set_write_timeout(Some(Duration::from_millis(20)))?;
    wire::send(&mut stream, &ToHolder::Link)?;
    let mut frames = BufReader::new(stream);
    loop {
        let message = match wire::receive(&mut frames)? {
            Frame::Message(FromHolder::Report(event)) => {
                Message::Report(HostEvent { at: clock.of_boot(event.at), ..event })
            }
            Frame::Message(FromHolder::Linked) => Message::Linked(holder.clone(), stream.try_clone()?),
            _ => continue,
        };
        daemon.send(message).map_err(io::Error::other)?;
    }
}

/// The machine may have rebooted since, so they are dated back from the file's own time.
fn reports_in(path: &Utf8Path, clock: Clock) -> Option<Vec<HostEvent>> {
    let mut reports: Vec<HostEvent> = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
    let shift = clock.of_file(path.metadata().ok()?.modified().ok()?) - reports.last()?.at;
    reports.iter_mut().for_each(|report| report.at = report.at + shift);
    Some(reports)
}

pub(super) fn hang_up(directory: &HolderDir) {
    // A holder that cannot be reached has exited, which its link reports.
    let _ = sys::connect(&directory.socket()).and_then(|mut stream| wire::send(&mut stream, &ToHolder::HangUp));
}

/// A holder that takes no more is dropped, and links anew.
pub(super) fn tell(mut link: &UnixStream, message: &ToHolder) {
    if wire::send(&mut link, message).is_err() {
        let _ = link.shutdown(std::net::Shutdown::Both);
    }
}
