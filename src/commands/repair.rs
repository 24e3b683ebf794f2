//! `paneward repair`, `rewind` and `undo`.

use std::io::{self, Write};

use camino::Utf8PathBuf;
use paneward_engine::PaneView;
use paneward_engine::formats::transcript::Diagnosis;
use paneward_live::transcripts::{Operation, Transcript, TranscriptEditor, Undone};
use paneward_live::{StateDir, client, copies};
use paneward_support::text::{count, safe};
use serde::Serialize;

use super::diagnosis::{DiagnosisJson, LastColumn, describe_messages, write_findings};
use super::stored::{argument, name};
use crate::cli::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::output;
use crate::output::style::BAD;

#[derive(Serialize)]
struct UnchangedJson {
    status: &'static str,
}

/// The keys that a repair and a rewind share.
#[derive(Serialize)]
struct OperationJson<'a> {
    status: &'static str,
    original_diagnosis: DiagnosisJson<'a>,
    verification: DiagnosisJson<'a>,
    backup_path: Option<&'a Utf8PathBuf>,
    backups: &'a [Utf8PathBuf],
}

#[derive(Serialize)]
struct RepairJson<'a> {
    #[serde(flatten)]
    operation: OperationJson<'a>,
    counts: RepairCountsJson,
}

#[derive(Serialize)]
struct RepairCountsJson {
    original_entries: usize,
    repaired_entries: usize,
}

#[derive(Serialize)]
struct RewindJson<'a> {
    #[serde(flatten)]
    operation: OperationJson<'a>,
    original_entries: usize,
    rewound_entries: usize,
    kept_turns: usize,
    dropped_turns: usize,
}

#[derive(Serialize)]
struct UndoJson<'a> {
    status: &'static str,
    action: &'a str,
    restored: &'a [Utf8PathBuf],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    removed: &'a [Utf8PathBuf],
    backup_path: Option<&'a Utf8PathBuf>,
    backups: &'a [Utf8PathBuf],
}

/// A change to one stored session, as the user has asked for it.
pub struct Edit<'a> {
    pub state: &'a StateDir,
    pub transcript: &'a Transcript,
    pub dry_run: bool,
    pub format: Format,
}

