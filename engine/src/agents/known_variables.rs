//! Lists of environment variables that belong to no one agent, and tests of a variable's name against them.

use super::lookup::profile;
use crate::model::AgentKind;

/// Variables that are known to hold no secret, and are kept for every pane.
const GENERAL: &[&str] = &[
    "HOME",
    "PATH",
    "SHELL",
    "EDITOR",
    "VISUAL",
    "TMPDIR",
    "TZ",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_DIRS",
    "XDG_CONFIG_HOME",
    "XDG_DATA_DIRS",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    // The locale.
    "LANG",
    "LANGUAGE",
    "LC_ADDRESS",
    "LC_ALL",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_IDENTIFICATION",
    "LC_MEASUREMENT",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NAME",
    "LC_NUMERIC",
    "LC_PAPER",
    "LC_TELEPHONE",
    "LC_TIME",
    // Certificate files.
    "AWS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NIX_SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    // Toolchains.
    "ANDROID_HOME",
    "AWS_CONFIG_FILE",
    "AWS_DEFAULT_REGION",
    "AWS_PROFILE",
    "AWS_REGION",
    "AWS_SHARED_CREDENTIALS_FILE",
    "BUN_INSTALL",
    "CARGO_HOME",
    "CARGO_TARGET_DIR",
    "CLOUDSDK_CONFIG",
    "CONDA_DEFAULT_ENV",
    "CONDA_PREFIX",
    "DOCKER_CONTEXT",
    "DOCKER_HOST",
    "GEM_HOME",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_CLOUD_PROJECT",
    "GOPATH",
    "GOROOT",
    "JAVA_HOME",
    "KUBECONFIG",
    "LD_LIBRARY_PATH",
    "NODE_ENV",
    "NODE_PATH",
    "NVM_BIN",
    "NVM_DIR",
    "PKG_CONFIG_PATH",
    "PNPM_HOME",
    "PYENV_ROOT",
    "PYENV_VERSION",
    "PYTHONPATH",
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
    "VIRTUAL_ENV",
    "VOLTA_HOME",
];
/// Variables that name a proxy. They are matched in upper or lower case.
const PROXIES: &[&str] = &["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"];
/// Variables that describe the terminal. A restored pane may have no terminal to inherit them from.
const TERMINAL: &[&str] = &["TERM", "COLORTERM"];
/// Variables that a login, a terminal or a shell sets anew. A final `*` stands for any ending.
const TRANSIENT: &[&str] = &[
    "_*",
    "ALACRITTY_*",
    "COLORFGBG",
    "COLUMNS",
    "DBUS_*",
    "DESKTOP_*",
    "DIRENV_*",
    "DISPLAY",
    "GDMSESSION",
    "GHOSTTY_*",
    "GNOME_*",
    "GPG_TTY",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "KDE_*",
    "KITTY_*",
    "KONSOLE_*",
    "LC_TERMINAL*",
    "LINES",
    "LOGNAME",
    "LS_COLORS",
    "MAIL",
    "MANAGERPID",
    "MEMORY_PRESSURE_*",
    "MOTD_SHOWN",
    "OLDPWD",
    "OSC7577_TOKEN",
    "PANEWARD_*",
    "PS1",
    "PWD",
    "SESSION_MANAGER",
    "SHLVL",
    "SSH_*",
    "STY",
    "SYSTEMD_EXEC_PID",
    "TERMINFO*",
    "TERM_*",
    "TMUX*",
    "USER",
    "USERNAME",
    "VSCODE_*",
    "VTE_VERSION",
    "WAYLAND_DISPLAY",
    "WEZTERM_*",
    "WINDOW",
    "WINDOWID",
    "WSL*",
    "WT_*",
    "XAUTHORITY",
    "XDG_ACTIVATION_TOKEN",
    "XDG_CURRENT_DESKTOP",
    "XDG_MENU_PREFIX",
    "XDG_RUNTIME_DIR",
    "XDG_SEAT*",
    "XDG_SESSION_*",
    "XDG_VTNR",
    "ZELLIJ*",
];

pub fn is_terminal(name: &str) -> bool {
    TERMINAL.contains(&name)
}

pub(super) fn is_proxy(name: &str) -> bool {
    PROXIES.iter().any(|proxy| proxy.eq_ignore_ascii_case(name))
}

/// Whether a variable is set anew by each login, terminal or shell, and so is not worth keeping.
pub(super) fn is_transient(name: &str) -> bool {
    TRANSIENT.iter().any(|pattern| matches_pattern(name, pattern))
}

fn matches_pattern(name: &str, pattern: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name == pattern,
    }
}

/// Whether a variable is a general setting or one of this agent's, and is known to hold no secret.
pub(super) fn is_setting(agent: AgentKind, name: &str) -> bool {
    let is_agents_own = profile(agent).is_some_and(|agent| agent.variables().settings.contains(&name));
    is_agents_own || GENERAL.contains(&name) || is_proxy(name)
}

pub(super) fn is_setting_of_any_agent(name: &str) -> bool {
    AgentKind::ALL.into_iter().any(|agent| is_setting(agent, name))
}
