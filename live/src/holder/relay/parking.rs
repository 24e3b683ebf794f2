//! Ending a pane's processes on the engine's order, and standing in for them until the pane is woken.
//!
//! A parked holder keeps the last screen, its clients, and the agent's environment, whose secrets are stored nowhere. It
//! does not wake the pane itself: it asks a client to, and a restore then starts a new holder.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::time::{Duration, Instant};

use paneward_engine::input::keys::Press;
use paneward_engine::parking::{ParkOrder, ParkRefusal};
use paneward_engine::{Exit, Process, Report, Time};
use rustix::process::{Pid, Signal, kill_process};

use super::Relay;
use crate::holder::multiplexer::ClientId;
use crate::pane_link::peer::Peer;
use crate::pane_link::timer::{Timer, earliest};
use crate::pane_link::wire::{FromHolder, ParkedLaunch};
use crate::sys::{RunningProcess, boot_time};

/// Once the pane's program has exited, its other processes are looked at this often until they have too.
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// A client goes over to the woken pane only after this long without a key, so that no half of a word follows it there.
const TYPING_PAUSE: Duration = Duration::from_millis(500);
/// How long a caller may take to read the parked launch.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);
const PARKED: &str = "Parked. Press any key to wake it.";
const WAKING: &str = "Waking. What you type until then is dropped.";

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// The pane's processes have been hung up. The exit is that of its program, once that has come.
    Ending(Option<Exit>),
    Parked(Exit),
    /// The pane has been closed, or has another holder. This one stays only for its clients.
    Forgotten(Exit),
}

/// How far a client is with waking the pane.
#[derive(Clone, Copy, PartialEq)]
enum Waking {
    /// It will be asked to, once the processes have ended.
    Wanted,
    Asked,
    /// It is done, and is let go at the next pause in the user's typing.
    Done,
}

pub(super) struct Parking {
    stage: Stage,
    /// The pane's processes that may still run.
    processes: Vec<Process>,
    environment: BTreeMap<OsString, OsString>,
    /// The clients that wake the pane, or follow it to its next holder.
    waking: BTreeMap<ClientId, Waking>,
    look_timer: Timer,
    typing_timer: Timer,
}

impl Parking {
    pub(super) fn deadline(&self) -> Option<Instant> {
        earliest([self.look_timer.deadline(), self.typing_timer.deadline()])
    }

    pub(super) fn has_program_exited(&self) -> bool {
        self.stage != Stage::Ending(None)
    }

    /// The exit of the pane's program, once the daemon has been told of it.
    pub(super) fn reported_exit(&self) -> Option<Exit> {
        match self.stage {
            Stage::Ending(_) => None,
            Stage::Parked(exit) | Stage::Forgotten(exit) => Some(exit),
        }
    }

    pub(super) fn kill_processes(&self) {
        for process in self.processes.iter().filter(|process| is_alive(**process)) {
            if let Some(pid) = Pid::from_raw(process.pid.cast_signed()) {
                // A process that has just gone needs no signal.
                let _ = kill_process(pid, Signal::KILL);
            }
        }
    }
}

fn is_alive(process: Process) -> bool {
    RunningProcess::find(process).is_some_and(|running| running.is_alive())
}

/// The processes that end with the pane. One with a session of its own, such as a server that panes share, is left alone.
fn processes_to_end(program: u32, agent: &RunningProcess) -> Vec<Process> {
    let Some(root) = RunningProcess::new(program) else { return Vec::new() };
    let sessions = [root.session, agent.session];
    root.tree().filter(|process| sessions.contains(&process.session)).map(|process| process.id).collect()
}

/// Ending the processes.
impl Relay {
    /// The check and the hang-up are one step of the thread that relays keys, so no key can come between them.
    pub(super) fn take_order_to_park(&mut self, order: &ParkOrder, expires: Time) {
        if self.parking.is_some() {
            return;
        }
        let agent = match self.check_order_to_park(order, expires) {
            Ok(agent) => agent,
            Err(refusal) => {
                self.reports.add(Report::NotParked(refusal));
                return;
            }
        };
        let mut environment: BTreeMap<_, _> = std::env::vars_os().collect();
        environment.extend(agent.environment().unwrap_or_default());
        self.parking = Some(Parking {
            stage: Stage::Ending(None),
            processes: processes_to_end(self.program.pid(), &agent),
            environment,
            waking: BTreeMap::new(),
            look_timer: Timer::default(),
            typing_timer: Timer::default(),
        });
        self.suspend_timer.stop();
        self.reports.add(Report::Parking);
        self.hang_up_program();
        self.multiplexer.set_notice(PARKED, Instant::now());
    }

    fn check_order_to_park(&mut self, order: &ParkOrder, expires: Time) -> Result<RunningProcess, ParkRefusal> {
        let now = boot_time();
        if now >= expires {
            return Err(ParkRefusal::TimedOut);
        }
        if self.reports.has_news_after(order.last_report) || self.program.has_input() || self.kill_timer.is_running() {
            return Err(ParkRefusal::Disturbed);
        }
        let agent = RunningProcess::find(order.agent).ok_or(ParkRefusal::NoAgent)?;
        if agent.is_stopped() || !self.agent_detector.has_agent_in_front(self.program.foreground()) {
            return Err(ParkRefusal::Suspended);
        }
        if self.last_key_at.is_some_and(|pressed_at| now - pressed_at < order.idle_for) {
            return Err(ParkRefusal::RecentlyUsed);
        }
        if self.may_have_draft() {
            return Err(ParkRefusal::Draft);
        }
        Ok(agent)
    }

