//! How a process ended, in words.

use paneward_engine::Exit;

/// The rest of a sentence whose subject is the process.
pub fn describe_exit(exit: Option<Exit>) -> String {
    match exit {
        Some(Exit::Code(code)) => format!("exited with code {code}"),
        Some(Exit::Signal(signal)) => format!("was killed by signal {signal}"),
        None => "died with its holder, as in a crash or a reboot".into(),
    }
}
