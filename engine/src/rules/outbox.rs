//! Has the driver store what must outlive the journal. A filing is asked for until it is acknowledged, and its stamp
//! lets the store take it only once.

use super::warnings::warn_once;
use crate::model::Request;
use crate::model::filing::{Filing, Loss};
use crate::state::Step;

pub(crate) fn file(step: &mut Step, filing: Filing) {
    match step.state.outbox.check_room_for(&filing) {
        Ok(()) => enqueue(step, filing),
        Err(loss) => file_loss(step, loss),
    }
}

/// A loss is filed too, so that whoever reads history or links later is told. Each kind waits at most once.
pub(crate) fn file_loss(step: &mut Step, loss: Loss) {
    warn_once(step, loss.reason());
    let filing = Filing::Loss(loss);
    if !step.state.outbox.contains(&filing) {
        enqueue(step, filing);
    }
}

fn enqueue(step: &mut Step, filing: Filing) {
    let stamp = step.state.outbox.push(filing.clone(), step.now);
    step.request(Request::File(stamp, Box::new(filing)));
}
