//! The last looks at an agent's process: when it has ended, and when a shutdown may have begun.

use paneward_engine::{Activity, AgentKind, Claim, Exit, Input, LastClaim, Millis, Process, Request};

use crate::world::{Launch, Steps, World, adopted_with_one_turn, claude_with_one_turn};

impl World {
    /// Restarts the daemon, and returns what the new one is told of the latest claim for pane `a`.
    fn last_claim_after_restart(&mut self) -> LastClaim {
        self.requests.clear();
        self.kill_daemon().wait(1000).start_daemon();
        for request in &self.requests {
            if let Request::WatchProcess { last_claim, .. } = request {
                return last_claim.clone();
            }
        }
        panic!("the process is not watched");
    }

    /// How often the engine has asked for everything about pane `a` to be read again.
    fn forced_reads(&self) -> usize {
        let is_forced_read =
            |request: &&Request| matches!(request, Request::Check { pane, .. } if pane.as_str() == "a");
        self.requests.iter().filter(is_forced_read).count()
    }
}

#[test]
fn a_new_daemon_is_told_which_process_last_spoke_for_a_pane_and_when() {
    let mut world = World::new();
    world.opens_pane("a").wait(1000).launches("a", AgentKind::Claude, Launch::Fresh);
    let at_launch = LastClaim { process: world.process("a"), at: world.now, session: None };
    assert_eq!(world.last_claim_after_restart(), at_launch, "no process has spoken yet");

    let child_of_wrapper = Process { pid: 5, start: 2 };
    let claim = Claim { process: child_of_wrapper, ..world.claim("a", &["S"]) };
    world.feed(Input::Claimed { pane: "a".into(), claim: claim.clone() });
    let at_claim = LastClaim { process: child_of_wrapper, at: world.now, session: Some("S".into()) };
    assert_eq!(world.last_claim_after_restart(), at_claim);

    let older_than_agent = Process { pid: 6, start: 0 };
    world.feed(Input::Claimed { pane: "a".into(), claim: Claim { process: older_than_agent, ..claim } });
    assert_eq!(world.last_claim_after_restart(), at_claim, "a stale entry does not count");
}

#[test]
fn the_registry_entry_that_an_ended_agent_left_decides_which_session_is_restored() {
    for session_in_entry in ["S", "T"] {
        let mut world = claude_with_one_turn();
        world.turn("T", "other").wait(5000);
        // The entry is read after the report of the exit, and before the engine's last read is answered.
        world.lag = 50;
        world.exits("a", Exit::Signal(9), None);
        world.claims("a", session_in_entry, Activity::Idle).wait(5000);
        assert!(!world.view("a").running);
        assert_eq!(world.view("a").resumes, Some(session_in_entry.into()));
    }
}

#[test]
fn when_any_agent_ends_each_pane_that_names_its_session_and_shows_no_keys_is_looked_at() {
    let forced_reads = |mut world: World, in_other_pane: Steps| {
        world.starts_claude("b", "T").wait(5000);
        world.requests.clear();
        in_other_pane(&mut world).wait(5000);
        world.forced_reads()
    };
    let agent_ends: Steps = |world| world.crashes("b");
    assert_eq!(forced_reads(adopted_with_one_turn(AgentKind::Claude), agent_ends), 1);
    assert_eq!(forced_reads(adopted_with_one_turn(AgentKind::Claude), |world| world), 0, "no agent has ended");
    assert_eq!(forced_reads(claude_with_one_turn(), agent_ends), 0, "keys would show a switch");
    assert_eq!(forced_reads(adopted_with_one_turn(AgentKind::Amplifier), agent_ends), 0, "its process shows nothing");
}

#[test]
fn agents_that_end_within_a_second_cause_one_look() {
    let forced_reads = |pause: Millis| {
        let mut world = adopted_with_one_turn(AgentKind::Claude);
        world.starts_claude("b", "T").starts_claude("c", "U").wait(5000);
        world.requests.clear();
        world.exits("b", Exit::Signal(9), None).wait(pause).crashes("c");
        world.forced_reads()
    };
    assert_eq!(forced_reads(900), 1);
    assert_eq!(forced_reads(1000), 2);
}
