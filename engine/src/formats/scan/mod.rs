//! Streams an agent's JSONL log into [`Fact`]s, in constant memory however long a line is.

mod fields;
mod walker;

use memchr::memchr;

pub use fields::{Field, Fields};
use walker::{Verdict, Walker};

pub use crate::json::without_bom;
use crate::model::{Fact, Prompt, Secret, SessionId, Time};

/// Turns the records of one agent's log into facts.
pub trait RecordParser: Sync {
    /// The fields that [`Self::read`] and [`Self::timestamp`] look at.
    fn shape(&self) -> &'static Shape;

    /// Emits the facts that one record states.
    fn read(&self, record: &Fields, context: &mut Context, emit: &mut dyn FnMut(Fact));

    /// The time that the agent wrote into the record.
    fn timestamp(&self, record: &Fields) -> Option<Time>;
}

/// The fields that an agent's records are read by.
pub struct Shape {
    pub fields: &'static [Field],
    /// Whether the fields seen so far show that the rest of the line cannot matter.
    pub irrelevant: fn(&Fields) -> bool,
}

/// What reading one log remembers from record to record.
#[derive(Default)]
pub struct Context {
    /// Without one, prompts are not digested.
    pub secret: Option<Secret>,
    /// The conversation that the records name.
    pub session: Option<SessionId>,
    /// Whether this is a sub-agent's own log. `None` lets the first record tell.
    pub child: Option<bool>,
    /// The id of the latest turn, in a format that names them.
    pub turn: Option<String>,
    /// That turn has logged an error.
    pub has_erred: bool,
}

impl Context {
    pub(crate) fn prompt(&self, text: Option<&str>, exact: bool) -> Prompt {
        let digest = self.secret.as_ref().zip(text).map(|(secret, text)| secret.digest_text(text.as_bytes()));
        Prompt { exact: exact && digest.is_some(), digest, automatic: false }
    }
}

pub struct Scanner {
    agent: &'static dyn RecordParser,
    walker: Walker,
    context: Context,
    fed: u64,
    whole: u64,
    malformed: u64,
}

impl Scanner {
    pub fn new(agent: &'static dyn RecordParser, context: Context) -> Self {
        Self { agent, walker: Walker::new(agent.shape()), context, fed: 0, whole: 0, malformed: 0 }
    }

    /// Takes the next bytes of the log, cut anywhere. `emit` also gets the record's own timestamp.
    pub fn feed(&mut self, mut bytes: &[u8], emit: &mut dyn FnMut(Fact, Option<Time>)) {
        while let Some(end) = memchr(b'\n', bytes) {
            self.walker.feed(&bytes[..end]);
            self.end_line(emit);
            self.fed += end as u64 + 1;
            self.whole = self.fed;
            bytes = &bytes[end + 1..];
        }
        self.walker.feed(bytes);
        self.fed += bytes.len() as u64;
    }

    /// Passes over the rest of the present line, as when reading starts in mid-file.
    pub fn skip_line(&mut self) {
        self.walker.skip();
    }

    /// Takes a last line that has no line end. A log that may still grow must not be finished.
    pub fn finish(&mut self, emit: &mut dyn FnMut(Fact, Option<Time>)) {
        self.end_line(emit);
    }

    fn end_line(&mut self, emit: &mut dyn FnMut(Fact, Option<Time>)) {
        match self.walker.verdict() {
            Verdict::Record => {
                let fields = self.walker.fields();
                let agent = self.agent;
                agent.read(fields, &mut self.context, &mut |fact| emit(fact, agent.timestamp(fields)));
            }
            Verdict::Malformed => self.malformed += 1,
            Verdict::Nothing => {}
        }
        self.walker.reset();
    }

    /// Bytes fed so far.
    pub fn fed(&self) -> u64 {
        self.fed
    }

    /// Bytes fed so far, up to the end of the last whole line.
    pub fn whole(&self) -> u64 {
        self.whole
    }

    /// Malformed lines since the last call.
    pub fn take_malformed(&mut self) -> u64 {
        std::mem::take(&mut self.malformed)
    }

    pub fn session(&self) -> Option<&SessionId> {
        self.context.session.as_ref()
    }
}
