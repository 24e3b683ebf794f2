//! The ledger's rules, held against a naive model.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use paneward_engine::json::{Line, Tape};
use paneward_engine::ledger::{Entry, Fields, Ledger, Reading};
use proptest::option::weighted;
use proptest::prelude::*;

/// The ids of the records that the engine keeps.
fn survivors(lines: &[Fields]) -> Vec<String> {
    let mut ledger = Ledger::default();
    for line in lines {
        ledger.push(Entry::from(line), line.session_id.clone().unwrap());
    }
    ledger.resolve().survivors.iter().map(|(_, id)| id.clone()).collect()
}

/// The last line of each id, in the order in which the ids first appear.
fn latest_lines(lines: &[Fields]) -> Vec<&Fields> {
    let mut latest: Vec<&Fields> = Vec::new();
    for line in lines {
        match latest.iter().position(|earlier| earlier.session_id == line.session_id) {
            Some(index) => latest[index] = line,
            None => latest.push(line),
        }
    }
    latest
}

/// Returns true if `stub` is a synthetic copy of `real`: both are abandoned, and they have the same start and end.
fn is_copy_of(stub: &Fields, real: &Fields) -> bool {
    let are_abandoned = stub.abandoned == Some(true) && real.abandoned == Some(true);
    let has_same_start = is_shared(&stub.started_at, &real.started_at);
    let has_same_end = is_shared(&stub.completed_at, &real.completed_at);
    stub.synthetic && !real.synthetic && are_abandoned && has_same_start && has_same_end
}

fn is_shared(one: &Option<String>, other: &Option<String>) -> bool {
    one.is_some() && one == other
}

/// Returns true if `later` names `earlier` in its marker, and that marker is valid.
fn supersedes(later: &Fields, earlier: &Fields) -> bool {
    let is_named = later.supersedes == earlier.session_id && later.session_id != earlier.session_id;
    let is_related =
        is_shared(&later.raw_session_id, &earlier.raw_session_id) || is_shared(&later.started_at, &earlier.started_at);
    is_named && is_related && earlier.abandoned != Some(false)
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Undecided,
    Kept,
    Dropped,
}

/// Picks a record whose fate can be decided next, and returns its index and that fate.
fn decide_one(records: &[&Fields], fates: &[Fate]) -> Option<(usize, Fate)> {
    let undecided: Vec<usize> = (0..records.len()).filter(|index| fates[*index] == Fate::Undecided).collect();
    let is_superseded_by_one = |target: usize, fate: Fate| {
        (0..records.len()).any(|other| fates[other] == fate && supersedes(records[other], records[target]))
    };
    for &index in &undecided {
        if is_superseded_by_one(index, Fate::Kept) {
            return Some((index, Fate::Dropped));
        }
    }
    for &index in &undecided {
        if !is_superseded_by_one(index, Fate::Undecided) {
            return Some((index, Fate::Kept));
        }
    }
    // Only cycles are left. The most recent record is kept, and among equals the one with the lowest id.
    let most_recent = undecided.into_iter().max_by_key(|index| {
        let record = records[*index];
        (record.completed_at.as_ref().or(record.started_at.as_ref()), Reverse(&record.session_id))
    })?;
    Some((most_recent, Fate::Kept))
}

/// The ids of the records that are kept by the rules as they are worded, found in cubic time.
fn model(lines: &[Fields]) -> Vec<String> {
    let latest = latest_lines(lines);
    let mut records = latest.clone();
    records.retain(|record| !latest.iter().any(|other| is_copy_of(record, other)));

    let mut fates = vec![Fate::Undecided; records.len()];
    while let Some((index, fate)) = decide_one(&records, &fates) {
        fates[index] = fate;
    }
    let mut kept = Vec::new();
    for (record, fate) in records.iter().zip(fates) {
        if fate == Fate::Kept {
            kept.push(record.session_id.clone().unwrap());
        }
    }
    kept
}

