//! The environment variables that Qwen Code reads and sets.

use crate::agents::agent::Variables;
use crate::agents::environment::Environment;

pub(super) static VARIABLES: Variables = Variables {
    markers: &[
        "QWEN_CODE",
        "QWEN_CODE_AGENT_ID",
        "QWEN_CODE_CLI",
        "QWEN_CODE_LAUNCHER_PID",
        "QWEN_CODE_MANAGED_NPM_PIN",
        "QWEN_CODE_MANAGED_NPM_ROOT",
        "QWEN_CODE_MESSAGING_SOCKET",
        "QWEN_CODE_MESSAGING_TOKEN",
        "QWEN_CODE_MODEL",
        "QWEN_CODE_MODEL_IDENTITY",
        "QWEN_CODE_NO_RELAUNCH",
        "QWEN_CODE_PRIVATE_RELAUNCH_ENV_PROVENANCE",
        "QWEN_CODE_PROJECT_DIR",
        "QWEN_CODE_PROMPT_ID",
        "QWEN_CODE_SESSION_ID",
        "QWEN_CODE_STARTUP_VERSION",
    ],
    settings: &[
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_MODEL",
        "GEMINI_MODEL",
        "GOOGLE_MODEL",
        "OPENAI_BASE_URL",
        "OPENAI_MODEL",
        "QWEN_CODE_LANG",
        "QWEN_CODE_MAX_OUTPUT_TOKENS",
        "QWEN_CODE_SYSTEM_DEFAULTS_PATH",
        "QWEN_CODE_SYSTEM_SETTINGS_PATH",
        "QWEN_CODE_TRUSTED_FOLDERS_PATH",
        "QWEN_DEFAULT_AUTH_TYPE",
        "QWEN_DISABLE_AUTO_TITLE",
        "QWEN_HOME",
        "QWEN_MODEL",
        "QWEN_RUNTIME_DIR",
        "QWEN_SANDBOX",
        "QWEN_SANDBOX_IMAGE",
        "QWEN_SYSTEM_MD",
        "QWEN_USAGE_STATISTICS_ENABLED",
    ],
    prefixes: &["QWEN_", "DASHSCOPE_", "BAILIAN_", "OPENAI_", "ANTHROPIC_", "GEMINI_"],
    is_credential,
};

fn is_credential(name: &str, _settings: Environment) -> bool {
    matches!(
        name,
        "ANTHROPIC_API_KEY"
            | "BAILIAN_CODING_PLAN_API_KEY"
            | "DASHSCOPE_API_KEY"
            | "GEMINI_API_KEY"
            | "GOOGLE_API_KEY"
            | "OPENAI_API_KEY"
    )
}
