//! A follower gets each decision once and in order, or a gap in its place.

use std::collections::BTreeSet;

use paneward_fleet_engine::publishing::{InJournal, Mark, OnServer, Position};
use paneward_fleet_engine::view::Notice;
use paneward_fleet_engine::wire::{DecisionMessage, WINDOW};

use crate::reader::{Reader, decision, summary, time_of, token};

fn read(reader: &mut Reader, messages: &[(&str, u64, u64, u64)]) -> String {
    for &(epoch, after, acked, n) in messages {
        reader.read_decision(decision(epoch, after, acked, n));
    }
    reader.told()
}

#[test]
fn a_decision_that_is_early_waits_and_one_that_is_repeated_is_dropped() {
    let mut reader = Reader::default();
    assert_eq!(read(&mut reader, &[("a", 0, 0, 1), ("a", 2, 0, 3), ("a", 2, 1, 3)]), "a1");
    reader.catch_up(&summary("a", 1));
    assert_eq!((reader.told().as_str(), reader.fleet.held()[0].1), ("", 1));
    assert_eq!(read(&mut reader, &[("a", 0, 0, 1), ("a", 1, 1, 2), ("a", 2, 1, 3)]), "a2 a3");
}

#[test]
fn each_kind_of_loss_has_its_gap() {
    let mut reader = Reader::default();
    assert_eq!(read(&mut reader, &[("a", 4, 4, 5), ("a", 5, 5, 9)]), "(a1-4 NotOnServer) a5 (a6-8 NotInJournal) a9");
    assert_eq!(read(&mut reader, &[("a", 10, 9, 11)]), "");
    reader.catch_up(&summary("a", 13));
    assert_eq!(reader.told(), "(a10-10 NotOnServer) a11 (a12-13 NotOnServer)");
    let next_epoch = read(&mut reader, &[("a", 14, 13, 15), ("b", 0, 0, 1)]);
    assert_eq!(next_epoch, "(a14-14 NotOnServer) a15 (a16- NewEpoch) b1");
    assert_eq!(read(&mut reader, &[("a", 4, 4, 5), ("b", 0, 0, 1), ("b", 1, 1, 2)]), "b2", "the stream is read again");
}

#[test]
fn a_number_that_comes_again_with_another_decision_is_no_repeat() {
    let at =
        |time: u64, n: u64| decision("a", n - 1, n - 1, n).replace(&time_of(n).to_string(), &time_of(time).to_string());
    let mut reader = Reader::default();
    // A clock that goes back orders nothing, and makes no repeat look new.
    [(10, 1), (30, 2), (20, 3), (10, 1), (30, 2), (20, 3)]
        .into_iter()
        .for_each(|(time, n)| reader.read_decision(at(time, n)));
    assert_eq!(reader.told(), "a1 a2 a3");
    [(10, 1), (40, 2), (50, 3), (40, 2)].into_iter().for_each(|(time, n)| reader.read_decision(at(time, n)));
    assert_eq!(reader.told(), "(a4- NewEpoch) a2 a3");
    reader.read_decision(at(5, 3));
    assert_eq!(reader.told(), "(a4- NewEpoch) a3");
}

#[test]
fn no_more_is_held_than_a_bridge_can_have_on_its_way() {
    let mut reader = Reader::default();
    let limit = 2 * WINDOW as u64;
    (2..=limit + 1).for_each(|n| reader.read_decision(decision("a", n - 1, 0, n)));
    assert_eq!(reader.told(), "");
    assert!(read(&mut reader, &[("a", limit + 1, 0, limit + 2)]).starts_with("(a1-1 NotOnServer) a2 a3"));
    assert!(reader.fleet.held().is_empty());
}

