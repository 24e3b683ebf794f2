//! What a conversation is: its directory, its date, its title.

use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;

use paneward_engine::formats::transcript::{About, Keyword};
use paneward_engine::json::without_bom;
use paneward_engine::json::{Json, Lines, Tape};
use paneward_engine::{SessionId, Time};
use paneward_support::files::{open_regular, read_small};

use super::Transcript;
use crate::Error;
use crate::clock::from_system;
use crate::stores::{CHUNK_BYTES, MAX_HEADER_BYTES, files};

/// Text that is nested deeper is not searched.
const DEPTH: usize = 32;

pub struct Description {
    pub transcript: Transcript,
    pub about: About,
    pub created: Option<Time>,
}

impl Description {
    pub fn session(&self) -> Option<SessionId> {
        self.transcript.session.clone().or_else(|| self.about.id())
    }

    /// The name of its project's folder, or what that would be.
    pub fn project(&self) -> Option<String> {
        let below_projects = self.transcript.entry.iter().rev().take(4).collect::<Vec<_>>();
        let pattern =
            self.transcript.layout().and_then(|layout| layout.folders().iter().find(|it| it.starts_with("projects/*")));
        let folder = pattern.and_then(|pattern| below_projects.get(pattern.matches('/').count()));
        folder.map(|&name| name.to_owned()).or_else(|| Some(self.about.cwd.as_ref()?.replace('/', "-")))
    }

    pub fn modified(&self) -> Option<Time> {
        self.transcript
            .layout()
            .and_then(|_| Some(from_system(self.transcript.path().metadata().ok()?.modified().ok()?)))
    }

    /// Adds the title, which may take more reading.
    pub fn complete(mut self) -> Self {
        let Self { transcript, about, .. } = &mut self;
        // A title is a nicety, which a transcript that cannot be read goes without.
        let _ = transcript.read_start(about, About::is_complete);
        if let Some(tail) = transcript.tail() {
            let mut tape = Tape::new(DEPTH);
            for line in tail.split(|&byte| byte == b'\n') {
                tape.parse(line).into_iter().for_each(|record| transcript.profile.describe(record, about));
            }
        }
        self
    }
}

impl Transcript {
    /// Reads no more than its date and directory take.
    pub fn describe(self) -> Result<Description, Error> {
        let mut about = About::default();
        match &self.files.metadata {
            Some(path) => {
                if let Some(bytes) = read_small(path) {
                    let mut tape = Tape::new(1);
                    tape.allows_nan = self.profile.allows_nan();
                    let unreadable = || {
                        Error::failed(format!("{path} is not a JSON object"), "`paneward diagnose` still works on it")
                    };
                    self.profile.describe(
                        tape.parse(without_bom(&bytes)).filter(|it| it.is_object()).ok_or_else(unreadable)?,
                        &mut about,
                    );
                }
            }
            None => self.read_start(&mut about, |about| about.cwd.is_some() && about.created.is_some())?,
        }
        Ok(Description { created: about.created_at(), about, transcript: self })
    }

    fn read_start(&self, about: &mut About, is_enough: fn(&About) -> bool) -> Result<(), Error> {
        self.each_record(MAX_HEADER_BYTES, &mut |record| {
            about.take(self.profile, record);
            is_enough(about)
        })
        .map(drop)
    }

    /// Where a name that was given later is found.
    fn tail(&self) -> Option<Vec<u8>> {
        let file = open_regular(self.layout().map(|_| self.path()).filter(|path| !files::is_compressed(path))?).ok()?;
        let length = file.metadata().ok()?.len();
        let mut tail = vec![0; length.min(CHUNK_BYTES as u64) as usize];
        let start = length - tail.len() as u64;
        file.read_exact_at(&mut tail, start).ok().map(|()| tail)
    }

    /// It is an error if the keyword was not found and a line was too long to search.
    pub(super) fn contains(&self, keyword: &Keyword) -> Result<bool, Error> {
        let walk = self.walk_records(u64::MAX, &mut |record| keyword.is_in(self.profile, record))?;
        if let (false, Some(line)) = (walk.is_done, walk.overlong_line) {
            let problem = format!("line {line} of {} is longer than 64 MiB, and was not searched", self.path());
            return Err(Error::failed(problem, "search that file with grep"));
        }
        Ok(walk.is_done)
    }

    /// Visits the sound records in about its first `limit` bytes, until one is the last that is wanted.
    pub(super) fn each_record(&self, limit: u64, is_last: &mut dyn FnMut(Json) -> bool) -> Result<bool, Error> {
        Ok(self.walk_records(limit, is_last)?.is_done)
    }

    fn walk_records(&self, limit: u64, is_last: &mut dyn FnMut(Json) -> bool) -> Result<Walk, Error> {
        let mut walk = Walk { is_done: false, overlong_line: None };
        let (mut lines, mut tape) = (Lines::default(), Tape::new(DEPTH));
        tape.allows_nan = self.profile.allows_nan();
        self.stream(&mut |chunk| {
            lines.feed(if chunk.is_empty() { b"\n" } else { chunk }, &mut |line| match line.content() {
                _ if walk.is_done => {}
                Some(content) => walk.is_done = tape.parse(content).is_some_and(&mut *is_last),
                None => walk.overlong_line = Some(line.number),
            });
            if walk.is_done || lines.fed() > limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(walk)
    }
}

/// How a walk over a transcript's records ended.
struct Walk {
    is_done: bool,
    /// The number of a line that was passed over for its length.
    overlong_line: Option<u64>,
}
