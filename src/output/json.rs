//! Printing one line of JSON.

use std::io::{self, Write};

use paneward_support::text::to_json;
use serde::Serialize;

use super::streams::plain_stdout;

/// Keys come in the order of the struct's fields.
pub fn json(value: &impl Serialize) -> io::Result<()> {
    writeln!(plain_stdout(), "{}", to_json(value))
}

/// Keys come in alphabetical order, at every depth. A command keeps to one of the two orders, as a script may compare
/// its output as text.
pub fn sorted_json(value: &impl Serialize) -> io::Result<()> {
    // The objects in a `Value` are sorted maps.
    json(&serde_json::to_value(value)?)
}
