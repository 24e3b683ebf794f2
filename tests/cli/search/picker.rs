//! `find --pick`.

use serde_json::json;

use super::{prompt, reply};
use crate::rig::{Rig, wait_for_value};

#[test]
fn it_narrows_previews_and_keeps_text_as_text() {
    let rig = Rig::new();
    rig.store(1, &[prompt(1, "the zeppelin\u{1b}]0;owned\u{7}"), reply(1, "it has landed")]);
    rig.store(2, &[prompt(2, "a zebra"), reply(2, "it has stripes")]);
    rig.run(&["find", "--pick"]).assert_err(2, "needs a terminal");

    let mut window = rig.window(&["find", "--pick"]);
    window.see("2 conversations").see("it has stripes").press("\x1b[B").see("it has landed");
    window.press("zeb").see("1 conversation").see("it has stripes");
    window.press("\x7fp").see("it has landed").press("x").see("0 conversations").press("\r\x15").see("2 conversations");
    assert!(!window.raw().contains("\x1b]0;owned"));
    window.press("\x03");
    assert_eq!(window.exit_code(), Some(0));
}

#[test]
fn enter_attaches_to_the_pane_or_else_resumes() {
    let rig = Rig::new();
    for (name, text) in [("a", "the zeppelin"), ("b", "a zebra")] {
        rig.detached(name, "claude");
        rig.ok(&["send", name, text, "--wait"]);
    }
    let closed = rig.pane("b")["session"].clone();
    rig.ok(&["close", "b"]);
    rig.wait_until_gone("b");

    // The Enter comes before the search has ended, and must still choose its result.
    let window = rig.window(&["find", "--pick"]);
    window.see("Esc quits").press("zeppelin\r");
    wait_for_value(false, || window.screen().contents().contains("Esc quits"));
    window.see("ok: the zeppelin").ask("more");
    rig.settle("a", json!({"turns": 2}));

    let window = rig.window(&["find", "--pick", "zebra"]);
    window.see("Enter resumes").press("\r");
    wait_for_value(true, || rig.panes().iter().any(|pane| pane["session"] == closed));
}
