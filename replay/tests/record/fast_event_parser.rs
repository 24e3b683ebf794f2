//! The fast parser for a corpus's events reads a line as serde_json does, or declines it.

use std::fs;
use std::path::Path;

use paneward_engine::Event;
use paneward_replay::fast_event_parser;

/// What an edit may put into a line.
const INSERTIONS: [&str; 19] = [
    "",
    " ",
    "\t",
    "\"",
    "\\n",
    "\\u0041",
    "é",
    "0",
    "7",
    "-",
    ".5",
    "e1",
    "99999999999999999999",
    ",",
    ":",
    "]",
    "}",
    "null",
    r#","n":1"#,
];

/// Every event of the corpora, which hold both real runs and simulated ones.
fn event_lines() -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpus");
    let mut lines = Vec::new();
    for directory in [&root, &root.join("findings")] {
        for corpus in fs::read_dir(directory).unwrap() {
            // Not every entry is a corpus.
            let Ok(text) = fs::read_to_string(corpus.unwrap().path().join("events.jsonl")) else { continue };
            lines.extend(text.lines().filter(|line| line.starts_with(r#"{"at""#)).map(String::from));
        }
    }
    lines
}

/// Returns whether the fast parser took the line. If it did, asserts that serde_json reads the same event.
fn compare_parsers(line: &str) -> bool {
    let Some(event) = fast_event_parser::from_str::<Event>(line) else { return false };
    assert_eq!(Some(event), serde_json::from_str(line).ok(), "{line}");
    true
}

#[test]
fn what_paneward_writes_takes_the_fast_path() {
    let lines = event_lines();
    assert!(lines.len() > 1000);
    for line in lines {
        let event: Event = serde_json::from_str(&line).unwrap();
        let written = serde_json::to_string(&event).unwrap();
        // A snapshot leaves fields out, so it goes to serde_json. A corpus has a handful at most.
        let has_snapshot = written.contains(r#""captured_at""#);
        let has_escape = written.contains('\\');
        assert!(compare_parsers(&written) || has_snapshot || has_escape, "{written}");
    }
}

#[test]
fn an_edited_line_is_read_as_serde_json_reads_it_or_left_to_it() {
    let lines = event_lines();
    let mut random = fastrand::Rng::with_seed(1);
    let mut compared = 0;
    for _ in 0..50_000 {
        let mut line = random.choice(&lines).unwrap().clone();
        let start = line.floor_char_boundary(random.usize(..=line.len()));
        let end = line.floor_char_boundary(start + random.usize(..3));
        line.replace_range(start..end, random.choice(INSERTIONS).unwrap());
        if compare_parsers(&line) {
            compared += 1;
        }
    }
    assert!(compared > 1000, "only {compared} edits were compared");
}
