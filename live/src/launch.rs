//! How a program was launched, kept so that it can be launched again.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::{arguments_start, recognize_command};
use paneward_engine::{AgentKind, SessionId};
use paneward_replay::files::write_atomically;
use serde::{Deserialize, Serialize};

use crate::linux::Running;
use crate::restore::Revival;
use crate::sighting::{Invocation, Sighted, words};
use crate::stores::{read_small, readable};

const VERSION: u32 = 1;
/// Prefixes of the variables that are kept for every pane, besides the agent's own settings.
const GENERAL: &[&str] = &[
    "HOME",
    "PATH",
    "SHELL",
    "LANG",
    "LC_",
    "XDG_CONFIG_",
    "XDG_DATA_",
    "XDG_CACHE_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
];
/// Kept too, for a pane that gets no terminal's own.
const TERMINAL: &[&str] = &["TERM", "COLORTERM"];
const SECRET_WORDS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH", "HEADER", "COOKIE", "CONTENT"];
/// How a script, in one language or another, hands its arguments on.
const PASSES_ARGUMENTS: &[&str] = &["$@", "$*", "${@", "${*", "argv", "ARGV"];

/// The command line may hold a prompt, so this is never exported, and goes with its pane.
#[derive(Clone, Serialize, Deserialize)]
pub struct LaunchRecord {
    version: u32,
    pub agent: AgentKind,
    /// With any runner or wrapper, and their own arguments.
    pub program: Vec<String>,
    /// The agent's.
    pub arguments: Vec<String>,
    pub cwd: Utf8PathBuf,
    pub(crate) environment: BTreeMap<String, String>,
    /// Only their names are kept.
    pub secrets: Vec<String>,
    /// It was started from a shell, which outlives it.
    pub has_shell: bool,
}

fn is_secret(name: &str, value: &str) -> bool {
    let url_has_credentials = value.split_once("://").is_some_and(|(_, rest)| rest.contains(['@', '?']));
    let name = name.to_ascii_uppercase().replace("TOKENS", "");
    url_has_credentials || SECRET_WORDS.iter().any(|word| name.contains(word))
}

fn is_marker(name: &str, value: &str) -> bool {
    let mut markers = AgentKind::with_profiles().flat_map(|(_, agent)| agent.markers());
    markers.any(|marker| marker.split_once('=').map_or(*marker == name, |marker| marker == (name, value)))
}

/// Keeps a command that is run from inside an agent from looking like that agent's tool.
pub(crate) fn remove_markers(command: &mut Command) {
    for (name, _) in readable(std::env::vars_os()).iter().filter(|(name, value)| is_marker(name, value)) {
        command.env_remove(name);
    }
}

fn is_setting(agent: AgentKind, name: &str) -> bool {
    let is_agents = |agent: &dyn paneward_engine::agents::Agent| {
        name.ends_with("_API_KEY") || agent.settings().iter().any(|it| name.starts_with(it))
    };
    GENERAL.iter().any(|prefix| name.starts_with(prefix)) || agent.profile().is_some_and(is_agents)
}

/// Where a program is, as a shell would find it.
pub fn which(program: &str, search_path: &str, cwd: &Utf8Path) -> Option<Utf8PathBuf> {
    let directories = if program.contains('/') { "" } else { search_path };
    let is_executable =
        |path: &Utf8PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    directories.split(':').map(|directory| cwd.join(directory).join(program)).find(is_executable)
}

/// How many of a wrapper's words name the wrapper, if it hands arguments on.
fn wrapper_length(wrapper: &Invocation) -> Option<usize> {
    let passes = |script: Utf8PathBuf| {
        let text = String::from_utf8(read_small(&script)?).ok()?;
        PASSES_ARGUMENTS.iter().any(|mark| text.contains(mark)).then_some(())
    };
    let own = which(wrapper.argv.first()?, wrapper.environment.get("PATH").map_or("", String::as_str), &wrapper.cwd);
    let interpreted =
        || wrapper.argv.iter().position(|word| passes(wrapper.cwd.join(word)).is_some()).map(|index| index + 1);
    own.and_then(passes)
        .map(|()| 1)
        .or_else(interpreted)
        .filter(|&length| !wrapper.argv[..length].contains(&"-c".into()))
}

