//! Looking for signs that the user has gone on working in a tmux pane whose agent has ended.
//!
//! A watcher sees no keys, so an agent's end alone does not show whether the user quit it or a shutdown killed it. The
//! watcher stays with such an agent until it sees something that does not happen during a shutdown.

use paneward_engine::Millis;
use paneward_engine::agents::wrappers::is_shell;

use super::activity::has_user_gone_on;
use super::layout::Layout;
use super::watched_agent::WatchedAgent;
use crate::process::AgentProcess;
use crate::sys::RunningProcess;

/// A process's start is known only this closely.
const CLOCK_TICK: Millis = 10;

/// The user has gone on if they have pressed a key or made a pane anywhere in the server.
pub(super) fn check_server(agents: &mut [WatchedAgent], layout: &Layout) {
    for agent in agents {
        if agent.is_awaiting_user() && agent.ended_at().is_some_and(|ended_at| has_user_gone_on(layout, ended_at)) {
            agent.on_user_went_on();
        }
    }
}

/// The user has gone on if they have run a command in the pane. A command counts as the user's only if the shell has
/// waited for it, unlike the rest of `claude; make`.
pub(super) fn check_foreground(agents: &mut [WatchedAgent], foreground: i32) {
    if agents.iter().all(|agent| agent.ended_at().is_none()) {
        return;
    }
    let Some(leader) = RunningProcess::new(foreground.cast_unsigned()) else { return };
    let is_shell_in_front = leader.argv().first().is_some_and(|program| is_shell(program));
    if !is_shell_in_front {
        for agent in agents {
            if agent.is_awaiting_user() && agent.has_shell_waited() {
                agent.on_user_went_on();
            }
        }
    } else if leader.tree().count() == 1 {
        for agent in agents {
            agent.on_idle_shell();
        }
    }
}

/// The user has gone on if they have started another agent. One that resumes a session also takes the place, and the
/// name, of those that have ended here.
pub(super) fn check_new_agent(agents: &mut [WatchedAgent], found: &AgentProcess) {
    for agent in agents {
        if agent.is_awaiting_user() && (found.launch.resumes || agent.has_shell_waited()) {
            agent.on_user_went_on();
        }
    }
}

/// The user has gone on if they have prompted an agent that started later. A script's loop may start an agent anew
/// during a shutdown, but nobody prompts it.
pub(super) fn check_later_prompts(agents: &mut [WatchedAgent]) {
    if !agents.iter().any(WatchedAgent::is_awaiting_user) {
        return;
    }
    let Some(latest_start) = agents.iter().filter_map(WatchedAgent::start_if_prompted).max() else { return };
    for agent in agents {
        if agent.is_awaiting_user() && agent.ended_at().is_some_and(|ended_at| ended_at <= latest_start + CLOCK_TICK) {
            agent.on_user_went_on();
        }
    }
}
