//! `paneward fleet record` and `fleet replay`.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::OpenOptionsExt;

use camino::Utf8Path;
use paneward_fleet::reading::{self, News, Scope};
use paneward_fleet_engine::recording::{Line, Replay, VERSION};
use paneward_fleet_engine::view::Fleet;
use paneward_live::StateDir;
use paneward_support::files::open_input;
use paneward_support::text::{count, json_problem, to_json};
use serde::Serialize;

use super::events::Outage;
use super::status::write_machines;
use crate::cli::Format;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::output;

/// A line may have the panes of every machine.
const MAX_LINE_BYTES: u64 = 1 << 30;

#[derive(Serialize)]
struct ReplayJson {
    ok: bool,
    events: u64,
    decisions: u64,
    gaps: u64,
    /// The first line that the replay does not agree with.
    differs_at_line: Option<u64>,
}

pub fn record(state: &StateDir, path: &Utf8Path, follows: bool) -> Result<Exit> {
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(path).map_err(|error| {
        Error::failed(format!("cannot create {path}: {error}"), "name a new file in a directory that exists")
    })?;
    // Each line is written whole, so a recording that is interrupted still replays.
    let mut write = |line: &Line| file.write_all((to_json(line) + "\n").as_bytes());
    let mut fleet = Fleet::default();
    let mut outage = Outage::default();
    write(&Line::FleetRecording(VERSION))?;
    reading::read(state, Scope::PanesAndDecisions, follows, &mut |news| {
        outage.note(&news);
        match news {
            News::Event(event) => write(&Line::Step { notices: fleet.step(&event), event }),
            News::Complete => write(&Line::machines(&fleet)),
            News::Interrupted(_) => Ok(()),
        }
    })?;
    Ok(Exit::Ok)
}

pub fn replay(path: &Utf8Path, format: Format) -> Result<Exit> {
    let mut replay = Replay::default();
    let differs_at_line = play(path, &mut replay)?;
    let Replay { fleet, events, decisions, gaps } = replay;
    if format.json {
        output::json(&ReplayJson { ok: differs_at_line.is_none(), events, decisions, gaps, differs_at_line })?;
    } else if let Some(line) = differs_at_line {
        writeln!(output::stdout(), "The replay differs from line {line} of the recording.")?;
    } else {
        write_machines(&fleet.machines())?;
        let [events, decisions, gaps] = [count(events, "event"), count(decisions, "decision"), count(gaps, "gap")];
        writeln!(output::stdout(), "{events} replay to the same {decisions} and {gaps}.")?;
    }
    Ok(Exit::ok_if(differs_at_line.is_none()))
}

/// Returns the number of the first line that differs.
fn play(path: &Utf8Path, replay: &mut Replay) -> Result<Option<u64>> {
    let unusable = |problem: String| Error::usage(problem, "name a file that `paneward fleet record` has written");
    let unreadable = |error| unusable(format!("cannot read {path}: {error}"));
    let mut reader = BufReader::new(open_input(path).map_err(unreadable)?);
    let mut has_header = false;
    for number in 1.. {
        let mut text = String::new();
        if reader.by_ref().take(MAX_LINE_BYTES).read_line(&mut text).map_err(unreadable)? == 0 {
            break;
        }
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.is_empty() {
            continue;
        }
        let line = serde_json::from_str(text);
        match line.map_err(|error| unusable(format!("line {number} of {path}: {}", json_problem(&error))))? {
            Line::FleetRecording(VERSION) => has_header = true,
            Line::FleetRecording(version) => {
                return Err(Error::usage(format!("{path} is a recording of version {version}"), "upgrade paneward"));
            }
            _ if !has_header => break,
            line if !replay.agrees_with(&line) => return Ok(Some(number)),
            _ => {}
        }
    }
    if has_header { Ok(None) } else { Err(unusable(format!("{path} is no recording of a fleet"))) }
}
