//! The picker's searches and previews. Each runs on a thread, and gives up once a later one has begun.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::JoinHandle;

use paneward_engine::formats::search::Term;
use paneward_engine::formats::transcript::{PassageKind, Section};
use paneward_live::search::{self, Found, Progress, Readable, Search};
use paneward_live::stores::Scope;

use crate::output;

const MAX_PREVIEW_LINES: usize = 200;
const LINES_BEFORE_MATCH: usize = 1;
const MAX_LINE_CHARS: usize = 300;
const CHARS_BEFORE_MATCH: usize = 60;

/// What a job and its owner share.
#[derive(Default)]
pub struct Counters {
    is_cancelled: AtomicBool,
    expected: AtomicU64,
    done: AtomicU64,
    skipped: AtomicU64,
}

impl Progress for Counters {
    fn expect(&self, steps: usize) {
        self.expected.fetch_add(steps as u64, Ordering::Relaxed);
    }

    fn step(&self) {
        self.done.fetch_add(1, Ordering::Relaxed);
    }

    fn skip(&self, _error: &paneward_live::Error) {
        self.skipped.fetch_add(1, Ordering::Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}

/// Runs one job at a time. A job that is asked for meanwhile cancels that one, and takes the place of any that waits.
pub struct Worker<T> {
    running: Option<(JoinHandle<T>, Arc<Counters>)>,
    waiting: Option<Job<T>>,
}

type Job<T> = Box<dyn FnOnce(&Counters) -> T + Send>;

impl<T: Send + 'static> Worker<T> {
    pub fn new() -> Self {
        Self { running: None, waiting: None }
    }

    pub fn ask(&mut self, job: impl FnOnce(&Counters) -> T + Send + 'static) {
        self.cancel();
        self.waiting = Some(Box::new(job));
    }

    pub fn is_busy(&self) -> bool {
        self.running.is_some() || self.waiting.is_some()
    }

    /// The steps that the running job has made, and those that it expects.
    pub fn steps(&self) -> Option<(u64, u64)> {
        let (_thread, counters) = self.running.as_ref()?;
        Some((counters.done.load(Ordering::Relaxed), counters.expected.load(Ordering::Relaxed)))
    }

    /// Starts the job that waits, if it can. Returns the result of the latest job once, when that has ended.
    pub fn poll(&mut self) -> Option<T> {
        let ended = self.running.take_if(|(thread, _counters)| thread.is_finished());
        if self.running.is_none()
            && let Some(job) = self.waiting.take()
        {
            let counters = Arc::new(Counters::default());
            let shared = Arc::clone(&counters);
            self.running = Some((std::thread::spawn(move || job(&shared)), counters));
        }
        ended.filter(|(_thread, counters)| !counters.is_cancelled())?.0.join().ok()
    }

    pub fn cancel(&mut self) {
        self.waiting = None;
        if let Some((_thread, counters)) = &self.running {
            counters.is_cancelled.store(true, Ordering::Relaxed);
        }
    }

    /// Waits for the running job, so that it can remove what it has unpacked of a copy.
    pub fn stop(mut self) {
        self.cancel();
        if let Some((thread, _counters)) = self.running {
            // A thread that has panicked has printed that itself.
            let _ = thread.join();
        }
    }
}

#[derive(Default)]
pub struct Results {
    pub found: Vec<Found>,
    pub terms: Vec<Term>,
    /// What is wrong with the search, or how much it has left out.
    pub problem: Option<String>,
}

pub fn search(scope: &Scope, search: Search, counters: &Counters) -> Results {
    let (found, upkeep) = match search::find(scope, &search, counters) {
        Ok(result) => result,
        Err(error) => return Results { problem: Some(error.to_string()), ..Results::default() },
    };
    upkeep.run();
    let skipped = counters.skipped.load(Ordering::Relaxed);
    let problem = (skipped > 0).then(|| format!("{skipped} unreadable; `paneward find` names them"));
    Results { found, terms: search.terms, problem }
}

pub struct PreviewLine {
    pub kind: PassageKind,
    pub text: String,
}

/// The conversation from just before the first line with a term, or else its end.
pub fn preview(target: &str, scope: &Scope, terms: &[Term], shows_tools: bool, counters: &Counters) -> Preview {
    let mut preview = Preview::default();
    let mut take = |section| {
        if let Section::Paragraph(paragraph) = section
            && (shows_tools || paragraph.kind.is_said())
        {
            for line in paragraph.text.lines().filter(|line| !line.trim().is_empty()) {
                preview.add(paragraph.kind, line, terms);
            }
        }
        !preview.is_full() && !counters.is_cancelled()
    };
    if let Err(error) = Readable::open(target, scope).and_then(|readable| readable.read(&mut take)) {
        preview.lines.push_back(PreviewLine { kind: PassageKind::Output, text: error.to_string() });
    }
    preview
}

#[derive(Default)]
pub struct Preview {
    pub lines: VecDeque<PreviewLine>,
    /// Otherwise the lines are the conversation's last.
    pub starts_at_match: bool,
}

impl Preview {
    fn is_full(&self) -> bool {
        self.starts_at_match && self.lines.len() >= MAX_PREVIEW_LINES
    }

    fn add(&mut self, kind: PassageKind, line: &str, terms: &[Term]) {
        if self.is_full() {
            return;
        }
        let found = terms.iter().find_map(|term| term.find_in(line));
        if !self.starts_at_match {
            let kept = if found.is_some() { LINES_BEFORE_MATCH } else { MAX_PREVIEW_LINES };
            self.lines.drain(..self.lines.len().saturating_sub(kept));
            self.starts_at_match = found.is_some();
        }
        // A long line is shown from shortly before its match.
        let before = &line[..found.map_or(0, |found| found.start)];
        let text = match before.char_indices().nth_back(CHARS_BEFORE_MATCH) {
            Some((start, _)) => format!("…{}", output::abridge(&line[start..], MAX_LINE_CHARS)),
            None => output::abridge(line, MAX_LINE_CHARS),
        };
        self.lines.push_back(PreviewLine { kind, text });
    }
}
