//! Version 1 of each message reads as it was written, and is still written so.

use paneward_fleet_engine::requests::{Answer, Request};
use paneward_fleet_engine::wire::{self, DecisionMessage, Summary};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

macro_rules! golden {
    ($name:literal) => {
        include_str!(concat!("../../../replay/tests/golden/fleet-messages-1/", $name))
    };
}

/// A later paneward may add keys, so only those of the golden message are compared.
fn assert_has(written: &Value, golden: &Value) {
    match (written, golden) {
        (_, Value::Object(fields)) => fields.iter().for_each(|(key, value)| assert_has(&written[key], value)),
        (_, Value::Array(items)) => {
            items.iter().enumerate().for_each(|(index, item)| assert_has(&written[index], item))
        }
        _ => assert_eq!(written, golden),
    }
}

fn assert_round_trips<T: Serialize + DeserializeOwned>(lines: &str) {
    assert!(!lines.is_empty());
    for line in lines.lines() {
        let written = wire::encode(&wire::decode::<T>(line).unwrap());
        assert_has(&serde_json::from_str(&written).unwrap(), &serde_json::from_str(line).unwrap());
    }
}

#[test]
fn messages_of_version_1_read() {
    assert_eq!(wire::VERSION, 1, "add golden messages for the new version");
    assert_round_trips::<Summary>(golden!("summary.json"));
    assert_round_trips::<Request>(golden!("requests.jsonl"));
    assert_round_trips::<Answer>(golden!("answers.jsonl"));

    let line = golden!("decision.json").trim_end();
    let message = DecisionMessage::decode(line).unwrap();
    assert_eq!((message.after, message.acked, message.n), (16, 15, 17));
    let decision = line.split_once(r#""decision":"#).unwrap().1.strip_suffix('}').unwrap();
    assert_eq!(DecisionMessage::encode(&message.epoch, 16, 15, decision), line);
}

#[test]
fn panes_that_do_not_fit_in_a_summary_are_counted() {
    let mut summary = Summary::decode(golden!("summary.json")).unwrap();
    summary.panes = vec![summary.panes[0].clone(); 4096];
    let text = summary.clone().encode(usize::MAX);
    let read = Summary::decode(&text).unwrap();
    assert!(read.panes.len() > 2000 && read.omitted > 0);
    assert_eq!(read.panes.len() as u64 + read.omitted, 4096);

    summary.panes.truncate(1);
    summary.panes[0].name = "x".repeat(65);
    assert!(Summary::decode(&wire::encode(&summary)).is_err());
}
