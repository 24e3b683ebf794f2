//! `paneward repair`, `rewind`, `undo` and `skill`.

use std::io::Write;

use anyhow::Result;
use paneward_live::transcripts::{Operation, Transcript, TranscriptEditor, Undone};
use paneward_live::{Error, StateDir, client};
use paneward_support::text::{count, safe};
use serde_json::{Value, json};

use super::diagnosis::{DiagnosisJson, argument, describe_messages, name, write_findings};
use crate::exit_code::{FINDING, OK};
use crate::output::{self, BAD};

fn operate<T>(
    state: &StateDir,
    transcript: &Transcript,
    is_dry_run: bool,
    work: impl FnOnce(&TranscriptEditor) -> Result<T, Error>,
) -> Result<T> {
    let editor = TranscriptEditor { state, panes: &client::known_panes(state), is_dry_run };
    if is_dry_run && let Err(refusal) = editor.refuse_writers(transcript) {
        output::warn(&format!("a change would be refused: {refusal}"));
    }
    Ok(work(&editor)?)
}

pub fn repair(state: &StateDir, transcript: &Transcript, dry_run: bool, json: bool) -> Result<u8> {
    let operation = operate(state, transcript, dry_run, |editor| editor.repair(transcript))?;
    let Operation { before, after: Some(after), .. } = &operation else {
        return untouched(transcript, "repair", "is healthy", json);
    };
    if json {
        let counts = json!({"original_entries": before.entries, "repaired_entries": after.entries});
        return print_json(
            transcript,
            &operation,
            if dry_run { "would-repair" } else { "repaired" },
            json!({"counts": counts}),
        );
    }
    let mut out = output::stdout();
    if after.is_healthy() {
        writeln!(out, "{} {}.", if dry_run { "Would repair" } else { "Repaired" }, name(transcript))?;
        write_findings(&mut out, before.faults().collect(), true)?;
        if let Some(copy) = &operation.copied_from {
            writeln!(out, "The history comes from the agent's own copy, which holds more: {}", safe(copy.as_str()))?;
        }
    }
    conclude(transcript, &operation, "Stop here, and report this; do not edit the transcript.")
}

pub fn rewind(state: &StateDir, transcript: &Transcript, to: Option<usize>, dry_run: bool, json: bool) -> Result<u8> {
    let operation = operate(state, transcript, dry_run, |editor| editor.rewind(transcript, to))?;
    let Operation { before, after: Some(after), turns: Some((kept, dropped)), .. } = &operation else {
        let why = if to.is_some() { "ends with that turn" } else { "is healthy, and no --to was given" };
        return untouched(transcript, "rewind", why, json);
    };
    if json {
        let counts = json!({"original_entries": before.entries, "rewound_entries": after.entries, "kept_turns": kept, "dropped_turns": dropped});
        return print_json(transcript, &operation, if dry_run { "would-rewind" } else { "rewound" }, counts);
    }
    if after.is_healthy() {
        let (verb, kept) = (if dry_run { "Would rewind" } else { "Rewound" }, count(*kept as u64, "turn"));
        writeln!(output::stdout(), "{verb} {}, keeping {kept} and dropping {dropped}.", name(transcript))?;
    }
    conclude(transcript, &operation, &format!("Run `paneward repair {}` first.", argument(transcript)))
}

fn untouched(transcript: &Transcript, action: &str, why: &str, json: bool) -> Result<u8> {
    if json {
        output::json(&json!({"status": format!("no-{action}-needed")}))?;
    } else {
        writeln!(output::stdout(), "{} {why}; nothing was changed.", name(transcript))?;
    }
    Ok(OK)
}

fn print_json(transcript: &Transcript, operation: &Operation, status: &str, mut object: Value) -> Result<u8> {
    let is_sound = operation.after.as_ref().is_some_and(|after| after.is_healthy());
    object["status"] = json!(if is_sound { status } else { "failed" });
    object["original_diagnosis"] = json!(DiagnosisJson::new(transcript, &operation.before));
    object["verification"] = json!(operation.after.as_ref().map(|after| DiagnosisJson::new(transcript, after)));
    object["backup_path"] = json!(operation.backups.first());
    object["backups"] = json!(operation.backups);
    output::json(&object)?;
    Ok(if is_sound { OK } else { FINDING })
}

fn conclude(transcript: &Transcript, operation: &Operation, on_failure: &str) -> Result<u8> {
    let mut out = output::stdout();
    let Some(after) = &operation.after else { return Ok(OK) };
    if !after.is_healthy() {
        writeln!(out, "{BAD}Failed:{BAD:#} {} would still be broken, so it is left as it is.", name(transcript))?;
        write_findings(&mut out, after.faults().collect(), false)?;
        writeln!(out, "{on_failure}")?;
        return Ok(FINDING);
    }
    writeln!(out, "Before: {}.\nAfter:  {}.", describe_messages(&operation.before), describe_messages(after))?;
    operation.backups.iter().try_for_each(|backup| writeln!(out, "Backup: {}", safe(backup.as_str())))?;
    if !operation.backups.is_empty() {
        writeln!(out, "`paneward undo {}` takes it back.", argument(transcript))?;
    }
    Ok(OK)
}

pub fn undo(state: &StateDir, transcript: &Transcript, dry_run: bool, json: bool) -> Result<u8> {
    let Undone { action, restored } = operate(state, transcript, dry_run, |editor| editor.undo(transcript))?;
    if json {
        let (paths, backups): (Vec<_>, Vec<_>) = restored.into_iter().unzip();
        let status = if dry_run { "would-undo" } else { "undone" };
        output::json(
            &json!({"status": status, "action": action, "restored": paths, "backup_path": backups.first(), "backups": backups}),
        )?;
        return Ok(OK);
    }
    let mut out = output::stdout();
    writeln!(out, "{} the {} of {}.", if dry_run { "Would undo" } else { "Undid" }, safe(&action), name(transcript))?;
    restored.iter().try_for_each(|(_, backup)| writeln!(out, "From: {}", safe(backup.as_str())))?;
    Ok(OK)
}

pub fn skill() -> Result<u8> {
    output::stdout().write_all(include_bytes!("skill.md"))?;
    Ok(OK)
}
