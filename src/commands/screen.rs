//! `paneward read` and `keys`.

use std::io::Write;

use paneward_engine::{Millis, PaneName};
use paneward_live::panes::{self, Styles};
use paneward_live::{StateDir, client};
use serde::Serialize;

use crate::cli::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::output;

#[derive(Serialize)]
struct ScreenJson<'a> {
    pane: &'a PaneName,
    text: &'a str,
    /// The screen comes from the disk.
    saved: bool,
}

pub fn read(state: &StateDir, name: &PaneName, lines: usize, ansi: bool, format: Format) -> Result<Exit> {
    let status = client::status(state)?;
    let pane = status.pane(name)?;
    let screen = panes::read_screen(state, pane, lines, if ansi { Styles::Keep } else { Styles::Drop })?;
    if format.json {
        output::json(&ScreenJson { pane: &pane.name, text: &screen.text, saved: screen.age.is_some() })?;
        return Ok(Exit::Ok);
    }
    // The user has asked for any styles, so they go to a pipe too.
    write!(output::plain_stdout(), "{}", screen.text)?;
    if let Some(age) = screen.age {
        let age = Millis::try_from(age.as_millis()).unwrap_or(Millis::MAX);
        output::note(&format!("[not running; this screen was saved {}]", output::ago(age)));
    }
    Ok(Exit::Ok)
}

pub fn keys(state: &StateDir, name: &PaneName, keys: &[String]) -> Result<Exit> {
    panes::press_keys(state, client::status(state)?.pane(name)?, keys)?;
    Ok(Exit::Ok)
}
