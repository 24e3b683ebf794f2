//! Kilo's records are OpenCode's, and are read in the same way.

use super::Kilo;
use crate::agents::Agent;
use crate::agents::opencode::{self, OpenCode};
use crate::formats::scan::{Context, Fields, RecordParser, Shape};
use crate::formats::transcript::{About, Format, Message, Outline, Passage, Repair};
use crate::json::Json;
use crate::model::{Fact, Time};

impl RecordParser for Kilo {
    fn shape(&self) -> &'static Shape {
        OpenCode.shape()
    }

    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact)) {
        OpenCode.read(record, context, emit);
    }

    fn timestamp(&self, record: &Fields) -> Option<Time> {
        OpenCode.timestamp(record)
    }
}

impl Format for Kilo {
    fn owns(&self, record: Json) -> bool {
        OpenCode.owns(record)
    }

    fn message<'a>(&self, record: Json<'a>) -> Option<Message<'a>> {
        OpenCode.message(record)
    }

    fn passages<'a>(&self, record: Json<'a>, emit: &mut dyn FnMut(Passage<'a>)) {
        OpenCode.passages(record, emit);
    }

    fn error(&self, record: Json) -> Option<String> {
        OpenCode.error(record)
    }

    fn describe(&self, record: Json, about: &mut About) {
        OpenCode.describe(record, about);
    }
}

impl Repair for Kilo {
    fn new_outline(&self) -> Box<dyn Outline> {
        opencode::repair::new_outline(self.tested_version())
    }
}
