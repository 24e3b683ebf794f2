//! Finding values for the variables of which a launch record has only the names.

use std::collections::BTreeMap;
use std::ffi::OsString;

use super::direnv;
use super::environment::Variables;
use super::record::LaunchRecord;
use crate::config;

/// The variables that a restore can draw on: those of `secrets.env`, overridden by this process's environment.
#[derive(Default)]
pub(crate) struct Sources {
    variables: BTreeMap<String, OsString>,
    /// What could not be read of `secrets.env`.
    pub faults: Vec<String>,
}

impl Sources {
    pub(crate) fn load() -> Self {
        let mut sources = Self { variables: BTreeMap::new(), faults: Vec::new() };
        for line in config::secrets() {
            match line {
                Ok((name, value)) => sources.add(name, value.into()),
                Err(error) => sources.faults.push(error.to_string()),
            }
        }
        for (name, value) in std::env::vars_os() {
            sources.add(name.to_string_lossy().into_owned(), value);
        }
        sources
    }

    /// An empty value counts as unset.
    fn add(&mut self, name: String, value: OsString) {
        if !value.is_empty() {
            self.variables.insert(name, value);
        }
    }

    /// Looks each of the record's names up, first in what direnv exports and then in these sources.
    pub(crate) fn resolve(&self, launch: &LaunchRecord) -> Variables {
        let mut variables = Variables::default();
        match direnv::export(launch) {
            Ok(exported) => variables.found = exported,
            // The variables that only direnv has are then reported as missing.
            Err(error) => tracing::warn!(%error, "cannot load a launch's variables from direnv"),
        }
        for name in &launch.names {
            if variables.found.contains_key(name) {
                continue;
            }
            if let Some(value) = self.variables.get(name) {
                variables.found.insert(name.clone(), value.clone());
            } else {
                variables.missing.push(name.clone());
            }
        }
        variables
    }
}
