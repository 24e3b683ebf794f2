//! When a restored pane counts as back, and what a second outage does to that.

use paneward_engine::restore::{Obstacle, READY_WITHIN, Survey};
use paneward_engine::verify::Verdict;
use paneward_engine::{Activity, AgentKind, Command, Exit, Messages, Occupancy, Report, Switch, What};

use crate::outage::{amplifier_with_one_turn, claude_with_one_turn};
use crate::world::{World, prompt};

fn crashed() -> World {
    let mut world = claude_with_one_turn();
    world.crashes("a").decisions.clear();
    world
}

fn survey(pane: &str) -> Survey {
    let messages = Some(Messages { loaded: 2, ..Messages::default() });
    Survey { pane: pane.into(), session: Some("S".into()), obstacle: None, needs_repair: false, messages }
}

impl World {
    fn plans(&mut self, surveys: Vec<Survey>, is_dry_run: bool) -> Vec<What> {
        self.decisions.clear();
        self.command(Command::Restore { surveys, is_dry_run }).decisions.iter().map(|it| it.what.clone()).collect()
    }

    fn launches(&mut self) -> &mut Self {
        self.relaunch("a").shell("a", true).occupy("a", AgentKind::Claude, Some("S"), false)
    }

    fn restore_verdicts(&self) -> Vec<Verdict> {
        let verdict = |what: &What| if let What::RestoreEnded { verdict } = what { Some(*verdict) } else { None };
        self.decided("a").filter_map(|decision| verdict(&decision.what)).collect()
    }

    fn is_restoring(&self) -> bool {
        self.engine.is_restoring(&"a".into())
    }

    fn resumes(&self) -> Option<String> {
        self.view("a").resumes.map(|session| session.to_string())
    }
}

#[test]
fn a_plan_says_what_it_would_do_and_a_dry_run_changes_nothing() {
    let planned = |cut_off, dry_run| What::RestorePlanned { session: Some("S".into()), repair: true, cut_off, dry_run };
    let damaged = || vec![Survey { needs_repair: true, ..survey("a") }];
    assert_eq!(crashed().plans(damaged(), true), [planned(false, true)]);
    let mut in_mid_turn = claude_with_one_turn();
    in_mid_turn.types("a", "two").logs("S", &[prompt("two")]).crashes("a");
    assert_eq!(in_mid_turn.plans(damaged(), false), [planned(true, false)]);
    assert_eq!(claude_with_one_turn().plans(damaged(), false), [], "a running pane is left alone");

    for dry_run in [true, false] {
        let mut world = crashed();
        let held = world.plans(vec![Survey { obstacle: Some(Obstacle::Unrepairable), ..survey("a") }], dry_run);
        assert_eq!(held, [What::RestoreHeld { obstacle: Obstacle::Unrepairable, dry_run }]);
        assert_eq!(world.view("a").obstacle.is_none(), dry_run);
    }
    let held = crashed().plans(vec![Survey { session: Some("T".into()), ..survey("a") }], false);
    assert!(matches!(held[..], [What::RestoreHeld { obstacle: Obstacle::Failed(_), .. }]), "{held:?}");
}

#[test]
fn a_launch_that_is_left_to_another_host_holds_its_conversation_until_its_time_is_up() {
    let mut world = crashed();
    world.resume("b", "S").crashes("b").turn("T", "other").resume("c", "T").crashes("c");
    let held = |obstacle| What::RestoreHeld { obstacle, dry_run: false };
    world.relaunch("a");
    assert!(matches!(world.plans(vec![survey("b")], false)[..], [What::RestorePlanned { .. }]));

    world.command(Command::HandOver { pane: "a".into() });
    assert!(world.view("a").is_handed_over);
    let plan = world.plans(vec![survey("a"), survey("b"), Survey { session: Some("T".into()), ..survey("c") }], false);
    assert_eq!(plan[..2], [held(Obstacle::HandedOver), held(Obstacle::HeldBy("a".into()))]);
    assert!(matches!(plan[2], What::RestorePlanned { .. }));
    assert!(!world.wait(READY_WITHIN).view("a").is_handed_over);
    assert_eq!(world.view("a").obstacle, Some(Obstacle::NotReady));
}

#[test]
fn only_a_pane_that_is_down_or_on_trial_is_relaunched_or_held() {
    let hold = || Command::Hold { pane: "a".into(), obstacle: Obstacle::Unrepairable };
    let mut world = claude_with_one_turn();
    assert!(!world.relaunch("a").is_restoring());
    assert_eq!((world.command(hold()).view("a").obstacle, world.told("a").as_str()), (None, ""));

    let mut world = crashed();
    assert_eq!(world.launches().command(hold()).view("a").obstacle, Some(Obstacle::Unrepairable));
    assert!(!world.is_restoring());
}

