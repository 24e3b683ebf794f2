//! Finds the session of a pane whose agent does not name it, by matching the pane's lines against each candidate's
//! turns.
//!
//! A pane and a session are bound only if each is the other's best match, on evidence that can no longer change.

use std::cmp::Reverse;

use super::attribution::count_own_turns;
use super::candidates::{could_have_moved_to, could_own, turns_or_birth};
use super::matching::{Pair, align, align_as_of, total_score};
use super::{binder, bindings, births, folders, reasons};
use crate::model::{
    Cause, DecisionKind, Evidence, PaneFact, PaneName, Rule, SessionFact, SessionFolder, SessionId, Time, Why,
};
use crate::state::{AgentRun, EARLY, FolderWatch, FollowedLog, Pane, Score, SeenTurn, State, Step, TypedLine};

enum Finding {
    Nothing,
    Found { session: SessionId, evidence: Evidence, score: Score },
    Ambiguous(Vec<SessionId>),
}

impl Finding {
    fn sessions(&self) -> &[SessionId] {
        match self {
            Self::Nothing => &[],
            Self::Found { session, .. } => std::slice::from_ref(session),
            Self::Ambiguous(sessions) => sessions,
        }
    }
}

/// One session that the run's lines may have gone to.
pub(super) struct Lead {
    pub session: SessionId,
    /// The score of all its matches.
    pub score: Score,
    /// The score of those matches that are already decidable.
    settled_score: Score,
    /// The best score that any other pane has for this session.
    pub other_panes_score: Score,
    /// That other pane is about to take the session, which will end the tie.
    may_be_taken: bool,
}

/// Looks for the run's session among the folder's candidates. All that happened up to `horizon` has been seen.
pub(super) fn infer(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, folder: &SessionFolder, horizon: Time) {
    let Some(watch) = step.state.folders.get(folder) else { return };
    if !folders::is_surveyed(step.state, watch) {
        return;
    }
    // A run gets one inferred binding in a millisecond, so that a step ends whatever the evidence is.
    if run.identity.inferred_at() == step.now {
        run.identity.set_decidable_at(Some(step.now + 1));
        return;
    }

    let mut search = Search { state: step.state, watch, run, horizon, decidable_at: None };
    let challenge = search.challenge_binding();
    let is_challenged = !matches!(challenge, Finding::Nothing);
    let finding = if is_challenged {
        challenge
    } else if pane.shows_keys() {
        search.match_stray_lines()
    } else {
        search.find_without_keys(pane)
    };
    let decidable_at = search.decidable_at;

    if is_challenged {
        let basis = run.identity.binding().map(|binding| binding.basis().to_vec()).unwrap_or_default();
        let why = step.cite(Rule::UnbindForBetterFit, || {
            causes_of_match(step.state, pane, run, &basis, finding.sessions(), horizon)
        });
        bindings::withdraw(step, pane, run, "another conversation has since matched the same Enter", why);
        if matches!(finding, Finding::Found { .. }) {
            run.lines.put_back(&basis);
        }
    }
    run.identity.set_decidable_at(decidable_at);
    act_on(step, pane, run, finding, horizon);
}

fn act_on(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, finding: Finding, horizon: Time) {
    match finding {
        Finding::Found { session, evidence, score } => {
            // A slow birth somewhere is too little to take a pane from the session that it has.
            let is_too_weak = evidence == Evidence::Late && run.identity.is_bound();
            if !is_too_weak && !bound_session_fits_as_well(step.state, run, score, horizon) {
                bind_inferred(step, pane, run, session, evidence, score, horizon);
            }
        }
        Finding::Ambiguous(candidates) => {
            let is_news = run.identity.ambiguous().is_empty();
            run.identity.set_ambiguous(candidates.clone());
            if is_news {
                let why = why_tied(step, pane, run, &candidates, horizon);
                step.decide(pane.name(), DecisionKind::SessionAmbiguous { candidates }, why);
            }
        }
        Finding::Nothing => {
            if run.identity.is_bound() {
                run.identity.clear_ambiguous();
            }
        }
    }
}

