//! Building a tmux server's sessions, windows and panes again, and putting agents back in them.
//!
//! What is there already is used and never doubled. Nothing is typed, and only a pane that is new, or an idle
//! shell, is replaced.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};

use camino::Utf8Path;
use paneward_engine::PaneName;
use paneward_engine::agents::wrappers;

use super::adoption::{install_hooks, sync};
use super::layout::{Layout, PaneLayout, TmuxLocation};
use super::names::{literal, unescape};
use super::server::{Server, line};
use super::status_options::NAME_OPTION;
use crate::launch::{LaunchRecord, ShellRelaunch, Variables};
use crate::state_dir::HOME_VARIABLE;
use crate::sys::RunningProcess;
use crate::{Error, StateDir};

const SHELL_OPTIONS: [&str; 6] = ["-l", "-i", "--login", "--norc", "--noprofile", "-f"];

/// A pane that is ready for an agent.
pub(crate) struct TmuxTarget {
    server: Server,
    pane: String,
    /// A restore made it, so whatever runs there is only a shell that is starting.
    is_new: bool,
}

fn is_idle_shell(pane_layout: &PaneLayout) -> bool {
    let Some(root) = RunningProcess::new(pane_layout.pid) else { return true };
    let commands: Vec<_> = root.tree().map(|process| process.argv()).collect();
    let is_shell = |argv: &[String]| argv.first().is_some_and(|program| wrappers::is_shell(program));
    // tmux runs its default command with `sh -c`, which may stay.
    commands.split_last().is_some_and(|(last, outer)| {
        is_shell(last)
            && last[1..].iter().all(|word| SHELL_OPTIONS.contains(&word.as_str()))
            && outer
                .iter()
                .all(|argv| is_shell(argv) && argv.len() == 3 && argv[1] == "-c" && argv[2] == last.join(" "))
    })
}

fn directory(pane_layout: &PaneLayout) -> String {
    literal(
        pane_layout.cwd.as_ref().and_then(|cwd| cwd.ancestors().find(|it| it.is_dir())).map_or("/", Utf8Path::as_str),
    )
}

struct Builder<'a> {
    server: &'a Server,
    /// What each saved pane and window is now.
    ids: BTreeMap<String, String>,
    made: BTreeSet<String>,
}

