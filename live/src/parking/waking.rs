//! Waking a parked pane for someone who is about to use it. `paneward wake` itself is a plain restore.

use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use paneward_engine::verify::{Judgement, Verdict};
use paneward_engine::{HolderId, PaneName, PaneState, PaneView, Refusal};
use paneward_replay::text::{describe_exit, describe_obstacle, describe_reason_for, next_step};
use paneward_support::text::quote;

use crate::restore::{Options, Restore};
use crate::subscription::PaneSubscription;
use crate::{Error, StateDir};

/// While a restore runs, its pane is looked at this often for a dialog.
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// The engine gives an attempt to park up before this, unless the pane's processes have been killed and do not end.
const PARKED_WITHIN: Duration = Duration::from_secs(150);

pub(crate) enum Woken {
    /// The pane is `OK`, or its agent shows a dialog that must be answered before there can be a verdict.
    Usable,
    Failed(Box<Judgement>),
}

/// These panes' views, once no attempt to park any of them is under way.
pub fn await_parking(state: &StateDir, names: &[PaneName]) -> Result<Vec<PaneView>, Error> {
    let started = Instant::now();
    let mut subscription = PaneSubscription::new(state)?;
    loop {
        let panes = subscription.peek(names)?.panes;
        let Some(pane) = panes.iter().find(|pane| pane.is_parking && names.contains(&pane.name)) else {
            return Ok(panes);
        };
        if started.elapsed() > PARKED_WITHIN {
            let problem = format!("the processes of pane {} have not ended", pane.name);
            return Err(Error::failed(problem, "it is parked once they have; `paneward status --json` gives the pid"));
        }
        subscription.wait(PARKED_WITHIN)?;
    }
}

/// Restores a parked pane, or waits for the restore that is waking it already.
///
/// The restore has a thread of its own, which goes on if this returns at a dialog.
pub(crate) fn wake_for_use(state: &StateDir, name: &PaneName) -> Result<Woken, Error> {
    let (sender, result) = sync_channel(1);
    let (own_state, own_name) = (state.clone(), name.clone());
    // The send fails only if the verdict is no longer waited for.
    let work = move || drop(sender.send(restore(&own_state, &own_name)));
    std::thread::Builder::new().spawn(work).map_err(Error::io("start a thread"))?;

    let mut subscription = PaneSubscription::new(state)?;
    loop {
        match result.recv_timeout(LOOK_EVERY) {
            Ok(judgement) => {
                let judgement = judgement?;
                let is_ok = judgement.verdict == Verdict::Ok;
                return Ok(if is_ok { Woken::Usable } else { Woken::Failed(Box::new(judgement)) });
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Err(Error::failed("its restore has failed", "try again")),
        }
        if subscription.peek(std::slice::from_ref(name))?.pane(name)?.state == PaneState::Blocked {
            return Ok(Woken::Usable);
        }
    }
}

fn restore(state: &StateDir, name: &PaneName) -> Result<Judgement, Error> {
    let options = Options { names: vec![name.clone()], needs_secrets: true, ..Options::default() };
    let restored = Restore::plan(state, &options, &mut |_| {})?.carry_out()?;
    restored.judgements.into_iter().next().ok_or_else(|| Refusal::UnknownPane(name.clone()).into())
}

/// Completes a sentence whose subject is the pane.
pub(crate) fn describe_failure(judgement: &Judgement) -> String {
    match (&judgement.obstacle, describe_reason_for(judgement)) {
        (Some(obstacle), _) => format!("was not woken: {}", describe_obstacle(obstacle)),
        (None, Some(reason)) => format!("was woken, and is {}: {reason}", judgement.verdict.name()),
        (None, None) => format!("was woken, with the verdict {}", judgement.verdict.name()),
    }
}

/// For a terminal that is attached to a parked pane, or is about to be. Returns the holder that runs the pane now.
pub fn wake_for_terminal(state: &StateDir, name: &PaneName) -> Result<HolderId, Error> {
    let quoted = quote(name.as_str());
    let pane = settled_view(state, name)?;
    if (pane.is_parked || pane.is_restoring)
        && let Woken::Failed(judgement) = wake_for_use(state, name)?
    {
        let hint = match &judgement.obstacle {
            Some(obstacle) => next_step(name, obstacle),
            None => format!("`paneward verify` says more, and `paneward attach {quoted}` opens it as it is"),
        };
        return Err(Error::failed(format!("pane {name} {}", describe_failure(&judgement)), hint));
    }

    let pane = settled_view(state, name)?;
    if !pane.running {
        let problem = format!("pane {name} is down: it {}", describe_exit(pane.exit));
        return Err(Error::failed(problem, format!("`paneward restore {quoted}` brings it back")));
    }
    Ok(pane.holder)
}

fn settled_view(state: &StateDir, name: &PaneName) -> Result<PaneView, Error> {
    let mut views = await_parking(state, std::slice::from_ref(name))?;
    views.pop().ok_or_else(|| Refusal::UnknownPane(name.clone()).into())
}
