//! When a restored pane counts as back, and what a second outage does to that.

use paneward_engine::restore::{Obstacle, READY_WITHIN, Survey};
use paneward_engine::verify::Verdict;
use paneward_engine::{Activity, AgentKind, Command, DecisionKind, Exit, Occupancy, Report, Switch};

use crate::world::{Launch, Steps, World, amplifier_with_one_turn, claude_with_one_turn, loaded, prompt};

fn crashed_claude() -> World {
    let mut world = claude_with_one_turn();
    world.crashes("a");
    world.decisions.clear();
    world
}

fn survey(pane: &str) -> Survey {
    let messages = Some(loaded(2));
    Survey { pane: pane.into(), session: Some("S".into()), obstacle: None, needs_repair: false, messages }
}

impl World {
    /// The decisions of a restore with these surveys.
    fn plans(&mut self, surveys: Vec<Survey>) -> Vec<DecisionKind> {
        self.decisions_for(Command::Restore { surveys, is_dry_run: false })
    }

    fn plans_dry_run(&mut self, surveys: Vec<Survey>) -> Vec<DecisionKind> {
        self.decisions_for(Command::Restore { surveys, is_dry_run: true })
    }

    fn decisions_for(&mut self, command: Command) -> Vec<DecisionKind> {
        self.decisions.clear();
        self.command(command);
        self.decisions.iter().map(|decision| decision.kind.clone()).collect()
    }

    /// A restore starts Claude Code with `S` on its command line. The agent has said nothing yet.
    fn relaunches_claude(&mut self) -> &mut Self {
        self.begins_restore("a").opens_pane("a").launches("a", AgentKind::Claude, Launch::Resume("S"))
    }

    fn restore_verdicts(&self) -> Vec<Verdict> {
        let mut verdicts = Vec::new();
        for decision in self.decisions_of("a") {
            if let DecisionKind::RestoreEnded { verdict } = decision.kind {
                verdicts.push(verdict);
            }
        }
        verdicts
    }

    fn is_restoring(&self) -> bool {
        self.engine.is_restoring(&"a".into())
    }

    fn session_to_resume(&self) -> Option<String> {
        self.view("a").resumes.map(|session| session.to_string())
    }
}

#[test]
fn a_plan_says_what_it_would_do_and_a_dry_run_changes_nothing() {
    let damaged = || vec![Survey { needs_repair: true, ..survey("a") }];
    let planned =
        DecisionKind::RestorePlanned { session: Some("S".into()), repair: true, cut_off: false, dry_run: true };
    assert_eq!(crashed_claude().plans_dry_run(damaged()), [planned]);

    let mut world = claude_with_one_turn();
    world.types("a", "two").logs("S", &[prompt("two")]).crashes("a");
    let planned =
        DecisionKind::RestorePlanned { session: Some("S".into()), repair: true, cut_off: true, dry_run: false };
    assert_eq!(world.plans(damaged()), [planned]);
    assert_eq!(claude_with_one_turn().plans(damaged()), [], "a running pane is left alone");

    for dry_run in [true, false] {
        let mut world = crashed_claude();
        let surveys = vec![Survey { obstacle: Some(Obstacle::Unrepairable), ..survey("a") }];
        let held = world.decisions_for(Command::Restore { surveys, is_dry_run: dry_run });
        assert_eq!(held, [DecisionKind::RestoreHeld { obstacle: Obstacle::Unrepairable, dry_run }]);
        assert_eq!(world.view("a").obstacle.is_none(), dry_run);
    }

    let held = crashed_claude().plans(vec![Survey { session: Some("T".into()), ..survey("a") }]);
    assert!(matches!(held[..], [DecisionKind::RestoreHeld { obstacle: Obstacle::Failed(_), .. }]), "{held:?}");
}

#[test]
fn a_launch_that_is_left_to_another_host_holds_its_session_until_its_time_is_up() {
    let mut world = crashed_claude();
    world.resumes_amplifier("b", "S").crashes("b").turn("T", "other");
    world.resumes_amplifier("c", "T").crashes("c");
    let held = |obstacle| DecisionKind::RestoreHeld { obstacle, dry_run: false };
    world.begins_restore("a");
    assert!(matches!(world.plans(vec![survey("b")])[..], [DecisionKind::RestorePlanned { .. }]));

    world.command(Command::HandOver { pane: "a".into() });
    assert!(world.view("a").is_handed_over);
    let plan = world.plans(vec![survey("a"), survey("b"), Survey { session: Some("T".into()), ..survey("c") }]);
    assert_eq!(plan[..2], [held(Obstacle::HandedOver), held(Obstacle::HeldBy("a".into()))]);
    assert!(matches!(plan[2], DecisionKind::RestorePlanned { .. }));
    world.wait(READY_WITHIN);
    assert!(!world.view("a").is_handed_over);
    assert_eq!(world.view("a").obstacle, Some(Obstacle::NotReady));
}