    /// Stricter than the test before a sent prompt, since a draft that is missed here is lost.
    fn may_have_draft(&mut self) -> bool {
        let has_typed_text = self.has_typed_outside_dialog && self.keyboard.draft().is_some();
        // An agent puts the cursor before a prompt that it recalls from its history.
        let has_recalled_text = self.keyboard.has_navigated() && self.multiplexer.screen().has_text_after_cursor();
        has_typed_text || has_recalled_text || self.has_draft()
    }

    pub(super) fn on_program_exit_while_parking(&mut self) -> io::Result<()> {
        let exit = self.program.wait()?;
        if let Some(parking) = &mut self.parking {
            parking.stage = Stage::Ending(Some(exit));
            parking.look_timer.start(Duration::ZERO);
        }
        Ok(())
    }

    /// Call this at the end of each round of the loop.
    pub(super) fn advance_parking(&mut self) {
        self.report_end_if_all_have_exited();
        let Some(parking) = &mut self.parking else { return };
        parking.typing_timer.take_expiry();
        if self.reports.is_forgotten() {
            self.take_forgetting();
        }

        self.advance_waking();
    }

    fn advance_waking(&mut self) {
        let Some(parking) = &mut self.parking else { return };
        let now = Instant::now();
        let attached = self.multiplexer.attached();
        let was_waking = !parking.waking.is_empty();
        parking.waking.retain(|client, _| attached.contains(client));
        if was_waking && parking.waking.is_empty() {
            self.multiplexer.set_notice(PARKED, now);
        }

        let has_ended = parking.reported_exit().is_some();
        let mut asked = Vec::new();
        for (&client, waking) in &mut parking.waking {
            match waking {
                Waking::Wanted if has_ended => {
                    *waking = Waking::Asked;
                    asked.push(client);
                }
                Waking::Done if !parking.typing_timer.is_running() => {
                    self.multiplexer.release(client, FromHolder::Left, now);
                }
                _ => {}
            }
        }
        for client in asked {
            self.send_to_client(client, &FromHolder::Wake);
            self.multiplexer.set_notice(WAKING, now);
        }
        self.advance_clients();
    }

    /// The end is reported only once no process can write to the session any longer.
    fn report_end_if_all_have_exited(&mut self) {
        let Some(parking) = &mut self.parking else { return };
        let Stage::Ending(Some(exit)) = parking.stage else { return };
        if !parking.look_timer.take_expiry() {
            return;
        }
        parking.processes.retain(|process| is_alive(*process));
        if !parking.processes.is_empty() {
            parking.look_timer.start(LOOK_EVERY);
            return;
        }
        parking.stage = Stage::Parked(exit);
        self.kill_timer.stop();
        self.screen_saver.save_now(self.multiplexer.screen());
        self.agent_detector.wait_for_disk(&mut self.reports);
        self.reports.add(Report::Exited { exit: Some(exit), key_age: None, hung_up: true });
        self.reports.save_as_last();
    }

    /// The exit to end with, once a parked holder has no more reason to stay.
    pub(super) fn end_of_parking(&self) -> Option<Exit> {
        match self.parking.as_ref()?.stage {
            Stage::Parked(exit) | Stage::Forgotten(exit) if self.was_hung_up => Some(exit),
            Stage::Forgotten(exit) if self.multiplexer.attached().is_empty() => Some(exit),
            _ => None,
        }
    }
}

/// Standing in for the processes.
impl Relay {
    /// No byte is passed on. Mouse reports and changes of focus are no keys, and do not wake the pane.
    pub(super) fn take_keys_while_parked(&mut self, client: ClientId, bytes: &[u8]) {
        self.note_input();
        for &byte in bytes {
            if let Some(Press::Key(_) | Press::Suspend | Press::Other) = self.keyboard.push(byte)
                && let Some(parking) = &mut self.parking
            {
                parking.typing_timer.start(TYPING_PAUSE);
                self.want_waking(client);
            }
        }
    }

    pub(super) fn want_waking(&mut self, client: ClientId) {
        if let Some(parking) = &mut self.parking {
            parking.waking.entry(client).or_insert(Waking::Wanted);
        }
    }

    /// Each client is asked to wake the pane here too, and so finds out what has become of it.
    pub(super) fn take_forgetting(&mut self) {
        if let Some(parking) = &mut self.parking
            && let Stage::Parked(exit) = parking.stage
        {
            parking.stage = Stage::Forgotten(exit);
            parking.environment.clear();
            for client in self.multiplexer.attached() {
                self.want_waking(client);
            }
        }
    }

    pub(super) fn take_clients_wish_to_leave(&mut self, client: ClientId) {
        if let Some(parking) = &mut self.parking {
            parking.waking.insert(client, Waking::Done);
        }
    }

    /// The client stays, and its next key has it try again.
    pub(super) fn take_failure_to_wake(&mut self, client: ClientId, message: &str) {
        if let Some(parking) = &mut self.parking {
            parking.waking.remove(&client);
            self.multiplexer.set_notice(message, Instant::now());
        }
    }

    /// This may block, as there is no program to relay for.
    pub(super) fn describe_parked_launch(&self, mut caller: Peer, names: Vec<String>) {
        let Some(parking) = self.parking.as_ref().filter(|parking| matches!(parking.stage, Stage::Parked(_))) else {
            return;
        };
        let mut variables = BTreeMap::new();
        for name in names {
            if let Some(value) = parking.environment.get(&OsString::from(&name)) {
                variables.insert(name, value.clone());
            }
        }
        caller.send(&FromHolder::ParkedLaunch(ParkedLaunch { size: self.multiplexer.size(), variables }));
        if let Err(error) = caller.finish(ANSWER_TIMEOUT) {
            tracing::debug!(%error, "a restore has not taken a parked pane's variables");
        }
    }
}
