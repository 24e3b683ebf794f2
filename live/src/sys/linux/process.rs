//! Facts about running processes, from `/proc`, and waiting for one to exit, with a pidfd.

use std::collections::{HashMap, VecDeque};
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::{Process, Time};
use paneward_support::files::entries;
use procfs::process::{FDPermissions, FDTarget, LimitValue, StatFlags};
use rustix::process::{Pid, PidfdFlags};

use crate::Error;

/// A search of a pane's processes stops after this many.
const MAX_TREE: usize = 256;

/// The path at which paneward is installed.
pub fn own_program() -> Result<PathBuf, Error> {
    let running = std::env::current_exe().map_err(Error::io("find paneward's own program"))?;
    // Linux marks the path of a program that an upgrade has replaced.
    Ok(running.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or(running.clone(), Into::into))
}

/// The descriptor becomes readable when the process exits.
pub(crate) fn watch_exit(pid: u32) -> io::Result<OwnedFd> {
    let pid = Pid::from_raw(pid.cast_signed()).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(rustix::process::pidfd_open(pid, PidfdFlags::empty())?)
}

/// A live process, as `/proc` shows it.
pub(crate) struct RunningProcess {
    pub id: Process,
    pub group: i32,
    handle: procfs::process::Process,
}

impl RunningProcess {
    /// A zombie counts, so that a child which exited at once still has its facts.
    pub(crate) fn new(pid: u32) -> Option<Self> {
        let handle = procfs::process::Process::new(pid.cast_signed()).ok()?;
        let stat = handle.stat().ok()?;
        Some(Self { id: Process { pid, start: stat.starttime }, group: stat.pgrp, handle })
    }

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        entries(Utf8Path::new("/proc")).filter_map(|entry| Self::new(entry.file_name()?.parse().ok()?))
    }

    /// Where the user is, in a terminal that this process leads. `sh -c` stays where it started.
    pub(crate) fn shell_cwd(self) -> Option<Utf8PathBuf> {
        self.tree().find(|process| process.argv().get(1).is_none_or(|word| word != "-c"))?.cwd()
    }

    /// The process group that has its terminal.
    pub(crate) fn foreground(&self) -> Option<i32> {
        Some(self.handle.stat().ok()?.tpgid)
    }

    /// It has not exited.
    pub(crate) fn is_alive(&self) -> bool {
        self.handle.stat().is_ok_and(|stat| stat.state != 'Z')
    }

    pub(crate) fn writes_to(&self, path: &Utf8Path) -> bool {
        let mut descriptors = self.handle.fd().into_iter().flatten().flatten();
        descriptors.any(|it| {
            it.mode().contains(FDPermissions::WRITE) && matches!(it.target, FDTarget::Path(open) if open == path)
        })
    }

    /// `None` if its pid now belongs to another.
    pub(crate) fn find(process: Process) -> Option<Self> {
        Self::new(process.pid).filter(|running| running.id == process)
    }

    /// On the boot clock, rounded down to a tick.
    pub(crate) fn started_at(&self) -> Time {
        Time((self.id.start * 1000 / procfs::ticks_per_second()).cast_signed())
    }

    pub(crate) fn exact_argv(&self) -> Vec<OsString> {
        let bytes = std::fs::read(format!("/proc/{}/cmdline", self.id.pid)).unwrap_or_default();
        let words = bytes.split_inclusive(|&byte| byte == 0).map(|word| word.strip_suffix(&[0]).unwrap_or(word));
        words.map(|word| OsStr::from_bytes(word).to_owned()).collect()
    }

    /// For reading, and not for running.
    pub(crate) fn argv(&self) -> Vec<String> {
        self.exact_argv().iter().map(|word| word.to_string_lossy().into_owned()).collect()
    }

    pub(crate) fn directory(&self) -> Option<PathBuf> {
        self.handle.cwd().ok()
    }

    pub(crate) fn cwd(&self) -> Option<Utf8PathBuf> {
        Some(self.directory()?.to_string_lossy().into_owned().into())
    }

    pub(crate) fn environment(&self) -> Option<HashMap<OsString, OsString>> {
        self.handle.environ().ok()
    }

    pub(crate) fn parent(&self) -> Option<Self> {
        Self::new(self.handle.stat().ok()?.ppid.cast_unsigned())
    }

    /// From its parent outwards. Nothing if it is `root` itself.
    pub(crate) fn ancestors_up_to(&self, root: u32) -> impl Iterator<Item = Self> {
        let next = move |process: &Self| if process.id.pid == root { None } else { process.parent() };
        std::iter::successors(next(self), next).take(MAX_TREE)
    }

    pub(crate) fn niceness(&self) -> Option<i64> {
        Some(self.handle.stat().ok()?.nice)
    }

    /// A signal or a debugger has stopped it.
    pub(crate) fn is_stopped(&self) -> bool {
        self.handle.stat().is_ok_and(|stat| matches!(stat.state, 'T' | 't'))
    }

    /// It has other namespaces or another root, or has lost rights that the other has.
    pub(crate) fn is_more_confined_than(&self, other: &Self) -> bool {
        let link = |process: &Self, name: &str| std::fs::read_link(format!("/proc/{}/{name}", process.id.pid)).ok();
        let differs = |name: &&str| link(self, name).zip(link(other, name)).is_some_and(|(own, others)| own != others);
        let restrictions =
            |process: &Self| process.handle.status().ok().map(|status| (status.nonewprivs, status.seccomp));
        let has_fewer_rights = restrictions(self)
            .zip(restrictions(other))
            .is_some_and(|(own, others)| own.0 > others.0 || own.1 > others.1);
        has_fewer_rights || ["root", "ns/ipc", "ns/mnt", "ns/net", "ns/pid", "ns/user", "ns/uts"].iter().any(differs)
    }

    /// It has another cgroup, other processors, or other limits on memory, processes, time or file size.
    pub(crate) fn has_other_resources_than(&self, other: &Self) -> bool {
        let resources = |process: &Self| {
            let limits = process.handle.limits().ok()?;
            let limits = [
                limits.max_address_space,
                limits.max_data_size,
                limits.max_processes,
                limits.max_cpu_time,
                limits.max_file_size,
            ];
            let limits = limits.map(|limit| match limit.hard_limit {
                LimitValue::Value(value) => Some(value),
                LimitValue::Unlimited => None,
            });
            let cgroup = std::fs::read(format!("/proc/{}/cgroup", process.id.pid)).ok()?;
            Some((limits, cgroup, process.handle.status().ok()?.cpus_allowed_list))
        };
        resources(self).zip(resources(other)).is_some_and(|(own, others)| own != others)
    }

    /// Whether the command line and the environment are the process's own, and complete.
    pub(crate) fn has_finished_exec(&self) -> bool {
        let Ok(stat) = self.handle.stat() else {
            return false;
        };
        // The kernel clears the flag early in exec, and sets the start of the code after the arguments are in place.
        stat.flags & StatFlags::PF_FORKNOEXEC.bits() == 0 && stat.startcode != 0
    }

    /// A path that runs the process's program, even if an upgrade has replaced that file.
    pub(crate) fn executable(&self) -> Option<PathBuf> {
        let path = PathBuf::from(format!("/proc/{}/exe", self.id.pid));
        if path.exists() { Some(path) } else { None }
    }

    pub(crate) fn stdin(&self) -> Option<PathBuf> {
        std::fs::read_link(format!("/proc/{}/fd/0", self.id.pid)).ok()
    }

    pub(crate) fn stdout(&self) -> Option<PathBuf> {
        std::fs::read_link(format!("/proc/{}/fd/1", self.id.pid)).ok()
    }

    pub(crate) fn open_files(&self) -> impl Iterator<Item = Utf8PathBuf> {
        let descriptors = entries(Utf8Path::new(&format!("/proc/{}/fd", self.id.pid)));
        descriptors.filter_map(|descriptor| descriptor.read_link_utf8().ok())
    }

    /// This process and its descendants, outermost first.
    pub(crate) fn tree(self) -> impl Iterator<Item = Self> {
        let mut queue = VecDeque::from([self]);
        let next = move || {
            let process = queue.pop_front()?;
            let tasks = process.handle.tasks().into_iter().flatten().flatten();
            let children = tasks.flat_map(|task| task.children().unwrap_or_default());
            queue.extend(children.take(MAX_TREE - queue.len()).filter_map(Self::new));
            Some(process)
        };
        std::iter::from_fn(next).take(MAX_TREE)
    }
}
