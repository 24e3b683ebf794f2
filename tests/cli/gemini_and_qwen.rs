//! Finding Gemini CLI's and Qwen Code's sessions on disk.

use serde_json::{Value, json};

use crate::rig::{Rig, sample};

const CHATS: &str = ".gemini/tmp/project/chats";

fn write_in_home(rig: &Rig, path: &str, text: &str) -> String {
    rig.write(rig.home.join(path), text).into()
}

/// Gemini CLI's sample of two turns, and its id.
fn two_turns() -> (String, String) {
    let log = sample("gemini/two-turns.jsonl");
    let header: Value = serde_json::from_str(log.lines().next().unwrap()).unwrap();
    (log, header["sessionId"].as_str().unwrap().to_owned())
}

#[test]
fn a_log_that_is_named_by_its_path_shows_whose_it_is() {
    for agent in ["gemini", "qwen", "claude"] {
        let rig = Rig::new();
        let path = rig.write("copy.jsonl", sample(&format!("{agent}/two-turns.jsonl")));
        for command in ["turns", "diagnose"] {
            assert_eq!(rig.json(&[command, path.as_str()])["agent"], agent, "{command}");
        }
    }
}

#[test]
fn a_blank_log_of_the_same_id_does_not_hide_a_session() {
    let rig = Rig::new();
    let (log, id) = two_turns();
    let path = write_in_home(&rig, &format!("{CHATS}/session-2026-07-25T09-00-{id:.8}.jsonl"), &log);
    for time in ["09-00-1", "09-05"] {
        write_in_home(&rig, &format!("{CHATS}/session-2026-07-25T{time}-{id:.8}.jsonl"), log.lines().next().unwrap());
    }
    let found = rig.json(&["diagnose", &id[..4]]);
    assert_eq!((&found["session"], &found["path"]), (&json!(id), &json!(path)));
}

#[test]
fn a_log_without_its_header_is_found_and_mended_under_as_much_of_its_id_as_is_known() {
    let (log, id) = two_turns();
    for known in [&id[..], &id[..8]] {
        let rig = Rig::new();
        write_in_home(
            &rig,
            &format!("{CHATS}/session-2026-07-25T09-00-{id:.8}.jsonl"),
            log.split_once('\n').unwrap().1,
        );
        assert_eq!(rig.json(&["repair", known])["status"], "repaired");
        let after = rig.json(&["diagnose", &id[..4]]);
        assert_eq!((&after["session"], &after["messages_loaded"]), (&json!(known), &json!(4)));
    }
}

#[test]
fn an_earlier_versions_document_is_read_but_not_edited_and_gives_way_to_its_log() {
    let rig = Rig::new();
    let (log, id) = two_turns();
    let messages = json!([
        {"id": "1", "type": "user", "content": "a \"messages\": [\\"},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [{"args": {"messages": ["figs"]}, "status": "success"}]},
        {"id": "3", "type": "gemini", "content": "done"},
        {"id": "4", "type": "user", "content": "again"},
        {"id": "5", "type": "error", "content": "[API Error: quota]"},
    ]);
    let document = format!(r#"{{"sessionId":"{id}","projectHash":"h","messages":{messages:#},"summary":"Fruit"}}"#);
    let name = format!("{CHATS}/session-2025-12-05T11-17-{id:.8}.json");
    let path = write_in_home(&rig, &name, &document.replace('\n', "\r\n"));

    let outcomes = || {
        Vec::from_iter(
            rig.json(&["turns", &id])["turns"].as_array().unwrap().iter().map(|turn| turn["outcome"].clone()),
        )
    };
    assert_eq!(outcomes(), ["completed", "failed"]);
    assert_eq!(rig.json(&["diagnose", &path])["messages_loaded"], 4);
    assert!(rig.json(&["find", "--keyword", "figs"]).to_string().contains(&id));
    assert!(rig.run(&["rewind", &id, "--to", "1"]).err.contains("an earlier format"));

    write_in_home(&rig, &name, &document[..document.rfind(']').unwrap()]);
    assert_eq!(rig.run(&["diagnose", &path]).code, 1, "a document that is cut short is not loaded at all");

    write_in_home(&rig, &format!("{name}l"), &log);
    assert_eq!(outcomes(), ["completed", "completed"]);
}
