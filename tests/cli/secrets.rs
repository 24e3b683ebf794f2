//! No secret or prompt is stored or shown, and a restore finds the secrets again or names those that are missing.
//!
//! The secrets in a test share a word, usually `CANARY`, so that one search finds any leak.

use serde_json::json;

use crate::rig::{Rig, STAND_INS, output, read};

/// Asserts that no state file, and no command line of a holder, has a secret.
#[track_caller]
fn assert_no_leak(rig: &Rig) {
    assert_eq!(rig.state_files_containing("CANARY"), Vec::<String>::new());
    for pane in rig.panes() {
        if pane["running"] == true {
            let holder = rig.holder(pane["name"].as_str().expect("a name"));
            let command_line = read(format!("/proc/{holder}/cmdline"));
            assert!(!command_line.contains("CANARY"), "{command_line}");
        }
    }
}

#[test]
fn settings_come_back_from_the_record_and_secrets_from_where_the_restore_runs() {
    let mut rig = Rig::new();
    rig.write_settings("[restore]\nkeep_env = [\"MY_MODE\"]\n");
    let bare_environment = rig.environment.clone();
    for (name, value) in [
        ("HOMEBREW_GITHUB_PAT", "CANARY1"),
        ("HTTPS_PROXY", "me:CANARY2@proxy"),
        ("ANTHROPIC_BASE_URL", "https://gateway/CANARY3/v1"),
        ("STRIPE_API_KEY", "CANARY4"),
        ("http_proxy", "http://proxy:3128"),
        ("MY_MODE", "fast"),
    ] {
        rig.environment.insert(name, value.into());
    }
    rig.agent_with_one_turn("a", "env LANGFUSE_SK=CANARY5 ANTHROPIC_MODEL=big claude");
    assert_no_leak(&rig);
    rig.crash();

    rig.environment = bare_environment;
    let held = rig.json_exiting(1, &["restore"]);
    assert_eq!(
        held["panes"][0]["reason"],
        "it was launched with ANTHROPIC_BASE_URL and HTTPS_PROXY, which is not set here"
    );

    let secrets =
        "\u{feff}# Keys\r\n\r\nexport HTTPS_PROXY = \"me:CANARY6@proxy\"\r\nnot a pair\r\nLANGFUSE_SK='CANARY7'\r\n";
    rig.write(rig.home.join(".config/paneward/secrets.env"), secrets);
    rig.environment.insert("ANTHROPIC_BASE_URL", "https://gateway/CANARY8/v1".into());
    let plan = rig.run(&["restore", "--dry-run"]);
    assert!(!plan.out.contains("CANARY"), "{}", plan.out);
    assert!(plan.err.contains("secrets.env:4"), "{}", plan.err);

    let report = rig.json(&["restore"]);
    assert_eq!(report["panes"][0]["environment_missing"], json!(["HOMEBREW_GITHUB_PAT", "STRIPE_API_KEY"]));
    let environment = rig.process_file("a", "environ");
    for wanted in ["=me:CANARY6@proxy ", "LANGFUSE_SK=CANARY7 ", "CANARY8", "//proxy:3128", "MY_MODE=fast", "MODEL=big"]
    {
        assert!(environment.contains(wanted), "{wanted} is not in {environment}");
    }
    assert_no_leak(&rig);
}

