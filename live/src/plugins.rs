//! Making agents that are started in a pane load paneward's plugins, for that launch alone.
//!
//! A plugin makes an agent's process say which session it holds. Without one, the session is still found, from what is
//! typed.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::AgentKind;
use paneward_engine::agents::{
    self, Agent, Environment, Plugin, PluginLoader, SelfReport, arguments_start, recognize_command,
};
use paneward_support::files::{read_small, write_atomically};

use crate::process::AGENT_COMMAND;
use crate::{Error, StateDir};

const OPT_OUT_VARIABLE: &str = "PANEWARD_NO_PLUGINS";

/// Installs the plugins that suit an environment, and returns the variables that make agents load them.
pub(crate) fn variables(state: &StateDir, environment: Environment) -> Vec<(&'static str, Utf8PathBuf)> {
    let mut variables = Vec::new();
    for (kind, agent) in agents::profiles() {
        // A plugin is left out if the user has their own use for its variable, or lacks what it requires.
        if let SelfReport::Plugin(plugin) = agent.self_report()
            && let PluginLoader::Variable { name, requires } = plugin.loaded_by
            && environment(name).is_none()
            && requires(environment).is_some_and(|path| path.exists())
            && let Some(path) = provide(state, kind, plugin, environment)
        {
            variables.push((name, path));
        }
    }
    variables
}

/// A command as paneward starts it.
pub(crate) struct Prepared {
    pub argv: Vec<OsString>,
    /// The inherited variables to remove, before `variables` are set.
    pub stale_names: Vec<OsString>,
    pub variables: Vec<(String, OsString)>,
}

impl Prepared {
    /// If `argv` runs an agent, adds the option that loads its plugin, and keeps the arguments that it would erase.
    pub(crate) fn new(state: Option<&StateDir>, argv: &[OsString], environment: Environment) -> Self {
        let stale_names = AGENT_COMMAND.own_names().collect();
        let mut prepared = Self { argv: argv.to_vec(), stale_names, variables: Vec::new() };
        let text = to_text(argv);
        let words = crate::process::words(&text);
        let Some((kind, _launch)) = recognize_command(&words) else { return prepared };
        let (Some(agent), Some(start)) = (agents::profile(kind), arguments_start(&words)) else { return prepared };
        if agent.erases_arguments() {
            prepared.variables.extend(AGENT_COMMAND.variables(&argv[start - 1..]));
        }
        if let SelfReport::Plugin(plugin) = agent.self_report()
            && let PluginLoader::Option(option) = plugin.loaded_by
            && let Some(path) = state.and_then(|state| provide(state, kind, plugin, environment))
        {
            prepared.argv.splice(start..start, [option.into(), path.into_os_string()]);
        }
        prepared
    }

    pub(crate) fn into_command(self) -> Command {
        let mut command = Command::new(&self.argv[0]);
        for name in self.stale_names {
            command.env_remove(name);
        }
        command.args(&self.argv[1..]).envs(self.variables);
        command
    }
}

fn to_text(argv: &[OsString]) -> Vec<String> {
    argv.iter().map(|word| word.to_string_lossy().into_owned()).collect()
}

/// Installs a plugin unless the user has opted out, and returns the path of its first file.
fn provide(state: &StateDir, kind: AgentKind, plugin: &Plugin, environment: Environment) -> Option<Utf8PathBuf> {
    let (entry_point, _contents) = plugin.files.first().filter(|_| environment(OPT_OUT_VARIABLE).is_none())?;
    let directory = state.plugin(kind);
    if let Err(error) = install(plugin, &directory) {
        tracing::warn!(%error, %directory, "cannot install a plugin");
        return None;
    }
    Some(directory.join(entry_point))
}

/// Writes those of the plugin's files that are missing or differ.
fn install(plugin: &Plugin, directory: &Utf8Path) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    for (name, contents) in plugin.files {
        let path = directory.join(name);
        let is_current = fs::read(&path).is_ok_and(|installed| installed == contents.as_bytes());
        if !is_current {
            write_atomically(&path, contents.as_bytes())?;
        }
    }
    Ok(())
}

/// Replaces this process with `argv`, which is not empty. An agent's command gets whatever makes its process name its
/// session. Returns only if the program cannot be started.
pub fn exec(state: &StateDir, argv: &[OsString]) -> Error {
    let text = to_text(argv);
    let words = crate::process::words(&text);
    let agent = recognize_command(&words).and_then(|(kind, _launch)| agents::profile(kind));
    let environment = crate::stores::readable(std::env::vars_os());
    let environment = |name: &str| environment.get(name).cloned();
    // Without a state directory that is private to the user, the agent runs without plugins.
    let state = Some(state).filter(|state| agent.is_some() && state.secure().is_ok());
    let mut prepared = Prepared::new(state, argv, &environment);
    if let Some(agent) = agent
        && let Some(option) = agent.standalone_option()
        && !agent.chooses_server(&words[1..])
        && !script_chooses_server(agent, &argv[0])
    {
        prepared.argv.insert(1, option.into());
    }
    let mut command = prepared.into_command();
    if let Some(state) = state {
        command.envs(variables(state, &environment));
    }
    let cause = command.exec();
    Error::Spawn { program: text[0].clone(), cause: cause.to_string() }
}

/// Whether the program is a script of the user's, under the agent's name, whose own text chooses a server.
fn script_chooses_server(agent: &dyn Agent, program: &OsStr) -> bool {
    let Ok(path) = which::which(program) else { return false };
    let Some(bytes) = Utf8Path::from_path(&path).and_then(read_small) else { return false };
    let Ok(script) = str::from_utf8(&bytes) else { return false };
    let mut words = script.split(|character: char| character.is_whitespace() || "'\"()".contains(character));
    words.any(|word| agent.chooses_server(&[word]))
}
