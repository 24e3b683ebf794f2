//! Decides which environment variables a launch record keeps, and which it keeps only by name.

use super::credentials::value_holds_credential;
use super::environment::Environment;
pub use super::known_variables::is_terminal;
use super::known_variables::{is_proxy, is_setting, is_transient};
use super::lookup::{profile, profiles};
use crate::model::AgentKind;

/// How much of a variable is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keep {
    /// The name and the value.
    Value,
    /// Only the name. The value may be a secret, so a restore must take it from its own environment.
    Name,
    Nothing,
}

/// How much of one variable a launch record stores. `also_kept` has the names that the user has declared harmless.
pub fn what_to_keep(agent: AgentKind, name: &str, value: &str, also_kept: &[String]) -> Keep {
    if is_marker(name, value) {
        return Keep::Nothing;
    }
    let has_harmless_name = is_setting(agent, name) || is_terminal(name) || also_kept.iter().any(|kept| kept == name);
    let has_proxy_login = is_proxy(name) && value.contains('@');
    if has_harmless_name && !has_proxy_login && !value_holds_credential(value) {
        Keep::Value
    } else if is_transient(name) || value.is_empty() {
        Keep::Nothing
    } else {
        Keep::Name
    }
}

/// Whether a variable changes what the agent does. A launch that lacked it must not inherit it from a restore.
pub fn configures(agent: AgentKind, name: &str) -> bool {
    if is_setting(agent, name) {
        return true;
    }
    let Some(profile) = profile(agent) else { return false };
    profile.variables().prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether the agent must not start without a variable of which only the name was kept.
/// `settings` looks up the values that were kept.
pub fn is_needed_credential(agent: AgentKind, name: &str, settings: Environment) -> bool {
    let Some(profile) = profile(agent) else { return false };
    let variables = profile.variables();
    // Without its proxy or its endpoint, the agent would talk to another host than it did.
    is_proxy(name) || variables.settings.contains(&name) || (variables.is_credential)(name, settings)
}

/// Whether any agent sets this variable for its tools. See [`super::Variables::markers`].
pub fn is_marker(name: &str, value: &str) -> bool {
    for (_kind, agent) in profiles() {
        if agent.variables().markers.iter().any(|marker| matches_marker(name, value, marker)) {
            return true;
        }
    }
    false
}

/// `marker` is either `NAME`, which matches any value, or `NAME=value`.
fn matches_marker(name: &str, value: &str, marker: &str) -> bool {
    match marker.split_once('=') {
        Some((marker_name, marker_value)) => marker_name == name && marker_value == value,
        None => marker == name,
    }
}
