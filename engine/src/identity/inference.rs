//! Finding the conversation of a pane whose agent does not name it.

use std::borrow::Cow;

use super::matching::{Pair, Score};
use super::{EARLY, Typed, WINDOW, Watch, align};
use crate::log::{Log, SeenTurn};
use crate::pane::{Occupant, Pane};
use crate::reducer::Step;
use crate::{Evidence, PaneName, SessionFolder, SessionId, SubmitKind, Time, What};

/// One conversation that a pane's lines may have gone to.
struct Lead {
    session: SessionId,
    /// From every match, and from those that have waited out their windows.
    score: Score,
    ripe_score: Score,
    /// The best score of any other pane for it.
    rival: Score,
    /// That pane is about to settle its own match.
    may_go: bool,
}

enum Finding {
    Nothing,
    Found { session: SessionId, evidence: Evidence, score: Score },
    Ambiguous(Vec<SessionId>),
}

impl Occupant {
    /// The lines that may have gone to some conversation other than the bound one.
    fn stray_lines(&self) -> Vec<Typed> {
        let may_stray = |typed: &&Typed| self.binding.is_none() || typed.submit.kind != SubmitKind::Command;
        self.unanswered().filter(may_stray).cloned().collect()
    }

    fn could_own(&self, session: &SessionId, log: &Log) -> bool {
        let is_within_reach = match self.claim.as_ref().filter(|claim| !claim.others.is_empty()) {
            Some(claim) => claim.others.iter().chain(&claim.session).any(|open| open == session),
            None => log.cwd.as_ref().is_none_or(|cwd| *cwd == self.cwd || cwd.path() == self.cwd.path()),
        };
        is_within_reach && log.child != Some(true)
    }

    fn matches(&self, typed: &[Typed], session: &SessionId, log: &Log, horizon: Time) -> Vec<Pair> {
        if !self.could_own(session, log) {
            return Vec::new();
        }
        // A slow turn is as telling in a conversation that the process has open as in a new one.
        let newborn = log.born_since(self.since) || self.has_several_open();
        let turns = openings(log);
        let own = if log.has_turns { self.own_turns(log, newborn) } else { turns.len() };
        let mut pairs = align(typed, &turns[..own], newborn, horizon);
        // Without a log, the only trace is the first save, at the end of a turn of any length.
        for pair in pairs.iter_mut().filter(|_| newborn && log.cursor.is_none()) {
            pair.score.late = true;
        }
        pairs
    }
}

/// A conversation's unclaimed turns. While it has had none, its birth stands in for the first.
fn openings(log: &Log) -> Cow<'_, [SeenTurn]> {
    match log.born {
        Some(at) if !log.has_turns && (log.child.is_some() || log.saved.is_some()) => {
            Cow::Owned(vec![SeenTurn { at, dated: true, born: Some(at), ..SeenTurn::default() }])
        }
        _ => Cow::Borrowed(&log.unclaimed),
    }
}

