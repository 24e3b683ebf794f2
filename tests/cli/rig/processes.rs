//! Finding, inspecting and killing the processes that a test has started.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use super::{Rig, read, until};

#[track_caller]
pub fn signal(pid: u64, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).expect("a pid"), signal).expect("the process lives");
}

/// The pid of a process's only child.
#[track_caller]
pub fn only_child(parent: u64) -> u64 {
    read(format!("/proc/{parent}/task/{parent}/children")).trim().parse().expect("exactly one child")
}

impl Rig {
    /// The daemon's pid. Asking starts a daemon if there is none.
    #[track_caller]
    pub fn daemon(&self) -> u64 {
        self.json(&["status"])["daemon"]["pid"].as_u64().expect("a pid")
    }

    /// The pid of the pane's program.
    #[track_caller]
    pub fn pid(&self, name: &str) -> u64 {
        self.pane(name)["pid"].as_u64().expect("the pane's program runs")
    }

    /// The pid of the pane's holder, which is the parent of its program.
    #[track_caller]
    pub fn holder(&self, name: &str) -> u64 {
        let stat = self.process_file(name, "stat");
        let parent = stat.split(' ').nth(3).expect("a fourth field");
        parent.parse().expect("a pid")
    }

    /// A file in `/proc` of the pane's program, with a space for each NUL.
    #[track_caller]
    pub fn process_file(&self, name: &str, file: &str) -> String {
        read(format!("/proc/{}/{file}", self.pid(name))).replace('\0', " ")
    }

    /// Simulates a power cut. Every process of this rig is stopped before any is killed, so none sees another die.
    pub fn crash(&self) {
        until(|| {
            let pids = self.own_processes();
            if pids.is_empty() {
                return None;
            }
            for signal in [Signal::STOP, Signal::KILL] {
                for &pid in &pids {
                    // The process may have exited since it was listed.
                    let _ = kill_process(pid, signal);
                }
            }
            Some(format!("{pids:?} are still alive"))
        });
    }

    /// The processes whose environment names this rig's home or state directory.
    fn own_processes(&self) -> Vec<Pid> {
        let marks = [format!("HOME={}", self.home), format!("PANEWARD_HOME={}", self.state())];
        let mut pids = Vec::new();
        for entry in fs::read_dir("/proc").expect("procfs is mounted").flatten() {
            let Ok(number) = entry.file_name().to_string_lossy().parse() else { continue };
            // A process whose environment cannot be read has exited, or is another user's.
            let Ok(environment) = fs::read(entry.path().join("environ")) else { continue };
            let environment = String::from_utf8_lossy(&environment);
            if environment.split('\0').any(|variable| variable == marks[0] || variable == marks[1]) {
                pids.extend(Pid::from_raw(number));
            }
        }
        pids
    }
}