#[test]
fn only_a_pane_that_is_down_or_being_restored_is_relaunched_or_held() {
    let hold = || Command::Hold { pane: "a".into(), obstacle: Obstacle::Unrepairable };
    let mut world = claude_with_one_turn();
    world.begins_restore("a");
    assert!(!world.is_restoring());
    world.command(hold());
    assert_eq!(world.view("a").obstacle, None);
    assert_eq!(world.summary("a"), "");

    let mut world = crashed_claude();
    world.relaunches_claude().command(hold());
    assert_eq!(world.view("a").obstacle, Some(Obstacle::Unrepairable));
    assert!(!world.is_restoring());
}

#[test]
fn a_restore_is_proven_only_once_its_agent_is_ready_counted_and_looked_at_again() {
    let mut world = crashed_claude();
    world.ignores_counts = true;
    world.relaunches_claude().claims("a", "S", Activity::Idle).wait(1000);
    assert!(world.is_restoring());
    world.ignores_counts = false;
    world.kill_daemon().start_daemon();
    assert_eq!(world.restore_verdicts(), [Verdict::Ok]);

    let mut world = crashed_claude();
    world.relaunches_claude().wait(100);
    world.loses_notifications = true;
    world.cuts("S", 1).claims("a", "S", Activity::Idle);
    assert!(world.is_restoring());
    world.wait(1000);
    assert_eq!(world.restore_verdicts(), [Verdict::HistoryLost]);

    let mut world = crashed_claude();
    world.relaunches_claude().has_open("a", &[]).report("a", Report::Ready).wait(1000);
    assert!(world.is_restoring(), "it is loading");
    world.claims("a", "S", Activity::Idle).wait(10);
    assert_eq!(world.restore_verdicts(), [Verdict::Ok]);
}

#[test]
fn a_restore_that_fails_ends_at_once_with_the_reason() {
    let mut world = crashed_claude();
    world.relaunches_claude().exits("a", Exit::Code(1), None);
    assert_eq!(world.restore_verdicts(), [Verdict::NotRespawned]);
    assert_eq!(world.judgement("a").obstacle, Some(Obstacle::Exited(Some(Exit::Code(1)))));

    let mut world = crashed_claude();
    world.begins_restore("a").opens_pane("a");
    assert_eq!(world.verdict_or_doubt(), "NOT RESPAWNED");
    world.exits("a", Exit::Code(0), None);
    assert_eq!(world.session_to_resume().as_deref(), Some("S"));

    let mut world = crashed_claude();
    world.begins_restore("a").wait(READY_WITHIN - 1);
    assert_eq!(world.restore_verdicts(), []);
    world.wait(1);
    assert_eq!(world.restore_verdicts(), [Verdict::NotRespawned]);
    world.opens_pane("a").launches("a", AgentKind::Claude, Launch::Resume("S"));
    world.wait(100);
    assert_eq!(world.verdict_or_doubt(), "NOT RESPAWNED", "a late launch must be proven too");

    let mut world = crashed_claude();
    world.begins_restore("a").command(Command::Close { pane: "a".into() });
    assert_eq!(world.restore_verdicts().len(), 1);
}

#[test]
fn a_shell_is_back_as_soon_as_it_runs() {
    let mut world = World::new();
    world.opens_pane("a").crashes("a").begins_restore("a").opens_pane("a");
    assert_eq!(world.restore_verdicts(), [Verdict::Ok]);
}

#[test]
fn an_agent_in_another_directory_gets_time_to_be_found_where_it_was() {
    let mut world = amplifier_with_one_turn();
    world.crashes("a").begins_restore("a").opens_pane("a");
    let resumed = world.occupancy("a", AgentKind::Amplifier, Launch::Resume("S"));
    world.report("a", Report::Occupied(Occupancy { cwd: "/elsewhere".into(), ..resumed }));
    world.report("a", Report::Ready).wait(1999);
    assert!(world.is_restoring());
    world.wait(1);
    assert!(!world.is_restoring());
    assert_eq!(world.verdict_or_doubt(), "OtherDirectory");
}