impl Builder<'_> {
    fn present(&self) -> Vec<PaneLayout> {
        Layout::read(self.server).map(|layout| layout.pane_layouts).unwrap_or_default()
    }

    /// At its index if that is free. Returns its pane.
    fn new_window(&mut self, pane_layout: &PaneLayout, present: &[PaneLayout]) -> Result<String, Error> {
        let (cwd, name) = (directory(pane_layout), pane_layout.window_name.as_deref().map(literal));
        let common: Vec<_> = ["-d", "-P", "-F", "#{pane_id}", "-c", &cwd]
            .into_iter()
            .chain(name.iter().flat_map(|name| ["-n", name]))
            .collect();
        let mut siblings = present.iter().filter(|it| it.session == pane_layout.session).peekable();
        let sibling = siblings.peek().map(|it| it.pane.clone());
        let is_free = siblings.all(|it| it.window_index != pane_layout.window_index);
        let session_of = |pane: &str| self.server.run(&["display-message", "-p", "-t", pane, "#{session_id}"]);
        let pane = match sibling {
            Some(sibling) => self
                .server
                .run(&[&["new-window", "-t", &format!("{}:", session_of(&sibling)?)], &common[..]].concat())?,
            None => {
                let (session, width, height) =
                    (literal(&pane_layout.session), pane_layout.size.0.to_string(), pane_layout.size.1.to_string());
                self.server
                    .start(&[&["new-session", "-s", &session, "-x", &width, "-y", &height], &common[..]].concat())?
            }
        };
        if is_free {
            // This fails if it has that index already.
            let _ = self.server.run(&[
                "move-window",
                "-d",
                "-s",
                &pane,
                "-t",
                &format!("{}:{}", session_of(&pane)?, pane_layout.window_index),
            ]);
        }
        // Some versions of tmux escape the name of a new window, and this one is escaped already.
        if let Some(name) = &pane_layout.window_name
            && self.server.run(&["display-message", "-p", "-t", &pane, "#{window_name}"])? != *name
        {
            self.server.run(&["rename-window", "-t", &pane, "--", &literal(&unescape(name))])?;
        }
        self.made.insert(pane.clone());
        Ok(pane)
    }

    fn build(&mut self, saved: &[PaneLayout]) -> Result<(), Error> {
        let (first, present) = (&saved[0], self.present());
        let is_same = |it: &&PaneLayout| it.session == first.session && it.window_index == first.window_index;
        let there: Vec<_> = present.iter().filter(is_same).collect();
        if let Some(window) = self.ids.get(&first.window) {
            // It is linked into several sessions.
            let target = present.iter().find(|it| it.session == first.session).filter(|_| there.is_empty());
            return target.map_or(Ok(()), |it| {
                self.server.run(&["link-window", "-d", "-a", "-s", window, "-t", &it.window]).map(drop)
            });
        }
        let mut panes: Vec<_> = there.iter().map(|it| it.pane.clone()).collect();
        let is_ours = panes.len() < saved.len() && there.iter().all(|it| is_idle_shell(it));
        if panes.is_empty() {
            panes.push(self.new_window(first, &present)?);
        }
        if is_ours {
            let mut script = line(&["resize-window", "-t", &panes[0], "-x", "1000", "-y", "500"]);
            for pane_layout in &saved[panes.len()..] {
                let split = line(&[
                    "split-window",
                    "-d",
                    "-P",
                    "-F",
                    "#{pane_id}",
                    "-t",
                    &panes[panes.len() - 1],
                    "-c",
                    &directory(pane_layout),
                ]);
                let pane = self.server.script(
                    &(std::mem::take(&mut script) + &split + &line(&["select-layout", "-t", &panes[0], "tiled"])),
                )?;
                self.made.insert(pane.clone());
                panes.push(pane);
            }
            let active = saved.iter().position(|pane_layout| pane_layout.is_active).unwrap_or(0);
            let size = [first.size.0, first.size.1].map(|it| it.to_string());
            let mut script = line(&["resize-window", "-t", &panes[0], "-x", &size[0], "-y", &size[1]])
                + &line(&["select-layout", "-t", &panes[0], &first.arrangement])
                // Resizing has fixed its size, which must follow the next client's.
                + &line(&["set-option", "-wu", "-t", &panes[0], "window-size"])
                + &line(&["select-pane", "-t", &panes[active]]);
            if first.is_window_active && there.is_empty() {
                script += &line(&["select-window", "-t", &panes[0]]);
            }
            self.server.script(&script)?;
        }
        self.ids.insert(first.window.clone(), panes[0].clone());
        self.ids.extend(saved.iter().map(|pane_layout| pane_layout.pane.clone()).zip(panes));
        Ok(())
    }

    /// Its old place, or else a new window beside that.
    fn place(&mut self, saved: &PaneLayout) -> Result<TmuxTarget, Error> {
        let present = self.present();
        let is_free = |pane_layout: &&PaneLayout| self.made.contains(&pane_layout.pane) || is_idle_shell(pane_layout);
        let pane = self
            .ids
            .remove(&saved.pane)
            .and_then(|pane| present.iter().find(|pane_layout| pane_layout.pane == pane))
            .filter(is_free);
        let pane = pane.map_or_else(|| self.new_window(saved, &present), |pane_layout| Ok(pane_layout.pane.clone()))?;
        Ok(TmuxTarget { server: self.server.clone(), is_new: self.made.remove(&pane), pane })
    }
}

#[derive(Default)]
pub(crate) struct Rebuilt {
    /// A pane for each agent, or why there is none.
    pub targets: BTreeMap<PaneName, Result<TmuxTarget, String>>,
    /// What is not as it was.
    pub warnings: Vec<String>,
}

impl Rebuilt {
    fn place_all(&mut self, state: &StateDir, builder: &mut Builder, agents: &[(&PaneName, PaneLayout)]) {
        let tmux_locations: Vec<_> =
            agents.iter().map(|(name, pane_layout)| ((*name).clone(), builder.place(pane_layout))).collect();
        let adoption = install_hooks(state, builder.server).map(drop).map_err(|error| error.to_string());
        for (name, tmux_location) in tmux_locations {
            let tmux_location = tmux_location.map_err(|error| error.to_string());
            self.targets.insert(name, tmux_location.and_then(|target| adoption.clone().map(|()| target)));
        }
    }
}

