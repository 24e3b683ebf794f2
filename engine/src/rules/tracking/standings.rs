//! Says how each session in a pane's folder stands as its candidate, by the same tests that `inference` binds it by.

use super::advance::horizon;
use super::attribution::is_written_after_end;
use super::candidates::{check_ownership, turns_or_birth};
use super::inference::{self, Lead};
use super::matching::total_score;
use super::{births, folders, reasons};
use crate::model::{Exclusion, SessionId, Standing};
use crate::state::{AgentRun, FolderWatch, FollowedLog, Pane, Score, State};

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
            standing_without_lead(pane, run, session, log)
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

fn standing_without_lead(pane: &Pane, run: &AgentRun, session: &SessionId, log: &FollowedLog) -> Standing {
    let lines = inference::stray_lines(run);
    if total_score(&inference::match_lines(run, &lines, session, log, horizon(pane, run))) > Score::default() {
        return Standing::RuledOut(Exclusion::Overtaken);
    }
    match reasons::misfit(&lines, &turns_or_birth(log), inference::counts_as_newborn(run, log)) {
        Some(exclusion) => Standing::RuledOut(exclusion),
        None if is_written_after_end(run, log) => Standing::RuledOut(Exclusion::WrittenAfterEnd),
        None => Standing::TooRecent,
    }
}
