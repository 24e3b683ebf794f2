//! One finding of `paneward doctor`.

use paneward_engine::agents::capabilities::{Capability, Support};
use serde::Serialize;

use crate::Error;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Ok,
    Note,
    Problem,
}

#[derive(Serialize)]
pub struct Check {
    pub subject: String,
    pub status: CheckStatus,
    pub found: String,
    pub fix: Option<String>,
    /// Only for a check of a program.
    #[serde(flatten)]
    pub versions: Option<Versions>,
    /// Only for a check of a built-in agent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub capabilities: Vec<CapabilityCheck>,
}

#[derive(Serialize)]
pub struct CapabilityCheck {
    pub name: Capability,
    #[serde(flatten)]
    pub support: Support,
}

#[derive(Serialize)]
pub struct Versions {
    /// `None` if the program is not on `PATH`, or does not say its version.
    pub installed: Option<String>,
    pub tested: Vec<&'static str>,
}

impl Check {
    pub(super) fn ok(subject: &str, found: impl Into<String>) -> Self {
        Self {
            subject: subject.into(),
            status: CheckStatus::Ok,
            found: found.into(),
            fix: None,
            versions: None,
            capabilities: Vec::new(),
        }
    }

    pub(super) fn note(subject: &str, found: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: CheckStatus::Note, fix: Some(fix.into()), ..Self::ok(subject, found) }
    }

    pub(super) fn problem(subject: &str, found: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: CheckStatus::Problem, fix: Some(fix.into()), ..Self::ok(subject, found) }
    }

    pub(super) fn with_versions(self, versions: Versions) -> Self {
        Self { versions: Some(versions), ..self }
    }

    pub(super) fn of_error(subject: &str, error: &Error) -> Self {
        Self::problem(subject, error.to_string(), error.hint())
    }
}
