//! The JSON index, compared with serde_json.

use paneward_engine::Time;
use paneward_engine::json::{Json, Line, Lines, Tape};
use proptest::prelude::*;
use serde::de::IgnoredAny;
use serde_json::Value;

/// Bytes that matter to the grammar, or that are not UTF-8.
const DAMAGING_BYTES: &[u8] = b"\"\\{}[],:0-e.u\0\n \xff";
/// Texts that look like the times that paneward writes, of which many are no valid time.
const TIME_LIKE: &str = "[0-9]{4}-[01][0-9]-[0-3][0-9][T ][0-2][0-9]:[0-6][0-9]:[0-6]0\\.[0-9a]{3}Z";

fn any_value() -> impl Strategy<Value = Value> {
    let text = || "[a-c\"\\\\/\n\t\u{1}é😀 {}]{0,150}";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        text().prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// Copies a parsed value through its lookups.
fn rebuild(json: Json) -> Value {
    match json.raw()[0] {
        b'{' => {
            let mut object = serde_json::Map::new();
            for (key, _) in json.members() {
                let key = key.text().unwrap();
                object.insert(key.to_string(), rebuild(json.get(&key)));
            }
            Value::Object(object)
        }
        b'[' => json.items().map(rebuild).collect(),
        b'"' => json.text().unwrap().into(),
        _ => serde_json::from_slice(json.raw()).unwrap(),
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_parser_reads_what_serde_json_wrote(value in any_value()) {
        for text in [value.to_string(), format!(" {value:#}\r")] {
            prop_assert_eq!(&rebuild(Tape::new(8).parse(text.as_bytes()).unwrap()), &value);
        }
    }

    #[test]
    fn the_parser_refuses_what_serde_json_refuses(
        value in any_value(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(DAMAGING_BYTES)), 1..30),
    ) {
        for (at, byte) in edits {
            let mut bytes = value.to_string().into_bytes();
            *at.get_mut(&mut bytes) = byte;
            let is_json = str::from_utf8(&bytes).is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok());
            prop_assert_eq!(Tape::new(1).parse(&bytes).is_some(), is_json, "{}", bytes.escape_ascii());
        }
    }

    #[test]
    fn the_fast_path_for_times_in_json_agrees_with_the_general_parser(text in TIME_LIKE) {
        let from_json = serde_json::from_value::<Time>(text.clone().into());
        prop_assert_eq!(from_json.ok(), text.parse::<Time>().ok());
    }

    #[test]
    fn lines_do_not_depend_on_where_reads_end(text in "[ab\n]{0,40}", piece_bytes in 1..9_usize) {
        let mut lines = Lines::default();
        let mut seen = Vec::new();
        let mut note = |line: Line| {
            assert_eq!(line.bytes, Some(text[line.start as usize..line.end as usize].trim_end().as_bytes()));
            seen.push(line.number);
        };
        for piece in text.as_bytes().chunks(piece_bytes) {
            lines.feed(piece, &mut note);
        }
        lines.finish(&mut note);
        prop_assert_eq!(seen, (1..=text.lines().count() as u64).collect::<Vec<_>>());
    }
}

#[test]
fn the_parser_takes_all_that_the_grammar_allows() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let line = format!(r#"{{"a":1,"\u0061":"\ud800","n":1e999,"deep":{deep}}}"#);
    assert_eq!(*Tape::new(1).parse(line.as_bytes()).unwrap().get("a").bytes().unwrap(), [0xed, 0xa0, 0x80]);
}