/// Without this check, a pane would go to and fro between two sessions that fit its lines equally well.
fn bound_session_fits_as_well(state: &State, run: &AgentRun, score: Score, horizon: Time) -> bool {
    let (Some(session), Some(log)) = (run.session(), state.bound_log(run)) else { return false };
    total_score(&match_lines(run, &stray_lines(run), session, log, horizon)) >= score
}

fn bind_inferred(
    step: &mut Step,
    pane: &mut Pane,
    run: &mut AgentRun,
    session: SessionId,
    evidence: Evidence,
    score: Score,
    horizon: Time,
) {
    let mut basis = stray_lines(run);
    basis.retain(|line| pane.shows_keys() && line.window_ends_at <= horizon);
    let is_doubtful_birth = evidence == Evidence::Birth && is_birth_doubtful(step.state, run, &session);
    let is_doubtful_move = is_move_doubtful(step.state, run, &session, score);
    let was_bound = run.identity.is_bound();
    let lacks_earlier_turns = is_born_after_wrong_guess(step.state, run, &session);

    let why = why_inferred(step, pane, run, &session, evidence, horizon);
    run.identity.note_inference(step.now);
    binder::bind(step, pane, run, session, evidence, why);

    if lacks_earlier_turns {
        run.messages.note_possible_cut();
    }
    let has_other_guess = was_bound || has_other_pane_guessed(step.state, run);
    let Some(binding) = run.identity.binding_mut() else { return };
    // The session's turns may have confirmed the binding at once.
    if binding.evidence().is_inferred() {
        binding.set_basis(basis, score);
        binding.set_doubtful(is_doubtful_birth);
    }
    // A session that fits badly may have been left over by a wrong guess.
    if is_doubtful_move || (binding.fits_badly() && has_other_guess) {
        binding.set_doubtful(true);
    }
}

/// Whether a later line has created the session than the one that led to a wrong guess. That line's own turn is nowhere,
/// so the session may have been deleted and created anew.
fn is_born_after_wrong_guess(state: &State, run: &AgentRun, session: &SessionId) -> bool {
    let guessed_at = run.identity.inferred_at();
    let was_guess = guessed_at > run.usage.entered_at() && run.identity.evidence().is_none_or(Evidence::is_guess);
    let Some(log) = state.logs.get(session).filter(|_| was_guess) else { return false };
    let pairs = align(run.lines.all(), log.unclaimed(), true);
    pairs.last().is_some_and(|first| {
        let typed_at = run.lines.all()[first.line].at;
        first.turn == 0 && typed_at > guessed_at && log.born_since(typed_at)
    })
}

fn is_birth_doubtful(state: &State, run: &AgentRun, session: &SessionId) -> bool {
    let was_watched = state.logs.get(session).is_some_and(FollowedLog::was_read_at_birth);
    // An agent that makes claims would have named a session that it had just made, and one that resumes makes none.
    let should_have_other = run.identity.claim().is_some() || !run.usage.is_fresh();
    !was_watched
        || should_have_other
        || may_be_other_panes(state, run, session)
        || has_other_pane_missed_keys(state, run)
        || may_have_made_another(state, run, session)
        || was_held_before(state, session, run.started())
}

/// Whether another pane had the session before `time`. A jump of the clock may make such a session seem newborn.
fn was_held_before(state: &State, session: &SessionId, time: Time) -> bool {
    let mut bindings = state.panes.values().flat_map(Pane::runs).filter_map(|run| run.identity.binding());
    state.released.has_used_before(session, time)
        || bindings.any(|binding| binding.session() == session && binding.since() < time)
}

/// Whether one matching prompt is too little to show that the agent has gone to this session.
fn is_move_doubtful(state: &State, run: &AgentRun, session: &SessionId, score: Score) -> bool {
    // One prompt speaks for each of two sessions, and no command has led from the first to the second.
    let is_unasked = run.identity.evidence() == Some(Evidence::Prompt);
    if is_unasked || score.text >= 2 {
        return is_unasked;
    }
    let is_after_end = run.identity.is_bound() && !run.is_here();
    // People in other directories type the same texts, so a match there must be prompt.
    let is_slow_elsewhere = state.logs.get(session).is_some_and(|log| {
        let pairs = align(run.lines.all(), log.unclaimed(), counts_as_newborn(run, log));
        !could_own(run, session, log) && !pairs.iter().any(|pair| pair.has_same_text && pair.score.window > 0)
    });
    // A tie that has ended because one of its sessions was lost says nothing for the other.
    let is_last_of_tie = !run.identity.ambiguous().is_empty() && run.signal.may_have_lost_turn();
    is_after_end || is_slow_elsewhere || is_last_of_tie || (score.text > 0 && fits_other_pane(state, run, session))
}

