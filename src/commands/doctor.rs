//! `paneward doctor`.

use std::io::{self, Write};

use paneward_live::StateDir;
use paneward_live::doctor::{self, Check, CheckStatus};
use paneward_support::text::safe;
use serde::Serialize;

use crate::cli::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::output;
use crate::output::style::{BAD, DIM, GOOD, WARN};

#[derive(Serialize)]
struct DoctorJson<'a> {
    ok: bool,
    checks: &'a [Check],
}

pub fn run(state: &StateDir, format: Format) -> Result<Exit> {
    let checks = doctor::check_all(state);
    let ok = checks.iter().all(|check| check.status != CheckStatus::Problem);
    if format.json {
        output::sorted_json(&DoctorJson { ok, checks: &checks })?;
    } else {
        let mut out = output::stdout();
        for check in &checks {
            write_check(&mut out, check)?;
        }
    }
    Ok(Exit::ok_if(ok))
}

fn write_check(out: &mut impl Write, check: &Check) -> io::Result<()> {
    let grade = match check.status {
        CheckStatus::Ok => format!("{GOOD}ok     {GOOD:#}"),
        CheckStatus::Note => format!("{WARN}note   {WARN:#}"),
        CheckStatus::Problem => format!("{BAD}problem{BAD:#}"),
    };
    writeln!(out, "{grade}  {:<10} {}", safe(&check.subject), safe(&check.found))?;
    if check.versions.as_ref().is_some_and(|versions| versions.installed.is_some()) {
        for capability in &check.capabilities {
            if let Some(why) = capability.support.why() {
                writeln!(
                    out,
                    "{:20}{DIM}{}: {}; {why}{DIM:#}",
                    "",
                    capability.name.title(),
                    capability.support.word()
                )?;
            }
        }
    }
    if let Some(fix) = &check.fix {
        // The fix is indented to the column of what was found.
        writeln!(out, "{:20}{DIM}Fix:{DIM:#} {}", "", safe(fix))?;
    }
    Ok(())
}
