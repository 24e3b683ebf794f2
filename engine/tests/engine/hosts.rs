//! Reports of hosts: repeated, out of place, or of an agent that is known already.

use paneward_engine::verify::Gap;
use paneward_engine::{
    Activity, AgentKind, Claim, Command, DecisionKind, Exit, HostEvent, Input, Key, Occupancy, PaneState, Process,
    Report, Request, Switch,
};

use crate::world::{
    CWD, DONE, Launch, Steps, World, adopted_with_one_turn, amplifier_with_one_turn, claude_with_one_turn, prompt,
};

impl World {
    /// The engine gets a report whose holder and number the test chooses.
    fn hears(&mut self, pane: &str, holder: &str, number: u64, report: Report) -> &mut Self {
        self.feed(Input::Host(HostEvent { pane: pane.into(), holder: holder.into(), n: number, at: self.now, report }));
        self
    }

    /// The holders whose directories the engine has asked to be deleted.
    fn forgotten(&self) -> Vec<&str> {
        let mut holders = Vec::new();
        for request in &self.requests {
            if let Request::Forget(holder) = request {
                holders.push(holder.as_str());
            }
        }
        holders
    }

    /// For each request to watch a process so far, whether it asked for outsiders to be counted.
    fn process_watches(&self) -> Vec<bool> {
        let mut watches = Vec::new();
        for request in &self.requests {
            if let Request::WatchProcess { needs_outsiders, .. } = request {
                watches.push(*needs_outsiders);
            }
        }
        watches
    }

    /// This process, which need not be the one that was reported for pane `a`, says that it is idle in the session.
    fn process_claims(&mut self, process: Process, session: &str) -> &mut Self {
        let claim = Claim { process, activity: Some(Activity::Idle), ..self.claim("a", &[session]) };
        self.feed(Input::Claimed { pane: "a".into(), claim });
        self.wait(10)
    }
}

fn started() -> Report {
    Report::Started { pid: 7, cwd: CWD.into(), shows_keys: true }
}

const KILLED: Report = Report::Exited { exit: Some(Exit::Signal(9)), key_age: None, hung_up: false };

#[test]
fn a_report_counts_once_and_only_from_the_panes_holder() {
    let mut world = World::new();
    world.hears("a", "h", 1, started()).hears("a", "h", 1, started()).hears("a", "h", 1, KILLED);
    world.hears("a", "x", 2, KILLED);
    assert_eq!(world.decisions.len(), 1);
    assert!(world.view("a").running);
    world.hears("a", "x", 1, started());
    assert!(matches!(world.decisions[1].kind, DecisionKind::Warning { .. }), "the name is in use");
    world.hears("a", "h", 2, KILLED).hears("a", "h", 3, started());
    assert_eq!(world.view("a").state, PaneState::Down);
    world.hears("a", "x", 1, started());
    assert_eq!(world.forgotten(), ["h"]);
    world.hears("b", "y", 2, KILLED);
    assert_eq!(world.engine.views().len(), 1);
}

#[test]
fn the_directory_of_a_closed_panes_holder_is_deleted_when_it_turns_up_again() {
    let mut world = World::new();
    for holder in ["first", "second"] {
        world.hears("a", holder, 1, started()).hears("a", holder, 2, KILLED);
        world.command(Command::Close { pane: "a".into() });
    }
    world.kill_daemon().start_daemon();
    world.requests.clear();
    world.hears("a", "first", 1, started());
    assert_eq!(world.forgotten(), [""; 0], "the journal may yet prove damaged");
    world.wait(3000).hears("a", "first", 1, started());
    assert_eq!(world.forgotten(), ["first"]);
    assert_eq!(world.engine.views(), []);
}

#[test]
fn closing_hangs_a_running_pane_up() {
    let mut world = claude_with_one_turn();
    let hang_up = Request::HangUp(world.view("a").holder);
    world.command(Command::Close { pane: "a".into() });
    assert!(world.requests.contains(&hang_up));
    world.crashes("a");
    assert_eq!(world.summary("a"), "closed");
}

#[test]
fn a_job_that_finishes_is_closed_without_a_key() {
    for (exit, summary) in [(Exit::Code(0), "closed"), (Exit::Code(1), "down")] {
        let mut world = World::new();
        world.opens_pane("a").exits("a", exit, None);
        assert_eq!(world.summary("a"), summary);
    }
}

#[test]
fn keys_that_wait_behind_a_last_read_are_bounded_and_the_exit_is_kept() {
    let mut world = World::new();
    world.starts_claude("a", "S").wait(3000);
    world.lag = 1000;
    world.report("a", Report::Vacated);
    for _ in 0..4095 {
        world.report("a", Report::Key(Key::Interrupt));
    }
    world.launches("a", AgentKind::Amplifier, Launch::Fresh).launches("a", AgentKind::Codex, Launch::Fresh);
    world.report("a", KILLED);
    world.wait(9000);
    assert_eq!(world.view("a").agent, AgentKind::Amplifier);
    assert_eq!(world.view("a").state, PaneState::Down);
}

