//! One sentence for each decision.

use paneward_engine::ledger::Reason;
use paneward_engine::parking::ParkRefusal;
use paneward_engine::sending::Stop;
use paneward_engine::verify::Gap;
use paneward_engine::{Decision, DecisionKind, Doubt, Evidence};
use paneward_support::text::{count, safe};

use super::exits::describe_exit;
use super::ids::short;
use super::obstacles::describe_obstacle;
use super::times::clock;

/// The sentence for a decision, safe to print.
pub fn describe(kind: &DecisionKind) -> String {
    let sentence = match kind {
        DecisionKind::PaneStarted { pid } => format!("started, pid {pid}"),
        DecisionKind::PaneDown { exit } => format!("down: it {}", describe_exit(*exit)),
        DecisionKind::PaneClosed => "closed".into(),
        DecisionKind::PaneParked => "parked".into(),
        DecisionKind::ParkRefused { reason } => format!("not parked: {}", describe_park_refusal(reason)),
        DecisionKind::PaneRenamed { from } => format!("renamed from {from}"),
        DecisionKind::RemoteAsked { action, by } => format!("{by} asked for `{}`", action.words()),
        DecisionKind::PaneWoken { verdict } => format!("woken: {}", verdict.name()),
        DecisionKind::AgentStarted { agent } => format!("runs {agent}"),
        DecisionKind::AgentLeft { agent } => format!("{agent} has ended; a shell again"),
        DecisionKind::SessionBound { session, evidence } => {
            let inferred = if evidence.is_inferred() { ", inferred" } else { "" };
            format!("bound to {} ({}{inferred})", short(session), evidence.name())
        }
        DecisionKind::SessionWithdrawn { session, reason } => {
            format!("no longer bound to {}: {reason}", short(session))
        }
        DecisionKind::SessionAmbiguous { candidates } => {
            let candidates: Vec<String> = candidates.iter().map(short).collect();
            format!("left unbound: the evidence is ambiguous ({})", candidates.join(", "))
        }
        DecisionKind::SessionShared { session, with } => format!("opened {}, which pane {with} holds", short(session)),
        DecisionKind::TurnBegan => "turn began".into(),
        DecisionKind::TurnBlocked => "blocked: waiting for the user".into(),
        DecisionKind::TurnResumed => "working again".into(),
        DecisionKind::TurnEnded { seq, outcome } => format!("turn {seq} {}", outcome.name()),
        DecisionKind::SignalLost { reason } => format!("signal lost: {reason}"),
        DecisionKind::SignalRestored => "signal restored".into(),
        DecisionKind::CaptureGap { gap: Gap::Unproven(doubt) } => {
            format!("would come back unproven: {}", describe_doubt(*doubt))
        }
        // Its copy may still bring it back, which the engine does not know.
        DecisionKind::CaptureGap { gap: Gap::HistoryLost } => describe_gap(Gap::HistoryLost).into(),
        DecisionKind::CaptureGap { gap } => format!("would not come back: {}", describe_gap(*gap)),
        DecisionKind::CaptureTaken { panes, gaps } => {
            format!("captured {}, with {}", count(*panes as u64, "pane"), count(*gaps as u64, "coverage gap"))
        }
        DecisionKind::VerifyJudged { verdict } => format!("verdict: {}", verdict.name()),
        DecisionKind::VerifyDone { ok: true } => "verified: every pane is back".into(),
        DecisionKind::VerifyDone { ok: false } => "verified: not every pane is back".into(),
        DecisionKind::RestorePlanned { session, repair, dry_run, .. } => {
            let will = if *dry_run { "would" } else { "will" };
            let repair = if *repair { "repair and " } else { "" };
            match session {
                Some(session) => format!("{will} {repair}resume {}", short(session)),
                None => format!("{will} start afresh"),
            }
        }
        DecisionKind::RestoreHeld { obstacle, .. } => format!("not restored: {}", describe_obstacle(obstacle)),
        DecisionKind::RestoreEnded { verdict } => format!("restore ended: {}", verdict.name()),
        DecisionKind::WriteConflict { with, path } => format!("conflict: pane {with} also wrote {path}"),
        DecisionKind::LinkFound { sessions: [first, second], path, .. } => {
            format!("candidate link: {first} and {second} both wrote {path}")
        }
        DecisionKind::LedgerRefused { by, target, reason } => {
            format!("{by} may not supersede {target}: {}", describe_reason(*reason))
        }
        DecisionKind::LedgerRead { sessions, unidentified } => {
            format!("the ledger holds {}, and {unidentified} unidentified", count(sessions.len() as u64, "session"))
        }
        DecisionKind::SendTaken { seq } => format!("took a sent prompt as turn {seq}"),
        DecisionKind::SendFailed { reason } => format!("a send failed: {}", describe_stop(*reason)),
        DecisionKind::Warning { reason } => format!("warning: {reason}"),
    };
    safe(&sentence).into_owned()
}

