//! The verdicts, row by row of the table in `docs/recovery.md`.

use paneward_engine::verify::{Judgement, Snapshot, compare};
use paneward_engine::{Command, Exit, Input, Messages};
use serde_json::{Value, json};

use crate::world::{START, World, prompt};

/// A snapshot of one running Codex pane in session `S`, with these fields changed.
fn snapshot(changes: &Value) -> Snapshot {
    let mut pane = json!({"name": "a", "agent": "codex", "cwd": "/w", "running": true, "session": "S", "messages": 4});
    pane.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    serde_json::from_value(json!({"version": 1, "captured_at": START, "panes": [pane]})).unwrap()
}

fn judge(before: &Value, after: &Value) -> Option<Judgement> {
    compare(&snapshot(before), &snapshot(after)).pop()
}

#[test]
fn the_first_verdict_that_applies_wins() {
    for (before, after, wanted) in [
        (json!({}), json!({"name": "b"}), "MISSING"),
        (json!({"session": null}), json!({}), "NO CAPTURED IDENTITY"),
        (json!({"session": null, "untouched": true}), json!({}), "OK"),
        (json!({"session": null, "agent": "shell"}), json!({"session": null, "agent": "shell"}), "OK"),
        (json!({}), json!({"session": null, "running": false}), "FRESH"),
        (json!({}), json!({"session": "T", "running": false}), "RE-POINTED"),
        (json!({}), json!({"agent": "claude"}), "RE-POINTED"),
        (json!({}), json!({"running": false, "messages": 0}), "NOT RESPAWNED"),
        (json!({"running": false}), json!({"running": false}), "OK"),
        (json!({}), json!({"messages": 3}), "HISTORY LOST"),
        (json!({}), json!({"messages": 1, "set_aside": 3}), "OK"),
        (json!({"missing": 1}), json!({}), "HISTORY LOST"),
        (json!({}), json!({"messages": 9, "missing": 1}), "HISTORY LOST"),
        (json!({"unproven": "rival"}), json!({"messages": 3}), "HISTORY LOST"),
        (json!({}), json!({"messages": null}), "UNPROVEN"),
        (json!({"unproven": "rival"}), json!({}), "UNPROVEN"),
        (json!({"unproven": "of a later release"}), json!({}), "UNPROVEN"),
        (json!({"evidence": "enter"}), json!({}), "UNPROVEN"),
        (json!({}), json!({"cwd": "/elsewhere"}), "UNPROVEN"),
        (json!({"messages": null}), json!({"messages": null, "unproven": "uncounted"}), "OK"),
        (json!({"running": false, "session": null}), json!({}), "not judged"),
    ] {
        let verdict = judge(&before, &after).map_or("not judged", |judgement| judgement.verdict.name());
        assert_eq!(verdict, wanted, "{before} {after}");
    }
}

#[test]
fn a_verdict_is_marked_if_either_side_rests_on_an_inference() {
    let sure = json!({"evidence": "prompt"});
    let inferred = json!({"evidence": "enter"});
    assert!(!judge(&sure, &sure).unwrap().is_inferred());
    assert!(judge(&sure, &inferred).unwrap().is_inferred());
    assert!(judge(&inferred, &sure).unwrap().is_inferred());
}

#[test]
fn a_snapshot_counts_what_was_set_aside() {
    let mut world = World::new();
    world.starts_amplifier("a").types("a", "one").turn("S", "one").wait(3000);
    world.lag = 1000;
    world.saves("S").wait(1500).command(Command::Capture);
    assert!(!world.engine.is_counted());
    world.feed(Input::Counted { session: "S".into(), messages: Some(Messages { loaded: 1, set_aside: 5, hidden: 0 }) });
    assert_eq!(world.engine.snapshot().panes[0].accounted_for(), Some(6));
}

#[test]
fn a_capture_names_each_running_agent_that_would_not_come_back() {
    let mut world = World::new();
    world.starts_amplifier("saved").types("saved", "one").turn("S", "one");
    world.starts_amplifier("mute").types("mute", "two");
    for pane in ["unsaved", "down"] {
        world.starts_amplifier(pane).types(pane, pane).logs(pane, &[prompt(pane)]);
    }
    world.wait(3000).exits("down", Exit::Signal(9), None).wait(5000);
    world.decisions.clear();
    world.command(Command::Capture);
    let decisions: Vec<_> = world.decisions.iter().map(|decision| json!([decision.pane, decision.kind])).collect();
    let wanted = [
        json!(["mute", {"kind": "capture.gap", "gap": "no_identity"}]),
        json!(["unsaved", {"kind": "capture.gap", "gap": "nothing_resumable"}]),
        json!([null, {"kind": "capture.taken", "panes": 4, "gaps": 2}]),
    ];
    assert_eq!(decisions, wanted);
}
