//! What may have happened while paneward could not see keeps a pane from being `OK`, and nothing else does.

use paneward_engine::{Activity, AgentKind, Fact, Input, Outcome, Report, Switch};

use crate::world::{
    DONE, HEADER, Launch, Steps, World, adopted_with_one_turn, amplifier_with_one_turn, claude_with_one_turn, loaded,
    prompt,
};

const CONNECTION_LOST: Report = Report::Exited { exit: None, key_age: None, hung_up: true };

impl World {
    fn starts_codex(&mut self) -> &mut Self {
        self.opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh).shows(Activity::Idle).wait(100)
    }
}

#[test]
fn a_log_that_changed_after_its_agent_outlived_its_watcher_may_have_been_cut() {
    let verdict = |unobserved: Steps| {
        let mut world = adopted_with_one_turn(AgentKind::Claude);
        world.logs("S", &[prompt("two")]).loses_holders().wait(9000);
        unobserved(&mut world).wait(9000);
        world.restores("a").verdict_or_doubt()
    };
    assert_eq!(verdict(|world| world.logs("S", &[DONE]).cuts("S", 3)), "Rewritten");
    assert_eq!(verdict(|world| world.logs("S", &[DONE])), "Rewritten");
    assert_eq!(verdict(|world| world), "OK");
}

#[test]
fn a_log_that_lost_its_first_prompt_while_its_host_was_away_shows_a_cut() {
    let mut world = World::new();
    world.starts_claude("a", "S").types("a", "one").logs("S", &[HEADER, prompt("one")]).wait(3000);
    world.reconnects(AgentKind::Claude, |world| world.cuts("S", 1).logs("S", &[Fact::Progress, DONE]));
    assert_eq!(world.verdict_or_doubt(), "Rewritten");
}

