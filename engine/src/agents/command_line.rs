//! Reading an agent's command line.

use crate::model::AgentKind;

/// Programs that run the program, script or package named after their own options.
const RUNNERS: &[&str] = &["env", "npx", "npm", "pnpm", "pnpx", "yarn", "bunx", "uv", "uvx", "pipx", "nice"];
/// Programs that are the agent's own process when they run its script.
const INTERPRETERS: &[&str] = &["node", "nodejs", "bun"];
/// Words that may stand between a runner and what it runs.
const RUNNER_VERBS: &[&str] = &["exec", "dlx", "run", "tool", "x"];

/// What a command line asks an agent for.
#[derive(Debug, Default, PartialEq)]
pub struct Launch {
    /// The conversation's id, or the start of it.
    pub session: Option<String>,
    /// It takes up an earlier conversation, whether named, picked or copied.
    pub resumes: bool,
    pub prompt: Option<String>,
    /// It works here, and not where it is started.
    pub cwd: Option<String>,
}

/// The agent that a command will come to run, as through `env` or `npx`.
pub fn recognize_command(argv: &[&str]) -> Option<(AgentKind, Launch)> {
    recognize(argv, RUNNERS)
}

/// The agent that a running process is.
pub fn recognize_process(argv: &[&str]) -> Option<(AgentKind, Launch)> {
    recognize(argv, &[])
}

/// Where the agent's own arguments start.
pub fn arguments_start(argv: &[&str]) -> Option<usize> {
    find_program(argv, RUNNERS).map(|(_, start)| start)
}

fn recognize(argv: &[&str], runners: &[&str]) -> Option<(AgentKind, Launch)> {
    let (kind, start) = find_program(argv, runners)?;
    Some((kind, super::profile(kind)?.launch(&argv[start..])?))
}

fn find_program(argv: &[&str], runners: &[&str]) -> Option<(AgentKind, usize)> {
    for (index, word) in argv.iter().enumerate() {
        let name = program_name(word);
        if let Some((kind, _)) = super::profiles().find(|(_, agent)| agent.is_program(name)) {
            return Some((kind, index + 1));
        }
        let is_runner = runners.contains(&name) || INTERPRETERS.contains(&name) || name.starts_with("python");
        let is_runners_own = word.starts_with('-') || word.contains('=') || RUNNER_VERBS.contains(word);
        if !(is_runner || index > 0 && is_runners_own) {
            return None;
        }
    }
    None
}

/// `/usr/bin/claude` → `claude`, `@openai/codex@1.2` → `codex`, `…/claude-code/cli.js` → `claude-code`.
pub(super) fn program_name(word: &str) -> &str {
    let path = word.strip_suffix("/cli.js").unwrap_or(word);
    let file = path.rsplit('/').next().unwrap_or(path);
    let name = file.split('@').next().unwrap_or(file);
    [".js", ".exe"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

/// How many of the following words an option takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Takes {
    Nothing,
    One,
    /// The next word, unless that is an option.
    Optional,
    /// Every word up to the next option.
    Many,
}

/// A command line split into options and the rest.
pub(super) struct Arguments<'a> {
    options: Vec<(&'a str, Option<&'a str>)>,
    /// Each option as it was spelt, with its values.
    spellings: Vec<Vec<&'a str>>,
    pub words: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    pub(super) fn split(args: &[&'a str], takes: fn(&str) -> Takes) -> Self {
        let (mut options, mut spellings, mut words) = (Vec::new(), Vec::new(), Vec::new());
        let mut rest = args.iter().copied().peekable();
        while let Some(arg) = rest.next() {
            if arg == "--" {
                words.extend(&mut rest);
            } else if !arg.starts_with('-') {
                words.push(arg);
            } else if let Some((name, value)) = arg.split_once('=') {
                options.push((name, Some(value)));
                spellings.push(vec![arg]);
            } else {
                let takes = takes(arg);
                let is_value = |word: &&str| takes == Takes::One || !word.starts_with('-');
                let first = rest.next_if(|word| takes != Takes::Nothing && is_value(word));
                let more = std::iter::from_fn(|| rest.next_if(|word| takes == Takes::Many && is_value(word)));
                options.push((arg, first));
                spellings.push([arg].into_iter().chain(first).chain(more).collect());
            }
        }
        Self { options, spellings, words }
    }

    /// `first`, and then every option but the `dropped`.
    pub(super) fn options_after(&self, first: &[&str], dropped: &[&str]) -> Vec<String> {
        let kept = self.options.iter().zip(&self.spellings).filter(|((name, _), _)| !dropped.contains(name));
        first.iter().chain(kept.flat_map(|(_, spelling)| spelling)).map(|&word| word.into()).collect()
    }

    pub(super) fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|(name, _)| names.contains(name))
    }

    pub(super) fn value(&self, names: &[&str]) -> Option<&'a str> {
        self.options.iter().rev().find(|(name, _)| names.contains(name))?.1
    }
}
