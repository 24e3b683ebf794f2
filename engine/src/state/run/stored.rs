//! A run as it is stored. These names are fixed; `state::stored` says how to change the format.

use serde::{Deserialize, Serialize};

use super::agent_run::{AgentRun, Presence};
use super::binding::Binding;
use super::ending::{Ending, KeyWithOtherPurpose};
use super::identity::{Fallback, Identity, PendingClaim, SharedSession};
use super::launch::LaunchState;
use super::message_count::MessageCount;
use super::rivals::{RivalScope, Rivals, Search};
use super::session_use::SessionUse;
use super::signal::Signal;
use super::status::ReportedStatus;
use super::turn_tracker::{OpenTurn, TurnTracker};
use super::typed_lines::TypedLines;
use super::unobserved::Unobserved;
use crate::model::{Activity, AgentKind, Claim, Evidence, Location, Process, SessionFolder, SessionId, Time};
use crate::state::followed_log::SeenTurn;

#[derive(Serialize, Deserialize)]
pub(super) struct StoredRun {
    agent: AgentKind,
    process: Process,
    cwd: Location,
    home: Location,
    place: Option<SessionFolder>,
    #[serde(default)]
    started: Time,
    since: Time,
    presence: Presence,
    fresh: bool,
    prompted: bool,
    submitted: bool,
    has_switched: bool,
    binding: Option<Binding>,
    claim: Option<Claim>,
    #[serde(default)]
    claimed_at: Time,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_child_open: bool,
    pending: Option<PendingClaim>,
    shared: Option<(SessionId, Evidence)>,
    ambiguous: Vec<SessionId>,
    ripens: Option<Time>,
    #[serde(default)]
    inferred_at: Time,
    typed: TypedLines,
    unexplained: Option<SeenTurn>,
    interrupts: [Time; 2],
    activity: Option<(Activity, Time)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rested_since: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    has_tasks: Option<bool>,
    ready_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    interface_at: Option<Time>,
    dialog_dismissed_at: Option<Time>,
    turn: Option<OpenTurn>,
    lost: Option<String>,
    #[serde(default)]
    lost_a_turn: bool,
    misses_ends: bool,
    #[serde(default)]
    history: MessageCount,
    #[serde(default)]
    was_cut_off: bool,
    #[serde(default)]
    may_be_cut_off: bool,
    #[serde(default)]
    may_have_lost_turn: bool,
    #[serde(default)]
    was_quit: bool,
    key_with_other_purpose: Option<KeyWithOtherPurpose>,
    last_choice_at: Option<Time>,
    #[serde(default)]
    has_lost_fallback: bool,
    earlier_history: Option<(SessionId, MessageCount)>,
    host_lost_at: Option<Time>,
    #[serde(default)]
    may_outlive_host: bool,
    last_search: Option<RivalScope>,
    fallback: Option<Fallback>,
    #[serde(default)]
    rival_search: Search,
    #[serde(default)]
    has_missed_keys: bool,
    #[serde(default)]
    was_unwatched: bool,
    #[serde(default)]
    has_unlogged_work: bool,
    #[serde(default)]
    has_damaged_record: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    may_have_had_prompt: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    drew_after_stop_at: Option<Time>,
    #[serde(default)]
    launch: LaunchState,
}

