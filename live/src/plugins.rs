//! Making agents that are started in a pane load paneward's plugins, for that launch alone.

use std::os::unix::process::CommandExt;
use std::process::Command;

use camino::Utf8PathBuf;
use paneward_engine::AgentKind;
use paneward_engine::agents::{self, Environment, Plugin, SelfReport, recognize_command};
use paneward_support::files::write_atomically;

use crate::{Error, StateDir};

const OPT_OUT: &str = "PANEWARD_NO_PLUGINS";

/// The variables to add to an environment. Without a plugin an agent is still bound, by what is typed.
pub(crate) fn variables(state: &StateDir, environment: Environment) -> Vec<(&'static str, Utf8PathBuf)> {
    let plugins = agents::profiles().filter_map(|(kind, agent)| match agent.self_report() {
        SelfReport::Plugin(plugin) => Some((kind, plugin)),
        _ => None,
    });
    let is_welcome = |plugin: &Plugin| {
        let is_unset = [OPT_OUT, plugin.variable].iter().all(|name| environment(name).is_none());
        is_unset && (plugin.requires)(environment).is_some_and(|path| path.exists())
    };
    let welcome = plugins.filter(|(_, plugin)| is_welcome(plugin));
    welcome.filter_map(|(kind, plugin)| Some((plugin.variable, install(state, kind, plugin)?))).collect()
}

/// Becomes an agent's command, with whatever makes its process name its conversation.
pub fn exec(state: &StateDir, argv: &[String]) -> Error {
    let environment = crate::stores::readable(std::env::vars_os());
    let agent = recognize_command(&crate::process::words(argv)).and_then(|(agent, _)| agents::profile(agent));
    let standalone =
        agent.and_then(|agent| agent.standalone_option()).filter(|option| argv.iter().all(|word| word != option));
    let mut command = Command::new(&argv[0]);
    if agent.is_some() && state.secure().is_ok() {
        command.envs(variables(state, &|name| environment.get(name).cloned()));
    }
    Error::Spawn { program: argv[0].clone(), cause: command.args(standalone).args(&argv[1..]).exec().to_string() }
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
