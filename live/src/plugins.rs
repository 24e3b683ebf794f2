//! Making agents that are started in a pane load paneward's plugins, for that launch alone.
//!
//! A plugin makes an agent's process say which session it holds. Without one, the session is still found, from what is
//! typed.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{self, Agent, Environment, Plugin, SelfReport, recognize_command};
use paneward_support::files::{read_small, write_atomically};

use crate::{Error, StateDir};

const OPT_OUT_VARIABLE: &str = "PANEWARD_NO_PLUGINS";

/// Installs the plugins that suit an environment, and returns the variables that make agents load them.
pub(crate) fn variables(state: &StateDir, environment: Environment) -> Vec<(&'static str, Utf8PathBuf)> {
    let mut variables = Vec::new();
    for (kind, agent) in agents::profiles() {
        let SelfReport::Plugin(plugin) = agent.self_report() else { continue };
        let Some((entry_point, _contents)) = plugin.files.first() else { continue };
        if !is_wanted(plugin, environment) {
            continue;
        }
        let directory = state.plugin(kind);
        match install(plugin, &directory) {
            Ok(()) => variables.push((plugin.variable, directory.join(entry_point))),
            Err(error) => tracing::warn!(%error, %directory, "cannot install a plugin"),
        }
    }
    variables
}

/// A plugin is left out if the user has opted out, has their own use for its variable, or lacks what it requires.
fn is_wanted(plugin: &Plugin, environment: Environment) -> bool {
    environment(OPT_OUT_VARIABLE).is_none()
        && environment(plugin.variable).is_none()
        && (plugin.requires)(environment).is_some_and(|path| path.exists())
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
    let text: Vec<String> = argv.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let words = crate::process::words(&text);
    let mut command = Command::new(&argv[0]);
    if let Some((kind, _launch)) = recognize_command(&words)
        && let Some(agent) = agents::profile(kind)
    {
        // Without a state directory that is private to the user, the agent runs without plugins.
        if state.secure().is_ok() {
            let environment = crate::stores::readable(std::env::vars_os());
            command.envs(variables(state, &|name| environment.get(name).cloned()));
        }
        if let Some(option) = agent.standalone_option()
            && !agent.chooses_server(&words[1..])
            && !script_chooses_server(agent, &argv[0])
        {
            command.arg(option);
        }
    }
    let cause = command.args(&argv[1..]).exec();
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
