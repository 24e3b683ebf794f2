//! One finding of `paneward doctor`.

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
}

impl Check {
    pub(super) fn ok(subject: &str, found: impl Into<String>) -> Self {
        Self { subject: subject.into(), status: CheckStatus::Ok, found: found.into(), fix: None }
    }

    pub(super) fn note(subject: &str, found: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { subject: subject.into(), status: CheckStatus::Note, found: found.into(), fix: Some(fix.into()) }
    }

    pub(super) fn problem(subject: &str, found: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { subject: subject.into(), status: CheckStatus::Problem, found: found.into(), fix: Some(fix.into()) }
    }

    pub(super) fn of_error(subject: &str, error: &Error) -> Self {
        Self::problem(subject, error.to_string(), error.hint())
    }
}
