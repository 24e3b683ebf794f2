//! A client: a `paneward run` or `paneward attach` that shows the pane. This is what it shows, and what it has yet to take.

use std::time::{Duration, Instant};

use paneward_engine::input::keys::Keyboard;

use super::input::Decoder;
use super::output_queue::OutputQueue;
use crate::holder::screen::{InputModes, Screen};
use crate::pane_link::RESET_ALL_MODES;
use crate::pane_link::timer::earliest;
use crate::pane_link::wire::{AttachMode, FromHolder, Size};

/// With this much waiting for a client, it has no room for more of the program's output.
pub(super) const FULL_BYTES: usize = 128 * 1024;
/// A client that is this far behind a faster one, apart from its redraw, misses output.
pub(super) const MAX_LAG_BYTES: usize = 1 << 20;
/// So does a terminal that is full, and takes nothing for this long.
pub(super) const STALL_TIMEOUT: Duration = Duration::from_secs(2);
/// A client that gets pictures of the screen gets them no more often than this.
pub(super) const PICTURE_EVERY: Duration = Duration::from_millis(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::holder) struct ClientId(pub(super) u64);

#[derive(Clone, Copy)]
pub(in crate::holder) struct ClientOptions {
    pub size: Option<Size>,
    pub detach_key: Option<u8>,
    /// The client's output goes to a terminal, and not to a file or a pipe.
    pub to_terminal: bool,
    pub mode: AttachMode,
}

pub(super) enum View {
    /// The terminal is in its usual modes, and is about to be drawn on.
    Blank,
    /// The client gets all output as it is.
    Live,
    /// The terminal has another size than the pane, so it gets pictures of as much of the screen as fits.
    Cropped { modes: InputModes, drawn_at: Instant, is_stale: bool },
    /// The client has missed output, and is drawn on again once it has taken what is queued.
    Stalled,
    /// The user has pressed Ctrl-Z, so the terminal belongs to the client's shell.
    Suspended,
    /// The client is no longer attached, and is still being sent its last output.
    Leaving,
}

/// A message on which the client takes its terminal back, so it waits until that has taken all output.
struct WaitingMessage {
    message: FromHolder,
    /// If the terminal takes nothing for this long, the rest of the output is dropped.
    timeout: Option<Duration>,
}

pub(super) struct Client {
    pub id: ClientId,
    pub options: ClientOptions,
    pub view: View,
    pub decoder: Decoder,
    /// Greater for a client that has typed later.
    pub last_typed: Option<u64>,
    pub has_focus: bool,
    /// A terminal gets the scrollback only once, since it cannot be told to replace its own.
    has_scrollback: bool,
    queue: OutputQueue,
    /// How many bytes at the front of the queue are a drawing, or come before one.
    drawing_bytes: usize,
    /// When the client last took any bytes, or had none waiting.
    kept_up_at: Instant,
    waiting: Option<WaitingMessage>,
}

impl Client {
    pub(super) fn new(id: ClientId, options: ClientOptions, keyboard: Keyboard, now: Instant) -> Self {
        Self {
            id,
            options,
            view: View::Blank,
            decoder: Decoder::new(keyboard, options.detach_key, now),
            last_typed: None,
            has_focus: false,
            has_scrollback: false,
            queue: OutputQueue::default(),
            drawing_bytes: 0,
            kept_up_at: now,
            waiting: None,
        }
    }

    pub(super) fn is_attached(&self) -> bool {
        !matches!(self.view, View::Leaving)
    }

    pub(super) fn is_suspended(&self) -> bool {
        matches!(self.view, View::Suspended)
    }

    pub(super) fn is_showing(&self) -> bool {
        matches!(self.view, View::Live | View::Cropped { .. })
    }

    pub(super) fn is_read_only(&self) -> bool {
        self.options.mode == AttachMode::ReadOnly
    }

    pub(super) fn is_full(&self) -> bool {
        self.output().len() >= FULL_BYTES
    }

    /// Whether the program's queries reach a terminal here.
    pub(super) fn can_answer(&self) -> bool {
        self.options.to_terminal && matches!(self.view, View::Live)
    }

    /// The terminal's size, if that is not the pane's.
    fn other_size(&self, pane: Size) -> Option<Size> {
        let differs = |own: &Size| (own.rows, own.columns) != (pane.rows, pane.columns);
        self.options.size.filter(|own| self.options.to_terminal && differs(own))
    }

    pub(super) fn fits(&self, pane: Size) -> bool {
        self.other_size(pane).is_none()
    }

    pub(super) fn output(&self) -> &[u8] {
        self.queue.waiting()
    }

    fn show(&mut self, bytes: &[u8], now: Instant) {
        if self.output().is_empty() {
            self.kept_up_at = now;
        }
        self.queue.push(bytes);
    }

    pub(super) fn on_shown(&mut self, bytes: usize, now: Instant) {
        self.queue.take(bytes);
        self.drawing_bytes = self.drawing_bytes.saturating_sub(bytes);
        self.kept_up_at = now;
    }

