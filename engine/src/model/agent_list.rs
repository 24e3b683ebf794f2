//! The one list of agents.

/// Passes the list of agents to the macro `$define`.
///
/// A line reads `Type = "name" in folder`, where `agents/folder/` defines `Type`. `model` makes [`super::AgentKind`]
/// from the list, and `agents` makes its lookups from it.
///
/// Add an agent at the end of its group, because the journal stores a kind by its position.
macro_rules! with_agent_list {
    ($define:ident) => {
        $define! {
            // Each implements `agents::Agent`.
            in_panes {
                Amplifier = "amplifier" in amplifier,
                Claude = "claude" in claude,
                Codex = "codex" in codex,
                OpenCode = "opencode" in opencode,
                Kilo = "kilo" in kilo,
                Qwen = "qwen" in qwen,
                Pi = "pi" in pi,
                Copilot = "copilot" in copilot,
                Gemini = "gemini" in gemini,
            }
            // Each implements `agents::WriteOnlyAgent`.
            write_only {
                OpenClaw = "openclaw" in openclaw,
            }
        }
    };
}

pub(crate) use with_agent_list;
