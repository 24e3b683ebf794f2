//! What `find WORD` matches, and what it says of each match.

use serde_json::json;

use super::{AGENTS, id, prompt, record, reply, tool_output};
use crate::rig::{Rig, append, make_fifo, read, sample};

#[test]
fn words_match_at_their_start_in_any_case_and_script_with_the_index_and_without() {
    let rig = Rig::new();
    rig.store(1, &[prompt(1, "Move the ÉTÉ report to 東京の倉庫"), reply(1, "ΟΔΟΣ parseHTTPHeader snake_case")]);
    rig.store(
        2,
        &[prompt(2, "another \"report\"\nat C:\\temp/x"), tool_output(2, "a zeppelin"), reply(2, "Привет 🎈")],
    );
    let escaped = prompt(3, "TEXT").replace("TEXT", r"\u00c9t\u00E9 \u0061irship \ud83c\udf88 \u212aelvin a\/b");
    let image = json!({"type": "image", "source": {"data": "zeppelin".repeat(50)}});
    rig.store(3, &[escaped, record(3, "user", json!({"content": [image]}))]);
    rig.write(rig.claude_transcript(&id(1)).with_extension("").join("subagents/agent-a.jsonl"), reply(1, "a blimp"));
    rig.write(
        rig.claude_transcript(&id(2)).with_extension("").join("tool-results/t.txt"),
        "1\nballoon \x1b[1;31mfailed\x1b[0m\n",
    );

    for settings in ["[search]\nindex = false\n", ""] {
        rig.write_settings(settings);
        assert_eq!(rig.run(&["index"]).code, if settings.is_empty() { 0 } else { 2 });
        for (args, wanted) in [
            (&["report"][..], &[2, 1][..]),
            (&["été", "REPO"], &[1]),
            (&["report", "οδοσ"], &[1]),
            (&["report", "airship"], &[]),
            (&["port"], &[]),
            (&["--keyword", "port"], &[2, 1]),
            (&["--keyword", "port", "another"], &[2]),
            (&["倉庫"], &[1]),
            (&["京"], &[1]),
            (&["ПРИВЕТ"], &[2]),
            (&["http", "header", "case"], &[1]),
            (&["ttp"], &[]),
            (&["the été"], &[1]),
            (&["été the"], &[]),
            (&["\"report\"\nat c:\\temp/"], &[2]),
            (&["été", "airship", "kelvin", "a/b"], &[3]),
            (&["🎈"], &[3, 2]),
            (&["zeppelin"], &[]),
            (&["zeppelin", "--tools"], &[2]),
            (&["--keyword", "eppeli"], &[2]),
            (&["blimp"], &[]),
            (&["blimp", "move", "--tools"], &[1]),
            (&["balloon"], &[]),
            (&["balloon", "--tools"], &[2]),
            (&["failed", "--tools"], &[2]),
            (&["ailed", "--tools"], &[]),
            (&["content", "--tools"], &[]),
        ] {
            assert_eq!(rig.found(args), wanted, "{args:?} with {settings:?}");
        }
    }
}

#[test]
fn every_agents_prompts_replies_and_tools_are_searched() {
    for agent in AGENTS {
        let rig = Rig::new();
        let session = rig.store_sample(&format!("{agent}/write-file"));
        rig.ok(&["index"]);
        let sessions = |args: &[&str]| -> Vec<_> {
            rig.json(args).as_array().unwrap().iter().map(|row| row["session"].clone()).collect()
        };
        assert_eq!(sessions(&["find", "notes.txt", "done"]), [json!(session)], "{agent}");
        assert!(sessions(&["find", "notes.txt", "zeppelin", "--tools"]).is_empty(), "{agent}");
        let shown = rig.json(&["show", &session, "--tools"]);
        let messages = shown["turns"][0]["messages"].as_array().unwrap();
        let kinds: Vec<_> = messages.iter().map(|message| message["kind"].as_str().unwrap()).collect();
        assert_eq!((&kinds[..3], kinds.last()), (&["prompt", "call", "output"][..], Some(&"reply")), "{agent}");
        assert_eq!(sessions(&["find", messages[1]["tool"].as_str().unwrap(), "--tools"]), [json!(session)], "{agent}");
    }
}