    pub(super) fn on_output(&mut self, output: &[u8], now: Instant) {
        match &mut self.view {
            View::Live => self.show(output, now),
            View::Cropped { is_stale, .. } => *is_stale = true,
            _ => {}
        }
    }

    /// Shows something of the holder's own, which a file or a pipe does not get.
    pub(super) fn overlay(&mut self, bytes: &[u8], now: Instant) {
        if self.options.to_terminal && self.is_showing() {
            self.show(bytes, now);
        }
    }

    /// Brings the terminal up to date, in the way that suits its size.
    pub(super) fn draw(&mut self, screen: &mut Screen, pane: Size, now: Instant) {
        // Drawings must not pile up for a terminal that takes nothing.
        if self.is_full() && self.has_scrollback {
            self.view = View::Stalled;
            return;
        }
        let with_scrollback = !std::mem::replace(&mut self.has_scrollback, true);
        if let Some(size) = self.other_size(pane) {
            let modes = screen.input_modes();
            if !matches!(&self.view, View::Cropped { modes: shown, .. } if shown.set == modes.set) {
                self.clear_view(screen, now);
                self.show(modes.set.as_bytes(), now);
            }
            self.queue.push_large(screen.picture(size, with_scrollback).into_bytes());
            self.view = View::Cropped { modes, drawn_at: now, is_stale: false };
        } else {
            self.clear_view(screen, now);
            self.queue.push_large(screen.redraw(with_scrollback));
            self.view = View::Live;
        }
        self.drawing_bytes = self.output().len();
        self.kept_up_at = now;
    }

    /// Puts the terminal back in its usual modes.
    pub(super) fn clear_view(&mut self, screen: &mut Screen, now: Instant) {
        match std::mem::replace(&mut self.view, View::Blank) {
            _ if !self.options.to_terminal => {}
            View::Live => self.show(&screen.reset(), now),
            View::Cropped { modes, .. } => self.show(modes.reset.as_bytes(), now),
            // The output that the terminal missed may have changed any mode.
            View::Stalled => self.show(RESET_ALL_MODES.as_bytes(), now),
            View::Blank | View::Suspended | View::Leaving => {}
        }
    }

    pub(super) fn suspend(&mut self, screen: &mut Screen, now: Instant) {
        self.clear_view(screen, now);
        self.view = View::Suspended;
        self.send_after_output(FromHolder::Suspended, Some(STALL_TIMEOUT), now);
    }

    /// Calls off a suspension that the client has not been told of yet.
    pub(super) fn resume(&mut self) {
        self.waiting = None;
    }

    pub(super) fn leave(&mut self, screen: &mut Screen, reason: FromHolder, timeout: Option<Duration>, now: Instant) {
        self.clear_view(screen, now);
        self.view = View::Leaving;
        self.send_after_output(reason, timeout, now);
    }

    fn send_after_output(&mut self, message: FromHolder, timeout: Option<Duration>, now: Instant) {
        self.waiting = Some(WaitingMessage { message, timeout });
        self.kept_up_at = now;
    }

    /// The waiting message once its time has come, and whether output was dropped for it.
    pub(super) fn take_due_message(&mut self, now: Instant) -> Option<(FromHolder, bool)> {
        let is_given_up = !self.output().is_empty();
        if self.message_due_at()? > now {
            return None;
        }
        self.queue = OutputQueue::default();
        Some((self.waiting.take()?.message, is_given_up))
    }

    fn message_due_at(&self) -> Option<Instant> {
        let waiting = self.waiting.as_ref()?;
        if self.output().is_empty() { Some(self.kept_up_at) } else { Some(self.kept_up_at + waiting.timeout?) }
    }

    pub(super) fn stall_if_behind(&mut self, now: Instant) {
        let lags = self.is_showing() && self.output().len() > self.drawing_bytes + MAX_LAG_BYTES;
        if lags || self.stalls_at().is_some_and(|time| time <= now) {
            self.view = View::Stalled;
        }
    }

    /// A file or a pipe cannot be drawn on, so while it is the only client it never misses output.
    fn stalls_at(&self) -> Option<Instant> {
        (self.options.to_terminal && self.is_showing() && self.is_full()).then(|| self.kept_up_at + STALL_TIMEOUT)
    }

    pub(super) fn is_due_for_drawing(&self, now: Instant) -> bool {
        self.drawing_due_at().is_some_and(|time| time <= now)
    }

    fn drawing_due_at(&self) -> Option<Instant> {
        match self.view {
            _ if !self.output().is_empty() => None,
            View::Stalled => Some(self.kept_up_at),
            View::Cropped { drawn_at, is_stale: true, .. } => Some(drawn_at + PICTURE_EVERY),
            _ => None,
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        earliest([self.stalls_at(), self.drawing_due_at(), self.message_due_at()])
    }
}
