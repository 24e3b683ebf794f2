//! Following Codex's and OpenCode's stores live, with the test as their writer.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::rig::Window;
use crate::rig::{ID, Rig};
use crate::stored_turns::{opencode_store, sample};

const SESSION: &str = "ses_live";

/// A pane whose program only has the agent's name.
fn mute(rig: &Rig, command: &str) -> Window {
    let program = rig.home.join("mute").join(command.split(' ').next().expect("a program"));
    rig.write(program.as_str(), "#!/bin/sh\necho '>'; exec cat");
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).expect("a file");
    rig.agent("a", &format!("{}/mute/{command}", rig.home))
}

struct OpenCode(Connection);

impl OpenCode {
    fn new(rig: &Rig) -> Self {
        let database = opencode_store(rig);
        database.execute_batch(&sample("opencode/two-turns.sql")).expect("the sample loads");
        Self(database)
    }

    fn now() -> i64 {
        std::thread::sleep(std::time::Duration::from_millis(2));
        paneward_live::wall_time().0
    }

    fn create(&self, rig: &Rig) {
        let insert = "INSERT INTO session (id, project_id, slug, directory, title, version, time_created, time_updated)
            VALUES (?1, 'global', '', ?2, '', '7.0.1', ?3, ?3)";
        self.0.execute(insert, params![SESSION, rig.project.as_str(), Self::now()]).expect("a row");
    }

    fn message(&self, id: &str, data: &Value) {
        let upsert = "INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4) ON CONFLICT DO UPDATE SET data = ?4";
        self.0.execute(upsert, params![id, SESSION, Self::now(), data.to_string()]).expect("a row");
    }

    fn prompt(&self, text: &str) {
        self.message(text, &json!({"role": "user"}));
        let part = json!({"type": "text", "text": text}).to_string();
        self.0.execute("INSERT INTO part VALUES (?1, ?1, ?2, 0, 0, ?3)", params![text, SESSION, part]).expect("a row");
    }

    fn call(&self, id: &str, prompt: &str, finish: Option<&str>) {
        let time = json!({"completed": finish.map(|_| Self::now())});
        self.message(id, &json!({"role": "assistant", "parentID": prompt, "finish": finish, "time": time}));
    }
}

#[test]
fn opencode_rows_are_followed_as_they_change_and_across_a_restart() {
    let rig = Rig::new();
    let (store, window) = (OpenCode::new(&rig), mute(&rig, "opencode"));
    window.press("one\r").see("one");
    store.create(&rig);
    store.prompt("one");
    store.call("1", "one", None);
    rig.settle("a", json!({"session": SESSION, "evidence": "prompt", "state": "busy"}));

    store.prompt("absorbed");
    store.call("1", "one", Some("tool-calls"));
    rig.ok(&["stop"]);
    store.call("2", "absorbed", None);
    rig.settle("a", json!({"state": "busy", "turns": 0}));
    store.prompt("queued");
    store.call("2", "absorbed", Some("stop"));
    store.call("3", "queued", Some("stop"));
    rig.settle("a", json!({"state": "idle", "turns": 2}));
    assert_eq!(rig.decided("turn.ended", "outcome"), ["completed"; 2]);

    store.0.execute_batch("ALTER TABLE part RENAME TO piece").unwrap();
    rig.settle("a", json!({"signal_lost": "the database of opencode 7.0.1 is not a format that paneward can read"}));
}

#[test]
fn a_rollout_is_followed_into_its_second_file_and_into_the_archive() {
    let rig = Rig::new();
    let turn = |text: &str| {
        let events = [
            json!({"type": "task_started"}),
            json!({"type": "user_message", "message": text}),
            json!({"type": "task_complete"}),
        ];
        events.map(|payload| format!("{}\n", json!({"type": "event_msg", "payload": payload}))).concat()
    };
    let path = |folder: &str, part: &str| {
        rig.home.join(format!(".codex/{folder}/rollout-2020-01-01T00-00-00-{ID}{part}.jsonl"))
    };
    let append =
        |path, text: String| fs::File::options().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
    let today = format!("sessions/{}", paneward_live::wall_time().to_string()[..10].replace('-', "/"));
    let first = rig.write(path("sessions/2020/01/01", "").as_str(), turn("history"));
    let _window = mute(&rig, &format!("codex resume {ID}"));
    rig.settle("a", json!({"session": ID, "turns": 0}));
    append(&first, turn("one"));
    rig.settle("a", json!({"turns": 1}));

    let second = rig.write(path(&today, "_b").as_str(), turn("after a rewind"));
    rig.settle("a", json!({"turns": 2}));
    rig.ok(&["stop"]);
    let archived = rig.write(path("archived_sessions", "_b").as_str(), "");
    fs::rename(second, &archived).unwrap();
    append(&archived, turn("archived"));
    rig.settle("a", json!({"turns": 3}));
    assert!(rig.decided("signal.lost", "reason").is_empty());
}
