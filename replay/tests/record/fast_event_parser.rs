//! The fast path for a corpus's events, held against serde_json.

use paneward_engine::Event;
use paneward_replay::fast_event_parser;

/// Every event of the corpora, which have real runs and simulated ones.
fn lines() -> Vec<String> {
    let root = std::path::Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../corpus"));
    let corpora =
        [root.into(), root.join("findings")].into_iter().flat_map(|it| std::fs::read_dir(it).expect("corpora"));
    let text: String = corpora
        .flat_map(|corpus| std::fs::read_to_string(corpus.expect("a corpus").path().join("events.jsonl")))
        .collect();
    text.lines().filter(|line| line.starts_with(r#"{"at""#)).map(String::from).collect()
}

/// Says whether the fast path took it.
fn agrees(line: &str) -> bool {
    let Some(fast) = fast_event_parser::from_str::<Event>(line) else { return false };
    assert_eq!(Some(fast), serde_json::from_str(line).ok(), "{line}");
    true
}

#[test]
fn what_paneward_writes_takes_the_fast_path() {
    let lines = lines();
    assert!(lines.len() > 1000);
    for line in lines {
        let written = serde_json::to_string(&serde_json::from_str::<Event>(&line).unwrap()).unwrap();
        // A snapshot leaves fields out, so it goes to serde_json. A corpus has a handful at most.
        let has_snapshot = written.contains(r#""captured_at""#);
        assert!(agrees(&written) || has_snapshot || written.contains('\\'), "{written}");
    }
}

#[test]
fn an_edited_line_is_read_as_serde_json_reads_it_or_left_to_it() {
    const PIECES: [&str; 19] = [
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
    let (lines, mut random) = (lines(), fastrand::Rng::with_seed(1));
    let mut edited = || {
        let mut line = random.choice(&lines).unwrap().clone();
        let start = line.floor_char_boundary(random.usize(..=line.len()));
        let end = line.floor_char_boundary(start + random.usize(..3));
        line.replace_range(start..end, random.choice(PIECES).unwrap());
        line
    };
    let taken = (0..50_000).filter(|_| agrees(&edited())).count();
    assert!(taken > 1000, "only {taken} edits were compared");
}
