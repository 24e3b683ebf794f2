//! Why, why not and what if: `explain`, the windows and changes of `replay`, `races`, and stories.

use serde_json::{Value, json};

use crate::rig::{Rig, json_lines, project_file, read};

/// Runs one of the project's stories, and saves it as a corpus of the same name.
pub fn story(rig: &Rig, name: &str) {
    rig.ok(&["simulate", "--world", project_file(&format!("corpus/stories/{name}.json")).as_str(), "--out", name]);
}

/// Copies the corpus whose one turn ends inside the window to `quick`.
fn quick_turn(rig: &Rig) {
    copy_corpus(rig, "first-turn-inside-the-window", "quick");
}

fn copy_corpus(rig: &Rig, name: &str, out: &str) {
    rig.ok(&["record", "--from", project_file(&format!("corpus/{name}")).as_str(), "--out", out]);
}

fn edit(rig: &Rig, file: &str, from: &str, to: &str) {
    let text = read(rig.project.join(file));
    assert!(text.contains(from), "{from} is not in {file}");
    rig.write(file, text.replacen(from, to, 1));
}

fn kinds(decisions: &Value) -> Vec<&str> {
    decisions.as_array().unwrap().iter().map(|decision| decision["kind"].as_str().unwrap()).collect()
}

/// The `n` of a pane's first decision of this kind.
pub fn number_of(rig: &Rig, corpus: &str, pane: &str, kind: &str) -> String {
    let decisions = json_lines(&read(rig.project.join(corpus).join("decisions.jsonl")));
    decisions.iter().find(|decision| decision["pane"] == pane && decision["kind"] == kind).unwrap()["n"].to_string()
}

#[test]
fn twins_are_explained_before_and_after_they_are_told_apart() {
    let rig = Rig::new();
    story(&rig, "twins");
    let bound = number_of(&rig, "twins", "b", "session.bound");
    insta::assert_snapshot!(rig.transcript(&[
        "replay twins --pane b --since 09:00:04 --until 09:00:08",
        "explain b --corpus twins --at 09:00:08",
        &format!("explain --corpus twins --decision {bound}"),
        &format!("shrink twins --out small --decision {bound}"),
        "explain b --corpus small",
    ]));
}

#[test]
fn lost_history_is_told_with_its_counts() {
    let rig = Rig::new();
    story(&rig, "cut-log");
    rig.run(&["replay", "cut-log"]).assert_out(0, "with 6 messages, and is claude in");
    let verdict = number_of(&rig, "cut-log", "api", "restore.ended");
    insta::assert_snapshot!(rig.transcript(&[&format!("explain --corpus cut-log --decision {verdict}")]));
}

#[test]
fn a_loss_that_was_counted_and_then_made_up_is_told_with_its_counts() {
    let rig = Rig::new();
    copy_corpus(&rig, "findings/stranger-saves-the-history", "saved");
    let verdict = number_of(&rig, "saved", "p0", "verify.judged");
    let explanation = rig.run(&["explain", "--corpus", "saved", "--decision", &verdict]);
    for text in ["UNPROVEN", "the loss was first seen: it had 0 of its 4 messages", "4 messages again"] {
        explanation.assert_out(0, text);
    }
}

#[test]
fn a_pane_without_an_identity_is_explained_by_its_enter_and_the_limit_that_its_candidate_missed() {
    let rig = Rig::new();
    let story = json!({"panes": {"a": "amplifier"}, "story": [
        {"at": "3s", "who": "a", "types": "go", "delay": "32s"},
        {"at": "50s", "outage": "machine"}, {"at": "70s", "does": "verify"}]});
    rig.write("story.json", story.to_string());
    rig.ok(&["simulate", "--world", "story.json", "--out", "slow"]);
    let verdict = number_of(&rig, "slow", "a", "verify.judged");
    insta::assert_snapshot!(rig.transcript(&[
        &format!("explain --corpus slow --decision {verdict}"),
        &format!("explain a --corpus slow --at #{verdict}"),
    ]));
}

