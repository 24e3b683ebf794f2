//! The environment variables that Amplifier reads and sets.

use crate::agents::agent::Variables;
use crate::agents::environment::Environment;

pub(super) static VARIABLES: Variables = Variables {
    markers: &[],
    settings: &[
        "AMPLIFIER_HOME",
        "ANTHROPIC_BASE_URL",
        "AZURE_OPENAI_API_VERSION",
        "AZURE_OPENAI_DEPLOYMENT",
        "AZURE_OPENAI_ENDPOINT",
        "OLLAMA_HOST",
        "OPENAI_BASE_URL",
    ],
    prefixes: &["AMPLIFIER_", "ANTHROPIC_", "OPENAI_", "AZURE_OPENAI_", "OLLAMA_"],
    is_credential,
};

fn is_credential(name: &str, _settings: Environment) -> bool {
    matches!(name, "ANTHROPIC_API_KEY" | "AZURE_OPENAI_API_KEY" | "GEMINI_API_KEY" | "OPENAI_API_KEY")
}
