//! Which turns the user is taken to have watched.

use paneward_engine::{Activity, Attention, Fact, Millis, Outcome, Report, Request};

use crate::world::{claude_with_one_turn, prompt};

/// Whether a typed turn of this length is unread, and calls for the user. The reports come before and during it.
fn is_unread(before: Attention, during: Option<Attention>, length: Millis) -> bool {
    let mut world = claude_with_one_turn();
    let session = world.view("a").session.unwrap();
    world.report("a", Report::Attention(before)).types("a", "two");
    world.claims("a", session.as_str(), Activity::Working).logs(session.as_str(), &[prompt("two")]);
    if let Some(attention) = during {
        world.report("a", Report::Attention(attention));
    }
    world
        .wait(length)
        .claims("a", session.as_str(), Activity::Idle)
        .logs(session.as_str(), &[Fact::End(Outcome::Completed)]);

    let view = world.view("a");
    let alert = world.requests.iter().rfind(|request| matches!(request, Request::Alert { .. }));
    assert!(matches!(alert, Some(Request::Alert { needs_user, .. }) if *needs_user == view.is_unread));
    assert_eq!(view.turns, 2);
    view.is_unread
}

#[test]
fn a_turn_is_watched_in_a_focused_pane_or_just_after_the_users_enter() {
    assert!(!is_unread(Attention::Focused, None, 60_000));
    assert!(!is_unread(Attention::Visited, None, 1_000));
    assert!(is_unread(Attention::Visited, None, 60_000));
    assert!(is_unread(Attention::Visited, Some(Attention::Away), 1_000));
    assert!(is_unread(Attention::Away, None, 1_000), "keys in a pane that nobody is at are a script's");
}