#[test]
fn a_verdict_without_an_identity_rests_on_the_withdrawal_and_not_on_the_binding_before_it() {
    let rig = Rig::new();
    copy_corpus(&rig, "findings/back-to-an-open-conversation", "back");
    let decisions = json_lines(&read(rig.project.join("back/decisions.jsonl")));
    let verdict = decisions.iter().find(|it| it["verdict"] == "NO CAPTURED IDENTITY").unwrap()["n"].to_string();
    let explanation = rig.ok(&["explain", "--corpus", "back", "--decision", &verdict]);
    assert!(explanation.contains("p0: no longer bound to") && !explanation.contains("p0: bound to"), "{explanation}");
}

#[test]
fn a_number_that_two_decisions_have_is_told_of() {
    let rig = Rig::new();
    quick_turn(&rig);
    edit(&rig, "quick/decisions.jsonl", r#""n":5,"#, r#""n":1,"#);
    rig.run(&["explain", "--corpus", "quick", "--decision", "1"]).assert_out(0, "A later decision has the same number");
    assert!(!rig.ok(&["explain", "--corpus", "quick", "--decision", "2"]).contains("same number"));
}

#[test]
fn shrink_keeps_the_second_of_two_turns_that_one_step_began() {
    let rig = Rig::new();
    copy_corpus(&rig, "a-late-turn", "late");
    let decisions = json_lines(&read(rig.project.join("late/decisions.jsonl")));
    let second =
        decisions.iter().rfind(|it| it["pane"] == "api" && it["kind"] == "turn.began").unwrap()["n"].to_string();
    rig.ok(&["shrink", "late", "--out", "small", "--decision", &second]);
    let kept = json_lines(&read(rig.project.join("small/decisions.jsonl")));
    let n = kept.iter().rfind(|it| it["kind"] == "turn.began").unwrap()["n"].to_string();
    let enter_of = |corpus: &str, n: &str| {
        let explanation = rig.json(&["explain", "--corpus", corpus, "--decision", n]);
        let mut because = explanation["because"].as_array().unwrap().iter();
        because.find(|it| it["text"].as_str().unwrap().starts_with("Enter")).unwrap()["at"].clone()
    };
    assert_eq!(enter_of("small", &n), enter_of("late", &second));
}

#[test]
fn a_quiet_what_if_answers_and_takes_no_blame_for_an_earlier_difference() {
    let rig = Rig::new();
    quick_turn(&rig);
    assert_eq!(rig.ok(&["replay", "quick", "--quiet"]), "");
    let what_if = ["replay", "quick", "--quiet", "--move", "7:+2ms"];
    let ran = rig.run(&what_if);
    assert_eq!((&*ran.out, &*ran.err), ("With these changes, no decision would go or come.\n", ""));
    edit(&rig, "quick/decisions.jsonl", r#""agent":"amplifier""#, r#""agent":"codex""#);
    rig.run(&what_if).assert_err(1, "does not replay as recorded even without these changes");
}

#[test]
fn a_moment_outside_the_recording_is_told_of() {
    let rig = Rig::new();
    quick_turn(&rig);
    rig.run(&["replay", "quick", "--until", "08:00"]).assert_out(0, "The recording starts later");
    rig.run(&["replay", "quick", "--since", "12:00"]).assert_out(0, "The story ends before 2026-07-25T12:00:00.000Z");
    rig.run(&["replay", "quick", "--since", "#99", "--json"]).assert_err(2, "no decision #99");
    let account = rig.run(&["explain", "api", "--corpus", "quick", "--at", "12:00"]);
    account.assert_err(0, "the recording ends at");
    account.assert_out(0, "how it stood at 2026-07-25T09:00:");
}

#[test]
fn a_closed_pane_is_explained_from_the_journal() {
    let rig = Rig::new();
    let session = rig.agent_with_one_turn("a", "claude");
    rig.ok(&["close", "a"]);
    rig.wait_until_gone("a");
    rig.run(&["explain", "a"]).assert_out(0, "It was gone at");
    let account = rig.json(&["explain", "a"]);
    assert_eq!((&account["session"], &account["turns"]), (&json!(session), &json!(1)));
    assert_eq!(rig.json(&["explain", "a", "--at", "#1"])["session"], Value::Null);

    // An event has the same number in the journal as in its export.
    let ended = rig.decided("turn.ended", "n")[0].to_string();
    rig.ok(&["record", "--out", "all"]);
    let from_journal = rig.json(&["explain", "--decision", &ended]);
    assert_eq!(from_journal["rule"], "turn.end_logged");
    assert_eq!(from_journal, rig.json(&["explain", "--decision", &ended, "--corpus", "all"]));
}

#[test]
fn a_what_if_fits_the_answers_to_its_own_requests() {
    let rig = Rig::new();
    quick_turn(&rig);
    for change in [["--move", "7:+2ms"], ["--move", "7:+200ms"], ["--shift", "8:+1s"], ["--shift", "9:-2ms"]] {
        let outcome = rig.json(&["replay", "quick", change[0], change[1]]);
        assert_eq!((&outcome["decisions"], &outcome["removed"]), (&json!(5), &json!([])), "{change:?}");
    }
    let outcome = rig.json_exiting(1, &["replay", "quick", "--drop", "10"]);
    assert_eq!((kinds(&outcome["removed"]), kinds(&outcome["added"])), (vec!["turn.ended"], vec![]));
    insta::assert_snapshot!(rig.transcript(&["replay quick --move 7:+1s --since 09:00:01"]));
}

#[test]
fn a_what_if_says_what_the_recording_cannot_answer() {
    let rig = Rig::new();
    rig.ok(&["record", "--from", project_file("corpus/claude-code-2.1.358").as_str(), "--out", "claude"]);
    let events = read(rig.project.join("claude/events.jsonl"));
    let claims = events.lines().zip(1..).filter(|(line, _)| line.contains("\"claimed\""));
    let mut arguments = vec!["replay".to_owned(), "claude".into(), "--quiet".into()];
    arguments.extend(claims.flat_map(|(_, number)| ["--drop".into(), format!("{number}")]));
    // Without its claims the agent's folder would be watched, which it never was.
    rig.run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()).assert_out(1, "The recording does not show");
}

#[test]
fn an_event_that_is_edited_by_hand_is_told_of() {
    let rig = Rig::new();
    quick_turn(&rig);
    edit(
        &rig,
        "quick/events.jsonl",
        r#""n":3,"at":"2026-07-25T09:00:01.500Z""#,
        r#""n":3,"at":"2026-07-25T09:00:01.502Z""#,
    );
    edit(&rig, "quick/events.jsonl", r#"{"at":"2026-07-25T09:00:01.500Z""#, r#"{"at":"2026-07-25T09:00:01.502Z""#);
    edit(&rig, "quick/events.jsonl", r#""live":true"#, r#""lvie":true"#);
    let outcome = rig.json_exiting(1, &["replay", "quick"]);
    assert_eq!(outcome["ignored"], json!([14]));
    assert_eq!(kinds(&outcome["removed"]), ["session.bound", "turn.began", "turn.ended"]);
    rig.run(&["replay", "quick"]).assert_err(1, "events.jsonl:10: unknown key `lvie`");
}

#[test]
fn a_difference_is_marked_survives_anonymizing_and_is_shown_by_bless() {
    let rig = Rig::new();
    quick_turn(&rig);
    edit(&rig, "quick/decisions.jsonl", r#""agent":"amplifier""#, r#""agent":"codex""#);
    edit(&rig, "quick/events.jsonl", r#"{"corpus":2}"#, r#"{"corpus":2,"rules":1}"#);
    rig.ok(&["record", "--from", "quick", "--out", "hidden", "--anonymize"]);
    let hidden = rig.json_exiting(1, &["replay", "hidden"]);
    assert_eq!((&hidden["removed"][0]["agent"], &hidden["added"][0]["pane"]), (&json!("codex"), &json!("pane-1")));
    assert!(!read(rig.project.join("hidden/events.jsonl")).contains("api"));

    let story = rig.run(&["replay", "quick"]);
    for text in ["- #2 runs codex", "+ runs amplifier", "→ #5 turn 1 completed", "recorded under rules 1"] {
        story.assert_out(1, text);
    }
    rig.run(&["explain", "--corpus", "quick", "--decision", "2"]).assert_out(1, "today's rules do not decide it");
    rig.run(&["replay", "quick", "--bless", "--quiet"]).assert_out(0, "#2 api: runs codex");
    assert!(!rig.ok(&["replay", "quick"]).contains("rules"));
}

#[test]
fn a_decision_that_goes_does_not_make_the_later_ones_differ() {
    let rig = Rig::new();
    story(&rig, "twins");
    edit(
        &rig,
        "twins/events.jsonl",
        r#""input":"driver_started"}"#,
        "\"input\":\"driver_started\"}\n{\"at\":\"2026-07-25T09:00:01Z\",\"input\":{\"warning\":\"w\"}}",
    );
    let outcome = rig.json_exiting(1, &["replay", "twins"]);
    assert_eq!((kinds(&outcome["removed"]), kinds(&outcome["added"])), (vec![], vec!["warning"]));
}

#[test]
fn until_gives_the_panes_and_what_is_not_there_is_refused() {
    let rig = Rig::new();
    quick_turn(&rig);
    let panes = |until: &str| rig.json(&["replay", "quick", "--until", until])["panes"][0]["turns"].clone();
    assert_eq!([panes("09:00:03"), panes("2026-07-25T09:00:04Z"), panes("#2"), panes("#5")], [0, 1, 0, 1]);
    insta::assert_snapshot!(rig.transcript(&[
        "replay quick --pane nobody",
        "replay quick --quiet --until #99",
        "replay quick --drop 6",
        "explain --corpus quick --decision 99",
        "explain nobody --corpus quick",
        "explain api --corpus quick --at 08:00",
    ]));
}

#[test]
fn races_finds_the_smallest_delay_and_replay_shows_the_same() {
    let rig = Rig::new();
    quick_turn(&rig);
    assert_eq!(rig.json(&["races", "quick"])["findings"], json!([]));
    rig.run(&["races", "quick", "--tries", "0"]).assert_err(2, "at least 1");
    crate::rig::append(rig.project.join("quick/events.jsonl"), "{\"gap\": \"a damaged journal\"}\n");
    rig.run(&["races", "quick"]).assert_out(0, "Events are missing");

    // A turn is taken for history if its key's report is far behind it.
    let story = json!({"panes": {"a": "codex"}, "story": [{"at": "3s", "who": "a", "types": "one"},
        {"at": "6s", "who": "a", "does": "new"}, {"at": "9s", "who": "a", "types": "two"}]});
    rig.write("story.json", story.to_string());
    rig.ok(&["simulate", "--world", "story.json", "--out", "run"]);
    let report = rig.json_exiting(1, &["races", "run", "--within", "5s", "--out", "racy"]);
    let finding = &report["findings"][0];
    let (event, delay) = finding["change"][1].as_str().unwrap().split_once(":+").unwrap();
    let delay: u64 = delay.trim_end_matches("ms").parse().unwrap();
    let turns_lost = |delay: u64| {
        let ran = rig.run(&["replay", "run", "--quiet", "--shift", &format!("{event}:+{delay}ms")]);
        ran.out.contains("turn")
    };
    assert_eq!((turns_lost(delay - 1), turns_lost(delay)), (false, true), "{finding}");
    let story = rig.run(&["replay", "racy"]);
    story.assert_out(0, "The next event was delayed");
    story.assert_out(0, "· not announced: 1 turn of ");
    let account = rig.run(&["explain", "a", "--corpus", "racy"]);
    account.assert_out(0, "Turns that were passed over");
    account.assert_out(0, "it was already there when the log was first read for this agent, and no Enter was waiting");
}

#[test]
fn a_story_fails_on_an_expectation_and_refuses_what_would_make_one_vacuous() {
    let rig = Rig::new();
    let run = |lines: Value, expect: Value| {
        rig.write("story.json", json!({"panes": {"a": "amplifier"}, "story": lines, "expect": [expect]}).to_string());
        rig.run(&["simulate", "--world", "story.json"])
    };
    let lines = json!([{"at": "3s", "who": "a", "types": "go"}]);
    run(lines.clone(), json!({"kind": "turn.ended", "seq": 1})).assert_out(0, "Every expectation held");
    run(lines.clone(), json!({"kind": "session.bound", "times": 0}))
        .assert_out(1, "0 times, and it was decided 1 time");
    for (expect, problem) in [
        (json!({"kind": "session.bond", "times": 0}), "unknown variant `session.bond`"),
        (json!({"kind": "turn.ended", "outcom": "failed", "times": 0}), "has no key `outcom`"),
        (json!({"kind": "turn.ended", "outcome": "faild", "times": 0}), "unknown variant `faild`"),
        (json!({"kind": "turn.ended", "pane": "b", "times": 0}), "names no pane"),
        (json!({"kind": "turn.ended", "rule": "none", "times": 0}), "no rule none"),
    ] {
        run(lines.clone(), expect).assert_err(2, problem);
    }
    let after_death = json!([{"at": "1s", "who": "a", "outage": "agent"}, {"at": "3s", "who": "a", "types": "go"}]);
    run(after_death, json!({"kind": "turn.began", "times": 0})).assert_err(2, "a cannot type");
}

#[test]
fn the_published_schemas_are_the_programs_own() {
    assert_eq!(Rig::new().ok(&["replay", "--schema"]), read(project_file("docs/corpus.schema.json")));
    assert_eq!(Rig::new().ok(&["simulate", "--schema"]), read(project_file("docs/story.schema.json")));
}

#[test]
fn a_long_corpus_shrinks_to_a_state_and_the_causes_of_its_decision() {
    let rig = Rig::new();
    rig.ok(&["simulate", "--seed", "3", "--events", "6000", "--out", "long"]);
    let decisions = json_lines(&read(rig.project.join("long/decisions.jsonl")));
    let last = decisions.iter().rfind(|decision| decision["kind"] == "turn.ended").unwrap()["n"].to_string();
    rig.ok(&["shrink", "long", "--out", "short", "--decision", &last]);
    assert!(rig.json(&["replay", "short"])["events"].as_u64() < Some(40));

    let kept = json_lines(&read(rig.project.join("short/decisions.jsonl")));
    let n = kept.iter().rfind(|decision| decision["kind"] == "turn.ended").unwrap()["n"].to_string();
    let [before, after] =
        [("long", last), ("short", n)].map(|(corpus, n)| rig.json(&["explain", "--corpus", corpus, "--decision", &n]));
    let times = |explanation: &Value| {
        explanation["because"].as_array().unwrap().iter().map(|it| it["at"].clone()).collect::<Vec<_>>()
    };
    assert_eq!((&before["rule"], times(&before)), (&after["rule"], times(&after)));
}

#[test]
fn one_pane_is_recorded_with_its_rivals_and_without_the_others() {
    let rig = Rig::new();
    let story = json!({"panes": {"a": "amplifier", "twin": "amplifier", "other": {"agent": "claude", "directory": 1}},
        "story": [{"at": "3s", "who": "a", "types": "go"}, {"at": "3s", "who": "other", "types": "x"},
                  {"at": "9s", "who": "a", "types": "more"}, {"at": "20s", "does": "verify"}]});
    rig.write("story.json", story.to_string());
    rig.ok(&["simulate", "--world", "story.json", "--out", "all"]);
    for (out, since) in [("whole", "09:00:00"), ("late", "09:00:08")] {
        rig.ok(&["record", "--from", "all", "--out", out, "--pane", "a", "--since", since]);
        let events = read(rig.project.join(out).join("events.jsonl"));
        assert!(events.contains("\"twin\"") && !events.contains("\"other\"") && !events.contains("claude"), "{events}");
        rig.run(&["replay", out]).assert_out(0, "turn 2 completed");
    }
}
