//! Which worktree a directory is in, and that worktree's branch. A write waits for its answers, so even a
//! session's first has its workspace.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Findings, Write};
use crate::filing::Loss;
use crate::reducer::Step;
use crate::{Location, Millis, Request, Time};

/// An answer serves for this long. So does a write count as live, and get the present branch.
const FRESH: Millis = 60_000;
const MAX_WAITING: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Worktree {
    pub root: Location,
    /// Git's common directory.
    pub repository: Location,
    /// `None` on a detached HEAD, or before the first commit.
    pub branch: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Workspaces {
    /// When each was answered, and the root of its worktree.
    directories: BTreeMap<Location, (Time, Option<Location>)>,
    worktrees: BTreeMap<Location, (Time, Worktree)>,
    /// Writes, with the time at which they were read, under the directory that each waits for.
    waiting: BTreeMap<Location, Vec<(Time, Write)>>,
    waiting_writes: usize,
    swept: Time,
}

impl Workspaces {
    /// The error is the directory, if no fresh answer is known.
    fn look_up(&self, directory: Location, now: Time) -> Result<Option<&Worktree>, Location> {
        let known = self.directories.get(&directory).filter(|(at, _)| now - *at < FRESH);
        let worktree =
            |root: &Location| self.worktrees.get(root).filter(|(at, _)| now - *at < FRESH).map(|(_, it)| Some(it));
        known.and_then(|(_, root)| root.as_ref().map_or(Some(None), worktree)).ok_or(directory)
    }

    fn place(&self, write: &Write, read_at: Time, now: Time) -> Result<(Option<Worktree>, Option<String>), Location> {
        let own = self.look_up(write.path.path().parent().unwrap_or(write.path.path()).as_str().into(), now)?;
        // A log names the branch of its working directory, which need not be the file's.
        let logged = match (&write.branch, &write.cwd) {
            (Some(branch), Some(cwd)) => {
                (self.look_up(cwd.clone(), now)?.map(|it| &it.root) == own.map(|it| &it.root)).then_some(branch)
            }
            _ => None,
        };
        let is_live = write.at.is_none_or(|at| read_at - at <= FRESH);
        Ok((own.cloned(), logged.or(own.filter(|_| is_live).and_then(|it| it.branch.as_ref())).cloned()))
    }
}

impl super::Links {
    pub(crate) fn unanswered(&self) -> BTreeSet<Location> {
        self.workspaces.waiting.keys().cloned().collect()
    }
}

impl Step<'_> {
    pub(crate) fn wrote(&mut self, writes: Vec<Write>) {
        let mut findings = Findings::default();
        for mut write in writes {
            write.at.take_if(|at| *at - self.now > FRESH);
            self.place_write(self.now, write, &mut findings);
        }
        self.report_findings(findings);
    }

    fn place_write(&mut self, read_at: Time, write: Write, findings: &mut Findings) {
        let workspaces = &mut self.engine.links.workspaces;
        match workspaces.place(&write, read_at, self.now) {
            Ok((worktree, branch)) => self.take_write(write, worktree, branch, findings),
            Err(_) if workspaces.waiting_writes >= MAX_WAITING => {
                findings.losses.insert(Loss::WritesUnplaced);
            }
            Err(directory) => {
                workspaces.waiting_writes += 1;
                let waiting = workspaces.waiting.entry(directory.clone()).or_default();
                waiting.push((read_at, write));
                if waiting.len() == 1 {
                    self.request(Request::Locate(directory));
                }
            }
        }
    }

    pub(crate) fn located(&mut self, directory: Location, worktree: Option<Worktree>) {
        let (workspaces, now) = (&mut self.engine.links.workspaces, self.now);
        if now - workspaces.swept >= FRESH {
            workspaces.directories.retain(|_, (at, _)| now - *at < FRESH);
            workspaces.worktrees.retain(|_, (at, _)| now - *at < FRESH);
            workspaces.swept = now;
        }
        workspaces.directories.insert(directory.clone(), (now, worktree.as_ref().map(|it| it.root.clone())));
        workspaces.worktrees.extend(worktree.map(|it| (it.root.clone(), (now, it))));
        let waiting = workspaces.waiting.remove(&directory).unwrap_or_default();
        workspaces.waiting_writes = workspaces.waiting_writes.saturating_sub(waiting.len());
        let mut findings = Findings::default();
        for (read_at, write) in waiting {
            self.place_write(read_at, write, &mut findings);
        }
        self.report_findings(findings);
    }
}
