//! Short ways to say things: aliases, bare and shortened names, panes' names for conversations, and `next`.

use serde_json::json;

use crate::rig::{Rig, wait_for_value};

#[test]
fn the_words_of_other_multiplexers_work() {
    let rig = Rig::new();
    rig.detached("a", "cat");
    for alias in ["ls", "list"] {
        assert_eq!(rig.json(&[alias])["panes"][0]["name"], "a");
    }
    rig.ok(&["kill", "a"]);
    assert!(rig.panes().is_empty());
}

#[test]
fn run_starts_in_the_directory_that_is_named() {
    let rig = Rig::new();
    let directory = rig.make_directory("elsewhere");
    rig.window(&["run", "--name", "a", "--cwd", directory.as_str(), "--", "printenv", "PWD"]).see("elsewhere");
    rig.ok(&["run", "-d", "--name", "b", "--cwd", directory.as_str(), "--", "cat"]);
    assert_eq!(rig.pane("b")["cwd"], directory.as_str());
    rig.run(&["run", "-d", "--cwd", "missing", "--", "cat"]).assert_err(2, "missing is not a directory");
}

#[test]
fn attach_takes_the_only_pane_a_choice_or_a_unique_start() {
    let rig = Rig::new();
    rig.run(&["attach"]).assert_err(1, "no pane is running");
    let start = |name| rig.ok(&["run", "-d", "--name", name, "--", "sh", "-c", &format!("echo this is {name}.; cat")]);
    start("web");
    rig.window(&["attach"]).see("this is web.");

    start("webhooks");
    rig.run(&["attach"]).assert_err(2, "several panes are running");
    rig.window(&["attach"]).see("Attach to which?").press("2\r").see("this is webhooks.");
    rig.window(&["attach", "web"]).see("this is web.");
    rig.window(&["attach", "webh"]).see("this is webhooks.");
    rig.window(&["attach", "we"]).see("choose from web, webhooks");
    rig.window(&["explain", "webh"]).see("Latest decisions");
    assert_eq!(rig.run(&["explain", "webh"]).code, 2, "a script gives the whole name");
}

#[test]
fn a_panes_name_stands_for_its_conversation() {
    let rig = Rig::new();
    let other = rig.agent_with_one_turn("other", "claude");
    // This name is also the start of the other conversation's id.
    let name = &other[..1];
    let session = rig.agent_with_one_turn(name, "amplifier");
    assert_eq!(rig.json(&["turns", name])["session"], session);
    assert!(rig.ok(&["info", "other"]).contains(&other));

    rig.detached("shell", "cat");
    rig.run(&["diagnose", "shell"]).assert_err(2, "pane shell has no known conversation");

    rig.ok(&["close", "other"]);
    rig.ok(&["history"]);
    rig.ok(&["resume", "other", "-d", "--name", "again"]);
    rig.settle("again", json!({"session": other}));
}

#[test]
fn bind_and_capture_report_as_json() {
    let rig = Rig::new();
    let session = rig.agent_with_one_turn("old", "amplifier");
    rig.ok(&["close", "old"]);
    let _window = rig.prompted_agent_without_log("a");
    let captured = rig.json_exiting(4, &["capture", "--out", "before.json"]);
    assert_eq!((&captured["panes"], captured["gaps"].as_array().unwrap().len()), (&json!(1), 1));
    assert_eq!(rig.json(&["bind", "a", &session])["kind"], "session.bound");
}

#[test]
fn the_status_line_counts_and_next_goes_to_the_longest_wait() {
    let rig = Rig::new();
    assert_eq!(rig.ok(&["status", "--line"]), "\n");
    for name in ["a", "b", "c"] {
        rig.detached(name, "claude");
    }
    assert_eq!(rig.ok(&["status", "--line"]), "3 idle\n");
    rig.run(&["next"]).assert_err(0, "No pane needs you");

    for (name, prompt, state) in [("c", "#hold", "busy"), ("b", "first #ask", "blocked"), ("a", "#ask", "blocked")] {
        rig.ok(&["send", name, prompt]);
        rig.settle(name, json!({"state": state}));
    }
    assert_eq!(rig.ok(&["status", "--line"]), "1 busy · 2 need you\n");
    rig.window(&["next"]).see("first #ask");
}

#[test]
#[ignore = "needs tmux"]
fn adopted_panes_have_telling_names_and_places() {
    let rig = Rig::with_adopted_tmux();
    rig.tmux(&[
        "set",
        "-gu",
        "@paneward_names",
        ";",
        "rename-session",
        "work",
        ";",
        "new-window",
        "-d",
        "-n",
        "the api",
    ]);
    rig.tmux(&["split-window", "-d", "-t", "%1"]);
    for (pane, name, place) in
        [("%0", "my-project", "work:0.0"), ("%1", "the-api", "work:1.0"), ("%2", "the-api-2", "work:1.1")]
    {
        rig.type_in_tmux(pane, "claude", ">");
        rig.settle(name, json!({"tmux": place}));
    }
    rig.tmux(&["move-window", "-d", "-s", "1", "-t", "7"]);
    assert_eq!(rig.json(&["tmux", "adopt"])["panes"][2]["tmux"], "work:7.1");
}

#[test]
#[ignore = "needs tmux"]
fn next_works_from_a_tmux_key() {
    let rig = Rig::with_adopted_tmux();
    rig.put_paneward_on_path();
    rig.tmux(&["new-window", "-d", ";", "bind-key", "a", "run-shell", "paneward next"]);
    rig.tmux_agent_with_one_turn("%1", "claude");
    rig.detached("held", "claude");
    rig.ok(&["send", "held", "in a holder", "--wait"]);

    let client = rig.tmux_client(&["attach"]);
    client.see("$").press("\x02a").see("ok: first");
    wait_for_value("1 needs you\n", || rig.ok(&["status", "--line"]));
    client.press("\x02a").see("ok: in a holder");
}
