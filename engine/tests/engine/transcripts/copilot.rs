//! Copilot's logs.

use paneward_engine::AgentKind::Copilot;
use paneward_engine::Messages;
use paneward_engine::formats::transcript::{Difference, Mode, Reading, difference};
use proptest::prelude::*;

use super::support::{check_repair, diagnose, line_with, repair, stretches, surviving_lines, zeroed};

const TWO_TURNS: &str = include_str!("../../../../tests/samples/copilot/two-turns/events.jsonl");
const COMPACT: &str = include_str!("../../../../tests/samples/copilot/compact/events.jsonl");
const MOVED: &str = include_str!("../../../../tests/samples/copilot/moved/events.jsonl");
const STEERING: &str = include_str!("../../../../tests/samples/copilot/steering/events.jsonl");

fn messages(text: &str) -> (u64, u64, u64) {
    let Messages { loaded, set_aside, hidden } = diagnose(Copilot, text.as_bytes()).messages;
    (loaded, set_aside, hidden)
}

/// The lines up to the first that has `needle`.
fn through<'a>(text: &'a str, needle: &str) -> &'a str {
    let line = line_with(text, &[needle], 0);
    &text[..text.find(line).unwrap() + line.len() + 1]
}

fn reading(text: &str) -> Reading {
    let agent = paneward_engine::agents::profile(Copilot).unwrap().repair().unwrap();
    let mut examiner = paneward_engine::formats::transcript::Examiner::with_digests(agent);
    examiner.feed(text.as_bytes());
    Reading { digests: examiner.take_digests(), diagnosis: examiner.diagnose().unwrap() }
}

#[test]
fn a_message_that_shares_its_line_is_lost_until_a_repair() {
    let prompt = line_with(TWO_TURNS, &["pears"], 0);
    let with_junk = ["\0\0\0", "{\"type\":\"assis"].map(|junk| TWO_TURNS.replace(prompt, &format!("{junk}{prompt}")));
    let joined = TWO_TURNS.replace(&format!("{prompt}\n"), prompt);
    for damaged in with_junk.into_iter().chain([joined]) {
        assert_eq!(messages(&damaged), (3, 0, 1));
        assert_eq!(check_repair(Copilot, &damaged, &[Mode::MalformedLines, Mode::SwallowedRecord], 4), TWO_TURNS);
    }
}

#[test]
fn a_torn_end_is_removed_before_copilot_rewrites_the_log_for_it() {
    for end in ["{\"type\":\"assis", "\0\0"] {
        assert_eq!(check_repair(Copilot, &format!("{TWO_TURNS}{end}"), &[Mode::MalformedLines], 4), TWO_TURNS);
    }
}

#[test]
fn what_copilot_passes_over_is_no_fault() {
    let reformatted = format!("\u{feff}{}", TWO_TURNS.replace('\n', "\r\n\r\n"));
    let unknown = TWO_TURNS.replace("assistant.turn_end", "novel.kind");
    for text in [reformatted, unknown, format!("{TWO_TURNS}{{}}\n")] {
        assert!(diagnose(Copilot, text.as_bytes()).is_healthy(), "{text:?}");
        assert_eq!(messages(&text), (4, 0, 0));
    }
}

#[test]
fn without_its_header_or_a_messages_field_nothing_loads() {
    let header = TWO_TURNS.lines().next().unwrap();
    let reply = line_with(TWO_TURNS, &["ok: apples"], 0);
    for (damaged, mode, left) in [
        (TWO_TURNS[header.len() + 1..].to_owned(), Mode::DamagedHeader, 4),
        (TWO_TURNS.replace(reply, &reply.replace("\"messageId\"", "\"other\"")), Mode::MalformedLines, 4),
        (TWO_TURNS.replace(reply, &reply.replace("\"content\"", "\"other\"")), Mode::MalformedLines, 3),
    ] {
        assert_eq!(messages(&damaged), (0, 0, left));
        check_repair(Copilot, &damaged, &[mode], left);
    }
}

#[test]
fn a_compaction_sets_aside_what_came_before_it_and_a_sub_agents_messages_do_not_count() {
    assert_eq!(messages(COMPACT), (2, 4, 0));
    let without_sub_agent: String = STEERING.split_inclusive('\n').filter(|line| !line.contains("agentId")).collect();
    assert!(without_sub_agent.len() < STEERING.len());
    assert_eq!(messages(STEERING), messages(&without_sub_agent));
}

#[test]
fn a_prompt_that_can_still_be_taken_back_is_not_counted() {
    let waiting = through(TWO_TURNS, "pears");
    assert_eq!(messages(waiting), (2, 0, 0));
    assert_eq!(reading(waiting).digests, reading(through(TWO_TURNS, "ok: apples")).digests);
}

#[test]
fn a_copy_does_not_bring_back_what_copilot_has_rewound() {
    let copied = reading(COMPACT);
    assert_eq!(difference(&reading(through(MOVED, "Rewound")), &copied), Difference::Covers);
    assert_eq!(difference(&reading(through(MOVED, "compaction_complete")), &copied), Difference::Behind);
}

#[test]
fn a_later_major_version_makes_the_count_uncertain() {
    let is_certain = |version| diagnose(Copilot, TWO_TURNS.replace("1.0.102", version).as_bytes()).is_count_certain();
    assert_eq!(["0.0.400", "1.1.0", "2.0.0"].map(is_certain), [true, true, false]);
}

proptest! {
    #[test]
    fn a_repair_keeps_every_message_that_a_power_cut_has_left(stretches in stretches()) {
        let damaged = zeroed(TWO_TURNS, &stretches);
        let survivors = surviving_lines(TWO_TURNS, &damaged);
        prop_assume!(survivors.iter().any(|(_, line)| line.contains("ok: pears")));
        let is_message = |line: &str| line.contains(r#""user.message""#) || line.contains(r#""assistant.message""#);
        let left = survivors.iter().filter(|(_, line)| is_message(line)).count();
        prop_assert_eq!(messages(&repair(Copilot, &damaged)), (left as u64, 0, 0));
    }
}
