//! The environment variables that Kilo reads and sets.

use crate::agents::agent::Variables;
use crate::agents::environment::Environment;
use crate::agents::opencode;

pub(super) static VARIABLES: Variables = Variables {
    markers: &["AGENT=1", "KILO", "KILO_PID", "KILO_PROCESS_ROLE", "KILO_RUN_ID", "KILO_TREE_SITTER_WASM_DIR"],
    settings: &[
        "ANTHROPIC_BASE_URL",
        "AZURE_RESOURCE_NAME",
        "KILO_API_URL",
        "KILO_BIN_PATH",
        "KILO_CONFIG",
        "KILO_CONFIG_DIR",
        "KILO_DB",
        "KILO_DISABLE_AUTOCOMPACT",
        "KILO_DISABLE_AUTOUPDATE",
        "KILO_DISABLE_CLAUDE_CODE",
        "KILO_DISABLE_DEFAULT_PLUGINS",
        "KILO_DISABLE_LSP_DOWNLOAD",
        "KILO_DISABLE_MODELS_FETCH",
        "KILO_DISABLE_PROJECT_CONFIG",
        "KILO_DISABLE_SESSION_INGEST",
        "KILO_DISABLE_SHARE",
        "KILO_NO_DAEMON",
        "KILO_ORG_ID",
        "KILO_PERMISSION",
        "KILO_TELEMETRY_LEVEL",
        "KILO_TUI_CONFIG",
        "OPENAI_BASE_URL",
    ],
    prefixes: &["KILO_", "ANTHROPIC_", "OPENAI_", "OPENROUTER_", "GEMINI_", "GOOGLE_", "AWS_", "AZURE_"],
    is_credential,
};

fn is_credential(name: &str, settings: Environment) -> bool {
    match name {
        // The inline configuration may hold keys. It may also hold permissions, so Kilo must not start without it.
        "KILO_API_KEY" | "KILO_AUTH_CONTENT" | "KILO_CONFIG_CONTENT" => true,
        "OPENCODE_CONFIG_CONTENT" => false,
        _ => opencode::variables::is_credential(name, settings),
    }
}
