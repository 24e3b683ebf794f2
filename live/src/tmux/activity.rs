//! Signs that the user has gone on working in a tmux server, which they do not during a shutdown.

use std::time::Duration;

use paneward_engine::{Millis, Time};

use super::layout::Layout;
use crate::sys::{RunningProcess, boot_time};
use crate::wall_time;

/// tmux has no hook for a key, so it is asked this often while the answer matters.
pub(super) const ASK_EVERY: Duration = Duration::from_secs(1);
/// What happens this soon after a process has ended may be the result of its end.
const AFTERMATH: Millis = 1_000;

/// Whether the user has pressed a key or made a pane after `since`, which is on the boot clock.
pub(super) fn has_user_gone_on(layout: &Layout, since: Time) -> bool {
    let mut roots = layout.pane_layouts.iter().filter_map(|pane_layout| RunningProcess::new(pane_layout.pid));
    let has_new_pane = roots.any(|root| root.started_at() > since);
    has_new_pane || last_key_at(layout).is_some_and(|pressed_at| pressed_at > since + AFTERMATH)
}

/// On the boot clock, and rounded down to a second. `None` if no terminal is attached, or tmux cannot say.
fn last_key_at(layout: &Layout) -> Option<Time> {
    let clients = layout.socket.run(&["list-clients", "-F", "#{client_activity} #{client_tty}"]).ok()?;
    let mut latest_second = None;
    for client in clients.lines() {
        // A client without a terminal is a program, whose activity is not the user's.
        if let Some((activity, _terminal)) = client.split_once(" /")
            && let Ok(second) = activity.parse::<i64>()
        {
            latest_second = latest_second.max(Some(second));
        }
    }
    let age = wall_time() - Time(latest_second?.saturating_mul(1000));
    // A key from the future shows only that the clock was set back.
    if age < 0 { None } else { Some(boot_time() - age) }
}
