//! Working out the launch that would bring a running agent back, with whatever it runs under.

use std::path::PathBuf;

use paneward_engine::AgentKind;
use paneward_engine::agents::wrappers::{
    inline_script, is_shell, is_transparent, passes_arguments, wrapped_arguments_start,
};
use paneward_engine::agents::{self, arguments_start, recognize_command};
use paneward_support::files::read_small;

use super::record::{LaunchRecord, Quality};
use super::shell_relaunch::ShellRelaunch;
use super::which;
use crate::process::{AgentProcess, Invocation, words};
use crate::sys::RunningProcess;

impl LaunchRecord {
    /// For a pane's own command.
    pub(crate) fn of_command(agent: AgentKind, command: &Invocation) -> Self {
        let argv = command.words();
        if let Some(shell) = ShellRelaunch::of(&argv).and_then(|relaunch| relaunch.shell()) {
            let length = shell.len();
            return Self::new(agent, &Invocation { argv: shell, ..command.clone() }, length);
        }
        let argv = words(&argv);
        let Some(profile) = agents::profile(agent) else { return Self::new(agent, command, argv.len()) };
        if let Some(start) = arguments_start(&argv) {
            return Self::new(agent, command, start);
        }

        // The user has said which agent this wrapper runs. It is taken to pass on whatever reads as that agent's arguments.
        let start = wrapped_arguments_start(&argv, agent, None).or_else(|| script_length(command));
        let is_inline = start.is_none() && inline_script(&argv).is_some();
        let start = start.or(Some(1)).filter(|&start| !is_inline && profile.launch(&argv[start..]).is_some());
        let quality = if is_inline { Quality::Wrapped } else { Quality::Presumed };
        Self { quality, ..Self::new(agent, command, start.unwrap_or(argv.len())) }
    }

    /// For an agent that was found at or below the process `root`, whose first command line is `own` if that is known.
    pub(crate) fn of_agent(found: &AgentProcess, root: u32, own: Option<&Invocation>) -> Self {
        let mut wrappers = Vec::new();
        let mut has_shell = false;
        for ancestor in found.process.ancestors_up_to(root) {
            let argv = ancestor.argv();
            if let Some(relaunch) = ShellRelaunch::of(&argv).filter(|relaunch| relaunch.launch.agent == found.agent) {
                return Self { has_shell: true, ..relaunch.launch };
            }
            // A shell gives each job a process group of its own.
            let names_agent = wrapped_arguments_start(&words(&argv), found.agent, None).is_some();
            has_shell = ancestor.group != found.process.group && !names_agent;
            if has_shell {
                break;
            }
            wrappers.push(ancestor);
        }

        let is_wrapper = |argv: &[String]| !is_transparent(&words(argv)) && ShellRelaunch::of(argv).is_none();
        if let Some(own) = own.filter(|own| !has_shell && is_wrapper(&own.words())) {
            return through_wrapper(own, found);
        }
        let outermost = wrappers.iter().rev().find(|process| is_wrapper(&process.argv()));
        let mut record = match outermost {
            // A set-user-ID wrapper shows only its command line.
            Some(wrapper) => {
                let partly_known = || Invocation { argv: wrapper.exact_argv(), ..found.command.clone() };
                let mut command = Invocation::of(wrapper).unwrap_or_else(partly_known);
                command.directory = starting_directory(wrapper, &command).unwrap_or(command.directory);
                through_wrapper(&command, found)
            }
            None => Self::new(found.agent, &found.command, own_arguments_start(found)),
        };
        record.has_shell = has_shell;
        record.note_vanished_wrappers(outermost.unwrap_or(&found.process), root);
        record
    }

    /// A wrapper that ends in `exec` leaves no command line, only its effect on the process.
    fn note_vanished_wrappers(&mut self, launched: &RunningProcess, root: u32) {
        let Some(root) = RunningProcess::new(root) else { return };
        let Some(host) = root.parent() else { return };
        if launched.is_more_confined_than(&host) || launched.has_other_resources_than(&root) {
            self.quality = Quality::Wrapped;
        }
        if let Some(extra @ 1..) = launched.niceness().zip(host.niceness()).map(|(own, hosts)| own - hosts) {
            self.program.splice(..0, ["nice".to_owned(), "-n".to_owned(), extra.to_string()]);
        }
    }
}

/// A wrapper may have moved since it started. A shell has told it in `PWD` where that was.
fn starting_directory(wrapper: &RunningProcess, command: &Invocation) -> Option<PathBuf> {
    let is_from_shell = is_shell(wrapper.parent()?.argv().first()?);
    let directory = PathBuf::from(command.environment.get("PWD")?);
    (is_from_shell && directory.is_absolute()).then(|| directory.canonicalize().ok())?
}

fn own_arguments_start(found: &AgentProcess) -> usize {
    arguments_start(&words(&found.command.words())).unwrap_or(found.command.argv.len())
}

fn through_wrapper(wrapper: &Invocation, found: &AgentProcess) -> LaunchRecord {
    let (outer, inner) = (wrapper.words(), found.command.words());
    let (outer, received) = (words(&outer), words(&inner[own_arguments_start(found)..]));
    let is_passed_on = |start: &usize| received.windows(outer.len() - start).any(|window| *window == outer[*start..]);

    let start = if recognize_command(&outer).is_some() {
        arguments_start(&outer)
    } else if let Some(start) = wrapped_arguments_start(&outer, found.agent, Some(&received)) {
        Some(start)
    } else if let Some(length) = script_length(wrapper) {
        (length..outer.len()).find(is_passed_on).or(Some(outer.len()))
    } else {
        (1..outer.len()).find(is_passed_on)
    };
    let quality = if start.is_some() { Quality::Exact } else { Quality::Wrapped };
    LaunchRecord { quality, ..LaunchRecord::new(found.agent, wrapper, start.unwrap_or(outer.len())) }
}

/// How many of a wrapper's words come before its arguments, if it is a script that hands them on.
fn script_length(wrapper: &Invocation) -> Option<usize> {
    let argv = wrapper.words();
    if let Some(script) = inline_script(&words(&argv)) {
        // The word after the script is its `$0`.
        return (passes_arguments(&argv[script]) && script + 2 <= argv.len()).then_some(script + 2);
    }
    let search_path = wrapper.environment.get("PATH").cloned().unwrap_or_default();
    let hands_on = |path: PathBuf| {
        let text =
            path.try_into().ok().and_then(|path: camino::Utf8PathBuf| String::from_utf8(read_small(&path)?).ok());
        text.is_some_and(|text| passes_arguments(&text))
    };
    let is_script = |word| {
        which(word, &search_path, &wrapper.directory).is_some_and(hands_on) || hands_on(wrapper.directory.join(word))
    };
    wrapper.argv.iter().map(|word| word.as_os_str()).position(is_script).map(|index| index + 1)
}
