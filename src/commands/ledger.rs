//! `paneward ledger`.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use paneward_engine::ledger::{Refused, Resolved};
use paneward_live::ledger::LedgerFile;
use paneward_live::recording::read_and_record_ledger;
use paneward_replay::text::describe_reason;
use paneward_support::text::{count, harden, to_json};

use crate::cli::{self, Format};
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::output;

/// Where a project keeps its ledger.
const DEFAULT_LEDGER: &str = ".orchestrator/metrics/sessions.jsonl";
const BUFFER_BYTES: usize = 64 * 1024;

pub fn run(options: &cli::Ledger) -> Result<Exit> {
    let path = match &options.file {
        Some(file) => file.clone(),
        None => options.repo.join(DEFAULT_LEDGER),
    };
    let file = match &options.record {
        Some(directory) => read_and_record_ledger(&path, directory)?,
        None => LedgerFile::read(&path, None)?,
    };
    if file.malformed > 0 {
        output::warn(&format!("skipped {} in {path}", count(file.malformed, "malformed line")));
    }

    let Resolved { survivors, refused } = file.ledger.resolve();
    if options.count {
        writeln!(output::plain_stdout(), "{}", survivors.len() as u64 + file.ledger.unidentified)?;
        return Ok(Exit::Ok);
    }
    let mut printer = RecordPrinter::begin(options.format)?;
    for (_entry, position) in survivors {
        printer.print(&file.record(position)?)?;
    }
    if options.keep_unidentified {
        file.visit_unidentified(|record| printer.print(record).map_err(Error::Print))?;
    }
    printer.finish(&refused)?;
    Ok(Exit::Ok)
}

/// Prints records as the ledger has them, one a line or all in one JSON object. That object is written piece by piece,
/// because the records are copied unparsed and may not fit in memory.
struct RecordPrinter {
    out: BufWriter<StdoutLock<'static>>,
    format: Format,
    is_terminal: bool,
    has_printed: bool,
}

impl RecordPrinter {
    fn begin(format: Format) -> io::Result<Self> {
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock());
        if format.json {
            out.write_all(b"{\"records\":[")?;
        }
        Ok(Self { out, format, is_terminal: io::stdout().is_terminal(), has_printed: false })
    }

    fn print(&mut self, record: &[u8]) -> io::Result<()> {
        if self.format.json && self.has_printed {
            self.out.write_all(b",")?;
        }
        self.has_printed = true;
        if self.is_terminal {
            // JSON may hold DEL and the C1 controls unescaped, which only a terminal obeys.
            let text = String::from_utf8_lossy(record).replace(['\t', '\r'], " ");
            self.out.write_all(harden(&text).as_bytes())?;
        } else {
            self.out.write_all(record)?;
        }
        if !self.format.json {
            self.out.write_all(b"\n")?;
        }
        Ok(())
    }

    fn finish(mut self, refused: &[Refused]) -> io::Result<()> {
        if self.format.json {
            writeln!(self.out, "],\"refused\":{}}}", to_json(&refused))?;
        }
        self.out.flush()?;
        if !self.format.json && io::stderr().is_terminal() {
            for Refused { by, target, reason } in refused {
                output::warn(&format!("{by} may not supersede {target}: {}", describe_reason(*reason)));
            }
        }
        Ok(())
    }
}
