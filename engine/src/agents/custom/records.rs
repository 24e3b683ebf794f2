//! The log that paneward keeps of a custom agent's reports: what goes into it, and reading it back.

use std::str::FromStr;

use serde::Serialize;

use super::Custom;
use crate::formats::scan::{Context, Fields, RecordParser, Shape, record_fields};
use crate::model::{Activity, Fact, Outcome, Prompt, SessionId, Time};

/// What an agent can report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Busy,
    Idle,
    Blocked,
    Done,
    Failed,
}

/// What a record of the log says.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A process has entered the session.
    Opened,
    Began,
    Completed,
    Interrupted,
    Failed,
}

impl State {
    pub fn of(activity: Activity) -> Self {
        match activity {
            Activity::Working => Self::Busy,
            Activity::Blocked => Self::Blocked,
            Activity::Finished => Self::Done,
            Activity::Failed => Self::Failed,
            Activity::Idle | Activity::Browsing | Activity::Background => Self::Idle,
        }
    }

    /// The start or the end of a turn, if the report is one.
    pub fn event(self, is_in_turn: bool) -> Option<Event> {
        match (self, is_in_turn) {
            (Self::Busy, false) => Some(Event::Began),
            (Self::Done, true) => Some(Event::Completed),
            (Self::Failed, true) => Some(Event::Failed),
            (Self::Idle, true) => Some(Event::Interrupted),
            _ => None,
        }
    }

    /// The word for it in a registry.
    pub fn status(self) -> &'static str {
        match self {
            Self::Busy => "busy",
            Self::Blocked => "waiting",
            Self::Idle | Self::Done | Self::Failed => "idle",
        }
    }
}

impl FromStr for State {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        match word {
            "busy" => Ok(Self::Busy),
            "idle" => Ok(Self::Idle),
            "blocked" => Ok(Self::Blocked),
            "done" => Ok(Self::Done),
            "failed" => Ok(Self::Failed),
            _ => Err("the states are busy, idle, blocked, done and failed"),
        }
    }
}

record_fields! {
    "version" => VERSION,
    "at" => AT,
    "event" => EVENT,
    "session" => SESSION,
    "cwd" => CWD,
}

static SHAPE: Shape = Shape { fields: FIELDS, is_irrelevant: |_| false };

impl RecordParser for Custom {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact)) {
        if let Some(version) = record.text(VERSION).filter(|version| version != "1") {
            return emit(Fact::unsupported("log of reports", &version));
        }
        match record.text(EVENT).as_deref().unwrap_or_default() {
            "opened" => {
                context.session = record.text(SESSION).and_then(|id| SessionId::parse(&id));
                emit(Fact::header(record.text(CWD), false, None));
            }
            "began" => emit(Fact::Start(Prompt::default())),
            "completed" => emit(Fact::End(Outcome::Completed)),
            "interrupted" => emit(Fact::End(Outcome::Interrupted)),
            "failed" => emit(Fact::End(Outcome::Failed)),
            _ => {}
        }
    }

    fn timestamp(&self, record: &Fields) -> Option<Time> {
        record.text(AT)?.parse().ok()
    }
}
