//! The ledger's rules, held against a naive model.

use std::collections::BTreeSet;

use paneward_engine::json::{Line, Tape};
use paneward_engine::ledger::{Entry, Fields, Ledger, Reading};
use proptest::prelude::*;

fn survivors(lines: &[Fields]) -> Vec<String> {
    let mut ledger = Ledger::default();
    lines.iter().for_each(|line| ledger.push(Entry::from(line), line.session_id.clone().unwrap()));
    ledger.resolve().survivors.iter().map(|(_, id)| id.clone()).collect()
}

/// The rules as they are worded, in cubic time.
fn model(lines: &[Fields]) -> Vec<String> {
    let firsts =
        lines.iter().enumerate().filter(|(n, line)| lines[..*n].iter().all(|it| it.session_id != line.session_id));
    let latest: Vec<_> =
        firsts.map(|(_, line)| lines.iter().rfind(|it| it.session_id == line.session_id).unwrap()).collect();
    let span = |it: &Fields| it.started_at.clone().zip(it.completed_at.clone()).filter(|_| it.abandoned == Some(true));
    let is_twin = |it: &Fields| {
        it.synthetic && span(it).is_some() && latest.iter().any(|other| !other.synthetic && span(other) == span(it))
    };
    let all: Vec<_> = latest.iter().filter(|it| !is_twin(it)).collect();
    let aims = |by: usize, at: usize| {
        let shares =
            |field: fn(&Fields) -> &Option<String>| field(all[by]).is_some() && field(all[by]) == field(all[at]);
        by != at
            && all[by].supersedes == all[at].session_id
            && all[at].abandoned != Some(false)
            && (shares(|it| &it.raw_session_id) || shares(|it| &it.started_at))
    };
    let mut fate: Vec<Option<bool>> = vec![None; all.len()];
    while let open @ [_, ..] = &(0..all.len()).filter(|&n| fate[n].is_none()).collect::<Vec<_>>()[..] {
        let aimed_by = |at: usize, wanted: Option<bool>| (0..all.len()).any(|by| aims(by, at) && fate[by] == wanted);
        let recency = |&&n: &&usize| {
            (all[n].completed_at.clone().or(all[n].started_at.clone()), std::cmp::Reverse(all[n].session_id.clone()))
        };
        let dropped = open.iter().find(|&&n| aimed_by(n, Some(true)));
        let kept = open.iter().find(|&&n| !aimed_by(n, None)).or(open.iter().max_by_key(recency));
        fate[*dropped.or(kept).unwrap()] = Some(dropped.is_none());
    }
    all.iter().zip(fate).filter(|(_, fate)| *fate == Some(true)).map(|(it, _)| it.session_id.clone().unwrap()).collect()
}

/// Few values, and mostly valid markers, so that chains, cycles and twins are common.
fn line() -> impl Strategy<Value = Fields> {
    let word = |pattern: &'static str, share: f64| prop::option::weighted(share, pattern);
    let flags = (prop::option::weighted(0.9, prop::bool::weighted(0.92)), prop::bool::weighted(0.2));
    ("s[0-7]", word("[ab]", 0.8), word("[a-c]", 0.7), word("r", 0.9), word("s[0-7]", 0.95), flags).prop_map(
        |(id, started_at, completed_at, raw_session_id, supersedes, (abandoned, synthetic))| Fields {
            session_id: Some(id),
            started_at,
            completed_at,
            raw_session_id,
            supersedes,
            abandoned,
            synthetic,
        },
    )
}

fn stub(n: usize, supersedes: usize) -> Fields {
    let (session_id, supersedes) = (Some(format!("s{n}")), Some(format!("s{supersedes}")));
    Fields { session_id, supersedes, raw_session_id: Some("r".into()), ..Fields::default() }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn it_agrees_with_the_model(ledgers in prop::collection::vec(prop::collection::vec(line(), 0..20), 4)) {
        for lines in ledgers {
            prop_assert_eq!(survivors(&lines), model(&lines));
        }
    }

    #[test]
    fn the_order_of_lines_has_no_influence(lines in prop::collection::vec(line(), 8), order in Just((0..8_usize).collect::<Vec<_>>()).prop_shuffle()) {
        let lines: Vec<_> = lines.into_iter().enumerate().map(|(n, line)| Fields { session_id: Some(format!("s{n}")), ..line }).collect();
        let shuffled: Vec<_> = order.iter().map(|&n| lines[n].clone()).collect();
        prop_assert_eq!(BTreeSet::from_iter(survivors(&shuffled)), BTreeSet::from_iter(survivors(&lines)));
    }

    #[test]
    fn a_chain_into_a_cycle_of_any_length(cycle in 2..9_usize, chain in 0..4_usize) {
        let lines: Vec<_> = (0..cycle + chain).map(|n| stub(n, if n < cycle { (n + 1) % cycle } else { n - 1 })).collect();
        prop_assert_eq!(survivors(&lines), model(&lines));
        prop_assert!(chain > 0 || survivors(&lines).len() == cycle.div_ceil(2));
    }
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    assert_eq!(survivors(&(1..=100_000).map(|n| stub(n, n - 1)).collect::<Vec<_>>()).len(), 50_000);
}

#[test]
fn a_line_is_a_record_or_blank_or_malformed_and_only_an_id_identifies_it() {
    let mut ledger = Ledger::default();
    let mut read = |text: &str| match Entry::read(
        &Line { bytes: Some(text.as_bytes()), number: 1, start: 0, end: 0 },
        &mut Tape::new(1),
    ) {
        Reading::Record(entry) => {
            let brief = format!("{} {:?}", entry.is_identified(), Fields::from(&entry).abandoned);
            ledger.push(entry, ());
            brief
        }
        Reading::Blank => "blank".into(),
        Reading::Malformed => "malformed".into(),
    };
    assert_eq!(read(r#"{"session_id": "s", "status": "abandoned"}"#), "true Some(true)");
    assert_eq!(read(r#"{"session_id": "", "status": "completed"}"#), "false Some(false)");
    assert_eq!([read("{}"), read(" \r"), read("[]"), read("{")], ["false None", "blank", "malformed", "malformed"]);
    assert_eq!(ledger.unidentified, 2);
}

#[test]
fn a_marker_on_a_finished_session_is_refused_unless_it_is_its_own() {
    let refusals = |lines: &[Fields]| {
        let mut ledger = Ledger::default();
        lines.iter().for_each(|line| ledger.push(Entry::from(line), ()));
        ledger.resolve().refused.len()
    };
    let finished = Fields { abandoned: Some(false), ..stub(1, 1) };
    assert_eq!([refusals(&[stub(2, 1), finished.clone()]), refusals(&[finished])], [1, 0]);
}
