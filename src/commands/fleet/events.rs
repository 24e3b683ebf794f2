//! `paneward events --fleet`.

use std::io::{self, Write};

use paneward_engine::Decision;
use paneward_fleet::reading::{self, News, Scope};
use paneward_fleet_engine::view::{Fleet, Notice};
use paneward_fleet_engine::wire::DecisionJson;
use paneward_fleet_engine::{Gap, GapReason, MachineName, Token};
use paneward_live::StateDir;
use paneward_replay::text::describe;
use paneward_support::text::{count, safe};
use serde::Serialize;
use serde_json::Value;

use crate::cli::Format;
use crate::commands::events::exit_when_stdout_closes;
use crate::error::Result;
use crate::exit::Exit;
use crate::output;
use crate::output::style::{BOLD, DIM, WARN};

/// Past this many, skipped messages are told of only as their number doubles.
const SKIPS_TOLD_SINGLY: u64 = 8;

#[derive(Serialize)]
struct GapJson<'a> {
    kind: &'static str,
    machine: &'a MachineName,
    #[serde(flatten)]
    gap: &'a Gap,
}

pub fn events(state: &StateDir, follows: bool, format: Format) -> Result<Exit> {
    if follows {
        exit_when_stdout_closes()?;
    }
    let mut fleet = Fleet::default();
    let mut printer = Printer { format, skipped: 0 };
    let mut outage = Outage::default();
    reading::read(state, Scope::PanesAndDecisions, follows, &mut |news| {
        outage.note(&news);
        let News::Event(event) = news else { return Ok(()) };
        fleet.step(&event).into_iter().try_for_each(|notice| printer.print(notice))
    })?;

    if printer.skipped > SKIPS_TOLD_SINGLY {
        output::warn(&format!("{} were skipped in all", count(printer.skipped, "message")));
    }
    for (machine, held) in fleet.held() {
        let decisions = count(held as u64, "decision");
        output::warn(&format!("left out {decisions} of {machine}, which has yet to send an earlier one"));
    }
    Ok(Exit::Ok)
}

/// Tells a follower's user once that the server is away, and once that it is back.
#[derive(Default)]
pub(super) struct Outage {
    is_under_way: bool,
}

impl Outage {
    pub(super) fn note(&mut self, news: &News) {
        match news {
            News::Interrupted(error) if !self.is_under_way => {
                self.is_under_way = true;
                output::warn(&format!("{error}; trying again"));
            }
            News::Complete if self.is_under_way => {
                self.is_under_way = false;
                output::note("The server is back, and all that it has is read.");
            }
            _ => {}
        }
    }
}

struct Printer {
    format: Format,
    skipped: u64,
}

impl Printer {
    fn print(&mut self, notice: Notice) -> io::Result<()> {
        match notice {
            Notice::Decision { machine, epoch, decision } if self.format.json => print_json(&machine, &epoch, decision),
            Notice::Decision { machine, decision, .. } => print_text(&machine, decision),
            Notice::Gap { machine, gap } if self.format.json => {
                output::json(&GapJson { kind: "gap", machine: &machine, gap: &gap })
            }
            Notice::Gap { machine, gap } => {
                writeln!(output::stdout(), "{machine:<12}  {WARN}Gap:{WARN:#} {}", describe_gap(&gap))
            }
            Notice::Skipped { machine, reason } => {
                self.skipped += 1;
                if self.skipped <= SKIPS_TOLD_SINGLY {
                    let source = machine.map(|machine| format!(" under the name {machine}")).unwrap_or_default();
                    output::warn(&format!("skipped a message{source} that {}", reason.words()));
                } else if self.skipped.is_power_of_two() {
                    output::warn(&format!("{} messages have been skipped so far", self.skipped));
                }
                Ok(())
            }
        }
    }
}

/// A decision cannot name another machine than the one whose subject it came on.
fn print_json(machine: &MachineName, epoch: &Token, mut decision: DecisionJson) -> io::Result<()> {
    decision.insert("machine".into(), machine.as_str().into());
    decision.insert("epoch".into(), epoch.as_str().into());
    output::json(&decision)
}

/// Times are shown in full, since the age of one from another machine's clock is unknown.
fn print_text(machine: &MachineName, decision: DecisionJson) -> io::Result<()> {
    let text = |key| safe(decision.get(key).and_then(Value::as_str).unwrap_or_default()).into_owned();
    let (at, pane, kind) = (text("at"), text("pane"), text("kind"));
    let number = decision.get("n").and_then(Value::as_u64).unwrap_or_default();
    // A later paneward may have more kinds.
    let what = serde_json::from_value(decision.into()).map_or(kind, |decision: Decision| describe(&decision.kind));
    writeln!(output::stdout(), "{machine:<12}  {DIM}{number:>4}  {at}{DIM:#}  {BOLD}{pane:<10}{BOLD:#}  {what}")
}

fn describe_gap(gap: &Gap) -> String {
    let missing = match gap.last {
        Some(last) if last == gap.first => format!("decision {last} is missing"),
        Some(last) => format!("decisions {} to {last} are missing", gap.first),
        None => format!("any decisions from {} on are missing", gap.first),
    };
    let reason = match gap.reason {
        GapReason::NotOnServer => "the server does not have them",
        GapReason::NotInJournal => "the machine could no longer send them",
        GapReason::NewEpoch => "the machine has lost its numbering, and starts again",
    };
    format!("{missing}: {reason}")
}
