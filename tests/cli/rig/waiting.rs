//! Waits with a time-out.

use std::fmt::Debug;
use std::process::{Child, Output};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// How long a condition may take to come true. Only a failing test waits this long.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(25);
/// How long a command may run. A few commands read hundreds of megabytes in a debug build.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(300);
const FIRST_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Most polls run a command, so a wait that has lasted a second polls less often and leaves the CPU to other tests.
const LATER_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Calls `find_problem` until it finds none. After the time-out, the test fails with the last problem.
#[track_caller]
pub fn until(mut find_problem: impl FnMut() -> Option<String>) {
    let start = Instant::now();
    while let Some(problem) = find_problem() {
        let waited = start.elapsed();
        assert!(waited < WAIT_TIMEOUT, "{problem}");
        std::thread::sleep(if waited < Duration::from_secs(1) { FIRST_POLL_INTERVAL } else { LATER_POLL_INTERVAL });
    }
}

/// Waits until `has_happened` is true. `what` completes the sentence "timed out waiting for ...".
#[track_caller]
pub fn wait_for(what: &str, mut has_happened: impl FnMut() -> bool) {
    until(|| if has_happened() { None } else { Some(format!("timed out waiting for {what}")) });
}

/// Waits until the text that `read` returns contains `wanted`.
#[track_caller]
pub fn wait_for_text(wanted: &str, mut read: impl FnMut() -> String) {
    until(|| {
        let text = read();
        if text.contains(wanted) { None } else { Some(format!("no {wanted:?} in:\n{text}")) }
    });
}

/// Waits until `read` returns `wanted`.
#[track_caller]
pub fn wait_for_value<Wanted: Debug, Got: Debug + PartialEq<Wanted>>(wanted: Wanted, mut read: impl FnMut() -> Got) {
    until(|| {
        let got = read();
        if got == wanted { None } else { Some(format!("wanted {wanted:?}, got {got:?}")) }
    });
}

/// Runs blocking work on a thread of its own, which is left behind if the work takes too long.
pub(super) fn run_on_thread<T: Send + 'static>(
    timeout: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, RecvTimeoutError> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(work()));
    receiver.recv_timeout(timeout)
}

/// Gives a time-out to work that has none of its own, such as a read from a pipe.
#[track_caller]
pub fn with_timeout<T: Send + 'static>(what: &str, work: impl FnOnce() -> T + Send + 'static) -> T {
    match run_on_thread(WAIT_TIMEOUT, work) {
        Ok(result) => result,
        Err(error) => panic!("waiting for {what}: {error}"),
    }
}

/// Waits for a child to exit, and collects whichever of its outputs are piped.
#[track_caller]
pub fn wait_for_output(child: Child) -> Output {
    let pid = child.id();
    match run_on_thread(COMMAND_TIMEOUT, move || child.wait_with_output()) {
        Ok(output) => output.expect("the child can be waited for"),
        Err(error) => panic!("waiting for process {pid} to exit: {error}"),
    }
}
