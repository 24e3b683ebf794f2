//! Every decision that paneward makes. A rule is a function that takes the [`Step`](crate::state::Step), and usually a
//! pane and its run.
//!
//! The modules are in layers, and none calls one in a later group.

// Small services.
pub(crate) mod holders;
pub(crate) mod outbox;
pub(crate) mod readiness;
pub(crate) mod warnings;

// Rules that need nothing of how a pane is bound.
pub(crate) mod commands;
pub(crate) mod counting;
pub(crate) mod ledger;
pub(crate) mod links;
pub(crate) mod polling;
pub(crate) mod renaming;
pub(crate) mod restore;
pub(crate) mod sending;

// Which session a pane is in, and which turns it has.
pub(crate) mod tracking;

// What follows from a pane's session.
pub(crate) mod history;
pub(crate) mod pane_records;
pub(crate) mod parking;

// How panes and runs begin and end.
pub(crate) mod lifecycle;

// What the user is told.
pub(crate) mod alerts;
pub(crate) mod views;
