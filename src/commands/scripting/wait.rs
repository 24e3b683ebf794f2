//! `paneward wait`.

use std::io::Write;

use anyhow::Result;
use paneward_engine::{PaneName, PaneState, PaneView, Time};
use paneward_live::StateDir;
use paneward_live::subscription::PaneSubscription;
use paneward_replay::text::describe;
use paneward_support::text::safe;
use serde_json::json;

use super::timeout::Timeout;
use super::{DAEMON_HINT, Ending, Failure, ending, exit_code, stop_reason};
use crate::exit_code::OK;
use crate::{cli, output};

/// A pane, and the turn of it that is waited for.
struct Awaited {
    name: PaneName,
    seq: u64,
    /// When that turn began, once it has been seen in progress.
    began: Option<Time>,
}

impl Awaited {
    /// Whether the turn that was seen in progress is gone, and has not ended.
    fn is_abandoned(&mut self, pane: &PaneView) -> bool {
        if pane.turns.saturating_add(1) != self.seq || pane.stop().is_some() {
            return false;
        }
        self.began = self.began.or(pane.turn_since);
        self.began != pane.turn_since
    }
}

pub fn wait(state: &StateDir, options: &cli::Wait) -> Result<u8> {
    let json = options.format.json;
    let no_answer = || Failure::timed_out("waiting for the daemon", DAEMON_HINT);
    let timeout = Timeout::start(options.timeout, no_answer())?;
    let mut subscription = PaneSubscription::for_script(state)?;
    let mut status = subscription.status()?;
    let open_at = status.now;

    let mut pending: Vec<Awaited> = Vec::new();
    for name in &options.names {
        let name = PaneName::from(name.as_str());
        let turns = status.pane(&name)?.turns;
        let seq = options.after.unwrap_or(turns).saturating_add(1);
        if pending.iter().all(|awaited| awaited.name != name) {
            pending.push(Awaited { name, seq, began: None });
        }
    }

    let mut worst = OK;
    loop {
        for mut awaited in std::mem::take(&mut pending) {
            let pane = status.panes.iter().find(|pane| pane.name == awaited.name);
            // With --after any turn will do, so the one that follows an abandoned turn is as good.
            if options.after.is_none() && pane.is_some_and(|pane| awaited.is_abandoned(pane)) {
                timeout.disarm();
                return Ok(Failure::abandoned_turn(&awaited.name, json).report());
            }
            let name = &awaited.name;
            let seq = match pane {
                Some(pane) if options.after.is_none() && pane.turns < awaited.seq && is_at_rest(pane) => pane.turns,
                _ => awaited.seq,
            };
            if seq == 0 {
                timeout.disarm();
                print_no_turn(name, json)?;
            } else {
                let Some(ending) = ending(state, name, pane, seq, open_at)? else {
                    pending.push(awaited);
                    continue;
                };
                timeout.disarm();
                let decision = match ending {
                    Ending::Turn(decision) => decision,
                    Ending::Stopped(stop) => {
                        return Ok(Failure::stopped(name, stop, &stop_reason(stop, pane), json).report());
                    }
                };
                worst = worst.max(exit_code(&decision));
                if json {
                    output::json(&decision)?;
                } else {
                    writeln!(output::stdout(), "{}: {}", safe(name.as_str()), describe(&decision.what))?;
                }
            }
            if options.any {
                return Ok(worst);
            }
            timeout.begin_step(no_answer());
        }

        let names: Vec<PaneName> = pending.iter().map(|awaited| awaited.name.clone()).collect();
        if names.is_empty() {
            return Ok(worst);
        }
        if timeout.has_passed() {
            timeout.disarm();
            let listed = names.iter().map(PaneName::as_str).collect::<Vec<_>>().join(", ");
            let hint = "`paneward status` shows what they are doing";
            return Ok(Failure::timed_out(&format!("on {listed}"), hint).report());
        }
        subscription.wait(timeout.remaining())?;
        timeout.begin_step(no_answer());
        status = subscription.peek(&names)?;
    }
}

fn is_at_rest(pane: &PaneView) -> bool {
    pane.state == PaneState::Idle && pane.stop().is_none()
}

fn print_no_turn(name: &PaneName, json: bool) -> std::io::Result<()> {
    if json {
        output::json(&json!({"pane": name, "seq": 0, "outcome": null}))
    } else {
        writeln!(output::stdout(), "{}: idle, with no turn yet", safe(name.as_str()))
    }
}
