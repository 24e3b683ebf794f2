//! The `replay` command, shared by `paneward replay` and the `replay` binary.

mod arguments;
mod options;
mod pipe;
mod replaying;
mod report;

pub use self::arguments::parse_arguments;
pub use self::options::Options;
pub use self::pipe::DiscardWhenClosed;
pub use self::replaying::run;
