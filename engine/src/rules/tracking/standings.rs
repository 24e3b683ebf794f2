//! Says how each session in a pane's folder stands as its candidate, by the same tests that `inference` binds it by.

use super::advance::horizon;
use super::candidates::{check_ownership, turns_or_birth};
use super::inference::{self, Lead};
use super::matching::{fit, total_score};
use super::{births, folders};
use crate::model::{Exclusion, SessionId, Standing};
use crate::state::{AgentRun, EARLY, FolderWatch, FollowedLog, Pane, Score, State};

/// Empty unless the pane is looking for its session.
pub(crate) fn standings(state: &State, pane: &Pane, run: &AgentRun) -> Vec<(SessionId, Standing)> {
    let Some(watch) = state.folder_watch_of(run) else { return Vec::new() };
    if !watch.seekers().contains(pane.name()) {
        return Vec::new();
    }
    let leads = inference::leads(state, watch, run, horizon(pane, run));
    let mut standings = Vec::new();
    for (session, log) in state.logs.iter() {
        if Some(log.folder()) != run.folder() || Some(session) == run.session() {
            continue;
        }
        let standing = if let Some(owner) = log.owner() {
            Standing::RuledOut(Exclusion::HeldBy(owner.clone()))
        } else if folders::awaits_first_read(state, session) {
            Standing::Unread
        } else if let Err(exclusion) = check_ownership(run, session, log) {
            Standing::RuledOut(exclusion)
        } else if let Some(lead) = leads.iter().find(|lead| lead.session == *session) {
            standing_of_lead(lead, &leads)
        } else if pane.shows_keys() {
            Standing::RuledOut(why_no_lead(pane, run, session, log))
        } else {
            standing_of_birth(state, pane, run, watch, session)
        };
        standings.push((session.clone(), standing));
    }
    standings
}

fn standing_of_lead(lead: &Lead, leads: &[Lead]) -> Standing {
    let best_other = leads.iter().filter(|other| other.session != lead.session).max_by_key(|other| other.score);
    if lead.other_panes_score > lead.score {
        return Standing::RuledOut(Exclusion::FitsOtherPaneBetter);
    }
    if let Some(other) = best_other
        && other.score > lead.score
    {
        return Standing::RuledOut(Exclusion::FitsWorseThan(other.session.clone()));
    }
    let is_tied = lead.other_panes_score == lead.score || best_other.is_some_and(|other| other.score == lead.score);
    Standing::Fits { by_text: lead.score.text, by_time: lead.score.window, is_tied }
}

fn standing_of_birth(state: &State, pane: &Pane, run: &AgentRun, watch: &FolderWatch, session: &SessionId) -> Standing {
    match births::find(state, pane.name(), run, watch).iter().find(|birth| birth.session == *session) {
        Some(birth) => Standing::Newborn { has_other_creator: !birth.is_only_creator },
        None => Standing::RuledOut(Exclusion::BornEarlier),
    }
}

/// Matching works back from a session's latest prompted turn, so that turn's misfit is what rules the session out.
fn why_no_lead(pane: &Pane, run: &AgentRun, session: &SessionId, log: &FollowedLog) -> Exclusion {
    let lines = inference::stray_lines(run);
    if lines.is_empty() {
        return Exclusion::NothingTyped;
    }
    if total_score(&inference::match_lines(run, &lines, session, log, horizon(pane, run))) > Score::default() {
        return Exclusion::Overtaken;
    }
    let turns = turns_or_birth(log);
    let Some(turn) = turns.iter().rposition(|turn| !turn.prompt.automatic) else { return Exclusion::NoNewTurn };
    let line = lines.iter().rposition(|line| line.at - EARLY <= turns[turn].at).unwrap_or(0);
    match fit(&lines, line, &turns, turn, log.born_since(run.usage.entered_at())) {
        Err(exclusion) => exclusion,
        // The line may have started the turn, but that is no evidence.
        Ok(_) => Exclusion::TooLate(turns[turn].at - lines[line].at),
    }
}
