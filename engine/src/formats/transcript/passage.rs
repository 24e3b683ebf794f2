//! The pieces of a message that a reader sees: texts, tool calls and their output.

use serde::Serialize;

use super::message::{Message, Role};
use crate::json::{Json, Tape};

const INNER_JSON_DEPTH: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PassageKind {
    Prompt,
    Reply,
    /// The arguments of a call to a tool.
    Call,
    /// What a tool returns, or what the agent adds by itself.
    Output,
    /// A line of a transcript whose format is unknown.
    Line,
}

impl PassageKind {
    /// Whether the user and the model say this to each other.
    pub fn is_said(self) -> bool {
        matches!(self, Self::Prompt | Self::Reply | Self::Line)
    }
}

pub enum Body<'a> {
    /// A string, or a value with strings inside.
    Json(Json<'a>),
    /// A text that is put together from parts of the record.
    Text(String),
}

pub struct Passage<'a> {
    pub kind: PassageKind,
    /// The name of the tool that is called.
    pub tool: Option<Json<'a>>,
    pub body: Body<'a>,
}

impl<'a> Passage<'a> {
    pub(crate) fn new(kind: PassageKind, value: Json<'a>) -> Self {
        Self { kind, tool: None, body: Body::Json(value) }
    }

    pub(crate) fn call(tool: Json<'a>, arguments: Json<'a>) -> Self {
        Self { kind: PassageKind::Call, tool: Some(tool), body: Body::Json(arguments) }
    }

    /// Many agents keep a tool's arguments or its output as a JSON object within a string. This passes on that object.
    pub(crate) fn with_inner_json<T>(&self, read: impl FnOnce(Json) -> T) -> Option<T> {
        match self.body {
            Body::Json(value) if !self.kind.is_said() && value.raw().starts_with(b"\"{") => {
                Tape::new(INNER_JSON_DEPTH).parse(&value.bytes()?).map(read)
            }
            _ => None,
        }
    }

    /// The body for a person to read.
    pub fn text(&self) -> String {
        match self.body {
            Body::Text(ref text) => text.clone(),
            Body::Json(value) => self.with_inner_json(to_text).unwrap_or_else(|| to_text(value)),
        }
    }
}

/// An object has a line for each member.
fn to_text(value: Json) -> String {
    let plain = |value: Json| value.text().unwrap_or_else(|| String::from_utf8_lossy(value.raw())).into_owned();
    if value.is_object() {
        let lines: Vec<_> = value.members().map(|(key, value)| format!("{}: {}", plain(key), plain(value))).collect();
        return lines.join("\n");
    }
    if value.is_set() { plain(value) } else { String::new() }
}

pub(crate) fn emit_message<'a>(message: &Message<'a>, emit: &mut dyn FnMut(Passage<'a>)) {
    let kind = match message.role {
        Role::User => PassageKind::Prompt,
        Role::Assistant => PassageKind::Reply,
        Role::Other => PassageKind::Output,
    };
    emit_blocks(message.content, kind, emit);
}

/// Reads a string, a block or a list of blocks, in the forms of the model providers' APIs. Its texts are of `kind`.
///
/// Images and the model's reasoning are left out.
pub(crate) fn emit_blocks<'a>(content: Json<'a>, kind: PassageKind, emit: &mut dyn FnMut(Passage<'a>)) {
    if content.is_string() {
        return emit(Passage::new(kind, content));
    }
    // Only a list has items, and only a single block has members, so this loop reads either.
    for block in content.items().chain([content]) {
        let [block_type, text, is_thought, name, input, arguments, result, call, response] = block.pick([
            "type",
            "text",
            "thought",
            "name",
            "input",
            "arguments",
            "content",
            "functionCall",
            "functionResponse",
        ]);
        let is_text = block_type.text().is_none_or(|name| name.to_lowercase().ends_with("text"));
        if text.is_string() && is_text && !is_thought.is_true() {
            emit(Passage::new(kind, text));
        } else if name.is_string() && (input.is_set() || arguments.is_set()) {
            emit(Passage::call(name, if input.is_set() { input } else { arguments }));
        } else if call.is_set() {
            emit(Passage::call(call.get("name"), call.get("args")));
        } else if response.is_set() {
            emit(Passage::new(PassageKind::Output, response.get("response")));
        } else if block_type.is("tool_result") {
            emit_blocks(result, PassageKind::Output, emit);
        }
    }
}
