//! What the evidence in a world could and could not have shown.
//!
//! The engine may be wrong only where the evidence could mislead (`safety`), and must have come to a conclusion
//! wherever it was clear (`liveness`). Between the two, it may say that it does not know.

use paneward_engine::{Evidence, Millis};

use super::plan::{Ask, Seat, Typing};
use super::truth::{Line, Session, SessionIndex, UserIndex};
use super::world::World;

// The documented windows are restated here, so that a change to those of the engine shows as a failure.
/// A turn may seem to begin this long before the Enter that started it.
const EARLY: Millis = 250;
/// A turn that begins within this time after Enter can be matched to it.
const WINDOW: Millis = 2_000;
/// The first turn of a session can be matched for this long.
const LATE: Millis = 30_000;
/// An agent may take this long to name a session that it has created.
const NAMED_WITHIN: Millis = 5_000;
/// Near the edge of a window, the daemon's own delays decide on which side a turn falls.
const MARGIN: Millis = 5;

impl Session {
    /// Returns true if the session's log may not show which turns are whose, or when they began.
    fn is_unreliable(&self) -> bool {
        self.is_damaged || self.is_misdated || self.is_shared || self.was_wrongly_bound
    }
}

impl World<'_> {
    pub(super) fn lines_in(&self, session: SessionIndex) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(move |line| line.session == session)
    }

    /// The session's lines that have started a turn.
    fn turns_in(&self, session: SessionIndex) -> impl Iterator<Item = &Line> {
        self.lines_in(session).filter(|line| line.has_begun())
    }

    /// Returns true unless another turn of the line's session began before the line's own.
    fn is_first_turn(&self, line: &Line) -> bool {
        let Some(began) = line.began else { return true };
        !self.lines_in(line.session).any(|other| other.began.is_some_and(|other_began| other_began < began))
    }

    /// Returns true if a look at the user's agent process shows the session that it is in.
    pub(super) fn process_names_current_session(&self, user: UserIndex) -> bool {
        let Some(session) = self.users[user].current_session() else { return false };
        let Some(claim) = self.claim(user) else { return false };
        claim.session.as_ref() == Some(&self.sessions[session].id)
    }

    // Where the evidence could mislead

    /// Returns true if evidence of this kind could point to the session even though the pane is not in it.
    pub(super) fn could_evidence_mislead(&self, user: UserIndex, index: SessionIndex, evidence: Evidence) -> bool {
        let state = &self.users[user];
        let session = &self.sessions[index];
        // A command or a picker can take some agents to a session of another directory, which the typed text then shows.
        let may_have_gone_far = (state.has_gone_back || state.has_resumed) && evidence == Evidence::Prompt;
        let cwd = if may_have_gone_far { &session.cwd } else { &state.cwd };
        if !session.is_main_session_in(&state.folder, cwd) {
            return false;
        }
        match evidence {
            Evidence::Assigned => state.is_fooled,
            Evidence::Process | Evidence::Manual => false,
            // What is left of the log may not show a prompt to compare.
            Evidence::Enter | Evidence::Late if session.is_damaged => true,
            // The lines that would have ruled the session out may be among the lost steps.
            Evidence::Enter | Evidence::Late if self.journal.has_lost_steps => true,
            _ if state.actor.seat == Seat::Adopted => {
                session.is_misdated
                    || self.turns_in(index).any(|turn| self.may_author_be_overlooked(turn))
                    || (evidence == Evidence::Prompt && self.has_turn_that_passes_for_own(user, index, evidence))
            }
            _ => self.has_turn_that_passes_for_own(user, index, evidence),
        }
    }

    /// Returns true if a turn of the session could pass for that of a line that the user submitted elsewhere.
    fn has_turn_that_passes_for_own(&self, user: UserIndex, session: SessionIndex, evidence: Evidence) -> bool {
        for line in &self.lines {
            if line.user != user || line.session == session || self.did_own_turn_show_in_time(line) {
                continue;
            }
            if self.turns_in(session).any(|turn| self.could_turn_pass_for(turn, line, evidence)) {
                return true;
            }
        }
        false
    }

    fn could_turn_pass_for(&self, turn: &Line, line: &Line, evidence: Evidence) -> bool {
        let session = &self.sessions[turn.session];
        let window_start = line.entered - EARLY;
        let began_in_window = turn.began.is_some_and(|began| began >= window_start - MARGIN);
        // A later turn that is read late has only the time of the log's last write.
        let seems_in_window = !self.is_first_turn(turn) && session.modified - self.wall_offset >= window_start;
        let does_time_fit = began_in_window || seems_in_window || session.is_misdated;

        let is_same_text = line.ask.typing != Typing::Edited && line.ask.text == turn.ask.text;
        // Only a plainly typed line rules out a turn with another text.
        let does_any_text_fit = evidence != Evidence::Prompt && line.ask.typing != Typing::Plain;
        does_time_fit && (is_same_text || does_any_text_fit)
    }

    /// Returns true if the line's own turn was there to be recognised when its window closed.
    fn did_own_turn_show_in_time(&self, line: &Line) -> bool {
        let is_recognisable = line.ask.typing != Typing::Edited || self.is_first_turn(line);
        line.began_within(WINDOW - MARGIN) && is_recognisable && !self.sessions[line.session].is_unreliable()
    }

    /// Returns true if the line's author had left by the time that processes were counted, or seemed to be in another
    /// session. An adopted pane then seems to be the only one that can have written the turn.
    fn may_author_be_overlooked(&self, line: &Line) -> bool {
        let author = &self.users[line.user];
        let seems_to_be_elsewhere = author.actor.seat == Seat::Adopted && !author.ever_bound.is_empty();
        let is_pane_without_host = author.host.is_none() && author.actor.seat != Seat::Stranger;
        let has_ended = author.run_of(line.process).is_none();
        seems_to_be_elsewhere
            || is_pane_without_host
            || has_ended
            || line.has_lost_host
            || author.was_fooled_since(line.entered)
    }

    /// Returns true if nothing would show that the user's agent has switched to the session `target`.
    pub(super) fn would_switch_be_hidden(&self, user: UserIndex, target: SessionIndex) -> bool {
        let state = &self.users[user];
        let Some(run) = &state.run else { return false };
        let current = &self.sessions[run.session];
        let is_target_open = state.actor.model.keeps_sessions_open() && run.opened.contains(&target);
        let will_process_name_target = state.actor.model.names_its_session() && !is_target_open;

        // The process will go on naming the session that it leaves, to which the pane has yet to be bound.
        let will_bind_to_old_session = is_target_open && state.bound != Some(run.session);
        // A damaged or shared log may show the agent in mid-turn, where such a command may be refused.
        let may_seem_refused = current.is_damaged || (current.is_shared && !will_process_name_target);
        // A restore that is not proven yet may be taken back, and the switch with it.
        will_bind_to_old_session || may_seem_refused || state.has_unconfirmed_restore || state.host.is_none()
    }

    /// Returns true if an agent without keys that opens this session would seem to have created it a moment ago.
    pub(super) fn would_opening_pass_for_birth(&self, user: UserIndex, target: SessionIndex) -> bool {
        let state = &self.users[user];
        let has_no_session = self.claim(user).is_some_and(|claim| claim.session.is_none());
        let is_newborn = self.sessions[target].born.is_some_and(|born| self.wall_clock() - born <= NAMED_WITHIN);
        state.actor.seat == Seat::Adopted && has_no_session && is_newborn
    }

    /// Returns true if the engine may give the pane a turn of this session that is not the pane's, or one twice.
    pub(super) fn may_misattribute_turns(&self, user: UserIndex, session: SessionIndex) -> bool {
        let state = &self.users[user];
        let may_have_lost_lines =
            self.journal.has_lost_steps && self.lines_in(session).any(|line| line.entered <= state.unrecorded_until);
        state.is_fooled || may_have_lost_lines || self.has_doubtful_turns(session, state.actor.seat)
    }

    /// Returns true if nothing shows a pane in this seat whose the session's turns are, or which of them are new.
    pub(super) fn has_doubtful_turns(&self, index: SessionIndex, seat: Seat) -> bool {
        let session = &self.sessions[index];
        if session.was_wrongly_bound || session.is_shared || self.has_confusable_lines(index) {
            return true;
        }
        if session.seemed_left && self.daemon.has_restarted() {
            return true;
        }
        // A line that steered a turn may pass for that turn's own when the log is read anew.
        let has_pasted_line_without_turn =
            self.lines_in(index).any(|line| !line.has_begun() && line.ask.typing == Typing::Pasted);
        if session.is_damaged && has_pasted_line_without_turn {
            return true;
        }
        // Without keys, nothing but its time ties a turn to the agent's report that it is working.
        let has_several_users = self.has_pair_of_lines(index, |one, other| one.user != other.user);
        if seat == Seat::Adopted && has_several_users {
            return true;
        }
        let has_several_processes = self.has_pair_of_lines(index, |one, other| one.process != other.process);
        if session.is_misdated && (session.is_damaged || seat == Seat::Adopted || has_several_processes) {
            return true;
        }
        // Only their times tell turns with the same text apart.
        let is_any_session_misdated = self.sessions.iter().any(|other| other.is_misdated);
        is_any_session_misdated && self.lines_in(index).any(|line| self.is_text_repeated(line))
    }

    /// Returns true if the turn of a later line in the session could pass for that of an earlier one.
    fn has_confusable_lines(&self, session: SessionIndex) -> bool {
        let is_damaged = self.sessions[session].is_damaged;
        self.has_pair_of_lines(session, |earlier, later| {
            if earlier.entered >= later.entered {
                return false;
            }
            let is_same_text = earlier.ask.text == later.ask.text;
            if earlier.user == later.user {
                return is_same_text && is_damaged;
            }
            let would_take_any_turn = earlier.ask.typing != Typing::Plain && !earlier.has_begun();
            is_same_text || would_take_any_turn
        })
    }

    fn has_pair_of_lines(&self, session: SessionIndex, is_pair: impl Fn(&Line, &Line) -> bool) -> bool {
        self.lines_in(session).any(|one| self.lines_in(session).any(|other| is_pair(one, other)))
    }

    /// Returns true if anybody has submitted the line's text at another time.
    fn is_text_repeated(&self, line: &Line) -> bool {
        self.lines.iter().any(|other| other.ask.text == line.ask.text && other.entered != line.entered)
    }

    // Where the evidence is clear

    /// Returns true if a restore could see that the user's agent has the session open.
    pub(super) fn is_visible_writer(&self, user: UserIndex, index: SessionIndex) -> bool {
        let Some(run) = &self.users[user].run else { return false };
        if run.session == index && self.process_names_current_session(user) {
            return true;
        }
        if self.users[user].actor.seat != Seat::Stranger {
            return false;
        }
        let session = &self.sessions[index];
        let is_on_command_line = run.command_line.session.as_ref() == Some(&session.id);
        let has_written_there = self.turns_in(index).any(|turn| turn.process == run.process);
        is_on_command_line || (has_written_there && !session.is_misdated)
    }

    /// Returns true if the evidence leaves no doubt of the session that the user's agent is in.
    pub(super) fn is_session_evident(&self, user: UserIndex) -> bool {
        let state = &self.users[user];
        let Some(run) = &state.run else { return false };
        let Some(latest_turn) = self.lines.iter().rfind(|line| line.process == run.process && line.has_begun()) else {
            return false;
        };
        if !self.is_since_last_move(latest_turn) {
            return false;
        }
        // Among several open sessions, a process does not show which one a `/resume` has led to. Nor does it refute a
        // stranger's turn with the same text in one of the others.
        let may_have_gone_back = (state.has_gone_back || state.is_fooled) && run.opened.len() > 1;
        let does_process_tell =
            self.process_names_current_session(user) && !self.sessions[run.session].is_shared && !may_have_gone_back;
        does_process_tell || self.is_unambiguous(latest_turn)
    }

    /// Returns true if the line's user has neither started an agent nor switched session since submitting it.
    pub(super) fn is_since_last_move(&self, line: &Line) -> bool {
        line.entered > self.users[line.user].moved_at
    }

    /// Returns true if nothing has hidden the line's turn, and nothing else in the world could pass for it.
    pub(super) fn is_unambiguous(&self, line: &Line) -> bool {
        if self.users[line.user].actor.seat == Seat::Adopted || self.may_have_been_missed(line) {
            return false;
        }
        let is_first_turn = self.is_first_turn(line);
        let window = if is_first_turn { LATE } else { WINDOW };
        if !line.began_within(window - MARGIN) || self.has_run_with_unmatched_line(line) {
            return false;
        }
        // A later turn is dated by its log's last write, which may be too late for the window.
        if line.may_be_read_late && !line.was_bound && !is_first_turn {
            return false;
        }

        let folder = &self.sessions[line.session].folder;
        let mut rival_lines = self.lines.iter().filter(|other| {
            let is_own = other.session == line.session && other.user == line.user;
            !is_own && self.sessions[other.session].folder == *folder
        });
        match line.ask.typing {
            Typing::Edited => is_first_turn && rival_lines.next().is_none(),
            Typing::Plain | Typing::Pasted => !rival_lines.any(|rival| self.has_submitted_since(line, rival.ask.text)),
        }
    }

    /// Returns true if the user submitted this text in the line's session, as that line or after it.
    fn has_submitted_since(&self, line: &Line, text: u32) -> bool {
        self.lines_in(line.session)
            .any(|other| other.user == line.user && other.entered >= line.entered && other.ask.text == text)
    }

    /// Returns true if a fault, or a short stay in the session, may have kept the line or its turn from the engine.
    fn may_have_been_missed(&self, line: &Line) -> bool {
        let user = &self.users[line.user];
        let session = &self.sessions[line.session];
        if session.is_unreliable()
            || user.was_fooled_since(line.entered)
            || user.unrecorded_until >= line.entered
            || line.has_lost_host
            || line.process.start <= self.journal.lost_steps_at
        {
            return true;
        }
        // A process names only its present session, and may have been in and out of this one between two looks.
        let names_its_session = user.actor.model.names_its_session();
        let may_have_left = session.was_left || session.seemed_left;
        if (names_its_session || user.has_gone_back) && may_have_left && !line.was_bound {
            return true;
        }
        // The process may also have ended before anybody looked.
        names_its_session && line.may_be_read_late && !user.ever_bound.contains(&line.session)
    }

    /// Returns true if the line's run has several lines, of which one cannot be matched to its turn. The others are
    /// then in doubt too, except for the final prompt.
    fn has_run_with_unmatched_line(&self, line: &Line) -> bool {
        if line.ask.text == Ask::final_prompt(line.user).text {
            return false;
        }
        let lines_of_run: Vec<&Line> = self.lines.iter().filter(|other| other.process == line.process).collect();
        lines_of_run.len() > 1 && lines_of_run.iter().any(|other| cannot_be_matched(other, &lines_of_run))
    }
}

/// Returns true if the line started a turn that the engine cannot match to it.
fn cannot_be_matched(line: &Line, lines_of_run: &[&Line]) -> bool {
    if !line.has_begun() {
        return false;
    }
    // The engine gives a line up if its turn comes too late.
    if line.ask.delay > LATE {
        return true;
    }
    if line.ask.typing != Typing::Edited {
        return false;
    }
    // An edited line is matched by time alone, so it must not be queued or be close to another line.
    let close_lines = lines_of_run.iter().filter(|other| (other.entered - line.entered).abs() <= WINDOW + 1);
    !line.began_within(WINDOW) || close_lines.count() > 1
}
