//! Each pane's title and branch, which are read on a thread apart.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, Sender, channel};

use paneward_engine::{Location, PaneName, PaneView, SessionId};
use paneward_live::links;
use paneward_live::transcripts::Transcript;

/// A caption is read again when this changes.
type Version = (Option<SessionId>, Location, u64, bool);

pub struct Captions {
    asked: BTreeMap<PaneName, Version>,
    known: BTreeMap<PaneName, (String, String)>,
    questions: Sender<PaneView>,
    answers: Receiver<(PaneName, (String, String))>,
    outstanding: usize,
}

fn read(pane: &PaneView) -> (String, String) {
    let title = Transcript::of_pane(pane).and_then(|it| it.describe().ok()?.complete().about.title());
    (title.unwrap_or_default(), links::locate(&pane.cwd).and_then(|worktree| worktree.branch).unwrap_or_default())
}

impl Captions {
    pub fn new() -> Self {
        let ((questions, asked), (answer, answers)) = (channel::<PaneView>(), channel());
        std::thread::spawn(move || asked.iter().try_for_each(|pane| answer.send((pane.name.clone(), read(&pane)))));
        Self { asked: BTreeMap::new(), known: BTreeMap::new(), questions, answers, outstanding: 0 }
    }

    pub fn ask(&mut self, panes: &[PaneView]) {
        let version = |pane: &PaneView| (pane.session.clone(), pane.cwd.clone(), pane.turns, pane.turn_since.is_some());
        let earlier =
            std::mem::replace(&mut self.asked, panes.iter().map(|pane| (pane.name.clone(), version(pane))).collect());
        self.known.retain(|name, _| self.asked.contains_key(name));
        for pane in panes.iter().filter(|pane| earlier.get(&pane.name) != self.asked.get(&pane.name)) {
            self.outstanding += usize::from(self.questions.send(pane.clone()).is_ok());
        }
    }

    /// Says whether more are to come.
    pub fn collect(&mut self) -> bool {
        for (name, caption) in self.answers.try_iter() {
            self.outstanding -= 1;
            self.known.insert(name, caption);
        }
        self.outstanding > 0
    }

    /// Its title and its branch.
    pub fn of(&self, pane: &PaneView) -> (&str, &str) {
        self.known.get(&pane.name).map_or(("", ""), |(title, branch)| (title, branch))
    }
}
