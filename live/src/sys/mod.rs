//! Everything that differs between operating systems, behind names that do not.
//!
//! A port adds a folder beside `linux/` that provides each name that this file and `poller` take from `os`.

mod descriptor_limit;
#[cfg(target_os = "linux")]
mod linux;
mod poller;
mod readiness;

pub(crate) use self::descriptor_limit::{command_with_original_limit, raise_descriptor_limit};
#[cfg(target_os = "linux")]
use self::linux as os;
pub(crate) use self::os::clock::{boot_id, boot_time};
pub use self::os::process::own_program;
pub(crate) use self::os::process::{RunningProcess, is_own_program_replaced};
pub(crate) use self::os::random::fill_random;
pub(crate) use self::os::socket::{
    connect, has_hung_up, is_own_user, listen, peer_pid, receive_with_descriptor, send_with_descriptor,
};
pub(crate) use self::os::terminal::{is_pty, is_raw_terminal, reopen_terminal};
pub(crate) use self::os::wait::wait_until_ready;
pub(crate) use self::os::{desktop, file_watches, login_service};
pub(crate) use self::poller::{ExitWatch, Pollable, Poller, Waker};
pub(crate) use self::readiness::{Interest, Readiness};
