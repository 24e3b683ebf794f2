//! The agents' own stores: finding sessions in them, and reading a session from its start. Needs no daemon.
//!
//! An agent keeps its sessions in its *home*, either as `files` or as rows of a `database`.

pub(crate) mod database;
mod document;
mod environment;
pub(crate) mod files;
mod finder;
mod listing;
mod reading;
mod source;
mod turns;

pub(crate) use document::is_document;
pub use environment::own_home;
pub(crate) use environment::readable;
pub(crate) use files::real;
pub(crate) use finder::only_session_in;
pub use finder::{Scope, find, resolve};
pub(crate) use listing::{Listing, list_with_failures};
pub use listing::{Stored, resumable};
pub(crate) use reading::{
    CHUNK_BYTES, FirstTurn, MAX_HEADER_BYTES, RecordSink, open, read_first_turn, read_header, stream, stream_log,
    with_database,
};
pub use source::Source;
pub use turns::{Conversation, read_turns};