#[test]
fn a_row_has_the_snippet_the_last_activity_and_the_pane() {
    let rig = Rig::new();
    rig.detached("api", "claude");
    let text = format!("{} the zeppelin landed {}", "before ".repeat(20), "after ".repeat(20));
    rig.ok(&["send", "api", &text, "--wait"]);
    let rows = rig.json(&["find", "zeppelin"]);
    assert_eq!(rows[0]["pane"], "api");
    assert!(rows[0]["last_active"].is_string());
    let snippet = rows[0]["snippet"].as_str().unwrap();
    assert!(snippet.starts_with('…') && snippet.contains("before the zeppelin landed after") && snippet.ends_with('…'));

    let an_hour_ago = (paneward_live::wall_time() - 3_600_000).to_string();
    rig.store(1, &[prompt(1, "zeppelin\u{1b}]0;title\u{7}\n\nlanded").replace("2026-07-01T00:01:00Z", &an_hour_ago)]);
    assert_eq!(rig.found(&["zeppelin", "--after", "30m"]), [0; 0]);
    let printed = rig.ok(&["find", "zeppelin", "--after", "2d", "--before", "30m"]);
    assert!(printed.ends_with("\n    zeppelin\\u{1b}]0;title\\u{7} landed\n"), "{printed}");
}

#[test]
fn what_cannot_be_read_is_named_and_counted_and_hides_nothing() {
    let rig = Rig::new();
    rig.store(1, &[prompt(1, "zeppelin")]);
    let damaged = rig.store(2, &[prompt(2, "hello"), "{\"message\": \"zeppelin\n".into()]);
    let fifo = rig.claude_transcript(&id(3));
    make_fifo(&fifo);
    // A record behind NULs or with a bad byte is still read, and a last line may still be growing.
    let salvaged = rig.store(4, &["\u{feff}".into(), prompt(4, "hello").replace('\n', "\r\n"), "\0\0".into()]);
    append(&salvaged, prompt(4, "zeppelin @").bytes().map(|it| if it == b'@' { 0xff } else { it }).collect::<Vec<_>>());
    rig.store(5, &[prompt(5, "hello"), "{\"message\": \"zeppelin".into()]);

    for _before_and_after_indexing in 0..2 {
        let ran = rig.run(&["find", "zeppelin", "--json"]);
        assert_eq!(super::numbers(&serde_json::from_str(&ran.out).unwrap()), [4, 1]);
        for wanted in [&format!("line 2 of {damaged} is damaged"), fifo.as_str(), "2 files could not be read"] {
            ran.assert_err(0, wanted);
        }
        rig.ok(&["index"]);
    }
}

