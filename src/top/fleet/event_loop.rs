//! The loop that redraws the screen on news of the fleet, when a key is pressed, and as machines fall silent.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use paneward_fleet::membership::Membership;
use paneward_fleet::reading::{self, News, Scope};
use paneward_fleet_engine::view::Input;
use paneward_live::StateDir;
use paneward_live::config::Config;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::execute;
use ratatui::widgets::TableState;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::drawing;
use super::jobs::Jobs;
use super::keys::{self, Task};
use super::model::{Model, Target};
use crate::cli::Sharing;
use crate::commands::fleet::attach_command;
use crate::error::{Error, Result};
use crate::exit::Exit;

const LOOK_FOR_NEWS_EVERY: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
/// A machine goes offline without any news.
const DRAW_AT_LEAST_EVERY: Duration = Duration::from_secs(1);
const MAX_QUEUED_NEWS: usize = 4096;

type Reader = JoinHandle<std::result::Result<(), paneward_live::Error>>;

pub fn run(state: &StateDir) -> Result<Exit> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Error::usage("top needs a terminal", "`paneward status --fleet` prints the same once"));
    }
    Membership::load(state)?;
    let (sender, news) = mpsc::sync_channel(MAX_QUEUED_NEWS);
    let own_state = state.clone();
    let read = move || {
        let mut pass_on = |news| sender.send(news).map_err(|_| io::ErrorKind::BrokenPipe.into());
        reading::read(&own_state, Scope::Panes, true, &mut pass_on)
    };
    let reader = std::thread::Builder::new().spawn(read).map_err(paneward_live::Error::io("start a thread"))?;

    let mut event_loop = EventLoop {
        state,
        model: Model::default(),
        jobs: Jobs::default(),
        terminal: take_terminal()?,
        awaiting_user: None,
    };
    let result = event_loop.run(&news, reader);
    let EventLoop { jobs, terminal, .. } = event_loop;
    // Dropping the terminal shows the cursor again. One that has closed cannot be given back.
    drop(terminal);
    let _ = give_terminal_back();
    let exit = jobs.finish_changes();
    result.map(|()| exit)
}

fn take_terminal() -> io::Result<DefaultTerminal> {
    let terminal = ratatui::try_init()?;
    execute!(io::stdout(), EnableBracketedPaste)?;
    Ok(terminal)
}

fn give_terminal_back() -> io::Result<()> {
    let modes = execute!(io::stdout(), DisableBracketedPaste);
    ratatui::try_restore().and(modes)
}

/// Waits a moment for a key, and returns whether the terminal is still open.
fn wait_for_terminal() -> bool {
    let stdin = io::stdin();
    let mut sources = [PollFd::new(&stdin, PollFlags::IN)];
    // A resize interrupts the poll with an error.
    let _ = poll(&mut sources, Some(&LOOK_FOR_NEWS_EVERY));
    !sources[0].revents().contains(PollFlags::HUP)
}

struct EventLoop<'a> {
    state: &'a StateDir,
    model: Model,
    jobs: Jobs,
    terminal: DefaultTerminal,
    /// In the latest frame. `None` until the fleet has been read.
    awaiting_user: Option<usize>,
}

impl EventLoop<'_> {
    fn run(&mut self, news: &Receiver<News>, reader: Reader) -> Result<()> {
        let mut table = TableState::default();
        // `None` once something has changed since.
        let mut drawn_at: Option<Instant> = None;
        loop {
            for _ in 0..MAX_QUEUED_NEWS {
                match news.try_recv() {
                    Ok(news) => self.model.take(news),
                    Err(TryRecvError::Empty) => break,
                    Err(TryRecvError::Disconnected) => return Ok(reader.join().expect("the reader does not panic")?),
                }
                drawn_at = None;
            }
            if self.jobs.collect(&mut self.model) || drawn_at.is_none_or(|time| time.elapsed() >= DRAW_AT_LEAST_EVERY) {
                self.model.fleet.step(&reading::event(Input::Tick));
                self.terminal
                    .draw(|frame| drawing::draw(&mut self.model, &mut table, self.jobs.is_working(), frame))?;
                drawn_at = Some(Instant::now());
                self.ring_if_needed()?;
            }

            if !wait_for_terminal() {
                return Ok(());
            }
            while event::poll(Duration::ZERO)? {
                drawn_at = None;
                match self.read_key()? {
                    Some(Task::Quit) => return Ok(()),
                    Some(Task::Attach(target)) => self.attach(&target)?,
                    Some(Task::Ask(target, action)) => self.jobs.start(self.state, target, action)?,
                    None => {}
                }
            }
        }
    }

    fn ring_if_needed(&mut self) -> io::Result<()> {
        let before = self.awaiting_user;
        self.awaiting_user = self.model.has_listed.then(|| self.model.count_awaiting_user());
        let has_news = before.is_some() && self.awaiting_user > before;
        // A settings file that cannot be read rings no bell. `status` and `doctor` report it.
        if has_news && Config::load().is_ok_and(|config| config.alerts.rings(has_news)) {
            io::stdout().write_all(b"\x07")?;
            io::stdout().flush()?;
        }
        Ok(())
    }

    fn read_key(&mut self) -> io::Result<Option<Task>> {
        match event::read()? {
            Event::Key(key) => return Ok(keys::press(&mut self.model, key)),
            Event::Paste(text) => keys::paste(&mut self.model, &text),
            _ => {}
        }
        Ok(None)
    }

    /// Hands the terminal over until the attachment ends.
    fn attach(&mut self, Target { machine, pane }: &Target) -> Result<()> {
        let sharing = Sharing { read_only: false, exclusive: false };
        let mut command = attach_command(self.state, machine, Some(pane), sharing)?;
        give_terminal_back()?;
        self.terminal.show_cursor()?;
        let status = command.status();
        self.terminal = take_terminal()?;
        self.model.notice = match status {
            Ok(status) if status.success() => None,
            Ok(status) => {
                Some(format!("The attachment ended with {status}. `paneward attach --on {machine}` says why."))
            }
            Err(error) => Some(format!("Cannot start ssh: {error}")),
        };
        Ok(())
    }
}
