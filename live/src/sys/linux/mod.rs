//! The Linux implementation of [`crate::sys`].

pub(crate) mod clock;
pub(crate) mod desktop;
pub(crate) mod file_watches;
pub(crate) mod login_service;
pub(crate) mod process;
pub(crate) mod random;
pub(crate) mod socket;
pub(crate) mod terminal;
pub(crate) mod wait;
