//! A ledger is a JSONL file with a line whenever a session starts, dies or is finished.
//!
//! `resolve` reads any ledger into one record for each session. `record` is the line of paneward's own ledger.

mod entry;
mod record;
mod resolve;
mod supersedes;

pub use entry::{Entry, Reading};
pub use record::Record;
pub use resolve::{Ledger, MAX_REPLAYED_ENTRIES, Refused, Resolved};

pub use crate::model::ledger::{Fields, Reason, SessionSpan, Status};