#[test]
fn a_return_is_proven_only_once_its_agent_is_ready_counted_and_looked_at_again() {
    let mut world = crashed();
    world.ignores_counts = true;
    assert!(world.launches().claims("a", "S", Activity::Idle).wait(1000).is_restoring());
    world.ignores_counts = false;
    assert_eq!(world.kill_daemon().start_daemon().restore_verdicts(), [Verdict::Ok]);

    let mut world = crashed();
    world.launches().wait(100).loses_notifications = true;
    assert!(world.cuts("S", 1).claims("a", "S", Activity::Idle).is_restoring());
    assert_eq!(world.wait(1000).restore_verdicts(), [Verdict::HistoryLost]);

    let mut world = crashed();
    assert!(world.launches().opens("a", &[]).report("a", Report::Ready).wait(1000).is_restoring(), "it is loading");
    assert_eq!(world.claims("a", "S", Activity::Idle).wait(10).restore_verdicts(), [Verdict::Ok]);
}

#[test]
fn a_restore_that_fails_ends_at_once_with_the_reason() {
    let mut world = crashed();
    assert_eq!(world.launches().exits("a", Exit::Code(1), None).restore_verdicts(), [Verdict::NotRespawned]);
    assert_eq!(world.judgement("a").obstacle, Some(Obstacle::Exited(Some(Exit::Code(1)))));

    let mut world = crashed();
    assert_eq!(world.relaunch("a").shell("a", true).outcome(), "NOT RESPAWNED");
    assert_eq!(world.exits("a", Exit::Code(0), None).resumes().as_deref(), Some("S"));

    let mut world = crashed();
    assert_eq!(world.relaunch("a").wait(READY_WITHIN - 1).restore_verdicts(), []);
    assert_eq!(world.wait(1).restore_verdicts(), [Verdict::NotRespawned]);
    world.shell("a", true).occupy("a", AgentKind::Claude, Some("S"), false);
    assert_eq!(world.wait(100).outcome(), "NOT RESPAWNED", "a late launch is on trial too");

    let mut world = crashed();
    assert_eq!(world.relaunch("a").command(Command::Close { pane: "a".into() }).restore_verdicts().len(), 1);
}

#[test]
fn a_shell_is_back_as_soon_as_it_runs() {
    let mut world = World::new();
    assert_eq!(world.shell("a", true).crashes("a").relaunch("a").shell("a", true).restore_verdicts(), [Verdict::Ok]);
}

#[test]
fn an_agent_in_another_directory_gets_time_to_be_found_where_it_was() {
    let mut world = amplifier_with_one_turn();
    world.crashes("a").relaunch("a").shell("a", true);
    let (agent, process, home) = (AgentKind::Amplifier, world.process("a"), "/home/user/.amplifier".into());
    let occupancy =
        Occupancy { agent, process, cwd: "/elsewhere".into(), home, session: Some("S".into()), fresh: false };
    assert!(world.report("a", Report::Occupied(occupancy)).report("a", Report::Ready).wait(1999).is_restoring());
    assert_eq!((world.wait(1).is_restoring(), world.outcome().as_str()), (false, "OtherDirectory"));
}

#[test]
fn a_turn_before_the_first_count_of_a_return_may_hide_a_loss() {
    let after = |has_begun: bool| {
        let mut world = crashed();
        world.counts.insert("S".into(), None);
        world.restores("a").types("a", "two");
        if has_begun {
            world.turn("S", "two");
        }
        world.counts.clear();
        world.recounts().outcome()
    };
    assert_eq!([after(true), after(false)], ["Uncounted", "Uncounted"]);
}

#[test]
fn the_count_of_another_conversation_is_not_what_a_pane_came_back_with() {
    let mut world = crashed();
    world.lag = 5;
    world.launches().claims("a", "blank", Activity::Idle).wait(3000);
    assert_eq!(world.outcome(), "RE-POINTED");
    assert_eq!(world.claims("a", "S", Activity::Idle).wait(3000).outcome(), "OK");
}

#[test]
fn a_second_crash_does_not_turn_a_failed_return_into_a_good_one() {
    let blank = || {
        let mut world = crashed();
        world.launches().claims("a", "T", Activity::Idle).wait(3000);
        world
    };
    assert_eq!((blank().crashes("a").resumes().as_deref(), blank().crashes("a").view("a").obstacle), (Some("S"), None));
    assert_eq!(blank().types("a", "new").turn("T", "new").crashes("a").resumes().as_deref(), Some("T"));

    let mut world = crashed();
    world.cuts("S", 1).restores("a").crashes("a");
    assert_eq!(world.restores("a").outcome(), "HISTORY LOST");
    assert_eq!(world.asks("works on").crashes("a").restores("a").outcome(), "Rewritten");

    let mut world = crashed();
    world.turn("T", "other").wait(1000).launches().claims("a", "T", Activity::Idle).wait(3000);
    assert_eq!(world.outcome(), "RE-POINTED");
    assert_eq!(world.crashes("a").resumes().as_deref(), Some("T"), "that conversation has work in it");
}

