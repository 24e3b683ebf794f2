//! Ledgers: JSONL files in which each line describes a session, and a later line replaces an earlier one.
//!
//! `file` reads any ledger, `history` keeps paneward's own, and `losses` records what could not be kept.

mod file;
pub mod history;
pub mod losses;

pub use file::{EntryVisitor, LedgerFile};
