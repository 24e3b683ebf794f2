//! The names of things on the server. Each subject has the machine that writes to it, so that a server's permissions
//! can hold a machine to its own name.

use crate::names::{MachineName, Token};

pub const STREAM: &str = "paneward";
pub const ALL_DECISIONS: &str = "paneward.decisions.*";
pub const BUCKET: &str = "paneward";
/// The stream in which the server keeps [`BUCKET`].
pub const BUCKET_STREAM: &str = "KV_paneward";

const DECISIONS: &str = "paneward.decisions.";
const SUMMARY: &str = "$KV.paneward.";

pub fn decisions(machine: &MachineName) -> String {
    format!("{DECISIONS}{machine}")
}

pub fn machine_of_decisions(subject: &str) -> Option<MachineName> {
    subject.strip_prefix(DECISIONS)?.parse().ok()
}

/// A decision's `Nats-Msg-Id`.
pub fn message_id(machine: &MachineName, epoch: &Token, n: u64) -> String {
    format!("{machine}:{epoch}:{n}")
}

/// The machine's key in the bucket, as a subject.
pub fn summary(machine: &MachineName) -> String {
    format!("{SUMMARY}{machine}")
}

pub fn machine_of_summary(subject: &str) -> Option<MachineName> {
    subject.strip_prefix(SUMMARY)?.parse().ok()
}

/// No stream stores what is sent here.
pub fn requests(target: &MachineName, asker: &MachineName) -> String {
    format!("paneward.requests.{target}.{asker}")
}

pub fn all_requests(target: &MachineName) -> String {
    format!("paneward.requests.{target}.*")
}

/// Every answer to this machine comes below this subject.
pub fn inbox(machine: &MachineName) -> String {
    format!("paneward.inbox.{machine}")
}

/// The machine that has sent a request. `None` unless the answer is to go to that machine's own inbox.
pub fn asker(subject: &str, reply_subject: &str) -> Option<MachineName> {
    let (_rest, name) = subject.rsplit_once('.')?;
    let asker = name.parse().ok()?;
    reply_subject.strip_prefix(&inbox(&asker))?.starts_with('.').then_some(asker)
}
