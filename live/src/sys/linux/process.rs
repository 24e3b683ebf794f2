//! Facts about running processes, from `/proc`, and waiting for one to exit, with a pidfd.
//!
//! A process can exit at any moment, and another user's hides most facts. So a fact that cannot be read is `None` or
//! empty, and the system's error is of no further use.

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
/// Linux adds this to the path of a program that an upgrade has replaced.
const REPLACED_MARK: &str = " (deleted)";
/// The links in a process's directory that differ if it has another root or other namespaces.
const CONFINEMENT_LINKS: [&str; 7] = ["root", "ns/ipc", "ns/mnt", "ns/net", "ns/pid", "ns/user", "ns/uts"];

/// The path at which paneward is installed.
pub fn own_program() -> Result<PathBuf, Error> {
    let running = std::env::current_exe().map_err(Error::io("find paneward's own program"))?;
    match running.to_str().and_then(|path| path.strip_suffix(REPLACED_MARK)) {
        Some(installed) => Ok(installed.into()),
        None => Ok(running),
    }
}

/// Whether the running program's file is gone, and another has been installed in its place.
pub(crate) fn is_own_program_replaced() -> bool {
    // The marked path of a replaced program names no file.
    std::env::current_exe().is_ok_and(|running| !running.exists())
        && own_program().is_ok_and(|installed| installed.exists())
}

/// A descriptor that becomes readable when the process exits.
pub(crate) fn exit_descriptor(pid: u32) -> io::Result<OwnedFd> {
    let pid = Pid::from_raw(pid.cast_signed()).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(rustix::process::pidfd_open(pid, PidfdFlags::empty())?)
}

/// A process that exists, or did when this was made.
pub(crate) struct RunningProcess {
    pub id: Process,
    /// Its process group.
    pub group: i32,
    /// Its session, in the terminal's sense.
    pub session: i32,
    handle: procfs::process::Process,
}

/// What a process is allowed to use.
#[derive(PartialEq)]
struct Resources {
    /// On memory, processes, time and file size. `None` is unlimited.
    hard_limits: [Option<u64>; 5],
    cgroup: Vec<u8>,
    processors: Option<Vec<(u32, u32)>>,
}

/// Finding processes.
impl RunningProcess {
    /// A zombie counts, so that a child which exited at once still has its facts.
    pub(crate) fn new(pid: u32) -> Option<Self> {
        let handle = procfs::process::Process::new(pid.cast_signed()).ok()?;
        let stat = handle.stat().ok()?;
        Some(Self { id: Process { pid, start: stat.starttime }, group: stat.pgrp, session: stat.session, handle })
    }

    /// `None` if the process has gone, even if another has its pid.
    pub(crate) fn find(process: Process) -> Option<Self> {
        Self::new(process.pid).filter(|running| running.id == process)
    }

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        entries(Utf8Path::new("/proc")).filter_map(|entry| Self::new(entry.file_name()?.parse().ok()?))
    }

    pub(crate) fn parent(&self) -> Option<Self> {
        Self::new(self.handle.stat().ok()?.ppid.cast_unsigned())
    }

    /// The process's parent, that one's parent, and so on up to and including `root`. Nothing for `root` itself.
    pub(crate) fn ancestors_up_to(&self, root: u32) -> impl Iterator<Item = Self> {
        let parent_below_root = move |process: &Self| if process.id.pid == root { None } else { process.parent() };
        std::iter::successors(parent_below_root(self), parent_below_root).take(MAX_TREE)
    }

    /// This process and its descendants, outermost first.
    pub(crate) fn tree(self) -> impl Iterator<Item = Self> {
        let mut queue = VecDeque::from([self]);
        let next = move || {
            let process = queue.pop_front()?;
            let room = MAX_TREE - queue.len();
            queue.extend(process.child_pids().take(room).filter_map(Self::new));
            Some(process)
        };
        std::iter::from_fn(next).take(MAX_TREE)
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = Self> {
        self.child_pids().take(MAX_TREE).filter_map(Self::new)
    }

    /// Linux lists children by the thread that started them.
    fn child_pids(&self) -> impl Iterator<Item = u32> {
        let threads = self.handle.tasks().into_iter().flatten().filter_map(Result::ok);
        threads.flat_map(|thread| thread.children().unwrap_or_default())
    }
}

/// A process's state, and how it was started.
impl RunningProcess {
    /// Whether the process has not exited.
    pub(crate) fn is_alive(&self) -> bool {
        self.handle.stat().is_ok_and(|stat| stat.state != 'Z')
    }

    /// Whether a signal or a debugger has stopped the process.
    pub(crate) fn is_stopped(&self) -> bool {
        self.handle.stat().is_ok_and(|stat| matches!(stat.state, 'T' | 't'))
    }

    /// Whether the command line and the environment are the process's own, and complete.
    pub(crate) fn has_finished_exec(&self) -> bool {
        let Ok(stat) = self.handle.stat() else {
            return false;
        };
        // The kernel clears the flag early in exec, and sets the start of the code after the arguments are in place.
        stat.flags & StatFlags::PF_FORKNOEXEC.bits() == 0 && stat.startcode != 0
    }

    /// On the boot clock, rounded down to a tick.
    pub(crate) fn started_at(&self) -> Time {
        Time((self.id.start * 1000 / procfs::ticks_per_second()).cast_signed())
    }

    /// The process group that has this process's terminal.
    pub(crate) fn foreground(&self) -> Option<i32> {
        Some(self.handle.stat().ok()?.tpgid)
    }

