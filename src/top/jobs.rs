//! The commands that `top` runs on a pane. Each runs on a thread of its own, so that the screen stays live.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use paneward_engine::PaneName;
use paneward_live::StateDir;
use rustix::process::{WaitOptions, wait};

use super::waker::Waker;
use crate::cli::{self, YesOrNo};
use crate::commands::{answer, close, explain, panes, parking, restore, scripting};
use crate::error::Result;
use crate::exit::Exit;
use crate::output::{self, Console};

#[derive(PartialEq)]
pub enum Job {
    Explain,
    Park,
    Restore,
    /// Restores every pane that is down, whichever is chosen.
    RestoreAll,
    Close,
    /// Answers the dialog with this id.
    Answer(YesOrNo, String),
    Send(String),
    Rename(PaneName),
}

impl Job {
    fn run(&self, state: &StateDir, pane: &PaneName, console: &mut Console) -> Result<Exit> {
        let names = vec![pane.to_string()];
        match self {
            Self::Explain => explain::running_pane(state, pane, console),
            Self::Park => parking::park(state, &cli::Park { names, ..cli::Park::default() }, console),
            Self::Restore => restore::run(state, &cli::Restore { names, ..cli::Restore::default() }, console),
            Self::RestoreAll => restore::run(state, &cli::Restore::default(), console),
            Self::Close => close::run(state, &names, console),
            Self::Answer(word, id) => answer::run(state, pane, *word, Some(id)),
            Self::Send(text) => scripting::submit(state, pane, text),
            Self::Rename(name) => panes::rename(state, pane, name),
        }
    }

    fn report(self, state: &StateDir, pane: &PaneName) -> Report {
        let mut has_failed = true;
        let text = Console::capture(|console| match self.run(state, pane, console) {
            Ok(exit) => has_failed = exit != Exit::Ok,
            Err(error) => console.note(&error.into_problem().message()),
        });
        Report { job: self, text, has_failed }
    }
}

struct Report {
    job: Job,
    /// What the command would have printed.
    text: String,
    has_failed: bool,
}

pub struct Jobs {
    report_sender: Sender<Report>,
    reports: Receiver<Report>,
    /// How many jobs have a report that has not been taken.
    unreported: usize,
    /// The threads of the jobs that change panes, which must not be cut short.
    changes: Vec<JoinHandle<()>>,
    waker: Waker,
}

impl Jobs {
    pub fn new(waker: Waker) -> Self {
        let (report_sender, reports) = channel();
        Self { report_sender, reports, unreported: 0, changes: Vec::new(), waker }
    }

    pub fn start(&mut self, job: Job, state: &StateDir, pane: PaneName) {
        let state = state.clone();
        let report_sender = self.report_sender.clone();
        let waker = self.waker.clone();
        let is_change = job != Job::Explain;
        let thread = std::thread::spawn(move || {
            // The send fails only if `top` is ending, and has nowhere to show the report.
            let _ = report_sender.send(job.report(&state, &pane));
            waker.wake();
        });
        self.unreported += 1;
        self.changes.retain(|change| !change.is_finished());
        if is_change {
            self.changes.push(thread);
        }
    }

    pub fn is_working(&self) -> bool {
        self.unreported > 0
    }

    /// The report of a job that has ended. Jobs that had nothing to say are passed over.
    pub fn take_report(&mut self) -> Option<String> {
        for report in self.reports.try_iter() {
            self.unreported -= 1;
            // The list shows that a pane is parked, so a report that says no more need not cover it.
            let is_in_list = report.job == Job::Park && !report.has_failed && report.text.lines().count() == 1;
            if !report.text.is_empty() && !is_in_list {
                return Some(report.text);
            }
        }
        None
    }

    /// Collects the exits of holders that a restore has started, which would otherwise stay zombies while `top` runs.
    pub fn reap_children(&self) {
        // A job waits for children of its own, such as tmux, and must not lose their exits.
        if self.is_working() {
            return;
        }
        // An error means that there are no children.
        while let Ok(Some(_exited)) = wait(WaitOptions::NOHANG) {}
    }

    /// Waits for the jobs that change panes, and prints the reports that the user has not seen. Fails if one of them
    /// did.
    ///
    /// Call this once the terminal is given back, so that Ctrl-C can end it.
    pub fn finish_changes(&mut self) -> Exit {
        self.changes.retain(|change| !change.is_finished());
        if !self.changes.is_empty() {
            output::note("Waiting for what you have asked for to finish. Ctrl-C gives it up.");
        }
        for change in self.changes.drain(..) {
            // A thread that has panicked has printed that itself.
            let _ = change.join();
        }
        let mut exit = Exit::Ok;
        for report in self.reports.try_iter().filter(|report| report.job != Job::Explain) {
            for line in report.text.lines() {
                output::note(line);
            }
            if report.has_failed {
                exit = Exit::Finding;
            }
        }
        exit
    }
}
