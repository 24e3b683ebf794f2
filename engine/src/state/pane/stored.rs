//! A pane as it is stored. These names are fixed; `state::stored` says how to change the format.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::background::Background;
use super::ended_turns::EndedTurns;
use super::focus::Focus;
use super::forced_reads::ForcedReads;
use super::host::Host;
use super::inbox::Inbox;
use super::parking::Parking;
use super::parts::{Life, Pane};
use super::records::Records;
use super::recovery::Recovery;
use super::send_queue::SendQueue;
use super::spans::Spans;
use crate::model::{Ended, EndedTurn, HolderId, Location, PaneName, PaneRecord, PaneState, Time, TurnPosition};
use crate::state::run::AgentRun;

#[derive(Serialize, Deserialize)]
pub(super) struct StoredPane {
    name: PaneName,
    holder: HolderId,
    pid: u32,
    cwd: Location,
    shows_keys: bool,
    life: Life,
    closing: bool,
    seq: u64,
    occupant: Option<Box<AgentRun>>,
    departed: Option<Box<AgentRun>>,
    record: Option<Box<PaneRecord>>,
    found_record: Option<Box<PaneRecord>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    may_be_finished_job: bool,
    #[serde(default)]
    is_launch_unsaved: bool,
    last_end: Option<Ended>,
    #[serde(default)]
    spells: VecDeque<(Time, PaneState)>,
    #[serde(default)]
    recovery: Recovery,
    #[serde(default)]
    books: Spans,
    #[serde(default)]
    sends: SendQueue,
    #[serde(default)]
    is_focused: bool,
    #[serde(default)]
    is_unread: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_visited: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    typed_at: Option<Time>,
    intake: Inbox,
    checked: Time,
    checking: Option<Time>,
    look_due: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    polled_until: Option<Time>,
    wake: Option<Time>,
    #[serde(default)]
    parking: Parking,
    #[serde(default, skip_serializing_if = "VecDeque::is_empty")]
    recent_turns: VecDeque<EndedTurn>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    next_position: Option<TurnPosition>,
    #[serde(default, skip_serializing_if = "Background::was_never_seen")]
    background: Background,
}

impl From<Pane> for StoredPane {
    fn from(pane: Pane) -> Self {
        Self {
            name: pane.name,
            holder: pane.host.holder,
            pid: pane.host.pid,
            cwd: pane.host.cwd,
            shows_keys: pane.host.shows_keys,
            life: pane.life,
            closing: pane.is_closing,
            seq: pane.ended_turns.count,
            occupant: pane.run,
            departed: pane.departed,
            record: pane.records.stored,
            found_record: pane.records.found,
            may_be_finished_job: pane.records.may_be_finished_job,
            is_launch_unsaved: pane.host.is_launch_unsaved,
            last_end: pane.ended_turns.latest,
            spells: pane.state_changes,
            recovery: pane.recovery,
            books: pane.spans,
            sends: pane.sends,
            is_focused: pane.focus.is_focused,
            is_unread: pane.focus.is_unread,
            is_visited: pane.focus.is_visited,
            typed_at: pane.focus.typed_at,
            intake: pane.inbox,
            checked: pane.reads.checked,
            checking: pane.reads.asked,
            look_due: pane.reads.look_due,
            polled_until: pane.reads.polled_until,
            wake: pane.wake,
            parking: pane.parking,
            recent_turns: pane.ended_turns.recent,
            next_position: pane.ended_turns.next_position,
            background: pane.background,
        }
    }
}

impl From<StoredPane> for Pane {
    fn from(stored: StoredPane) -> Self {
        Self {
            name: stored.name,
            life: stored.life,
            is_closing: stored.closing,
            run: stored.occupant,
            departed: stored.departed,
            state_changes: stored.spells,
            recovery: stored.recovery,
            spans: stored.books,
            sends: stored.sends,
            inbox: stored.intake,
            wake: stored.wake,
            parking: stored.parking,
            background: stored.background,
            host: Host {
                holder: stored.holder,
                pid: stored.pid,
                cwd: stored.cwd,
                shows_keys: stored.shows_keys,
                is_launch_unsaved: stored.is_launch_unsaved,
            },
            ended_turns: EndedTurns {
                count: stored.seq,
                latest: stored.last_end,
                recent: stored.recent_turns,
                next_position: stored.next_position,
            },
            records: Records {
                stored: stored.record,
                found: stored.found_record,
                may_be_finished_job: stored.may_be_finished_job,
            },
            focus: Focus {
                is_focused: stored.is_focused,
                is_unread: stored.is_unread,
                is_visited: stored.is_visited,
                typed_at: stored.typed_at,
            },
            reads: ForcedReads {
                checked: stored.checked,
                asked: stored.checking,
                look_due: stored.look_due,
                polled_until: stored.polled_until,
            },
        }
    }
}
