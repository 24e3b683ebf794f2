//! Working out the launch that would bring a running agent back, with whatever it runs under.
//!
//! A *wrapper* is a program or script that starts the agent, such as a sandbox. The hard part is to tell which of the
//! wrapper's words are the agent's arguments, since a resume option must be put among those.

use std::path::{Path, PathBuf};

use camino::Utf8Path;
use paneward_engine::AgentKind;
use paneward_engine::agents;
use paneward_engine::agents::wrappers::{
    inline_script, is_shell, is_transparent, passes_arguments, takes_command_as_text,
};
use paneward_support::files::read_small;

use super::record::{LaunchRecord, Quality};
use super::search_path::which;
use super::shell_relaunch::ShellRelaunch;
use crate::custom_agents::{arguments_start, recognize_command, wrapped_arguments_start};
use crate::process::{AgentProcess, Invocation, words};
use crate::sys::RunningProcess;

impl LaunchRecord {
    /// Records a pane's own command.
    pub(crate) fn of_command(agent: AgentKind, command: &Invocation) -> Self {
        let argv = command.words();
        // A pane that was restored with its shell is recorded as that shell.
        if let Some(relaunch) = ShellRelaunch::of(&argv)
            && let Some(shell) = relaunch.shell()
        {
            let length = shell.len();
            return Self::new(agent, &Invocation { argv: shell, ..command.clone() }, length);
        }
        let argv = words(&argv);
        let Some(profile) = agents::profile(agent) else { return Self::new(agent, command, argv.len()) };
        if let Some(start) = arguments_start(&argv) {
            return Self::new(agent, command, start);
        }

        // The command is a wrapper, and the user has said which agent it runs.
        let known_start = wrapped_arguments_start(&argv, agent, None).or_else(|| script_length(command));
        if takes_command_as_text(&argv) || (known_start.is_none() && inline_script(&argv).is_some()) {
            return Self { quality: Quality::Wrapped, ..Self::new(agent, command, argv.len()) };
        }
        // The wrapper is presumed to pass its remaining words on, if they read as that agent's arguments.
        let start = known_start.unwrap_or(1);
        let program_length = if profile.launch(&argv[start..]).is_some() { start } else { argv.len() };
        Self { quality: Quality::Presumed, ..Self::new(agent, command, program_length) }
    }

    /// Records an agent that was found at or below the process `root`.
    ///
    /// `root_command` is the command that `root` was started with, if that is known.
    pub(crate) fn of_agent(found: &AgentProcess, root: u32, root_command: Option<&Invocation>) -> Self {
        // The processes between the agent and its shell or `root`, innermost first.
        let mut ancestors = Vec::new();
        let mut has_shell = false;
        let mut group = found.process.group;
        for ancestor in found.process.ancestors_up_to(root) {
            let argv = ancestor.argv();
            if let Some(relaunch) = ShellRelaunch::of(&argv)
                && relaunch.launch.agent == found.agent
            {
                return Self { has_shell: true, ..relaunch.launch };
            }
            // A relay is on another terminal than its program, and so in another process group.
            if found.key_path.has_relay(ancestor.id) {
                group = ancestor.group;
            }
            // A shell gives each job a process group of its own. A wrapper that does so too still names the agent.
            let names_agent = wrapped_arguments_start(&words(&argv), found.agent, None).is_some();
            if ancestor.group != group && !names_agent {
                has_shell = true;
                break;
            }
            ancestors.push(ancestor);
        }

        if !has_shell
            && let Some(command) = root_command
            && command.argv != found.command.argv
            && is_wrapper(&command.words())
        {
            return through_wrapper(command, found);
        }
        let outermost_wrapper = ancestors.iter().rfind(|process| is_wrapper(&process.argv()));
        let mut record = match outermost_wrapper {
            Some(wrapper) => through_wrapper(&command_of_wrapper(wrapper, found), found),
            None => Self::of_own_command(found),
        };
        record.has_shell = has_shell;
        record.note_vanished_wrappers(outermost_wrapper.unwrap_or(&found.process), root);
        record
    }

    fn of_own_command(found: &AgentProcess) -> Self {
        let mut record = Self::new(found.agent, &own_command(found), found.arguments_start);
        if let Some(erased) = found.erased {
            let command = &found.command;
            let search_path = command.environment.get("PATH").cloned().unwrap_or_default();
            let script = which(&command.argv[0], &search_path, &command.directory);
            // A lost argument may have restricted the agent, so a restore must not go on without it.
            if !script.is_some_and(|script| erased.had_only(&script)) {
                record.quality = Quality::Erased;
            }
        }
        record
    }

    /// Accounts for wrappers that ended in `exec`. Those leave no command line, only their effect on the process.
    fn note_vanished_wrappers(&mut self, launched: &RunningProcess, root: u32) {
        let Some(root) = RunningProcess::new(root) else { return };
        let Some(host) = root.parent() else { return };
        if launched.is_more_confined_than(&host) || launched.has_other_resources_than(&root) {
            self.quality = Quality::Wrapped;
        }
        if let Some(niceness) = launched.niceness()
            && let Some(host_niceness) = host.niceness()
            && niceness > host_niceness
        {
            let nice = ["nice".to_owned(), "-n".to_owned(), (niceness - host_niceness).to_string()];
            self.program.splice(..0, nice);
        }
    }
}

