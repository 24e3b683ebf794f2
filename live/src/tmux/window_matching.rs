//! Finding the window of a running server that stands for a saved one.
//!
//! It may have been made by the user, by tmux-resurrect, or by a restore that did not finish.

use super::layout::PaneLayout;

/// What is at a saved window's index in its session.
pub(super) enum Place<'a> {
    Free,
    /// These panes, whose window stands for the saved one. A window that was built from it counts at any index.
    Same(&'a [PaneLayout]),
    /// Another window is there. `moved` has the panes of a window elsewhere in the session with the saved name.
    Taken {
        moved: Option<&'a [PaneLayout]>,
    },
}

/// What marks a window as built from `saved`. The pid tells it from a window with the same id in another server.
pub(super) fn origin_of(saved: &[PaneLayout]) -> String {
    format!("{}.{}", saved[0].window, saved[0].pid)
}

/// `is_spoken_for` tells the present panes that stand for those of another saved window.
pub(super) fn place_of<'a>(
    saved: &[PaneLayout],
    present: &'a [PaneLayout],
    is_spoken_for: impl Fn(&PaneLayout) -> bool,
) -> Place<'a> {
    let first = &saved[0];
    let windows = || present.chunk_by(PaneLayout::has_same_window_place);
    let is_available = |window: &[PaneLayout]| !window.iter().any(&is_spoken_for);

    let origin = origin_of(saved);
    let is_built_from_saved =
        |window: &&[PaneLayout]| window[0].session == first.session && window[0].window_origin == origin;
    if let Some(built) = windows().find(is_built_from_saved) {
        return Place::Same(built);
    }
    let Some(in_place) = windows().find(|window| window[0].has_same_window_place(first)) else { return Place::Free };
    let has_saved_name = |window: &[PaneLayout]| {
        window[0].session == first.session && first.window_name.is_some() && window[0].window_name == first.window_name
    };
    let moved = windows().find(|window| is_available(window) && has_saved_name(window));
    if is_available(in_place) && (has_saved_name(in_place) || (moved.is_none() && may_become(in_place, saved))) {
        Place::Same(in_place)
    } else {
        Place::Taken { moved }
    }
}

/// Whether a window that lacks the saved one's name can stand for it.
fn may_become(present: &[PaneLayout], saved: &[PaneLayout]) -> bool {
    let is_idle = || present.iter().all(PaneLayout::is_idle_shell);
    match (&present[0].window_name, &saved[0].window_name) {
        (Some(_), Some(_)) => false,
        (None, Some(_)) => (saved.len() > 1 && present.len() == saved.len()) || is_idle(),
        // A window that is in use is not split, so it must have room for every saved pane.
        (_, None) => present.len() >= saved.len() || is_idle(),
    }
}