    /// Whether another process group has this process's terminal.
    pub(crate) fn is_in_background(&self) -> bool {
        self.handle.stat().is_ok_and(|stat| stat.tpgid > 0 && stat.tpgid != stat.pgrp)
    }

    /// The short name that `ps` shows.
    pub(crate) fn name(&self) -> Option<String> {
        Some(self.handle.stat().ok()?.comm)
    }

    /// The command line, byte for byte.
    pub(crate) fn exact_argv(&self) -> Vec<OsString> {
        let bytes = std::fs::read(self.path_of("cmdline")).unwrap_or_default();
        let mut argv = Vec::new();
        for word in bytes.split_inclusive(|&byte| byte == 0) {
            let word = word.strip_suffix(&[0]).unwrap_or(word);
            argv.push(OsStr::from_bytes(word).to_owned());
        }
        argv
    }

    /// The command line as text, which is fit for reading and not for running.
    pub(crate) fn argv(&self) -> Vec<String> {
        self.exact_argv().iter().map(|word| word.to_string_lossy().into_owned()).collect()
    }

    pub(crate) fn environment(&self) -> Option<HashMap<OsString, OsString>> {
        self.handle.environ().ok()
    }

    /// A path that runs the process's program, even if an upgrade has replaced that file.
    pub(crate) fn executable(&self) -> Option<PathBuf> {
        let path = self.path_of("exe");
        if path.exists() { Some(path.into()) } else { None }
    }

    /// Where the process's program was when it started, with no link in the path.
    pub(crate) fn program_file(&self) -> Option<PathBuf> {
        let path = self.read_link("exe")?;
        match path.to_str().and_then(|path| path.strip_suffix(REPLACED_MARK)) {
            Some(unmarked) => Some(unmarked.into()),
            None => Some(path),
        }
    }

    fn path_of(&self, name: &str) -> Utf8PathBuf {
        format!("/proc/{}/{name}", self.id.pid).into()
    }

    fn read_link(&self, name: &str) -> Option<PathBuf> {
        self.path_of(name).read_link().ok()
    }
}

/// A process's directory and open files.
impl RunningProcess {
    /// The working directory, byte for byte.
    pub(crate) fn directory(&self) -> Option<PathBuf> {
        self.handle.cwd().ok()
    }

    /// The working directory as text.
    pub(crate) fn cwd(&self) -> Option<Utf8PathBuf> {
        Some(self.directory()?.to_string_lossy().into_owned().into())
    }

    /// Where the user is, in a terminal that this process leads. `sh -c` stays where it started, so it is passed over.
    pub(crate) fn shell_cwd(self) -> Option<Utf8PathBuf> {
        let runs_inline_script = |process: &Self| process.argv().get(1).is_some_and(|word| word == "-c");
        self.tree().find(|process| !runs_inline_script(process))?.cwd()
    }

    pub(crate) fn stdin(&self) -> Option<PathBuf> {
        self.read_link("fd/0")
    }

    pub(crate) fn stdout(&self) -> Option<PathBuf> {
        self.read_link("fd/1")
    }

    /// Whether its standard input and output are both pipes or sockets.
    pub(crate) fn is_piped(&self) -> bool {
        [0, 1].into_iter().all(|number| {
            let descriptor = self.handle.fd_from_fd(number);
            descriptor.is_ok_and(|descriptor| matches!(descriptor.target, FDTarget::Pipe(_) | FDTarget::Socket(_)))
        })
    }

    pub(crate) fn open_files(&self) -> impl Iterator<Item = Utf8PathBuf> {
        entries(&self.path_of("fd")).filter_map(|descriptor| descriptor.read_link_utf8().ok())
    }

    /// Whether the process has this file open for writing.
    pub(crate) fn writes_to(&self, path: &Utf8Path) -> bool {
        let Ok(descriptors) = self.handle.fd() else { return false };
        for descriptor in descriptors.filter_map(Result::ok) {
            let is_that_file = matches!(&descriptor.target, FDTarget::Path(open) if open == path);
            if is_that_file && descriptor.mode().contains(FDPermissions::WRITE) {
                return true;
            }
        }
        false
    }
}

/// What a wrapper can have done to a process.
impl RunningProcess {
    pub(crate) fn niceness(&self) -> Option<i64> {
        Some(self.handle.stat().ok()?.nice)
    }

    /// Whether this process has other namespaces or another root than `other`, or has lost rights that `other` has.
    pub(crate) fn is_more_confined_than(&self, other: &Self) -> bool {
        if let (Ok(own), Ok(others)) = (self.handle.status(), other.handle.status())
            && (own.nonewprivs > others.nonewprivs || own.seccomp > others.seccomp)
        {
            return true;
        }
        CONFINEMENT_LINKS.iter().any(|name| match (self.read_link(name), other.read_link(name)) {
            (Some(own), Some(others)) => own != others,
            _ => false,
        })
    }

    /// Whether this process has another cgroup, other processors or other limits than `other`.
    pub(crate) fn has_other_resources_than(&self, other: &Self) -> bool {
        match (self.resources(), other.resources()) {
            (Some(own), Some(others)) => own != others,
            _ => false,
        }
    }

    fn resources(&self) -> Option<Resources> {
        let all = self.handle.limits().ok()?;
        let limits = [all.max_address_space, all.max_data_size, all.max_processes, all.max_cpu_time, all.max_file_size];
        Some(Resources {
            hard_limits: limits.map(|limit| match limit.hard_limit {
                LimitValue::Value(value) => Some(value),
                LimitValue::Unlimited => None,
            }),
            cgroup: std::fs::read(self.path_of("cgroup")).ok()?,
            processors: self.handle.status().ok()?.cpus_allowed_list,
        })
    }
}
