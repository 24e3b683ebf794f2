//! No secret is stored or shown, and the variables that were not stored are found again or named.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::launch_records::{golden, only_holder};
use crate::restore::{of_process, working};
use crate::rig::{Rig, until};

/// The state files that hold a canary, and the command lines of this rig's holders that do.
fn leaks(rig: &Rig) -> Vec<String> {
    let found = Command::new("grep").args(["-rlsD", "skip", "CANARY", rig.state().as_str()]).output().expect("grep");
    let mut leaks: Vec<String> = String::from_utf8_lossy(&found.stdout).lines().map(String::from).collect();
    for pane in rig.json(&["status"])["panes"].as_array().expect("a list").iter().filter(|pane| pane["running"] == true)
    {
        let holder = rig.holder(pane["name"].as_str().expect("a name"));
        let command = fs::read_to_string(format!("/proc/{holder}/cmdline")).expect("it runs");
        leaks.extend(command.contains("CANARY").then_some(command));
    }
    leaks
}

fn configure(rig: &Rig, file: &str, text: &str) {
    rig.write(rig.home.join(".config/paneward").join(file).as_str(), text);
}

#[test]
fn settings_come_back_from_the_record_and_secrets_from_where_the_restore_runs() {
    let mut rig = Rig::new();
    configure(&rig, "config.toml", "[restore]\nkeep_env = [\"MY_MODE\"]\n");
    let base = rig.environment.clone();
    rig.environment.extend(
        [
            ("HOMEBREW_GITHUB_PAT", "CANARY1"),
            ("HTTPS_PROXY", "me:CANARY2@proxy"),
            ("ANTHROPIC_BASE_URL", "https://gateway/CANARY3/v1"),
            ("STRIPE_API_KEY", "CANARY4"),
            ("http_proxy", "http://proxy:3128"),
            ("MY_MODE", "fast"),
        ]
        .map(|(name, value)| (name, value.to_owned())),
    );
    working(&rig, "a", "env LANGFUSE_SK=CANARY5 ANTHROPIC_MODEL=big claude");
    assert_eq!(leaks(&rig), [""; 0]);
    rig.crash();

    rig.environment = base;
    let held = rig.json_exiting(1, &["restore"]);
    assert_eq!(
        held["panes"][0]["reason"],
        "it was launched with ANTHROPIC_BASE_URL and HTTPS_PROXY, which is not set here"
    );

    let secrets =
        "\u{feff}# Keys\r\n\r\nexport HTTPS_PROXY = \"me:CANARY6@proxy\"\r\nnot a pair\r\nLANGFUSE_SK='CANARY7'\r\n";
    configure(&rig, "secrets.env", secrets);
    rig.environment.insert("ANTHROPIC_BASE_URL", "https://gateway/CANARY8/v1".into());
    let plan = rig.run(&["restore", "--dry-run"]);
    assert!(!plan.out.contains("CANARY") && plan.err.contains("secrets.env:4"), "{}{}", plan.out, plan.err);
    assert_eq!(
        rig.json(&["restore"])["panes"][0]["environment_missing"],
        json!(["HOMEBREW_GITHUB_PAT", "STRIPE_API_KEY"])
    );

    let environment = of_process(&rig, "a", "environ");
    for wanted in ["=me:CANARY6@proxy ", "LANGFUSE_SK=CANARY7 ", "CANARY8", "//proxy:3128", "MY_MODE=fast", "MODEL=big"]
    {
        assert!(environment.contains(wanted), "{wanted} is not in {environment}");
    }
    assert_eq!(leaks(&rig), [""; 0]);
}

