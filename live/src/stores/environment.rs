//! Where this process's environment puts each agent's home.

use std::collections::BTreeMap;
use std::ffi::OsString;

use paneward_engine::{AgentKind, Location};

/// The variables that are UTF-8 and not empty.
pub(crate) fn readable(variables: impl IntoIterator<Item = (OsString, OsString)>) -> BTreeMap<String, String> {
    let mut texts = BTreeMap::new();
    for (name, value) in variables {
        if let Ok(name) = name.into_string()
            && let Ok(value) = value.into_string()
            && !value.is_empty()
        {
            texts.insert(name, value);
        }
    }
    texts
}

/// The agent's home as this process's environment gives it.
pub fn own_home(agent: AgentKind) -> Option<Location> {
    let environment = readable(std::env::vars_os());
    let home = crate::custom_agents::home_of(agent, &|name| environment.get(name).cloned())?;
    Some(home.into())
}
