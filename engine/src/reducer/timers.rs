//! Every timeout that a pane can have, and the scheduling of the earliest.
//!
//! No timer is stored. Each is worked out from the state whenever a pane settles, so none can be left set by mistake.

use crate::model::{Millis, Request, Time, Wait};
use crate::rules::lifecycle::departure;
use crate::rules::restore::proof;
use crate::rules::tracking::{self, silence, turns};
use crate::rules::{parking, sending};
use crate::state::{AgentRun, FollowedLog, Pane, Presence, State, Step};

/// A turn whose log has been quiet for this long gets a forced read.
const QUIET_TURN: Millis = 120_000;

/// Defines an enum along with the list of its variants, `ALL`, so that no timer can be left out of that.
///
/// Each variant's comment says what is true once it expires. `explain` shows that to the user.
macro_rules! timer_enum {
    ($(#[$enum_doc:meta])* enum $name:ident { $($(#[doc = $doc:literal])+ $variant:ident,)+ }) => {
        $(#[$enum_doc])*
        #[derive(Clone, Copy)]
        enum $name {
            $($(#[doc = $doc])+ $variant,)+
        }

        impl $name {
            const ALL: [Self; [$(Self::$variant),+].len()] = [$(Self::$variant),+];

            fn wait_until(self, expiry: Time) -> Wait {
                let outcome = match self {
                    $(Self::$variant => concat!($($doc),+),)+
                };
                Wait { outcome: outcome.trim_start(), until: Some(expiry) }
            }
        }
    };
}

timer_enum! {
    /// A timeout that is judged by what is on disk. When it expires the engine asks for a forced read, and the rule
    /// that it belongs to acts only on the answer. A lost notification therefore cannot pass for silence.
    enum ReadTimer {
        /// Another agent has ended, so a pane without keys is looked at in case a shutdown has begun.
        LookBeforeShutdown,
        /// The agent has ended, and its log is read for the last time.
        LastRead,
        /// The pane's shell has outlived its agent.
        ShellReturns,
        /// The user has asked for another session, and the present one is read first.
        ReadBeforeSwitch,
        /// A restored agent is ready, and is read once more before the verdict.
        LookBeforeVerdict,
        /// A restored agent has had its time to become ready.
        RestoreTimesOut,
        /// A match between lines and turns can no longer change.
        MatchDecidable,
        /// The session that the process has named is known not to be a sub-agent's.
        ClaimConfirmed,
        /// The old session has had its time to end its turn, so the claimed one is bound.
        ClaimOverdue,
        /// No session can still be born that fits an inference's lines better.
        BasisExpires,
        /// No key has explained a turn in an inferred session.
        InferenceRefuted,
        /// A prompt that fits its session badly can no longer start a turn elsewhere.
        ProvisionalBindingHolds,
        /// The window in which a line's turn should begin is over.
        LineWindowCloses,
        /// No log has shown a line, so it is given up.
        LineOverdue,
        /// A lost log is tried again.
        Reattach,
        /// The agent has been at work for a long time, and its log has not grown.
        QuietTurn,
        /// The Enter of a new session's first turn would have been reported by now.
        FirstKeyOverdue,
        /// The copy of earlier turns with which a continued session starts would have been written by now.
        CopyOverdue,
        /// A turn has begun while the agent seems at rest, so its status is read again.
        ForeignTurnConfirmed,
        /// The record with the latest turn's prompt would have been written by now.
        PromptRecordOverdue,
        /// The agent is idle, and its log still has no record of the turn's end.
        EndRecordOverdue,
        /// The agent has put up its interface and reported no status, so it shows a dialog.
        FirstStatusOverdue,
        /// Not even a slow start explains that any more, so a waiting prompt is given up.
        SlowFirstStatusOverdue,
        /// A dialog that was open when the turn ended is open still.
        DialogOutlastsTurn,
        /// Nothing else speaks against parking the pane, so it is read once more before the order.
        ReadBeforeParking,
    }
}

impl ReadTimer {
    /// When the timer expires, if it is running. `log` is the bound log of a run that is not retired.
    fn expiry(self, pane: &Pane, run: &AgentRun, log: Option<&FollowedLog>) -> Option<Time> {
        let binding = run.identity.binding().filter(|_| !run.is_retired());
        // There is one of these timers for each line, so those that have been dealt with are left out.
        let is_pending = |time: &Time| *time > pane.reads.checked_until();
        match self {
            Self::LookBeforeShutdown => pane.reads.look_due(),
            Self::LastRead => match run.presence() {
                Presence::Gone { read_at, .. } => Some(read_at),
                Presence::Here | Presence::Retired { .. } => None,
            },
            Self::ShellReturns => departure::shell_returns_at(pane),
            Self::ReadBeforeSwitch => pane.inbox.read_before_switch(),
            Self::LookBeforeVerdict => proof::last_look_due(pane),
            Self::RestoreTimesOut => pane.recovery.due(),
            Self::MatchDecidable => run.identity.decidable_at(),
            Self::ClaimConfirmed => run.identity.pending_claim()?.not_before,
            Self::ClaimOverdue => Some(run.identity.pending_claim()?.by),
            Self::BasisExpires => binding?.basis_expires(),
            Self::InferenceRefuted => binding?.withdrawal_due(),
            Self::ProvisionalBindingHolds => binding?.provisional_until(),
            Self::LineWindowCloses => run.lines.unanswered().map(|line| line.window_ends_at).filter(is_pending).min(),
            Self::LineOverdue => {
                run.lines.unanswered().map(|line| silence::give_up_at(run, line)).filter(is_pending).min()
            }
            Self::Reattach => log?.retry_due(),
            Self::QuietTurn => quiet_turn_due(pane, run, log),
            Self::FirstKeyOverdue if binding?.is_caught_up() => None,
            Self::FirstKeyOverdue => log?.first_key_due(),
            Self::CopyOverdue => log.and(tracking::copy_due(run)),
            Self::ForeignTurnConfirmed => tracking::status_due(pane, run, log?),
            Self::PromptRecordOverdue => log?.prompt_record_due(),
            Self::EndRecordOverdue => turns::unlogged_end_due(run, log?),
            Self::FirstStatusOverdue => pane.first_status_due(),
            Self::DialogOutlastsTurn => pane.outlasting_dialog_due(),
            Self::SlowFirstStatusOverdue => pane.slow_first_status_due(),
            Self::ReadBeforeParking => parking::attempt::read_due(pane),
        }
    }
}

fn quiet_turn_due(pane: &Pane, run: &AgentRun, log: Option<&FollowedLog>) -> Option<Time> {
    let busy_since = match run.turns.open_turn() {
        Some(turn) => turn.announced,
        None if run.status.is_busy() && !run.is_retired() => run.status.since()?,
        None => return None,
    };
    let last_write = log.map_or(busy_since, FollowedLog::modified);
    Some(busy_since.max(last_write).max(pane.reads.checked_until()) + QUIET_TURN)
}

timer_enum! {
    /// A timeout that no file can change, and that is judged by the clock alone.
    enum ClockTimer {
        /// A restore has run out of time, perhaps without any agent having started.
        RestoreTimesOut,
        /// A sent prompt has been in its present stage for too long, or may be tried again.
        SendStageTimesOut,
        /// The sender of a prompt has not come back since the daemon restarted.
        SenderOverdue,
        /// The agent has had its time to open a dialog or its session, or to get over an interrupt, so a waiting prompt may be typed.
        SessionOpened,
        /// The pane's shell has outlived a departed agent for longer than a shutdown takes.
        DepartedForgotten,
        /// The pane has been idle for as long as `[park] after` says.
        IdleForLong,
        /// The agent of a pane that is to be parked has had its time to store its latest turn.
        SurveyBeforeParking,
        /// An attempt to park the pane has taken too long.
        ParkingTimesOut,
    }
}

impl ClockTimer {
    /// When the timer expires, if it is running.
    fn expiry(self, state: &State, pane: &Pane) -> Option<Time> {
        let prompts = pane.sends.all();
        match self {
            // Once it has expired, a pane with an agent waits for the forced read.
            Self::RestoreTimesOut => pane.recovery.due().filter(|due| *due > state.now()),
            Self::SendStageTimesOut => prompts.iter().filter_map(|prompt| prompt.due).min(),
            Self::SenderOverdue => prompts.iter().filter_map(|prompt| prompt.sender_due).min(),
            Self::SessionOpened if prompts.is_empty() => None,
            Self::SessionOpened => sending::keys_at_risk_until(pane, state.now()),
            Self::DepartedForgotten => departure::forgotten_at(state, pane),
            Self::IdleForLong => parking::attempt::due_by_setting(state, pane),
            Self::SurveyBeforeParking => parking::attempt::survey_due(pane),
            Self::ParkingTimesOut => pane.parking.due(),
        }
    }
}

/// Asks for a forced read if a timer needs one now, and has the pane woken when its next timer expires.
pub(super) fn schedule(step: &mut Step, pane: &mut Pane) {
    let mut next_read = next_read(step.state, pane);
    if next_read.is_some_and(|due| due <= step.now) {
        ask_for_forced_read(step, pane);
        // The answer will make the pane dirty.
        next_read = None;
    }
    let next_by_clock = ClockTimer::ALL.into_iter().filter_map(|timer| timer.expiry(step.state, pane)).min();
    let wake = if pane.is_closed() { None } else { [next_read, next_by_clock].into_iter().flatten().min() };
    step.state.timers.set(pane, wake);
}

/// The earliest expiry that no forced read has covered yet. `None` while a read is under way.
fn next_read(state: &State, pane: &Pane) -> Option<Time> {
    let run = pane.run()?;
    if pane.reads.is_under_way() {
        return None;
    }
    let log = if run.is_retired() { None } else { state.bound_log(run) };
    let expiries = ReadTimer::ALL.into_iter().filter_map(|timer| timer.expiry(pane, run, log));
    expiries.filter(|expiry| *expiry > pane.reads.checked_until()).min()
}

/// The pane's timers that have yet to have their effect, earliest first.
pub(super) fn running(state: &State, pane: &Pane) -> Vec<Wait> {
    let mut waits = Vec::new();
    if let Some(run) = pane.run() {
        let log = if run.is_retired() { None } else { state.bound_log(run) };
        for timer in ReadTimer::ALL {
            let expiry = timer.expiry(pane, run, log).filter(|expiry| *expiry > pane.reads.checked_until());
            waits.extend(expiry.map(|expiry| timer.wait_until(expiry)));
        }
    }
    for timer in ClockTimer::ALL {
        waits.extend(timer.expiry(state, pane).map(|expiry| timer.wait_until(expiry)));
    }
    waits.sort_by_key(|wait| wait.until);
    waits
}

fn ask_for_forced_read(step: &mut Step, pane: &mut Pane) {
    let Some(run) = pane.run() else { return };
    let session = run.session().cloned();
    step.request(Request::Check { pane: pane.name().clone(), asked: step.now, session, place: run.folder().cloned() });
    pane.reads.note_request(step.now);
}