#[test]
fn what_agents_keep_in_unusual_places_is_found() {
    for (recording, old, new, args) in [
        ("amplifier/kill9-mid-tool", "", "", &["sleep"][..]),
        ("claude/custom-command", "", "", &["/greet bob"]),
        ("claude/queued-mid-tool", "ok: queued", "ok", &["--keyword", "queued"]),
        ("claude/two-turns", "\"hello one", "\"<task-list>damson", &["damson"]),
        ("codex/two-turns", "\"first prompt", "\"<my_spec>damson</my_spec>", &["damson"]),
        ("codex/user-shell", "", "", &["--tools", "echo"]),
        ("codex/tool-turn-direct", r#"\"echo hello"#, r#"\"cd /x\\npytest \\\"one"#, &["--tools", "pytest \"one"]),
    ] {
        let rig = Rig::new();
        rig.store_sample(recording);
        let path = rig.json(&["find"])[0]["path"].as_str().unwrap().to_owned();
        if !old.is_empty() {
            assert!(read(&path).contains(old), "{recording}");
            rig.write(&path, read(&path).replace(old, new));
        }
        for _before_and_after_indexing in 0..2 {
            assert_eq!(rig.json(&[&["find"], args].concat())[0]["path"], path, "{recording}");
            rig.ok(&["index"]);
        }
    }
}

#[test]
fn zeros_and_damaged_rows_are_named_by_every_command() {
    let rig = Rig::new();
    let path = rig.store(1, &[prompt(1, "hello"), "\0".repeat(300)]);
    let database = rig.opencode_store("write-file");
    let session: String = database.query_row("SELECT id FROM session", [], |row| row.get(0)).unwrap();
    database
        .execute_batch("UPDATE part SET data = '{\"zeppelin'; UPDATE message SET data = '{' WHERE rowid = 2")
        .unwrap();
    for _before_and_after_indexing in 0..2 {
        for problem in [&format!("line 2 of {path} has been zeroed"), "damaged row"] {
            rig.run(&["find", "zeppelin"]).assert_err(0, problem);
            rig.run(&["usage"]).assert_err(1, problem);
        }
        rig.ok(&["index"]);
    }
    rig.run(&["show", &id(1)]).assert_err(1, "zeroed");
    rig.run(&["show", &session]).assert_err(1, "damaged row");
}

#[test]
fn a_rewound_codex_conversation_is_dated_and_searched_from_its_first_file() {
    let rig = Rig::new();
    rig.store_sample("codex/rewind-base");
    let first = rig.json(&["find"])[0].clone();
    rig.write(
        first["path"].as_str().unwrap().replace(".jsonl", &format!("_{}.jsonl", id(2))),
        sample("codex/rewind.jsonl"),
    );
    let rows = rig.json(&["find", "bravo", "#recall"]);
    assert_eq!((&rows[0]["created"], &rows[0]["title"]), (&first["created"], &json!("alpha")));
    assert_eq!(rig.json(&["show", &id(1), "--turn", "3"])["turns"][0]["messages"][0]["text"], "#recall");
}

#[test]
#[ignore = "slow"]
fn a_line_that_is_too_long_is_named_and_the_rest_of_its_file_is_searched() {
    let rig = Rig::new();
    let path = rig.store(1, &[prompt(1, "hello"), "x".repeat(65 << 20), "\n".into(), reply(1, "zeppelin")]);
    rig.ok(&["index"]);
    assert_eq!(rig.found(&["zeppelin"]), [1]);
    rig.run(&["find", "airship"]).assert_err(0, &format!("line 2 of {path} is longer than 64 MiB"));
}

#[test]
fn a_conversation_that_is_only_a_copy_is_found_shown_and_counted() {
    let rig = Rig::new();
    rig.detached("api", "claude");
    rig.ok(&["send", "api", "the zeppelin", "--wait"]);
    let session = rig.pane("api")["session"].as_str().unwrap().to_owned();
    let transcript = rig.claude_transcript(&session);
    let usage = json!({"id": "m", "content": "more", "usage": {"input_tokens": 7, "output_tokens": 2}});
    append(&transcript, record(1, "assistant", usage).replace(&id(1), &session));
    rig.ok(&["send", "api", "again", "--wait"]);
    let (shown, used) = (rig.json(&["show", "api"]), rig.json(&["usage", "--by", "conversation"]));
    assert_eq!(used[0]["key"], json!(session), "{}", read(&transcript));
    rig.ok(&["close", "api"]);
    rig.wait_until_gone("api");
    rig.ok(&["stop"]);
    std::fs::remove_file(&transcript).unwrap();

    for _before_and_after_indexing in 0..2 {
        let rows = rig.json(&["find", "zeppelin"]);
        assert_eq!((&rows[0]["only_copy"], &rows[0]["path"]), (&json!(true), &json!(transcript)));
        assert_eq!(rig.json(&["show", &session[..8]])["turns"], shown["turns"]);
        assert_eq!(rig.json(&["turns", &session])["turns"][1]["prompt"], "again");
        assert_eq!(rig.json(&["usage", "--by", "conversation"]), used);
        rig.ok(&["index"]);
    }
    rig.ok(&["forget", &session]);
    assert!(rig.state_files_containing(&session).iter().all(|file| !file.contains("index")));
    assert_eq!(rig.json(&["find", "zeppelin"]), json!([]));
}

#[test]
fn a_change_to_a_row_of_a_database_shows_at_once() {
    let rig = Rig::new();
    let database = rig.opencode_store("write-file");
    rig.ok(&["index"]);
    assert_eq!(rig.json(&["find", "notes.txt"]).as_array().unwrap().len(), 1);
    database.execute("UPDATE part SET data = replace(data, 'notes.txt', 'quays.txt')", []).unwrap();
    assert_eq!(rig.json(&["find", "notes.txt"]), json!([]));
    assert_eq!(rig.json(&["find", "quays.txt"]).as_array().unwrap().len(), 1);
}

#[test]
fn a_custom_agents_transcript_is_searched_and_shown_line_by_line() {
    let rig = Rig::new();
    rig.write_settings("[agents.parrot]\nprogram = \"parrot\"\nresume = [\"--again\", \"{session}\"]\n");
    let session = rig.state().join("reports/parrot/sessions/talk");
    rig.write(session.join("events.jsonl"), "{\"version\":\"1\",\"event\":\"opened\",\"session\":\"talk\"}\n");
    rig.write(session.join("transcript"), "# a zeppelin\n{\"said\": \"\\u00e9t\\u00e9\"}\n");
    for _before_and_after_indexing in 0..2 {
        assert_eq!(rig.json(&["find", "zeppelin", "été"])[0]["agent"], "parrot");
        rig.run(&["index"]);
    }
    assert!(rig.ok(&["show", "talk"]).contains("\n\n    # a zeppelin\n    {\"said\""));
}

#[test]
fn settings_with_a_mistake_are_named_since_they_hide_custom_agents() {
    let rig = Rig::new();
    rig.store(1, &[prompt(1, "zeppelin")]);
    rig.write_settings("[alerts]\nbel = false\n");
    let ran = rig.run(&["find", "zeppelin"]);
    ran.assert_out(0, "00000001");
    ran.assert_err(0, "config.toml");
}

#[test]
fn a_link_that_leads_nowhere_is_not_taken_for_an_empty_store() {
    let transcript = format!(".claude/projects/-src/{}.jsonl", id(1));
    for link in [".claude", ".claude/projects", ".claude/projects/-src", &transcript, ".local/share/opencode"] {
        let rig = Rig::new();
        let link = rig.home.join(link);
        std::fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(rig.home.join("unmounted/disk"), &link).unwrap();
        rig.run(&["find", "zeppelin"]).assert_err(0, link.as_str());
        rig.run(&["usage"]).assert_err(1, link.as_str());
    }
}

#[test]
fn a_panes_conversation_in_another_home_is_read_there() {
    let rig = Rig::new();
    rig.detached("api", "claude");
    rig.ok(&["send", "api", "the zeppelin", "--wait"]);
    let session = rig.pane("api")["session"].as_str().unwrap().to_owned();
    let transcript = rig.claude_transcript(&session);
    rig.ok(&["copies"]);
    rig.write_settings("[copies]\nenabled = false\n");
    rig.ok(&["send", "api", "an airship", "--wait"]);

    let other_home = rig.home.join("other");
    let rig = rig.with("CLAUDE_CONFIG_DIR", other_home.as_str());
    for _before_and_after_indexing in 0..2 {
        let rows = rig.json(&["find", "zeppelin", "airship"]);
        assert_eq!((rows.as_array().unwrap().len(), &rows[0]["path"]), (1, &json!(transcript)));
        assert!(rig.ok(&["show", &session]).contains("airship"));
        assert_eq!(rig.json(&["turns", &session])["turns"][1]["prompt"], "an airship");
        rig.ok(&["index"]);
    }
}
