//! Finding, reading and counting every agent's conversations, those that exist only as copies too. Needs no daemon.
//!
//! | Module | Job |
//! |---|---|
//! | `progress`, `lines` | Reporting how far a search is, and what it left out; reading the lines of a log that may matter |
//! | `stamps`, `logs`, `catalog` | Telling that files have changed; the files of one conversation; all conversations |
//! | `metering` | The calls to a model that one conversation has logged |
//! | `index` | Which conversations cannot have a word, and what each has used, for those that have not changed |
//! | `filter`, `scanning`, `finding` | `find` |
//! | `usage`, `showing` | `usage` and `show` |
//!
//! A result never comes from the index alone: a conversation that may match is read, by the same code with the index
//! and without.

mod catalog;
mod filter;
mod finding;
mod index;
mod lines;
mod logs;
mod metering;
mod progress;
mod scanning;
mod showing;
mod stamps;
mod usage;

pub use filter::Filter;
pub use finding::{Found, Search, find};
pub use index::{IndexReport, Upkeep, forget, update_index};
pub use progress::Progress;
pub use showing::Readable;
pub use usage::{Grouping, usage};