/// Finds each agent a pane. With `is_whole`, the rest of each server's latest layout is built too.
pub(crate) fn rebuild(state: &StateDir, tmux_locations: &[(PaneName, TmuxLocation)], is_whole: bool) -> Rebuilt {
    let mut rebuilt = Rebuilt::default();
    let mut sockets = Vec::new();
    for mut layout in Layout::all_saved(state) {
        let located = tmux_locations.iter().filter(|(_, tmux_location)| tmux_location.server == layout.server);
        let located: Vec<_> = located
            .filter_map(|(name, tmux_location)| Some((name, layout.pane_layout(&tmux_location.pane)?.clone())))
            .collect();
        let is_latest = !layout.is_alive() && !sockets.contains(&layout.socket);
        sockets.extend(is_latest.then(|| layout.socket.clone()));
        // A last shell that was quit leaves a layout of one pane.
        let builds_all = is_whole
            && !layout.is_alive()
            && !layout.is_rebuilt
            && (!located.is_empty() || is_latest && layout.pane_layouts.len() > 1);
        if !builds_all && located.is_empty() {
            continue;
        }

        let mut builder = Builder { server: &layout.socket, ids: BTreeMap::new(), made: BTreeSet::new() };
        let mut is_complete = true;
        if layout.is_alive() {
            builder.ids.extend(
                layout.pane_layouts.iter().map(|pane_layout| (pane_layout.pane.clone(), pane_layout.pane.clone())),
            );
        }
        let is_wanted =
            |window: &&[PaneLayout]| builds_all || located.iter().any(|(_, pane_layout)| window.contains(pane_layout));
        for window in layout.windows().filter(is_wanted).filter(|_| !layout.is_alive()) {
            if let Err(error) = builder.build(window) {
                let PaneLayout { session, window_index, .. } = &window[0];
                rebuilt.warnings.push(format!("tmux window {session}:{window_index} is not as it was: {error}"));
                is_complete = false;
            }
        }
        rebuilt.place_all(state, &mut builder, &located);
        if builds_all && is_complete {
            layout.is_rebuilt = true;
            // Unmarked, it is merged again with what is there, which adds nothing.
            let _ = layout.save(state);
        }
    }

    for (name, tmux_location) in tmux_locations {
        if rebuilt.targets.contains_key(name) {
            continue;
        }
        rebuilt.warnings.push(format!("no saved tmux layout has the place of {name}, so it gets a window of its own"));
        let mut builder = Builder { server: &tmux_location.socket, ids: BTreeMap::new(), made: BTreeSet::new() };
        rebuilt.place_all(state, &mut builder, &[(name, tmux_location.last_pane_layout(name))]);
    }
    rebuilt
}

impl TmuxTarget {
    pub(crate) fn launch(
        &self,
        state: &StateDir,
        name: &PaneName,
        launch: &LaunchRecord,
        variables: &Variables,
    ) -> Result<(), Error> {
        let layout = Layout::read(&self.server)?;
        if !self.is_new && !layout.pane_layout(&self.pane).is_some_and(is_idle_shell) {
            return Err(Error::failed("its tmux pane has just come into use", "try again"));
        }
        let shell = self.server.run(&["show-options", "-gv", "default-shell"])?;
        let command = self.server.run(&["show-options", "-gv", "default-command"])?;
        let shell = if command.is_empty() { vec![shell, "-l".into()] } else { vec![shell, "-c".into(), command] };

        // The script goes to tmux's standard input, so no value shows in a command line.
        let mut respawn: Vec<OsString> = ["respawn-pane", "-k", "-t", &self.pane, "-c"].map(Into::into).into();
        respawn.push(literal(&launch.cwd().to_string_lossy()).into());
        let own_home = (HOME_VARIABLE.to_owned(), state.path().into());
        for (name, value) in variables.found.clone().into_iter().chain([own_home]) {
            respawn.extend(["-e".into(), [name.into(), value].join(OsStr::new("="))]);
        }
        respawn.extend(ShellRelaunch::new(name, launch, &shell, true).argv()?.into_iter().map(Into::into));
        self.server
            .script(&(line(&["set-option", "-p", "-t", &self.pane, NAME_OPTION, name.as_str()]) + &line(&respawn)))?;

        if layout.pane_layout(&self.pane).is_some_and(|pane_layout| !pane_layout.is_piped) {
            sync(state, &self.server)
        } else {
            Ok(())
        }
    }
}
