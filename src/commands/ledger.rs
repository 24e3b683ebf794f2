//! `paneward ledger` and `paneward history`.

pub(super) mod completeness;

use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::Result;
use camino::Utf8Path;
use paneward_engine::ledger::{Entry, MAX_REPLAYED_ENTRIES, Record, Resolved, Status};
use paneward_engine::{Engine, Event, Input, Time};
use paneward_live::ledger::losses::Subject;
use paneward_live::ledger::{LedgerFile, history};
use paneward_live::{Error, StateDir, client};
use paneward_replay::corpus::Recorder;
use paneward_replay::text::{describe_reason, short};
use paneward_support::text::{count, harden, to_json};

use crate::cli;
use crate::exit_code::{FINDING, OK};
use crate::output::{self, BOLD, BUSY, GOOD, PLAIN, WARN};

/// Reads a ledger, and writes that reading as a corpus.
fn read_and_record(path: &Utf8Path, directory: &Utf8Path) -> Result<LedgerFile> {
    let mut recorder = Recorder::create(directory, Engine::default())?;
    let event = |input| Event { at: Time::default(), input };
    let mut records = 0;
    let mut record = |entry: &Entry| {
        records += 1;
        if records > MAX_REPLAYED_ENTRIES {
            let problem =
                format!("{path} has more than {MAX_REPLAYED_ENTRIES} records, which is the limit of a corpus");
            return Err(Error::failed(problem, "read it without --record, or record a part of it"));
        }
        Ok(recorder.step(event(Input::LedgerLine(entry.into())))?)
    };
    let file = LedgerFile::read(path, Some(&mut record))?;
    recorder.step(event(Input::LedgerEnded))?;
    recorder.finish()?;
    Ok(file)
}

pub fn ledger(options: &cli::Ledger) -> Result<u8> {
    let path = options.file.clone().unwrap_or_else(|| options.repo.join(".orchestrator/metrics/sessions.jsonl"));
    let file = match &options.record {
        Some(directory) => read_and_record(&path, directory)?,
        None => LedgerFile::read(&path, None)?,
    };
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
        let mut is_first = true;
        let mut print = |record: &[u8]| -> Result<()> {
            if !std::mem::take(&mut is_first) && json {
                out.write_all(b",")?;
            }
            if is_terminal {
                // JSON may hold DEL and the C1 controls as they are, which only a terminal obeys.
                out.write_all(harden(&String::from_utf8_lossy(record).replace(['\t', '\r'], " ")).as_bytes())?;
            } else {
                out.write_all(record)?;
            }
            Ok(out.write_all(if json { b"" } else { b"\n" })?)
        };
        for (_, place) in survivors {
            print(&file.record(place)?)?;
        }
        if options.keep_unidentified {
            file.visit_unidentified(print)?;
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
    let is_complete = completeness::catch_up(state, Subject::History)?;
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
    Ok(if is_complete && skipped == 0 { OK } else { FINDING })
}
