//! OpenClaw. It is not tracked in panes, and its logs are read only for the files that it writes.

mod writes;

use camino::Utf8PathBuf;

use super::agent::WriteOnlyAgent;
use super::environment::{Environment, configured_directory};

pub(super) struct OpenClaw;

impl WriteOnlyAgent for OpenClaw {
    fn home(&self, environment: Environment) -> Option<Utf8PathBuf> {
        configured_directory(environment, "OPENCLAW_STATE_DIR", ".openclaw")
    }
}
