//! Which of the sessions that an agent has locked is the pane's.

use paneward_engine::LockKind::{self, Child, Main, Unlogged};
use paneward_engine::{AgentKind, Fact, Input, SessionLock, Switch, Time};

use crate::world::{Launch, World};

/// A lock's session, its kind, and when it was created.
type Lock<'a> = (&'a str, LockKind, Time);

impl World {
    /// The agent in pane `a` holds these locks, the latest first.
    fn holds(&mut self, locks: &[Lock]) -> &mut Self {
        let to_lock = |&(session, kind, at): &Lock| SessionLock { session: session.into(), kind, created: Some(at) };
        let locks = locks.iter().map(to_lock).collect();
        self.feed(Input::Locked { pane: "a".into(), process: self.process("a"), locks });
        self.wait(1000)
    }
}

/// Pane `a` has had one turn in `S`. Returns the lock of that session too.
fn codex_with_one_turn() -> (World, Lock<'static>) {
    let mut world = World::new();
    let started = world.now;
    world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh);
    world.holds(&[("S", Unlogged, started)]).asks("one").holds(&[("S", Main, started)]);
    world.decisions.clear();
    (world, ("S", Main, started))
}

#[test]
fn a_helpers_lock_is_not_taken_for_the_first_session() {
    let mut world = World::new();
    let now = world.now;
    world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh);
    world.holds(&[("reviewer", Unlogged, now + 100), ("S", Unlogged, now)]);
    world.asks("one").holds(&[("reviewer", Unlogged, now + 100), ("S", Main, now)]);
    assert_eq!(world.summary("a"), "S by process, began, 1 completed");
}

#[test]
fn a_helpers_lock_does_not_replace_a_session_with_work() {
    let (mut world, own) = codex_with_one_turn();
    let reviewer = ("reviewer", Unlogged, world.types("a", "/permissions").now + 10);
    world.wait(10).holds(&[reviewer, own]);
    assert_eq!(world.summary("a"), "");

    // As the agent shuts down, it may let go of its session first.
    world.holds(&[reviewer]).loses_power();
    assert_eq!(world.view("a").resumes, Some("S".into()));
}

#[test]
fn a_lock_that_follows_the_command_for_a_new_session_is_taken_at_once() {
    let (mut world, own) = codex_with_one_turn();
    let new = ("T", Unlogged, world.switches("a", Switch::ToEmpty).now + 10);
    world.wait(10).holds(&[new, own]);
    assert!(world.view("a").untouched);

    let reviewer = ("reviewer", Unlogged, world.now);
    world.holds(&[reviewer, new, own]).holds(&[reviewer, new]);
    assert_eq!(world.summary("a"), "T by process");
}

#[test]
fn a_cancelled_command_does_not_make_an_older_lock_the_new_session() {
    let (mut world, own) = codex_with_one_turn();
    let reviewer = ("reviewer", Unlogged, world.now);
    world.wait(5000).switches("a", Switch::ToEmpty).holds(&[reviewer, own]).wait(5000);
    world.loses_power().restores("a");
    assert_eq!(world.view("a").session, Some("S".into()));
}

#[test]
fn a_new_session_that_no_command_announced_is_taken_once_it_has_a_log() {
    let (mut world, own) = codex_with_one_turn();
    let created = world.now;
    world.holds(&[("T", Unlogged, created), own]);
    assert_eq!(world.summary("a"), "");

    world.types("a", "two").turn("T", "two").holds(&[("T", Main, created), own]).wait(5000);
    assert_eq!(world.summary("a"), "T by process, began, 2 completed");
}

#[test]
fn a_side_conversation_takes_prompts_and_leaves_the_pane_in_its_own() {
    let (mut world, own) = codex_with_one_turn();
    let side = ("side", Child, world.types("a", "/side").now);
    world.logs("side", &[Fact::Header { cwd: None, child: true, version: None }]).holds(&[side, own]);
    world.types("a", "a question").turn("side", "a question").wait(60_000);
    assert_eq!(world.summary("a"), "");
    assert_eq!(world.verdict_or_doubt(), "OK");

    world.types("a", "logged nowhere").wait(60_000);
    assert_eq!(world.summary("a"), "lost");
}
