//! The checks of the agents and of tmux: which version is installed, and which were tested.

use paneward_engine::agents::capabilities::Capability;
use paneward_engine::agents::custom::Definition;
use paneward_engine::{AgentKind, PaneView, agents};
use paneward_support::text::count;

use super::check::{CapabilityCheck, Check, Versions};
use super::version::{find_on_path, version_of};
use crate::{StateDir, stores, tmux};

/// A program as it is found on `PATH`.
struct Program {
    is_on_path: bool,
    versions: Versions,
}

impl Program {
    /// `option` makes the program print its version.
    fn find(name: &str, option: &str, tested: &[&'static str]) -> Self {
        let path = find_on_path(name);
        let installed = path.as_deref().and_then(|path| version_of(path, option));
        Self { is_on_path: path.is_some(), versions: Versions { installed, tested: tested.to_vec() } }
    }

    fn is_as_tested(&self) -> bool {
        self.versions.installed.as_deref().is_some_and(|installed| self.versions.tested.contains(&installed))
    }

    fn describe(&self) -> String {
        let installed = match &self.versions.installed {
            Some(version) => version,
            None if self.is_on_path => "an unknown version",
            None => "not on PATH",
        };
        match &self.versions.tested[..] {
            _ if self.is_as_tested() => format!("{installed}, as tested"),
            [only] => format!("{installed}, while {only} was tested"),
            several => format!("{installed}, while {} were tested", several.join(", ")),
        }
    }
}

/// `None` for a kind that is no agent, such as a shell.
pub(super) fn check_agent(kind: AgentKind) -> Option<Check> {
    let name = kind.name();
    let agent = agents::profile(kind)?;
    let program = Program::find(name, "--version", &[agent.tested_version()]);
    let home = match stores::own_home(kind) {
        Some(home) if home.path().exists() => home.to_string(),
        Some(home) => format!("{home}, not there yet"),
        None => "no home".into(),
    };
    let found = format!("{}; {home}", program.describe());
    let check = if !program.is_on_path {
        Check::ok(name, program.describe())
    } else if program.is_as_tested() {
        Check::ok(name, found)
    } else {
        Check::note(name, found, "nothing, unless a pane loses its signal; then upgrade paneward")
    };
    let capabilities = Capability::ALL.map(|name| CapabilityCheck { name, support: name.support_by(agent) }).into();
    Some(Check { capabilities, ..check.with_versions(program.versions) })
}

pub(super) fn check_custom_agent(definition: &Definition) -> Check {
    let name = definition.kind.name();
    let place = if find_on_path(&definition.program).is_some() { "on PATH" } else { "not on PATH" };
    let found = format!("from the settings; {} is {place}", definition.program);
    match definition.transcript {
        Some(_) => Check::ok(name, found),
        None => Check::note(name, found, "add `transcript`, or each restore is UNPROVEN"),
    }
}

pub(super) fn check_tmux(state: &StateDir, panes: &[PaneView]) -> Check {
    let program = Program::find("tmux", "-V", &tmux::TESTED_VERSIONS);
    check_tmux_servers(state, panes, &program).with_versions(program.versions)
}

fn check_tmux_servers(state: &StateDir, panes: &[PaneView], program: &Program) -> Check {
    let versions = program.describe();
    if !program.is_on_path {
        return Check::ok("tmux", versions);
    }
    let version = program.versions.installed.as_deref().and_then(tmux::Version::parse);
    if version.is_some_and(|version| !version.is_supported()) {
        return Check::note("tmux", versions, "upgrade to 3.3 or later before you adopt it");
    }

    let unseen_agents = tmux::unseen_agents(state, panes).len() as u64;
    if unseen_agents > 0 {
        let found = format!("{versions}; {} there would not survive a crash", count(unseen_agents, "agent"));
        return Check::problem("tmux", found, "paneward tmux adopt");
    }
    let adopted_servers = tmux::adopted_servers(state).len() as u64;
    if adopted_servers == 0 {
        let fix = "`paneward tmux adopt`, if you start agents there by hand";
        return Check::note("tmux", format!("{versions}; not adopted"), fix);
    }
    Check::ok("tmux", format!("{versions}; {} adopted", count(adopted_servers, "server")))
}
