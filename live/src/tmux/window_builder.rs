//! Making saved windows again in a tmux server, and finding each agent its pane there.
//!
//! What is there already is used and never doubled. Only a window of idle shells is split or rearranged.
//! A saved window whose index another has taken is built at the end of its session.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;

use super::arrangement::Arrangement;
use super::cells::Area;
use super::layout::{Layout, ORIGIN_OPTION, PaneLayout};
use super::names::{literal, unescape, with_accepted_names};
use super::server::{Server, script_line};
use super::target::TmuxTarget;
use super::version::Version;
use super::window_matching::{Place, origin_of, place_of};
use crate::Error;

/// Makes a command that creates a pane leave the focus alone, and print the pane's id.
const PRINT_NEW_PANE: [&str; 4] = ["-d", "-P", "-F", "#{pane_id}"];

pub(super) struct WindowBuilder<'a> {
    server: &'a Server,
    version: Version,
    /// From the id of a saved pane or window to the present pane that stands for it.
    present_ids: BTreeMap<String, String>,
    /// The panes that this builder has made, and no agent has been given yet.
    new_panes: BTreeSet<String>,
}

impl<'a> WindowBuilder<'a> {
    pub(super) fn new(server: &'a Server) -> Self {
        // Where tmux cannot be run, the first command says so.
        let version = server.version().unwrap_or(Version::UNRELEASED);
        Self { server, version, present_ids: BTreeMap::new(), new_panes: BTreeSet::new() }
    }

    pub(super) fn server(&self) -> &Server {
        self.server
    }

    /// For a server that still runs, whose saved panes therefore still have their ids.
    pub(super) fn keep_ids_of(&mut self, layout: &Layout) {
        for pane_layout in &layout.pane_layouts {
            self.present_ids.insert(pane_layout.pane.clone(), pane_layout.pane.clone());
        }
    }

