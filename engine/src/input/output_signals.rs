//! Finds what an agent says about itself in its terminal output: its status, and how far it has started.

use memchr::memmem;

use crate::model::{Activity, AgentKind};

/// The start of an OSC 7501 status sequence, such as `ESC ] 7501 ; state=working:app=codex BEL`.
const STATUS_START: &[u8] = b"\x1b]7501;";
/// Only this much of a status sequence is read. Its state comes first, and its message does not matter.
const MAX_STATUS_BYTES: usize = 96;
/// This much of earlier output is kept, since a read may end in the middle of a signal.
const OVERLAP: usize = STATUS_START.len() + MAX_STATUS_BYTES;
/// An OSC starts with these bytes. It sets the window title if `0;` or `2;` follows.
const OSC_START: &[u8] = b"\x1b]";
/// The sequence that turns bracketed paste on. It ends in `l` to turn it off.
const PASTE_MODE_ON: &str = "\x1b[?2004h";

/// Something that a program has said about itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OutputSignal {
    Status(Activity),
    /// The output had what this agent prints when it is ready for input. That means nothing if another program
    /// has the terminal.
    Ready(AgentKind),
    /// A program has turned bracketed paste on, as an agent does for its prompt and for any dialog before that.
    InterfaceUp,
    /// The output had what this agent prints while it works. A conversation on its screen may have the same text.
    Work(AgentKind),
    /// A program has set a window title that starts with this character. The rest may name what the user works on.
    Title(char),
}

/// Searches one terminal's output for signals.
pub struct OutputSignals {
    texts: Vec<(OutputSignal, &'static str)>,
    /// The end of the earlier output and, during a search, the new output after it.
    window: Vec<u8>,
}

impl OutputSignals {
    /// `texts` has the signals that agents give by plain output, each with its text.
    pub fn new(texts: Vec<(OutputSignal, &'static str)>) -> Self {
        debug_assert!(
            texts.iter().all(|(_, text)| (1..=OVERLAP).contains(&text.len())),
            "a text must fit in the overlap, or it is missed when it is split between reads"
        );
        Self { texts, window: Vec::new() }
    }

    /// Returns the signals that end in this piece of output.
    pub fn feed(&mut self, output: &[u8]) -> Vec<OutputSignal> {
        let new_from = self.window.len();
        self.window.extend_from_slice(output);

        let mut signals = Vec::new();
        for found_at in memmem::find_iter(&self.window, STATUS_START) {
            let start = found_at + STATUS_START.len();
            let Some(parameters) = status_parameters(&self.window[start..]) else { continue };
            // A sequence that ended in the earlier output has been reported already.
            let is_new = start + parameters.len() >= new_from;
            if is_new && let Some(activity) = read_status(&String::from_utf8_lossy(parameters)) {
                signals.push(OutputSignal::Status(activity));
            }
        }
        for found_at in memmem::find_iter(&self.window, OSC_START) {
            let start = found_at + OSC_START.len();
            if let Some((first, length)) = title_start(&self.window[start..])
                && start + length > new_from
            {
                signals.push(OutputSignal::Title(first));
            }
        }
        let is_interface_up = leaves_paste_mode_on(&self.window[new_from.saturating_sub(PASTE_MODE_ON.len() - 1)..]);
        if is_interface_up {
            signals.push(OutputSignal::InterfaceUp);
        }
        for &(signal, text) in &self.texts {
            let recent = &self.window[new_from.saturating_sub(text.len() - 1)..];
            let is_shown = match text {
                PASTE_MODE_ON => is_interface_up,
                _ => memmem::find(recent, text.as_bytes()).is_some(),
            };
            if is_shown && !signals.contains(&signal) {
                // It matters whether a text came before the interface was up.
                let is_early = is_interface_up
                    && memmem::rfind(recent, text.as_bytes()) < memmem::rfind(recent, PASTE_MODE_ON.as_bytes());
                signals.insert(if is_early { 0 } else { signals.len() }, signal);
            }
        }

        self.window.drain(..self.window.len().saturating_sub(OVERLAP));
        signals
    }
}

/// Whether the output turns bracketed paste on, and not off again. A shell does both around the line that starts an agent.
fn leaves_paste_mode_on(output: &[u8]) -> bool {
    let start = &PASTE_MODE_ON.as_bytes()[..PASTE_MODE_ON.len() - 1];
    let endings = memmem::find_iter(output, start).filter_map(|found_at| output.get(found_at + start.len()));
    endings.last() == Some(&b'h')
}

/// The first character of the title that an OSC sets, and the length of `parameters` up to the end of that character.
fn title_start(parameters: &[u8]) -> Option<(char, usize)> {
    let [b'0' | b'2', b';', title @ ..] = parameters else { return None };
    let longest_character = &title[..title.len().min(4)];
    let first = longest_character.utf8_chunks().next()?.valid().chars().next()?;
    (!first.is_control()).then_some((first, 2 + first.len_utf8()))
}

/// The parameters that `rest` starts with, up to the sequence's end or to the limit. `None` if more must arrive first.
fn status_parameters(rest: &[u8]) -> Option<&[u8]> {
    match rest.iter().take(MAX_STATUS_BYTES).position(|byte| matches!(byte, b'\x07' | b'\x1b')) {
        Some(end) => Some(&rest[..end]),
        None if rest.len() >= MAX_STATUS_BYTES => Some(&rest[..MAX_STATUS_BYTES - 1]),
        None => None,
    }
}

/// Reads the `state` among parameters such as `state=working:app=NAME`.
fn read_status(parameters: &str) -> Option<Activity> {
    match parameters.split(':').find_map(|pair| pair.strip_prefix("state="))? {
        "idle" => Some(Activity::Idle),
        "done" => Some(Activity::Finished),
        "error" => Some(Activity::Failed),
        "working" => Some(Activity::Working),
        "blocked" => Some(Activity::Blocked),
        _ => None,
    }
}