fn is_wrapper(argv: &[String]) -> bool {
    !is_transparent(&words(argv)) && ShellRelaunch::of(argv).is_none()
}

fn command_of_wrapper(wrapper: &RunningProcess, found: &AgentProcess) -> Invocation {
    let mut command = match Invocation::of(wrapper) {
        Some(command) => command,
        // A set-user-ID wrapper shows only its command line. The agent's directory and variables stand in for the rest.
        None => Invocation { argv: wrapper.exact_argv(), ..found.command.clone() },
    };
    if let Some(directory) = starting_directory(wrapper, &command) {
        command.directory = directory;
    }
    command
}

/// A wrapper may have changed directory since it started. If a shell started it, its `PWD` says where that was.
fn starting_directory(wrapper: &RunningProcess, command: &Invocation) -> Option<PathBuf> {
    let is_from_shell = is_shell(wrapper.parent()?.argv().first()?);
    let directory = Path::new(command.environment.get("PWD")?);
    if !is_from_shell || !directory.is_absolute() {
        return None;
    }
    // If that directory is gone, the wrapper's present one is the best that is known.
    directory.canonicalize().ok()
}

/// The command that runs the agent's own process again. After `exec -a`, its first word may name no program, or another.
fn own_command(found: &AgentProcess) -> Invocation {
    let mut command = found.command.clone();
    let search_path = command.environment.get("PATH").cloned().unwrap_or_default();
    let argv = command.words();
    let is_runnable = !is_shell(&argv[0]) && which(&command.argv[0], &search_path, &command.directory).is_some();
    // A name that is the agent's own stays, since a restore looks for that on the present `PATH`.
    if !is_runnable
        && arguments_start(&words(&argv)).is_none()
        && let Some(file) = found.process.program_file()
    {
        command.argv[0] = file.into();
    }
    command
}

/// Records the wrapper's command as the launch of the agent that runs under it.
fn through_wrapper(wrapper: &Invocation, found: &AgentProcess) -> LaunchRecord {
    match passed_arguments_start(wrapper, found) {
        Some(start) => LaunchRecord::new(found.agent, wrapper, start),
        None => {
            let record = LaunchRecord::new(found.agent, wrapper, wrapper.argv.len());
            LaunchRecord { quality: Quality::Wrapped, ..record }
        }
    }
}

/// The index from which the wrapper's words reach the agent. `None` if nothing shows that any do.
fn passed_arguments_start(wrapper: &Invocation, found: &AgentProcess) -> Option<usize> {
    let wrapper_words = wrapper.words();
    let given = words(&wrapper_words);
    let agent_words = found.command.words();
    let received = words(&agent_words[found.arguments_start..]);

    if takes_command_as_text(&given) {
        return None;
    }
    if recognize_command(&given).is_some() {
        return arguments_start(&given);
    }
    if let Some(start) = wrapped_arguments_start(&given, found.agent, Some(&received)) {
        return Some(start);
    }
    // The wrapper names the agent as its process does, and that may be any name.
    let program = Path::new(&agent_words[found.arguments_start - 1]).file_name();
    let follows_program = |start: &usize| Path::new(given[start - 1]).file_name() == program;
    if let Some(start) = (1..=given.len()).filter(follows_program).find(|&start| received.ends_with(&given[start..])) {
        return Some(start);
    }
    let is_passed_on = |start: &usize| {
        let tail = &given[*start..];
        received.windows(tail.len()).any(|window| window == tail)
    };
    match script_length(wrapper) {
        // Such a script would pass an added word on, even if the agent has received none of the present ones.
        Some(length) => Some((length..given.len()).find(is_passed_on).unwrap_or(given.len())),
        None => (1..given.len()).find(is_passed_on),
    }
}

/// If the wrapper is a script that passes its arguments on, how many of the wrapper's words come before those.
fn script_length(wrapper: &Invocation) -> Option<usize> {
    let argv = wrapper.words();
    if let Some(script_index) = inline_script(&words(&argv)) {
        // The word after the script is the script's `$0`.
        let length = script_index + 2;
        return if passes_arguments(&argv[script_index]) && length <= argv.len() { Some(length) } else { None };
    }

    let search_path = wrapper.environment.get("PATH").cloned().unwrap_or_default();
    for (index, word) in wrapper.argv.iter().enumerate() {
        // A script is found on PATH if it is run as a program, and in the directory if an interpreter is given it.
        let on_search_path = which(word, &search_path, &wrapper.directory);
        if on_search_path.is_some_and(|path| is_passing_script(&path))
            || is_passing_script(&wrapper.directory.join(word))
        {
            return Some(index + 1);
        }
    }
    None
}

/// Whether the file is a script that passes its arguments on. A file that cannot be read as text is not.
fn is_passing_script(path: &Path) -> bool {
    let Some(bytes) = Utf8Path::from_path(path).and_then(read_small) else { return false };
    str::from_utf8(&bytes).is_ok_and(passes_arguments)
}
