//! Each pane's title, branch and use of its context. They come from files, so a thread of their own reads them.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, Sender, channel};

use paneward_engine::{Location, Millis, PaneName, PaneView, SessionId, Time};
use paneward_live::links;
use paneward_live::transcripts::{Transcript, context_of};

use crate::output;

const READ_IN_TURN_EVERY: Millis = 15_000;

/// Each part is empty if it is unknown.
pub struct Caption {
    pub title: String,
    pub branch: String,
    pub context: String,
}

static UNKNOWN: Caption = Caption { title: String::new(), branch: String::new(), context: String::new() };

/// A pane's caption is read again when any of this changes.
#[derive(PartialEq)]
struct Version {
    session: Option<SessionId>,
    cwd: Location,
    turns: u64,
    /// The context grows during a turn, so each stretch of one is another version.
    stretch_of_turn: Option<Millis>,
}

impl Version {
    fn of(pane: &PaneView, now: Time) -> Self {
        Self {
            session: pane.session.clone(),
            cwd: pane.cwd.clone(),
            turns: pane.turns,
            stretch_of_turn: pane.turn_since.map(|since| (now - since) / READ_IN_TURN_EVERY),
        }
    }
}

struct Answer {
    pane: PaneName,
    caption: Caption,
}

pub struct Captions {
    requested: BTreeMap<PaneName, Version>,
    known: BTreeMap<PaneName, Caption>,
    requests: Sender<PaneView>,
    answers: Receiver<Answer>,
    unanswered: usize,
}

impl Captions {
    pub fn start() -> Self {
        let (requests, incoming_requests) = channel();
        let (outgoing_answers, answers) = channel();
        std::thread::spawn(move || answer_requests(incoming_requests, outgoing_answers));
        Self { requested: BTreeMap::new(), known: BTreeMap::new(), requests, answers, unanswered: 0 }
    }

    /// Has the captions read that may have changed, and forgets those of panes that are gone.
    pub fn request(&mut self, panes: &[PaneView], now: Time) {
        let earlier = std::mem::take(&mut self.requested);
        for pane in panes {
            let version = Version::of(pane, now);
            // The send fails only if the thread has panicked, and the pane then keeps its old caption.
            if earlier.get(&pane.name) != Some(&version) && self.requests.send(pane.clone()).is_ok() {
                self.unanswered += 1;
            }
            self.requested.insert(pane.name.clone(), version);
        }
        self.known.retain(|name, _| self.requested.contains_key(name));
    }

    /// Takes the captions that have been read so far.
    pub fn collect(&mut self) {
        for answer in self.answers.try_iter() {
            self.unanswered -= 1;
            self.known.insert(answer.pane, answer.caption);
        }
    }

    pub fn is_reading(&self) -> bool {
        self.unanswered > 0
    }

    pub fn of(&self, pane: &PaneView) -> &Caption {
        self.known.get(&pane.name).unwrap_or(&UNKNOWN)
    }
}

fn answer_requests(requests: Receiver<PaneView>, answers: Sender<Answer>) {
    for pane in requests {
        let title = read_title(&pane).unwrap_or_default();
        let branch = links::locate(&pane.cwd).and_then(|worktree| worktree.branch).unwrap_or_default();
        let context = context_of(&pane).map(output::context).unwrap_or_default();
        if answers.send(Answer { pane: pane.name, caption: Caption { title, branch, context } }).is_err() {
            // `top` is ending.
            return;
        }
    }
}

fn read_title(pane: &PaneView) -> Option<String> {
    // A transcript that cannot be read goes without a title. `diagnose` says what is wrong with it.
    let description = Transcript::of_pane(pane)?.describe().ok()?;
    description.complete().about.title()
}
