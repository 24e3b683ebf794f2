//! Feeds agents' file writes to the index of [`crate::links`], and announces the pairs and conflicts that it finds.

use std::collections::BTreeSet;

use crate::filing::{Filing, Loss};
use crate::links::{Intake, Matches, SeenWrite, Worktree};
use crate::model::{Location, SessionId, Write};
use crate::reducer::Step;
use crate::{Request, What};

/// What the writes of one step have led to. A pair is announced and filed once for all of them, since a busy day
/// has far more matching writes than pairs.
#[derive(Default)]
struct Findings {
    matches: Matches,
    losses: BTreeSet<Loss>,
}

impl Step<'_> {
    pub(crate) fn wrote(&mut self, writes: Vec<Write>) {
        let mut findings = Findings::default();
        for write in writes {
            self.add_write(SeenWrite::new(write, self.now), &mut findings);
        }
        self.report_findings(findings);
    }

    pub(crate) fn located(&mut self, directory: Location, worktree: Option<Worktree>) {
        let mut findings = Findings::default();
        for write in self.engine.links.set_worktree(directory, worktree, self.now) {
            self.add_write(write, &mut findings);
        }
        self.report_findings(findings);
    }

    /// Looks for conflicts again when a pane is bound, because a first turn's writes may be read before that.
    pub(crate) fn find_conflicts_of(&mut self, session: &SessionId) {
        for file in self.engine.links.files_shared_by(session) {
            self.report_conflicts(&file);
        }
    }

    fn add_write(&mut self, write: SeenWrite, findings: &mut Findings) {
        match self.engine.links.add_write(write, self.now, &mut findings.matches) {
            Intake::Indexed { file, may_miss_partners } => {
                if may_miss_partners {
                    findings.losses.insert(Loss::IndexFull);
                }
                self.report_conflicts(&file);
            }
            Intake::NeedsWorktreeOf(directory) => self.request(Request::Locate(directory)),
            Intake::Waiting | Intake::Ignored => {}
            Intake::IndexFull => {
                findings.losses.insert(Loss::IndexFull);
            }
            Intake::TooManyWaiting => {
                findings.losses.insert(Loss::WritesUnplaced);
            }
        }
    }

    fn report_conflicts(&mut self, file: &str) {
        let engine = &*self.engine;
        for conflict in engine.links.find_conflicts(file, self.now, |session| engine.pane_of(session)) {
            if self.engine.links.remember_conflict(&conflict) {
                self.decide(&conflict.pane, What::WriteConflict { with: conflict.with, path: conflict.path });
            }
        }
    }

    fn report_findings(&mut self, findings: Findings) {
        for found in findings.matches.into_pairs() {
            let sessions = found.sessions.clone();
            self.announce(None, What::LinkFound { sessions, path: found.path.clone(), count: found.count });
            self.file(Filing::Match(found));
        }
        for loss in findings.losses {
            self.file_loss(loss);
        }
    }
}
