//! `paneward status --fleet`.

use std::io::{self, BufWriter, Write};

use paneward_engine::{Outcome, Time};
use paneward_fleet::reading;
use paneward_fleet_engine::MachineName;
use paneward_fleet_engine::view::MachineView;
use paneward_fleet_engine::wire::{PaneSummary, Unreadable};
use paneward_live::StateDir;
use paneward_support::text::{count, safe};
use serde::Serialize;

use crate::cli::Format;
use crate::error::Result;
use crate::exit::Exit;
use crate::output::style::{BAD, BOLD, BUSY, DIM, GOOD, WARN};
use crate::output::{self, Cell, Table};
use crate::urgency::Urgency;

const SHORT_SESSION_CHARS: usize = 8;

#[derive(Serialize)]
struct FleetJson<'a> {
    machines: Vec<MachineJson<'a>>,
    panes: Vec<PaneJson<'a>>,
}

#[derive(Serialize)]
struct MachineJson<'a> {
    name: &'a MachineName,
    online: bool,
    last_seen: Option<Time>,
    control: bool,
    unreadable: Option<Unreadable>,
    omitted_panes: u64,
}

#[derive(Serialize)]
struct PaneJson<'a> {
    machine: &'a MachineName,
    /// If not, the other keys have what was last known.
    online: bool,
    name: &'a str,
    agent: &'a str,
    project: &'a str,
    /// `unknown` while the machine is offline.
    state: &'a str,
    last_known_state: &'a str,
    running: Option<bool>,
    parked: bool,
    session: Option<&'a str>,
    evidence: Option<&'a str>,
    unread: bool,
    turns: u64,
    signal_lost: Option<&'a str>,
    has_conflict: bool,
    last_outcome: Option<Outcome>,
    background: Option<bool>,
}

impl<'a> FleetJson<'a> {
    fn new(machines: &[MachineView<'a>]) -> Self {
        let mut json = Self { machines: Vec::new(), panes: Vec::new() };
        for machine in machines {
            json.machines.push(MachineJson {
                name: machine.name,
                online: machine.online,
                last_seen: machine.last_seen,
                control: machine.control,
                unreadable: machine.unreadable,
                omitted_panes: machine.omitted,
            });
            json.panes.extend(machine.panes.iter().map(|pane| PaneJson::new(machine, pane)));
        }
        json
    }
}

impl<'a> PaneJson<'a> {
    fn new(machine: &MachineView<'a>, pane: &'a PaneSummary) -> Self {
        Self {
            machine: machine.name,
            online: machine.online,
            name: &pane.name,
            agent: &pane.agent,
            project: &pane.project,
            state: if machine.online { pane.state.name() } else { "unknown" },
            last_known_state: pane.state.name(),
            running: machine.online.then_some(pane.running),
            parked: pane.parked,
            session: pane.session.as_deref(),
            evidence: pane.evidence.as_deref(),
            unread: pane.unread,
            turns: pane.turns,
            signal_lost: pane.signal_lost.as_deref(),
            has_conflict: pane.has_conflict,
            last_outcome: pane.last_outcome,
            background: pane.background,
        }
    }
}

pub fn status(state: &StateDir, format: Format) -> Result<Exit> {
    let fleet = reading::machines(state)?;
    let machines = fleet.machines();
    if format.json {
        output::json(&FleetJson::new(&machines))?;
    } else {
        write_machines(&machines)?;
    }
    Ok(Exit::Ok)
}

pub(super) fn write_machines(machines: &[MachineView]) -> io::Result<()> {
    let mut out = BufWriter::new(output::stdout());
    let mut table = Table::new(["MACHINE", "NAME", "AGENT", "STATE", "TURNS", "SESSION", "PROJECT"]);
    for machine in machines {
        if machine.panes.is_empty() {
            let state = if machine.online { "no panes" } else { "offline" };
            table.push([machine.name.as_str(), "-", "-", state, "-", "-", "-"].map(Cell::plain));
        }
        for pane in machine.panes {
            table.push([
                Cell::plain(machine.name),
                Cell::styled(&pane.name, BOLD),
                Cell::plain(&pane.agent),
                state_cell(machine, pane),
                Cell::plain(pane.turns),
                Cell::or_dash(pane.session.as_deref().map(short_session)),
                Cell::plain(&pane.project),
            ]);
        }
    }
    let panes: usize = machines.iter().map(|machine| machine.panes.len()).sum();
    table.write(&mut out)?;
    let online = machines.iter().filter(|machine| machine.online).count();
    writeln!(out, "{} on {}, {online} online.", count(panes as u64, "pane"), count(machines.len() as u64, "machine"))?;
    for warning in machines.iter().flat_map(warnings) {
        writeln!(out, "{WARN}Warning:{WARN:#} {}", safe(&warning))?;
    }
    out.flush()
}

fn short_session(session: &str) -> String {
    match paneward_engine::SessionId::parse(session) {
        Some(session) => paneward_replay::text::short(&session),
        None => session.chars().take(SHORT_SESSION_CHARS).collect(),
    }
}

fn state_cell(machine: &MachineView, pane: &PaneSummary) -> Cell {
    let urgency = Urgency::of_summary(pane);
    if !machine.online {
        return Cell::styled(format!("unknown, was {}", urgency.word()), DIM);
    }
    let style = match urgency {
        Urgency::Blocked | Urgency::InTrouble => WARN,
        Urgency::Down | Urgency::Failed => BAD,
        Urgency::Busy | Urgency::Background => BUSY,
        Urgency::Unread | Urgency::Idle => GOOD,
        Urgency::Parked => DIM,
    };
    Cell::styled(urgency.word(), style)
}

/// Completes a sentence whose subject is the machine. `None` if it is online.
pub fn describe_offline(machine: &MachineView) -> Option<String> {
    Some(match (machine.unreadable, machine.silent_for) {
        _ if machine.online => return None,
        (Some(reason), _) => format!("counts as offline, because its summary {}", reason.words()),
        (None, Some(silence)) if silence > 0 => format!("is offline, and was last seen {}", output::ago(silence)),
        (None, _) => "counts as offline, because the server's clock has gone back since it was seen".into(),
    })
}

fn warnings(machine: &MachineView) -> Vec<String> {
    let name = machine.name;
    let mut warnings: Vec<String> =
        describe_offline(machine).map(|text| format!("{name} {text}")).into_iter().collect();
    if machine.omitted > 0 {
        warnings.push(format!("{name} has {} more than a message holds", count(machine.omitted, "pane")));
    }
    for pane in machine.panes.iter().filter(|_| machine.online) {
        if let Some(reason) = &pane.signal_lost {
            warnings.push(format!("{} on {name} has lost its signal: {reason}", pane.name));
        }
        if pane.has_conflict {
            warnings.push(format!("{} on {name} has a write conflict with another pane there", pane.name));
        }
    }
    warnings
}
