//! The environment variables that pi reads and sets.

use crate::agents::agent::Variables;
use crate::agents::environment::Environment;

pub(super) static VARIABLES: Variables = Variables {
    markers: &[
        "AI_AGENT=pi",
        "PI_CODING_AGENT",
        "PI_MODEL",
        "PI_PROVIDER",
        "PI_REASONING_LEVEL",
        "PI_SESSION_FILE",
        "PI_SESSION_ID",
    ],
    settings: &[
        "AZURE_OPENAI_API_VERSION",
        "AZURE_OPENAI_BASE_URL",
        "AZURE_OPENAI_RESOURCE_NAME",
        "GOOGLE_CLOUD_LOCATION",
        "PI_CACHE_RETENTION",
        "PI_CODING_AGENT_DIR",
        "PI_CODING_AGENT_SESSION_DIR",
        "PI_EXPERIMENTAL",
        "PI_OFFLINE",
        "PI_PACKAGE_DIR",
        "PI_SKIP_VERSION_CHECK",
        "PI_TELEMETRY",
    ],
    prefixes: &["PI_", "ANTHROPIC_", "OPENAI_", "OPENROUTER_", "GEMINI_", "GOOGLE_", "AWS_", "AZURE_"],
    is_credential,
};

/// The providers whose key pi reads from `PROVIDER_API_KEY`.
const PROVIDERS: &[&str] = &[
    "AI_GATEWAY",
    "ANTHROPIC",
    "AZURE_OPENAI",
    "BASETEN",
    "CEREBRAS",
    "CLOUDFLARE",
    "DEEPSEEK",
    "FIREWORKS",
    "GEMINI",
    "GROQ",
    "KIMI",
    "MINIMAX",
    "MISTRAL",
    "MOONSHOT",
    "NVIDIA",
    "OPENAI",
    "OPENCODE",
    "OPENROUTER",
    "RADIUS",
    "TOGETHER",
    "XAI",
    "XIAOMI",
    "ZAI",
];

fn is_credential(name: &str, _settings: Environment) -> bool {
    match name.strip_suffix("_API_KEY") {
        Some(provider) => PROVIDERS.contains(&provider),
        None => matches!(
            name,
            "ANTHROPIC_AUTH_TOKEN" | "ANTHROPIC_OAUTH_TOKEN" | "AWS_BEARER_TOKEN_BEDROCK" | "COPILOT_GITHUB_TOKEN"
        ),
    }
}
