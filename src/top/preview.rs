//! The selected pane's screen, and what it asks. A thread of its own reads them, since a pane may be slow to answer.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use paneward_engine::formats::screen::Screen;
use paneward_engine::{HolderId, PaneState, PaneView};
use paneward_live::dialogs::Ask;
use paneward_live::panes::{self, Styles};
use paneward_live::{StateDir, replies};

use super::waker::Waker;

/// Nothing announces output, so the screen is read this often while it changes, and less often once it has stopped.
const READ_EVERY: Duration = Duration::from_millis(200);
const READ_STILL_SCREEN_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq)]
pub struct Preview {
    holder: HolderId,
    /// The screen, or else why it cannot be read.
    pub rows: Vec<String>,
    pub ask: Option<Ask>,
    /// Why the latest turn failed.
    pub error: Option<String>,
}

/// Each thread overwrites its half, so nothing queues up.
#[derive(Default)]
struct Shared {
    wanted: Option<PaneView>,
    read: Option<Preview>,
}

pub struct Previews {
    shared: Arc<Mutex<Shared>>,
    nudges: SyncSender<()>,
    shown: Option<Preview>,
    /// When the ask in `shown` was first there.
    ask_shown_at: Instant,
}

impl Previews {
    pub fn start(state: &StateDir, waker: Waker) -> Self {
        let shared = Arc::new(Mutex::new(Shared::default()));
        let (nudges, incoming_nudges) = sync_channel(1);
        let (state, threads_share) = (state.clone(), shared.clone());
        std::thread::spawn(move || keep_reading(&state, &threads_share, &incoming_nudges, &waker));
        Self { shared, nudges, shown: None, ask_shown_at: Instant::now() }
    }

    /// Follows this pane from now on, and takes what has been read of it. Call this before each frame.
    pub fn follow(&mut self, pane: Option<&PaneView>) {
        let mut shared = lock(&self.shared);
        if shared.wanted.as_ref() != pane {
            shared.wanted = pane.cloned();
            // The thread has a nudge waiting already, or has panicked.
            let _ = self.nudges.try_send(());
        }
        let latest = shared.read.clone().filter(|preview| pane.is_some_and(|pane| pane.holder == preview.holder));
        if latest.as_ref().map(|preview| &preview.ask) != self.shown.as_ref().map(|preview| &preview.ask) {
            self.ask_shown_at = Instant::now();
        }
        self.shown = latest;
    }

    /// `None` unless it is this pane that the latest frame shows.
    pub fn of(&self, pane: &PaneView) -> Option<&Preview> {
        self.shown.as_ref().filter(|preview| preview.holder == pane.holder)
    }

    pub fn ask_shown_for(&self) -> Duration {
        self.ask_shown_at.elapsed()
    }
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn keep_reading(state: &StateDir, shared: &Mutex<Shared>, nudges: &Receiver<()>, waker: &Waker) {
    let mut pause = READ_STILL_SCREEN_EVERY;
    let mut error = None;
    let mut error_read_for = None;
    while nudges.recv_timeout(pause) != Err(RecvTimeoutError::Disconnected) {
        let wanted = lock(shared).wanted.clone();
        let preview = wanted.map(|pane| {
            if error_read_for != pane.last_end {
                error = replies::latest_error(state, &pane);
                error_read_for = pane.last_end;
            }
            read(state, &pane, error.clone().filter(|_| pane.state == PaneState::Idle))
        });
        let has_changed = std::mem::replace(&mut lock(shared).read, preview.clone()) != preview;
        if has_changed {
            waker.wake();
        }
        pause = if has_changed { READ_EVERY } else { (pause * 2).min(READ_STILL_SCREEN_EVERY) };
    }
}

fn read(state: &StateDir, pane: &PaneView, error: Option<String>) -> Preview {
    let (rows, ask) = match panes::read_screen(state, pane, 0, Styles::Keep) {
        Ok(drawn) => {
            let screen = Screen::parse(&drawn.text);
            let rows = screen.rows().into_iter().map(|row| row.replace('\t', " ")).collect();
            // Without an ask nothing can be answered, and the screen is still shown.
            (rows, Ask::on_screen(state, pane, &drawn).unwrap_or_default())
        }
        Err(problem) => (vec![problem.to_string(), problem.hint()], None),
    };
    Preview { holder: pane.holder.clone(), rows, ask, error }
}
