//! How an agent was launched: the facts that the engine gets, and the file that a restore needs.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::Launch;
use paneward_engine::{AgentKind, Location, Occupancy, Process, SessionId};
use paneward_replay::files::write_atomically;
use serde::Serialize;

use crate::stores;

const VERSION: u32 = 1;
/// Kept for every pane, besides the agent's own settings.
const GENERAL: &[&str] = &["HOME", "PATH", "SHELL", "LANG", "LC_", "XDG_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];
const SECRET_WORDS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH", "HEADER", "COOKIE", "CONTENT"];

#[derive(Clone)]
pub(super) struct Invocation {
    pub argv: Vec<String>,
    pub cwd: Utf8PathBuf,
    pub environment: BTreeMap<String, String>,
}

#[derive(Serialize)]
struct LaunchFile<'a> {
    version: u32,
    agent: AgentKind,
    argv: &'a [String],
    cwd: &'a Utf8Path,
    environment: BTreeMap<&'a str, &'a str>,
    /// Only their names are kept.
    secrets: Vec<&'a str>,
}

fn is_secret(name: &str, value: &str) -> bool {
    let url_has_credentials = value.split_once("://").is_some_and(|(_, rest)| rest.contains(['@', '?']));
    url_has_credentials || SECRET_WORDS.iter().any(|word| name.to_ascii_uppercase().contains(word))
}

impl Invocation {
    pub(super) fn words(&self) -> Vec<&str> {
        self.argv.iter().map(String::as_str).collect()
    }

    pub(super) fn occupancy(&self, agent: AgentKind, launch: &Launch, process: Process) -> Occupancy {
        let home = agent.profile().and_then(|agent| agent.home(&|name| self.environment.get(name).cloned()));
        let home = Location::from(self.cwd.join(home.unwrap_or_default()));
        // The command line may give only the start of an id.
        let session = launch.session.as_deref().and_then(|id| {
            SessionId::parse_uuid(id).or_else(|| Some(stores::find(&[(agent, home.clone())], id).ok()?.session))
        });
        // An agent that has already moved to a relative directory has none of that name below it.
        let moved = launch.cwd.iter().map(|cwd| self.cwd.join(cwd)).find(|cwd| cwd.is_dir());
        Occupancy {
            agent,
            process,
            cwd: moved.map_or(self.cwd.clone().into(), |cwd| stores::real(&cwd)),
            home,
            session,
            fresh: !launch.resumes,
        }
    }

    /// The command line may hold a prompt, so this file is never exported, and goes with its pane.
    pub(super) fn save(&self, agent: AgentKind, path: &Utf8Path) {
        let prefixes = || GENERAL.iter().chain(agent.profile().map_or(&[][..], |agent| agent.settings()));
        let variables = self.environment.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let wanted = variables.filter(|(name, _)| prefixes().any(|prefix| name.starts_with(prefix)));
        let (secrets, environment): (BTreeMap<_, _>, _) = wanted.partition(|(name, value)| is_secret(name, value));
        let secrets = secrets.into_keys().collect();
        let file = LaunchFile { version: VERSION, agent, argv: &self.argv, cwd: &self.cwd, environment, secrets };
        // A full disk must not stop the agent.
        let _ = serde_json::to_vec(&file).map(|json| write_atomically(path, &json));
    }
}
