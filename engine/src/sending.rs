//! Submitting a prompt for a script: once, when the agent can take it, and tied to the turn that it starts.
//!
//! The text never comes here. The driver keeps it under its ticket, and the pane's host types it.

use serde::{Deserialize, Serialize};

use crate::TurnPosition;
use crate::identity::{Pair, Typed};
use crate::log::{Log, SeenTurn};
use crate::pane::{Occupant, Pane, Presence};
use crate::reducer::Step;
use crate::{Activity, AgentKind, Millis, PaneState, PaneView, Request, SessionId, Time, What};

pub(crate) const MAX_SENDS: usize = 256;
pub const MAX_TEXT_BYTES: usize = 128 * 1024;
const RETRY_AFTER: Millis = 500;
/// For the host's answer, and then for the agent's record.
const CONFIRM_WITHIN: Millis = 35_000;
/// A command that starts no turn by then is taken to have done its work.
const COMMAND_WITHIN: Millis = 2_500;
/// An agent that was told to resume, and shows no conversation for this long, has found none.
const OPENS_WITHIN: Millis = 10_000;
/// After a restart of the daemon, a sender has this long to ask again.
const RETURN_WITHIN: Millis = 60_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Blocked,
    /// The pane is down or closed, or its agent has ended.
    Gone,
    SignalLost,
    /// It may have been typed, and no record shows it.
    Unconfirmed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// `has_draft`: the host has found something in the input box.
    Waiting {
        has_draft: bool,
    },
    Typing,
    Typed {
        at: Time,
    },
    /// As the turn with this `seq`, or as a command that started none.
    Taken {
        seq: Option<u64>,
    },
    Failed(Stop),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Send {
    pub ticket: u64,
    pub stage: Stage,
    is_command: bool,
    /// When its present stage runs out.
    due: Option<Time>,
    /// When it is given up, as its sender has not come back.
    orphaned: Option<Time>,
    /// Where the turn that it started is, so that the sender reads that turn's reply and no other.
    #[serde(default)]
    pub position: Option<TurnPosition>,
    /// The agent logged another prompt than the one that was sent, as when it was typed into an unseen draft.
    #[serde(default)]
    pub has_other_text: bool,
    /// Its turn was dropped without an end, so the `seq` that it was promised will be another turn's.
    #[serde(default)]
    pub is_abandoned: bool,
    /// It failed after its host was asked to type it.
    #[serde(default)]
    pub may_be_typed: bool,
    /// It failed before its host had answered that request.
    #[serde(default)]
    pub is_unanswered: bool,
}

impl Send {
    /// A sender may have got its reply and left while no daemon was there to see it.
    fn is_over(&self) -> bool {
        matches!((self.stage, self.orphaned), (Stage::Failed(_), _) | (Stage::Taken { .. }, Some(_)))
    }
}

/// A turn that a sent prompt has started.
pub(crate) struct SentTurn {
    typed_at: Time,
    position: Option<TurnPosition>,
    has_other_text: bool,
}

impl SentTurn {
    /// `is_only_typist` says that no other line can have started the turn, so other text means that the agent
    /// rewrote it. Otherwise the reply counts only if the turn has the sent text.
    pub(crate) fn new(
        line: &Typed,
        turn: &SeenTurn,
        log: Option<(&SessionId, &Log)>,
        later_turns: usize,
        is_only_typist: bool,
    ) -> Self {
        let (sent, logged) = (&line.submit.digest, &turn.prompt.digest);
        let is_logged_as_rewritten = logged.is_some() && !turn.prompt.exact;
        let digest = if is_only_typist || is_logged_as_rewritten { logged } else { sent };
        Self {
            typed_at: line.at,
            position: log.and_then(|(session, log)| {
                Some(TurnPosition {
                    place: log.place.clone(),
                    session: session.clone(),
                    cursor: log.cursor.clone()?,
                    later_turns: u32::try_from(later_turns + log.unclaimed.len()).ok()?,
                    digest: digest.clone(),
                })
            }),
            has_other_text: turn.prompt.exact && logged != sent,
        }
    }
}

/// The error completes "the text …".
pub fn check_text(text: &str, is_raw: bool) -> Result<(), &'static str> {
    match text.trim_start().chars().next() {
        None => Err("is empty"),
        _ if text.len() > MAX_TEXT_BYTES => Err("is longer than 128 KiB"),
        _ if text.contains(|c: char| c.is_control() && !"\n\t".contains(c)) => {
            Err("holds a control character, which could end the paste")
        }
        Some('/' | '!') if !is_raw => Err("starts with / or !, which the agent would take for a command"),
        _ => Ok(()),
    }
}

/// Whether an agent takes this text for a command, which may start no turn.
pub fn is_command(text: &str) -> bool {
    text.trim_start().starts_with(['/', '!'])
}

