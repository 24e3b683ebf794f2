//! Shell functions that start agents through `paneward exec`, which has an agent report its own session.

use paneward_engine::agents::{self, SelfReport};

const HEADER: &str =
    "# With these, an agent that is started by hand names its conversation, so that paneward need not infer it.\n";

/// The script for a shell, given by its name or path. `None` stands for the user's shell.
pub fn script(shell: Option<&str>) -> String {
    let is_fish = match shell {
        Some(shell) => shell.ends_with("fish"),
        None => std::env::var("SHELL").is_ok_and(|shell| shell.ends_with("fish")),
    };
    let mut script = HEADER.to_owned();
    for (agent, profile) in agents::profiles() {
        // `paneward exec` adds an option or a plugin. An agent that takes neither has nothing to gain.
        let needs_function =
            profile.standalone_option().is_some() || matches!(profile.self_report(), SelfReport::Plugin(_));
        if !needs_function {
            continue;
        }
        if is_fish {
            script += &format!("function {agent}; command paneward exec -- {agent} $argv; end\n");
        } else {
            script += &format!("{agent}() {{ command paneward exec -- {agent} \"$@\"; }}\n");
        }
    }
    script
}
