//! Reads the environment of an agent's process.

use camino::Utf8PathBuf;

/// Looks up a variable in the environment of the agent's process.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A path below the user's home directory. `None` if `HOME` is not set.
pub(super) fn below_user_home(environment: Environment, path: &str) -> Option<Utf8PathBuf> {
    Some(Utf8PathBuf::from(environment("HOME")?).join(path))
}

/// The directory that `variable` names, or else `default` below the user's home directory.
pub(super) fn configured_directory(environment: Environment, variable: &str, default: &str) -> Option<Utf8PathBuf> {
    match environment(variable) {
        Some(directory) => Some(directory.into()),
        None => below_user_home(environment, default),
    }
}
