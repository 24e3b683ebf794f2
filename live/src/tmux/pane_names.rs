//! What an agent that was started by hand in tmux is called.

use camino::Utf8Path;
use paneward_engine::{AgentKind, HolderId, PaneName};

use super::layout::PaneLayout;
use super::server::Server;

/// The user's option. With the value `numbered`, panes are named after their agents, as in `claude-1`.
const NAMES_OPTION: &str = "@paneward_names";
const MAX_CHARS: usize = 32;
const UNIQUE_CHARS: usize = 6;

/// The name that the user gave the window, or else that of the agent's directory. `None` if neither tells anything.
pub(super) fn telling_name(server: &Server, pane_layout: &PaneLayout, cwd: &Utf8Path) -> Option<PaneName> {
    if server.run(&["show-options", "-gqv", NAMES_OPTION]).is_ok_and(|value| value == "numbered") {
        return None;
    }
    let is_home = std::env::home_dir().is_some_and(|home| home == cwd);
    let directory = cwd.file_name().filter(|_| !is_home);
    [pane_layout.window_name.as_deref(), directory].into_iter().flatten().find_map(easy_to_type)
}

/// For when no daemon can say which names are free. The holder's id is random.
pub(super) fn unique_name(stem: Option<PaneName>, agent: AgentKind, holder: &HolderId) -> PaneName {
    let stem = stem.as_ref().map_or(agent.name(), PaneName::as_str);
    format!("{stem}-{:.UNIQUE_CHARS$}", holder.as_str()).as_str().into()
}

/// The text as one word that needs no quotes in a shell. `None` if it has no letter or digit.
fn easy_to_type(text: &str) -> Option<PaneName> {
    let is_separator = |character: char| !character.is_alphanumeric() && !matches!(character, '_' | '.');
    let words: Vec<&str> = text.split(is_separator).filter(|word| !word.is_empty()).collect();
    let name: String = words.join("-").chars().take(MAX_CHARS).collect();
    name.contains(char::is_alphanumeric).then(|| name.trim_end_matches('-').into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_plain_word() {
        assert_eq!(easy_to_type("-- my (old) café.v2\n"), Some("my-old-café.v2".into()));
        assert_eq!(easy_to_type(&"x".repeat(99)), Some("x".repeat(MAX_CHARS).as_str().into()));
        assert_eq!(easy_to_type("🚀 .."), None);
    }
}
