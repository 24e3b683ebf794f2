//! Checks each verdict of a restore or a review against what its pane has really lost.

use paneward_engine::verify::Verdict;
use paneward_engine::{Millis, PaneName, Time};

use super::lost_work::Loss;
use super::plan::Seat;
use super::truth::{SessionIndex, User, UserIndex};
use super::world::World;

/// A verdict rests on a read that is up to this old, so it is not held against a later change.
const READ_TO_VERDICT: Millis = 6;

/// What gave a verdict.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum VerdictSource {
    Restore,
    Review,
}

/// Returns true if the locks of the user's agent may name several sessions.
fn may_have_several_open(user: &User) -> bool {
    user.actor.model.keeps_sessions_open() && user.ever_held.len() > 1
}

impl World<'_> {
    pub(super) fn check_verdict(&mut self, user: UserIndex, verdict: Verdict, source: VerdictSource) {
        let ends_restore = source == VerdictSource::Restore;
        if ends_restore {
            self.tally.verdicts += 1;
        } else {
            self.reviewed.push(user);
        }
        if verdict == Verdict::HistoryLost {
            self.check_history_lost(user);
        }

        let has_reports_in_flight = self.hosts.iter().any(|host| host.user == user && !host.has_sent_everything());
        match self.current_loss(user) {
            // The agent has died since the look that this verdict rests on, and a later review will say so.
            Some(Loss::NoAgent(_)) if ends_restore && has_reports_in_flight => {}
            Some(Loss::Messages(session)) if self.have_messages_just_changed(session) => {}
            // The end of a restore says what came back, and a later review judges what has been done there since.
            Some(Loss::Messages(_)) if ends_restore && self.users[user].lost_work.is_none() => {}
            Some(loss) if verdict == Verdict::Ok => self.check_false_ok(user, loss),
            Some(_) => self.users[user].knows_of_loss = true,
            None => self.check_verdict_without_loss(user, verdict, source),
        }
    }

    /// A pane that was found only in its record may get its bad verdict under another name. Its user still sees that.
    pub(super) fn accept_bad_verdict_of_renamed_pane(&mut self, pane: &PaneName) {
        let Some(holder) = self.engine.holder_of(pane) else { return };
        let Some(host) = self.find_host(holder) else { return };
        let user = self.hosts[host].user;
        self.reviewed.push(user);
        self.users[user].knows_of_loss = true;
    }

    /// A review of all panes has ended. A pane that has lost its agent must have had a verdict in it.
    pub(super) fn check_review_is_complete(&mut self) {
        let reviewed = std::mem::take(&mut self.reviewed);
        for user in self.pane_users() {
            if !reviewed.contains(&user)
                && let Some(Loss::NoAgent(session)) = self.current_loss(user)
            {
                let pane = &self.users[user].pane;
                let session_id = &self.sessions[session].id;
                self.fail(format!("a false OK by omission: {pane}, which was in {session_id}, has vanished"));
            }
        }
    }

    fn have_messages_just_changed(&self, session: SessionIndex) -> bool {
        self.now - self.sessions[session].messages_changed_at <= READ_TO_VERDICT
    }

    fn check_verdict_without_loss(&mut self, user: UserIndex, verdict: Verdict, source: VerdictSource) {
        let has_work_back = self.users[user].run.is_some() && self.users[user].lost_work.is_some();
        if has_work_back && source == VerdictSource::Restore {
            self.tally.back_whole += 1;
            if verdict == Verdict::Ok {
                self.tally.back_whole_and_ok += 1;
            }
            if self.users[user].current_session().is_some_and(|session| self.sessions[session].was_recovered) {
                self.tally.recovered_whole += 1;
                self.tally.recovered_whole_and_ok += u64::from(verdict == Verdict::Ok);
            }
        }
        if verdict == Verdict::Ok {
            self.users[user].has_unconfirmed_restore = false;
            if has_work_back {
                self.users[user].lost_work = None;
            }
        } else if self.must_be_ok(user) {
            let pane = &self.users[user].pane;
            self.fail(format!("a false alarm in a calm world: {pane} is {}", verdict.name()));
        }
    }

    /// Returns true if nothing has gone wrong but a clean outage, and the pane's session was never in doubt.
    fn must_be_ok(&self, user: UserIndex) -> bool {
        let state = &self.users[user];
        if !self.is_in_last_outage || state.run.is_none() || !self.has_always_named_its_session(state) {
            return false;
        }
        // Without keys, or with several sessions open, a session that a neighbour has written might be the pane's own.
        if state.actor.seat == Seat::Adopted || may_have_several_open(state) {
            let mut neighbours =
                self.users.iter().filter(|other| other.folder == state.folder && other.cwd == state.cwd);
            return neighbours.all(|neighbour| self.has_always_named_its_session(neighbour));
        }
        true
    }

    /// Returns true if the user's agents ran in a pane, always showed which session they were in, and shared none.
    fn has_always_named_its_session(&self, user: &User) -> bool {
        let may_have_returned_unseen = user.actor.seat == Seat::Adopted || user.has_gone_back;
        let do_locks_mislead = may_have_several_open(user) && may_have_returned_unseen;
        let has_shared = user.ever_held.iter().any(|session| self.sessions[*session].is_shared);
        user.actor.seat != Seat::Stranger && user.actor.model.names_its_session() && !do_locks_mislead && !has_shared
    }

    /// `HISTORY LOST` is right only if a session that the pane was in, or was bound to, has lost messages.
    fn check_history_lost(&mut self, user: UserIndex) {
        let state = &self.users[user];
        for &index in state.ever_held.union(&state.ever_bound) {
            let session = &self.sessions[index];
            // An agent may have put back from memory what was missing when the pane came back.
            let may_be_mended = state.actor.model.rewrites_history() && session.messages_changed_at > Time::default();
            if session.lacks_messages() || self.have_messages_just_changed(index) || may_be_mended {
                return;
            }
        }
        self.fail(format!("a false alarm: {} is HISTORY LOST, and nothing is missing", state.pane));
    }

    /// An `OK` for a pane that has lost something fails the world, unless it has an excuse.
    fn check_false_ok(&mut self, user: UserIndex, loss: Loss) {
        let (session, description) = match loss {
            Loss::NoAgent(session) => (session, "of a pane without its agent"),
            Loss::OtherSession(session) => (session, "in another conversation"),
            Loss::ForeignSession(session) => (session, "in somebody else's conversation"),
            Loss::Messages(session) => (session, "with messages missing"),
        };
        let failure = format!("a false OK {description}: {}, {}", self.users[user].pane, self.sessions[session].id);
        let Some(excuse) = self.find_excuse(user, loss) else {
            self.fail(failure);
            return;
        };

        self.note(|_| format!("Excused as {}: {failure}.", excuse.name()));
        *self.tally.false_oks.entry(excuse).or_default() += 1;
        // The loss is written off, so that it is counted only once.
        self.users[user].knows_of_loss = true;
        self.accept_known_loss(user);
    }
}
