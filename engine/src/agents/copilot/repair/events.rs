//! Counts the messages of a log as Copilot replays it, and notes what is wrong with it.

use std::ops::Range;

use crate::agents::Agent;
use crate::agents::copilot::transcript::is_sub_agents;
use crate::agents::copilot::{Copilot, FORMAT_VERSION};
use crate::formats::transcript::{
    Damage, Diagnosis, Edit, Effect, Finding, MessageDigest, MessageHasher, Mode, Record, Replacement, is_later_major,
};
use crate::json::Json;
use crate::model::{Messages, SessionId, Time};

#[derive(Clone, Copy, Default, PartialEq)]
enum Header {
    #[default]
    Missing,
    Swallowed,
    Readable,
}

#[derive(Default)]
pub(super) struct Events {
    header: Header,
    /// The time of the first record.
    first_time: Option<Time>,
    /// The length of a byte-order mark in front of a sound first line.
    first_mark_bytes: u64,
    records: usize,
    prompts: usize,
    messages: Messages,
    /// The counts when the compaction that is under way began. Its summary replaces only those messages.
    before_compaction: Option<Messages>,
    /// The last prompt, while nothing has followed it. Esc deletes such a one, so it does not count yet.
    unanswered: Option<Option<MessageDigest>>,
    /// When the user last rewound the session. A rewind deletes earlier rewinds' records too, so those cannot be counted.
    rewound_at: u64,
    damage: Vec<Damage>,
    /// The lines of the records that Copilot does not see, and for each whether it is a message.
    swallowed: Vec<(u32, bool)>,
    /// The lines of the messages for which Copilot refuses the log.
    refused: Vec<u32>,
    /// The changes that a repair makes within whole records.
    mends: Vec<(Range<u64>, &'static str)>,
    unknown: Option<Finding>,
    pub digests: Vec<MessageDigest>,
}

impl Events {
    pub(super) fn read_damage(&mut self, damage: &Damage) {
        self.damage.push(damage.clone());
    }

    pub(super) fn read_record(&mut self, record: &Record) {
        let [kind, data, at] = record.json.pick(["type", "data", "timestamp"]);
        let time = at.text().and_then(|text| Time::parse_loosely(&text).ok());
        let kind = kind.text().unwrap_or_default();
        let has_stray_mark = record.has_bom && record.line > 1 && !record.is_salvaged;
        if has_stray_mark {
            self.mends.push((record.range.start..record.range_of(record.json).start, ""));
        }
        let is_swallowed = record.is_salvaged || has_stray_mark;
        self.records += 1;
        if self.records == 1 {
            self.first_time = time;
            if record.has_bom && !is_swallowed {
                self.first_mark_bytes = record.range_of(record.json).start;
            }
            if kind == "session.start" {
                self.header = if is_swallowed { Header::Swallowed } else { Header::Readable };
                return self.read_version(data, record.line);
            }
        }

        let is_message = kind == "user.message" || kind == "assistant.message";
        if is_message && !self.check_fields(record, &kind, data) {
            return;
        }
        let is_own = !is_sub_agents(record.json);
        if is_swallowed {
            self.swallowed.push((record.line, is_message && is_own));
        }
        match &*kind {
            _ if !is_own => {}
            _ if is_message => self.add_message(record, &kind, data, is_swallowed),
            "session.error" | "session.resume" => self.count_unanswered(),
            "session.compaction_start" => {
                self.count_unanswered();
                self.before_compaction = Some(self.messages);
            }
            "session.compaction_complete" if data.get("success").is_true() && !is_swallowed => {
                let replaced = self.before_compaction.take().unwrap_or(self.messages);
                self.set_aside(replaced);
            }
            "session.context_cleared" if !is_swallowed => self.set_aside(self.messages),
            "session.info" if data.get("infoType").is("rewind") => {
                self.rewound_at = self.rewound_at.max(time.map_or(0, |time| time.0.max(0).cast_unsigned()));
            }
            _ => {}
        }
    }

    fn read_version(&mut self, header: Json, line: u32) {
        let [format, version] = header.pick(["version", "copilotVersion"]);
        let version = version.text().unwrap_or_default();
        if format.integer() > Some(FORMAT_VERSION) || is_later_major(&version, Copilot.tested_version()) {
            self.unknown = Some(Finding::unknown_record(line, format!("version {version}")));
        }
    }

