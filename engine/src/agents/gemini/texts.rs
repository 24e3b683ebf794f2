//! The texts that Gemini CLI itself logs in the user's role.

/// Starts the note on the date and the workspace with which each history begins.
pub(super) const CONTEXT_TAG: &str = "<session_context>";
const HOOK_TAG: &str = "<hook_context>";
/// A compaction's summary has this tag.
const SUMMARY_TAG: &str = "<state_snapshot>";
/// Start the output of a `!` command, and the notes with which a turn is carried on.
const ASIDE_PREFIXES: [&str; 3] =
    ["I ran the following shell command:\n", "System: Please continue.", "System: Potential loop detected"];

/// Whether the text is made anew at each start, and so is no message of the conversation.
pub(super) fn is_context(text: &str) -> bool {
    text.starts_with(CONTEXT_TAG) || text.starts_with(HOOK_TAG)
}

/// Whether the text is neither context, nor a summary, nor an aside.
pub(super) fn is_prompt(text: &str) -> bool {
    let is_aside = ASIDE_PREFIXES.iter().any(|prefix| text.starts_with(prefix));
    !is_context(text) && !is_aside && !is_summary(text)
}

/// The model may think aloud before the summary.
pub(super) fn is_summary(text: &str) -> bool {
    text.contains(SUMMARY_TAG) && text.trim_end().trim_end_matches('`').trim_end().ends_with("</state_snapshot>")
}

/// The directory that the session was started in, if this is the context and names it.
pub(super) fn directory_in(text: &str) -> Option<&str> {
    let (_, directories) = text.strip_prefix(CONTEXT_TAG)?.split_once("**Workspace Directories:**\n  - ")?;
    Some(directories.split_once('\n')?.0)
}
