//! The environment variables that Copilot reads and sets.

use crate::agents::agent::Variables;
use crate::agents::environment::Environment;

pub(super) static VARIABLES: Variables = Variables {
    markers: &[
        "COPILOT_AGENT_SESSION_ID",
        "COPILOT_CLI",
        "COPILOT_CLI_BINARY_VERSION",
        "COPILOT_LOADER_PID",
        "COPILOT_RUN_APP",
    ],
    settings: &[
        "COPILOT_ALLOW_ALL",
        "COPILOT_AUTO_TIER",
        "COPILOT_AUTO_UPDATE",
        "COPILOT_CUSTOM_INSTRUCTIONS_DIRS",
        "COPILOT_EDITOR",
        "COPILOT_GH_HOST",
        "COPILOT_HOME",
        "COPILOT_MODEL",
        "COPILOT_OFFLINE",
        "COPILOT_PROVIDER_AZURE_API_VERSION",
        "COPILOT_PROVIDER_BASE_URL",
        "COPILOT_PROVIDER_MAX_OUTPUT_TOKENS",
        "COPILOT_PROVIDER_MAX_PROMPT_TOKENS",
        "COPILOT_PROVIDER_MODEL_ID",
        "COPILOT_PROVIDER_TRANSPORT",
        "COPILOT_PROVIDER_TYPE",
        "COPILOT_PROVIDER_WIRE_API",
        "COPILOT_PROVIDER_WIRE_MODEL",
        "GH_HOST",
    ],
    prefixes: &["COPILOT_"],
    is_credential,
};

fn is_credential(name: &str, settings: Environment) -> bool {
    match name.strip_prefix("COPILOT_PROVIDER_") {
        Some(rest) => matches!(rest, "API_KEY" | "API_KEY_COMMAND" | "BEARER_TOKEN" | "HEADERS"),
        // With a provider of the user's own, Copilot needs no login.
        None => {
            matches!(name, "COPILOT_GITHUB_TOKEN" | "GH_TOKEN" | "GITHUB_TOKEN")
                && settings("COPILOT_PROVIDER_BASE_URL").is_none()
        }
    }
}
