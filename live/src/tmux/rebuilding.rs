//! A restore's work in tmux: choosing which saved layouts and windows to build again, and giving each agent a pane.

use std::collections::BTreeMap;

use paneward_engine::PaneName;

use super::layout::{Layout, PaneLayout};
use super::location::TmuxLocation;
use super::server::Server;
use super::target::TmuxTarget;
use super::window_builder::WindowBuilder;
use super::{hooks, layout_files};
use crate::{Error, StateDir};

#[derive(Default)]
pub(crate) struct Rebuilt {
    /// A pane for each agent, or why there is none.
    pub targets: BTreeMap<PaneName, Result<TmuxTarget, String>>,
    /// What could not be made as it was saved.
    pub warnings: Vec<String>,
}

/// An agent to restore, and the saved pane that it ran in.
struct SavedAgent<'a> {
    name: &'a PaneName,
    pane_layout: PaneLayout,
}

/// Finds each agent a pane. With `is_whole`, the rest of each server's latest layout is built too.
pub(crate) fn rebuild(state: &StateDir, locations: &[(PaneName, TmuxLocation)], is_whole: bool) -> Rebuilt {
    let mut rebuilt = Rebuilt::default();
    let mut seen_sockets: Vec<Server> = Vec::new();
    for layout in layout_files::load_all(state) {
        let agents = agents_in(&layout, locations);
        let has_ended = !layout.is_alive();
        // Layouts come latest first.
        let is_latest_ended = has_ended && !seen_sockets.contains(&layout.socket);
        if is_latest_ended {
            seen_sockets.push(layout.socket.clone());
        }
        // A last shell that the user quit leaves a layout of one pane, which nobody wants back.
        let is_wanted_back = !agents.is_empty() || (is_latest_ended && layout.pane_layouts.len() > 1);
        let builds_all = is_whole && has_ended && !layout.is_rebuilt && is_wanted_back;
        if builds_all || !agents.is_empty() {
            rebuilt.build_layout(state, layout, &agents, builds_all);
        }
    }

    for (name, location) in locations {
        if rebuilt.targets.contains_key(name) {
            continue;
        }
        let agent = SavedAgent { name, pane_layout: location.fallback_pane_layout(name) };
        if location.is_seat() {
            rebuilt.targets.insert(name.clone(), find_seat(location, &agent).map_err(|error| error.to_string()));
            continue;
        }
        rebuilt.warnings.push(format!("no saved tmux layout has the place of {name}, so it gets a window of its own"));
        rebuilt.find_targets(state, &mut WindowBuilder::new(&location.socket), &[agent]);
    }
    rebuilt
}

/// For a seat in a server that was not adopted, and is not to be.
fn find_seat(seat: &TmuxLocation, agent: &SavedAgent) -> Result<TmuxTarget, Error> {
    let mut builder = WindowBuilder::new(&seat.socket);
    if seat.is_server_alive() {
        builder.keep_ids_of(&Layout::read(&seat.socket)?);
    }
    builder.find_target(&agent.pane_layout)
}

fn agents_in<'a>(layout: &Layout, locations: &'a [(PaneName, TmuxLocation)]) -> Vec<SavedAgent<'a>> {
    let mut agents = Vec::new();
    for (name, location) in locations {
        if location.server == layout.server
            && let Some(pane_layout) = layout.pane_layout(&location.pane)
        {
            agents.push(SavedAgent { name, pane_layout: pane_layout.clone() });
        }
    }
    agents
}

impl Rebuilt {
    /// Builds the windows that had these agents, or with `builds_all` every window.
    fn build_layout(&mut self, state: &StateDir, mut layout: Layout, agents: &[SavedAgent], builds_all: bool) {
        let mut builder = WindowBuilder::new(&layout.socket);
        let mut is_complete = true;
        if layout.is_alive() {
            builder.keep_ids_of(&layout);
        } else {
            for window in builder.in_building_order(&layout) {
                let is_wanted = builds_all || agents.iter().any(|agent| window.contains(&agent.pane_layout));
                if is_wanted && let Err(error) = builder.build_window(window) {
                    let PaneLayout { session, window_index, .. } = &window[0];
                    self.warnings.push(format!("tmux window {session}:{window_index} is not as it was: {error}"));
                    is_complete = false;
                }
            }
        }
        self.find_targets(state, &mut builder, agents);

        if builds_all && is_complete {
            layout.is_rebuilt = true;
            // Without the mark, the next restore merges the layout again with what is there, which adds nothing.
            let _ = layout_files::save(state, &layout);
        }
    }

    /// Gives each agent a pane, and adopts the server. Without that, an agent that came back would not be tracked.
    fn find_targets(&mut self, state: &StateDir, builder: &mut WindowBuilder, agents: &[SavedAgent]) {
        let mut targets = Vec::new();
        for agent in agents {
            targets.push((agent.name, builder.find_target(&agent.pane_layout)));
        }
        // The server may have been started only by the first new window.
        let adoption = hooks::install(state, builder.server());
        for (name, target) in targets {
            let target = match (target, &adoption) {
                (Err(error), _) => Err(error.to_string()),
                (Ok(_), Err(error)) => Err(error.to_string()),
                (Ok(target), Ok(_)) => Ok(target),
            };
            self.targets.insert(name.clone(), target);
        }
    }
}