#[test]
fn a_pane_that_is_started_by_hand_keeps_its_past_only_until_it_is_used() {
    assert_eq!(crashed().shell("a", true).loses_holders().resumes().as_deref(), Some("S"));
    assert_eq!(crashed().shell("a", true).types("a", "ls").loses_holders().resumes(), None);
    assert_eq!(crashed().claude("a", "T").wait(100).crashes("a").resumes(), None);
}

#[test]
fn a_pane_that_had_nothing_keeps_the_work_of_an_unproven_return() {
    let on_trial = || {
        let mut world = World::new();
        world.amplifier("a").crashes("a").relaunch("a").amplifier("a");
        world
    };
    assert!(on_trial().crashes("a").view("a").untouched);
    assert_eq!(on_trial().types("a", "one").crashes("a").outcome(), "NO CAPTURED IDENTITY");
}

#[test]
fn doubts_that_arise_after_a_return_outlive_the_next_crash() {
    let mut world = amplifier_with_one_turn();
    world.crashes("a").restores("a").types("a", "two").loses_log("S").wait(1000);
    assert_eq!(world.crashes("a").restores("a").outcome(), "Rewritten");
    assert_eq!(amplifier_with_one_turn().crashes("a").restores("a").crashes("a").restores("a").outcome(), "OK");

    let mut world = World::new();
    world.turn("S", "old").wait(1000).shell("a", true).occupy("a", AgentKind::Codex, Some("S"), false).wait(1000);
    world.crashes("a").restores("a").wait(20_000).kill_daemon().wait(1000).turn("T", "unseen");
    assert_eq!(world.start_daemon().loses_holders().restores("a").outcome(), "Rival");
}

#[test]
fn a_switch_after_a_return_drops_a_doubt_and_keeps_a_loss() {
    let switches =
        |world: &mut World| world.switches("a", Switch::ToEmpty).claims("a", "T", Activity::Idle).wait(3000).outcome();
    let mut in_doubt = World::new();
    in_doubt.counts.insert("S".into(), None);
    assert_eq!(in_doubt.claude("a", "S").asks("one").crashes("a").restores("a").outcome(), "Uncounted");
    assert_eq!(switches(&mut in_doubt), "OK");
    assert_eq!(switches(crashed().cuts("S", 1).restores("a")), "FRESH");
}

#[test]
fn a_good_return_is_forgotten_once_it_is_confirmed_or_a_command_is_typed() {
    let moves = |world: &mut World| world.types("a", "next").turn("T", "next").wait(5000).outcome();
    let restored = || {
        let mut world = amplifier_with_one_turn();
        world.crashes("a").restores("a").wait(1000);
        world
    };
    assert_eq!(moves(&mut restored()), "RE-POINTED");
    assert_eq!(moves(restored().types("a", "/other").wait(5000)), "OK");
    assert_eq!(moves(restored().asks("two")), "OK");
    assert_eq!(crashed().restores("a").claims("a", "T", Activity::Idle).wait(3000).outcome(), "OK");
}

#[test]
fn vouching_for_another_conversation_leaves_the_earlier_one_on_record() {
    let mut world = World::new();
    world.amplifier("a").edits("a").turn("S", "one").wait(40_000).crashes("a").restores("a");
    assert_eq!(world.outcome(), "Guessed");
    assert_eq!(world.turn("T", "other").binds("T").outcome(), "RE-POINTED");
    assert_eq!(world.binds("S").binds("S").outcome(), "OK");
}

#[test]
fn a_review_is_of_the_named_panes_and_fails_if_any_does() {
    let mut world = crashed();
    world.shell("b", true);
    let mut review = |panes: &[&str]| {
        world.decisions.clear();
        world.command(Command::Review { panes: panes.iter().map(|pane| (*pane).into()).collect() });
        world.decisions.iter().map(|decision| decision.what.clone()).collect::<Vec<_>>()
    };
    let judged = |verdict| What::VerifyJudged { verdict };
    assert_eq!(review(&["b"]), [judged(Verdict::Ok), What::VerifyDone { ok: true }]);
    assert_eq!(review(&[]), [judged(Verdict::NotRespawned), judged(Verdict::Ok), What::VerifyDone { ok: false }]);
}

#[test]
fn panes_that_fell_within_a_shutdowns_length_are_of_one_outage() {
    for (before_the_end, is_same_outage) in [(100_000, true), (130_000, false)] {
        let mut world = crashed();
        world.wait(before_the_end).shell("b", true).loses_power();
        assert_eq!(world.view("a").fell_in_latest_outage, is_same_outage);
    }
}

#[test]
fn a_line_in_a_blank_return_is_no_work_until_it_has_a_turn() {
    let mut world = crashed();
    world.launches().claims("a", "T", Activity::Idle).wait(3000).types("a", "never logged");
    assert_eq!(world.crashes("a").resumes().as_deref(), Some("S"));
}

#[test]
fn a_doubt_about_another_conversation_is_not_inherited() {
    let mut world = crashed();
    world.launches().claims("a", "T", Activity::Idle).wait(3000).loses_log("T").wait(1000);
    assert_eq!(world.crashes("a").restores("a").outcome(), "OK");
}