#[test]
fn a_key_in_a_flag_is_not_stored_and_holds_its_pane_unless_a_variable_has_it() {
    let mut rig = Rig::new().with("MY_KEY", "CANARY1");
    working(&rig, "inline", r#"claude --settings {"env":{"X":"CANARY2"}}"#);
    working(&rig, "variable", "claude --api-key=CANARY1");
    rig.crash();
    assert_eq!(leaks(&rig), [""; 0]);
    let plan = rig.run(&["restore", "--dry-run"]).out;
    assert!(
        plan.contains("--api-key=$MY_KEY") && plan.contains("held a credential") && !plan.contains("CANARY"),
        "{plan}"
    );

    rig.environment.insert("MY_KEY", "CANARY3".into());
    assert_eq!(rig.verdicts(&["restore"]), "inline: NOT RESPAWNED, variable: OK");
    assert!(of_process(&rig, "variable", "cmdline").ends_with("--api-key=CANARY3 "));
}

#[test]
fn a_key_that_the_agent_s_own_settings_name_holds_its_pane() {
    let mut rig = Rig::new().with("GATEWAY_KEY", "CANARY");
    rig.write(rig.home.join(".codex/config.toml").as_str(), "[model_providers.gateway]\nenv_key = \"GATEWAY_KEY\"\n");
    working(&rig, "a", "codex --no-daemon");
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
    working(&rig, "a", "claude");
    rig.crash();

    rig.environment.retain(|name, _| !["ANTHROPIC_API_KEY", "DIRENV_DIR"].contains(name));
    rig.project = rig.home.clone();
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    assert!(of_process(&rig, "a", "environ").contains("ANTHROPIC_API_KEY=CANARY2"));
}

#[test]
fn secrets_that_a_launch_record_of_version_1_holds_are_taken_out() {
    let rig = Rig::new();
    working(&rig, "a", "claude");
    rig.crash();
    let old = golden(&rig, "launch-1.json")
        .replace(r#""HOME":"#, r#""HOMEBREW_GITHUB_PAT":"CANARY1","HOME":"#)
        .replace(r#"["claude"]"#, r#"["env","KEY=CANARY2","claude"]"#);
    fs::write(only_holder(&rig).join("launch.json"), old).unwrap();

    rig.ok(&["status"]);
    assert_eq!(leaks(&rig), [""; 0]);
    assert_eq!(rig.json(&["restore"])["panes"][0]["environment_missing"], json!(["HOMEBREW_GITHUB_PAT", "KEY"]));
}

#[test]
fn no_error_in_the_settings_quotes_a_value() {
    for settings in ["command = \"notify CANARY\"", "command = [\"missing CANARY\"]", "on = [\"CANARY\"]", "CANARY"] {
        let rig = Rig::new();
        configure(&rig, "config.toml", &format!("[alerts]\n{settings}\n"));
        working(&rig, "a", "claude");
        until(|| rig.decided("warning", "reason").is_empty().then(|| format!("no warning for {settings}")));
        assert_eq!(leaks(&rig), [""; 0], "{settings}");
    }
}

#[test]
fn settings_that_are_a_fifo_or_too_large_are_refused() {
    let rig = Rig::new();
    configure(&rig, "config.toml", &"#\n".repeat(1 << 20));
    assert!(rig.ok(&["status"]).contains("larger than 1 MiB"));

    let path = rig.home.join(".config/paneward/config.toml");
    fs::remove_file(&path).unwrap();
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    assert!(rig.ok(&["status"]).contains("not a regular file"));
}

#[test]
fn a_directory_that_has_other_uses_is_not_made_private_and_any_other_is_with_a_warning() {
    use std::os::unix::fs::PermissionsExt;
    let mut rig = Rig::new();
    let shared = rig.write("shared/file", "").with_file_name("");
    fs::set_permissions(&shared, fs::Permissions::from_mode(0o755)).unwrap();
    rig.environment.insert("PANEWARD_HOME", shared.to_string());
    let mode = || shared.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((rig.run(&["status"]).code, mode()), (2, 0o755));

    fs::remove_file(shared.join("file")).unwrap();
    assert!(rig.run(&["status"]).err.contains("its mode is now 0700"));
    assert_eq!(mode(), 0o700);
}

#[test]
fn a_command_that_is_given_by_hand_runs_with_its_secrets_and_stores_none() {
    for has_shell in [false, true] {
        let rig = Rig::new();
        rig.program("show", r#"echo "$KEY $*" >shown; env >>shown; shift; claude "$@""#);
        let window = rig.window(&["run", "--name", "a", "--", if has_shell { "sh" } else { "claude" }]);
        if has_shell {
            window.see("$").press("claude\r");
        }
        let session = window.see(">").ask("one");
        rig.settle("a", json!({"session": session, "turns": 1}));
        rig.crash();

        let command = ["env", "KEY=CANARY1", "show", "claude", "--resume", &session, "--api-key=CANARY2"];
        assert_eq!(rig.verdicts(&[&["restore", "a", "--"], &command[..]].concat()), "a: OK");
        let shown = fs::read_to_string(rig.project.join("shown")).unwrap();
        assert!(shown.starts_with(&format!("CANARY1 claude --resume {session} --api-key=CANARY2\n")), "{shown}");
        assert!(!shown.contains("_PANEWARD_GIVEN_") && !shown.contains("_PANEWARD_WORD_"), "{shown}");
        assert_eq!(leaks(&rig), [""; 0]);
    }
}

#[test]
fn a_variable_that_one_restore_lacked_is_still_known_to_the_next() {
    let mut rig = Rig::new().with("ANTHROPIC_API_KEY", "CANARY1").with("ANTHROPIC_AUTH_TOKEN", "unset by env");
    working(&rig, "a", "env -u ANTHROPIC_AUTH_TOKEN claude");
    rig.crash();
    rig.environment.retain(|name, _| !name.starts_with("ANTHROPIC"));
    let report = rig.json(&["restore", "--without-secrets"]);
    assert_eq!(report["panes"][0]["environment_missing"], json!(["ANTHROPIC_API_KEY"]));

    rig.crash();
    rig.environment.insert("ANTHROPIC_API_KEY", "CANARY2".into());
    assert_eq!(rig.verdicts(&["restore"]), "a: OK");
    assert!(of_process(&rig, "a", "environ").contains("ANTHROPIC_API_KEY=CANARY2"));
}

#[test]
fn a_password_that_is_attached_to_a_one_letter_option_is_not_stored() {
    let rig = Rig::new();
    rig.program("mysql", "echo ready; read line");
    rig.window(&["run", "--name", "a", "--", "mysql", "-pCANARY=1"]).see("ready");
    assert_eq!(leaks(&rig), [""; 0]);
}