#[test]
fn a_process_is_looked_at_when_it_starts_and_when_it_is_first_idle() {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh);
    world.report("a", Report::Status(Activity::Working));
    assert_eq!(world.process_watches(), [true]);
    world.report("a", Report::Status(Activity::Idle)).report("a", Report::Status(Activity::Idle));
    assert_eq!(world.process_watches(), [true, true]);
    assert_eq!(claude_with_one_turn().process_watches(), [false]);
    assert_eq!(adopted_with_one_turn(AgentKind::Amplifier).process_watches(), [true]);
}

#[test]
fn a_claim_of_a_process_older_than_the_agent_is_not_the_agents() {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::Claude, Launch::Fresh);
    world.process_claims(Process { pid: 5, start: 0 }, "S");
    assert_eq!(world.view("a").session, None);
    world.process_claims(Process { pid: 5, start: 2 }, "S");
    assert_eq!(world.view("a").session, Some("S".into()));
}

#[test]
fn a_second_report_of_the_same_agent_updates_it_and_another_agent_replaces_it() {
    let mut world = amplifier_with_one_turn();
    world.launches("a", AgentKind::Amplifier, Launch::Fresh);
    assert_eq!(world.view("a").session, Some("S".into()));
    world.launches("a", AgentKind::Codex, Launch::Fresh);
    assert_eq!(world.summary("a"), "left");
    assert_eq!(world.view("a").session, None);

    for (first, second) in [(Launch::Fresh, Launch::ResumeUnnamed), (Launch::ResumeUnnamed, Launch::Fresh)] {
        let mut world = World::new();
        world.opens_pane("a").launches("a", AgentKind::Codex, first).launches("a", AgentKind::Codex, second);
        assert!(!world.view("a").untouched, "{first:?}, then {second:?}");
    }

    let mut world = World::new();
    world.starts_amplifier("a");
    let moved = Occupancy { cwd: "/worktree".into(), ..world.occupancy("a", AgentKind::Amplifier, Launch::Fresh) };
    world.report("a", Report::Occupied(moved)).crashes("a").command(Command::Close { pane: "a".into() });
    assert!(world.engine.is_empty(), "its first folder is no longer watched");
}

#[test]
fn a_host_that_reports_the_same_process_again_keeps_its_session() {
    let mut world = claude_with_one_turn();
    let process = world.reconnects(AgentKind::Claude, |world| world.turn("S", "unseen"));
    world.process_claims(process, "S");
    assert_eq!(world.summary("a"), "down, S by assigned, S by process");
    assert_eq!(world.verdict_or_doubt(), "OK");
    assert_eq!(world.expected_messages(), Some(4));
    world.asks("three").crashes("a").restores("a");
    assert_eq!(world.verdict_or_doubt(), "OK");

    let mut world = amplifier_with_one_turn();
    world.reconnects(AgentKind::Amplifier, |world| world.cuts("S", 1));
    assert_eq!(world.summary("a"), "down, S by prompt");
    assert_eq!(world.verdict_or_doubt(), "HISTORY LOST");
}

#[test]
fn a_process_that_is_reported_again_keeps_its_doubts_and_is_untouched_only_if_it_was() {
    let mut world = claude_with_one_turn();
    world.feed(Input::RecordsDamaged);
    world.reconnects(AgentKind::Claude, |world| world);
    assert_eq!(world.verdict_or_doubt(), "DamagedRecord");

    let mut world = claude_with_one_turn();
    world.types("a", "two").claims("a", "S", Activity::Working);
    world.reconnects(AgentKind::Claude, |world| world);
    assert_eq!(world.verdict_or_doubt(), "Rewritten", "its turn was never seen");

    let mut world = claude_with_one_turn();
    world.types("a", "two").claims("a", "S", Activity::Working).logs("S", &[prompt("two")]);
    world.reconnects(AgentKind::Claude, |world| world.logs("S", &[DONE]));
    assert_eq!(world.verdict_or_doubt(), "OK");

    for (launch, is_untouched) in [(Launch::Fresh, true), (Launch::ResumeUnnamed, false)] {
        let mut world = World::new();
        world.opens_pane("a").launches("a", AgentKind::Claude, launch).claims("a", "S", Activity::Idle);
        let process = world.reconnects(AgentKind::Claude, |world| world);
        world.process_claims(process, "S");
        assert_eq!(world.view("a").untouched, is_untouched);
    }
}