    /// The saved windows. Those whose index is taken come last, so that they take none that another needs.
    pub(super) fn in_building_order<'b>(&self, layout: &'b Layout) -> Vec<&'b [PaneLayout]> {
        let present = self.present_panes();
        let mut windows: Vec<&[PaneLayout]> = layout.windows().collect();
        windows
            .sort_by_cached_key(|saved| matches!(self.place_of(&self.accepted(saved), &present), Place::Taken { .. }));
        windows
    }

    /// Makes the window that had the panes `saved`, or completes the one that stands for it.
    pub(super) fn build_window(&mut self, saved: &[PaneLayout]) -> Result<(), Error> {
        let saved = self.accepted(saved);
        let first = &saved[0];
        let present = self.present_panes();
        let place = self.place_of(&saved, &present);

        if let Some(built) = self.present_ids.get(&first.window) {
            // The window is linked into several sessions, and has been built for an earlier one.
            if matches!(place, Place::Free)
                && let Some(neighbour) = present.iter().find(|pane| pane.session == first.session)
            {
                self.server.run(&["link-window", "-d", "-a", "-s", built, "-t", &neighbour.window])?;
            }
            return Ok(());
        }

        let wanted = Arrangement::of(&saved);
        match place {
            Place::Same(window) | Place::Taken { moved: Some(window) } => self.complete_window(&wanted, window),
            Place::Free | Place::Taken { moved: None } => {
                let pane = self.new_window(wanted.tiled[0], &present)?;
                self.present_ids.insert(first.window.clone(), pane.clone());
                self.present_ids.insert(wanted.tiled[0].pane.clone(), pane.clone());
                let mut script = script_line(&["set-option", "-w", "-t", &pane, ORIGIN_OPTION, &origin_of(&saved)]);
                if first.is_window_active {
                    script += &script_line(&["select-window", "-t", &pane]);
                }
                self.server.run_script(&script)?;
                self.add_missing_panes(&wanted, vec![pane], 0)
            }
        }
    }

    fn accepted(&self, saved: &[PaneLayout]) -> Vec<PaneLayout> {
        saved.iter().map(|pane| with_accepted_names(pane, self.version)).collect()
    }

    fn place_of<'b>(&self, saved: &[PaneLayout], present: &'b [PaneLayout]) -> Place<'b> {
        place_of(saved, present, |pane| self.present_ids.values().any(|id| *id == pane.pane))
    }

    /// Takes the panes of a present window for the saved ones, and gives the window what it lacks.
    fn complete_window(&mut self, wanted: &Arrangement, window: &[PaneLayout]) -> Result<(), Error> {
        let first = wanted.tiled[0];
        let found = Arrangement::of(window);
        self.present_ids.insert(first.window.clone(), window[0].pane.clone());
        for (saved, present) in wanted.tiled.iter().zip(&found.tiled) {
            self.present_ids.insert(saved.pane.clone(), present.pane.clone());
        }
        for ((saved, _), (present, _)) in wanted.floating.iter().zip(&found.floating) {
            self.present_ids.insert(saved.pane.clone(), present.pane.clone());
        }

        if let (Some(name), None) = (&first.window_name, &window[0].window_name) {
            self.rename_window(&window[0].pane, name)?;
        }
        let lacks_panes = found.tiled.len() < wanted.tiled.len() || found.floating.len() < wanted.floating.len();
        if lacks_panes && window.iter().all(PaneLayout::is_idle_shell) {
            let tiled = found.tiled.iter().map(|pane| pane.pane.clone()).collect();
            self.add_missing_panes(wanted, tiled, found.floating.len())?;
        }
        Ok(())
    }

    /// Gives an agent the pane that stands for its saved one. If that is gone or in use, the agent gets a new window.
    pub(super) fn find_target(&mut self, saved: &PaneLayout) -> Result<TmuxTarget, Error> {
        let saved = &with_accepted_names(saved, self.version);
        let present = self.present_panes();
        let pane = if let Some(id) = self.present_ids.remove(&saved.pane)
            && let Some(candidate) = present.iter().find(|pane| pane.pane == id)
            && (self.new_panes.contains(&id) || candidate.is_idle_shell())
        {
            id
        } else {
            self.new_window(saved, &present)?
        };
        let is_new = self.new_panes.remove(&pane);
        Ok(TmuxTarget { server: self.server.clone(), pane, is_new })
    }

    fn present_panes(&self) -> Vec<PaneLayout> {
        match Layout::read(self.server) {
            Ok(layout) => layout.pane_layouts,
            // No server runs yet. The first new window starts one.
            Err(_) => Vec::new(),
        }
    }

    /// Makes a window with one pane, at its saved index if that is free, and returns the pane's id.
    fn new_window(&mut self, saved: &PaneLayout, present: &[PaneLayout]) -> Result<String, Error> {
        let cwd = start_directory(saved);
        let name = saved.window_name.as_deref().map(literal);
        let mut options = PRINT_NEW_PANE.to_vec();
        options.extend(["-c", &cwd]);
        if let Some(name) = &name {
            options.extend(["-n", name]);
        }

        let pane = match present.iter().find(|pane| pane.session == saved.session) {
            Some(neighbour) => {
                let session = format!("{}:", self.server.session_id(&neighbour.pane)?);
                self.server.run(&[&["new-window", "-t", &session], &options[..]].concat())?
            }
            None => {
                let session = literal(&saved.session);
                let (width, height) = size_arguments(saved);
                let command = ["new-session", "-s", &session, "-x", &width, "-y", &height];
                self.server.start_and_run(&[&command, &options[..]].concat())?
            }
        };

        let is_index_free = !present.iter().any(|pane| pane.has_same_window_place(saved));
        if is_index_free {
            let destination = format!("{}:{}", self.server.session_id(&pane)?, saved.window_index);
            // This fails if the window has that index already.
            let _ = self.server.run(&["move-window", "-d", "-s", &pane, "-t", &destination]);
        }
        // Some versions of tmux escape the name of a new window, and the saved name is escaped already.
        if let Some(name) = &saved.window_name
            && self.server.run(&["display-message", "-p", "-t", &pane, "#{window_name}"])? != *name
        {
            self.rename_window(&pane, name)?;
        }
        self.new_panes.insert(pane.clone());
        Ok(pane)
    }

    fn rename_window(&self, pane: &str, saved_name: &str) -> Result<(), Error> {
        self.server.run(&["rename-window", "-t", pane, "--", &literal(&unescape(saved_name))])?;
        Ok(())
    }

    /// Gives a window its saved panes, size, arrangement and active pane. So far it has the panes `tiled`, and
    /// `floating_count` floating ones.
    fn add_missing_panes(
        &mut self,
        wanted: &Arrangement,
        mut tiled: Vec<String>,
        floating_count: usize,
    ) -> Result<(), Error> {
        let window = tiled[0].clone();
        // tmux 3.7 cannot arrange a window that has a floating pane.
        if tiled.len() <= wanted.tiled.len() && floating_count == 0 {
            self.split(&wanted.tiled, &mut tiled)?;
            self.arrange(wanted, &window)?;
        }
        for &(saved, area) in wanted.floating.iter().skip(floating_count) {
            self.add_floating_pane(saved, area, &window)?;
        }

        let mut saved_panes = wanted.tiled.iter().chain(wanted.floating.iter().map(|(saved, _)| saved));
        if let Some(active) = saved_panes.find(|saved| saved.is_active)
            && let Some(pane) = self.present_ids.get(&active.pane)
        {
            self.server.run(&["select-pane", "-t", pane])?;
        }
        Ok(())
    }

    /// Splits the window of `panes` until it has as many as `saved`.
    fn split(&mut self, saved: &[&PaneLayout], panes: &mut Vec<String>) -> Result<(), Error> {
        // A large window, tiled after each split, always has room for the next one.
        let mut script = script_line(&["resize-window", "-t", &panes[0], "-x", "1000", "-y", "500"]);
        for saved_pane in &saved[panes.len()..] {
            let cwd = start_directory(saved_pane);
            let last_pane = &panes[panes.len() - 1];
            script += &script_line(&[&["split-window"], &PRINT_NEW_PANE[..], &["-t", last_pane, "-c", &cwd]].concat());
            script += &script_line(&["select-layout", "-t", &panes[0], "tiled"]);
            let pane = self.server.run_script(&script)?;
            script.clear();
            self.note_new_pane(saved_pane, pane.clone());
            panes.push(pane);
        }
        Ok(())
    }

    /// Gives a window that has all its tiled panes its saved size and splits.
    fn arrange(&self, wanted: &Arrangement, window: &str) -> Result<(), Error> {
        let (width, height) = size_arguments(wanted.tiled[0]);
        let mut script = script_line(&["resize-window", "-t", window, "-x", &width, "-y", &height]);
        if let Some(splits) = &wanted.splits {
            script += &script_line(&["select-layout", "-t", window, splits]);
        }
        // Resizing has fixed the window's size, which must follow the next client's.
        script += &script_line(&["set-option", "-wu", "-t", window, "window-size"]);
        self.server.run_script(&script)?;
        Ok(())
    }

    /// Without an `area`, tmux chooses one.
    fn add_floating_pane(&mut self, saved: &PaneLayout, area: Option<Area>, window: &str) -> Result<(), Error> {
        let mut options = vec!["-t".to_owned(), window.into(), "-c".into(), start_directory(saved)];
        if let Some(area) = area {
            let lines = self.server.run(&["display-message", "-p", "-t", window, "#{pane-border-lines}"])?;
            let border = i64::from(lines != "none" && self.version.counts_floating_borders());
            let (width, left) = fit_into_window(area.width, area.left, border, saved.size.0);
            let (height, top) = fit_into_window(area.height, area.top, border, saved.size.1);
            options.extend([format!("-x{width}"), format!("-y{height}"), format!("-X{left}"), format!("-Y{top}")]);
        }
        let mut command = [&["new-pane"], &PRINT_NEW_PANE[..]].concat();
        command.extend(options.iter().map(String::as_str));
        let pane = self.server.run(&command)?;
        self.note_new_pane(saved, pane);
        Ok(())
    }

    fn note_new_pane(&mut self, saved: &PaneLayout, pane: String) {
        self.present_ids.insert(saved.pane.clone(), pane.clone());
        self.new_panes.insert(pane);
    }
}

/// The pane's saved directory, or the nearest one above it that still exists, as an argument for tmux.
fn start_directory(saved: &PaneLayout) -> String {
    let existing = saved.cwd.as_ref().and_then(|cwd| cwd.ancestors().find(|directory| directory.is_dir()));
    literal(existing.map_or("/", Utf8Path::as_str))
}

/// A floating pane's size and position along one axis, as `new-pane` takes them.
///
/// The window may have shrunk under the pane, and tmux makes none that is as large as its window or outside it.
fn fit_into_window(inside: u16, position: i32, border: i64, window: u32) -> (i64, i64) {
    let last = i64::from(window) - 1;
    let size = i64::from(inside).min(last) + 2 * border;
    (size, (i64::from(position) - border).max(1 - size).min(last))
}

/// The window's width and height.
fn size_arguments(saved: &PaneLayout) -> (String, String) {
    let (width, height) = saved.size;
    (width.to_string(), height.to_string())
}
