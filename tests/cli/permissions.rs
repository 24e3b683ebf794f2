//! The state directory and the daemon's socket are for their owner alone.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use rustix::process::{Uid, geteuid};

use crate::rig::{Rig, mode, with_timeout};

#[test]
fn a_directory_that_has_other_uses_is_not_made_private_and_any_other_is_with_a_warning() {
    let mut rig = Rig::new();
    let shared = rig.make_directory("shared");
    let other_file = rig.write("shared/file", "");
    fs::set_permissions(&shared, Permissions::from_mode(0o755)).unwrap();
    rig.environment.insert("PANEWARD_HOME", shared.to_string());
    assert_eq!(rig.run(&["status"]).code, 2);
    assert_eq!(mode(&shared), 0o755);

    fs::remove_file(other_file).unwrap();
    assert!(rig.run(&["status"]).err.contains("its mode is now 0700"));
    assert_eq!(mode(&shared), 0o700);
}

#[test]
#[ignore = "needs root"]
fn another_user_reaches_neither_the_state_nor_a_socket() {
    const NOBODY: u32 = 65_534;
    assert!(geteuid().is_root(), "only root can act as another user");
    let rig = Rig::new();
    fs::create_dir_all(rig.state()).unwrap();
    let _window = rig.agent("a", "claude");
    assert_eq!(mode(&rig.state()), 0o700);

    // Even when the socket and its directories are open to all, the daemon checks who is calling.
    let socket = rig.state().join("daemon.sock");
    for path in socket.ancestors().take_while(|path| path.starts_with(&rig.home)) {
        fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap();
    }
    let journal = rig.first_journal_segment();
    // `with_timeout` runs this on a thread of its own, so only that thread becomes the other user.
    let (answer, can_read_journal) = with_timeout("the daemon to hang up", move || {
        rustix::thread::set_thread_uid(Uid::from_raw(NOBODY)).unwrap();
        let mut stream = UnixStream::connect(socket).unwrap();
        let mut answer = String::new();
        // The daemon may hang up before any of these calls. Only the answer matters.
        let _ = stream.write_all(b"{\"v\":1,\"call\":\"status\"}\n");
        let _ = stream.shutdown(Shutdown::Write);
        let _ = stream.read_to_string(&mut answer);
        (answer, fs::read(journal).is_ok())
    });
    assert_eq!(answer, "");
    assert!(!can_read_journal);
}
