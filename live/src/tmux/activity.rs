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

/// Whether the user has since pressed a key or made a pane. `since` is on the boot clock.
pub(super) fn has_user_gone_on(layout: &Layout, since: Time) -> bool {
    let mut roots = layout.pane_layouts.iter().filter_map(|pane_layout| RunningProcess::new(pane_layout.pid));
    roots.any(|root| root.started_at() > since) || last_key(layout).is_some_and(|key| key > since + AFTERMATH)
}

/// On the boot clock, and rounded down to a second.
fn last_key(layout: &Layout) -> Option<Time> {
    let clients = layout.socket.run(&["list-clients", "-F", "#{client_activity} #{client_tty}"]).ok()?;
    let terminals = clients.lines().filter_map(|client| client.split_once(" /"));
    let seconds = terminals.filter_map(|(seconds, _)| seconds.parse::<i64>().ok()).max()?;
    let age = wall_time() - Time(seconds.saturating_mul(1000));
    // A key from the future shows only that the clock was set back.
    (age >= 0).then(|| boot_time() - age)
}