impl From<AgentRun> for StoredRun {
    fn from(run: AgentRun) -> Self {
        Self {
            agent: run.agent,
            process: run.process,
            cwd: run.cwd,
            home: run.home,
            place: run.folder,
            started: run.started,
            since: run.usage.entered_at,
            presence: run.presence,
            fresh: run.usage.is_fresh,
            prompted: run.usage.has_prompt,
            submitted: run.usage.has_submit,
            has_switched: run.usage.has_switched,
            binding: run.identity.binding,
            claim: run.identity.claim,
            claimed_at: run.identity.claimed_at,
            has_child_open: run.identity.has_child_open,
            pending: run.identity.pending,
            shared: run.identity.shared.map(|shared| (shared.session, shared.evidence)),
            ambiguous: run.identity.ambiguous,
            ripens: run.identity.decidable_at,
            inferred_at: run.identity.inferred_at,
            typed: run.lines,
            unexplained: run.turns.unexplained,
            interrupts: run.turns.interrupts,
            activity: run.status.latest,
            rested_since: run.status.rested_since,
            has_tasks: run.status.has_tasks,
            ready_at: run.status.ready_at,
            interface_at: run.status.interface_at,
            dialog_dismissed_at: run.status.dialog_dismissed_at,
            turn: run.turns.open,
            lost: run.signal.lost_reason,
            launch: run.launch,
            lost_a_turn: run.signal.was_lost_in_turn,
            misses_ends: run.signal.misses_ends,
            history: run.messages,
            was_cut_off: run.ending.was_cut_off,
            may_be_cut_off: run.ending.may_be_cut_off,
            may_have_lost_turn: run.signal.may_have_lost_turn,
            was_quit: run.ending.was_quit,
            key_with_other_purpose: run.ending.key_with_other_purpose,
            last_choice_at: run.ending.last_choice_at,
            has_lost_fallback: run.identity.may_have_left,
            earlier_history: run.earlier_messages,
            host_lost_at: run.unobserved.host_lost_at,
            may_outlive_host: run.unobserved.may_outlive_host,
            last_search: run.rivals.final_scope,
            fallback: run.identity.fallback,
            rival_search: run.rivals.search,
            has_missed_keys: run.unobserved.has_missed_keys,
            was_unwatched: run.unobserved.was_unwatched,
            has_unlogged_work: run.signal.has_unlogged_work,
            has_damaged_record: run.unobserved.has_damaged_record,
            may_have_had_prompt: run.unobserved.may_have_had_prompt,
            drew_after_stop_at: run.unobserved.drew_after_stop_at,
        }
    }
}

impl From<StoredRun> for AgentRun {
    fn from(stored: StoredRun) -> Self {
        Self {
            agent: stored.agent,
            process: stored.process,
            cwd: stored.cwd,
            home: stored.home,
            folder: stored.place,
            started: stored.started,
            presence: stored.presence,
            lines: stored.typed,
            launch: stored.launch,
            messages: stored.history,
            earlier_messages: stored.earlier_history,
            usage: SessionUse {
                entered_at: stored.since,
                is_fresh: stored.fresh,
                has_prompt: stored.prompted,
                has_submit: stored.submitted,
                has_switched: stored.has_switched,
            },
            identity: Identity {
                binding: stored.binding,
                claim: stored.claim,
                claimed_at: stored.claimed_at,
                has_child_open: stored.has_child_open,
                pending: stored.pending,
                shared: stored.shared.map(|(session, evidence)| SharedSession { session, evidence }),
                ambiguous: stored.ambiguous,
                decidable_at: stored.ripens,
                inferred_at: stored.inferred_at,
                may_have_left: stored.has_lost_fallback,
                fallback: stored.fallback,
            },
            turns: TurnTracker { unexplained: stored.unexplained, interrupts: stored.interrupts, open: stored.turn },
            status: ReportedStatus {
                latest: stored.activity,
                rested_since: stored.rested_since,
                has_tasks: stored.has_tasks,
                ready_at: stored.ready_at,
                interface_at: stored.interface_at,
                dialog_dismissed_at: stored.dialog_dismissed_at,
            },
            signal: Signal {
                lost_reason: stored.lost,
                was_lost_in_turn: stored.lost_a_turn,
                misses_ends: stored.misses_ends,
                may_have_lost_turn: stored.may_have_lost_turn,
                has_unlogged_work: stored.has_unlogged_work,
            },
            rivals: Rivals { final_scope: stored.last_search, search: stored.rival_search },
            unobserved: Unobserved {
                host_lost_at: stored.host_lost_at,
                may_outlive_host: stored.may_outlive_host,
                has_missed_keys: stored.has_missed_keys,
                was_unwatched: stored.was_unwatched,
                has_damaged_record: stored.has_damaged_record,
                may_have_had_prompt: stored.may_have_had_prompt,
                drew_after_stop_at: stored.drew_after_stop_at,
            },
            ending: Ending {
                was_cut_off: stored.was_cut_off,
                may_be_cut_off: stored.may_be_cut_off,
                was_quit: stored.was_quit,
                key_with_other_purpose: stored.key_with_other_purpose,
                last_choice_at: stored.last_choice_at,
            },
        }
    }
}
