//! What a pane keeps of its past between a restore and the next outage.

use paneward_engine::restore::Obstacle;
use paneward_engine::{Activity, AgentKind, Command};

use crate::world::{Launch, claude_with_one_turn, loaded};

#[test]
fn binding_a_pane_that_was_held_back_clears_its_obstacle() {
    let mut world = claude_with_one_turn();
    world.crashes("a").command(Command::Hold { pane: "a".into(), obstacle: Obstacle::MissingConversation });
    assert_eq!(world.view("a").obstacle, Some(Obstacle::MissingConversation));
    assert_eq!(world.binds("T").view("a").obstacle, None);
}

#[test]
fn another_session_replaces_that_of_a_failed_restore_if_it_has_messages_although_its_log_shows_no_turn() {
    for (messages, resumes) in [(0, "S"), (1, "T")] {
        let mut world = claude_with_one_turn();
        world.counts.insert("T".into(), Some(loaded(messages)));
        world.crashes("a").begins_restore("a").opens_pane("a").launches("a", AgentKind::Claude, Launch::Resume("T"));
        world.claims("a", "T", Activity::Idle).wait(3000).crashes("a");
        assert_eq!(world.view("a").resumes, Some(resumes.into()));
    }
}
