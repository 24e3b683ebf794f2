//! What an agent says of itself on its terminal: its status, and that it takes input.

use memchr::memmem;

use crate::model::{Activity, AgentKind};

const STATUS: &[u8] = b"\x1b]7501;";
/// The state comes first in a status sequence, and its message does not matter.
const MAX_STATUS_BYTES: usize = 96;
/// This much of earlier output is kept, since a read may end in mid-sign.
const OVERLAP: usize = STATUS.len() + MAX_STATUS_BYTES;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    Status(Activity),
    /// It means something only if that agent has the terminal.
    Ready(AgentKind),
}

pub struct Signs {
    ready_signs: Vec<(AgentKind, &'static str)>,
    window: Vec<u8>,
}

impl Signs {
    /// `ready_signs` has the output by which each agent shows that it takes input.
    pub fn new(ready_signs: Vec<(AgentKind, &'static str)>) -> Self {
        Self { ready_signs, window: Vec::new() }
    }

    pub fn feed(&mut self, output: &[u8]) -> Vec<Sign> {
        let seen = self.window.len();
        self.window.extend_from_slice(output);
        let status = |at: usize| {
            let rest = &self.window[at + STATUS.len()..];
            let length = rest.iter().take(MAX_STATUS_BYTES).position(|byte| matches!(byte, 0x07 | 0x1b));
            let length = length.or((rest.len() >= MAX_STATUS_BYTES).then_some(MAX_STATUS_BYTES - 1))?;
            read_status(&String::from_utf8_lossy(&rest[..length])).filter(|_| at + STATUS.len() + length >= seen)
        };
        let mut signs: Vec<_> = memmem::find_iter(&self.window, STATUS).filter_map(status).map(Sign::Status).collect();
        let is_new =
            |sign: &str| memmem::find(&self.window[seen.saturating_sub(sign.len() - 1)..], sign.as_bytes()).is_some();
        let ready = self.ready_signs.iter().filter(|(_, sign)| is_new(sign));
        signs.extend(ready.map(|(kind, _)| Sign::Ready(*kind)));
        self.window.drain(..self.window.len().saturating_sub(OVERLAP));
        signs
    }
}

/// Reads the parameters of an OSC 7501 status sequence, such as `state=working:app=codex`.
fn read_status(parameters: &str) -> Option<Activity> {
    match parameters.split(':').find_map(|pair| pair.strip_prefix("state="))? {
        "idle" => Some(Activity::Idle),
        "done" | "error" => Some(Activity::Finished),
        "working" => Some(Activity::Working),
        "blocked" => Some(Activity::Blocked),
        _ => None,
    }
}
