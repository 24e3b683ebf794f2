//! `paneward ledger` and `paneward history`.

use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::Result;
use paneward_engine::ledger::{Record, Resolved, Status};
use paneward_engine::{Engine, Event, Input, Time};
use paneward_live::ledger::{LedgerFile, history};
use paneward_live::{StateDir, client};
use paneward_replay::corpus::Recorder;
use paneward_replay::words::{count, describe_reason, harden, short, to_json};

use super::OK;
use crate::cli;
use crate::output::{self, BOLD, BUSY, GOOD, PLAIN, WARN};

pub fn ledger(options: &cli::Ledger) -> Result<u8> {
    let path = options.file.clone().unwrap_or_else(|| options.repo.join(".orchestrator/metrics/sessions.jsonl"));
    let mut recorder =
        options.record.as_ref().map(|directory| Recorder::create(directory, Engine::default())).transpose()?;
    let event = |input| Event { at: Time::default(), input };
    let file = LedgerFile::read(&path, options.keep_unidentified, &mut |entry| {
        Ok(recorder.iter_mut().try_for_each(|recorder| recorder.step(event(Input::LedgerLine(entry.into()))))?)
    })?;
    if let Some(mut recorder) = recorder {
        recorder.step(event(Input::LedgerEnded)).and_then(|()| recorder.finish())?;
    }
    if file.malformed > 0 {
        output::warn(&format!("skipped {} in {path}", count(file.malformed, "malformed line")));
    }

    let Resolved { survivors, refused } = file.ledger.resolve();
    let (is_terminal, json) = (io::stdout().is_terminal(), options.format.json);
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    if options.count {
        writeln!(out, "{}", survivors.len() as u64 + file.ledger.unidentified)?;
    } else {
        out.write_all(if json { b"{\"records\":[" } else { b"" })?;
        for (index, place) in survivors.iter().map(|(_, place)| place).chain(&file.unidentified).enumerate() {
            let record = file.record(place)?;
            out.write_all(if json && index > 0 { b"," } else { b"" })?;
            // JSON may hold DEL and the C1 controls as they are, which only a terminal obeys.
            out.write_all(&if is_terminal {
                harden(&String::from_utf8_lossy(&record).replace(['\t', '\r'], " ")).into_bytes()
            } else {
                record
            })?;
            out.write_all(if json { b"" } else { b"\n" })?;
        }
        if json {
            writeln!(out, "],\"refused\":{}}}", to_json(&refused))?;
        } else if io::stderr().is_terminal() {
            out.flush()?;
            refused.iter().for_each(|it| {
                output::warn(&format!("{} may not supersede {}: {}", it.by, it.target, describe_reason(it.reason)))
            });
        }
    }
    out.flush()?;
    Ok(OK)
}

pub fn history(state: &StateDir, json: bool) -> Result<u8> {
    let status = client::status(state)?;
    if !client::catch_up(state, None)? {
        output::warn("the latest changes are not on file; see `paneward status`");
    }
    let (mut records, skipped) = history::read(state)?;
    if skipped > 0 {
        output::warn(&format!("skipped {} in {}", count(skipped, "line"), history::path(state)));
    }
    for record in records.iter_mut().filter(|record| record.status == Status::Running) {
        let mut panes = status.panes.iter().filter(|pane| pane.running && pane.name == record.pane);
        if let Some(pane) = panes.find(|pane| pane.session.as_ref().is_some_and(|it| it.as_str() == record.session_id))
        {
            record.turns += pane.unfiled_turns;
            record.duration_ms += status.now - record.filing.0;
        }
    }
    records.sort_by_key(|record| std::cmp::Reverse(record.started_at));
    if json {
        let with_common_keys = |record: &Record| {
            let mut object = serde_json::json!(record);
            (object["session"], object["cwd"]) =
                ((!record.is_synthetic).then_some(&*record.session_id).into(), record.project.as_str().into());
            object.as_object_mut().map(|object| object.remove("filing"));
            object
        };
        output::json(&records.iter().map(with_common_keys).collect::<Vec<_>>())?;
    } else if records.is_empty() {
        output::note(format_args!("No conversation has run in a pane yet."));
    } else {
        let row = |record: &Record| {
            let (word, style) = match record.status {
                Status::Running => ("running", BUSY),
                Status::Abandoned => ("abandoned", WARN),
                Status::Completed | Status::Merged => ("completed", GOOD),
            };
            vec![
                (if record.is_synthetic { "unknown".into() } else { short(&record.session_id.as_str().into()) }, BOLD),
                (record.agent.to_string(), PLAIN),
                (word.into(), style),
                (output::ago(status.now - record.started_at), PLAIN),
                (output::span(record.duration_ms), PLAIN),
                (record.turns.to_string(), PLAIN),
                (record.restores.to_string(), PLAIN),
                (output::directory(&record.project), PLAIN),
            ]
        };
        let header = ["SESSION", "AGENT", "STATUS", "BEGAN", "RAN", "TURNS", "RESTORES", "PROJECT"];
        output::table(&mut output::stdout(), &header, records.iter().map(row).collect())?;
    }
    Ok(OK)
}