#[test]
fn an_agent_whose_keys_were_missed_or_that_ends_at_work_is_not_untouched() {
    let mut world = World::new();
    world.starts_amplifier("a").report("a", Report::KeysMissed);
    assert!(!world.view("a").untouched);

    let is_untouched_after_crash = |start_pane: Steps, last_activity: Activity| {
        let mut world = World::new();
        start_pane(&mut world).launches("a", AgentKind::Claude, Launch::Fresh);
        world.claims("a", "S", Activity::Idle).claims("a", "S", last_activity).crashes("a");
        world.view("a").untouched
    };
    assert!(!is_untouched_after_crash(|world| world.adopts_pane("a"), Activity::Working));
    assert!(is_untouched_after_crash(|world| world.adopts_pane("a"), Activity::Idle));
    assert!(is_untouched_after_crash(|world| world.opens_pane("a"), Activity::Working));

    let after_unwatched_birth = || {
        let mut world = World::new();
        world.starts_amplifier("a").wait(100);
        world.kill_daemon().wait(100);
        world.turn("S", "typed unseen").wait(100).start_daemon();
        world
    };
    assert!(after_unwatched_birth().crashes("a").view("a").untouched, "its holder would have reported a key");
    assert!(!after_unwatched_birth().loses_holders().view("a").untouched);
}

#[test]
fn an_agent_may_work_on_after_its_connection_is_lost_but_not_after_its_holder_is() {
    for (hung_up, outcome) in [(true, "Rival"), (false, "OK")] {
        let mut world = claude_with_one_turn();
        world.report("a", Report::Exited { exit: None, key_age: None, hung_up }).wait(60_000).turn("T", "other");
        world.restores("a");
        assert_eq!(world.verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_launch_record_that_is_not_saved_is_a_gap_until_it_is() {
    let mut world = claude_with_one_turn();
    world.report("a", Report::LaunchSaved(false));
    assert_eq!(world.view("a").gap, Some(Gap::NoLaunchRecord));
    world.report("a", Report::LaunchSaved(true));
    assert_eq!(world.view("a").gap, None);
    world.report("a", Report::LaunchSaved(false)).crashes("a").restores("a");
    assert_eq!(world.verdict_or_doubt(), "DamagedRecord");
}

#[test]
fn a_switch_command_is_void_in_a_dialog_or_once_the_process_has_stayed_in_its_session() {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh).asks("one");
    world.report("a", Report::Status(Activity::Blocked)).switches("a", Switch::ToEmpty).wait(10);
    assert_eq!(world.view("a").session, Some("S".into()));

    for (pause, may_have_left) in [(10, true), (3000, false)] {
        let mut world = claude_with_one_turn();
        world.switches("a", Switch::ToEmpty).wait(pause).crashes("a");
        assert_eq!(world.judgement("a").before.may_have_left, may_have_left);
    }
}

#[test]
fn an_agent_that_said_it_was_working_is_not_started_afresh_although_its_key_was_lost() {
    for (activity, resumes) in [(Activity::Working, Some("S".into())), (Activity::Idle, None)] {
        let mut world = World::new();
        world.starts_claude("a", "S").wait(5000).claims("a", "S", activity).loses_power();
        assert_eq!(world.view("a").resumes, resumes);
    }
}

#[test]
fn an_earlier_holder_that_sends_its_reports_again_is_no_new_pane() {
    let mut world = claude_with_one_turn();
    // The last read of the old agent is slow, so the next holder's reports wait behind it.
    world.lag = 1000;
    world.exits("a", Exit::Signal(9), None);
    let earlier_reports = world.host_events();
    world.opens_pane("a");
    let next_holder = world.host_events().pop().unwrap().holder;

    for event in earlier_reports {
        world.feed(Input::Host(event));
    }
    assert_eq!(world.decisions, []);
    world.hears("a", "unrelated", 1, started());
    assert!(matches!(world.decisions[0].kind, DecisionKind::Warning { .. }), "the name is in use");

    world.wait(9000);
    assert_eq!(world.summary("a"), "down");
    assert_eq!(world.view("a").holder, next_holder);
    assert!(world.view("a").running);
}

#[test]
fn a_prompt_that_no_log_showed_before_a_lost_connection_may_have_been_cut_from_the_session_found_after_it() {
    let verdict = |before_loss: Steps| {
        let mut world = World::new();
        world.opens_pane("a").launches("a", AgentKind::Claude, Launch::Fresh);
        before_loss(&mut world).wait(40_000);
        let process = world.reconnects(AgentKind::Claude, |world| world);
        world.process_claims(process, "S").asks("two");
        world.verdict_or_doubt()
    };
    assert_eq!(verdict(|world| world.types("a", "one")), "Rewritten");
    assert_eq!(verdict(|world| world), "OK");
}
