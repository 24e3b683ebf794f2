//! Finding OSC 7577 in a pane's output, by which a program says which command resumes it.
//!
//! A report is `pid=P:time=T:argv=A,…:cwd=D:mac=M`, or has `clear=1` in the place of the command. Words and paths are
//! in Base64. The mac is the SHA-256 of all before it, a colon and the pane's token, so text that merely passes
//! through the terminal cannot be one.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;
use sha2::{Digest, Sha256};

pub(crate) const TOKEN_VARIABLE: &str = "OSC7577_TOKEN";
const START: &[u8] = b"\x1b]7577;";
/// The protocol promises no more.
const MAX_BYTES: usize = 2048;

#[derive(Debug, PartialEq)]
pub(crate) enum ResumeReport {
    Command { argv: Vec<String>, cwd: Option<String> },
    Clear,
}

pub(crate) struct ResumeReports {
    token: String,
    /// The end of the earlier output, in which a report may have begun.
    window: Vec<u8>,
    latest_time: u64,
}

impl ResumeReports {
    pub(crate) fn new(token: String) -> Self {
        Self { token, window: Vec::new(), latest_time: 0 }
    }

    /// The genuine reports that end in this piece of output.
    pub(crate) fn feed(&mut self, output: &[u8]) -> Vec<ResumeReport> {
        let mut window = std::mem::take(&mut self.window);
        window.extend_from_slice(output);
        let mut reports = Vec::new();
        let mut kept_from = window.len().saturating_sub(START.len() - 1);
        for found_at in memmem::find_iter(&window, START) {
            let rest = &window[found_at + START.len()..];
            match rest.iter().take(MAX_BYTES).position(|byte| matches!(byte, b'\x07' | b'\x1b')) {
                Some(end) => reports.extend(self.read(&rest[..end])),
                None if rest.len() < MAX_BYTES => kept_from = found_at,
                None => {}
            }
        }
        self.window = window[kept_from..].to_vec();
        reports
    }

    fn read(&mut self, parameters: &[u8]) -> Option<ResumeReport> {
        let (body, mac) = str::from_utf8(parameters).ok()?.rsplit_once(":mac=")?;
        let digest = Sha256::digest(format!("{body}:{}", self.token));
        if !digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>().eq_ignore_ascii_case(mac) {
            return None;
        }
        let value = |key: &str| body.split(':').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
        // A recording of the pane that is played back has its earlier reports.
        self.latest_time = value("time")?.parse().ok().filter(|&time| time >= self.latest_time)?;
        if value("clear") == Some("1") {
            return Some(ResumeReport::Clear);
        }
        let argv = value("argv")?.split(',').map(decode).collect::<Option<_>>()?;
        let cwd = match value("cwd") {
            Some(cwd) => Some(decode(cwd).filter(|cwd| cwd.starts_with('/'))?),
            None => None,
        };
        Some(ResumeReport::Command { argv, cwd })
    }
}

fn decode(word: &str) -> Option<String> {
    String::from_utf8(STANDARD.decode(word).ok()?).ok().filter(|text| !text.contains(char::is_control))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These were written by pi's own encoder, with the token `t`.
    const COMMAND: &str = "\x1b]7577;pid=7:time=100:argv=cGk=,LS1zZXNzaW9u,YSBi:cwd=L3c=:\
        mac=2a4658d69f9e14703bf1e4fb11cdfccf27dd986cbf75e92d92e5e744fccddb77\x1b\\";
    const LATER_CLEAR: &str = "\x1b]7577;pid=7:time=200:clear=1:\
        mac=326373402825170593d4f4ef4cd40411066dfd78e9dc55df3cc1c71213b1ed00\x1b\\";

    fn command() -> ResumeReport {
        ResumeReport::Command { argv: vec!["pi".into(), "--session".into(), "a b".into()], cwd: Some("/w".into()) }
    }

    #[test]
    fn a_report_is_found_once_however_the_output_is_cut() {
        let output = format!("text {COMMAND} more {LATER_CLEAR}");
        for size in 1..output.len() {
            let mut reports = ResumeReports::new("t".into());
            let found: Vec<_> = output.as_bytes().chunks(size).flat_map(|piece| reports.feed(piece)).collect();
            assert_eq!(found, [command(), ResumeReport::Clear], "in pieces of {size}");
        }
    }

    #[test]
    fn a_report_for_another_pane_or_a_changed_or_earlier_one_is_ignored() {
        assert_eq!(ResumeReports::new("other".into()).feed(COMMAND.as_bytes()), []);
        let mut reports = ResumeReports::new("t".into());
        assert_eq!(reports.feed(COMMAND.replace("cGk=", "cm0=").as_bytes()), []);
        assert_eq!(reports.feed(format!("{LATER_CLEAR}{COMMAND}").as_bytes()), [ResumeReport::Clear]);
    }
}
