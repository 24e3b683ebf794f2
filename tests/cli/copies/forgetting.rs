//! `forget` finds the backups that recoveries have left, whether or not those are still on record.

use std::fs;

use paneward_support::files::entries;

use crate::rig::{Rig, project_file};

const OPENCODE_SESSION: &str = "ses_d5358c0f3ffe6Pd6qt7Nw5HJVp";

#[test]
fn the_files_that_an_undo_has_moved_away_are_erased() {
    let rig = Rig::new();
    let session = rig.with_three_turns("amplifier");
    rig.ok(&["close", "a"]);
    rig.copies();
    let directory = rig.history_of(&session).parent().unwrap().to_owned();
    fs::remove_dir_all(&directory).unwrap();
    rig.ok(&["recover", &session]);
    rig.ok(&["undo", &session]);
    assert_eq!(entries(&directory).count(), 3);
    assert_eq!(rig.json(&["forget", &session])["backups"], 3);
    assert_eq!(entries(&directory).count(), 0);
}

#[test]
fn the_backups_of_rows_are_erased_and_the_database_stays() {
    for (is_undone, target) in [(false, OPENCODE_SESSION), (true, OPENCODE_SESSION), (true, "--all")] {
        let rig = Rig::new();
        rig.ok(&["status"]);
        let golden = fs::read(project_file("replay/tests/golden/copy-of-rows-1.copy")).unwrap();
        rig.write(rig.copy_of("opencode", OPENCODE_SESSION), golden);
        let database = rig.opencode_store("two-turns");
        database.execute("DELETE FROM part WHERE data ->> 'text' = 'hello one'", []).unwrap();
        let backup = rig.json(&["recover", OPENCODE_SESSION])["backup_path"].as_str().unwrap().to_owned();
        if is_undone {
            rig.ok(&["undo", OPENCODE_SESSION]);
        }

        assert_eq!(rig.json(&["forget", target])["backups"], 1);
        assert!(!fs::exists(backup).unwrap() && rig.copies().is_empty());
        assert_eq!(database.query_row("SELECT count(*) FROM message", [], |row| row.get(0)), Ok(4));
    }
}

#[test]
fn the_backup_of_an_undone_rewind_is_erased_when_neither_file_nor_copy_leads_to_it() {
    let rig = Rig::new();
    let session = rig.with_three_turns("claude");
    rig.ok(&["close", "a"]);
    let history = rig.history_of(&session);
    rig.ok(&["rewind", &session, "--to", "1"]);
    rig.ok(&["undo", &session]);
    fs::remove_file(&history).unwrap();
    fs::remove_dir_all(rig.state().join("copies")).unwrap();
    assert_eq!(rig.json(&["forget", &session])["backups"], 1);
    assert_eq!(entries(history.parent().unwrap()).count(), 0);
}
