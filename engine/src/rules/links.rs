//! Feeds agents' file writes to the index of [`crate::links`], and announces the pairs and conflicts that it finds.

use std::collections::BTreeSet;

use super::outbox;
use crate::links::{Intake, Matches, SeenWrite, Worktree};
use crate::model::filing::{Filing, Loss};
use crate::model::{DecisionKind, Location, Request, Rule, SessionId, Write};
use crate::state::Step;

/// What the writes of one step have led to. A pair is announced and filed once for all of them, since a busy day
/// has far more matching writes than pairs.
#[derive(Default)]
struct Findings {
    matches: Matches,
    losses: BTreeSet<Loss>,
}

pub(crate) fn take_writes(step: &mut Step, writes: Vec<Write>) {
    let mut findings = Findings::default();
    for write in writes {
        add_write(step, SeenWrite::new(write, step.now), &mut findings);
    }
    report_findings(step, findings);
}

/// Takes the answer to `Locate`, and goes on with the writes that waited for it.
pub(crate) fn take_worktree(step: &mut Step, directory: Location, worktree: Option<Worktree>) {
    let mut findings = Findings::default();
    for write in step.state.links.set_worktree(directory, worktree, step.now) {
        add_write(step, write, &mut findings);
    }
    report_findings(step, findings);
}

/// Looks for conflicts again when a pane is bound, because a first turn's writes may be read before that.
pub(crate) fn find_conflicts_of(step: &mut Step, session: &SessionId) {
    for file in step.state.links.files_shared_by(session) {
        report_conflicts(step, &file);
    }
}

fn add_write(step: &mut Step, write: SeenWrite, findings: &mut Findings) {
    match step.state.links.add_write(write, step.now, &mut findings.matches) {
        Intake::Indexed { file, may_miss_partners } => {
            if may_miss_partners {
                findings.losses.insert(Loss::IndexFull);
            }
            report_conflicts(step, &file);
        }
        Intake::NeedsWorktreeOf(directory) => step.request(Request::Locate(directory)),
        Intake::Waiting | Intake::Ignored => {}
        Intake::IndexFull => {
            findings.losses.insert(Loss::IndexFull);
        }
        Intake::TooManyWaiting => {
            findings.losses.insert(Loss::WritesUnplaced);
        }
    }
}

fn report_conflicts(step: &mut Step, file: &str) {
    let state = &*step.state;
    for conflict in state.links.find_conflicts(file, step.now, |session| state.pane_of(session)) {
        if step.state.links.remember_conflict(&conflict) {
            step.decide(
                &conflict.pane,
                DecisionKind::WriteConflict { with: conflict.with, path: conflict.path },
                Rule::WritesCollide,
            );
        }
    }
}

fn report_findings(step: &mut Step, findings: Findings) {
    for found in findings.matches.into_pairs() {
        let sessions = found.sessions.clone();
        step.announce(
            DecisionKind::LinkFound { sessions, path: found.path.clone(), count: found.count },
            Rule::WritesMatch,
        );
        outbox::file(step, Filing::Match(found));
    }
    for loss in findings.losses {
        outbox::file_loss(step, loss);
    }
}
