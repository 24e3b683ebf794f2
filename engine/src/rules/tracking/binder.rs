//! Binds a run to a session, and settles who keeps a session that two panes name.

use super::attribution::NAMING_DELAY;
use super::{bindings, folders, turns};
use crate::model::{Cause, DecisionKind, Evidence, PaneFact, PaneName, Rule, SessionFolder, SessionId, Switch, Why};
use crate::rules::links;
use crate::rules::restore::{proof, rival_scope};
use crate::state::{
    AgentRun, Binding, DaemonTimes, EARLY, FollowedLog, Landmark, MessageCount, Pane, Reading, STARTING, Step,
    TypedLine,
};

/// `paneward bind`. The user's word ends every doubt about the pane's session.
pub(crate) fn bind_by_hand(step: &mut Step, pane: &mut Pane, session: SessionId) {
    proof::accept_doubt(pane, &session);
    let Some(mut run) = pane.take_run() else { return };
    if run.is_retired() {
        // Naming the same session again does not excuse what it has lost.
        if run.session_at_stake() != Some(&session) {
            run.messages = MessageCount::uncounted();
        }
        run.identity.bind(Binding::new(session.clone(), Evidence::Manual, step.now, false));
        pane.recovery.clear_obstacle();
        step.decide(pane.name(), DecisionKind::SessionBound { session, evidence: Evidence::Manual }, Rule::BindByHand);
    } else {
        bind_named(step, pane, &mut run, session, Evidence::Manual, Rule::BindByHand);
    }
    if let Some(binding) = run.identity.binding_mut() {
        binding.set_successor(None);
    }
    run.usage.note_prompt();
    run.clear_identity_doubts();
    run.unobserved.clear_damaged_record();
    pane.put_run(run);
}

/// Binds a session that has been named for this run, and that another pane may be bound to.
pub(crate) fn bind_named(
    step: &mut Step,
    pane: &mut Pane,
    run: &mut AgentRun,
    session: SessionId,
    evidence: Evidence,
    rule: Rule,
) {
    if let Some(owner) = step.state.owner_of(&session) {
        let other = owner.pane.clone();
        // An agent that opens another pane's session is a second writer. That does not show the first binding to be
        // wrong.
        if evidence != Evidence::Manual && owner.evidence >= Evidence::Prompt {
            share(step, pane, run, session, evidence, other);
            return;
        }
        let reason = format!("pane {} has stronger evidence for it", pane.name());
        step.with_run(&other, |step, other_pane, other_run| {
            bindings::withdraw(step, other_pane, other_run, &reason, Rule::UnbindForOtherPane);
            // Without keys, a birth counts only while the pane is looking for one.
            if !other_pane.shows_keys() {
                other_run.usage.set_entered_at(step.now);
            }
        });
    }
    bind(step, pane, run, session, evidence, rule);
}

/// The run stays unbound for as long as the pane `owner` keeps the session.
fn share(step: &mut Step, pane: &Pane, run: &mut AgentRun, session: SessionId, evidence: Evidence, owner: PaneName) {
    bindings::withdraw(
        step,
        pane,
        run,
        &format!("its agent now has the conversation of pane {owner} open"),
        Rule::BindTaken,
    );
    run.usage.note_destination(Switch::ToEarlier, run.usage.has_submit());
    run.usage.note_switch();
    let is_news = !run.identity.shares(&session);
    run.identity.share(session.clone(), evidence);
    if is_news {
        let why = step.cite(Rule::BindTaken, || [Cause::Pane(owner.clone(), PaneFact::Binding)]);
        step.decide(pane.name(), DecisionKind::SessionShared { session, with: owner }, why);
    }
}

