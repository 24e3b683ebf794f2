//! paneward's own sentences, which stay readable in an anonymized recording. Any other text is replaced whole.

use std::io;

/// `{pane}`, `{path}` and `{version}` stand for a text of that kind, and `{text}` for any. Each is replaced as such.
const SENTENCES: &[&str] = &[
    // Why a binding is withdrawn.
    "pane {pane} has stronger evidence for it",
    "its agent now has the conversation of pane {pane} open",
    "its agent has left that conversation",
    "its agent is at work, and that conversation shows no turn",
    "a turn began there that was not typed in this pane",
    "another conversation has since matched the same Enter",
    "the journal has lost what came after",
    // Why a signal is lost.
    "a prompt was submitted to {text} {version}, and no log shows a turn for it",
    "a prompt was submitted to {text}, and no log shows a turn for it",
    "{text} {version} finished a turn, and its log shows no end",
    "{text} finished a turn, and its log shows no end",
    "{text} is not a format that paneward can read",
    "Amplifier log schema {version}",
    "the database of {text} {version}",
    "the database of {text}",
    "a continuation without a session id",
    "cannot follow {path}: {text}",
    "it shrank",
    "it was replaced",
    "it was deleted",
    "it is not a regular file",
    "its conversation was deleted",
    "it shrank or was replaced",
    "it cannot be read",
    // Why a restore has failed.
    "it was bound anew during the restore",
    // Warnings.
    "a new pane named {pane} is not tracked: the name is in use, or all panes are",
    "a pane that the journal has lost is not brought back, as there are too many panes",
    "a pane's records cannot be read: permission is denied for {path}",
    "{text} in tmux pane {text} could not be tracked: {text}; `paneward capture` shows whether it is by now",
    "a ledger has more lines than can be replayed, and the rest are skipped",
    "history could not be saved for so long that some of it was dropped",
    "too many links waited to be saved, and some were dropped",
    "too many file writes waited for their workspace, and some were skipped",
    "the index of file writes was full, so some writes were not paired",
    "history or links may be incomplete: {text}",
    "polling every 200 ms, as files cannot be watched: {text}",
    "part of the journal is missing before {path}",
    "the journal is damaged at byte {text}",
    "the journal is damaged: {text}",
    "the journal's last write was torn, and is cut off at byte {text}",
];

/// A piece of a sentence.
pub(super) enum Piece<'a> {
    Own(&'static str),
    /// The name of a slot, and the text in it.
    Slot(&'static str, &'a str),
}

/// Splits one of paneward's own sentences. `None` for any other text.
pub(super) fn split(text: &str) -> Option<Vec<Piece<'_>>> {
    SENTENCES.iter().find_map(|sentence| split_as(sentence, text))
}

fn split_as<'a>(sentence: &'static str, text: &'a str) -> Option<Vec<Piece<'a>>> {
    let Some((before, after_brace)) = sentence.split_once('{') else {
        return (sentence == text).then(|| vec![Piece::Own(sentence)]);
    };
    let (slot, rest_of_sentence) = after_brace.split_once('}')?;
    let text = text.strip_prefix(before)?;
    let next_words = rest_of_sentence.split('{').next().unwrap_or_default();
    let end = if next_words.is_empty() { text.len() } else { text.find(next_words)? };

    let mut pieces = vec![Piece::Own(before), Piece::Slot(slot, &text[..end])];
    pieces.extend(split_as(rest_of_sentence, &text[end..])?);
    Some(pieces)
}

/// Whether the text is exactly the system's message for some error number.
pub(super) fn is_system_error(text: &str) -> bool {
    let number = text.strip_suffix(')').and_then(|text| text.rsplit_once("(os error ")?.1.parse().ok());
    number.is_some_and(|number| io::Error::from_raw_os_error(number).to_string() == text)
}
