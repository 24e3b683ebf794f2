//! Making agents that are started in a pane load paneward's plugins, for that launch alone.

use camino::Utf8PathBuf;
use paneward_engine::AgentKind;
use paneward_engine::agents::{Environment, Plugin, Witness};
use paneward_replay::files::write_atomically;

use crate::StateDir;

const OPT_OUT: &str = "PANEWARD_NO_PLUGINS";

/// The variables to add to an environment. Without a plugin an agent is still bound, by what is typed.
pub(crate) fn variables(state: &StateDir, environment: Environment) -> Vec<(&'static str, Utf8PathBuf)> {
    let plugins = AgentKind::with_profiles().filter_map(|(kind, agent)| match agent.witness() {
        Witness::Plugin(plugin) => Some((kind, plugin)),
        _ => None,
    });
    let is_welcome = |plugin: &Plugin| {
        let is_unset = [OPT_OUT, plugin.variable].iter().all(|name| environment(name).is_none());
        is_unset && (plugin.requires)(environment).is_some_and(|path| path.exists())
    };
    let welcome = plugins.filter(|(_, plugin)| is_welcome(plugin));
    welcome.filter_map(|(kind, plugin)| Some((plugin.variable, install(state, kind, plugin)?))).collect()
}

fn install(state: &StateDir, agent: AgentKind, plugin: &Plugin) -> Option<Utf8PathBuf> {
    let directory = state.plugin(agent);
    std::fs::create_dir_all(&directory).ok()?;
    for (name, contents) in plugin.files {
        let path = directory.join(name);
        if std::fs::read(&path).ok().as_deref() != Some(contents.as_bytes()) {
            write_atomically(&path, contents.as_bytes()).ok()?;
        }
    }
    Some(directory.join(plugin.files.first()?.0))
}
