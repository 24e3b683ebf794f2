//! The loop that redraws the screen when the daemon reports a change, when a key is pressed, and as ages grow.

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::os::fd::AsFd;
use std::process::Command;
use std::time::Duration;

use paneward_engine::{Millis, PaneName, PaneView};
use paneward_live::config::Config;
use paneward_live::subscription::PaneSubscription;
use paneward_live::{StateDir, client, tmux};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture, Event,
};
use ratatui::crossterm::execute;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::drawing::{self, Drawn};
use super::keys::{self, Action};
use super::model::Model;
use super::waker::{self, WakeUps};
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::urgency::Urgency;

/// A burst of changes within this time is drawn once.
const MIN_FRAME: Duration = Duration::from_millis(50);
/// An age below this is shown in seconds, and so changes every second.
const SHOWN_IN_SECONDS: Millis = 120_000;
/// How often the screen is redrawn while every age is shown in minutes or more.
const SLOW_TICK: Duration = Duration::from_secs(20);

pub fn run(state: &StateDir) -> Result<Exit> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Error::usage("top needs a terminal", "`paneward status` prints the same once"));
    }
    let (waker, wake_ups) = waker::pair().map_err(paneward_live::Error::io("make a socket"))?;
    let model = Model::new(state, client::status(state)?.now, waker);
    let subscription = PaneSubscription::new(state)?;
    let mut event_loop =
        EventLoop { state, subscription, model, wake_ups, drawn: Drawn::default(), terminal: take_terminal()? };
    let result = event_loop.run();

    let EventLoop { mut model, terminal, .. } = event_loop;
    // Dropping the terminal shows the cursor again.
    drop(terminal);
    // A terminal that has closed cannot be given back.
    let _ = give_terminal_back();
    let exit = model.jobs.finish_changes();
    result?;
    Ok(exit)
}

fn take_terminal() -> io::Result<DefaultTerminal> {
    let terminal = ratatui::try_init()?;
    execute!(io::stdout(), EnableMouseCapture, EnableBracketedPaste)?;
    Ok(terminal)
}

fn give_terminal_back() -> io::Result<()> {
    let modes = execute!(io::stdout(), DisableMouseCapture, DisableBracketedPaste);
    ratatui::try_restore().and(modes)
}

/// Why a wait has ended.
enum Wake {
    TerminalClosed,
    PanesChanged,
    /// A key, a resize, news from a thread, or the time for a redraw.
    Other,
}

struct EventLoop<'a> {
    state: &'a StateDir,
    subscription: PaneSubscription<'a>,
    model: Model,
    wake_ups: WakeUps,
    drawn: Drawn,
    terminal: DefaultTerminal,
}

impl EventLoop<'_> {
    fn run(&mut self) -> Result<()> {
        self.refresh()?;
        loop {
            self.model.collect();
            self.model.jobs.reap_children();
            self.terminal.draw(|frame| drawing::draw(&self.model, &mut self.drawn, frame))?;
            match self.wait() {
                Wake::TerminalClosed => return Ok(()),
                Wake::PanesChanged => {
                    std::thread::sleep(MIN_FRAME);
                    // This discards the notifications that have come meanwhile.
                    self.subscription.wait(Duration::ZERO)?;
                    self.refresh()?;
                }
                Wake::Other => {}
            }
            if self.handle_keys()?.is_break() {
                return Ok(());
            }
        }
    }

    fn refresh(&mut self) -> Result<()> {
        let status = self.subscription.peek(&[])?;
        let earlier = &self.model.panes;
        let has_news = !earlier.is_empty() && count_awaiting_user(&status.panes) > count_awaiting_user(earlier);
        // A settings file that cannot be read rings no bell. `status` and `doctor` report it.
        if has_news && Config::load().is_ok_and(|config| config.alerts.rings(has_news)) {
            io::stdout().write_all(b"\x07")?;
        }
        self.model.update(self.state, status);
        Ok(())
    }

    fn wait(&self) -> Wake {
        let stdin = io::stdin();
        let mut sources = [
            PollFd::new(&stdin, PollFlags::IN),
            PollFd::from_borrowed_fd(self.subscription.as_fd(), PollFlags::IN),
            PollFd::new(&self.wake_ups, PollFlags::IN),
        ];
        let timeout = Timespec::try_from(self.time_to_next_frame()).expect("a few seconds fit in a timespec");
        // A resize interrupts the poll with an error, and calls for a redraw like any other wake-up.
        let _ = poll(&mut sources, Some(&timeout));

        self.wake_ups.clear();
        let [terminal, daemon, _threads] = &sources;
        if terminal.revents().contains(PollFlags::HUP) {
            Wake::TerminalClosed
        } else if !daemon.revents().is_empty() {
            Wake::PanesChanged
        } else {
            Wake::Other
        }
    }

    fn time_to_next_frame(&self) -> Duration {
        if self.model.is_loading() {
            return MIN_FRAME;
        }
        for pane in &self.model.panes {
            if self.model.time_in_state(pane).is_some_and(|age| age < SHOWN_IN_SECONDS) {
                return Duration::from_secs(1);
            }
        }
        SLOW_TICK
    }

    /// Handles the keys that have been pressed so far, and breaks if one of them quits.
    fn handle_keys(&mut self) -> Result<ControlFlow<()>> {
        while event::poll(Duration::ZERO)? {
            let action = match event::read()? {
                Event::Key(key) => keys::press(&mut self.model, &self.drawn, key),
                Event::Mouse(mouse) => keys::click(&mut self.model, &self.drawn, mouse),
                Event::Paste(text) => {
                    keys::paste(&mut self.model, &text);
                    None
                }
                _ => None,
            };
            match action {
                Some(Action::Quit) => return Ok(ControlFlow::Break(())),
                Some(Action::Run(job, pane)) => self.model.jobs.start(job, self.state, pane),
                Some(Action::Attach(pane)) => self.attach(&pane)?,
                None => {}
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Goes to the pane if this tmux server shows it, or else hands the terminal to `paneward attach` until that ends.
    ///
    /// An attachment needs a process of its own: its threads catch signals and read the terminal until that exits.
    fn attach(&mut self, pane: &PaneName) -> Result<()> {
        if let Some(view) = self.model.panes.iter().find(|view| view.name == *pane)
            && tmux::switch_to(self.state, view)?
        {
            return Ok(());
        }
        give_terminal_back()?;
        self.terminal.show_cursor()?;
        let program = paneward_live::own_program().unwrap_or("paneward".into());
        // However the attachment has ended, the list then shows the pane's state.
        Command::new(program).args(["attach", pane.as_str()]).status()?;
        self.terminal = take_terminal()?;
        Ok(())
    }
}

fn count_awaiting_user(panes: &[PaneView]) -> usize {
    panes.iter().filter(|pane| Urgency::of(pane).awaits_user()).count()
}