impl LaunchRecord {
    fn new(agent: AgentKind, command: &Invocation, program_length: usize) -> Self {
        let is_kept = |(name, value): &(String, String)| {
            (is_setting(agent, name) || TERMINAL.contains(&name.as_str())) && !is_marker(name, value)
        };
        let kept = command.environment.clone().into_iter().filter(is_kept);
        let (secrets, environment): (BTreeMap<_, _>, _) = kept.partition(|(name, value)| is_secret(name, value));
        let (program, arguments) = command.argv.split_at(program_length);
        let (mut program, arguments, mut cwd) = (program.to_vec(), arguments.to_vec(), command.cwd.clone());
        if let Some(launch) = agent.profile().and_then(|it| it.launch(&words(&arguments))).filter(|it| it.cwd.is_some())
        {
            program
                .iter_mut()
                .filter(|word| word.contains('/') && cwd.join(word).is_file())
                .for_each(|word| *word = cwd.join(&*word).into());
            cwd = command.working_directory(&launch).path().to_owned();
        }
        Self {
            version: VERSION,
            agent,
            program,
            arguments,
            cwd,
            environment,
            secrets: secrets.into_keys().collect(),
            has_shell: false,
        }
    }

    /// For a pane's own command.
    pub(crate) fn of_command(agent: AgentKind, command: &Invocation) -> Self {
        if let Some(Revival { shell, .. }) = Revival::of(&command.argv) {
            return Self::new(agent, &Invocation { argv: shell.clone(), ..command.clone() }, shell.len());
        }
        let argv = words(&command.argv);
        // A wrapper is taken to pass on whatever reads as the agent's arguments.
        let wrapped = Some(wrapper_length(command).unwrap_or(1))
            .filter(|&start| agent.profile().is_some_and(|it| it.launch(&argv[start..]).is_some()));
        let start = arguments_start(&argv).filter(|_| agent != AgentKind::Shell).or(wrapped);
        Self::new(agent, command, start.unwrap_or(argv.len()))
    }

    /// For an agent that was found below the process `root`, whose command line is `own` if that is known.
    pub(crate) fn of_agent(found: &Sighted, root: u32, own: Option<&Invocation>) -> Self {
        let job = Running::new(root).into_iter().flat_map(Running::tree).filter(|it| it.group == found.process.group);
        let leader = job.into_iter().find(|it| Revival::of(&it.argv()).is_none());
        let has_shell = leader.as_ref().is_some_and(|leader| leader.id.pid != root);
        let outer = own.filter(|_| !has_shell).cloned().or_else(|| Invocation::of(&leader?));
        let start = arguments_start(&words(&found.command.argv)).unwrap_or(found.command.argv.len());
        let through_outer = outer.and_then(|outer| {
            let is_passed = |from: &usize| {
                found.command.argv[start..]
                    .windows((outer.argv.len() - from).max(1))
                    .any(|it| *it == outer.argv[*from..])
            };
            let length = match recognize_command(&words(&outer.argv)) {
                Some(_) => arguments_start(&words(&outer.argv))?,
                None => (wrapper_length(&outer)?..outer.argv.len()).find(is_passed).unwrap_or(outer.argv.len()),
            };
            Some(Self::new(found.agent, &outer, length))
        });
        Self { has_shell, ..through_outer.unwrap_or_else(|| Self::new(found.agent, &found.command, start)) }
    }

    pub(crate) fn save(&self, path: &Utf8Path) {
        // A full disk must not stop the agent.
        let _ = serde_json::to_vec(self).map(|json| write_atomically(path, &json));
    }

    pub(crate) fn load(path: &Utf8Path) -> Option<Self> {
        serde_json::from_slice::<Self>(&read_small(path)?)
            .ok()
            .filter(|it| it.version == VERSION && !it.program.is_empty())
    }

    /// The same launch, into a conversation or else afresh.
    pub(crate) fn again(mut self, session: Option<&SessionId>) -> Self {
        if let Some(agent) = self.agent.profile() {
            self.arguments = agent.relaunch(&words(&self.arguments), session);
        }
        self
    }

    pub fn argv(&self) -> Vec<String> {
        [&self.program[..], &self.arguments].concat()
    }

    pub(crate) fn missing_program(&self) -> Option<String> {
        let search_path = self.environment.get("PATH").cloned().or(std::env::var("PATH").ok()).unwrap_or_default();
        let is_gone = |(index, word): &(usize, &String)| match index {
            0 => which(word, &search_path, &self.cwd).is_none(),
            // An interpreter's script.
            _ => self.agent != AgentKind::Shell && word.starts_with('/') && !Utf8Path::new(word).exists(),
        };
        self.program.iter().enumerate().take(2).find(is_gone).map(|(_, word)| word.clone())
    }

    /// Gives a command the settings that this launch had, and none that it lacked. Secrets are inherited.
    pub(crate) fn apply(&self, command: &mut Command, has_own_terminal: bool) {
        remove_markers(command);
        for name in readable(std::env::vars_os())
            .keys()
            .filter(|name| is_setting(self.agent, name) && !self.secrets.contains(name))
        {
            command.env_remove(name);
        }
        command
            .envs(self.environment.iter().filter(|(name, _)| !has_own_terminal || !TERMINAL.contains(&name.as_str())));
        command.current_dir(&self.cwd).env("PWD", &self.cwd);
    }
}