/// Whether another pane's Enter fits this session and no other. Its line was edited, and may have come to the same text.
fn fits_other_pane(state: &State, run: &AgentRun, session: &SessionId) -> bool {
    let Some(watch) = state.folder_watch_of(run) else { return false };
    let mut others = state.runs_in(watch).filter(|other| !other.has_live_clear_claim());
    others.any(|other| match &leads(state, watch, other, state.now())[..] {
        [only] => only.session == *session && only.score.window > 0,
        _ => false,
    })
}

/// Whether another pane may have made a session although it no longer looks for one: it has only guessed its own, or it
/// was a possible creator when this birth was first judged.
fn may_be_other_panes(state: &State, run: &AgentRun, session: &SessionId) -> bool {
    run.identity.ambiguous() == std::slice::from_ref(session) || has_other_pane_guessed(state, run)
}

fn has_other_pane_guessed(state: &State, run: &AgentRun) -> bool {
    let Some(watch) = state.folder_watch_of(run) else { return false };
    state.runs_in(watch).any(|other| other.identity.evidence().is_some_and(Evidence::is_guess))
}

/// Such a pane's agent has run since before it was reported, and may have made any session of that time.
fn has_other_pane_missed_keys(state: &State, run: &AgentRun) -> bool {
    let Some(watch) = state.folder_watch_of(run) else { return false };
    state.runs_in(watch).any(|other| other.unobserved.has_missed_keys() && !other.identity.is_bound())
}

/// Whether the run may have made another session, which no other pane's agent was known to be in as it was born.
fn may_have_made_another(state: &State, run: &AgentRun, session: &SessionId) -> bool {
    state.logs.iter().any(|(other, log)| {
        let is_newborn = Some(log.folder()) == run.folder() && log.born_since(run.usage.entered_at());
        let owner = log.owner().and_then(|name| state.active_run_in(name));
        let is_owners = owner.is_some_and(|owner| {
            owner.identity.evidence() >= Some(Evidence::Assigned) && log.born_since(owner.usage.entered_at())
        });
        other != session && is_newborn && !is_owners && could_own(run, other, log)
    })
}

fn why_inferred(
    step: &Step,
    pane: &Pane,
    run: &AgentRun,
    session: &SessionId,
    evidence: Evidence,
    horizon: Time,
) -> Why {
    let eliminated = panes_that_left_tie(step.state, run, session);
    let rule = match evidence {
        _ if !eliminated.is_empty() => Rule::BindByElimination,
        Evidence::Birth => Rule::BindByBirth,
        Evidence::Late => Rule::BindByLateBirth,
        Evidence::Enter => Rule::BindByEnter,
        _ => Rule::BindByPrompt,
    };
    step.cite(rule, || {
        let sessions = std::slice::from_ref(session);
        let mut causes = causes_of_match(step.state, pane, run, &stray_lines(run), sessions, horizon);
        causes.extend(eliminated.into_iter().map(|other| Cause::Pane(other.clone(), PaneFact::Binding)));
        causes
    })
}

/// The panes whose bindings have left `session` alone of a tie. Empty if the run's own evidence has broken the tie.
fn panes_that_left_tie<'a>(state: &'a State, run: &AgentRun, session: &SessionId) -> Vec<&'a PaneName> {
    let tied = run.identity.ambiguous();
    let Some(watch) = state.folder_watch_of(run).filter(|_| tied.contains(session)) else { return Vec::new() };
    if tied.len() > 1 {
        let owners = tied.iter().filter(|other| *other != session).map(|other| state.pane_of(other));
        return owners.collect::<Option<_>>().unwrap_or_default();
    }
    // The tie was between panes, for this one session.
    let is_just_bound = |name: &&PaneName| {
        let binding = state.active_run_in(name).and_then(|other| other.identity.binding());
        binding.is_some_and(|binding| binding.since() == state.now())
    };
    watch.members().iter().filter(is_just_bound).collect()
}

