//! `paneward top`: every pane, live. It is redrawn when the daemon says so, and as ages tick on.

mod captions;
mod drawing;
mod keys;

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use captions::Captions;
use keys::Action;
use paneward_engine::{PaneName, PaneView, Time};
use paneward_live::config::Config;
use paneward_live::restore::{Risk, forecast};
use paneward_live::subscription::PaneSubscription;
use paneward_live::{Error, StateDir, client};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event};
use ratatui::widgets::TableState;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::exit_code::OK;

/// A burst of changes is drawn once.
const MIN_FRAME: Duration = Duration::from_millis(50);

#[derive(PartialEq)]
enum Mode {
    Browsing,
    Filtering,
    /// Asking whether to close this pane.
    Closing(PaneName),
    /// Showing a command's output, from this line on.
    Reading(String, u16),
}

struct Top {
    /// The most pressing first.
    panes: Vec<PaneView>,
    /// The daemon's time, and when that was.
    clock: (Time, Instant),
    captions: Captions,
    state: StateDir,
    /// For each running pane that would not be `OK` after a restart.
    risks: BTreeMap<PaneName, Risk>,
    /// By name, so that it stays on its pane when the order changes.
    selected: Option<PaneName>,
    table: TableState,
    filter: String,
    mode: Mode,
    has_colour: bool,
    /// Commands that are running, and what they have printed once they end.
    running: usize,
    outputs: (Sender<String>, Receiver<String>),
}

impl Top {
    fn now(&self) -> Time {
        self.clock.0 + i64::try_from(self.clock.1.elapsed().as_millis()).unwrap_or(0)
    }

    fn shown(&self) -> Vec<&PaneView> {
        let filter = self.filter.to_lowercase();
        let admits = |pane: &&PaneView| {
            let (title, branch) = self.captions.of(pane);
            [pane.name.as_str(), pane.agent.name(), pane.state.name(), pane.cwd.as_str(), title, branch]
                .iter()
                .any(|it| it.to_lowercase().contains(&filter))
        };
        self.panes.iter().filter(admits).collect()
    }

    fn position(&self) -> usize {
        self.shown().iter().position(|pane| Some(&pane.name) == self.selected.as_ref()).unwrap_or(0)
    }

    fn refresh(&mut self, subscription: &mut PaneSubscription) -> Result<()> {
        let mut status = subscription.peek(&[])?;
        status.panes.sort_by_key(PaneView::urgency);
        let needs_user = |panes: &[PaneView]| panes.iter().filter(|pane| matches!(pane.urgency(), 0 | 3)).count();
        if needs_user(&status.panes) > needs_user(&self.panes)
            && !self.panes.is_empty()
            && Config::load().is_ok_and(|it| it.alerts.bell)
        {
            io::stdout().write_all(b"\x07")?;
        }
        (self.panes, self.clock) = (status.panes, (status.now, Instant::now()));
        self.captions.ask(&self.panes);
        self.risks =
            self.panes.iter().filter_map(|pane| Some((pane.name.clone(), forecast(&self.state, pane)?))).collect();
        Ok(())
    }

    /// Runs one of paneward's own commands, and shows what it prints.
    fn start(&mut self, verb: &'static str, pane: PaneName) {
        let sender = self.outputs.0.clone();
        self.running += 1;
        std::thread::spawn(move || {
            let output = own_command(verb, &pane).stdin(Stdio::null()).output();
            let _ = sender.send(output.map_or_else(
                |error| error.to_string(),
                |it| String::from_utf8_lossy(&[it.stdout, it.stderr].concat()).into_owned(),
            ));
        });
    }

    fn serve(&mut self, terminal: &mut DefaultTerminal, subscription: &mut PaneSubscription) -> Result<()> {
        self.refresh(subscription)?;
        loop {
            // In any other mode a report would change what the user's next key means.
            while self.mode == Mode::Browsing
                && let Ok(output) = self.outputs.1.try_recv()
            {
                self.running -= 1;
                if !output.is_empty() {
                    self.mode = Mode::Reading(output, 0);
                }
            }
            let is_loading = self.captions.collect() | (self.running > 0 && self.mode == Mode::Browsing);
            terminal.draw(|frame| drawing::draw(self, frame))?;

            let is_young = |pane: &PaneView| pane.spells.last().is_some_and(|(since, _)| self.now() - *since < 120_000);
            let tick = if is_loading {
                MIN_FRAME
            } else {
                Duration::from_secs(if self.panes.iter().any(is_young) { 1 } else { 20 })
            };
            let stdin = io::stdin();
            let mut fds =
                [PollFd::new(&stdin, PollFlags::IN), PollFd::from_borrowed_fd(subscription.as_fd(), PollFlags::IN)];
            // A resize interrupts it.
            let _ = poll(&mut fds, Timespec::try_from(tick).ok().as_ref());
            if fds[0].revents().contains(PollFlags::HUP) {
                return Ok(());
            }
            if !fds[1].revents().is_empty() {
                std::thread::sleep(MIN_FRAME);
                subscription.wait(Duration::ZERO)?;
                self.refresh(subscription)?;
            }
            while event::poll(Duration::ZERO)? {
                let Event::Key(key) = event::read()? else { continue };
                match keys::press(self, key) {
                    Some(Action::Quit) => return Ok(()),
                    Some(Action::Run(verb, pane)) => self.start(verb, pane),
                    Some(Action::Attach(pane)) => {
                        ratatui::try_restore()?;
                        terminal.show_cursor()?;
                        own_command("attach", &pane).status()?;
                        *terminal = ratatui::try_init()?;
                    }
                    None => {}
                }
            }
        }
    }
}

fn own_command(verb: &str, pane: &PaneName) -> Command {
    let mut command = Command::new(paneward_live::own_program().unwrap_or("paneward".into()));
    command.args([verb, pane.as_str()]);
    command
}

pub fn run(state: &StateDir) -> Result<u8> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        bail!(Error::usage("top needs a terminal", "`paneward status` prints the same once"));
    }
    let now = client::status(state)?.now;
    let mut subscription = PaneSubscription::new(state)?;
    let mut top = Top {
        panes: Vec::new(),
        clock: (now, Instant::now()),
        captions: Captions::new(),
        state: state.clone(),
        risks: BTreeMap::new(),
        selected: None,
        table: TableState::default(),
        filter: String::new(),
        mode: Mode::Browsing,
        has_colour: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        running: 0,
        outputs: channel(),
    };
    let served = top.serve(&mut ratatui::try_init()?, &mut subscription);
    ratatui::restore();
    served.map(|()| OK)
}
