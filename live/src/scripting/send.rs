//! Submitting a prompt, and waiting for the turn that it starts.

use std::time::{Duration, Instant};

use paneward_engine::sending::{QueuedPrompt, Stage, Stop};
use paneward_engine::{DecisionKind, HolderId, PaneName, PaneState, PaneView, Time, TurnPosition};
use paneward_replay::journal;
use paneward_replay::text::next_step;

use super::error::{ScriptError, StopReason, TimedOut, Unconfirmed};
use super::holdup::Holdup;
use super::prompt::Prompt;
use super::starting::await_agent;
use super::timeout::Timeout;
use super::turn_end::{Patience, TurnEnd, TurnId};
use crate::parking::{Woken, describe_failure, wake_for_use};
use crate::replies::TurnReply;
use crate::state_dir::new_ticket;
use crate::subscription::{PaneSubscription, on_boot_clock};
use crate::{Error, StateDir};

/// After this long, the caller is told what the prompt is waiting for.
const NOTICE_AFTER: Duration = Duration::from_secs(3);
/// Linux drops the rest of a line while the terminal itself does the editing.
const MAX_TERMINAL_LINE_BYTES: usize = 4095;

pub struct SendRequest {
    pub pane: PaneName,
    pub prompt: Prompt,
    /// Whether to go on until the prompt's turn has ended, and read its reply.
    pub waits_for_reply: bool,
    pub patience: Patience,
    /// On the boot clock. The prompt is not typed after this, even if the machine is suspended meanwhile.
    pub not_after: Option<Time>,
}

/// What the caller is told while a send is under way.
pub enum SendNotice {
    /// The prompt has not been taken for some seconds. This is told once.
    HeldUp(Holdup),
    /// The agent has logged another prompt than the one that was sent.
    LoggedOtherText,
}

pub enum Sent {
    /// The agent has taken the prompt, as the turn with this `seq` or as a command that started no turn.
    Taken {
        seq: Option<u64>,
    },
    Ended {
        end: TurnEnd,
        reply: TurnReply,
    },
}

/// Has the prompt typed once the agent can take it.
pub fn send(
    state: &StateDir,
    request: &SendRequest,
    timeout: Timeout,
    on_notice: &mut dyn FnMut(SendNotice),
) -> Result<Sent, ScriptError> {
    // The daemon must answer before it is given the text, so that a time-out up to here is sure to have sent nothing.
    timeout.begin_step(TimedOut::BeforeSending);
    let mut subscription = PaneSubscription::for_script(state)?;
    let mut status = await_agent(state, &mut subscription, &request.pane, &timeout)?;
    if status.pane(&request.pane)?.is_parked {
        timeout.begin_step(TimedOut::Waking(request.pane.clone()));
        wake(state, &request.pane)?;
        timeout.begin_step(TimedOut::BeforeSending);
        status = subscription.peek(std::slice::from_ref(&request.pane))?;
    }
    while request.patience.through_blocked && status.pane(&request.pane)?.state == PaneState::Blocked {
        if timeout.has_passed() {
            return Err(TimedOut::AtDialog(request.pane.clone()).into());
        }
        timeout.begin_step(TimedOut::AtDialog(request.pane.clone()));
        subscription.wait(timeout.remaining())?;
        status = subscription.peek(std::slice::from_ref(&request.pane))?;
    }
    if status.pane(&request.pane)?.lacks_paste && request.prompt.text().len() > MAX_TERMINAL_LINE_BYTES {
        let problem = "the agent has not asked for pasted text, and a terminal cuts a typed line at 4095 bytes";
        return Err(Error::usage(problem, "put the text in a file, and send its name").into());
    }
    let holder = status.pane(&request.pane)?.holder.clone();

    let ticket = new_ticket()?;
    let mut sender = Sender {
        state,
        request,
        holder,
        ticket,
        started: status.now,
        now: status.now,
        timeout,
        subscription,
        on_notice,
    };
    let taken = sender.submit()?;
    match taken.seq {
        Some(seq) if request.waits_for_reply => sender.wait_for_reply(seq, taken.position.as_ref()),
        seq => Ok(Sent::Taken { seq }),
    }
}

fn wake(state: &StateDir, pane: &PaneName) -> Result<(), ScriptError> {
    let Woken::Failed(judgement) = wake_for_use(state, pane)? else { return Ok(()) };
    let hint = match &judgement.obstacle {
        Some(obstacle) => next_step(pane, obstacle),
        None => "`paneward verify` says more, and a second send goes through".into(),
    };
    Err(ScriptError::stopped(pane, StopReason::NotWoken { problem: describe_failure(&judgement), hint }))
}