/// The keys that submit a text to an agent.
pub fn keys(agent: AgentKind, text: &str) -> String {
    // Such a last word would open a completion, or a new line, with the Enter.
    let is_open = text.ends_with('\\')
        || text.split(char::is_whitespace).next_back().is_some_and(|word| word.starts_with(['$', '@']));
    let text = format!("{text}{}", if is_open { " " } else { "" });
    let paste = |text: &str| format!("\x1b[200~{text}\x1b[201~");
    let pasted = match crate::agents::profile(agent).and_then(|agent| agent.longest_plain_paste()) {
        None => paste(&text),
        Some(longest) => {
            let line = |line: &str| {
                line.chars()
                    .collect::<Vec<_>>()
                    .chunks(longest)
                    .map(|it| paste(&String::from_iter(it)))
                    .collect::<String>()
            };
            text.split('\n').map(line).collect::<Vec<_>>().join("\n")
        }
    };
    pasted + "\r"
}

/// Whether what stands before the cursor, in its row, is more than a prompt's mark. It can only hold a send back.
pub fn shows_draft(before_cursor: &str) -> bool {
    before_cursor.chars().filter(|c| !c.is_whitespace()).count() > 1 && !before_cursor.ends_with("> ")
}

impl PaneView {
    /// Why waiting for a turn of this pane is in vain.
    pub fn stop(&self) -> Option<Stop> {
        match self.state {
            PaneState::Down => Some(Stop::Gone),
            PaneState::Blocked => Some(Stop::Blocked),
            _ if self.signal_lost.is_some() => Some(Stop::SignalLost),
            _ => None,
        }
    }
}

impl Pane {
    pub(crate) fn send_timeouts(&self, now: Time) -> impl Iterator<Item = Time> {
        let opening = self.sends.first().and_then(|_| self.may_be_opening_until(now));
        self.sends.iter().flat_map(|send| [send.due, send.orphaned]).flatten().chain(opening)
    }

    /// OpenCode takes keys on its home screen while it makes a fork, and then throws them away.
    fn may_be_opening_until(&self, now: Time) -> Option<Time> {
        let is_at_home = |it: &&Occupant| !it.fresh && it.claims_no_conversation();
        Some(self.active().filter(is_at_home)?.ready_at? + OPENS_WITHIN).filter(|&time| time > now)
    }

    /// The new driver has none of their texts.
    pub(crate) fn orphan_sends(&mut self, now: Time) {
        self.sends.retain(|send| !matches!(send.stage, Stage::Waiting { .. }));
        self.sends.iter_mut().for_each(|send| send.orphaned = Some(now + RETURN_WITHIN));
    }

    /// Called when no turn is open, or another begins: a sent turn that has not ended by then never will.
    pub(crate) fn abandon_unended_sends(&mut self) {
        for send in &mut self.sends {
            if matches!(send.stage, Stage::Taken { seq: Some(seq) } if seq > self.seq) {
                send.is_abandoned = true;
            }
        }
    }

    /// Which of these new turns a sent prompt has started, by its index.
    ///
    /// `pairs` gives a line the latest turn that fits it. A prompt is sent to an idle agent, so it starts the
    /// earliest: a later one may have been typed or queued with keys that were not seen.
    pub(crate) fn find_sent_turn(
        &self,
        occupant: &Occupant,
        log: &Log,
        turns: &[SeenTurn],
        pairs: &[Pair],
    ) -> Option<(usize, SentTurn)> {
        // A sent line is never plain, which tells it from a user's line of the same millisecond.
        let is_sent = |line: &Typed| !line.submit.plain && self.sent_at(line.at);
        let own = pairs.iter().rfind(|pair| is_sent(&occupant.typed[pair.typed]))?;
        let line = &occupant.typed[own.typed];
        let first_free = pairs.iter().filter(|pair| pair.turn < own.turn).map(|pair| pair.turn + 1).max().unwrap_or(0);
        let candidates: Vec<usize> = (first_free..=own.turn).filter(|&index| !turns[index].prompt.automatic).collect();
        let with_same_text = candidates.iter().find(|&&index| turns[index].prompt.digest == line.submit.digest);
        let index = *with_same_text.or(candidates.first())?;
        let log = occupant.session().map(|session| (session, log));
        let is_only_typist = self.shows_keys && candidates.len() == 1;
        Some((index, SentTurn::new(line, &turns[index], log, turns.len() - index - 1, is_only_typist)))
    }

    /// The line submitted at that time is a sent prompt.
    pub(crate) fn sent_at(&self, at: Time) -> bool {
        self.sends.iter().any(|send| send.stage == Stage::Typed { at })
    }

    /// The request that its host has yet to answer, if it is still safe to obey.
    pub(crate) fn unanswered_request_to_type(&self) -> Option<Request> {
        let send = self.sends.iter().find(|send| send.stage == Stage::Typing && send.orphaned.is_none())?;
        self.request_to_type(send.ticket)
    }

    fn request_to_type(&self, ticket: u64) -> Option<Request> {
        let occupant = self.active().filter(|it| self.takes_input(it))?;
        Some(Request::Type { holder: self.holder.clone(), agent: occupant.agent, ticket })
    }

    fn takes_input(&self, occupant: &Occupant) -> bool {
        let is_at_rest = !occupant.is(Activity::Working) && !occupant.is(Activity::Blocked);
        occupant.presence == Presence::Here && occupant.is_ready() && is_at_rest && self.state() == PaneState::Idle
    }
}

