//! Decides how each pane that is down comes back, or why it is held back. The driver then makes the launches.

use std::collections::BTreeMap;

use super::snapshots;
use crate::model::restore::{Obstacle, Survey};
use crate::model::{DecisionKind, Location, Millis, PaneName, Rule, SessionId};
use crate::state::{AgentRun, Pane, REMEMBERED_FOR, State, Step};
use crate::verify::PaneSnapshot;

/// Panes that went down this close together went down in one outage.
const ONE_OUTAGE: Millis = REMEMBERED_FOR;

/// Whether a pane went down when the daemon last did, or since.
pub(crate) fn fell_in_latest_outage(state: &State, pane: &Pane) -> bool {
    pane.recovery.down_at().is_some_and(|down_at| down_at >= state.daemon.last_outage() - ONE_OUTAGE)
}

pub(crate) fn plan(step: &mut Step, surveys: Vec<Survey>, dry_run: bool) {
    let mut planned: BTreeMap<SessionId, PaneName> = BTreeMap::new();
    for survey in surveys {
        let Some(pane) = step.state.panes.get(&survey.pane) else { continue };
        if !pane.is_down_or_parked() {
            continue;
        }
        if pane.recovery.is_handed_over() {
            step.decide(
                &survey.pane,
                DecisionKind::RestoreHeld { obstacle: Obstacle::HandedOver, dry_run },
                Rule::RestoreHindered,
            );
            continue;
        }

        let expected = snapshots::expected(pane);
        match find_obstacle(step.state, &expected, &survey, &planned) {
            Some(obstacle) if dry_run => {
                step.decide(&survey.pane, DecisionKind::RestoreHeld { obstacle, dry_run }, Rule::RestoreHindered)
            }
            Some(obstacle) => step.with_pane(&survey.pane, |step, pane| hold(step, pane, obstacle)),
            None => {
                let cut_off = pane.run().is_some_and(|run| run.ending.was_cut_off());
                let session = expected.session;
                if let Some(session) = &session {
                    planned.insert(session.clone(), survey.pane.clone());
                }
                let repair = survey.needs_repair;
                if repair
                    && !dry_run
                    && let Some(run) = step.state.panes.get_mut(&survey.pane).and_then(Pane::run_mut)
                {
                    run.messages.note_mended();
                }
                step.decide(
                    &survey.pane,
                    DecisionKind::RestorePlanned { session, repair, cut_off, dry_run },
                    Rule::RestoreUnhindered,
                );
            }
        }
    }
}

/// `planned` has the sessions that this restore has already given to other panes.
fn find_obstacle(
    state: &State,
    expected: &PaneSnapshot,
    survey: &Survey,
    planned: &BTreeMap<SessionId, PaneName>,
) -> Option<Obstacle> {
    if expected.lacks_identity() {
        return Some(Obstacle::NoIdentity);
    }
    if expected.session != survey.session {
        return Some(Obstacle::Failed("it was bound anew during the restore".into()));
    }
    // Two agents that write one session would damage it.
    if let Some(session) = &expected.session
        && let Some(other) = state.pane_of(session).or(planned.get(session)).or_else(|| handed_over_for(state, session))
    {
        return Some(Obstacle::HeldBy(other.clone()));
    }
    if survey.obstacle.is_some() {
        return survey.obstacle.clone();
    }
    let is_empty = survey.messages.is_some_and(|messages| messages.accounted_for() == 0);
    is_empty.then_some(Obstacle::EmptyConversation)
}

/// The pane that another host is about to resume into this session.
fn handed_over_for<'a>(state: &'a State, session: &SessionId) -> Option<&'a PaneName> {
    for pane in state.panes.values() {
        if pane.recovery.is_handed_over() && pane.run().and_then(AgentRun::session_at_stake) == Some(session) {
            return Some(pane.name());
        }
    }
    None
}

/// The user wants a pane that is down or parked back in another directory.
pub(crate) fn relocate(pane: &mut Pane, directory: Location) {
    if pane.is_down_or_parked()
        && let Some(run) = pane.run_mut()
    {
        run.launch.set_returns_to(directory);
    }
}

/// The driver is about to make a planned launch, or to hand it over to another host.
pub(crate) fn begin_launch(step: &Step, pane: &mut Pane, is_handed_over: bool) {
    if pane.is_running() {
        return;
    }
    if let Some(run) = pane.run_mut() {
        run.rivals.repeat_final_search(run.unobserved.may_outlive_host());
    }
    pane.recovery.begin_restore(is_handed_over, step.now);
}

/// Ends the pane's restore, because of an obstacle.
pub(crate) fn hold(step: &mut Step, pane: &mut Pane, obstacle: Obstacle) {
    let is_back = pane.is_running() && !pane.recovery.awaits_proof();
    if is_back {
        return;
    }
    pane.recovery.fail_restore(obstacle.clone());
    step.decide(pane.name(), DecisionKind::RestoreHeld { obstacle, dry_run: false }, Rule::RestoreHindered);
}
