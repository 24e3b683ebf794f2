//! Making a launch record from a command, without the command's secrets.

use std::collections::BTreeMap;

use paneward_engine::agents::Launch;
use paneward_engine::agents::variables::{Keep, what_to_keep};
use paneward_engine::{AgentKind, agents};

use super::environment::{MISSING_VARIABLE, NAME_SEPARATOR};
use super::record::{LaunchRecord, Quality, VERSION};
use super::redaction::{Redactor, needed_variable};
use super::text::encode;
use crate::config::Config;
use crate::custom_agents::wrapped_arguments_start;
use crate::process::{Invocation, words};

impl LaunchRecord {
    /// The agent's own arguments start after the first `program_length` words of the command.
    pub(super) fn new(agent: AgentKind, command: &Invocation, program_length: usize) -> Self {
        let also_kept = match Config::load() {
            Ok(config) => config.restore.keep_env,
            // Without the settings fewer values are kept, and `status` names the fault.
            Err(_) => Vec::new(),
        };
        let mut command = command.clone();
        let arguments = command.words().split_off(program_length);
        if let Some(profile) = agents::profile(agent)
            && let Some(launch) = profile.launch(&words(&arguments))
            && launch.cwd.is_some()
        {
            move_to_agent_directory(&mut command, program_length, &launch);
        }
        Self::without_secrets(agent, &command, program_length, &also_kept)
    }

    /// `also_kept` names the variables whose values the user has asked to keep.
    pub(super) fn without_secrets(
        agent: AgentKind,
        command: &Invocation,
        program_length: usize,
        also_kept: &[String],
    ) -> Self {
        let (program, arguments) = command.argv.split_at(program_length);
        let mut redactor = Redactor::new(agent, &command.environment, also_kept);
        let program = redactor.redact_program(program);
        let arguments = redactor.redact_arguments(arguments);

        // The variables that are recorded by name alone, so that a restore can say which values it lacks.
        let mut names = redactor.names;
        if let Some(missing) = command.variable(MISSING_VARIABLE) {
            names.extend(missing.split_terminator(NAME_SEPARATOR).map(String::from));
        }
        let mut environment = BTreeMap::new();
        for (name, value) in &command.environment {
            if redactor.unset.contains(name) {
                continue;
            }
            match what_to_keep(agent, name, &value.to_string_lossy(), also_kept) {
                // An `env` in the command has given this variable another value, which is a secret.
                Keep::Value if names.contains(name) => {}
                Keep::Value => {
                    environment.insert(name.clone(), encode(value));
                }
                Keep::Name => names.push(name.clone()),
                Keep::Nothing => {}
            }
        }

        // direnv puts a dash before the directory that it has loaded.
        let direnv = command.variable("DIRENV_DIR").and_then(|value| value.strip_prefix('-').map(encode));
        let mut record = Self {
            version: VERSION,
            agent,
            program,
            arguments,
            cwd: encode(&command.directory),
            environment,
            names: Vec::new(),
            direnv,
            has_shell: false,
            quality: Quality::Exact,
        };
        record.add_names(names);
        record
    }

    /// Records a command that the user has given to `restore`, and that is run as it is.
    ///
    /// If the pane has a `recorded` launch, that launch's directory and variables are kept.
    pub(crate) fn by_hand(agent: AgentKind, command: &Invocation, recorded: Option<Self>) -> Self {
        let argv = command.words();
        let arguments_start = wrapped_arguments_start(&words(&argv), agent, None);
        let mut given = Self::without_secrets(agent, command, arguments_start.unwrap_or(argv.len()), &[]);
        // A later restore cannot put another resume option into a command that does not name its agent.
        if arguments_start.is_none() && agent != AgentKind::Shell {
            given.quality = Quality::Wrapped;
        }
        let Some(mut record) = recorded else { return given };

        let mut names_in_command = Vec::new();
        for name in &given.names {
            let assignment = format!("{name}=");
            let is_assigned = argv.iter().any(|word| word.starts_with(&assignment));
            let is_referred_to = given.words().any(|word| needed_variable(word) == Some(name));
            if is_assigned || is_referred_to {
                names_in_command.push(name.clone());
            }
        }
        record.add_names(names_in_command);
        record.program = given.program;
        record.arguments = given.arguments;
        record.quality = given.quality;
        record
    }
}

/// Makes the command start in the directory that one of the agent's options moves it to.
///
/// A relaunch does not repeat that option. Relative paths among the program's words would break, so they are made
/// absolute first.
fn move_to_agent_directory(command: &mut Invocation, program_length: usize, launch: &Launch) {
    for word in &mut command.argv[..program_length] {
        let path = command.directory.join(&*word);
        if word.as_encoded_bytes().contains(&b'/') && path.is_file() {
            *word = path.into();
        }
    }
    command.directory = command.directory_of(launch);
}