#[test]
fn a_message_that_cannot_be_right_is_skipped() {
    let mut reader = Reader::default();
    assert_eq!(read(&mut reader, &[("a", 1, 0, 1), ("a", 0, 1, 2), ("a", 0, 0, 0)]), "Malformed Malformed Malformed");
    let good = decision("a", 0, 0, 1);
    for (from, to) in [("turn.began", "gap"), (r#""n":1"#, r#""n":18446744073709551615"#), (r#""v":1"#, r#""v":2"#)] {
        reader.read_decision(good.replace(from, to));
    }
    reader.read_decision(good.replace(r#""v":1"#, r#""v":1,"added":true"#).replace("turn.began", "new.kind"));
    assert_eq!(reader.told(), "Malformed Malformed LaterVersion a1");
}

/// A server that drops messages and acknowledgements, and a bridge that dies. Returns the stream.
fn publish_under_faults(random: &mut fastrand::Rng, total: u64) -> Vec<String> {
    let mut stream: Vec<String> = Vec::new();
    let mut saved = Position::start_of(token("a"));
    let mut duplicate_window = BTreeSet::new();
    loop {
        let last_message = stream.last().map(|text| DecisionMessage::decode(text).unwrap());
        let server =
            OnServer { summary: None, last_message, has_dropped_any: false, has_unreadable_last_message: false };
        let mut position = saved.clone().resume(&server, &InJournal { latest: total, marks: Vec::new() }, token("b"));
        if random.bool() {
            duplicate_window.clear();
        }
        // Up to eight more are sent before the first failure is noticed.
        let mut failed_at = None;
        for n in position.sent + 1..=total {
            if failed_at.is_some_and(|failed_at| n > failed_at + 8) {
                break;
            }
            let is_stored = random.u8(..20) > 0;
            if is_stored && duplicate_window.insert(n) {
                stream.push(decision("a", n - 1, position.sent.saturating_sub(random.u64(..4)), n));
            }
            if !is_stored || random.u8(..20) == 0 {
                failed_at.get_or_insert(n);
            }
            if failed_at.is_none() {
                position.advance(Mark { n, at: time_of(n) });
            }
        }
        if position.sent == total {
            return stream;
        }
        if random.bool() {
            saved = position;
        }
    }
}

#[test]
fn under_faults_each_number_is_told_once_and_only_what_the_server_lacks_is_a_gap() {
    const TOTAL: u64 = 60;
    let (mut reordered, mut repeated) = (0, 0);
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut stream = publish_under_faults(&mut random, TOTAL);
        let numbers = |stream: &[String]| -> Vec<u64> {
            stream.iter().map(|text| DecisionMessage::decode(text).unwrap().n).collect()
        };
        reordered += u32::from(!numbers(&stream).is_sorted());
        repeated += u32::from(stream.len() as u64 > TOTAL);

        let has_retention = seed % 2 == 1;
        if has_retention {
            stream.drain(..random.usize(..=stream.len()));
        }
        let mut reader = Reader::default();
        // The reader loses its place once, and starts again.
        let first_reading = &stream[..random.usize(..=stream.len())];
        first_reading.iter().chain(&stream).for_each(|text| reader.read_decision(text.clone()));
        reader.catch_up(&summary("a", TOTAL));

        let (mut told, mut missing) = (Vec::new(), Vec::new());
        for notice in &reader.notices {
            match notice {
                Notice::Decision { decision, .. } => told.push(decision["n"].as_u64().unwrap()),
                Notice::Gap { gap, .. } => {
                    told.extend(gap.first..=gap.last.unwrap());
                    missing.extend(gap.first..=gap.last.unwrap());
                }
                Notice::Skipped { .. } => panic!("seed {seed}: {notice:?}"),
            }
        }
        assert_eq!(told, Vec::from_iter(1..=TOTAL), "seed {seed}");
        assert!(has_retention || missing.is_empty(), "seed {seed}: {missing:?}");
        // A gap may cover a decision whose first copy has expired, and whose repeat comes later. That is near its end.
        let kept = numbers(&stream);
        let last_lost = (1..=TOTAL).rev().find(|n| !kept.contains(n)).unwrap_or(0);
        assert!(missing.iter().all(|n| *n <= last_lost.max(kept.first().copied().unwrap_or(0) + 12)), "seed {seed}");
    }
    assert!(reordered > 100 && repeated > 100, "the faults were reached {reordered} and {repeated} times");
}