/// Binds a session that no other pane is bound to.
pub(super) fn bind(
    step: &mut Step,
    pane: &mut Pane,
    run: &mut AgentRun,
    session: SessionId,
    evidence: Evidence,
    why: impl Into<Why>,
) {
    debug_assert!(step.state.owner_of(&session).is_none(), "no two running panes are bound to one session");
    if run.session() == Some(&session) {
        bindings::confirm(step, pane, run, evidence, why);
        return;
    }
    // The process knows best where it is: it may have changed its directory since it started.
    let cwd = run.identity.claim().and_then(|claim| claim.cwd.as_ref()).unwrap_or(run.cwd());
    let Some(folder) = run.folder_in(cwd) else { return };

    run.remember_message_count();
    let last_copied_turn = last_turn_copied_to(step, run, &session);
    let has_copied_loss = last_copied_turn.is_some() && run.messages.may_have_lost_messages();
    let is_from_birth = if last_copied_turn.is_some() {
        leave_for_successor(step, run);
        false
    } else if run.identity.is_bound() {
        leave_bound_session(step, pane, run, evidence);
        false
    } else {
        enter_first_session(step, pane, run, &session, evidence)
    };
    let folder = take_log(step, pane.name(), &session, folder);
    let was_log_lost =
        step.state.folders.get(&folder).is_some_and(|watch| watch.has_lost_log_since(&session, run.started()));

    let mut binding = Binding::new(session.clone(), evidence, step.now, is_from_birth);
    binding.set_last_copied_turn(last_copied_turn);
    run.identity.bind(binding);
    start_counting(&step.state.daemon, run, &session, evidence, was_log_lost);
    if has_copied_loss {
        run.messages.note_possible_cut();
    }
    run.clear_identity_doubts();
    if was_entered_after_damage(step, run) {
        run.unobserved.clear_damaged_record();
    }
    if !evidence.is_inferred() {
        drop_other_panes_fallbacks(step, &session);
    }

    step.decide(pane.name(), DecisionKind::SessionBound { session: session.clone(), evidence }, why);
    links::find_conflicts_of(step, &session);
    turns::advance(step, pane, run);
    if !pane.shows_keys() {
        rival_scope::search_while_running(run, false);
    }
}

/// For a run that is unbound. Returns whether the agent started with the session empty, so that it has no history.
fn enter_first_session(step: &Step, pane: &Pane, run: &mut AgentRun, session: &SessionId, evidence: Evidence) -> bool {
    if evidence == Evidence::Process && run.usage.has_switched() && run.lines.is_empty() {
        date_entry_by_claim(step, pane, run, session);
    }
    if evidence == Evidence::Process && run.lines.iter().any(TypedLine::is_switch) {
        run.start_over(step.now);
    }
    let is_own_session = matches!(evidence, Evidence::Assigned | Evidence::Process | Evidence::Birth);
    is_own_session && run.usage.is_first_and_fresh() && run.identity.shared().is_none()
}

/// The agent has gone from a screen without a session to this one, and no line says when.
fn date_entry_by_claim(step: &Step, pane: &Pane, run: &mut AgentRun, session: &SessionId) {
    let named_since = step.now - NAMING_DELAY;
    let was_watched = step.state.daemon.last_start() < named_since && run.unobserved.host_lost_at().is_none();
    if !was_watched {
        return;
    }
    if step.state.released.has_used_before(session, step.now) {
        run.usage.set_entered_at(step.now);
    } else if !pane.shows_keys() {
        run.usage.set_entered_at(run.usage.entered_at().max(named_since));
    }
}

/// If `session` continues the bound one: the last turn that its log has a copy of.
fn last_turn_copied_to(step: &Step, run: &AgentRun, session: &SessionId) -> Option<Landmark> {
    if !run.identity.binding()?.is_continued_in(session) {
        return None;
    }
    step.state.bound_log(run)?.last_turn().cloned()
}

/// Lets go of the bound session for one that continues it. The open turn and the typed lines carry over.
fn leave_for_successor(step: &mut Step, run: &mut AgentRun) {
    let Some(earlier) = run.identity.binding().cloned() else { return };
    folders::release_log(step, earlier.session());
    step.state.released.add(run, step.now);
    if let Some(named_at) = earlier.successor().and_then(|successor| successor.named_at) {
        run.usage.set_entered_at(named_at);
    }
    run.usage.note_switch();
}

