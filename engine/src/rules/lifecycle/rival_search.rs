//! Has the driver search an agent's store, and judges whether any session there is a rival.
//!
//! `restore::rival_scope` says what a rival is, and when a search is needed.

use super::departure;
use crate::model::{Evidence, Request, SessionId, SessionStat, Time};
use crate::state::{AgentRun, EARLY, Pane, RivalScope, State, Step, WINDOW};

pub(super) fn ask_if_needed(step: &mut Step, pane: &mut Pane) {
    if !pane.runs().any(|run| run.rivals.wanted().is_some()) {
        return;
    }
    let name = pane.name().clone();
    for run in pane.runs_mut() {
        let Some(scope) = run.rivals.wanted() else { continue };
        let Some(folder) = run.folder().cloned() else {
            run.rivals.note_clear();
            continue;
        };
        run.rivals.note_asked(scope);
        step.request(Request::Search {
            pane: name.clone(),
            place: folder,
            cwd: run.cwd().clone(),
            since: scope.start(),
        });
    }
}

/// Takes the sessions that were active since `since`. `found` is `None` if the store could not be listed.
pub(crate) fn take_answer(step: &mut Step, pane: &mut Pane, since: Time, found: Option<&[SessionStat]>) {
    let mut may_be_cut_off_in_rival = false;
    for run in pane.runs_mut() {
        let Some(scope) = run.rivals.asked() else { continue };
        // This answer is to another run's search, which did not reach far enough back.
        if since > scope.start() {
            continue;
        }
        // An agent that shows neither keys nor its status may have been at work in a rival when it ended.
        let is_silent = run.status.activity().is_none();
        let Some(stats) = found else {
            may_be_cut_off_in_rival |= is_silent;
            run.rivals.note_failed();
            continue;
        };
        let rivals = stats.iter().filter(|stat| is_rival(step.state, run, scope, stat));
        match rivals.map(|rival| rival.modified).max() {
            Some(last_write) => {
                if is_silent && last_write > run.messages.last_turn_since() {
                    may_be_cut_off_in_rival = true;
                    if run.is_retired() && !run.ending.was_quit() {
                        run.ending.note_possible_cut_off();
                    }
                }
                run.rivals.note_found();
            }
            None => run.rivals.note_clear(),
        }
    }
    if may_be_cut_off_in_rival && pane.is_hidden() {
        departure::end_adopted_pane(step, pane);
    }
}

fn is_rival(state: &State, run: &AgentRun, scope: RivalScope, stat: &SessionStat) -> bool {
    if !scope.includes(stat) || run.session_at_stake() == Some(&stat.session) {
        return false;
    }
    let mut enough = Evidence::Birth;
    if let Some(binding) = run.identity.binding()
        && binding.fits_badly()
    {
        // A session that fits the same line better is a rival, whoever has opened it since.
        if let (Some(typed_at), Some(born)) = (binding.last_match(), stat.born)
            && (typed_at - EARLY..=typed_at + WINDOW).contains(&born)
        {
            return true;
        }
        // A binding that fits badly is trusted only against sessions that other agents have named.
        enough = Evidence::Assigned;
    }
    // A run that was bound to this session while it was blank may have written it, whoever has opened it since.
    let may_be_own =
        scope.includes_held() || run.session() == Some(&stat.session) || may_have_made_unobserved(state, run, stat);
    let is_other_panes = !may_be_own && is_surely_other_panes(state, &stat.session, enough);
    let was_other_panes = !may_be_own && !scope.includes_unwritten() && state.released.explains(stat, enough);
    !is_other_panes && !was_other_panes
}

/// Whether the run may have made the session unseen, and another pane has only opened it since.
fn may_have_made_unobserved(state: &State, run: &AgentRun, stat: &SessionStat) -> bool {
    let (Some(born), Some(ended_at)) = (stat.born, run.retired_at()) else { return false };
    let was_there_at_birth =
        |other: &AgentRun| other.session() == Some(&stat.session) && other.usage.entered_at() <= born + EARLY;
    let has_outlived_host = run.unobserved.may_outlive_host() && born > ended_at;
    let was_unbound = !run.identity.is_bound()
        && !run.is_untouched()
        && born > run.usage.entered_at()
        && !state.released.has_used_before(&stat.session, ended_at);
    (has_outlived_host || was_unbound) && !state.panes.values().flat_map(Pane::runs).any(was_there_at_birth)
}

/// The pane that asks is on loan, so only others are found here.
fn is_surely_other_panes(state: &State, session: &SessionId, enough: Evidence) -> bool {
    state.panes.values().any(|pane| {
        // An agent whose work its log does not show may be in another session.
        if pane.runs().any(|run| run.signal.has_unlogged_work() && run.identity.evidence() < Some(Evidence::Assigned)) {
            return false;
        }
        let bindings = pane.runs().filter_map(|run| run.identity.binding());
        let mut to_session = bindings.filter(|binding| binding.session() == session).peekable();
        // A restore does not make a binding any surer, so the run from before it must be sure too.
        to_session.peek().is_some() && to_session.all(|binding| binding.evidence() >= enough && binding.is_sure())
    })
}
