//! Finding the panes that the journal has lost, from their holders' directories.

use std::collections::BTreeSet;

use paneward_engine::{AgentKind, Engine, HolderId, PaneName, PaneRecord, Time};

use super::files::latest_launch;
use crate::StateDir;
use crate::clock::Clock;
use crate::state_dir::HolderDir;

/// The records of these holders that tell the engine anything, oldest first.
pub(in crate::daemon) fn find_news(
    state: &StateDir,
    engine: &Engine,
    holders: &BTreeSet<HolderId>,
    clock: Clock,
) -> Vec<PaneRecord> {
    let mut news = Vec::new();
    for holder in holders {
        let directory = state.holder(holder);
        let stored = directory.pane_record();
        news.extend(engine.news_of(holder, stored, || from_launch_record(&directory, holder, clock)));
    }
    news.sort_by_key(|record| record.at);
    news
}

/// All that is known of a pane whose own record is lost too. Its command line may name a session that it has left.
fn from_launch_record(directory: &HolderDir, holder: &HolderId, clock: Clock) -> Option<PaneRecord> {
    let mut record = PaneRecord {
        pane: PaneName::default(),
        holder: holder.clone(),
        at: launched_at(directory, clock).unwrap_or_default(),
        agent: AgentKind::Shell,
        cwd: "/".into(),
        home: None,
        session: None,
        untouched: false,
    };
    let Some(launch) = latest_launch(directory) else {
        // Records that exist and cannot be read are shown as a pane that cannot come back.
        return directory.may_have_record().then_some(record);
    };
    record.agent = launch.agent;
    record.cwd = launch.cwd().to_string_lossy().as_ref().into();
    record.home = launch.home();
    record.session = launch.session();
    Some(record)
}

/// `None` if the holder has no launch record of its own, or the file has no time. A launch that was handed down from an
/// earlier holder then counts as older than any record of this one.
fn launched_at(directory: &HolderDir, clock: Clock) -> Option<Time> {
    let path = [directory.agent(), directory.launch()].into_iter().find(|path| path.exists())?;
    let modified = path.metadata().ok()?.modified().ok()?;
    Some(clock.of_file(modified))
}
