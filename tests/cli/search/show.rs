//! `show`, and the prompts in `turns`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{AGENTS, id, prompt, record, reply, tool_output};
use crate::rig::{Rig, append};

fn texts(turn: &Value) -> Vec<&str> {
    turn["messages"].as_array().unwrap().iter().map(|message| message["text"].as_str().unwrap()).collect()
}

#[test]
fn what_it_prints() {
    let rig = Rig::new();
    let call = json!({"content": [{"type": "tool_use", "name": "mcp__x<b>", "input": {"command": "ls\n-l"}}]});
    let markup = "```\n## Turn 9\n<script>\u{1b}[2J\r\n\tindented";
    let records =
        [prompt(1, "one"), reply(1, markup), prompt(1, "two"), record(1, "assistant", call), tool_output(1, "out")];
    rig.store(1, &records);
    let lines =
        ["show 0000", "show 0000 --turn 2 --tools", "show 0000 --turn 2 --json", "show 0000 --turn 3", "show 9"];
    assert_snapshot!(rig.transcript(&lines));
}

#[test]
fn every_agents_turns_are_shown_under_the_numbers_and_prompts_that_turns_gives() {
    for agent in AGENTS {
        let rig = Rig::new();
        let session = rig.store_sample(&format!("{agent}/two-turns"));
        let turns = rig.json(&["turns", &session]);
        for number in [1, 2] {
            let prompt = turns["turns"][number - 1]["prompt"].as_str().unwrap();
            let shown = rig.json(&["show", &session, "--turn", &number.to_string()]);
            let [asked, answered] = texts(&shown["turns"][0])[..] else { panic!("{agent}: {shown}") };
            assert!(asked == prompt && answered.starts_with(&format!("ok: {prompt}")), "{agent}: {shown}");
        }
    }
}

#[test]
fn commands_steering_and_copies_of_the_history_are_shown_once_in_their_turns() {
    for (recording, turn, wanted) in [
        ("claude/custom-command", 0, &["/greet bob", "ok: Say hello to bob"][..]),
        ("claude/queued-mid-tool", 0, &["#bash sleep 4", "queued one", "ok: queued one"]),
        ("opencode/queued-prompt", 1, &["queued one", "ok: queued one"]),
        ("amplifier/steered-prompt", 1, &["#sleep 4", "typed while busy", "ok: #sleep 4ok: typed while busy"]),
        ("gemini/compact", 3, &["figs", "ok: figs"]),
    ] {
        let rig = Rig::new();
        let session = rig.store_sample(recording);
        assert_eq!(texts(&rig.json(&["show", &session])["turns"][turn]), wanted, "{recording}");
        assert_eq!(rig.json(&["turns", &session])["turns"][turn]["prompt"], wanted[0], "{recording}");
    }
}

#[test]
fn a_damaged_line_is_named_after_the_rest_is_shown() {
    let rig = Rig::new();
    let path = rig.store(1, &[prompt(1, "one"), "{\"torn\n".into()]);
    append(&path, reply(1, "the rest"));
    let ran = rig.run(&["show", &id(1)]);
    ran.assert_out(1, "the rest");
    ran.assert_err(1, &format!("line 2 of {path} is damaged"));
}

#[test]
fn a_terminal_gets_it_through_the_pager() {
    let rig = Rig::new().with("PAGER", "tr a-z A-Z");
    rig.store(1, &[prompt(1, "zeppelin")]);
    let mut window = rig.window(&["show", &id(1)]);
    window.see("ZEPPELIN");
    assert_eq!(window.exit_code(), Some(0));
    assert!(rig.ok(&["show", &id(1)]).contains("zeppelin"));
}