/// A tie rests on the matches of every pane in the folder.
fn why_tied(step: &Step, pane: &Pane, run: &AgentRun, candidates: &[SessionId], horizon: Time) -> Why {
    step.cite(Rule::BindTied, || {
        let state = &*step.state;
        let mut causes = causes_of_match(state, pane, run, &stray_lines(run), candidates, horizon);
        let members = state.folder_watch_of(run).into_iter().flat_map(FolderWatch::members);
        for other_pane in members.filter_map(|name| state.panes.get(name)) {
            if let Some(other) = other_pane.active_run() {
                causes.extend(causes_of_match(state, other_pane, other, &stray_lines(other), candidates, horizon));
            }
        }
        causes
    })
}

/// Each session's birth, and the turns there that these lines match.
fn causes_of_match(
    state: &State,
    pane: &Pane,
    run: &AgentRun,
    lines: &[TypedLine],
    sessions: &[SessionId],
    horizon: Time,
) -> Vec<Cause> {
    let mut causes = Vec::new();
    for session in sessions {
        let Some(log) = state.logs.get(session) else { continue };
        let pairs = match_lines(run, lines, session, log, horizon);
        causes.push(Cause::Session(session.clone(), SessionFact::Birth));
        causes.extend(reasons::of_pairs(pane, lines, session, &turns_or_birth(log), &pairs));
    }
    causes
}

/// The sessions that the run's lines may have gone to, as `infer` weighs them.
pub(super) fn leads(state: &State, watch: &FolderWatch, run: &AgentRun, horizon: Time) -> Vec<Lead> {
    Search { state, watch, run, horizon, decidable_at: None }.find_leads(&stray_lines(run))
}

/// Leaves an ending run's scores on the candidates that it may have been in. Otherwise its end would break a tie, and
/// another pane would be bound to a session that is as likely this one's.
pub(crate) fn leave_scores_behind(state: &mut State, run: &AgentRun) {
    let Some(watch) = state.folder_watch_of(run) else { return };
    if run.identity.is_bound() {
        return;
    }
    let lines = stray_lines(run);
    let mut scores = Vec::new();
    for (session, log) in state.candidate_logs(watch) {
        scores.push((session.clone(), total_score(&match_lines(run, &lines, session, log, Time::NEVER))));
    }
    for (session, score) in scores {
        if let Some(log) = state.logs.get_mut(&session) {
            log.note_score_of_ended_run(score);
        }
    }
}

/// The lines that may have gone to some session other than the bound one.
pub(super) fn stray_lines(run: &AgentRun) -> Vec<TypedLine> {
    // A command leaves no turn in the bound session, so its going unanswered shows nothing.
    let is_bound = run.identity.is_bound();
    run.lines.unanswered().filter(|line| !(is_bound && line.is_command())).cloned().collect()
}

/// A slow turn says as much in a session that the process has open as in a new one.
pub(super) fn counts_as_newborn(run: &AgentRun, log: &FollowedLog) -> bool {
    log.born_since(run.usage.entered_at()) || run.identity.has_several_open()
}

pub(super) fn match_lines(
    run: &AgentRun,
    lines: &[TypedLine],
    session: &SessionId,
    log: &FollowedLog,
    horizon: Time,
) -> Vec<Pair> {
    let is_elsewhere = !could_own(run, session, log);
    if is_elsewhere && !could_have_moved_to(run, log) {
        return Vec::new();
    }
    let is_newborn = counts_as_newborn(run, log);
    let turns = turns_or_birth(log);
    let own_turns = if log.has_turns() { count_own_turns(run, log, is_newborn) } else { turns.len() };
    let mut pairs = align_as_of(lines, &turns[..own_turns], is_newborn, horizon);
    // A session without a log first shows when it is saved, which is at the end of a turn of any length.
    if is_newborn && log.cursor().is_none() {
        for pair in &mut pairs {
            pair.score.late = true;
        }
    }
    // Other directories have many sessions that are not this pane's, so there only the same text is evidence.
    if is_elsewhere {
        for pair in &mut pairs {
            pair.score = Score { text: pair.score.text, ..Score::default() };
        }
    }
    pairs
}

