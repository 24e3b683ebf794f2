//! `paneward index`.

use std::io::Write;

use paneward_live::search::{self, IndexReport};
use paneward_support::text::{count, size};
use serde::Serialize;

use super::progress::Bar;
use crate::cli::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::output;

#[derive(Serialize)]
struct IndexJson {
    conversations: usize,
    added: usize,
    bytes: u64,
}

pub fn run(is_in_background: bool, format: Format) -> Result<Exit> {
    let bar = Bar::new();
    let on_busy = || {
        if !is_in_background {
            output::note("Waiting for the update that is under way.");
        }
        !is_in_background
    };
    let Some(IndexReport { added, conversations, bytes }) = search::update_index(on_busy, &bar)? else {
        return Ok(Exit::Ok);
    };
    if let Some(sentence) = bar.finish() {
        output::note(&sentence);
    }
    if format.json {
        output::json(&IndexJson { conversations, added, bytes })?;
    } else {
        let conversations = count(conversations as u64, "conversation");
        writeln!(output::stdout(), "The index has {conversations} in {}; {added} had to be read.", size(bytes))?;
    }
    Ok(Exit::Ok)
}
