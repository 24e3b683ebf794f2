//! Agents that report no status, and whose log shows when they wait at a dialog.

use paneward_engine::{AgentKind, Fact, Outcome, PaneState, Report};

use crate::world::{DONE, Launch, World, prompt};

fn at_dialog() -> World {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::Copilot, Launch::Fresh);
    world.has_open("a", &["S"]).report("a", Report::Ready).wait(1000);
    world.decisions.clear();
    world.types("a", "work").logs("S", &[prompt("work"), Fact::Asking(true)]).wait(600_000);
    assert_eq!(world.view("a").state, PaneState::Blocked);
    world
}

#[test]
fn a_turn_goes_on_once_its_dialog_is_answered_or_the_model_speaks() {
    for fact in [Fact::Asking(false), Fact::Progress] {
        let mut world = at_dialog();
        assert_eq!(world.logs("S", &[fact]).wait(600_000).view("a").state, PaneState::Busy);
        assert_eq!(world.logs("S", &[DONE]).wait(10).summary("a"), "began, blocked, resumed, 1 completed");
    }
}

#[test]
fn a_refusal_ends_the_turn_and_the_dialog() {
    let mut world = at_dialog();
    world.logs("S", &[Fact::End(Outcome::Interrupted)]).wait(10);
    assert_eq!(world.summary("a"), "began, blocked, 1 interrupted");
    assert_eq!(world.view("a").state, PaneState::Idle);
}

#[test]
fn a_dialog_at_which_an_earlier_agent_was_killed_blocks_no_later_one() {
    let mut world = at_dialog();
    world.crashes("a").wait(5000).begins_restore("a").opens_pane("a");
    world.launches("a", AgentKind::Copilot, Launch::Resume("S")).report("a", Report::Ready).wait(5000);
    assert_eq!(world.view("a").state, PaneState::Idle);
}
