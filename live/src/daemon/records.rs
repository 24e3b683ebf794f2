//! Keeping each pane's records outside the journal, and deleting them only once nothing can need them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use paneward_engine::{AgentKind, Engine, HolderId, PaneName, PaneRecord, Time};

use crate::clock::Clock;
use crate::launch::{LaunchRecord, Quality, launch_of, upgrade_launch_records};
use crate::state_dir::HolderDir;
use crate::{StateDir, closed_launches};

const RETRY_EVERY: Duration = Duration::from_secs(1);
const EXPIRE_EVERY: Duration = Duration::from_secs(3600);

/// What the engine has asked for, and is not done yet. Each has at most one entry for a holder.
#[derive(Default)]
pub(super) struct Records {
    unsaved: BTreeMap<HolderId, PaneRecord>,
    unwanted: BTreeSet<HolderId>,
    /// The name of each holder's pane, which its directory lacks while the disk is full.
    names: BTreeMap<HolderId, PaneName>,
    retry_at: Option<Instant>,
    expired_at: Option<Instant>,
}

impl Records {
    pub(super) fn remember(&mut self, record: PaneRecord) {
        self.names.insert(record.holder.clone(), record.pane.clone());
        self.unsaved.insert(record.holder.clone(), record);
        self.retry_at = Some(Instant::now());
    }

    pub(super) fn forget(&mut self, holder: HolderId) {
        self.unsaved.remove(&holder);
        self.unwanted.insert(holder);
        self.retry_at = Some(Instant::now());
    }

    pub(super) fn timeout(&self) -> Option<Duration> {
        self.retry_at.map(|time| time.saturating_duration_since(Instant::now()))
    }

    /// While the journal lacks its latest steps, a restart would bring back the holders that they made unwanted.
    pub(super) fn carry_out(&mut self, state: &StateDir, engine: &Engine, is_journal_written: bool) {
        if self.retry_at.take_if(|time| *time <= Instant::now()).is_none() {
            return;
        }
        if is_journal_written && !self.unwanted.is_empty() {
            self.unwanted.retain(|holder| {
                let is_done = retire(state, engine, holder, self.names.get(holder)).is_ok();
                if is_done {
                    self.names.remove(holder);
                }
                !is_done
            });
        }
        self.unsaved.retain(|_, record| save(state, record).is_err_and(|error| error.kind() != ErrorKind::NotFound));
        if !self.unsaved.is_empty() || !self.unwanted.is_empty() {
            self.retry_at = Some(Instant::now() + RETRY_EVERY);
        }
        if self.expired_at.is_none_or(|time| time.elapsed() > EXPIRE_EVERY) {
            self.expired_at = Some(Instant::now());
            let open: BTreeSet<String> =
                engine.views().iter().flat_map(|pane| &pane.resumes).map(ToString::to_string).collect();
            closed_launches::remove_expired(state, |session| open.contains(session));
        }
    }
}

fn save(state: &StateDir, record: &PaneRecord) -> io::Result<()> {
    let directory = state.holder(&record.holder);
    // A holder that an earlier release started still writes version 1.
    upgrade_launch_records(&directory)?;
    let stored = directory.pane_record();
    if let Some(stored) = stored.as_ref().filter(|stored| stored.session != record.session) {
        close_launch(state, &directory, stored)?;
    }
    if stored.as_ref() != Some(record) {
        directory.save_pane_record(record)?;
    }
    match record.session.as_ref().zip(launch_of(&directory, record.agent)) {
        Some((session, (launch, _))) if stored.is_none_or(|stored| stored.session != record.session) => {
            closed_launches::save(state, session, launch)
        }
        _ => Ok(()),
    }
}

fn close_launch(state: &StateDir, directory: &HolderDir, record: &PaneRecord) -> io::Result<()> {
    let Some(session) = &record.session else { return Ok(()) };
    closed_launches::mark_closed(state, session, launch_of(directory, record.agent).map(|(launch, _)| launch))
}

/// Hands a holder's records to the pane's next holder, if it has one, and deletes the rest.
fn retire(state: &StateDir, engine: &Engine, holder: &HolderId, name: Option<&PaneName>) -> io::Result<()> {
    let directory = state.holder(holder);
    let record = directory.pane_record();
    let name = name.or(record.as_ref().map(|record| &record.pane));
    let next =
        name.and_then(|name| engine.holder_of(name)).filter(|next| *next != holder).map(|next| state.holder(next));

    if let Some(record) = &record {
        // The conversation may have been opened again in this pane, with other flags.
        let latest = launch_of(&directory, record.agent).filter(|(launch, _)| launch.quality != Quality::Presumed);
        if let Some((session, (launch, _))) = record.session.as_ref().zip(latest) {
            closed_launches::save(state, session, launch)?;
        }
        close_launch(state, &directory, record)?;
    }
    let next = next.filter(|next| next.0.is_dir() && !next.earlier().0.exists());
    if let Some((next, (_, best))) = next.zip(launch_of(&directory, latest_agent(&directory, record.as_ref()))) {
        fs::rename(&best.0, next.earlier().0)?;
        remove(&next.earlier().earlier())?;
    }
    remove(&directory)
}

fn latest_agent(directory: &HolderDir, record: Option<&PaneRecord>) -> AgentKind {
    let launched =
        || latest_launch(directory).or_else(|| latest_launch(&directory.earlier())).map(|launch| launch.agent);
    record.map(|record| record.agent).or_else(launched).unwrap_or(AgentKind::Shell)
}

fn latest_launch(directory: &HolderDir) -> Option<LaunchRecord> {
    LaunchRecord::load(&directory.agent()).or_else(|| LaunchRecord::load(&directory.launch()))
}

fn remove(directory: &HolderDir) -> io::Result<()> {
    match fs::remove_dir_all(&directory.0) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// The records of these holders that tell the engine anything, oldest first.
pub(super) fn find_news(
    state: &StateDir,
    engine: &Engine,
    holders: &BTreeSet<HolderId>,
    clock: Clock,
) -> Vec<PaneRecord> {
    let mut news = Vec::new();
    for holder in holders {
        let stored = state.holder(holder).pane_record();
        news.extend(engine.news_of(holder, stored, || from_launch_record(state, holder, clock)));
    }
    news.sort_by_key(|record| record.at);
    news
}

/// All that is known of a pane whose own record is lost too. Its command line may name a conversation that it has left.
fn from_launch_record(state: &StateDir, holder: &HolderId, clock: Clock) -> Option<PaneRecord> {
    let directory = state.holder(holder);
    let launch = latest_launch(&directory).or_else(|| latest_launch(&directory.earlier()));
    // If not even that can be read, it is shown as a pane that cannot come back.
    if launch.is_none() && !directory.has_any_record() {
        return None;
    }
    // A launch that was handed down from an earlier holder is older than any record of this one.
    let own = [directory.agent(), directory.launch()].into_iter().find(|path| path.exists());
    let modified = own.and_then(|path| path.metadata().ok()?.modified().ok());
    Some(PaneRecord {
        pane: PaneName::default(),
        holder: holder.clone(),
        at: modified.map_or(Time::default(), |time| clock.of_file(time)),
        agent: launch.as_ref().map_or(AgentKind::Shell, |launch| launch.agent),
        cwd: launch.as_ref().map_or("/".into(), |launch| launch.cwd().to_string_lossy().as_ref().into()),
        home: launch.as_ref().and_then(LaunchRecord::home),
        session: launch.as_ref().and_then(LaunchRecord::session),
        untouched: false,
    })
}
