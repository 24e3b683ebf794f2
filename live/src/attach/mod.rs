//! The user's end of a pane: joining this process's terminal to a holder.
//!
//! The terminal is lent to the holder where that is possible, and this process then only waits to be told why it is to
//! leave. Otherwise it also passes keys and output on.
//!
//! The client of a parked pane is the one to wake it, and then goes over to the pane's new holder.

mod detach_key;
mod forwarding;
mod terminal;

use std::io::{self, BufReader, IsTerminal, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use paneward_engine::{Exit, HolderId, PaneName, Refusal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::iterator::Signals;

pub use self::detach_key::detach_key;
use self::forwarding::{Outbox, forward_keys, forward_signals};
use self::terminal::RawMode;
use crate::client::StoppedProcess;
pub use crate::pane_link::wire::AttachMode;
use crate::pane_link::wire::{self, Frame, FromHolder, Size, ToHolder};
use crate::pane_link::{HOLDER_VARIABLE, RESET_ALL_MODES};
use crate::ssh_agent::SshAgentLink;
use crate::sys::{self, Interest, Readiness};
use crate::tmux::StatusOptions;
use crate::{Error, StateDir};

const BUFFER_BYTES: usize = 64 * 1024;
/// Nothing signals that another process was stopped, so a silent holder is looked at this often.
const LOOK_EVERY: Duration = Duration::from_secs(5);
const LOOK_WHILE_STOPPED_EVERY: Duration = Duration::from_millis(100);
const CLEAR_SCREEN: &[u8] = b"\x1b[H\x1b[2J";

/// Wakes a pane if it is parked, and returns the holder that runs it.
pub type Wake = fn(&StateDir, &PaneName) -> Result<HolderId, Error>;

/// Why the terminal is no longer attached.
pub enum AttachEnd {
    Exited(Exit),
    Detached,
    /// Another terminal has attached exclusively.
    TakenOver,
    /// The holder died, and took its program with it.
    HolderLost,
    /// The pane was closed while it was parked.
    Closed,
}

/// Shows the pane on this terminal, and returns when the terminal is given back.
pub fn attach(
    state: &StateDir,
    name: &PaneName,
    holder: &HolderId,
    mode: AttachMode,
    wake: Wake,
) -> Result<AttachEnd, Error> {
    if std::env::var(HOLDER_VARIABLE).is_ok_and(|own| own == holder.as_str()) {
        return Err(Error::usage("this is that pane", "attach from another terminal"));
    }
    let from_terminal = io::stdin().is_terminal();
    let to_terminal = io::stdout().is_terminal();
    let chosen_key = detach_key()?;
    // Piped input is data, in which no byte may detach.
    let detach_key = if from_terminal { chosen_key } else { None };
    let signals = Signals::new([SIGWINCH, SIGHUP, SIGINT, SIGQUIT, SIGTERM]).map_err(Error::io("catch signals"))?;

    let stream = connect(state, name, holder, mode)?;
    let outbox = Outbox::new(stream.try_clone().map_err(Error::io("reach the pane's holder"))?);
    let raw_mode = RawMode::enter();
    let original_modes = raw_mode.as_ref().map(RawMode::original_modes);

    let attachment = Attachment {
        state,
        name,
        mode,
        wake,
        next_holder: None,
        holder: holder.clone(),
        status_options: StatusOptions::of_own_pane(name),
        frames: BufReader::with_capacity(BUFFER_BYTES, stream),
        outbox: outbox.clone(),
        raw_mode,
        detach_key,
        from_terminal,
        to_terminal,
        is_forwarding_keys: false,
    };
    attachment.lend_terminal();
    spawn(move || forward_signals(signals, &outbox, original_modes.as_ref()))?;
    attachment.run()
}

fn connect(state: &StateDir, name: &PaneName, holder: &HolderId, mode: AttachMode) -> Result<UnixStream, Error> {
    let stream = sys::connect(&state.holder(holder).socket()).map_err(Error::io("reach the pane's holder"))?;
    if let Some(stopped) = StoppedProcess::of_peer(&stream) {
        return Err(Error::failed(format!("the holder of pane {name} is stopped"), stopped.hint()));
    }
    // Someone who only looks on lends the pane no keys.
    if mode != AttachMode::ReadOnly
        && let Some(link) = SshAgentLink::of_holder(state, holder)
    {
        link.point_to_own_agent();
    }
    Ok(stream)
}

struct Attachment<'a> {
    state: &'a StateDir,
    name: &'a PaneName,
    mode: AttachMode,
    wake: Wake,
    holder: HolderId,
    /// The holder to go over to, once the parked one has let the terminal go.
    next_holder: Option<HolderId>,
    /// `Some` if this terminal is a tmux pane.
    status_options: Option<StatusOptions>,
    frames: BufReader<UnixStream>,
    outbox: Outbox,
    /// `None` if standard input is not a terminal, and while the terminal has its own modes back.
    raw_mode: Option<RawMode>,
    detach_key: Option<u8>,
    from_terminal: bool,
    to_terminal: bool,
    is_forwarding_keys: bool,
}

impl Attachment<'_> {
    fn lend_terminal(&self) {
        let Self { detach_key, to_terminal, mode, .. } = *self;
        let mut request = Vec::new();
        wire::push_message(
            &mut request,
            &ToHolder::Attach { size: Size::of_terminal(), detach_key, to_terminal, mode },
        );
        // A holder that has gone is noticed at the first read.
        let _ = sys::send_with_descriptor(self.frames.get_ref(), &request, sys::reopen_terminal());
    }

    fn run(mut self) -> Result<AttachEnd, Error> {
        loop {
            self.wait_for_frame();
            match wire::receive(&mut self.frames) {
                Ok(Frame::Bytes(output)) => {
                    if terminal::write_output(&output).is_err() {
                        // Nobody reads the output any longer, and the pane lives on.
                        return Ok(AttachEnd::Detached);
                    }
                }
                Ok(Frame::Message(message)) => {
                    if let Some(end) = self.handle(message)? {
                        return Ok(end);
                    }
                }
                Ok(Frame::Unknown) => {}
                Err(_) => {
                    if self.to_terminal {
                        // A terminal that cannot be written has no modes to put back.
                        let _ = terminal::write_output(RESET_ALL_MODES.as_bytes());
                    }
                    return Ok(AttachEnd::HolderLost);
                }
            }
        }
    }

    /// Returns the end of the attachment, if the message is that.
    fn handle(&mut self, message: FromHolder) -> Result<Option<AttachEnd>, Error> {
        match message {
            FromHolder::Exited(exit) => return Ok(Some(AttachEnd::Exited(exit))),
            FromHolder::Detached { taken_over: true } => return Ok(Some(AttachEnd::TakenOver)),
            FromHolder::Detached { taken_over: false } => return Ok(Some(AttachEnd::Detached)),
            FromHolder::Suspended => self.suspend(),
            FromHolder::Show(state) => {
                if let Some(status_options) = &self.status_options {
                    status_options.show(state);
                }
            }
            FromHolder::SendKeys if self.is_forwarding_keys => {}
            FromHolder::SendKeys => {
                self.is_forwarding_keys = true;
                let outbox = self.outbox.clone();
                let from_terminal = self.from_terminal;
                spawn(move || forward_keys(&outbox, from_terminal))?;
            }
            FromHolder::Wake => self.wake_pane(),
            FromHolder::Left => match self.next_holder.take() {
                Some(holder) => self.go_over_to(&holder)?,
                None => return Ok(Some(AttachEnd::Closed)),
            },
            // No client is sent these.
            FromHolder::Report(_)
            | FromHolder::Linked
            | FromHolder::CanPark
            | FromHolder::CanShare
            | FromHolder::ParkedLaunch(_)
            | FromHolder::Read { .. }
            | FromHolder::Pressed(_) => {}
        }
        Ok(None)
    }

    /// The parked holder keeps the terminal meanwhile, and drops what is typed.
    fn wake_pane(&mut self) {
        // The pane may have been renamed since it was attached.
        let name = self.state.holder(&self.holder).pane_name().unwrap_or_else(|| self.name.clone());
        match (self.wake)(self.state, &name) {
            Ok(holder) => self.next_holder = Some(holder),
            Err(Error::Refused(Refusal::UnknownPane(_))) => self.next_holder = None,
            Err(error) => {
                let message = format!("{error}; {}. Press any key to try again.", error.hint());
                self.outbox.send(&ToHolder::NotWoken(message));
                return;
            }
        }
        self.outbox.send(&ToHolder::Leave);
    }

    fn go_over_to(&mut self, holder: &HolderId) -> Result<(), Error> {
        // Terminals that have attached since then go over too.
        if self.mode == AttachMode::Exclusive {
            self.mode = AttachMode::Shared;
        }
        let stream = connect(self.state, self.name, holder, self.mode)?;
        self.holder = holder.clone();
        let writing_half = stream.try_clone().map_err(Error::io("reach the pane's holder"))?;
        if self.to_terminal {
            // A terminal that cannot be written is noticed by the holder.
            let _ = terminal::write_output(CLEAR_SCREEN);
        }
        self.frames = BufReader::with_capacity(BUFFER_BYTES, stream);
        self.lend_terminal();
        self.outbox.redirect(writing_half);
        Ok(())
    }

    /// Stops this process as Ctrl-Z would, and resumes the pane when the user's shell continues it.
    fn suspend(&mut self) {
        self.raw_mode = None;
        // With no shell to suspend to, or on an error, this returns at once and the pane is resumed.
        let _ = signal_hook::low_level::raise(SIGTSTP);
        self.raw_mode = RawMode::enter();
        self.outbox.send_size();
        self.outbox.send(&ToHolder::Resume);
    }

    /// Returns once there is something to read. If the wait itself fails, the read that follows waits instead.
    fn wait_for_frame(&mut self) {
        if !self.frames.buffer().is_empty() {
            return;
        }
        while let Ok(Readiness::NotReady) =
            sys::wait_until_ready(self.frames.get_ref(), Interest::READ, Some(LOOK_EVERY))
        {
            if let Some(holder) = StoppedProcess::of_peer(self.frames.get_ref()) {
                self.wait_while_stopped(&holder);
            }
        }
    }

    fn wait_while_stopped(&mut self, holder: &StoppedProcess) {
        // Only the holder reads the detach key. With its own modes back, the terminal lets Ctrl-C leave.
        self.raw_mode = None;
        let hint = holder.hint();
        // The wait is the same whether or not the user can be told of it.
        let _ = writeln!(io::stderr(), "\n[waiting for the pane's holder, which is stopped; {hint}; Ctrl-C leaves]");
        while holder.is_still_stopped() {
            std::thread::sleep(LOOK_WHILE_STOPPED_EVERY);
        }
        self.raw_mode = RawMode::enter();
        self.outbox.send(&ToHolder::Resume);
    }
}

/// Starts a thread that runs until this process exits.
fn spawn(work: impl FnOnce() + Send + 'static) -> Result<(), Error> {
    std::thread::Builder::new().spawn(work).map_err(Error::io("start a thread"))?;
    Ok(())
}
