//! Golden files of a kept proof, and of the undo record and the snapshot with what proof and copies have added to them.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;

use serde_json::json;

use crate::rig::{ID, Rig, golden_file, read};

const TURNS: &str = r#"{"role": "user", "content": "one"}
{"role": "assistant", "content": "ok"}
{"role": "user", "content": "two"}
{"role": "assistant", "content": "ok"}
"#;

fn with_key_of_sevens() -> Rig {
    let rig = Rig::without_copies();
    DirBuilder::new().recursive(true).mode(0o700).create(rig.state()).unwrap();
    rig.write(rig.state().join("secret"), [7; 32]);
    rig
}

fn store(rig: &Rig, transcript: &str) {
    rig.write(rig.amplifier_file(ID, "transcript.jsonl"), transcript);
    rig.write(
        rig.amplifier_file(ID, "metadata.json"),
        json!({"session_id": ID, "working_dir": rig.project}).to_string(),
    );
}

/// A session that is stored, and resumed in pane `a`.
fn resumed(rig: &Rig, transcript: &str) {
    store(rig, transcript);
    rig.ok(&["resume", ID, "-d", "--name", "a"]);
    assert_eq!(rig.verdicts(&["verify"]), "a: OK");
}

#[test]
fn a_golden_undo_record_excuses_its_rewind_and_takes_back_its_new_file() {
    let rig = Rig::without_copies();
    resumed(&rig, TURNS);
    rig.crash();
    let transcript = rig.amplifier_file(ID, "transcript.jsonl");
    rig.ok(&["rewind", ID, "--to", "1"]);
    let record = rig.state().join("undo").read_dir_utf8().unwrap().next().unwrap().unwrap();
    let directory = transcript.parent().unwrap().as_str();
    let golden = golden_file("undo-with-cut-back-1.json").replace("/session", directory);
    rig.write(record.path(), &golden);
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");

    rig.crash();
    let new_file = rig.write(rig.amplifier_file(ID, "notes.txt"), "repaired\n");
    assert_eq!(rig.json(&["undo", ID])["removed"], json!([new_file]));
    assert!(!fs::exists(new_file).unwrap());
}

#[test]
fn a_golden_snapshot_still_proves_its_history() {
    for (transcript, verdict) in [(TURNS.to_owned(), "a: OK"), (TURNS.replace("two", "ten"), "a: HISTORY LOST")] {
        let rig = with_key_of_sevens();
        resumed(&rig, &transcript);
        rig.write("before.json", rig.golden_file_at_home("snapshot-with-history-1.json"));
        assert_eq!(rig.verdicts(&["verify", "--before", "before.json"]), verdict);
        assert_eq!(read(rig.amplifier_file(ID, "transcript.jsonl")), transcript);
    }
}

#[test]
fn a_golden_kept_proof_still_proves_its_history() {
    for (transcript, code) in [(TURNS.to_owned(), 0), (TURNS.replace("two", "ten"), 1)] {
        let rig = with_key_of_sevens();
        rig.write(rig.state().join(format!("proofs/{ID}.json")), golden_file("proof-1.json"));
        store(&rig, &transcript);
        assert_eq!(rig.run(&["resume", ID, "-d"]).code, code);
    }
}