impl Edit<'_> {
    pub fn repair(&self) -> Result<Exit> {
        let panes = client::known_panes(self.state);
        let operation = self.editor(&panes).repair(self.transcript)?;
        let Some(after) = &operation.after else { return self.print_unchanged("no-repair-needed", "is healthy") };

        if self.format.json {
            let status = if self.dry_run { "would-repair" } else { "repaired" };
            output::sorted_json(&RepairJson {
                operation: self.operation_json(&operation, after, status),
                counts: RepairCountsJson {
                    original_entries: operation.before.entries,
                    repaired_entries: after.entries,
                },
            })?;
        } else if after.is_healthy() {
            self.print_repair(&operation)?;
            self.print_result(&operation, after)?;
        } else {
            self.print_failure(after, "Stop here, and report this; do not edit the transcript.")?;
        }
        Ok(Exit::ok_if(after.is_healthy()))
    }

    pub fn rewind(&self, to: Option<usize>) -> Result<Exit> {
        let panes = client::known_panes(self.state);
        let operation = self.editor(&panes).rewind(self.transcript, to)?;
        if !operation.backups.is_empty() {
            warn_of_stale_copy(copies::sync_if_copied(self.state, self.transcript));
        }
        let Operation { after: Some(after), turns: Some((kept, dropped)), .. } = &operation else {
            let reason = if to.is_some() { "ends with that turn" } else { "is healthy, and no --to was given" };
            return self.print_unchanged("no-rewind-needed", reason);
        };

        if self.format.json {
            let status = if self.dry_run { "would-rewind" } else { "rewound" };
            output::sorted_json(&RewindJson {
                operation: self.operation_json(&operation, after, status),
                original_entries: operation.before.entries,
                rewound_entries: after.entries,
                kept_turns: *kept,
                dropped_turns: *dropped,
            })?;
        } else if after.is_healthy() {
            let verb = if self.dry_run { "Would rewind" } else { "Rewound" };
            let kept = count(*kept as u64, "turn");
            writeln!(output::stdout(), "{verb} {}, keeping {kept} and dropping {dropped}.", name(self.transcript))?;
            self.print_result(&operation, after)?;
        } else {
            self.print_failure(after, &format!("Run `paneward repair {}` first.", argument(self.transcript)))?;
        }
        Ok(Exit::ok_if(after.is_healthy()))
    }

    pub fn undo(&self) -> Result<Exit> {
        let panes = client::known_panes(self.state);
        let undone = self.editor(&panes).undo(self.transcript)?;
        if !self.dry_run {
            warn_of_stale_copy(if undone.is_recovery() {
                copies::set_aside(self.state, self.transcript)
            } else {
                copies::follow_undo(self.state, self.transcript, undone.change)
            });
        }
        let change = if undone.is_recovery() { "recovery".to_owned() } else { undone.action.clone() };
        let Undone { action, restored, removed, .. } = undone;
        let (paths, backups): (Vec<_>, Vec<_>) = restored.into_iter().unzip();

        if self.format.json {
            output::sorted_json(&UndoJson {
                status: if self.dry_run { "would-undo" } else { "undone" },
                action: &action,
                restored: &paths,
                removed: &removed,
                backup_path: backups.first(),
                backups: &backups,
            })?;
            return Ok(Exit::Ok);
        }
        let mut out = output::stdout();
        let verb = if self.dry_run { "Would undo" } else { "Undid" };
        writeln!(out, "{verb} the {} of {}.", safe(&change), name(self.transcript))?;
        for backup in &backups {
            writeln!(out, "From: {}", safe(backup.as_str()))?;
        }
        for path in &removed {
            writeln!(out, "Moved to a backup: {}", safe(path.as_str()))?;
        }
        Ok(Exit::Ok)
    }

    /// A dry run is not refused while an agent may write to the session, so it warns that the real change would be.
    fn editor<'a>(&'a self, panes: &'a [PaneView]) -> TranscriptEditor<'a> {
        let editor = TranscriptEditor { state: self.state, panes, is_dry_run: self.dry_run };
        if self.dry_run
            && let Err(refusal) = editor.refuse_writers(self.transcript)
        {
            output::warn(&format!("a change would be refused: {refusal}"));
        }
        editor
    }

    fn operation_json<'a>(
        &'a self,
        operation: &'a Operation,
        after: &'a Diagnosis,
        status_if_healthy: &'static str,
    ) -> OperationJson<'a> {
        OperationJson {
            status: if after.is_healthy() { status_if_healthy } else { "failed" },
            original_diagnosis: DiagnosisJson::new(self.transcript, &operation.before),
            verification: DiagnosisJson::new(self.transcript, after),
            backup_path: operation.backups.first(),
            backups: &operation.backups,
        }
    }

    /// `reason` completes a sentence whose subject is the session.
    fn print_unchanged(&self, json_status: &'static str, reason: &str) -> Result<Exit> {
        if self.format.json {
            output::json(&UnchangedJson { status: json_status })?;
        } else {
            writeln!(output::stdout(), "{} {reason}; nothing was changed.", name(self.transcript))?;
        }
        Ok(Exit::Ok)
    }

    fn print_repair(&self, operation: &Operation) -> io::Result<()> {
        let mut out = output::stdout();
        let verb = if self.dry_run { "Would repair" } else { "Repaired" };
        writeln!(out, "{verb} {}.", name(self.transcript))?;
        let faults: Vec<_> = operation.before.faults().collect();
        write_findings(&mut out, &faults, LastColumn::Remedy)?;
        if let Some(copy) = &operation.copied_from {
            writeln!(out, "The history comes from the agent's own copy, which holds more: {}", safe(copy.as_str()))?;
        }
        Ok(())
    }

    fn print_result(&self, operation: &Operation, after: &Diagnosis) -> io::Result<()> {
        let mut out = output::stdout();
        writeln!(out, "Before: {}.", describe_messages(&operation.before))?;
        writeln!(out, "After:  {}.", describe_messages(after))?;
        for backup in &operation.backups {
            writeln!(out, "Backup: {}", safe(backup.as_str()))?;
        }
        if !operation.backups.is_empty() {
            writeln!(out, "`paneward undo {}` takes it back.", argument(self.transcript))?;
        }
        Ok(())
    }

    fn print_failure(&self, after: &Diagnosis, advice: &str) -> io::Result<()> {
        let mut out = output::stdout();
        writeln!(out, "{BAD}Failed:{BAD:#} {} would still be broken, so it is left as it is.", name(self.transcript))?;
        let faults: Vec<_> = after.faults().collect();
        write_findings(&mut out, &faults, LastColumn::Effect)?;
        writeln!(out, "{advice}")
    }
}

/// The change itself is made, so this is no failure of the command.
fn warn_of_stale_copy(result: std::result::Result<(), paneward_live::Error>) {
    if let Err(error) = result {
        output::warn(&format!("paneward's copy has not followed the change: {error}"));
    }
}
