//! Which records may change what Codex loads in a way that paneward does not know.
//!
//! Codex builds its history by replaying the whole rollout, so any unknown record may change it. The exception is an
//! event within a turn, which only reports that turn's work to the screen. One between turns acts on the session, as
//! a rollback does.

use crate::agents::agent::Agent;
use crate::agents::codex::Codex;
use crate::formats::transcript::is_later_major;
use crate::json::Json;

/// The types of record whose payload cannot change which messages are loaded.
const BOOKKEEPING: &[&str] = &[
    "dynamic_tools_updated",
    "inter_agent_communication",
    "inter_agent_communication_metadata",
    "realtime_item",
    "retained_context",
    "security_risk_score",
    "session_state",
    "token_usage_record",
    "turn_context",
    "world_state",
];

/// The types of the items that make up the model's input.
const ITEMS: &[&str] = &[
    "additional_tools",
    "agent_message",
    "compaction",
    "compaction_summary",
    "compaction_trigger",
    "configuration_update",
    "context_compaction",
    "custom_tool_call",
    "custom_tool_call_output",
    "function_call",
    "function_call_output",
    "ghost_snapshot",
    "image_generation_call",
    "local_shell_call",
    "message",
    "reasoning",
    "tool_search_call",
    "tool_search_output",
    "web_search_call",
];

/// The types of a message's blocks. Codex drops a whole message for one block that it does not know.
const BLOCKS: &[&str] = &["input_text", "output_text", "input_image", "input_audio"];

/// How the types of the known events start. Old versions do not mark their turns, so any of these may be between turns.
const EVENT_PREFIXES: &[&str] = &[
    "agent_",
    "collab_",
    "context_compacted",
    "dynamic_tool_call_",
    "entered_review_mode",
    "error",
    "exec_command_",
    "exited_review_mode",
    "guardian_",
    "hook_",
    "image_generation_",
    "item_completed",
    "item_started",
    "mcp_",
    "patch_apply_",
    "plan_",
    "sub_agent_activity",
    "task_complete",
    "task_started",
    "thread_goal_",
    "thread_name_updated",
    "thread_queue_changed",
    "thread_rolled_back",
    "thread_settings_applied",
    "token_count",
    "turn_aborted",
    "turn_complete",
    "turn_started",
    "undo_completed",
    "user_message",
    "view_image_tool_call",
    "warning",
    "web_search_",
];

pub(super) fn is_item(kind: Json) -> bool {
    ITEMS.iter().any(|item| kind.is(item))
}

/// What is unknown about a record, if that may bear on the history.
pub(super) fn unknown_in(kind: Json, payload: Json, is_in_turn: bool) -> Option<String> {
    match &*kind.text().unwrap_or_default() {
        "session_meta" => unknown_in_header(payload),
        "response_item" => unknown_in_item(payload),
        "compacted" => payload.get("replacement_history").items().find_map(unknown_in_item),
        "event_msg" if is_in_turn => None,
        "event_msg" => {
            let event = payload.get("type").text()?;
            let is_known = EVENT_PREFIXES.iter().any(|prefix| event.starts_with(prefix));
            if is_known { None } else { Some(event.into_owned()) }
        }
        kind if BOOKKEEPING.contains(&kind) => None,
        kind => Some(kind.to_owned()),
    }
}

fn unknown_in_header(payload: Json) -> Option<String> {
    let [version, mode] = payload.pick(["cli_version", "history_mode"]);
    if let Some(mode) = mode.text()
        && !matches!(&*mode, "paginated" | "legacy")
    {
        return Some(format!("history mode {mode}"));
    }
    let version = version.text()?;
    is_later_major(&version, Codex.tested_version()).then(|| format!("version {version}"))
}

fn unknown_in_item(item: Json) -> Option<String> {
    let [kind, content] = item.pick(["type", "content"]);
    if !is_item(kind) {
        return Some(kind.text().unwrap_or_default().into_owned());
    }
    let mut block_types = content.items().filter_map(|block| block.get("type").text());
    block_types.find(|block| kind.is("message") && !BLOCKS.contains(&&**block)).map(String::from)
}
