//! Runs the real engine in simulated worlds on virtual time, and checks its decisions against what really happened.
//!
//! A seed gives a [`Plan`]: some users, what they do, and what goes wrong. A *world* carries the plan out. It keeps the
//! truth about every agent and session, and shows the engine only what a real daemon would have seen.
//!
//! | Part | Modules |
//! |---|---|
//! | The plan | `plan`, `generate`, `faults`; `stories` for those that a person writes |
//! | Running it | `run`, `scenario`, `world`, `schedule` |
//! | Users and agents | `truth`, `users`, `models`, `agents`, `turns`, `transcripts`, `outages`, `lost_work` |
//! | paneward around the engine | `hosts`, `terminals`, `daemon`, `reader`, `journal`, `pane_records`, `survey` |
//! | Copies | `copier`, `copies`; `kept_turns` checks their promise |
//! | Checks | `safety`, `verdicts`, `liveness`; `evidence` and `excuses` say what no engine could know |
//! | Single features | `restoring`, `sending`, `links`, `ledger` |
//! | Results | `tally`, `report`, `command` |
//!
//! Terms used throughout:
//!
//! - A *user* has one terminal, and runs one agent at a time in it. A *stranger* is a user outside paneward.
//! - A *run* is one agent process, from its launch to its end.
//! - A *line* is text that a user has submitted to an agent. It usually starts a turn.
//! - A *host* is the process that reports on a pane: a holder, or the watcher of an adopted tmux pane.
//! - The engine is *fooled* when it is wrong and no evidence could have told it so. That is counted, and is no failure.
//!
//! A seed must always give the same world. Adding, removing or reordering a random draw or a scheduled task changes
//! every world, and with it the fingerprint that the tests pin.

mod agents;
pub mod command;
mod copier;
mod copies;
mod daemon;
mod evidence;
mod excuses;
mod faults;
mod generate;
mod hosts;
mod journal;
mod kept_turns;
mod ledger;
mod links;
mod liveness;
mod lost_work;
mod models;
mod outages;
mod pane_records;
mod plan;
mod reader;
mod report;
mod restoring;
mod run;
mod safety;
mod scenario;
mod schedule;
mod sending;
mod stories;
mod survey;
mod tally;
mod terminals;
mod transcripts;
mod truth;
mod turns;
mod users;
mod verdicts;
mod world;

pub use excuses::Excuse;
pub use plan::Plan;
pub use tally::Tally;
