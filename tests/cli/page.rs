//! `paneward replay --html`. The ignored tests drive the page in Chromium.

use std::process::Command;

use serde_json::{Value, json};

use crate::debugging::{number_of, story};
use crate::rig::{Rig, project_file, read, succeed};

/// Opens the page with this script added, and returns the value of the script's last expression.
fn in_browser(rig: &Rig, page: &str, fragment: &str, script: &str) -> Value {
    let harness = format!(
        r#"<script>
        const text = (selector) => document.querySelector(selector).textContent;
        const rowWith = (words) => [...document.querySelectorAll(".row")].find((row) => row.textContent.includes(words));
        const result = eval({});
        document.body.textContent = "RESULT" + btoa(unescape(encodeURIComponent(JSON.stringify(result)))) + "RESULT";
        </script></body>"#,
        json!(script)
    );
    // The page's own policy forbids `eval`, and the harness needs it.
    let html =
        read(rig.project.join(page)).replacen("script-src", "script-src 'unsafe-eval'", 1).replace("</body>", &harness);
    let path = rig.write("driven.html", html);

    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]);
    chromium.args(["--disable-component-update", "--disable-sync", "--window-size=1360,860", "--dump-dom"]);
    if rustix::process::geteuid().is_root() {
        chromium.arg("--no-sandbox");
    }
    chromium.arg(format!("--user-data-dir={}", rig.project.join("profile"))).arg(format!("file://{path}{fragment}"));
    let document = succeed(&mut chromium);
    let encoded = document.rsplit("RESULT").nth(1).expect("the page has run");
    let decoded = succeed(Command::new("base64").arg("-d").arg(rig.write("result", encoded)));
    serde_json::from_str(&decoded).expect("the script has run to its end")
}

fn corpus_with_markup(rig: &Rig) {
    rig.ok(&["record", "--from", project_file("corpus/first-turn-inside-the-window").as_str(), "--out", "markup"]);
    for file in ["markup/events.jsonl", "markup/decisions.jsonl"] {
        rig.write(file, read(rig.project.join(file)).replace(r#""pane":"api""#, r#""pane":"</script><img src=x>""#));
    }
    rig.ok(&["replay", "markup", "--html", "markup.html"]);
}

#[test]
fn the_page_has_no_markup_of_the_recordings_and_loads_nothing() {
    let rig = Rig::new();
    corpus_with_markup(&rig);
    let page = read(rig.project.join("markup.html"));
    assert_eq!(page.matches("</script>").count(), 2);
    assert!(!page.contains("<img") && !page.contains("http:") && !page.contains("https:"));
}

#[test]
#[ignore = "needs chromium"]
fn a_name_with_markup_is_shown_as_text() {
    let rig = Rig::new();
    corpus_with_markup(&rig);
    let shown = in_browser(&rig, "markup.html", "#3", r##"[text("#reason h2"), document.images.length]"##);
    assert_eq!(shown, json!(["</script><img src=x>: #3 bound to 3d1d9223 (prompt)", 0]));
}

#[test]
#[ignore = "needs chromium"]
fn the_incident_opens_on_its_first_bad_verdict() {
    let rig = Rig::new();
    rig.ok(&["replay", project_file("corpus/incident-2026-07-25").as_str(), "--html", "incident.html"]);
    let shown =
        in_browser(&rig, "incident.html", "", r##"[text("#reason h2"), document.querySelectorAll(".pane").length]"##);
    assert_eq!(shown, json!(["api: #64 verdict: NO CAPTURED IDENTITY", 11]));
}

#[test]
#[ignore = "needs chromium"]
fn choosing_a_decision_shows_its_reasons_and_a_cause_moves_the_cursor() {
    let rig = Rig::new();
    story(&rig, "twins");
    rig.ok(&["replay", "twins", "--html", "twins.html"]);
    let bound = number_of(&rig, "twins", "b", "session.bound");
    let script = format!(
        r##"choose(rowOfDecision.get({bound} - 1)); rowWith("#{bound} bound").click();
        const chosen = [text("#reason code"), text("#state .pane")];
        document.querySelector("#reason .link").click();
        [...chosen, text("#reason h2"), text("#state .pane")]"##
    );
    let shown = in_browser(&rig, "twins.html", "", &script);
    assert_eq!((&shown[0], &shown[2]), (&json!("bind.by_elimination"), &json!("b: Enter, on text A")));
    assert!(shown[1].as_str().unwrap().contains("(prompt), 1 turn"), "{shown}");
    assert!(shown[3].as_str().unwrap().contains("no conversation, 0 turns"), "{shown}");
}

#[test]
#[ignore = "needs chromium"]
fn a_run_of_100_000_events_keeps_only_the_rows_in_sight() {
    let rig = Rig::new();
    rig.ok(&["simulate", "--events", "100000", "--out", "long"]);
    rig.ok(&["replay", "long", "--html", "long.html"]);
    let last = rig.json(&["replay", "long"])["decisions"].clone();
    let script = r##"byId("zoom-all").click(); [text(".row.chosen"), document.querySelectorAll(".row").length]"##;
    let shown = in_browser(&rig, "long.html", &format!("#{last}"), script);
    assert!(shown[0].as_str().unwrap().contains(&format!("#{last} ")) && shown[1].as_u64() < Some(60), "{shown}");
}