impl Step<'_> {
    /// Asking again with the same ticket queues nothing.
    pub(crate) fn queue_send(&mut self, pane: &mut Pane, ticket: u64, is_command: bool) {
        let Some(known) = pane.sends.iter_mut().find(|send| send.ticket == ticket) else {
            return pane.sends.push(Send {
                ticket,
                stage: Stage::Waiting { has_draft: false },
                is_command,
                due: None,
                orphaned: None,
                position: None,
                has_other_text: false,
                is_abandoned: false,
                may_be_typed: false,
                is_unanswered: false,
            });
        };
        // The earlier driver may not have passed its request on. A host types a ticket only once.
        if known.orphaned.take().is_some() && known.stage == Stage::Typing {
            self.ask_to_type(pane, ticket);
        }
    }

    fn ask_to_type(&mut self, pane: &Pane, ticket: u64) {
        pane.request_to_type(ticket).into_iter().for_each(|request| self.request(request));
    }

    pub(crate) fn typed(&mut self, pane: &mut Pane, ticket: u64, is_typed: bool, at: Time) {
        let Some(send) = pane.sends.iter_mut().find(|send| send.ticket == ticket) else { return };
        // A host that was asked twice, as across a restart, may decline the first request and obey the second.
        if !(send.stage == Stage::Typing || is_typed && matches!(send.stage, Stage::Waiting { .. })) {
            return;
        }
        (send.stage, send.due) = match is_typed {
            true => {
                (Stage::Typed { at }, Some(self.now + if send.is_command { COMMAND_WITHIN } else { CONFIRM_WITHIN }))
            }
            false => (Stage::Waiting { has_draft: true }, Some(self.now + RETRY_AFTER)),
        };
    }

    /// `seq` is what that turn has, or will have.
    pub(crate) fn note_taken(&mut self, pane: &mut Pane, turn: SentTurn, seq: u64) {
        if let Some(send) = pane.sends.iter_mut().find(|send| send.stage == Stage::Typed { at: turn.typed_at }) {
            (send.stage, send.due) = (Stage::Taken { seq: Some(seq) }, None);
            send.position = turn.position;
            send.has_other_text = turn.has_other_text && !send.is_command;
            self.decide(&pane.name, What::SendTaken { seq });
        }
    }

    /// Only the first send moves. It stays first until its sender leaves, having read its reply.
    pub(crate) fn advance_sends(&mut self, pane: &mut Pane) {
        pane.sends.retain(|send| send.orphaned.is_none_or(|time| time > self.now));
        if pane.active().is_none_or(|occupant| occupant.turn.is_none()) {
            pane.abandon_unended_sends();
        }
        let Some(index) = pane.sends.iter().position(|send| !send.is_over()) else { return };
        let Send { ticket, stage, is_command, due, .. } = pane.sends[index];
        let (occupant, is_due) = (pane.active(), due.is_none_or(|time| time <= self.now));
        // Once the host may have typed it, a dialog can be this very prompt's, heard of before the host's report.
        let is_untyped = matches!(stage, Stage::Waiting { .. });
        let stop = match occupant {
            None => Some(Stop::Gone),
            Some(_) if is_untyped && pane.state() == PaneState::Blocked => Some(Stop::Blocked),
            Some(occupant) => occupant.lost.as_ref().map(|_| Stop::SignalLost),
        };
        let may_type = |it: &Occupant| pane.takes_input(it) && pane.may_be_opening_until(self.now).is_none();
        let next = match (stage, stop) {
            (Stage::Taken { .. } | Stage::Failed(_), _) => return,
            (Stage::Typed { .. }, None | Some(Stop::Gone)) if is_command && is_due => Stage::Taken { seq: None },
            (Stage::Typed { .. }, Some(Stop::Gone)) if is_command => return,
            (_, Some(stop)) => Stage::Failed(stop),
            _ if !is_due => return,
            (Stage::Waiting { .. }, None) if occupant.is_some_and(may_type) => Stage::Typing,
            (Stage::Waiting { .. }, None) => Stage::Waiting { has_draft: false },
            (Stage::Typing | Stage::Typed { .. }, None) => Stage::Failed(Stop::Unconfirmed),
        };
        if next == Stage::Typing {
            // A turn that ended before the prompt is typed cannot be the prompt's, however near in time.
            if let Some(occupant) = &mut pane.occupant {
                occupant.unexplained = None;
            }
            self.ask_to_type(pane, ticket);
        }
        (pane.sends[index].stage, pane.sends[index].due) =
            (next, (next == Stage::Typing).then_some(self.now + CONFIRM_WITHIN));
        if next != stage {
            self.request(Request::Show { holder: pane.holder.clone(), state: pane.state() });
        }
        if let Stage::Failed(reason) = next {
            pane.sends[index].may_be_typed = !is_untyped;
            pane.sends[index].is_unanswered = stage == Stage::Typing;
            self.decide(&pane.name, What::SendFailed { reason });
            self.advance_sends(pane);
        }
    }
}
