//! Which environment variables a launch record keeps, and which only by name.

use super::credentials::value_holds_credential;
use crate::model::AgentKind;

/// Known to hold no secret, and kept for every pane.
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
/// In either case.
const PROXIES: &[&str] = &["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"];
/// Kept too, for a pane that gets no terminal's own.
const TERMINAL: &[&str] = &["TERM", "COLORTERM"];
/// They belong to a login, a terminal or a shell, which sets them anew. A final `*` stands for any ending.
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keep {
    Value,
    Name,
    Nothing,
}

/// `also_kept` has the names that the user has vouched for.
pub fn what_to_keep(agent: AgentKind, name: &str, value: &str, also_kept: &[String]) -> Keep {
    if is_marker(name, value) {
        return Keep::Nothing;
    }
    let is_setting = is_setting(agent, name) || is_terminal(name) || also_kept.iter().any(|kept| kept == name);
    let has_login = is_proxy(name) && value.contains('@');
    if is_setting && !has_login && !value_holds_credential(value) {
        return Keep::Value;
    }
    let is_transient = TRANSIENT.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name == *pattern,
    });
    if is_transient || value.is_empty() { Keep::Nothing } else { Keep::Name }
}

pub fn is_terminal(name: &str) -> bool {
    TERMINAL.contains(&name)
}

fn is_proxy(name: &str) -> bool {
    PROXIES.iter().any(|proxy| proxy.eq_ignore_ascii_case(name))
}

fn is_setting(agent: AgentKind, name: &str) -> bool {
    GENERAL.contains(&name)
        || is_proxy(name)
        || super::profile(agent).is_some_and(|agent| agent.settings().contains(&name))
}

pub(super) fn is_known_harmless(name: &str) -> bool {
    AgentKind::ALL.into_iter().any(|agent| is_setting(agent, name))
}

/// It changes what the agent does, so a launch that lacked it must not inherit it from a restore.
pub fn configures(agent: AgentKind, name: &str) -> bool {
    let prefixes = super::profile(agent).map_or(&[][..], |agent| agent.variable_prefixes());
    is_setting(agent, name) || prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// For a variable of which only the name was kept: whether the agent must not start without it.
/// `settings` looks up the values that were kept.
pub fn is_needed_credential(agent: AgentKind, name: &str, settings: super::Environment) -> bool {
    let Some(profile) = super::profile(agent) else { return false };
    // Without its proxy or its endpoint, the agent would talk to another host than it did.
    is_proxy(name) || profile.settings().contains(&name) || profile.reads_credential(name, settings)
}

/// An agent gives it to its tools, and another agent that saw it would take itself for one.
pub fn is_marker(name: &str, value: &str) -> bool {
    let mut markers = super::profiles().flat_map(|(_, agent)| agent.markers());
    markers.any(|marker| match marker.split_once('=') {
        Some(pair) => pair == (name, value),
        None => *marker == name,
    })
}
