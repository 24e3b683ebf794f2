//! The environment variables that OpenCode reads and sets.

use crate::agents::agent::Variables;
use crate::agents::environment::Environment;

pub(super) static VARIABLES: Variables = Variables {
    markers: &["AGENT=1", "OPENCODE", "OPENCODE_PID"],
    settings: &[
        "ANTHROPIC_BASE_URL",
        "AZURE_RESOURCE_NAME",
        "OPENAI_BASE_URL",
        "OPENCODE_CONFIG",
        "OPENCODE_CONFIG_DIR",
        "OPENCODE_DB",
        "OPENCODE_DISABLE_AUTOCOMPACT",
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_CLAUDE_CODE",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_PERMISSION",
        "OPENCODE_TUI_CONFIG",
    ],
    prefixes: &["OPENCODE_", "ANTHROPIC_", "OPENAI_", "OPENROUTER_", "GEMINI_", "GOOGLE_", "AWS_", "AZURE_"],
    is_credential,
};

/// The providers whose key OpenCode reads from `PROVIDER_API_KEY`.
const PROVIDERS: &[&str] = &[
    "ANTHROPIC",
    "AZURE",
    "DEEPSEEK",
    "GEMINI",
    "GOOGLE_GENERATIVE_AI",
    "GROQ",
    "MISTRAL",
    "OPENAI",
    "OPENCODE",
    "OPENROUTER",
    "XAI",
];

pub(in crate::agents) fn is_credential(name: &str, _settings: Environment) -> bool {
    if let Some(provider) = name.strip_suffix("_API_KEY") {
        return PROVIDERS.contains(&provider);
    }
    // The inline configuration may hold keys. It may also hold permissions, so the agent must not start without it.
    matches!(name, "AWS_BEARER_TOKEN_BEDROCK" | "OPENCODE_CONFIG_CONTENT")
}
