//! Bringing panes back. Asking an agent for a session does not show that it came back, so a restore ends in a verdict.

pub(crate) mod planning;
pub(crate) mod proof;
pub(crate) mod rival_scope;
pub(crate) mod snapshots;