/// A prompt that the agent has taken.
struct Taken {
    /// `None` for a command that started no turn.
    seq: Option<u64>,
    position: Option<TurnPosition>,
}

struct Sender<'a> {
    state: &'a StateDir,
    request: &'a SendRequest,
    /// The pane's holder when the send began.
    holder: HolderId,
    ticket: u64,
    /// When the send began, on the daemon's clock.
    started: Time,
    /// The time of the daemon's latest answer.
    now: Time,
    timeout: Timeout,
    subscription: PaneSubscription<'a>,
    on_notice: &'a mut dyn FnMut(SendNotice),
}

impl Sender<'_> {
    /// Queues the prompt, and waits until the agent has taken it.
    fn submit(&mut self) -> Result<Taken, ScriptError> {
        self.begin_step_with_daemon();
        let SendRequest { pane, prompt, not_after, .. } = self.request;
        let expires = self.timeout.deadline().map(on_boot_clock).into_iter().chain(*not_after).min();
        let result = match self.subscription.send(pane, self.ticket, prompt.text(), expires) {
            Ok(()) => self.wait_until_taken(),
            Err(refusal @ Error::Refused(_)) => return Err(refusal.into()),
            Err(error) => Err(error.into()),
        };
        match result {
            // The daemon may have had the text, so no error but a refusal shows that it was not typed.
            Err(ScriptError::Other(error)) => Err(self.unconfirmed(Unconfirmed::Failed(Box::new(error)))),
            result => result,
        }
    }

    fn wait_until_taken(&mut self) -> Result<Taken, ScriptError> {
        let notice_at = Instant::now() + NOTICE_AFTER;
        let mut has_given_notice = false;
        loop {
            self.begin_step_with_daemon();
            let Some(pane) = self.peek()? else { return self.result_for_closed_pane() };
            let queued = self.own_prompt(&pane);
            if let Some(queued) = queued
                && let Some(taken) = self.check_progress(queued, &pane)?
            {
                return Ok(taken);
            }

            let stage = queued.map(|queued| queued.stage);
            if self.timeout.has_passed() {
                return self.withdraw(&pane, stage);
            }
            // The pane was parked just as the prompt was queued.
            if pane.is_parked && !pane.is_restoring {
                wake(self.state, &pane.name)?;
                continue;
            }
            if !has_given_notice && Instant::now() >= notice_at {
                has_given_notice = true;
                (self.on_notice)(SendNotice::HeldUp(Holdup::find(self.state, &pane, stage)));
            }
            self.subscription.wait(self.timeout.remaining().min(NOTICE_AFTER))?;
        }
    }

    /// Returns `None` while the prompt is under way, and fails if the engine has given it up.
    fn check_progress(&mut self, queued: &QueuedPrompt, pane: &PaneView) -> Result<Option<Taken>, ScriptError> {
        match queued.stage {
            Stage::Waiting { .. } | Stage::Typing | Stage::Typed { .. } => Ok(None),
            Stage::Taken { seq } => {
                if queued.has_other_text {
                    (self.on_notice)(SendNotice::LoggedOtherText);
                }
                Ok(Some(Taken { seq, position: queued.position.clone() }))
            }
            Stage::Failed(Stop::Unconfirmed) if queued.is_unanswered => {
                let holdup = Holdup::find(self.state, pane, Some(Stage::Typing));
                Err(self.unconfirmed(Unconfirmed::Unanswered(holdup)))
            }
            Stage::Failed(stop) => {
                let signal_lost = pane.signal_lost.clone();
                Err(self.stopped(StopReason::Reported { stop, signal_lost, may_be_typed: queued.may_be_typed }))
            }
        }
    }

    /// A command such as `/exit` closes its pane, and has then been taken.
    fn result_for_closed_pane(&self) -> Result<Taken, ScriptError> {
        if self.request.prompt.is_command() && !self.request.waits_for_reply && self.closed_after_typing()? {
            return Ok(Taken { seq: None, position: None });
        }
        Err(self.stopped(StopReason::ClosedDuringSend))
    }

    /// As a pane closes, the engine fails every prompt but a command that was typed. So a close on record without
    /// such a failure shows that the command was typed.
    fn closed_after_typing(&self) -> Result<bool, Error> {
        let mut has_closed = false;
        let mut has_failed = false;
        journal::decisions(&self.state.journal(), &mut |decision| {
            if decision.pane.as_ref() == Some(&self.request.pane) && decision.at >= self.started {
                match decision.kind {
                    DecisionKind::PaneClosed => has_closed = true,
                    DecisionKind::SendFailed { reason: Stop::Gone } => has_failed = true,
                    _ => {}
                }
            }
            Ok(())
        })?;
        Ok(has_closed && !has_failed)
    }

    /// Called when the time is up. Only the daemon can say that the prompt was not typed and never will be.
    fn withdraw(&mut self, pane: &PaneView, earlier_stage: Option<Stage>) -> Result<Taken, ScriptError> {
        self.begin_step_with_daemon();
        let Some(queued) = self.subscription.withdraw(&self.request.pane, self.ticket)? else {
            return Err(self.unconfirmed(Unconfirmed::Forgotten));
        };
        if let Some(taken) = self.check_progress(&queued, pane)? {
            return Ok(taken);
        }
        if !matches!(queued.stage, Stage::Waiting { .. }) {
            let holdup = Holdup::find(self.state, pane, Some(queued.stage));
            return Err(self.unconfirmed(Unconfirmed::TimedOut(holdup)));
        }

        // A holder that declines to type at the deadline looks as if it had found a draft, so an earlier wait says
        // more.
        let stage = match earlier_stage {
            Some(waiting @ Stage::Waiting { .. }) => waiting,
            _ => queued.stage,
        };
        let holdup = Holdup::find(self.state, pane, Some(stage));
        Err(TimedOut::PromptWithdrawn { pane: self.request.pane.clone(), holdup }.into())
    }

    fn wait_for_reply(&mut self, seq: u64, position: Option<&TurnPosition>) -> Result<Sent, ScriptError> {
        let end = self.wait_for_end(seq)?;
        if end.seq != seq {
            let reply = end.read_reply(self.state, &self.request.pane, &self.timeout);
            return Ok(Sent::Ended { end, reply });
        }
        self.timeout.begin_step(TimedOut::ReadingReply { pane: self.request.pane.clone(), seq, outcome: end.outcome });
        // The prompt's own position also requires that the turn has the text which was sent.
        let reply = TurnReply::read(self.state, position, end.outcome, self.timeout.deadline());
        Ok(Sent::Ended { end, reply })
    }

    fn wait_for_end(&mut self, seq: u64) -> Result<TurnEnd, ScriptError> {
        let name = &self.request.pane;
        let turn = TurnId { pane: name, open_at: self.started, seq, patience: self.request.patience };
        loop {
            self.timeout.begin_step(TimedOut::InTurn { pane: name.clone(), seq });
            let pane = self.peek()?;
            if let Some(pane) = &pane
                && self.own_prompt(pane).is_some_and(|queued| queued.is_abandoned)
            {
                let reason = match pane.stop() {
                    Some(stop) => StopReason::reported(stop, Some(pane)),
                    None => StopReason::AbandonedTurn,
                };
                return Err(self.stopped(reason));
            }
            if let Some(end) = turn.find_end(self.state, pane.as_ref(), self.now)? {
                return Ok(end);
            }
            if self.timeout.has_passed() {
                return Err(TimedOut::InTurn { pane: name.clone(), seq }.into());
            }
            self.subscription.wait(self.request.patience.longest_wait(pane.as_slice(), &self.timeout))?;
        }
    }

    /// The pane as it is now. `None` once it is closed, even if another pane has taken its name.
    fn peek(&mut self) -> Result<Option<PaneView>, Error> {
        let mut status = self.subscription.peek(std::slice::from_ref(&self.request.pane))?;
        self.now = status.now;
        let Some(pane) = status.panes.pop() else { return Ok(None) };
        let is_same_pane = pane.holder == self.holder || self.own_prompt(&pane).is_some();
        Ok(if is_same_pane { Some(pane) } else { None })
    }

    fn own_prompt<'pane>(&self, pane: &'pane PaneView) -> Option<&'pane QueuedPrompt> {
        pane.sends.iter().find(|queued| queued.ticket == self.ticket)
    }

    fn begin_step_with_daemon(&self) {
        self.timeout.begin_step(self.unconfirmed(Unconfirmed::DaemonTimedOut));
    }

    fn stopped(&self, reason: StopReason) -> ScriptError {
        ScriptError::stopped(&self.request.pane, reason)
    }

    fn unconfirmed(&self, cause: Unconfirmed) -> ScriptError {
        self.stopped(StopReason::Unconfirmed(cause))
    }
}