/// Lets go of the bound session, because there is `next` evidence for another.
fn leave_bound_session(step: &mut Step, pane: &mut Pane, run: &mut AgentRun, next: Evidence) {
    let Some(earlier) = run.identity.binding().cloned() else { return };
    // A turn of a session that was bound in error is not this pane's to end.
    let was_bound_in_error = earlier.evidence().is_inferred() || next == Evidence::Manual;
    if !was_bound_in_error {
        turns::abandon_turn(step, pane, run);
    }
    run.turns.forget_open_turn();
    folders::release_log(step, earlier.session());

    let has_process_named_both = next == Evidence::Process && earlier.evidence() == Evidence::Process;
    if has_process_named_both {
        step.state.released.add(run, step.now);
    }
    if has_process_named_both || (next == Evidence::Process && run.usage.has_switched()) {
        run.start_over(step.now);
    } else {
        // The earlier binding was wrong, so the lines that it rested on went to the next session.
        run.lines.put_back(earlier.basis());
        if let Some(first_stray_at) = run.lines.first_unanswered_at() {
            run.usage.set_entered_at(first_stray_at - EARLY);
        }
    }
}

/// Makes the pane the owner of the session's log, and has that followed. Returns the folder that the log is in.
fn take_log(step: &mut Step, pane: &PaneName, session: &SessionId, expected_folder: SessionFolder) -> SessionFolder {
    let is_new = !step.state.logs.contains_key(session);
    let log = step.state.logs.get_or_insert_with(session.clone(), || FollowedLog::new(expected_folder, step.now));
    log.set_owner(pane);
    // A candidate that was followed from its end has shown nothing of its state.
    let is_unread = log.reading() == Reading::FromEnd && log.unclaimed().is_empty();
    if is_unread {
        log.restart(step.now);
    }
    let folder = log.folder().clone();
    if (is_new || is_unread)
        && let Some(request) = log.follow_request(session)
    {
        step.request(request);
    }

    if let Some(watch) = step.state.folders.get_mut(&folder) {
        watch.remove_candidate(session);
    }
    folders::mark_seekers_dirty(step, &folder);
    folder
}

/// `was_log_lost` says that the session's log was found cut or replaced since the agent started.
fn start_counting(
    daemon: &DaemonTimes,
    run: &mut AgentRun,
    session: &SessionId,
    evidence: Evidence,
    was_log_lost: bool,
) {
    if run.identity.falls_back_to(session) {
        run.messages.note_agent_back();
    } else {
        run.start_message_count(session);
    }
    // Work that no log showed since a switch, or while no host or no daemon was there, may have been cut from this one.
    let was_found_after_switch = run.usage.has_switched() && evidence != Evidence::Process;
    let has_gone_unobserved = run.unobserved.host_lost_at().is_some() || run.usage.entered_at() < daemon.last_start();
    if run.signal.has_unlogged_work() && (was_found_after_switch || has_gone_unobserved) {
        run.messages.note_possible_cut();
    }
    // An agent that is started with a session has only what is there by then, so an earlier cut took nothing from it.
    if was_log_lost && (evidence != Evidence::Assigned || run.usage.has_switched()) {
        run.messages.note_possible_cut();
        run.usage.note_prompt();
    }
}

/// What the journal has lost says nothing about a session that the agent was seen to enter later.
fn was_entered_after_damage(step: &Step, run: &AgentRun) -> bool {
    // A switch that a starting daemon finds may be older than the damage.
    let daemon = &step.state.daemon;
    let watched_since = daemon.records_damaged_at().max(daemon.last_start()) + STARTING;
    // A host that comes back finds its agent in a session, and has not seen it enter.
    let was_entry_seen = run.usage.has_switched() && run.unobserved.host_lost_at().is_none();
    was_entry_seen && run.usage.entered_at() > watched_since
}

/// This pane is in the session, so it cannot be restored in another pane that was told to leave it.
fn drop_other_panes_fallbacks(step: &mut Step, session: &SessionId) {
    let mut changed = Vec::new();
    for pane in step.state.panes.values_mut() {
        if pane.is_running()
            && let Some(run) = pane.run_mut()
            && run.identity.falls_back_to(session)
        {
            run.identity.lose_fallback();
            changed.push(pane.name().clone());
        }
    }
    for pane in changed {
        step.mark_dirty(pane);
    }
}
