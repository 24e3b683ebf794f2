//! Gives a pane another name. Its host goes on reporting under the first one, and the driver puts that right.

use super::tracking::claims;
use crate::model::{DecisionKind, PaneName, Request, Rule};
use crate::state::Step;

pub(crate) fn rename(step: &mut Step, from: &PaneName, to: &PaneName) {
    step.state.rename_pane(from, to);
    step.decide(to, DecisionKind::PaneRenamed { from: from.clone() }, Rule::RenameAsked);

    // Answers that are on their way have the old name, so whatever they answer is asked again.
    step.with_pane(to, |step, pane| {
        pane.reads.forget_request();
        for run in pane.runs_mut() {
            run.rivals.forget_request();
        }
        if let Some(run) = pane.active_run() {
            step.request(Request::UnwatchProcess(from.clone()));
            step.request(claims::watch_request(pane, run));
        }
    });
}