#[test]
fn a_turn_before_the_first_count_of_a_restore_may_hide_a_loss() {
    let verdict_after = |work: Steps| {
        let mut world = crashed_claude();
        world.counts_fail().restores("a");
        work(&mut world);
        world.counts.clear();
        world.recounts();
        world.verdict_or_doubt()
    };
    assert_eq!(verdict_after(|world| world.types("a", "two").turn("S", "two")), "Uncounted");
    assert_eq!(verdict_after(|world| world.types("a", "two")), "Uncounted");
}

#[test]
fn the_count_of_another_session_is_not_what_a_pane_came_back_with() {
    let mut world = crashed_claude();
    world.lag = 5;
    world.relaunches_claude().claims("a", "blank", Activity::Idle).wait(3000);
    assert_eq!(world.verdict_or_doubt(), "RE-POINTED");
    world.claims("a", "S", Activity::Idle).wait(3000);
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn a_second_crash_does_not_turn_a_failed_restore_into_a_good_one() {
    let blank = || {
        let mut world = crashed_claude();
        world.relaunches_claude().claims("a", "T", Activity::Idle).wait(3000);
        world
    };
    assert_eq!(blank().crashes("a").session_to_resume().as_deref(), Some("S"));
    assert_eq!(blank().crashes("a").view("a").obstacle, None);

    let mut world = blank();
    world.types("a", "new").turn("T", "new").crashes("a");
    assert_eq!(world.session_to_resume().as_deref(), Some("T"));

    let mut world = crashed_claude();
    world.cuts("S", 1).restores("a").crashes("a");
    world.restores("a");
    assert_eq!(world.verdict_or_doubt(), "HISTORY LOST");
    world.asks("works on").crashes("a").restores("a");
    assert_eq!(world.verdict_or_doubt(), "Rewritten");

    let mut world = crashed_claude();
    world.turn("T", "other").wait(1000);
    world.relaunches_claude().claims("a", "T", Activity::Idle).wait(3000);
    assert_eq!(world.verdict_or_doubt(), "RE-POINTED");
    world.crashes("a");
    assert_eq!(world.session_to_resume().as_deref(), Some("T"), "that session has work in it");
}

#[test]
fn a_pane_that_is_started_by_hand_keeps_its_past_only_until_it_is_used() {
    let mut world = crashed_claude();
    world.opens_pane("a").loses_holders();
    assert_eq!(world.session_to_resume().as_deref(), Some("S"));

    let mut world = crashed_claude();
    world.opens_pane("a").types("a", "ls").loses_holders();
    assert_eq!(world.session_to_resume(), None);

    let mut world = crashed_claude();
    world.starts_claude("a", "T").wait(100).crashes("a");
    assert_eq!(world.session_to_resume(), None);
}

#[test]
fn a_pane_that_had_nothing_keeps_the_work_of_an_unproven_restore() {
    let being_restored = || {
        let mut world = World::new();
        world.starts_amplifier("a").crashes("a").begins_restore("a").starts_amplifier("a");
        world
    };
    assert!(being_restored().crashes("a").view("a").untouched);

    let mut world = being_restored();
    world.types("a", "one").crashes("a");
    assert_eq!(world.verdict_or_doubt(), "NO CAPTURED IDENTITY");
}

#[test]
fn doubts_that_arise_after_a_restore_outlive_the_next_crash() {
    let mut world = amplifier_with_one_turn();
    world.crashes("a").restores("a");
    world.types("a", "two").loses_log("S").wait(1000);
    world.crashes("a").restores("a");
    assert_eq!(world.verdict_or_doubt(), "Rewritten");

    let mut world = amplifier_with_one_turn();
    world.crashes("a").restores("a").crashes("a").restores("a");
    assert_eq!(world.verdict_or_doubt(), "OK");

    let mut world = World::new();
    world.turn("S", "old").wait(1000);
    world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Resume("S")).wait(1000);
    world.crashes("a").restores("a").wait(20_000);
    world.kill_daemon().wait(1000);
    world.turn("T", "unseen");
    world.start_daemon().loses_holders().restores("a");
    assert_eq!(world.verdict_or_doubt(), "Rival");
}

#[test]
fn a_switch_after_a_restore_drops_a_doubt_and_keeps_a_loss() {
    let mut world = World::new();
    world.counts_fail().starts_claude("a", "S").asks("one");
    world.crashes("a").restores("a");
    assert_eq!(world.verdict_or_doubt(), "Uncounted");
    world.switches("a", Switch::ToEmpty).claims("a", "T", Activity::Idle).wait(3000);
    assert_eq!(world.verdict_or_doubt(), "OK");

    let mut world = crashed_claude();
    world.cuts("S", 1).restores("a");
    world.switches("a", Switch::ToEmpty).claims("a", "T", Activity::Idle).wait(3000);
    assert_eq!(world.verdict_or_doubt(), "FRESH");
}

