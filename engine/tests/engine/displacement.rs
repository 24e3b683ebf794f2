//! Agents that end before their pane does, and the sessions that panes have left.

use paneward_engine::ledger::Status;
use paneward_engine::{Activity, AgentKind, Command, Doubt, Exit, Input, Millis, Report, SessionId, Switch};

use crate::world::{Launch, START, World, prompt};

/// Claude Code has had a turn in S, in the shell of pane `a`.
fn claude_after_a_turn() -> World {
    let mut world = World::new();
    world.starts_claude("a", "S").types("a", "one").turn("S", "one").wait(10_000);
    world
}

impl World {
    fn starts_blank_agent(&mut self) -> &mut Self {
        self.launches("a", AgentKind::Claude, Launch::Fresh).claims("a", "T", Activity::Idle).wait(3000)
    }

    /// Kills pane `a`, and returns the session that it has when it is down.
    fn session_after_kill(&mut self) -> Option<SessionId> {
        self.exits("a", Exit::Signal(9), None).wait(100);
        self.view("a").session
    }

    fn doubt_of(&self, pane: &str) -> Option<Doubt> {
        self.judgement(pane).before.unproven
    }

    /// Each finished span's status, and its end in milliseconds from the start.
    fn finished_spans(&self) -> Vec<(Status, Millis)> {
        let mut finished = Vec::new();
        for span in self.filed_spans() {
            if let Some(until) = span.until {
                finished.push((span.status, until - START));
            }
        }
        finished
    }
}

#[test]
fn a_blank_agent_that_a_loop_starts_does_not_displace_the_one_that_died() {
    for pause in [10, 5000] {
        let mut world = claude_after_a_turn();
        world.report("a", Report::Vacated).wait(pause).starts_blank_agent();
        assert_eq!(world.session_after_kill(), Some("S".into()));
    }
}

#[test]
fn an_agent_that_the_user_starts_or_works_with_displaces_the_one_that_died() {
    let mut world = claude_after_a_turn();
    world.report("a", Report::Vacated).wait(5000).report("a", Report::WentOn).starts_blank_agent();
    assert_ne!(world.session_after_kill(), Some("S".into()));

    let mut world = claude_after_a_turn();
    world.report("a", Report::Vacated).wait(10);
    world.starts_blank_agent().types("a", "two").turn("T", "two");
    assert_eq!(world.session_after_kill(), Some("T".into()));
}

#[test]
fn a_span_ends_with_its_agent_and_is_filed_once() {
    let mut world = claude_after_a_turn();
    let ended = world.now - START;
    world.report("a", Report::Vacated).wait(600_000);
    assert_eq!(world.finished_spans(), [(Status::Completed, ended)]);

    let mut world = claude_after_a_turn();
    world.report("a", Report::Vacated).wait(30_000);
    world.session_after_kill();
    assert_eq!(world.finished_spans(), [(Status::Abandoned, ended)]);

    let mut world = claude_after_a_turn();
    world.types("a", "two").logs("S", &[prompt("two")]).report("a", Report::Vacated).wait(30_000);
    assert_eq!(world.finished_spans(), [(Status::Abandoned, ended)]);
    world.session_after_kill();
    assert_eq!(world.finished_spans(), [(Status::Abandoned, ended)]);
}

#[test]
fn a_closed_panes_session_is_no_rival_until_it_is_written_again() {
    for (is_written_again, doubt) in [(false, None), (true, Some(Doubt::Rival))] {
        let mut world = World::new();
        world.starts_amplifier("a").starts_amplifier("b");
        world.types("a", "one").turn("S", "one").wait(500);
        world.types("b", "two").turn("T", "two").wait(3000);
        world.command(Command::Close { pane: "b".into() }).exits("b", Exit::Signal(1), None).wait(1000);
        if is_written_again {
            world.turn("T", "one");
        }
        assert_eq!(world.session_after_kill(), Some("S".into()));
        assert_eq!(world.doubt_of("a"), doubt);
    }
}

#[test]
fn the_session_that_an_agent_has_just_left_is_no_rival() {
    let mut world = claude_after_a_turn();
    world.types("a", "two").turn("S", "two").wait(100);
    world.switches("a", Switch::ToEmpty).claims("a", "T", Activity::Idle);
    world.wait(100).types("a", "three").turn("T", "three").wait(100);
    world.kill_daemon().wait(60_000).start_daemon();
    world.feed(Input::HolderLost { pane: "a".into(), holder: world.view("a").holder });
    world.wait(100);
    assert_eq!(world.view("a").session, Some("T".into()));
    assert_eq!(world.doubt_of("a"), None);
}
