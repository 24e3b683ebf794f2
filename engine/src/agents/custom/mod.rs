//! Agents that are known only from the user's settings.
//!
//! Such an agent has no records that paneward can read, so paneward keeps them on its behalf: what the agent reports is
//! written to a registry and a log in paneward's state directory, which is the agent's home. From there on it is
//! tracked, copied and proven like any other.

mod definition;
mod lines;
mod records;
mod store;

use camino::Utf8PathBuf;

pub use self::definition::{Definition, SESSION_PLACEHOLDER};
pub use self::records::{Event, State};
pub use self::store::{REGISTRY, SESSIONS, files_of};
use super::agent::{Agent, Launch, Variables};
use super::capabilities::{Capability, Limit, Support};
use super::environment::Environment;
use super::self_report::SelfReport;
use super::store::Store;
use crate::formats::transcript::Repair;
use crate::input::Commands;
use crate::model::SessionId;

static VARIABLES: Variables = Variables { markers: &[], settings: &[], prefixes: &[], is_credential: |_, _| false };

/// What all such agents have in common. What differs between them is in their [`Definition`].
pub(super) struct Custom;

impl Agent for Custom {
    fn tested_version(&self) -> &'static str {
        ""
    }

    fn limits(&self) -> &'static [Limit] {
        &[
            (Capability::Answer, Support::No("its dialogs are unknown")),
            (Capability::Links, Support::No("its records are unknown")),
        ]
    }

    fn is_program(&self, _name: &str) -> bool {
        false
    }

    fn launch(&self, _args: &[&str]) -> Option<Launch> {
        Some(Launch::default())
    }

    fn relaunch(&self, earlier: &[&str], _session: Option<&SessionId>) -> Vec<String> {
        earlier.iter().map(|&word| word.to_owned()).collect()
    }

    fn variables(&self) -> &'static Variables {
        &VARIABLES
    }

    /// The agent's own variables have no say in it.
    fn home(&self, _environment: Environment) -> Option<Utf8PathBuf> {
        None
    }

    fn store(&self) -> Store {
        Store::Files(&Self)
    }

    fn self_report(&self) -> SelfReport {
        SelfReport::Registry(REGISTRY)
    }

    fn commands(&self) -> &'static Commands {
        &Commands::NONE
    }

    fn can_switch(&self) -> bool {
        true
    }

    fn repair(&self) -> Option<&'static dyn Repair> {
        Some(&Self)
    }
}