#[test]
fn a_key_in_a_flag_is_not_stored_and_holds_its_pane_unless_a_variable_has_it() {
    let mut rig = Rig::new().with("MY_KEY", "CANARY1");
    rig.agent_with_one_turn("inline", r#"claude --settings {"env":{"X":"CANARY2"}}"#);
    rig.agent_with_one_turn("variable", "claude --api-key=CANARY1");
    rig.crash();
    assert_no_leak(&rig);

    let plan = rig.run(&["restore", "--dry-run"]).out;
    assert!(plan.contains("--api-key=$MY_KEY"), "{plan}");
    assert!(plan.contains("held a credential"), "{plan}");
    assert!(!plan.contains("CANARY"), "{plan}");

    rig.environment.insert("MY_KEY", "CANARY3".into());
    assert_eq!(rig.verdicts(&["restore"]), "inline: NOT RESPAWNED, variable: OK");
    assert!(rig.process_file("variable", "cmdline").ends_with("--api-key=CANARY3 "));
}

#[test]
fn a_key_that_the_agent_s_own_settings_name_holds_its_pane() {
    let mut rig = Rig::new().with("GATEWAY_KEY", "CANARY");
    rig.write(rig.home.join(".codex/config.toml"), "[model_providers.gateway]\nenv_key = \"GATEWAY_KEY\"\n");
    rig.agent_with_one_turn("a", "codex --no-daemon");
    rig.crash();

    rig.environment.remove("GATEWAY_KEY");
    assert_eq!(rig.verdicts(&["restore"]), "a: NOT RESPAWNED");
    assert_eq!(rig.verdicts(&["restore", "--without-secrets"]), "a: OK");
}

#[test]
fn a_directory_that_direnv_had_loaded_is_loaded_again() {
    let mut rig = Rig::new().with("ANTHROPIC_API_KEY", "CANARY1");
    rig.environment.insert("DIRENV_DIR", format!("-{}", rig.project));
    rig.write("exported.json", r#"{"ANTHROPIC_API_KEY": "CANARY2", "REMOVED": null}"#);
    rig.program("direnv", r#"[ "$*" = "export json" ] && cat exported.json"#);
    rig.agent_with_one_turn("a", "claude");
    rig.crash();

    rig.environment.remove("ANTHROPIC_API_KEY");
    rig.environment.remove("DIRENV_DIR");
    rig.project = rig.home.clone();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    assert!(rig.process_file("a", "environ").contains("ANTHROPIC_API_KEY=CANARY2"));
}

#[test]
fn secrets_that_a_launch_record_of_version_1_holds_are_taken_out() {
    let rig = Rig::new();
    rig.agent_with_one_turn("a", "claude");
    rig.crash();
    let record_with_secrets = rig
        .golden_file_at_home("launch-1.json")
        .replace(r#""HOME":"#, r#""HOMEBREW_GITHUB_PAT":"CANARY1","HOME":"#)
        .replace(r#"["claude"]"#, r#"["env","KEY=CANARY2","claude"]"#);
    rig.write(rig.only_pane_directory().join("launch.json"), record_with_secrets);

    rig.ok(&["status"]);
    assert_no_leak(&rig);
    assert_eq!(rig.json(&["restore"])["panes"][0]["environment_missing"], json!(["HOMEBREW_GITHUB_PAT", "KEY"]));
}

#[test]
fn no_error_in_the_settings_quotes_a_value() {
    for line in ["command = \"notify CANARY\"", "command = [\"missing CANARY\"]", "on = [\"CANARY\"]", "CANARY"] {
        // Only a failing test shows this.
        println!("the settings have the line: {line}");
        let rig = Rig::new();
        rig.write_settings(&format!("[alerts]\n{line}\n"));
        rig.agent_with_one_turn("a", "claude");
        rig.wait_for_decision("warning");
        assert_no_leak(&rig);
    }
}

#[test]
fn a_command_that_is_given_by_hand_runs_with_its_secrets_and_stores_none() {
    for has_shell in [false, true] {
        let rig = Rig::new();
        rig.program("show", r#"echo "$KEY $*" >shown; env >>shown; shift; claude "$@""#);
        let session = if has_shell {
            rig.shell_agent_with_one_turn("a", "claude").1
        } else {
            rig.agent_with_one_turn("a", "claude")
        };
        rig.crash();

        let mut args = vec!["restore", "a", "--"];
        args.extend(["env", "KEY=CANARY1", "show", "claude", "--resume", &session, "--api-key=CANARY2"]);
        assert_eq!(rig.verdicts(&args), "a: OK");
        let shown = read(rig.project.join("shown"));
        assert!(shown.starts_with(&format!("CANARY1 claude --resume {session} --api-key=CANARY2\n")), "{shown}");
        // The variables that carry the secrets to the holder must not reach the program.
        assert!(!shown.contains("_PANEWARD_GIVEN_"), "{shown}");
        assert!(!shown.contains("_PANEWARD_WORD_"), "{shown}");
        assert_no_leak(&rig);
    }
}

#[test]
fn a_variable_that_one_restore_lacked_is_still_known_to_the_next() {
    let mut rig = Rig::new().with("ANTHROPIC_API_KEY", "CANARY1").with("ANTHROPIC_AUTH_TOKEN", "unset by env");
    rig.agent_with_one_turn("a", "env -u ANTHROPIC_AUTH_TOKEN claude");
    rig.crash();
    rig.environment.remove("ANTHROPIC_API_KEY");
    rig.environment.remove("ANTHROPIC_AUTH_TOKEN");
    let report = rig.json(&["restore", "--without-secrets"]);
    assert_eq!(report["panes"][0]["environment_missing"], json!(["ANTHROPIC_API_KEY"]));

    rig.crash();
    rig.environment.insert("ANTHROPIC_API_KEY", "CANARY2".into());
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    assert!(rig.process_file("a", "environ").contains("ANTHROPIC_API_KEY=CANARY2"));
}

#[test]
fn a_password_that_is_attached_to_a_one_letter_option_is_not_stored() {
    let rig = Rig::new();
    rig.program("mysql", "echo ready; read line");
    rig.window(&["run", "--name", "a", "--", "mysql", "-pCANARY=1"]).see("ready");
    assert_no_leak(&rig);
}

#[test]
fn nothing_that_was_typed_or_answered_is_recorded() {
    let rig = Rig::without_copies().with("ANTHROPIC_API_KEY", "hunter2-key");
    let windows = STAND_INS.map(|agent| rig.agent(agent, agent));
    for (window, prompt) in windows.iter().zip(["hunter2 a", "hunter2 b", "hunter2 c"]) {
        window.ask(prompt);
    }
    for name in STAND_INS {
        rig.settle(name, json!({"turns": 1}));
    }
    rig.ok(&["send", "claude", "hunter2 sent", "--wait"]);
    rig.ok(&["run", "-d", "--name", "flags", "--", "claude", "--model", "big", "hunter2 as an argument"]);
    rig.ok(&["run", "-d", "--name", "shell", "--", "sh", "-c", "cat # hunter2"]);
    rig.crash();
    rig.run(&["restore"]);
    rig.ok(&["record", "--out", rig.state().join("export").as_str()]);

    // An open pane's launch record has its command line. What is kept after the pane has closed lacks the prompt.
    rig.ok(&["close", "flags", "shell"]);
    // The daemon writes its checkpoint as it stops. After the crash, no file moves during the search.
    rig.ok(&["stop"]);
    rig.crash();
    let search = output(rig.external("grep").args(["-rlD", "skip", "hunter2", rig.state().as_str()]));
    assert_eq!(search.status.code(), Some(1), "{search:?}");
    assert!(search.stdout.is_empty(), "{search:?}");
}
