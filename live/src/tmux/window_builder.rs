//! Making saved windows again in a tmux server, and finding each agent its pane there.
//!
//! What is there already is used and never doubled. Only a window of idle shells is split or rearranged.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;

use super::layout::{Layout, PaneLayout};
use super::names::{literal, unescape};
use super::server::{Server, script_line};
use super::target::TmuxTarget;
use crate::Error;

/// Makes a command that creates a pane leave the focus alone, and print the pane's id.
const PRINT_NEW_PANE: [&str; 4] = ["-d", "-P", "-F", "#{pane_id}"];

pub(super) struct WindowBuilder<'a> {
    server: &'a Server,
    /// From the id of a saved pane or window to the present pane that stands for it.
    present_ids: BTreeMap<String, String>,
    /// The panes that this builder has made, and no agent has been given yet.
    new_panes: BTreeSet<String>,
}

impl<'a> WindowBuilder<'a> {
    pub(super) fn new(server: &'a Server) -> Self {
        Self { server, present_ids: BTreeMap::new(), new_panes: BTreeSet::new() }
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

    /// Makes the window that had the panes `saved`, or completes the one that is in its place.
    pub(super) fn build_window(&mut self, saved: &[PaneLayout]) -> Result<(), Error> {
        let first = &saved[0];
        let present = self.present_panes();
        let in_place: Vec<&PaneLayout> = present.iter().filter(|pane| pane.has_same_window_place(first)).collect();

        if let Some(built) = self.present_ids.get(&first.window) {
            // The window is linked into several sessions, and has been built for an earlier one.
            if in_place.is_empty()
                && let Some(neighbour) = present.iter().find(|pane| pane.session == first.session)
            {
                self.server.run(&["link-window", "-d", "-a", "-s", built, "-t", &neighbour.window])?;
            }
            return Ok(());
        }

        let may_rearrange = in_place.len() < saved.len() && in_place.iter().all(|pane| pane.is_idle_shell());
        let mut panes: Vec<String> = in_place.iter().map(|pane| pane.pane.clone()).collect();
        let is_new_window = panes.is_empty();
        if is_new_window {
            panes.push(self.new_window(first, &present)?);
        }
        if may_rearrange {
            self.add_missing_panes(saved, &mut panes)?;
            self.arrange(saved, &panes, is_new_window)?;
        }

        self.present_ids.insert(first.window.clone(), panes[0].clone());
        for (saved_pane, pane) in saved.iter().zip(panes) {
            self.present_ids.insert(saved_pane.pane.clone(), pane);
        }
        Ok(())
    }

    /// Gives an agent the pane that stands for its saved one. If that is gone or in use, the agent gets a new window.
    pub(super) fn find_target(&mut self, saved: &PaneLayout) -> Result<TmuxTarget, Error> {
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
                let session = format!("{}:", self.session_id(&neighbour.pane)?);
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
            let destination = format!("{}:{}", self.session_id(&pane)?, saved.window_index);
            // This fails if the window has that index already.
            let _ = self.server.run(&["move-window", "-d", "-s", &pane, "-t", &destination]);
        }
        // Some versions of tmux escape the name of a new window, and the saved name is escaped already.
        if let Some(name) = &saved.window_name
            && self.server.run(&["display-message", "-p", "-t", &pane, "#{window_name}"])? != *name
        {
            self.server.run(&["rename-window", "-t", &pane, "--", &literal(&unescape(name))])?;
        }
        self.new_panes.insert(pane.clone());
        Ok(pane)
    }

    fn session_id(&self, pane: &str) -> Result<String, Error> {
        self.server.run(&["display-message", "-p", "-t", pane, "#{session_id}"])
    }

    /// Splits the window of `panes` until it has as many as `saved`.
    fn add_missing_panes(&mut self, saved: &[PaneLayout], panes: &mut Vec<String>) -> Result<(), Error> {
        // A large window, tiled after each split, always has room for the next one.
        let mut script = script_line(&["resize-window", "-t", &panes[0], "-x", "1000", "-y", "500"]);
        for saved_pane in &saved[panes.len()..] {
            let cwd = start_directory(saved_pane);
            let last_pane = &panes[panes.len() - 1];
            script += &script_line(&[&["split-window"], &PRINT_NEW_PANE[..], &["-t", last_pane, "-c", &cwd]].concat());
            script += &script_line(&["select-layout", "-t", &panes[0], "tiled"]);
            let pane = self.server.run_script(&script)?;
            script.clear();
            self.new_panes.insert(pane.clone());
            panes.push(pane);
        }
        Ok(())
    }

    /// Gives the window of `panes` its saved size, arrangement and active pane.
    fn arrange(&self, saved: &[PaneLayout], panes: &[String], is_new_window: bool) -> Result<(), Error> {
        debug_assert_eq!(saved.len(), panes.len(), "an arrangement fits only as many panes as it was saved with");
        let first = &saved[0];
        let window = &panes[0];
        let (width, height) = size_arguments(first);
        let active = saved.iter().position(|pane| pane.is_active).unwrap_or(0);

        let mut script = script_line(&["resize-window", "-t", window, "-x", &width, "-y", &height]);
        script += &script_line(&["select-layout", "-t", window, &first.arrangement]);
        // Resizing has fixed the window's size, which must follow the next client's.
        script += &script_line(&["set-option", "-wu", "-t", window, "window-size"]);
        script += &script_line(&["select-pane", "-t", &panes[active]]);
        if first.is_window_active && is_new_window {
            script += &script_line(&["select-window", "-t", window]);
        }
        self.server.run_script(&script)?;
        Ok(())
    }
}

/// The pane's saved directory, or the nearest one above it that still exists, as an argument for tmux.
fn start_directory(saved: &PaneLayout) -> String {
    let existing = saved.cwd.as_ref().and_then(|cwd| cwd.ancestors().find(|directory| directory.is_dir()));
    literal(existing.map_or("/", Utf8Path::as_str))
}

/// The window's width and height.
fn size_arguments(saved: &PaneLayout) -> (String, String) {
    let (width, height) = saved.size;
    (width.to_string(), height.to_string())
}
