//! The shapes that OpenCode 1.19.5 requires of the data of messages and parts.
//!
//! One row of another shape makes its server refuse to list the session's messages, so the screen shows none. If the
//! row's content is at fault, the model gets the history without that row, or no prompt gets an answer.

use crate::json::Json;

/// How well a row's data has its shape, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    /// It does not parse, or lacks some of what the model is given.
    Ruined,
    /// Its role, type or status is one that this version of OpenCode does not have.
    UnknownKind,
    /// Its content is whole, and some detail is missing or of the wrong type.
    Flawed,
    Sound,
}

pub(super) enum Shape {
    Text,
    Number,
    Boolean,
    /// An object with at least these fields.
    Object(&'static [Field]),
    List(&'static Shape),
    /// An object whose field of this name says which further fields it has.
    Tagged(&'static str, &'static [(&'static str, &'static [Field])]),
}

pub(super) enum Field {
    /// Required, and nothing can stand in for it.
    Content(&'static str, Shape),
    /// Required, and a blank value does no harm.
    Detail(&'static str, Shape),
    /// May be absent, but not null.
    Optional(&'static str, Shape),
}

use Field::{Content, Detail, Optional};
use Shape::{Boolean, List, Number, Object, Tagged, Text};

const ANY_OBJECT: Shape = Object(&[]);
const SPAN: Shape = Object(&[Detail("start", Number), Optional("end", Number)]);
const CLOSED_SPAN: Shape = Object(&[Detail("start", Number), Detail("end", Number), Optional("compacted", Number)]);
const MODEL: Shape = Object(&[Detail("providerID", Text), Detail("modelID", Text)]);
const ERROR: Shape = Object(&[Detail("name", Text), Detail("data", ANY_OBJECT)]);
const DIFF: Shape = Object(&[Detail("additions", Number), Detail("deletions", Number)]);
const TOKENS: Shape = Object(&[
    Optional("total", Number),
    Detail("input", Number),
    Detail("output", Number),
    Detail("reasoning", Number),
    Detail("cache", Object(&[Detail("read", Number), Detail("write", Number)])),
]);
const FILE: &[Field] =
    &[Content("mime", Text), Content("url", Text), Optional("filename", Text), Optional("source", ANY_OBJECT)];

const PROMPT: &[Field] = &[
    Content("time", Object(&[Content("created", Number)])),
    Detail("agent", Text),
    Detail("model", MODEL),
    Optional("summary", Object(&[Detail("diffs", List(&DIFF))])),
    Optional("system", Text),
    Optional("tools", ANY_OBJECT),
];
const REPLY: &[Field] = &[
    Content("time", Object(&[Content("created", Number), Optional("completed", Number)])),
    Detail("parentID", Text),
    Detail("modelID", Text),
    Detail("providerID", Text),
    Detail("mode", Text),
    Detail("agent", Text),
    Detail("path", Object(&[Detail("cwd", Text), Detail("root", Text)])),
    Detail("cost", Number),
    Detail("tokens", TOKENS),
    Optional("error", ERROR),
    Optional("summary", Boolean),
    Optional("finish", Text),
];
pub(super) const MESSAGE: Shape = Tagged("role", &[("user", PROMPT), ("assistant", REPLY)]);

const INPUT: Field = Content("input", ANY_OBJECT);
const METADATA: Field = Optional("metadata", ANY_OBJECT);
const COMPLETED_TOOL: &[Field] = &[
    INPUT,
    Content("output", Text),
    Detail("title", Text),
    Detail("metadata", ANY_OBJECT),
    Detail("time", CLOSED_SPAN),
    Optional("attachments", List(&Object(FILE))),
];
const TOOL_STATE: Shape = Tagged(
    "status",
    &[
        ("pending", &[INPUT, Detail("raw", Text)]),
        ("running", &[INPUT, Detail("time", SPAN), Optional("title", Text), METADATA]),
        ("completed", COMPLETED_TOOL),
        ("error", &[INPUT, Content("error", Text), Detail("time", CLOSED_SPAN), METADATA]),
    ],
);
const TEXT: &[Field] = &[
    Content("text", Text),
    Optional("synthetic", Boolean),
    Optional("ignored", Boolean),
    Optional("time", SPAN),
    METADATA,
];
const SNAPSHOT: Field = Optional("snapshot", Text);
pub(super) const PART: Shape = Tagged(
    "type",
    &[
        ("text", TEXT),
        ("reasoning", &[Content("text", Text), Detail("time", SPAN), METADATA]),
        ("tool", &[Content("callID", Text), Content("tool", Text), Content("state", TOOL_STATE), METADATA]),
        ("file", FILE),
        ("agent", &[Content("name", Text)]),
        ("subtask", &[Content("prompt", Text), Detail("description", Text), Detail("agent", Text)]),
        ("compaction", &[Detail("auto", Boolean), Optional("overflow", Boolean), Optional("tail_start_id", Text)]),
        ("step-start", &[SNAPSHOT]),
        ("step-finish", &[Detail("reason", Text), Detail("cost", Number), Detail("tokens", TOKENS), SNAPSHOT]),
        ("snapshot", &[Detail("snapshot", Text)]),
        ("patch", &[Detail("hash", Text), Detail("files", List(&Text))]),
        (
            "retry",
            &[Detail("attempt", Number), Content("error", ERROR), Detail("time", Object(&[Detail("created", Number)]))],
        ),
    ],
);

impl Shape {
    pub(super) fn fit(&self, value: Json) -> Fit {
        let has_type = match self {
            Text => value.is_string(),
            Number => matches!(value.raw(), [b'-' | b'0'..=b'9', ..]),
            Boolean => matches!(value.raw(), b"true" | b"false"),
            List(_) => value.raw().starts_with(b"["),
            Object(_) => value.is_object(),
            Tagged(tag, _) => value.get(tag).is_string(),
        };
        if !has_type {
            return Fit::Ruined;
        }
        if let List(item) = self {
            return value.items().map(|value| item.fit(value)).min().unwrap_or(Fit::Sound);
        }
        let Some(fields) = self.fields(value) else { return Fit::UnknownKind };
        fields.iter().map(|field| field.fit(value)).min().unwrap_or(Fit::Sound)
    }

    /// The fields that this value must have. `None` if its tag is unknown.
    fn fields(&self, value: Json) -> Option<&'static [Field]> {
        match self {
            Object(fields) => Some(fields),
            Tagged(tag, kinds) => {
                let (_kind, fields) = kinds.iter().find(|(kind, _fields)| value.get(tag).is(kind))?;
                Some(fields)
            }
            Text | Number | Boolean | List(_) => Some(&[]),
        }
    }

    /// The JSON of a flawed value, with blanks for the details that are at fault and without such optional fields.
    pub(super) fn mend(&self, value: Json) -> String {
        if self.fit(value) == Fit::Sound {
            return json_text(value);
        }
        let fields = match self {
            Text => return r#""""#.into(),
            Number => return "0".into(),
            Boolean => return "false".into(),
            List(_) => return "[]".into(),
            Object(_) | Tagged(..) => self.fields(value).unwrap_or_default(),
        };
        let mut members = Vec::new();
        for (key, member) in value.members() {
            if !fields.iter().any(|field| key.is(field.name())) {
                members.push(format!("{}:{}", json_text(key), json_text(member)));
            }
        }
        for field in fields {
            let (Content(name, shape) | Detail(name, shape) | Optional(name, shape)) = field;
            let member = value.get(name);
            if !matches!(field, Optional(..)) || shape.fit(member) >= Fit::Flawed {
                members.push(format!(r#""{name}":{}"#, shape.mend(member)));
            }
        }
        format!("{{{}}}", members.join(","))
    }
}

impl Field {
    fn name(&self) -> &'static str {
        let (Content(name, _) | Detail(name, _) | Optional(name, _)) = self;
        name
    }

    fn fit(&self, object: Json) -> Fit {
        let value = object.get(self.name());
        match self {
            Content(_, shape) => shape.fit(value),
            Optional(..) if !value.is_present() => Fit::Sound,
            Detail(_, shape) | Optional(_, shape) => shape.fit(value).max(Fit::Flawed),
        }
    }
}

pub(super) fn json_text(value: Json) -> String {
    String::from_utf8_lossy(value.raw()).into_owned()
}
