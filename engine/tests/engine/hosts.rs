//! Reports of hosts: repeated, out of place, or of an agent that is known already.

use paneward_engine::verify::Gap;
use paneward_engine::{
    Activity, AgentKind, Claim, Command, Exit, HostEvent, Input, Key, PaneState, Process, Report, Request, Switch, What,
};

use crate::outage::{adopted_with_one_turn, amplifier_with_one_turn, claude_with_one_turn};
use crate::world::{CWD, World, prompt};

impl World {
    fn hears(&mut self, pane: &str, holder: &str, n: u64, report: Report) -> &mut Self {
        self.feed(Input::Host(HostEvent { pane: pane.into(), holder: holder.into(), n, at: self.now, report }));
        self
    }

    fn forgotten(&self) -> Vec<&str> {
        self.requests
            .iter()
            .filter_map(|it| if let Request::Forget(holder) = it { Some(holder.as_str()) } else { None })
            .collect()
    }

    fn process_watches(&self) -> Vec<bool> {
        let needs_outsiders = |request: &Request| match request {
            Request::WatchProcess { needs_outsiders, .. } => Some(*needs_outsiders),
            _ => None,
        };
        self.requests.iter().filter_map(needs_outsiders).collect()
    }

    fn names(&mut self, process: Process, session: &str) -> &mut Self {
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
    world
        .hears("a", "h", 1, started())
        .hears("a", "h", 1, started())
        .hears("a", "h", 1, KILLED)
        .hears("a", "x", 2, KILLED);
    assert_eq!((world.decisions.len(), world.view("a").running), (1, true));
    world.hears("a", "x", 1, started());
    assert!(matches!(world.decisions[1].what, What::Warning { .. }), "the name is in use");
    assert_eq!(world.hears("a", "h", 2, KILLED).hears("a", "h", 3, started()).view("a").state, PaneState::Down);
    assert_eq!(world.hears("a", "x", 1, started()).forgotten(), ["h"]);
    assert_eq!(world.hears("b", "y", 2, KILLED).engine.views().len(), 1);
}

#[test]
fn the_directory_of_a_closed_panes_holder_is_deleted_when_it_turns_up_again() {
    let mut world = World::new();
    for holder in ["first", "second"] {
        world
            .hears("a", holder, 1, started())
            .hears("a", holder, 2, KILLED)
            .command(Command::Close { pane: "a".into() });
    }
    world.kill_daemon().start_daemon().requests.clear();
    assert_eq!(world.hears("a", "first", 1, started()).forgotten(), [""; 0], "the journal may yet prove damaged");
    assert_eq!(world.wait(3000).hears("a", "first", 1, started()).forgotten(), ["first"]);
    assert_eq!(world.engine.views(), []);
}

#[test]
fn closing_hangs_a_running_pane_up() {
    let mut world = claude_with_one_turn();
    let hang_up = Request::HangUp(world.view("a").holder);
    assert!(world.command(Command::Close { pane: "a".into() }).requests.contains(&hang_up));
    assert_eq!(world.crashes("a").told("a"), "closed");
}

#[test]
fn a_job_that_finishes_is_closed_without_a_key() {
    for (exit, told) in [(Exit::Code(0), "closed"), (Exit::Code(1), "down")] {
        assert_eq!(World::new().shell("a", true).exits("a", exit, None).told("a"), told);
    }
}

#[test]
fn keys_that_wait_behind_a_last_read_are_bounded_and_the_exit_is_kept() {
    let mut world = World::new();
    world.claude("a", "S").wait(3000).lag = 1000;
    world.report("a", Report::Vacated);
    for _ in 0..4095 {
        world.report("a", Report::Key(Key::Interrupt));
    }
    world.occupy("a", AgentKind::Amplifier, None, true).occupy("a", AgentKind::Codex, None, true).report("a", KILLED);
    assert_eq!(world.wait(9000).view("a").agent, AgentKind::Amplifier);
    assert_eq!(world.view("a").state, PaneState::Down);
}

#[test]
fn a_process_is_looked_at_when_it_starts_and_when_it_is_first_idle() {
    let mut world = World::new();
    world.shell("a", true).occupy("a", AgentKind::Codex, None, true).report("a", Report::Status(Activity::Working));
    assert_eq!(world.process_watches(), [false]);
    world.report("a", Report::Status(Activity::Idle)).report("a", Report::Status(Activity::Idle));
    assert_eq!(world.process_watches(), [false, false]);
    assert_eq!(adopted_with_one_turn(AgentKind::Amplifier).process_watches(), [true]);
}

#[test]
fn a_claim_of_a_process_older_than_the_agent_is_not_the_agents() {
    let mut world = World::new();
    world.shell("a", true).occupy("a", AgentKind::Claude, None, true);
    assert_eq!(world.names(Process { pid: 5, start: 0 }, "S").view("a").session, None);
    assert_eq!(world.names(Process { pid: 5, start: 2 }, "S").view("a").session, Some("S".into()));
}

#[test]
fn the_same_agent_again_is_a_closer_look_and_another_agent_replaces_it() {
    let mut world = amplifier_with_one_turn();
    assert_eq!(world.occupy("a", AgentKind::Amplifier, None, true).view("a").session, Some("S".into()));
    assert_eq!(world.occupy("a", AgentKind::Codex, None, true).told("a"), "left");
    assert_eq!(world.view("a").session, None);

    for (first, second) in [(true, false), (false, true)] {
        let mut world = World::new();
        world.shell("a", true).occupy("a", AgentKind::Codex, None, first).occupy("a", AgentKind::Codex, None, second);
        assert!(!world.view("a").untouched);
    }
    let mut world = World::new();
    let process = world.amplifier("a").process("a");
    world
        .occupy_as("a", AgentKind::Amplifier, process, "/worktree")
        .crashes("a")
        .command(Command::Close { pane: "a".into() });
    assert!(world.engine.is_empty(), "its first folder is no longer watched");
}

#[test]
fn a_host_that_reports_the_same_process_again_keeps_its_conversation() {
    let mut world = claude_with_one_turn();
    let process = world.reconnects(AgentKind::Claude, |world| world.turn("S", "unseen"));
    assert_eq!(world.names(process, "S").told("a"), "down, S by assigned, S by process");
    assert_eq!((world.outcome().as_str(), world.expected()), ("OK", Some(4)));
    assert_eq!(world.asks("three").crashes("a").restores("a").outcome(), "OK");

    let mut world = amplifier_with_one_turn();
    world.reconnects(AgentKind::Amplifier, |world| world.cuts("S", 1));
    assert_eq!((world.told("a").as_str(), world.outcome().as_str()), ("down, S by prompt", "HISTORY LOST"));
}

#[test]
fn such_a_process_keeps_its_doubts_and_is_untouched_only_if_it_was() {
    let mut world = claude_with_one_turn();
    world.feed(Input::RecordsDamaged);
    world.reconnects(AgentKind::Claude, |world| world);
    assert_eq!(world.outcome(), "DamagedRecord");

    let mut world = claude_with_one_turn();
    world.types("a", "two").claims("a", "S", Activity::Working).reconnects(AgentKind::Claude, |world| world);
    assert_eq!(world.outcome(), "Rewritten", "its turn was never seen");

    let mut world = claude_with_one_turn();
    world.types("a", "two").claims("a", "S", Activity::Working).logs("S", &[prompt("two")]);
    world.reconnects(AgentKind::Claude, |world| world.logs("S", &[crate::world::DONE]));
    assert_eq!(world.outcome(), "OK");

    for (is_fresh, is_untouched) in [(true, true), (false, false)] {
        let mut world = World::new();
        world.shell("a", true).occupy("a", AgentKind::Claude, None, is_fresh).claims("a", "S", Activity::Idle);
        let process = world.reconnects(AgentKind::Claude, |world| world);
        assert_eq!(world.names(process, "S").view("a").untouched, is_untouched);
    }
}

#[test]
fn an_agent_whose_keys_were_missed_or_that_ends_at_work_is_not_untouched() {
    let mut world = World::new();
    assert!(!world.amplifier("a").report("a", Report::KeysMissed).view("a").untouched);

    for (shows_keys, activity, is_untouched) in
        [(false, Activity::Working, false), (false, Activity::Idle, true), (true, Activity::Working, true)]
    {
        let mut world = World::new();
        world.shell("a", shows_keys).occupy("a", AgentKind::Claude, None, true).claims("a", "S", Activity::Idle);
        assert_eq!(world.claims("a", "S", activity).crashes("a").view("a").untouched, is_untouched);
    }
    for (is_end_seen, is_untouched) in [(true, true), (false, false)] {
        let mut world = World::new();
        world.amplifier("a").wait(100).kill_daemon().wait(100).turn("S", "typed unseen").wait(100).start_daemon();
        if is_end_seen {
            world.crashes("a")
        } else {
            world.loses_holders()
        };
        assert_eq!(world.view("a").untouched, is_untouched);
    }
}

#[test]
fn an_agent_may_work_on_after_its_connection_is_lost_but_not_after_its_holder_is() {
    for (hung_up, outcome) in [(true, "Rival"), (false, "OK")] {
        let mut world = claude_with_one_turn();
        world.report("a", Report::Exited { exit: None, key_age: None, hung_up }).wait(60_000).turn("T", "other");
        assert_eq!(world.restores("a").outcome(), outcome);
    }
}

#[test]
fn a_launch_record_that_is_not_saved_is_a_gap_until_it_is() {
    let mut world = claude_with_one_turn();
    assert_eq!(world.report("a", Report::LaunchSaved(false)).view("a").gap, Some(Gap::NoLaunchRecord));
    assert_eq!(world.report("a", Report::LaunchSaved(true)).view("a").gap, None);
    assert_eq!(world.report("a", Report::LaunchSaved(false)).crashes("a").restores("a").outcome(), "DamagedRecord");
}

#[test]
fn a_switch_command_is_void_in_a_dialog_or_once_the_process_has_denied_it() {
    let mut world = World::new();
    world.shell("a", true).occupy("a", AgentKind::Codex, None, true).asks("one");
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
        world.claude("a", "S").wait(5000).claims("a", "S", activity).loses_power();
        assert_eq!(world.view("a").resumes, resumes);
    }
}