/// A line for a decision that has gone (`-`) or come (`+`). Only one that has gone has a number on record.
pub(crate) fn describe_change(sign: char, decision: &Decision) -> String {
    let number = if sign == '-' { format!("#{} ", decision.n) } else { String::new() };
    let pane = decision.pane.as_ref().map_or(String::new(), |pane| format!("{}: ", safe(pane.as_str())));
    format!("{sign} {}  {number}{pane}{}", clock(decision.at), describe(&decision.kind))
}

pub fn describe_stop(stop: Stop) -> &'static str {
    match stop {
        Stop::Blocked => "it is blocked, waiting for the user",
        Stop::Gone => "it is down, or its agent has ended",
        Stop::SignalLost => "it has lost its signal",
        Stop::NotWoken => "it was parked, and has not come back as it was",
        Stop::Unconfirmed => "the prompt was typed, and the agent's record does not show it",
    }
}

pub fn describe_park_refusal(refusal: &ParkRefusal) -> String {
    let text = match refusal {
        ParkRefusal::Down => "it is down",
        ParkRefusal::NoAgent => "no agent runs in it",
        ParkRefusal::NotInHolder => "it is not in a holder, as tmux or another host has its terminal",
        ParkRefusal::OldHolder => "its holder was started by an earlier release, which cannot park",
        ParkRefusal::Starting => "its agent is still starting",
        ParkRefusal::Busy => "it is busy",
        ParkRefusal::Blocked => describe_stop(Stop::Blocked),
        ParkRefusal::SignalLost => "it has lost its signal, so it may be busy",
        ParkRefusal::PromptWaiting => "a sent prompt is waiting for it",
        ParkRefusal::RecentlyUsed => "it has not been idle for that long",
        ParkRefusal::BackgroundWork => "its agent has work running in the background",
        ParkRefusal::Draft => "a prompt may be half-written in it",
        ParkRefusal::UserProcess { pid } => return format!("process {pid} is at work in it"),
        ParkRefusal::Suspended => "its agent is suspended",
        ParkRefusal::Obstacle(obstacle) => return format!("it would not come back: {}", describe_obstacle(obstacle)),
        ParkRefusal::HistoryLost => describe_gap(Gap::HistoryLost),
        ParkRefusal::Unproven(doubt) => return format!("it would come back unproven: {}", describe_doubt(*doubt)),
        ParkRefusal::NotRestored => "its latest restore did not bring it back as it was",
        ParkRefusal::NotCopied => "its conversation's copy could not be brought up to date",
        ParkRefusal::Disturbed => "something happened in it while it was being checked",
        ParkRefusal::TimedOut => "its holder did not answer, or its files could not be checked in time",
        ParkRefusal::TurnCutOff => "its agent began a turn just as it was ended; that turn is cut off, and it is woken",
    };
    text.into()
}

pub fn describe_reason(reason: Reason) -> &'static str {
    match reason {
        Reason::TargetNotAbandoned => "that one was not abandoned",
        Reason::NoSharedJoinKey => "they share neither a raw id nor a start",
    }
}

pub fn describe_gap(gap: Gap) -> &'static str {
    match gap {
        Gap::NoIdentity => "its conversation is not known",
        Gap::NothingResumable => "its conversation has nothing on disk to resume",
        Gap::NoLaunchRecord => "its launch record could not be written",
        Gap::HistoryLost => "its conversation has lost messages",
        Gap::Unproven(doubt) => describe_doubt(doubt),
    }
}

pub fn describe_doubt(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::DamagedRecord => "paneward's own record of it was lost or damaged",
        Doubt::Guessed => "its conversation is only a guess from timing",
        Doubt::MayHaveLeft => "it may have gone to another conversation, and nothing showed which",
        Doubt::Rival => "another conversation of its directory may have been its own",
        Doubt::Unsearched => "the agent's store could not be searched for other conversations",
        Doubt::UnknownFormat => "its log does not show all its work in a form that paneward can read",
        Doubt::Uncounted => {
            "its messages could not be counted: the store cannot be read, is past a limit or has unknown records"
        }
        Doubt::Rewritten => {
            "its transcript may have been cut or replaced, and its counts cannot prove that it is whole"
        }
        Doubt::OtherDirectory => "it runs in another directory than before",
        Doubt::Uncompared => "its history was proven under another key, or was never compared with the earlier proof",
        Doubt::SecondWriter => "another program wrote its conversation's latest turn, which may displace its own turns",
        Doubt::Other => "the snapshot gives a reason that this paneward does not know",
    }
}

pub fn describe_evidence(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Manual => "you chose it with `paneward bind`",
        Evidence::Process => "the agent's own process names it",
        Evidence::Assigned => "the command line names it",
        Evidence::Prompt => {
            "what was typed here is a prompt in it, and no conversation that is still free fits as well"
        }
        Evidence::Enter => "it alone started a turn within 2 s of an Enter that only this pane pressed",
        Evidence::Late => "it alone was born in this directory after this pane's Enter, though late",
        Evidence::Birth => "it was born while no other unbound agent ran in this directory",
    }
}
