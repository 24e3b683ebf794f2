//! The engine's recognition of agents by their command lines, extended to those of the settings.

use std::sync::OnceLock;

use paneward_engine::AgentKind;
use paneward_engine::agents::custom::Definition;
use paneward_engine::agents::{self, Launch, wrappers};

use crate::config::Config;

/// The settings are read once, since a holder looks for agents where it must not wait for the disk.
pub(crate) fn definitions() -> &'static [Definition] {
    static DEFINITIONS: OnceLock<Vec<Definition>> = OnceLock::new();
    // `status` and `doctor` report settings that cannot be read.
    DEFINITIONS.get_or_init(|| Config::load().unwrap_or_default().agents)
}

fn definition_of(kind: AgentKind) -> Option<&'static Definition> {
    definitions().iter().find(|definition| definition.kind == kind)
}

/// The name by which the agent is found on `PATH`.
pub(crate) fn program_of(kind: AgentKind) -> String {
    definition_of(kind).map_or_else(|| kind.to_string(), |definition| definition.program.clone())
}

fn find(argv: &[&str], through_runners: bool) -> Option<(&'static Definition, usize)> {
    definitions().iter().find_map(|definition| Some((definition, definition.arguments_start(argv, through_runners)?)))
}

fn recognize(argv: &[&str], through_runners: bool) -> Option<(AgentKind, Launch)> {
    let (definition, start) = find(argv, through_runners)?;
    Some((definition.kind, definition.launch(&argv[start..])))
}

/// See [`agents::recognize_command`].
pub(crate) fn recognize_command(argv: &[&str]) -> Option<(AgentKind, Launch)> {
    agents::recognize_command(argv).or_else(|| recognize(argv, true))
}

/// See [`agents::recognize_process`].
pub(crate) fn recognize_process(argv: &[&str]) -> Option<(AgentKind, Launch)> {
    agents::recognize_process(argv).or_else(|| recognize(argv, false))
}

/// See [`agents::arguments_start`].
pub(crate) fn arguments_start(argv: &[&str]) -> Option<usize> {
    agents::arguments_start(argv).or_else(|| Some(find(argv, true)?.1))
}

/// See [`wrappers::wrapped_arguments_start`].
pub(crate) fn wrapped_arguments_start(argv: &[&str], kind: AgentKind, received: Option<&[&str]>) -> Option<usize> {
    if !kind.is_custom() {
        return wrappers::wrapped_arguments_start(argv, kind, received);
    }
    let definition = definition_of(kind)?;
    let is_passed_on = |start: usize| received.is_none_or(|received| received.ends_with(&argv[start..]));
    (1..=argv.len()).find(|&start| definition.is_program(argv[start - 1]) && is_passed_on(start))
}
