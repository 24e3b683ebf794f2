//! Checks each decision against the truth, at the moment when the engine makes it.

use paneward_engine::verify::Verdict;
use paneward_engine::{Decision, DecisionKind, Evidence, Outcome, SessionId};

use super::models::Model;
use super::restoring::PlannedLaunch;
use super::truth::{LineIndex, SessionIndex, UserIndex};
use super::verdicts::VerdictSource;
use super::world::World;

impl World<'_> {
    pub(super) fn check_decision(&mut self, decision: &Decision) {
        self.tally.count_decision(decision);
        if let Err(broken) = self.invariants.check(decision, self.engine) {
            self.fail(broken);
            return;
        }
        match &decision.kind {
            DecisionKind::VerifyDone { .. } => self.check_review_is_complete(),
            DecisionKind::LinkFound { sessions, path, count } => self.check_link(sessions, path, *count),
            DecisionKind::LedgerRead { sessions, .. } => self.check_ledger(sessions),
            _ => self.check_pane_decision(decision),
        }
    }

    fn check_pane_decision(&mut self, decision: &Decision) {
        let Some(pane) = &decision.pane else { return };
        let Some(user) = self.find_user(pane) else {
            if let DecisionKind::VerifyJudged { verdict } = &decision.kind
                && *verdict != Verdict::Ok
            {
                self.accept_bad_verdict_of_renamed_pane(pane);
            }
            return;
        };
        match &decision.kind {
            DecisionKind::SessionBound { session, evidence } => {
                self.check_binding(user, session, *evidence);
                self.expect_copy_of_earlier_turns(user);
            }
            DecisionKind::SessionWithdrawn { .. } => {
                if let Some(session) = self.users[user].bound.take() {
                    self.sessions[session].withdrawn_at = self.now;
                }
            }
            DecisionKind::AgentLeft { .. } | DecisionKind::PaneDown { .. } | DecisionKind::PaneClosed => {
                self.users[user].bound = None;
            }
            DecisionKind::TurnEnded { outcome, .. } => self.check_turn_end(user, *outcome),
            DecisionKind::RestorePlanned { session, .. } => self.check_planned_launch(user, session),
            DecisionKind::RestoreEnded { verdict } => self.check_verdict(user, *verdict, VerdictSource::Restore),
            DecisionKind::VerifyJudged { verdict } => self.check_verdict(user, *verdict, VerdictSource::Review),
            DecisionKind::SendTaken { .. } => self.check_send_taken(user),
            DecisionKind::SendFailed { .. } => {
                self.answer_sender(user);
            }
            _ => {}
        }
    }

    /// A pane may be bound only to a session that it is in or was in, unless the evidence could not tell.
    fn check_binding(&mut self, user: UserIndex, session_id: &SessionId, evidence: Evidence) {
        let Some(session) = self.find_session(session_id) else {
            self.fail(format!("no such session: {session_id}"));
            return;
        };
        self.tally.bindings += 1;
        if self.users[user].bound == Some(session) {
            return;
        }
        self.users[user].bound = Some(session);
        self.users[user].ever_bound.insert(session);

        let could_be_fooled = self.could_evidence_mislead(user, session, evidence);
        if self.users[user].current_session() == Some(session) {
            if self.users[user].is_fooled {
                self.users[user].is_fooled = false;
                self.users[user].fooled_until = self.now;
            }
            // The binding may be right by chance: what seemed to answer the user's line was somebody else's turn.
            let has_own_line = self.lines.iter().any(|line| line.user == user && line.session == session);
            if could_be_fooled && evidence.is_inferred() && !has_own_line {
                self.sessions[session].was_wrongly_bound = true;
            }
            return;
        }

        if self.users[user].ever_held.contains(&session) {
            // A pane that has left a session seems to be there still while somebody else works in it.
            if self.writers(session).any(|writer| writer != user) {
                self.users[user].is_fooled = true;
            }
            // The binding is merely late, unless it may rest on somebody else's turn.
            let may_rest_on_other_turn = could_be_fooled && evidence <= Evidence::Prompt;
            if !may_rest_on_other_turn {
                return;
            }
        }

        if could_be_fooled {
            self.tally.fooled += 1;
            self.users[user].is_fooled = true;
            self.sessions[session].was_wrongly_bound = true;
        } else {
            let pane = &self.users[user].pane;
            self.fail(format!("a wrong binding: {pane} to {session_id}, by {}", evidence.name()));
        }
    }

    /// An announced end must be that of a turn of the pane that ended so, in the bound session, and that comes after
    /// the last one announced.
    fn check_turn_end(&mut self, user: UserIndex, outcome: Outcome) {
        let Some(session) = self.users[user].bound else {
            self.fail(format!("an invented turn end: {} is not bound", self.users[user].pane));
            return;
        };
        if self.may_misattribute_turns(user, session) {
            self.count_doubtful_turn_end(user, session, outcome);
            return;
        }

        if let Some(line) = self.next_turn_to_announce(user, session, outcome) {
            self.lines[line].was_announced = true;
            self.lines[line].is_announced_in_journal = true;
        } else if outcome == Outcome::Interrupted && self.lines_in(session).any(|line| line.has_lost_host) {
            self.tally.turns_ended_with_host += 1;
        } else {
            let pane = &self.users[user].pane;
            self.fail(format!("an invented or repeated turn end: {pane}, {}", outcome.name()));
        }
    }

    /// The user's first turn with this outcome after the last turn that was announced in the session.
    fn next_turn_to_announce(&self, user: UserIndex, session: SessionIndex, outcome: Outcome) -> Option<LineIndex> {
        let last_announced =
            self.lines.iter().rposition(|line| line.session == session && line.is_announced_in_journal);
        let first_candidate = last_announced.map_or(0, |index| index + 1);
        // A damaged log may have lost the record that says how the turn ended.
        let is_any_outcome_fine = self.sessions[session].is_damaged;
        (first_candidate..self.lines.len()).find(|index| {
            let line = &self.lines[*index];
            let has_ended_so = line.outcome == Some(outcome) || (line.has_ended() && is_any_outcome_fine);
            line.session == session && line.user == user && has_ended_so
        })
    }

    /// Where the evidence cannot tell, an announcement counts for any turn that fits, and a wrong one is no failure.
    fn count_doubtful_turn_end(&mut self, user: UserIndex, session: SessionIndex, outcome: Outcome) {
        for line in &mut self.lines {
            if line.session == session && line.user == user && line.outcome == Some(outcome) && !line.was_announced {
                line.was_announced = true;
                return;
            }
        }
        self.tally.turns_misattributed += 1;
    }

    /// A restore must not start a second writer in a session, wherever the first could be seen.
    fn check_planned_launch(&mut self, user: UserIndex, session_id: &Option<SessionId>) {
        let is_planned_already = self.daemon.planned_launches.iter().any(|planned| planned.session_id == *session_id);
        self.daemon.planned_launches.push(PlannedLaunch { user, session_id: session_id.clone() });
        let Some(session_id) = session_id else { return };
        let Some(session) = self.find_session(session_id) else { return };

        let mut writers: Vec<UserIndex> = self.writers(session).collect();
        // Agents on one server have one writer between them.
        if self.users[user].actor.model == Model::CodexOnServer {
            writers.retain(|writer| self.users[*writer].actor.model != Model::CodexOnServer);
        }
        if is_planned_already || writers.iter().any(|writer| self.is_visible_writer(*writer, session)) {
            self.fail(format!("two writers: {} is restored into a conversation in use", self.users[user].pane));
        } else if !writers.is_empty() {
            self.tally.unseen_second_writers += 1;
        }
    }
}
