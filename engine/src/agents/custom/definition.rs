//! What the settings say of one custom agent, and what follows for its command lines and its sessions.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::agents::agent::Launch;
use crate::agents::recognition::{command_names, program_name};
use crate::agents::wrappers::is_shell;
use crate::model::{AgentKind, SessionId};

/// Stands for the agent's own id of a session.
pub const SESSION_PLACEHOLDER: &str = "{session}";
/// A longer id is replaced by a digest, which leaves room for that of a directory.
const MAX_PLAIN_ID_BYTES: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    pub kind: AgentKind,
    /// The name of the agent's program or script.
    pub program: String,
    /// The arguments that open a session. `None` for an agent that reports its own.
    pub resume: Option<Vec<String>>,
    /// The file that holds a session. A relative path starts in the agent's directory.
    pub transcript: Option<String>,
}

impl Definition {
    pub fn is_program(&self, word: &str) -> bool {
        program_name(word) == program_name(&self.program)
    }

    /// Where the agent's arguments start, if the command runs it. With `through_runners`, `env` and `npx` count too.
    pub fn arguments_start(&self, argv: &[&str], through_runners: bool) -> Option<usize> {
        // A shell script's process has its shell's name first.
        if is_shell(argv.first()?) {
            let is_option = |index: usize| argv[index].starts_with(['-', '+']);
            let is_value = |index: usize| is_option(index - 1) && argv[index - 1].ends_with(['o', 'O']);
            let script = (1..argv.len()).find(|&index| !is_option(index) && !is_value(index))?;
            let is_inline = argv[1..script]
                .iter()
                .any(|option| option.starts_with('-') && !option.starts_with("--") && option.contains('c'));
            return (!is_inline && self.is_program(argv[script])).then_some(script + 1);
        }
        command_names(argv, through_runners, |word| self.is_program(word))
    }

    pub fn launch(&self, args: &[&str]) -> Launch {
        let resumes = if self.resume.is_some() { self.find_resume(args).is_some() } else { !args.is_empty() };
        Launch { resumes, ..Launch::default() }
    }

    /// The id that these arguments resume.
    pub fn id_in(&self, args: &[&str]) -> Option<String> {
        let start = self.find_resume(args)?;
        let mut ids =
            self.resume.iter().flatten().zip(&args[start..]).filter_map(|(form, word)| id_in_word(form, word));
        ids.next().map(str::to_owned)
    }

    /// Where the arguments of `resume` are among these.
    fn find_resume(&self, args: &[&str]) -> Option<usize> {
        let resume = self.resume.as_ref().filter(|resume| !resume.is_empty())?;
        let fits = |(form, word): (&String, &&str)| form == word || id_in_word(form, word).is_some();
        args.windows(resume.len()).rposition(|window| resume.iter().zip(window).all(fits))
    }

    /// The earlier arguments, without those that resumed a session.
    pub fn without_resume(&self, earlier: &[&str]) -> Vec<String> {
        let mut args: Vec<String> = earlier.iter().map(|&word| word.to_owned()).collect();
        if let (Some(start), Some(resume)) = (self.find_resume(earlier), &self.resume) {
            args.drain(start..start + resume.len());
        }
        args
    }

    /// The arguments that open the session with this id. `None` if they are unknown, or need an id and there is none.
    pub fn resume_arguments(&self, id: Option<&str>) -> Option<Vec<String>> {
        self.resume.as_ref()?.iter().map(|form| fill(form, id)).collect()
    }

    /// `None` if the settings name no file, or that needs an id or a home and there is none.
    pub fn transcript_path(&self, id: Option<&str>, cwd: &Utf8Path, home: Option<&Utf8Path>) -> Option<Utf8PathBuf> {
        let form = self.transcript.as_ref()?;
        Some(match form.strip_prefix("~/") {
            Some(rest) => home?.join(fill(rest, id)?),
            None => cwd.join(fill(form, id)?),
        })
    }

    /// paneward's id for the session that the agent calls `id`. `None` if nothing tells it from the agent's others.
    pub fn session(&self, id: Option<&str>, cwd: &Utf8Path) -> Option<SessionId> {
        let Some(id) = id else {
            // An agent that resumes without an id has one session in each directory.
            self.resume_arguments(None)?;
            return SessionId::parse(&format!("{}-{}", self.kind, short_digest(cwd.as_str())));
        };
        let is_plain = id.len() <= MAX_PLAIN_ID_BYTES && SessionId::parse(id).is_some();
        let mut name = if is_plain { id.to_owned() } else { format!("id-{}", short_digest(id)) };
        // The same id may then stand for another session in another directory.
        if self.transcript.as_ref().is_some_and(|form| !form.starts_with(['/', '~']) && !id.starts_with('/')) {
            name += &format!("-{}", short_digest(cwd.as_str()));
        }
        SessionId::parse(&name)
    }
}

fn short_digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..12].to_owned()
}

/// `None` if the form needs an id and there is none.
fn fill(form: &str, id: Option<&str>) -> Option<String> {
    if form.contains(SESSION_PLACEHOLDER) { Some(form.replace(SESSION_PLACEHOLDER, id?)) } else { Some(form.into()) }
}

fn id_in_word<'a>(form: &str, word: &'a str) -> Option<&'a str> {
    let (before, after) = form.split_once(SESSION_PLACEHOLDER)?;
    word.strip_prefix(before)?.strip_suffix(after).filter(|id| !id.is_empty() && !id.starts_with('-'))
}