prop_compose! {
    /// Few values, and mostly valid markers, so that chains, cycles and copies are common.
    fn any_line()(
        id in "s[0-7]",
        started_at in weighted(0.8, "[ab]"),
        completed_at in weighted(0.7, "[a-c]"),
        raw_session_id in weighted(0.9, "r"),
        supersedes in weighted(0.95, "s[0-7]"),
        abandoned in weighted(0.9, prop::bool::weighted(0.92)),
        synthetic in prop::bool::weighted(0.2),
    ) -> Fields {
        Fields { session_id: Some(id), started_at, completed_at, raw_session_id, supersedes, abandoned, synthetic }
    }
}

/// The record with this number, which has a valid marker for the record `superseded`.
fn stub(number: usize, superseded: usize) -> Fields {
    Fields {
        session_id: Some(format!("s{number}")),
        supersedes: Some(format!("s{superseded}")),
        raw_session_id: Some("r".into()),
        ..Fields::default()
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn it_agrees_with_the_model(ledgers in prop::collection::vec(prop::collection::vec(any_line(), 0..20), 4)) {
        for lines in ledgers {
            prop_assert_eq!(survivors(&lines), model(&lines));
        }
    }

    #[test]
    fn the_order_of_lines_has_no_influence(
        mut lines in prop::collection::vec(any_line(), 8),
        order in Just((0..8_usize).collect::<Vec<_>>()).prop_shuffle(),
    ) {
        // Among lines with the same id, the order does matter.
        for (index, line) in lines.iter_mut().enumerate() {
            line.session_id = Some(format!("s{index}"));
        }
        let shuffled: Vec<_> = order.iter().map(|index| lines[*index].clone()).collect();
        prop_assert_eq!(BTreeSet::from_iter(survivors(&shuffled)), BTreeSet::from_iter(survivors(&lines)));
    }

    #[test]
    fn a_chain_into_a_cycle_of_any_length(cycle in 2..9_usize, chain in 0..4_usize) {
        let mut lines = Vec::new();
        for number in 0..cycle {
            lines.push(stub(number, (number + 1) % cycle));
        }
        for number in cycle..cycle + chain {
            lines.push(stub(number, number - 1));
        }
        prop_assert_eq!(survivors(&lines), model(&lines));
        if chain == 0 {
            prop_assert_eq!(survivors(&lines).len(), cycle.div_ceil(2));
        }
    }
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let chain: Vec<_> = (1..=100_000).map(|number| stub(number, number - 1)).collect();
    assert_eq!(survivors(&chain).len(), 50_000);
}

#[test]
fn a_line_is_a_record_or_blank_or_malformed_and_only_an_id_identifies_it() {
    let mut ledger = Ledger::default();
    let mut read = |text: &str| {
        let line = Line { bytes: Some(text.as_bytes()), number: 1, start: 0, end: 0 };
        match Entry::read(&line, &mut Tape::new(1)) {
            Reading::Record(entry) => {
                let identity = if entry.is_identified() { "identified" } else { "unidentified" };
                let abandoned = Fields::from(&entry).abandoned;
                ledger.push(entry, ());
                format!("{identity}, abandoned: {abandoned:?}")
            }
            Reading::Blank => "blank".into(),
            Reading::Malformed => "malformed".into(),
        }
    };
    assert_eq!(read(r#"{"session_id": "s", "status": "abandoned"}"#), "identified, abandoned: Some(true)");
    assert_eq!(read(r#"{"session_id": "", "status": "completed"}"#), "unidentified, abandoned: Some(false)");
    assert_eq!(read("{}"), "unidentified, abandoned: None");
    assert_eq!(read(" \r"), "blank");
    assert_eq!(read("[]"), "malformed");
    assert_eq!(read("{"), "malformed");
    assert_eq!(ledger.unidentified, 2);
}

#[test]
fn a_marker_on_a_finished_session_is_refused_unless_it_is_its_own() {
    let refusals = |lines: &[Fields]| {
        let mut ledger = Ledger::default();
        for line in lines {
            ledger.push(Entry::from(line), ());
        }
        ledger.resolve().refused.len()
    };
    let finished = Fields { abandoned: Some(false), ..stub(1, 1) };
    assert_eq!(refusals(&[stub(2, 1), finished.clone()]), 1);
    assert_eq!(refusals(&[finished]), 0);
}