    /// Notes a message that lacks a field. Returns false if it has lost its text, so that a repair removes it.
    fn check_fields(&mut self, record: &Record, kind: &str, data: Json) -> bool {
        let [content, id] = data.pick(["content", "messageId"]);
        let mend = if !content.is_string() {
            (record.range_of(record.json), "")
        } else if kind == "user.message" || id.is_string() {
            return true;
        } else if id.is_present() {
            (record.range_of(id), r#""""#)
        } else {
            let after_brace = record.range_of(data).start + 1;
            (after_brace..after_brace, r#""messageId":"","#)
        };
        self.refused.push(record.line);
        self.mends.push(mend);
        content.is_string()
    }

    fn add_message(&mut self, record: &Record, kind: &str, data: Json, is_swallowed: bool) {
        self.count_unanswered();
        let digest = record.wants_digest.then(|| {
            let mut hasher = MessageHasher::new(kind);
            hasher.add(data.get("content"));
            for request in data.get("toolRequests").items() {
                request.pick(["name", "arguments"]).into_iter().for_each(|value| hasher.add(value));
            }
            hasher.finish()
        });
        let is_prompt = kind == "user.message";
        self.prompts += usize::from(is_prompt);
        if is_swallowed {
            self.messages.hidden += 1;
        } else if is_prompt {
            self.unanswered = Some(digest);
            return;
        } else {
            self.messages.loaded += 1;
        }
        self.digests.extend(digest);
    }

    fn count_unanswered(&mut self) {
        if let Some(digest) = self.unanswered.take() {
            self.messages.loaded += 1;
            self.digests.extend(digest);
        }
    }

    fn set_aside(&mut self, replaced: Messages) {
        let loaded = replaced.loaded.min(self.messages.loaded);
        let hidden = replaced.hidden.min(self.messages.hidden);
        self.messages.loaded -= loaded;
        self.messages.hidden -= hidden;
        self.messages.set_aside += loaded + hidden;
    }

    pub(super) fn diagnosis(&self) -> Diagnosis {
        let mut findings = Vec::from_iter(self.unknown.clone());
        if self.prompts == 0 && self.messages.held() == 0 {
            findings.push(Finding::new(Mode::NothingToResume, Effect::StopsAgent, None));
        } else if self.header != Header::Readable {
            findings.push(Finding::new(Mode::DamagedHeader, Effect::StopsAgent, 1));
        }
        findings.extend(self.refused.iter().map(|&line| Finding::new(Mode::MalformedLines, Effect::StopsAgent, line)));
        let is_refused = findings.iter().any(Finding::is_fault);

        // Copilot would delete such a line with no backup, by rewriting a log that paneward then follows.
        for damage in &self.damage {
            findings.push(Finding::new(Mode::MalformedLines, Effect::LosesHistory, damage.line));
        }
        for &(line, is_message) in &self.swallowed {
            let effect = if is_message && self.messages.hidden > 0 { Effect::LosesHistory } else { Effect::SelfMended };
            findings.push(Finding::new(Mode::SwallowedRecord, effect, line));
        }
        let mut diagnosis = Diagnosis {
            findings,
            messages: self.messages,
            entries: self.records,
            prompts: self.prompts,
            revisions: self.rewound_at,
            ..Diagnosis::default()
        };
        if is_refused {
            diagnosis.load_nothing();
        }
        diagnosis
    }

    pub(super) fn plan_repair(&self, length: u64, session: Option<&SessionId>) -> Edit {
        let mut replacements = Vec::new();
        if self.header == Header::Missing
            && let Some(session) = session
        {
            // A byte-order mark would not be harmless on the second line.
            replacements.push(Replacement::text(0..self.first_mark_bytes, self.new_header(session)));
        }
        replacements.extend(self.damage.iter().flat_map(Replacement::around_salvaged));
        replacements.extend(self.mends.iter().map(|(range, text)| Replacement::text(range.clone(), *text)));
        Edit::replacing(length, replacements)
    }

    /// The session's id serves as the event's too.
    fn new_header(&self, session: &SessionId) -> String {
        let at = self.first_time.unwrap_or_default().to_string();
        let data = serde_json::json!({
            "sessionId": session,
            "version": FORMAT_VERSION,
            "producer": "copilot-agent",
            "copilotVersion": Copilot.tested_version(),
            "startTime": at,
        });
        format!(r#"{{"type":"session.start","data":{data},"id":"{session}","timestamp":"{at}","parentId":null}}"#)
            + "\n"
    }
}
