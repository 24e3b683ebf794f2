//! The threads that read the panes from the daemon, and the decisions from the journal and the daemon.

use std::time::{Duration, Instant};

use paneward_fleet_engine::wire::PaneSummary;
use paneward_live::fleet::{HangUp, NewDecisions, PaneWatch};
use paneward_live::{Error, StateDir};
use paneward_replay::journal::{DecisionLine, DecisionLines};
use paneward_support::text::to_json;
use tokio::sync::{mpsc, watch};

/// The daemon is asked this often even if nothing changes. A summary is sent only after an answer, so a machine whose
/// daemon hangs goes offline.
pub(super) const LOOK_EVERY: Duration = Duration::from_secs(2);
/// A burst of changes within this time is published once.
const LOOK_AT_MOST_EVERY: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(super) struct Panes {
    pub summaries: Vec<PaneSummary>,
    pub seen_at: Instant,
}

pub(super) fn watch_panes(state: &StateDir) -> Result<watch::Receiver<Option<Panes>>, Error> {
    let (sender, receiver) = watch::channel(None);
    let state = state.clone();
    let keep_watching = move || {
        loop {
            // The bridge ends with its daemon, so this one is starting or is stopped, and is asked again.
            let _ = watch_daemon(&state, &sender);
            std::thread::sleep(LOOK_AT_MOST_EVERY);
        }
    };
    std::thread::Builder::new().spawn(keep_watching).map_err(Error::io("start a thread"))?;
    Ok(receiver)
}

fn watch_daemon(state: &StateDir, sender: &watch::Sender<Option<Panes>>) -> Result<(), Error> {
    let mut daemon = PaneWatch::subscribe(state)?;
    loop {
        let summaries = daemon.panes()?.iter().map(PaneSummary::of).collect();
        sender.send_replace(Some(Panes { summaries, seen_at: Instant::now() }));
        if !daemon.wait(LOOK_EVERY - LOOK_AT_MOST_EVERY) {
            return Ok(());
        }
        std::thread::sleep(LOOK_AT_MOST_EVERY);
    }
}

/// The decisions after some `n`, in order and perhaps with repeats. Dropping this ends its thread.
pub(super) struct DecisionFeed {
    /// This closes if the daemon has dropped the feed as too slow.
    pub batches: mpsc::Receiver<Result<Vec<DecisionLine>, Error>>,
    _hang_up: HangUp,
}

impl DecisionFeed {
    /// This blocks on the daemon.
    pub(super) fn start(state: &StateDir, after: u64) -> Result<Self, Error> {
        // The subscription comes before the journal is read, so that no decision falls between the two.
        let (new_decisions, hang_up) = NewDecisions::subscribe(state)?;
        let (sender, batches) = mpsc::channel(1);
        let state = state.clone();
        let feed = move || {
            if let Err(error) = feed(&state, after, new_decisions, &sender) {
                // This fails only if nobody reads the feed any more.
                let _ = sender.blocking_send(Err(error));
            }
        };
        std::thread::Builder::new().spawn(feed).map_err(Error::io("start a thread"))?;
        Ok(Self { batches, _hang_up: hang_up })
    }
}

fn feed(
    state: &StateDir,
    after: u64,
    mut new_decisions: NewDecisions,
    sender: &mpsc::Sender<Result<Vec<DecisionLine>, Error>>,
) -> Result<(), Error> {
    let mut journal = DecisionLines::after(&state.journal(), after)?;
    while let lines = journal.next_batch()?
        && !lines.is_empty()
    {
        if sender.blocking_send(Ok(lines)).is_err() {
            return Ok(());
        }
    }
    while let Some(decision) = new_decisions.wait_for_next()
        && sender.blocking_send(Ok(vec![DecisionLine { n: decision.n, json: to_json(&decision) }])).is_ok()
    {}
    Ok(())
}
