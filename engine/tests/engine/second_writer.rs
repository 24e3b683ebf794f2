//! Another program writes turns to a pane's session.

use paneward_engine::Activity::{Idle, Working};
use paneward_engine::{AgentKind, Fact, Input, Messages, PaneState};

use crate::world::{DONE, World, adopted_with_one_turn, claude_with_one_turn, prompt};

impl World {
    /// The agent in pane `a` records that it has just come to rest.
    fn rests(&mut self) -> &mut Self {
        self.claims("a", "S", Idle);
        self.feed(Input::Rested { pane: "a".into(), since: self.now });
        self.wait(0)
    }

    fn works_on(&mut self, text: &str) -> &mut Self {
        self.types("a", text).claims("a", "S", Working).logs("S", &[prompt(text)]).wait(1000);
        self.rests().wait(100).logs("S", &[DONE]).wait(1000)
    }
}

#[test]
fn its_turns_are_not_announced_and_its_branch_is_not_ok() {
    let mut world = claude_with_one_turn();
    world.works_on("mine").logs("S", &[Fact::Branch, prompt("theirs")]).wait(100);
    assert_eq!(world.view("a").state, PaneState::Idle);
    world.logs("S", &[DONE]).wait(5000);
    assert_eq!(world.summary("a"), "began, 2 completed");

    world.loses_power().restores("a");
    assert_eq!(world.verdict_or_doubt(), "SecondWriter");
    world.binds("S");
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn a_later_turn_of_the_pane_makes_its_own_branch_the_one_to_load() {
    let mut world = claude_with_one_turn();
    world.works_on("mine").turn("S", "theirs").wait(1000).works_on("mine again");
    assert_eq!(world.summary("a"), "began, 2 completed, began, 3 completed");
    world.loses_power().restores("a");
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn a_pane_without_keys_tells_them_apart_by_its_agents_rest() {
    let mut world = adopted_with_one_turn(AgentKind::Claude);
    world.rests().wait(5000).turn("S", "theirs").wait(5000);
    assert_eq!(world.summary("a"), "");
    assert_eq!(world.verdict_or_doubt(), "SecondWriter");

    // This turn is so quick that its agent is never seen at work.
    world.rests().wait(100).turn("S", "mine").wait(5000);
    assert_eq!(world.summary("a"), "began, 2 completed");
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn a_turn_that_is_read_before_its_agents_status_is_the_panes_own() {
    let mut world = adopted_with_one_turn(AgentKind::Claude);
    world.rests().wait(5000).logs("S", &[prompt("mine")]);
    world.claims("a", "S", Working).wait(1000).rests().logs("S", &[DONE]).wait(5000);
    assert_eq!(world.summary("a"), "began, 2 completed");
}

#[test]
fn a_branch_that_nobody_typed_here_is_doubted_without_any_status() {
    let mut world = claude_with_one_turn();
    world.logs("S", &[Fact::Branch]).turn("S", "theirs").wait(5000);
    assert_eq!(world.verdict_or_doubt(), "SecondWriter");
}

#[test]
fn the_users_own_rewind_is_no_doubt() {
    let mut world = claude_with_one_turn();
    world.logs("S", &[Fact::Branch]).asks("again").loses_power().restores("a");
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn turns_that_are_written_while_the_pane_is_down_are_doubted_only_on_a_branch() {
    for (records_before_turn, verdict) in [(&[][..], "OK"), (&[Fact::Branch][..], "SecondWriter")] {
        let mut world = claude_with_one_turn();
        world.asks("mine").crashes("a");
        world.logs("S", records_before_turn).turn("S", "theirs").wait(5000).restores("a");
        assert_eq!(world.verdict_or_doubt(), verdict);
    }
}

#[test]
fn messages_that_are_set_aside_while_the_agent_rests_were_displaced_by_another_client() {
    let displaced = Messages { loaded: 1, set_aside: 2, hidden: 0 };
    for (has_typed, outcome) in [(false, "SecondWriter"), (true, "OK")] {
        let mut world = World::new();
        world.starts_claude("a", "S").wait(100).works_on("one").wait(5000);
        if has_typed {
            world.types("a", "/compact");
        }
        world.logs("S", &[Fact::Progress]).counts_as(displaced);
        assert_eq!(world.verdict_or_doubt(), outcome);
    }
}
