//! Watches a session folder while some pane is looking for its session there, and follows the candidates in it.

use crate::model::{Ignored, PaneName, Request, SessionFolder, SessionId, SessionStat, Time};
use crate::state::{AgentRun, EARLY, FolderWatch, FollowedLog, Pane, Reading, State, Step};

pub(crate) fn join(step: &mut Step, pane: &PaneName, run: &AgentRun) {
    if let Some(folder) = run.folder() {
        step.state.folders.entry(folder.clone()).or_default().add_member(pane);
    }
}

pub(crate) fn leave(step: &mut Step, pane: &PaneName, run: &AgentRun) {
    let Some(folder) = run.folder() else { return };
    stop_seeking(step, pane, folder);
    // With this pane gone, another may now be the only one that fits a candidate.
    mark_seekers_dirty(step, folder);

    let Some(watch) = step.state.folders.get_mut(folder) else { return };
    watch.remove_member(pane);
    if watch.members().is_empty() {
        step.state.folders.remove(folder);
    }
}

pub(super) fn start_seeking(step: &mut Step, pane: &PaneName, folder: &SessionFolder) {
    let Some(watch) = step.state.folders.get_mut(folder) else { return };
    if watch.add_seeker(pane) {
        step.request(Request::WatchPlace(folder.clone()));
    }
}

pub(super) fn stop_seeking(step: &mut Step, pane: &PaneName, folder: &SessionFolder) {
    let Some(watch) = step.state.folders.get_mut(folder) else { return };
    if !watch.remove_seeker(pane) {
        return;
    }
    watch.forget_listing();
    for session in watch.take_candidates() {
        unfollow(step, session);
    }
    step.request(Request::UnwatchPlace(folder.clone()));
}

pub(super) fn seekers(state: &State, folder: &SessionFolder) -> Vec<PaneName> {
    match state.folders.get(folder) {
        Some(watch) => watch.seekers().iter().cloned().collect(),
        None => Vec::new(),
    }
}

pub(super) fn mark_seekers_dirty(step: &mut Step, folder: &SessionFolder) {
    for pane in seekers(step.state, folder) {
        step.mark_dirty(pane);
    }
}

/// Takes the driver's listing of a watched folder.
pub(crate) fn take_listing(step: &mut Step, folder: &SessionFolder, stats: Vec<SessionStat>, outsiders: Option<u32>) {
    let Some(watch) = step.state.folders.get_mut(folder).filter(|watch| watch.is_watched()) else {
        return step.ignore(Ignored::NotWatched);
    };
    // An outsider that has ended since the last listing may have made a session that is new in this one.
    let had_outsider = watch.is_listed() && watch.has_outsider();
    watch.note_listing(outsiders);
    for stat in stats {
        follow_candidate(step, folder, stat, had_outsider);
    }
    mark_seekers_dirty(step, folder);
}

/// Takes the driver's word of one session in a watched folder.
pub(crate) fn take_stat(step: &mut Step, folder: &SessionFolder, stat: SessionStat) {
    follow_candidate(step, folder, stat, false);
}

/// Follows a session in a watched folder as a candidate, unless it is followed already.
fn follow_candidate(step: &mut Step, folder: &SessionFolder, stat: SessionStat, had_outsider: bool) {
    let Some(watch) = step.state.folders.get(folder).filter(|watch| watch.is_watched()) else {
        return step.ignore(Ignored::NotWatched);
    };
    if step.state.logs.contains_key(&stat.session) {
        return;
    }

    // No pane can be told apart from an agent outside any pane.
    let may_be_outsiders = had_outsider || watch.has_outsider();
    let creators = if may_be_outsiders { Vec::new() } else { possible_creators(step.state, watch, stat.born) };
    let mut log = FollowedLog::candidate(folder.clone(), &stat, creators, step.now);
    // The session's date says whether it is old. Being in the listing does not, because that may have finished late.
    let is_older_than =
        |run: &AgentRun| stat.modified < run.unobserved.host_lost_at().unwrap_or(run.usage.entered_at()) - EARLY;
    let is_older_than_every_run = step.state.runs_in(watch).all(is_older_than);
    if is_older_than_every_run && stat.size > 0 {
        log.skip_to_end(stat.size, step.now);
    }

    if !watch.has_room_for_candidate()
        && let Some(quietest) = quietest_candidate(step.state, watch)
    {
        unfollow(step, quietest);
    }
    if let Some(request) = log.follow_request(&stat.session) {
        step.request(request);
    }
    step.state.logs.get_or_insert_with(stat.session.clone(), || log);
    release_log(step, &stat.session);
}

/// The panes that may have made a session that was born then.
fn possible_creators(state: &State, watch: &FolderWatch, born: Option<Time>) -> Vec<PaneName> {
    let mut creators = Vec::new();
    for name in watch.members() {
        let Some(pane) = state.panes.get(name) else { continue };
        let Some(run) = pane.active_run() else { continue };
        let was_unbound = run.identity.binding().is_none_or(|binding| Some(binding.since()) > born);
        let has_stray_line = !run.has_live_clear_claim() && run.lines.first_unanswered_at().is_some();
        // A report that waits may be of a switch.
        if was_unbound || has_stray_line || !pane.inbox.is_empty() {
            creators.push(name.clone());
        }
    }
    creators
}

fn quietest_candidate(state: &State, watch: &FolderWatch) -> Option<SessionId> {
    watch.candidates().iter().min_by_key(|session| state.logs.get(session).map(FollowedLog::modified)).cloned()
}

/// Makes a log a candidate if some pane is looking for a session in its folder, or else stops following it.
pub(crate) fn release_log(step: &mut Step, session: &SessionId) {
    let Some(log) = step.state.logs.get_mut(session) else { return };
    let was_owned = log.take_owner().is_some();
    match step.state.folders.get_mut(log.folder()) {
        Some(watch) if watch.is_watched() && !log.is_lost() => watch.add_candidate(session),
        _ => unfollow(step, session.clone()),
    }
    if was_owned {
        mark_sharers_dirty(step, session);
    }
}

/// A pane whose agent has this session open too can now be bound to it.
fn mark_sharers_dirty(step: &mut Step, session: &SessionId) {
    let shares_it = |pane: &&Pane| pane.active_run().is_some_and(|run| run.identity.shares(session));
    let sharers: Vec<PaneName> = step.state.panes.values().filter(shares_it).map(Pane::name).cloned().collect();
    for pane in sharers {
        step.mark_dirty(pane);
    }
}

fn unfollow(step: &mut Step, session: SessionId) {
    if let Some(log) = step.state.logs.remove(&session)
        && let Some(watch) = step.state.folders.get_mut(log.folder())
    {
        watch.remove_candidate(&session);
    }
    step.request(Request::Unfollow(session));
}

/// Whether the folder has been listed, and every candidate in it has been read.
pub(super) fn is_surveyed(state: &State, watch: &FolderWatch) -> bool {
    watch.is_listed() && !watch.candidates().iter().any(|session| awaits_first_read(state, session))
}

pub(super) fn awaits_first_read(state: &State, session: &SessionId) -> bool {
    state.logs.get(session).is_some_and(|log| log.reading() == Reading::Starting)
}

/// Whether no listing or first read that bears on this pane is outstanding.
pub(crate) fn has_read_everything(state: &State, pane: &PaneName, run: &AgentRun) -> bool {
    if let Some(watch) = state.folder_watch_of(run)
        && watch.seekers().contains(pane)
        && !is_surveyed(state, watch)
    {
        return false;
    }
    !run.session().is_some_and(|session| awaits_first_read(state, session))
}