#[test]
fn a_good_restore_is_forgotten_once_it_is_confirmed_or_a_command_is_typed() {
    let verdict_after_move = |before_move: Steps| {
        let mut world = amplifier_with_one_turn();
        world.crashes("a").restores("a").wait(1000);
        before_move(&mut world);
        world.types("a", "next").turn("T", "next").wait(5000);
        world.verdict_or_doubt()
    };
    assert_eq!(verdict_after_move(|world| world), "RE-POINTED");
    assert_eq!(verdict_after_move(|world| world.types("a", "/other").wait(5000)), "OK");
    // The restore is forgotten, but one prompt is too little to prove a move that no command has led to.
    assert_eq!(verdict_after_move(|world| world.asks("two")), "Guessed");

    let mut world = crashed_claude();
    world.restores("a").claims("a", "T", Activity::Idle).wait(3000);
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn binding_another_session_by_hand_leaves_the_earlier_one_on_record() {
    let mut world = World::new();
    world.starts_amplifier("a").types_garbled("a").turn("S", "one").wait(40_000);
    world.crashes("a").restores("a");
    assert_eq!(world.verdict_or_doubt(), "Guessed");
    world.turn("T", "other").binds("T");
    assert_eq!(world.verdict_or_doubt(), "RE-POINTED");
    world.binds("S").binds("S");
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn a_review_is_of_the_named_panes_and_fails_if_any_does() {
    let mut world = crashed_claude();
    world.opens_pane("b");
    let judged = |verdict| DecisionKind::VerifyJudged { verdict };
    let of_one = world.decisions_for(Command::Review { panes: vec!["b".into()] });
    assert_eq!(of_one, [judged(Verdict::Ok), DecisionKind::VerifyDone { ok: true }]);
    let of_all = world.decisions_for(Command::Review { panes: Vec::new() });
    assert_eq!(of_all, [judged(Verdict::NotRespawned), judged(Verdict::Ok), DecisionKind::VerifyDone { ok: false }]);
}

#[test]
fn panes_that_went_down_within_a_shutdowns_length_are_of_one_outage() {
    for (before_the_end, is_same_outage) in [(100_000, true), (130_000, false)] {
        let mut world = crashed_claude();
        world.wait(before_the_end).opens_pane("b").loses_power();
        assert_eq!(world.view("a").fell_in_latest_outage, is_same_outage);
    }
}

#[test]
fn a_line_in_a_blank_restore_is_no_work_until_it_has_a_turn() {
    let mut world = crashed_claude();
    world.relaunches_claude().claims("a", "T", Activity::Idle).wait(3000).types("a", "never logged");
    world.crashes("a");
    assert_eq!(world.session_to_resume().as_deref(), Some("S"));
}

#[test]
fn a_doubt_about_another_session_is_not_inherited() {
    let mut world = crashed_claude();
    world.relaunches_claude().claims("a", "T", Activity::Idle).wait(3000);
    world.loses_log("T").wait(1000);
    world.crashes("a").restores("a");
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn a_prompt_in_the_wrong_session_makes_that_the_one_to_restore_even_if_no_log_shows_it() {
    let resumes_after = |work: Steps| {
        let mut world = claude_with_one_turn();
        world.crashes("a").begins_restore("a").opens_pane("a").launches("a", AgentKind::Claude, Launch::Resume("S"));
        world.wait(10).claims("a", "T", Activity::Idle).wait(100);
        work(&mut world).wait(60_000).crashes("a").view("a").resumes
    };
    assert_eq!(resumes_after(|world| world), Some("S".into()));
    assert_eq!(resumes_after(|world| world.types("a", "two")), Some("T".into()));
}

#[test]
fn a_request_for_another_session_in_a_failed_return_is_a_doubt_at_the_next_restore() {
    for (act, outcome) in
        [((|world| world) as Steps, "OK"), (|world| world.switches("a", Switch::ToEarlier), "MayHaveLeft")]
    {
        let mut world = World::new();
        world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh).has_open("a", &["S"]).asks("one");
        world.crashes("a").begins_restore("a").opens_pane("a").launches("a", AgentKind::Codex, Launch::Resume("S"));
        act(world.wait(100)).crashes("a").restores("a");
        assert_eq!(world.verdict_or_doubt(), outcome);
    }
}
