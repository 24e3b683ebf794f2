//! Printing: styled text and tables for people, and JSON for scripts.

mod console;
mod json;
mod pager;
mod streams;
pub mod style;
mod table;
mod values;

pub use console::Console;
pub use json::{json, sorted_json};
pub use pager::paged;
pub use streams::{error_message, fail_when_reader_leaves, note, plain_stdout, stdout, warn};
pub use table::{Cell, Table};
pub use values::{abridge, ago, amount, context, directory, shell_command, span, variable_names};
