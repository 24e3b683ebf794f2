//! No message from another machine makes a reader or the gate panic, gets a decision passed on twice or out of order, or
//! drives a machine that may only be watched. Each line is one message.

#![no_main]

use std::collections::BTreeMap;

use paneward_engine::Time;
use paneward_fleet_engine::gate::{self, Effect, Gate};
use paneward_fleet_engine::view::{Event, Fleet, Input, Notice, Stored};

fn read_as_published(lines: &[Option<String>]) {
    let mut fleet = Fleet::default();
    let mut latest = BTreeMap::new();
    for (at, text) in (0..).zip(lines) {
        let stored = |subject: &str| Stored { subject: subject.into(), stored_at: Time(at), text: text.clone() };
        let summary = Input::Summary(stored("$KV.paneward.gpu"));
        for input in [summary, Input::Decision(stored("paneward.decisions.gpu")), Input::CaughtUp] {
            for notice in fleet.step(&Event { at, input }) {
                match notice {
                    Notice::Decision { epoch, decision, .. } => {
                        let n = decision["n"].as_u64();
                        assert!(latest.insert(epoch, n).flatten() < n);
                    }
                    Notice::Gap { gap, .. } if gap.last.is_none() => latest.clear(),
                    _ => {}
                }
            }
        }
        fleet.machines();
    }
}

fn read_as_requests(lines: &[Option<String>]) {
    let mut gate = Gate::new(false, 1 << 20);
    gate.step(Time(0), gate::Input::NameConfirmed(Time(0)));
    for (at, text) in (0..).zip(lines) {
        let request = gate::Input::Request {
            subject: "paneward.requests.gpu.laptop".into(),
            reply_to: "paneward.inbox.laptop.1".into(),
            text: text.clone(),
            random: "a1".parse().expect("a token"),
        };
        for effect in gate.step(Time(at), request) {
            if let Effect::Start { assignment, .. } = effect {
                assert!(!assignment.job.action.needs_control() && assignment.controlled_by.is_none());
            }
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let lines: Vec<_> = bytes.split(|byte| *byte == b'\n').map(|line| String::from_utf8(line.to_vec()).ok()).collect();
    read_as_published(&lines);
    read_as_requests(&lines);
});
