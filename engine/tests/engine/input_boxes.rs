//! What the row of the cursor says about an agent's input box, and the keys for a program that has none.

use paneward_engine::AgentKind;
use paneward_engine::sending::{check_text, plain_keys, shows_no_input_box, shows_paste};

#[test]
fn a_row_without_the_agents_mark_is_a_menu_unless_the_agent_has_no_mark() {
    assert!(!shows_no_input_box(AgentKind::Gemini, "│ > "));
    assert!(!shows_no_input_box(AgentKind::Gemini, " * "));
    assert!(shows_no_input_box(AgentKind::Gemini, "  2. Allow always"));
    assert!(!shows_no_input_box(AgentKind::Claude, "  2. Allow always"));
}

#[test]
fn a_paste_shows_once_the_cursor_has_left_the_mark() {
    assert_eq!(shows_paste(AgentKind::Gemini, "│ > "), Some(false));
    assert_eq!(shows_paste(AgentKind::Gemini, "│ > hello"), Some(true));
    assert_eq!(shows_paste(AgentKind::Claude, "> hello"), None);
}

#[test]
fn without_bracketed_paste_a_text_is_one_line() {
    assert_eq!(plain_keys("one\ntwo\tthree"), "one two three\r");
}

#[test]
fn a_text_may_have_128_kib() {
    assert_eq!(check_text(&"x".repeat(131_072), false), Ok(()));
    assert!(check_text(&"x".repeat(131_073), false).is_err());
}
