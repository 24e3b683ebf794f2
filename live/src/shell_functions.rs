//! Shell functions that start agents through `paneward exec`, which has an agent report its own session.
//!
//! Each statement ends in `;` and the only comment comes last, so that a script still works when an unquoted `eval`
//! has joined its lines.

use paneward_engine::agents::wrappers::is_shell;
use paneward_engine::agents::{self, SelfReport};
use paneward_support::text::{safe, shell_words};

use crate::Error;
use crate::sys::{RunningProcess, own_program};

const FOOTER: &str =
    "# With these, an agent that is started by hand names its conversation, so that paneward need not infer it.\n";
const POSIX_SHELLS: [&str; 7] = ["sh", "bash", "dash", "ash", "zsh", "ksh", "mksh"];

/// The script for a shell, given by its name or path. `None` stands for the shell that runs this process.
pub fn script(shell: Option<&str>) -> Result<String, Error> {
    let shell = shell.map_or_else(calling_shell, String::from);
    let function = match shell.rsplit('/').next().unwrap_or_default().trim_start_matches('-') {
        "fish" => fish_function,
        name if POSIX_SHELLS.contains(&name) => posix_function,
        name => {
            let problem = format!("there are no shell functions for {}", safe(name));
            return Err(Error::usage(problem, format!("name one of fish, {}", POSIX_SHELLS.join(", "))));
        }
    };
    // The functions must work even if paneward is not on the shell's PATH.
    let program = own_program()?;
    let mut script = String::new();
    for (agent, profile) in agents::profiles() {
        // `paneward exec` adds an option or a plugin. An agent that takes neither has nothing to gain.
        if profile.standalone_option().is_some() || matches!(profile.self_report(), SelfReport::Plugin(_)) {
            script += &function(&program.to_string_lossy(), agent.name());
        }
    }
    Ok(script + FOOTER)
}

/// `SHELL` names the login shell, which need not be the one that reads the script. So the parent process comes first.
fn calling_shell() -> String {
    if let Some(parent) = RunningProcess::new(std::os::unix::process::parent_id())
        && let Some(program) = parent.argv().into_iter().next()
        && is_shell(&program)
    {
        return program;
    }
    std::env::var("SHELL").ok().filter(|shell| !shell.is_empty()).unwrap_or_else(|| "sh".into())
}

/// A function of the user's own is kept, since it may be a sandbox. `command -v` prints a bare name only for that.
///
/// An alias would be expanded in the definition, so it is set aside meanwhile. It then leads to the function.
fn posix_function(program: &str, agent: &str) -> String {
    let definition = format!("{agent}() {{ command {} \"$@\"; }}", shell_words(&[program, "exec", "--", agent]));
    let definition = shell_words(&[&definition]);
    format!(
        r#"paneward_alias=$(alias {agent} 2>/dev/null || :);
unalias {agent} 2>/dev/null || :;
if [ "$(command -v {agent})" != {agent} ]; then eval {definition}; fi;
if [ -n "$paneward_alias" ]; then eval "alias ${{paneward_alias#alias }}"; fi;
unset paneward_alias;
"#
    )
}

/// An alias in fish is a function. So a function that exists is kept, and its `command AGENT` is led through paneward.
fn fish_function(program: &str, agent: &str) -> String {
    let through_paneward = format!("command {} exec -- {agent} ", fish_word(program));
    // fish indents a function's body. An alias's text also stands in its description, where it follows no blank run.
    let replacement = fish_word(&format!("  {through_paneward}"));
    format!(
        "if functions --query {agent};
    functions {agent} | string replace -- '  command {agent} ' {replacement} | source;
else;
    function {agent}; {through_paneward}$argv; end;
end;
"
    )
}

/// Unlike other shells, fish reads backslashes inside single quotes.
fn fish_word(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}
