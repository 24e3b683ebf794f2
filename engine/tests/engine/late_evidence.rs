//! A read or a count that comes late does not prove what the agent wrote.

use paneward_engine::{Activity, AgentKind, Fact, Millis, Report, Switch};

use crate::world::{DONE, HEADER, Launch, Steps, World, amplifier_with_one_turn, claude_with_one_turn, loaded, prompt};

/// A second turn is read at once, and first counted after `delay`.
fn counted_after(delay: Millis, meanwhile: Steps) -> World {
    let mut world = claude_with_one_turn();
    world.counts_fail().types("a", "two").logs("S", &[prompt("two"), DONE]);
    meanwhile(&mut world).wait(delay).counts_as(loaded(4));
    world
}

#[test]
fn a_late_count_does_not_vouch_for_a_log_that_is_then_found_replaced() {
    let verdict = |delay| counted_after(delay, |world| world).loses_log("S").wait(5000).verdict_or_doubt();
    assert_eq!(verdict(250), "OK");
    assert_eq!(verdict(251), "Rewritten");
}

#[test]
fn a_late_count_stands_if_the_log_has_been_read_on_since() {
    let mut world = counted_after(1000, |world| world);
    assert_eq!(world.verdict_or_doubt(), "OK");
    world.counts.clear();
    world.asks("three").loses_log("S").wait(5000);
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn a_count_that_comes_seconds_after_the_agents_end_proves_nothing() {
    let verdict = |delay| {
        let mut world = claude_with_one_turn();
        world.lag = delay;
        world.types("a", "two").logs("S", &[prompt("two"), DONE]).crashes("a").wait(20_000);
        world.lag = 0;
        world.restores("a").verdict_or_doubt()
    };
    assert_eq!(verdict(100), "OK");
    assert_eq!(verdict(2500), "Rewritten");
}

#[test]
fn a_first_turn_that_was_written_in_an_outage_is_doubted_if_its_file_changed_later() {
    let verdict = |last_facts: &[Fact]| {
        let mut world = World::new();
        world.starts_claude("a", "S").wait(3000).kill_daemon();
        world.types("a", "one").logs("S", &[HEADER, prompt("one"), DONE]).wait(100).logs("S", last_facts).wait(1000);
        world.start_daemon().wait(3000).verdict_or_doubt()
    };
    assert_eq!(verdict(&[]), "OK");
    assert_eq!(verdict(&[Fact::ChangedAfterRecords { by: 100 }]), "Rewritten");
}

#[test]
fn a_blank_agent_whose_log_was_begun_as_the_power_failed_is_not_proven_blank() {
    let verdict = |last_moment: Steps| {
        let mut world = World::new();
        world.starts_claude("a", "S").wait(9000).kill_daemon().wait(1);
        last_moment(&mut world).loses_power().restores("a").verdict_or_doubt()
    };
    assert_eq!(verdict(|world| world), "OK");
    assert_eq!(verdict(|world| world.logs("S", &[])), "MayHaveLeft");
    assert_eq!(verdict(|world| world.logs("S", &[HEADER])), "MayHaveLeft");
}

#[test]
fn a_blank_agent_in_tmux_that_drew_while_no_daemon_ran_is_not_proven_blank() {
    let verdict = |in_outage: Steps, afterwards: Steps| {
        let mut world = World::new();
        world.adopts_pane("a").launches("a", AgentKind::Claude, Launch::Fresh).claims("a", "S", Activity::Idle);
        world.wait(9000).kill_daemon().wait(1000);
        in_outage(&mut world).wait(1000).start_daemon().wait(9000);
        afterwards(&mut world).wait(9000).verdict_or_doubt()
    };
    assert_eq!(verdict(|world| world, |world| world.report("a", Report::Output)), "OK");
    assert_eq!(verdict(|world| world.report("a", Report::Output), |world| world), "MayHaveLeft");
    assert_eq!(verdict(|world| world.report("a", Report::Unwatched), |world| world), "MayHaveLeft");
}

#[test]
fn a_blank_agent_whose_holder_saved_its_keys_stays_blank_through_an_outage() {
    let mut world = World::new();
    world.starts_claude("a", "S").wait(9000).kill_daemon().wait(5000).report("a", Report::Unwatched);
    assert_eq!(world.loses_power().restores("a").verdict_or_doubt(), "OK");
}

#[test]
fn a_restore_that_was_unproven_does_not_become_ok_by_a_second_crash() {
    let verdicts = |before_crash: Steps| {
        let mut world = claude_with_one_turn();
        before_crash(&mut world).crashes("a").restores("a").wait(3000);
        let first = world.verdict_or_doubt();
        [first, world.crashes("a").restores("a").wait(3000).verdict_or_doubt()]
    };
    assert_eq!(verdicts(|world| world), ["OK", "OK"]);
    let [first, second] = verdicts(|world| world.switches("a", Switch::ToEarlier));
    assert_eq!(first, "MayHaveLeft");
    assert_ne!(second, "OK");
}

#[test]
fn an_agent_in_tmux_that_was_at_work_when_first_seen_is_not_blank() {
    let resumes = |activity| {
        let mut world = World::new();
        world.adopts_pane("a").launches("a", AgentKind::Claude, Launch::Fresh).claims("a", "S", activity).wait(9000);
        world.report("a", Report::Departed { has_pane: false }).wait(10).loses_power();
        world.engine.views().iter().any(|view| view.resumes.is_some())
    };
    assert!(resumes(Activity::Working));
    assert!(!resumes(Activity::Idle));
}

/// Amplifier, whose history is not in its log, has a second turn that is first counted after `delay`.
fn amplifier_counted_after(delay: Millis) -> World {
    let mut world = amplifier_with_one_turn();
    world.counts_fail().types("a", "two").logs("S", &[prompt("two"), DONE]).wait(delay).counts_as(loaded(4));
    world
}

#[test]
fn a_late_count_does_not_vouch_for_a_history_whose_log_is_then_lost() {
    let verdict = |delay| amplifier_counted_after(delay).loses_log("S").wait(5000).verdict_or_doubt();
    assert_eq!(verdict(100), "OK");
    assert_eq!(verdict(1000), "Rewritten");
}

#[test]
fn after_a_late_count_a_restored_log_must_have_the_last_turn_even_if_it_is_not_the_history() {
    let verdict = |delay, kept| {
        amplifier_counted_after(delay).crashes("a").cuts("S", kept).wait(60_000).restores("a").verdict_or_doubt()
    };
    assert_eq!(verdict(100, 2), "OK");
    assert_eq!(verdict(1000, 4), "OK");
    assert_eq!(verdict(1000, 2), "Rewritten");
}
