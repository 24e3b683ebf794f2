//! What Claude Code appends to a session that is opened and closed again without a prompt.

use crate::agents::claude::records::SYNTHETIC_MODEL;
use crate::formats::transcript::text_of;
use crate::json::Json;

/// How the records of a built-in command start, such as those of `/exit` in old versions.
const LOCAL_COMMAND_PREFIXES: [&str; 2] = ["<command-name>", "<local-command-"];

/// See [`crate::formats::transcript::Repair::is_bookkeeping`].
pub(super) fn is_bookkeeping(record: Json) -> bool {
    let [kind, subtype, id, message, attachment, origin, is_meta, is_notice] = record.pick([
        "type",
        "subtype",
        "uuid",
        "message",
        "attachment",
        "turnOrigin",
        "isMeta",
        "queueTranscriptOnly",
    ]);
    let is_local_command = || {
        let text = text_of(message.get("content")).unwrap_or_default();
        LOCAL_COMMAND_PREFIXES.iter().any(|prefix| text.starts_with(prefix))
    };
    match &*kind.text().unwrap_or_default() {
        "user" => !origin.is_set() && (is_meta.is_true() || is_notice.is_true() || is_local_command()),
        "assistant" => message.get("model").is(SYNTHETIC_MODEL),
        "system" => !subtype.text().is_some_and(|subtype| subtype.ends_with("_boundary")),
        "attachment" => !attachment.get("type").is("queued_command"),
        "progress" => true,
        // The first holds a prompt, and the second says that the session has gone on in another file.
        "queue-operation" | "continued-in" => false,
        _ => !id.is_present() && !message.is_present(),
    }
}
