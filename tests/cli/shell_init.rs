//! The functions of `paneward shell-init`, in real shells.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde_json::json;

use crate::rig::{BINARY, Rig, output, succeed, test_tool, words};

const PRINT_ARGUMENTS: &str = r#"printf '<%s>' "$@"; echo"#;

/// A rig whose `codex` prints its arguments.
fn rig_with_printing_codex() -> Rig {
    let rig = Rig::new();
    std::fs::remove_file(rig.home.join("bin/codex")).unwrap();
    rig.program("codex", PRINT_ARGUMENTS);
    rig
}

/// Runs a script in which `PANEWARD` stands for the binary, which is not on `PATH`. Nothing may go to standard error.
#[track_caller]
fn run_script(rig: &Rig, shell: &[&str], script: &str) -> String {
    let path = rig.write("script", script.replace("PANEWARD", BINARY));
    let ran = output(rig.external(shell[0]).args(&shell[1..]).arg(path));
    assert_eq!(String::from_utf8_lossy(&ran.stderr), "", "{shell:?}: {script}");
    String::from_utf8(ran.stdout).unwrap()
}

fn assert_functions_work(shell: &[&str]) {
    // The login shell is another than the one that reads the functions.
    let rig = rig_with_printing_codex().with("SHELL", "/usr/bin/fish");
    let init = "eval \"$(PANEWARD shell-init)\"";
    let alias = r#"alias codex="codex -m \"it's\"""#;
    let with_alias = "<--no-daemon><-m><it's><a b>\n";
    for (setup, wanted) in [
        (format!("set -eu\n{init}"), "<--no-daemon><a b>\n"),
        ("eval $(PANEWARD shell-init)".into(), "<--no-daemon><a b>\n"),
        (format!("{alias}\n{init}\n{init}"), with_alias),
        (format!("{init}\n{alias}"), with_alias),
        (format!("codex() {{ command codex --sandbox own \"$@\"; }}\n{init}"), "<--sandbox><own><a b>\n"),
    ] {
        assert_eq!(run_script(&rig, shell, &format!("{setup}\ncodex 'a b'\n")), wanted, "{shell:?}: {setup}");
    }
}

#[test]
fn sh_and_bash_keep_the_users_aliases_and_functions() {
    assert_functions_work(&["sh"]);
    assert_functions_work(&["bash", "-O", "expand_aliases"]);
}

#[test]
#[ignore = "needs scripts/install-test-tools"]
fn zsh_keeps_the_users_aliases_and_functions() {
    assert_functions_work(&[test_tool("shells/bin/zsh").as_str(), "-f"]);
}

#[test]
#[ignore = "needs scripts/install-test-tools"]
fn fish_keeps_the_users_aliases_and_functions() {
    let rig = rig_with_printing_codex();
    let fish = test_tool("shells/bin/fish");
    let init = "PANEWARD shell-init | source";
    for (setup, wanted) in [
        (format!("{init}\n{init}"), "<--no-daemon><a b>\n"),
        ("eval \"$(PANEWARD shell-init)\"".into(), "<--no-daemon><a b>\n"),
        ("eval (PANEWARD shell-init fish)".into(), "<--no-daemon><a b>\n"),
        (format!("alias codex 'codex -m other'\n{init}\n{init}"), "<--no-daemon><-m><other><a b>\n"),
        (format!("alias codex 'command codex -m other'\n{init}"), "<--no-daemon><-m><other><a b>\n"),
        (format!("function codex; env A=b codex --sandbox own $argv; end\n{init}"), "<--sandbox><own><a b>\n"),
    ] {
        let script = format!("{setup}\ncodex 'a b'\n");
        assert_eq!(run_script(&rig, &[fish.as_str(), "--no-config"], &script), wanted, "{setup}");
    }
}

#[test]
#[ignore = "needs tmux and scripts/install-test-tools"]
fn an_agent_that_zsh_or_fish_starts_in_tmux_is_bound_and_comes_back() {
    for shell in ["zsh", "fish"] {
        let rig = Rig::for_tmux();
        let init = format!("eval \"$({BINARY} shell-init)\"\n");
        rig.write(rig.home.join(".zshrc"), &init);
        rig.write(rig.home.join(".config/fish/config.fish"), &init);
        // With this folder there, fish does not go through the manual pages in the background.
        rig.write(rig.home.join(".cache/fish/generated_completions/none"), "");
        let program = test_tool(&format!("shells/bin/{shell}"));
        rig.write(
            rig.home.join(".tmux.conf"),
            format!("set -g default-shell {program}\nset -g @paneward_names numbered\n"),
        );
        rig.tmux(&["new-session", "-d"]);
        rig.ok(&["tmux", "adopt"]);
        rig.type_in_tmux("%0", "codex", ">");
        rig.settle("codex-1", json!({"evidence": "process"}));
        rig.ok(&["send", "codex-1", "first", "--wait"]);

        // The user's new session has an idle shell in the agent's place.
        rig.crash();
        rig.tmux(&["new-session", "-d"]);
        rig.type_in_tmux("%0", "echo ready | tr a-z A-Z", "READY");
        assert_eq!(rig.verdicts(&["restore"]), "codex-1: OK", "{shell}");
        rig.type_in_tmux("%0", "#recall", "history: first");
    }
}

#[test]
fn the_option_is_added_only_where_codex_takes_it() {
    let rig = rig_with_printing_codex();
    let received = |arguments: &str| rig.ok(&words(&format!("exec -- codex {arguments}"))).replace('<', "");
    for arguments in ["hello", "-m x", "resume --last", "fork", "-- --remote", "-- --no-daemon"] {
        assert_eq!(received(arguments), format!("--no-daemon>{}>\n", arguments.replace(' ', ">")));
    }
    for arguments in [
        "--no-daemon",
        "resume --no-daemon",
        "--remote ws://host:1",
        "resume --remote=unix://",
        "--cloud",
        "queue --thread a --message b",
        "-c a=b remote-control start",
        "exec hello",
        "agents",
        "--version",
        "resume --help",
    ] {
        assert_eq!(received(arguments), format!("{}>\n", arguments.replace(' ', ">")));
    }
}

#[test]
fn a_wrapper_that_has_the_option_does_not_get_it_twice() {
    let rig = rig_with_printing_codex();
    rig.program("codex", &format!("set -- --no-daemon \"$@\"; {PRINT_ARGUMENTS}"));
    assert_eq!(rig.ok(&["exec", "--", "codex", "hello"]), "<--no-daemon><hello>\n");
}

#[test]
fn arguments_pass_byte_for_byte() {
    let rig = rig_with_printing_codex();
    rig.program("codex", r#"printf %s "$2$3" | od -An -tx1"#);
    let printed = succeed(rig.command(&["exec", "--", "codex", ""]).arg(OsStr::from_bytes(b"\xff\n")));
    assert_eq!(printed.trim(), "ff 0a");
}

#[test]
fn a_shell_with_another_syntax_is_refused() {
    Rig::new().run(&["shell-init", "tcsh"]).assert_err(2, "no shell functions for tcsh");
}