#[test]
fn a_prompt_that_is_counted_before_it_is_read_does_not_make_up_for_a_loss() {
    for (before_count, outcome) in [((|world| world) as Steps, "OK"), (|world| world.types("a", "two"), "Rewritten")] {
        let mut world = claude_with_one_turn();
        before_count(world.counts_as(loaded(1))).counts_as(loaded(2));
        assert_eq!(world.verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_history_that_is_empty_after_a_completed_turn_is_unproven_until_it_is_saved() {
    let mut world = World::new();
    world.counts.insert("S".into(), Some(loaded(0)));
    world.starts_amplifier("a").wait(100).asks("one");
    assert_eq!(world.verdict_or_doubt(), "Uncounted");
    assert_eq!(world.counts_as(loaded(2)).verdict_or_doubt(), "OK");
}

#[test]
fn a_late_first_count_of_a_session_that_the_agent_may_have_left_proves_nothing() {
    let verdict = |before: Steps, messages: u64| {
        let mut world = World::new();
        before(&mut world).starts_codex().types("a", "one");
        world.logs("S", &[prompt("one"), Fact::End(Outcome::Failed)]).wait(3000);
        world.switches("a", Switch::ToEmpty).wait(3000).counts_as(loaded(messages)).verdict_or_doubt()
    };
    assert_eq!(verdict(World::counts_fail, 0), "Rewritten");
    assert_eq!(verdict(World::counts_fail, 1), "Rewritten");
    assert_eq!(verdict(|world| world.counts_as(loaded(1)), 1), "OK");
}

#[test]
fn a_loss_is_remembered_while_a_reconnected_agent_shares_its_session() {
    let mut world = claude_with_one_turn();
    world.asks("two").cuts("S", 2).wait(1000);
    world.reconnects(AgentKind::Claude, |world| world.starts_claude("b", "S"));
    assert_eq!(world.crashes("b").verdict_or_doubt(), "HISTORY LOST");
}

#[test]
fn a_first_turn_that_was_read_late_and_finished_without_an_end_record_stays_a_doubt() {
    let mut world = World::new();
    world.starts_codex().has_open("a", &["S"]).kill_daemon().types("a", "one").shows(Activity::Working);
    world.logs("S", &[HEADER, prompt("one")]).shows(Activity::Finished).wait(5000).start_daemon().wait(5000);
    assert_eq!(world.shows(Activity::Working).asks("two").verdict_or_doubt(), "Rewritten");
}

#[test]
fn a_first_turn_that_is_read_late_must_have_the_first_prompt() {
    for (logged, outcome) in [("one", "OK"), ("two", "Rewritten")] {
        let mut world = World::new();
        world.starts_claude("a", "S").wait(100).loses_notifications = true;
        world.types("a", "one").types("a", "two").claims("a", "S", Activity::Working);
        world.logs("S", &[prompt(logged)]).wait(3000);
        assert_eq!(world.verdict_or_doubt(), outcome);
    }
}

#[test]
fn an_agent_without_keys_whose_log_cannot_be_read_is_not_untouched() {
    let mut world = World::new();
    world.adopts_pane("a").launches("a", AgentKind::Claude, Launch::Fresh).claims("a", "S", Activity::Idle);
    assert!(world.view("a").untouched);
    assert!(!world.loses_log("S").view("a").untouched);
}

#[test]
fn two_switches_in_a_long_outage_leave_it_open_which_session_is_on_screen() {
    let mut world = World::new();
    world.starts_codex().has_open("a", &["S"]).asks("one").kill_daemon();
    world.switches("a", Switch::ToEmpty).switches("a", Switch::ToEarlier).wait(60_000).lag = 100;
    world.start_daemon().has_open("a", &["T", "S"]).wait(5000).lag = 0;
    assert_ne!(world.loses_power().restores("a").verdict_or_doubt(), "OK");
}

#[test]
fn a_prompt_after_a_switch_is_a_doubt_although_the_log_seems_to_be_written_later() {
    let mut world = World::new();
    world.starts_codex().has_open("a", &["S"]).types("a", "one").logs("S", &[prompt("one")]).wait(3000);
    world.kill_daemon().switches("a", Switch::ToEmpty).types("a", "two").wait(5000).logs("S", &[DONE]);
    world.crashes("a").start_daemon();
    assert_eq!(world.restores("a").verdict_or_doubt(), "MayHaveLeft");
}

#[test]
fn a_prompt_that_a_misdated_log_seems_to_answer_has_rivals_if_only_a_command_line_names_the_session() {
    for (written, outcome) in [("S", "OK"), ("T", "Rival")] {
        let mut world = World::new();
        world.logs("S", &[prompt("old")]).wait(5000).opens_pane("a").launches(
            "a",
            AgentKind::Codex,
            Launch::Resume("S"),
        );
        world.wait(100).types("a", "one").logs("S", &[prompt("a stranger's")]).logs(written, &[Fact::Progress]);
        assert_eq!(world.wait(100).crashes("a").restores("a").verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_slow_birth_with_the_same_text_is_a_guess_if_the_pane_may_have_a_session_of_its_own() {
    let cases: [(Steps, &str); 3] = [
        (|world| world.types("a", "one"), "OK"),
        (|world| world.types("a", "earlier").types("a", "one"), "Guessed"),
        (|world| world.types("a", "one").logs("T", &[HEADER]).loses_log("T"), "Guessed"),
    ];
    for (before_birth, outcome) in cases {
        let mut world = World::new();
        before_birth(world.starts_amplifier("a")).wait(5000).turn("S", "one").wait(5000);
        assert_eq!(world.verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_binding_by_prompt_is_a_guess_if_the_agent_dies_at_work_after_that_turn_has_ended() {
    for (activity, outcome) in [(Activity::Finished, "OK"), (Activity::Working, "Guessed")] {
        let mut world = World::new();
        world.starts_codex().types("a", "one").shows(Activity::Working).turn("S", "one").shows(activity);
        assert_eq!(world.wait(3000).crashes("a").restores("a").verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_birth_is_a_guess_while_another_pane_has_only_guessed_its_own_session() {
    let verdict = |in_other_pane: Steps| {
        let mut world = World::new();
        world.outsiders = Some(0);
        in_other_pane(world.starts_amplifier("b")).turn("T", "other").wait(40_000);
        world.adopts_pane("a").launches("a", AgentKind::Amplifier, Launch::Fresh).wait(100);
        world.turn("S", "one").wait(3000).verdict_or_doubt()
    };
    assert_eq!(verdict(|world| world.types("b", "other")), "OK");
    assert_eq!(verdict(|world| world.types_garbled("b")), "Guessed");
}

#[test]
fn a_birth_that_was_ambiguous_is_a_guess_once_the_other_pane_has_a_new_agent() {
    let mut world = World::new();
    world.outsiders = Some(0);
    for pane in ["a", "b"] {
        world.adopts_pane(pane).launches(pane, AgentKind::Amplifier, Launch::Fresh);
    }
    world.wait(100).turn("S", "one").wait(5000).crashes("b");
    world.adopts_pane("b").launches("b", AgentKind::Amplifier, Launch::ResumeUnnamed).recounts().wait(5000);
    assert_eq!(world.verdict_or_doubt(), "Guessed");
}

#[test]
fn another_panes_inferred_binding_rules_no_rival_out_once_its_log_lacks_a_prompt() {
    for (in_other_pane, outcome) in [((|world| world) as Steps, "OK"), (|world| world.types("b", "lost"), "Rival")] {
        let mut world = amplifier_with_one_turn();
        world.starts_amplifier("b").types("b", "two").turn("T", "two").wait(3000);
        assert_eq!(in_other_pane(&mut world).wait(40_000).recounts().verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_blank_session_that_is_written_after_its_host_was_lost_is_a_rival_although_another_pane_has_left_it() {
    let mut world = World::new();
    world.starts_claude("a", "S").wait(100).report("a", CONNECTION_LOST).wait(5000).turn("S", "one");
    world.starts_claude("b", "S").wait(100).crashes("b");
    assert_eq!(world.restores("a").verdict_or_doubt(), "Rival");
}

#[test]
fn the_key_that_started_an_agent_in_a_shell_did_not_quit_it() {
    for (key_age, resumes) in [(1010, Some("S".into())), (100, None)] {
        let mut world = World::new();
        world.turn("S", "old").wait(5000).resumes_amplifier("a", "S").wait(1000);
        world.report("a", Report::LastKey { age: key_age }).report("a", Report::Vacated).wait(5000);
        assert_eq!(world.loses_holders().view("a").resumes, resumes);
    }
}

#[test]
fn an_adopted_agent_that_ends_as_the_journal_is_found_damaged_may_have_been_in_mid_turn() {
    for (pause, panes_left) in [(0, 1), (5000, 0)] {
        let mut world = adopted_with_one_turn(AgentKind::Claude);
        world.kill_daemon().start_daemon().feed(Input::RecordsDamaged);
        world.wait(pause).report("a", Report::Departed { has_pane: true }).wait(10).report("a", Report::WentOn);
        assert_eq!(world.report("a", Report::Left { outlived_by: 10 }).engine.views().len(), panes_left);
    }
}

#[test]
fn a_prompt_that_was_typed_without_a_daemon_and_left_no_turn_may_have_been_lost() {
    let verdict = |unobserved: Steps| {
        let mut world = claude_with_one_turn();
        unobserved(world.wait(3000).kill_daemon().wait(3000)).wait(3000).crashes("a").wait(3000).start_daemon();
        world.wait(3000).restores("a").verdict_or_doubt()
    };
    assert_eq!(verdict(|world| world.types("a", "two")), "Rewritten");
    assert_eq!(verdict(|world| world.asks("two")), "OK");
    assert_eq!(verdict(|world| world), "OK");
}

#[test]
fn a_prompt_that_was_worked_on_and_never_logged_is_a_doubt_at_once() {
    for (has_worked, outcome) in [(true, "Rewritten"), (false, "OK")] {
        let mut world = claude_with_one_turn();
        world.wait(1000).types("a", "two").wait(100);
        if has_worked {
            world.claims("a", "S", Activity::Working).wait(100).claims("a", "S", Activity::Idle);
        }
        world.wait(1000).crashes("a").restores("a");
        assert_eq!(world.verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_lock_that_is_first_seen_after_an_outage_does_not_outdo_a_later_turn_in_the_bound_session() {
    let mut world = World::new();
    world.starts_codex().has_open("a", &["S"]).asks("one").switches("a", Switch::ToEmpty).kill_daemon().wait(1000);
    world.switches("a", Switch::ToEarlier).wait(1000).asks("two").wait(60_000);
    world.start_daemon().has_open("a", &["T", "S"]).wait(5000);
    assert!(!world.view("a").untouched);
    assert_ne!(world.loses_power().restores("a").verdict_or_doubt(), "OK");
}

#[test]
fn a_lock_that_appears_long_after_an_outage_is_a_switch_although_the_outage_had_a_turn() {
    let mut world = World::new();
    world.starts_codex().has_open("a", &["S"]).kill_daemon().wait(1000).asks("one").wait(30_000);
    world.start_daemon().has_open("a", &["S"]).wait(40_000);
    world.has_open("a", &["T", "S"]).wait(5000);
    assert_eq!(world.view("a").session, Some("T".into()));
}

#[test]
fn an_answer_without_its_prompt_is_a_doubt_if_the_agent_ran_before_its_host_saw_it() {
    let verdict = |facts: &[Fact]| {
        let mut world = World::new();
        world.logs("S", facts).wait(30_000);
        world.opens_pane("a").launches("a", AgentKind::Claude, Launch::Fresh).report("a", Report::KeysMissed);
        world.claims("a", "S", Activity::Idle).wait(5000).verdict_or_doubt()
    };
    assert_eq!(verdict(&[HEADER, prompt("one"), Fact::Progress, DONE]), "OK");
    assert_eq!(verdict(&[HEADER, Fact::Progress, DONE]), "Rewritten");
}