impl Step<'_> {
    /// All that happened up to `horizon` has been seen.
    pub(super) fn infer(&mut self, pane: &mut Pane, occupant: &mut Occupant, place: &SessionFolder, horizon: Time) {
        let Some(watch) = self.engine.places.get(place).filter(|watch| self.is_surveyed(watch)) else { return };
        // One binding at a time, so that a step ends whatever the evidence is.
        if occupant.inferred_at == self.now {
            occupant.ripens = Some(self.now + 1);
            return;
        }
        let mut ripens = Vec::new();
        let challenged = self.challenge(occupant, watch, horizon, &mut ripens);
        let finding = match challenged {
            Finding::Nothing if pane.shows_keys => {
                conclude(self.leads(occupant, &occupant.stray_lines(), watch, horizon, &mut ripens))
            }
            // What `send` has typed is known even where the user's keys are not.
            Finding::Nothing => {
                match conclude(self.leads(occupant, &occupant.stray_lines(), watch, horizon, &mut ripens)) {
                    Finding::Found { session, evidence: Evidence::Prompt, score }
                        if self.has_unique_prompt(occupant, watch, &session) =>
                    {
                        Finding::Found { session, evidence: Evidence::Prompt, score }
                    }
                    _ if occupant.binding.is_some() || occupant.shared.is_some() => Finding::Nothing,
                    _ => self.sole_birth(pane, occupant, watch, horizon, &mut ripens),
                }
            }
            _ => {
                let reason = "another conversation has since matched the same Enter";
                let basis = occupant.binding.as_ref().map(|binding| binding.basis.clone());
                self.withdraw(pane, occupant, reason.into());
                if matches!(challenged, Finding::Found { .. }) {
                    occupant.typed.splice(..0, basis.unwrap_or_default());
                }
                challenged
            }
        };
        occupant.ripens = ripens.into_iter().filter(|&time| time > horizon).min();
        match finding {
            // A slow birth somewhere is too little to take a pane from the conversation it has.
            Finding::Found { evidence: Evidence::Late, .. } if occupant.binding.is_some() => {}
            Finding::Found { score, .. } if self.fits_as_well(occupant, score, horizon) => {}
            Finding::Found { session, evidence, score } => {
                let basis = occupant.stray_lines();
                occupant.inferred_at = self.now;
                let was_watched = self.engine.log(&session).is_some_and(|log| log.was_read_at_birth());
                self.bind(pane, occupant, session, evidence);
                if let Some(binding) = occupant.binding.as_mut().filter(|binding| binding.evidence.is_inferred()) {
                    binding.basis =
                        basis.into_iter().filter(|line| pane.shows_keys && line.closes <= horizon).collect();
                    binding.score = score;
                    binding.is_doubtful = evidence == Evidence::Birth && (!was_watched || occupant.claim.is_some());
                }
            }
            Finding::Ambiguous(candidates) => {
                if std::mem::replace(&mut occupant.ambiguous, candidates.clone()).is_empty() {
                    self.decide(&pane.name, What::SessionAmbiguous { candidates });
                }
            }
            Finding::Nothing if occupant.binding.is_some() => occupant.ambiguous.clear(),
            Finding::Nothing => {}
        }
    }

    /// Whether the bound conversation explains the stray lines no worse. A pane would otherwise go to and fro.
    fn fits_as_well(&self, occupant: &Occupant, score: Score, horizon: Time) -> bool {
        let bound = occupant.session().and_then(|session| self.engine.logs.get_key_value(session));
        bound.is_some_and(|(session, log)| {
            Score::of(&occupant.matches(&occupant.stray_lines(), session, log, horizon)) >= score
        })
    }

    /// Looks for a conversation that fits the lines behind an inference at least as well.
    fn challenge(&self, occupant: &Occupant, watch: &Watch, horizon: Time, ripens: &mut Vec<Time>) -> Finding {
        let Some(binding) = &occupant.binding else { return Finding::Nothing };
        let mut leads = self.leads(occupant, &binding.basis, watch, horizon, ripens);
        leads.retain(|lead| lead.ripe_score >= binding.score && lead.rival <= lead.score);
        if !leads.is_empty() {
            let (session, score) = (binding.session.clone(), binding.score);
            leads.push(Lead { session, score, ripe_score: score, rival: Score::default(), may_go: false });
        }
        conclude(leads)
    }

    fn leads(
        &self,
        occupant: &Occupant,
        typed: &[Typed],
        watch: &Watch,
        horizon: Time,
        ripens: &mut Vec<Time>,
    ) -> Vec<Lead> {
        // The pane itself is lent out, so only its rivals are found here.
        let rivals = watch.members.iter().filter_map(|name| self.engine.panes.get(name)?.active());
        let rivals = rivals.filter(|rival| !rival.speaks_for_itself());
        let (mut leads, mut newest_proof) = (Vec::new(), 0);
        for (session, log) in self.candidates(watch) {
            let pairs = occupant.matches(typed, session, log, horizon);
            let score = Score::of(&pairs);
            if score.is_zero() {
                continue;
            }
            // A turn that was excused as too young must be judged before anything is bound.
            let own = occupant.own_turns(log, log.born_since(occupant.since));
            let last_typed = log.unclaimed[..own].iter().rposition(|turn| !turn.prompt.automatic);
            let excused = last_typed.filter(|&last| pairs[0].turn < last).map(|last| log.unclaimed[last].at + EARLY);
            ripens.extend(pairs.iter().map(|pair| pair.ripe).chain(excused));
            let ripe_score = Score::of(pairs.iter().filter(|pair| pair.ripe <= horizon && excused.is_none()));
            let rivals: Vec<_> =
                rivals.clone().map(|rival| rival.matches(&rival.stray_lines(), session, log, horizon)).collect();
            let rival = rivals.iter().map(Score::of).max().unwrap_or_default();
            // A rival that matches better gets time to take it out of the running.
            let rival_decides = rivals.iter().flatten().map(|pair| pair.ripe + EARLY).max();
            let rival_decides = rival_decides.filter(|&time| rival > score && time > horizon);
            ripens.extend(rival_decides);
            let proofs = pairs.iter().filter(|pair| pair.score.text > 0 && pair.ripe <= horizon && rival < score);
            newest_proof = proofs.map(|pair| pair.typed).fold(newest_proof, usize::max);
            let lead = Lead { session: session.clone(), score, ripe_score, rival, may_go: rival_decides.is_some() };
            leads.push((pairs[0].typed, lead));
        }
        // Wherever earlier lines went, the pane is now where a later one has shown up.
        leads.into_iter().filter(|(newest, _)| *newest >= newest_proof).map(|(_, lead)| lead).collect()
    }

    /// Some sent text is in this conversation and no other. Without keys, their other turns rule none of them out.
    fn has_unique_prompt(&self, occupant: &Occupant, watch: &Watch, session: &SessionId) -> bool {
        occupant.unanswered().filter(|line| line.submit.digest.is_some()).any(|line| {
            let is_sent = |turn: &SeenTurn| turn.prompt.digest == line.submit.digest && turn.at >= line.at - EARLY;
            let having_it = self.candidates(watch).filter(|(_, log)| log.unclaimed.iter().any(is_sent));
            having_it.map(|(candidate, _)| candidate).eq([session])
        })
    }

    fn candidates<'a>(&'a self, watch: &'a Watch) -> impl Iterator<Item = (&'a SessionId, &'a Log)> {
        watch.candidates.iter().filter_map(|session| Some((session, self.engine.log(session)?)))
    }

    /// Where the host shows no keys: the one birth that only this pane can explain.
    fn sole_birth(
        &self,
        pane: &Pane,
        occupant: &Occupant,
        watch: &Watch,
        horizon: Time,
        ripens: &mut Vec<Time>,
    ) -> Finding {
        let mut births = Vec::new();
        for (session, log) in self.candidates(watch) {
            let born = openings(log).first().and_then(|first| first.born).filter(|_| log.born_since(occupant.since));
            if let Some(born) = born.filter(|_| occupant.could_own(session, log)) {
                ripens.push(born + WINDOW);
                let is_rival = |name: &PaneName| {
                    let rival = self.engine.panes.get(name).and_then(|pane| pane.active());
                    *name != pane.name
                        && rival.is_none_or(|rival| rival.started - EARLY <= born && rival.could_own(session, log))
                };
                births.push((session.clone(), log.parents.contains(&pane.name) && !log.parents.iter().any(is_rival)));
            }
        }
        match &births[..] {
            _ if births.is_empty() || ripens.iter().any(|&time| time > horizon) => Finding::Nothing,
            [(session, true)] if watch.outsiders == Some(0) => {
                Finding::Found { session: session.clone(), evidence: Evidence::Birth, score: Score::default() }
            }
            _ => Finding::Ambiguous(births.into_iter().map(|(session, _)| session).collect()),
        }
    }

    /// A holder that is lost takes along the keys that it saw while the daemon was away.
    pub(crate) fn may_have_begun_unseen(&self, occupant: &Occupant) -> bool {
        let outage = (self.engine.last_outage - EARLY).max(occupant.since)..=self.engine.last_start;
        let watch = occupant.place.as_ref().and_then(|place| self.engine.places.get(place));
        let mut candidates = watch.into_iter().flat_map(|watch| self.candidates(watch));
        occupant.binding.is_none()
            && candidates.any(|(session, log)| {
                occupant.could_own(session, log) && log.born.is_some_and(|born| outage.contains(&born))
            })
    }

    /// Some conversation that may be this agent's is in mid-turn, even if another pane has guessed it to be its own.
    pub(crate) fn has_busy_candidate(&self, occupant: &Occupant) -> bool {
        !occupant.is_untouched()
            && self.engine.logs.iter().any(|(session, log)| {
                let is_free = self.engine.owner(session).is_none_or(|(_, evidence)| evidence.is_guess());
                let is_busy = (log.counter.is_open() || log.lacks_last_end) && log.active >= occupant.started - EARLY;
                is_busy && is_free && occupant.place.as_ref() == Some(&log.place) && occupant.could_own(session, log)
            })
    }

    /// Whether a pane other than the one lent out typed this turn's prompt too.
    pub(crate) fn has_rival_typist(&self, place: &SessionFolder, turn: &SeenTurn) -> bool {
        let members = self.engine.places.get(place).into_iter().flat_map(|watch| &watch.members);
        let mut lines = members.filter_map(|name| self.engine.panes.get(name)?.active()).flat_map(|rival| &rival.typed);
        lines.any(|typed| typed.submit.digest == turn.prompt.digest)
    }
}

/// Pane and conversation must be each other's best match, on matches that can no longer change.
fn conclude(mut leads: Vec<Lead>) -> Finding {
    leads.sort_by_key(|lead| std::cmp::Reverse(lead.score));
    let Some(best) = leads.first() else { return Finding::Nothing };
    let next = leads.get(1).map(|lead| lead.score).unwrap_or_default().max(best.rival);
    let score = best.ripe_score;
    if score > next {
        let evidence = match score {
            _ if score.text > next.text => Evidence::Prompt,
            Score { window: 1.., .. } => Evidence::Enter,
            _ => Evidence::Late,
        };
        Finding::Found { session: best.session.clone(), evidence, score }
    } else if score == best.score && !leads.iter().any(|lead| lead.may_go) {
        let tied = leads.iter().filter(|lead| lead.score == score);
        Finding::Ambiguous(tied.map(|lead| lead.session.clone()).collect())
    } else {
        Finding::Nothing
    }
}
