//! The environment variables that Codex reads and sets.

use crate::agents::agent::Variables;
use crate::agents::environment::Environment;

pub(super) static VARIABLES: Variables = Variables {
    markers: &[
        "CODEX_THREAD_ID",
        "CODEX_SESSION_ID",
        "CODEX_TOOL_CALL_ID",
        "CODEX_VERSION",
        "CODEX_CI",
        "CODEX_SANDBOX",
        "CODEX_SANDBOX_NETWORK_DISABLED",
    ],
    settings: &[
        "CODEX_CA_CERTIFICATE",
        "CODEX_HOME",
        "CODEX_OSS_BASE_URL",
        "CODEX_OSS_PORT",
        "CODEX_SQLITE_HOME",
        "OPENAI_BASE_URL",
        "OPENAI_ORGANIZATION",
        "OPENAI_PROJECT",
    ],
    prefixes: &["CODEX_", "OPENAI_", "AZURE_OPENAI_"],
    is_credential,
};

fn is_credential(name: &str, _settings: Environment) -> bool {
    matches!(name, "CODEX_ACCESS_TOKEN" | "CODEX_API_KEY" | "OPENAI_API_KEY")
}
