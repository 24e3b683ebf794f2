//! Worlds from which many tests start. In each, pane `a` has completed turns in `S`, which count as two messages each.
//! The decisions up to there are cleared.

use paneward_engine::{Activity, AgentKind};

use super::{Launch, World};

/// The pane is bound because its process names the session.
pub fn claude_with_one_turn() -> World {
    let mut world = World::new();
    world.starts_claude("a", "S").wait(100).asks("one");
    world.decisions.clear();
    world
}

/// The pane is bound by its prompt.
pub fn amplifier_with_one_turn() -> World {
    let mut world = World::new();
    world.starts_amplifier("a").wait(100).asks("one");
    world.decisions.clear();
    world
}

/// The pane shows no keys. Unless its agent is Claude Code, it is bound by the birth of the session.
pub fn adopted_with_one_turn(agent: AgentKind) -> World {
    let mut world = World::new();
    world.outsiders = Some(0);
    world.adopts_pane("a").launches("a", agent, Launch::Fresh);
    if agent == AgentKind::Claude {
        world.claims("a", "S", Activity::Idle);
    }
    world.wait(100).turn("S", "one").wait(3000);
    world.decisions.clear();
    world
}

/// Claude Code has had two turns, and each count has come with a proof.
pub fn proven_claude() -> World {
    let mut world = World::new();
    world.proves = true;
    world.starts_claude("a", "S").wait(100).asks("one").wait(3000).asks("two").wait(3000);
    world.decisions.clear();
    world
}
