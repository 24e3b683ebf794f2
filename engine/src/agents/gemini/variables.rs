//! The environment variables that Gemini CLI reads and sets.

use crate::agents::agent::Variables;
use crate::agents::environment::Environment;

pub(super) static VARIABLES: Variables = Variables {
    markers: &["GEMINI_CLI", "GEMINI_CLI_IN_SHELL", "GEMINI_CLI_NO_RELAUNCH", "GEMINI_CLI_WORKTREE_HANDLED"],
    settings: &[
        "GEMINI_API_KEY_AUTH_MECHANISM",
        "GEMINI_CLI_HOME",
        "GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
        "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
        "GEMINI_CLI_TRUSTED_FOLDERS_PATH",
        "GEMINI_CLI_TRUST_WORKSPACE",
        "GEMINI_CLI_USE_COMPUTE_ADC",
        "GEMINI_MODEL",
        "GEMINI_SANDBOX",
        "GEMINI_SANDBOX_IMAGE",
        "GEMINI_SYSTEM_MD",
        "GOOGLE_APPLICATION_CREDENTIALS",
        "GOOGLE_CLOUD_LOCATION",
        "GOOGLE_CLOUD_PROJECT",
        "GOOGLE_CLOUD_PROJECT_ID",
        "GOOGLE_CLOUD_QUOTA_PROJECT",
        "GOOGLE_GEMINI_BASE_URL",
        "GOOGLE_GENAI_API_VERSION",
        "GOOGLE_GENAI_USE_GCA",
        "GOOGLE_GENAI_USE_VERTEXAI",
        "GOOGLE_VERTEX_BASE_URL",
    ],
    prefixes: &["GEMINI_", "GOOGLE_"],
    is_credential,
};

fn is_credential(name: &str, _settings: Environment) -> bool {
    matches!(name, "GEMINI_API_KEY" | "GEMINI_CLI_CUSTOM_HEADERS" | "GOOGLE_API_KEY" | "GOOGLE_CLOUD_ACCESS_TOKEN")
}