/// One look at a folder's candidates, for one run.
struct Search<'a> {
    state: &'a State,
    watch: &'a FolderWatch,
    run: &'a AgentRun,
    horizon: Time,
    /// The earliest time after `horizon` at which another look may find more.
    decidable_at: Option<Time>,
}

impl Search<'_> {
    fn look_again_at(&mut self, time: Time) {
        if time > self.horizon && self.decidable_at.is_none_or(|earlier| time < earlier) {
            self.decidable_at = Some(time);
        }
    }

    /// Looks for a session that fits the lines behind an inferred binding at least as well as the bound one does.
    fn challenge_binding(&mut self) -> Finding {
        let Some(binding) = self.run.identity.binding() else { return Finding::Nothing };
        let mut leads = self.find_leads(binding.basis());
        leads.retain(|lead| lead.settled_score >= binding.score() && lead.other_panes_score <= lead.score);
        if leads.is_empty() {
            return Finding::Nothing;
        }
        leads.push(Lead {
            session: binding.session().clone(),
            score: binding.score(),
            settled_score: binding.score(),
            other_panes_score: Score::default(),
            may_be_taken: false,
        });
        choose(leads)
    }

    fn match_stray_lines(&mut self) -> Finding {
        choose(self.find_leads(&stray_lines(self.run)))
    }

    fn find_without_keys(&mut self, pane: &Pane) -> Finding {
        // What `send` has typed is known even where the user's keys are not.
        let by_lines = self.match_stray_lines();
        if let Finding::Found { session, evidence: Evidence::Prompt, .. } = &by_lines
            && self.is_only_session_with_sent_text(session)
        {
            return by_lines;
        }
        if self.run.identity.shared().is_some() {
            return Finding::Nothing;
        }
        let by_birth = if self.run.identity.is_bound() { Finding::Nothing } else { self.find_by_birth(pane) };
        // Such an agent shows a switch only by setting to work just as another session begins a turn.
        let has_shown_work =
            self.run.is_found_by_its_work() && self.run.lines.unanswered().any(TypedLine::is_for_unseen_enter);
        let may_birth_decide = matches!(by_birth, Finding::Found { .. }) || self.decidable_at.is_some();
        if has_shown_work && !may_birth_decide && matches!(by_lines, Finding::Found { evidence: Evidence::Enter, .. }) {
            return by_lines;
        }
        by_birth
    }

    fn find_by_birth(&mut self, pane: &Pane) -> Finding {
        let births = births::find(self.state, pane.name(), self.run, self.watch);
        for birth in &births {
            self.look_again_at(birth.decidable_at);
        }
        if births.is_empty() || self.decidable_at.is_some() {
            return Finding::Nothing;
        }
        if let [birth] = &births[..]
            && birth.is_only_creator
        {
            return Finding::Found {
                session: birth.session.clone(),
                evidence: Evidence::Birth,
                score: Score::default(),
            };
        }
        Finding::Ambiguous(births.into_iter().map(|birth| birth.session).collect())
    }

    /// Whether some sent text is in this session and in no other. Without keys, no other turn rules a session out.
    fn is_only_session_with_sent_text(&self, session: &SessionId) -> bool {
        for line in self.run.lines.unanswered() {
            if line.submit.digest.is_none() {
                continue;
            }
            let has_text = |turn: &SeenTurn| turn.prompt.digest == line.submit.digest && turn.at >= line.at - EARLY;
            let mut sessions_with_text = Vec::new();
            for (candidate, log) in self.state.candidate_logs(self.watch) {
                if log.unclaimed().iter().any(has_text) {
                    sessions_with_text.push(candidate);
                }
            }
            if sessions_with_text == [session] {
                return true;
            }
        }
        false
    }

    fn find_leads(&mut self, lines: &[TypedLine]) -> Vec<Lead> {
        // Each lead is kept with the index of the latest line that it matches.
        let mut leads: Vec<(usize, Lead)> = Vec::new();
        let mut latest_proven_line = 0;
        for (session, log) in self.state.candidate_logs(self.watch) {
            let pairs = match_lines(self.run, lines, session, log, self.horizon);
            if total_score(&pairs) == Score::default() {
                continue;
            }
            let lead = self.weigh(session, log, &pairs);
            if lead.score > lead.other_panes_score
                && let Some(proof) = pairs.iter().find(|pair| pair.score.text > 0 && pair.decidable_at <= self.horizon)
            {
                latest_proven_line = latest_proven_line.max(proof.line);
            }
            leads.push((pairs[0].line, lead));
        }
        // Wherever earlier lines went, the pane is now where the text of a later one has shown up.
        leads.retain(|(latest_line, _lead)| *latest_line >= latest_proven_line);
        leads.into_iter().map(|(_latest_line, lead)| lead).collect()
    }

    /// `pairs` are the run's matches with this session. There is at least one.
    fn weigh(&mut self, session: &SessionId, log: &FollowedLog, pairs: &[Pair]) -> Lead {
        let score = total_score(pairs);
        for pair in pairs {
            self.look_again_at(pair.decidable_at);
        }
        let settled_score = match self.key_of_unpaired_turn_due(log, &pairs[0]) {
            // A turn that was passed over as too young must be judged before anything is bound.
            Some(due) => {
                self.look_again_at(due);
                Score::default()
            }
            None => total_score(pairs.iter().filter(|pair| pair.decidable_at <= self.horizon)),
        };

        let mut other_panes_score = log.ended_runs_score();
        let mut others_decide_by = None;
        // This run's pane is on loan during a step, and is in the state when it is only inspected.
        let others = self.state.runs_in(self.watch).filter(|other| !std::ptr::eq(*other, self.run));
        for other in others.filter(|other| !other.has_live_clear_claim()) {
            let other_pairs = match_lines(other, &stray_lines(other), session, log, self.horizon);
            other_panes_score = other_panes_score.max(total_score(&other_pairs));
            others_decide_by = others_decide_by.max(other_pairs.iter().map(|pair| pair.decidable_at + EARLY).max());
        }
        // A pane that matches better gets time to take the session, which rules it out for this one.
        let taken_by = others_decide_by.filter(|time| other_panes_score > score && *time > self.horizon);
        if let Some(time) = taken_by {
            self.look_again_at(time);
        }
        Lead { session: session.clone(), score, settled_score, other_panes_score, may_be_taken: taken_by.is_some() }
    }

    /// If the log has a prompted turn after the latest pair: until when that turn's key may be reported.
    fn key_of_unpaired_turn_due(&self, log: &FollowedLog, latest_pair: &Pair) -> Option<Time> {
        let own_count = count_own_turns(self.run, log, log.born_since(self.run.usage.entered_at()));
        let own_turns = &log.unclaimed()[..own_count];
        let last_prompted = own_turns.iter().rposition(|turn| !turn.prompt.automatic)?;
        (last_prompted > latest_pair.turn).then_some(own_turns[last_prompted].at + EARLY)
    }
}

fn choose(mut leads: Vec<Lead>) -> Finding {
    leads.sort_by_key(|lead| Reverse(lead.score));
    let Some(best) = leads.first() else { return Finding::Nothing };
    let second_lead_score = leads.get(1).map(|lead| lead.score).unwrap_or_default();
    let score_to_beat = second_lead_score.max(best.other_panes_score);

    let score = best.settled_score;
    if score > score_to_beat {
        let evidence = if score.text > score_to_beat.text {
            Evidence::Prompt
        } else if score.window > 0 {
            Evidence::Enter
        } else {
            Evidence::Late
        };
        return Finding::Found { session: best.session.clone(), evidence, score };
    }

    let may_change = score != best.score || leads.iter().any(|lead| lead.may_be_taken);
    if may_change {
        return Finding::Nothing;
    }
    let tied = leads.iter().filter(|lead| lead.score == score);
    Finding::Ambiguous(tied.map(|lead| lead.session.clone()).collect())
}
