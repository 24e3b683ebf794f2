//! Turns that were written while the daemon was dead, stopped or frozen, and were gone again before it read them.

use paneward_engine::{Activity, AgentKind, Millis, REMEMBERED_FOR, Report};

use crate::world::{HEADER, Launch, Steps, World, adopted_with_one_turn, claude_with_one_turn};

const DEPARTED: Report = Report::Departed { has_pane: false };

fn blank_claude_in_tmux() -> World {
    let mut world = World::new();
    world.adopts_pane("a").launches("a", AgentKind::Claude, Launch::Fresh).claims("a", "S", Activity::Idle).wait(9000);
    world
}

/// Codex has named `S`, and has yet to write it.
fn blank_codex_in_tmux() -> World {
    let mut world = World::new();
    world.adopts_pane("a").launches("a", AgentKind::Codex, Launch::Fresh).shows(Activity::Idle);
    world.has_open("a", &["S"]).wait(3000);
    world
}

#[test]
fn a_turn_that_was_cut_unread_stays_a_doubt_whatever_follows() {
    let returns: [Steps; 2] = [World::start_daemon, World::continue_daemon];
    for daemon_returns in returns {
        for (kept, outcome) in [(4, "OK"), (2, "Rewritten")] {
            let mut world = claude_with_one_turn();
            world.kill_daemon().wait(100).asks("two").cuts("S", kept);
            daemon_returns(&mut world).wait(3000).asks("three");
            assert_eq!(world.loses_power().restores("a").verdict_or_doubt(), outcome);
        }
    }
}

#[test]
fn a_prompt_from_a_short_outage_is_still_missed_after_a_second_one() {
    let mut world = claude_with_one_turn();
    world.kill_daemon().wait(100).types("a", "two").wait(100).start_daemon();
    world.kill_daemon().wait(100).start_daemon().loses_holders();
    assert_eq!(world.restores("a").verdict_or_doubt(), "Rewritten");
}

#[test]
fn an_agent_that_is_still_at_work_on_a_late_prompt_may_yet_log_it() {
    let mut world = claude_with_one_turn();
    world.kill_daemon().wait(100).types("a", "two").wait(3000).lag = 50;
    world.start_daemon().claims("a", "S", Activity::Working).wait(5000).turn("S", "two").claims(
        "a",
        "S",
        Activity::Idle,
    );
    assert_eq!(world.wait(3000).verdict_or_doubt(), "OK");
}

#[test]
fn in_tmux_work_that_was_shown_in_an_outage_must_have_a_turn() {
    let mut world = blank_codex_in_tmux();
    world.kill_daemon().wait(100).shows(Activity::Working).shows(Activity::Finished).wait(5000);
    world.shows(Activity::Working).wait(3000).start_daemon().turn("S", "two").shows(Activity::Finished);
    assert_eq!(world.wait(3000).verdict_or_doubt(), "Rewritten");
}

#[test]
fn in_tmux_a_log_that_was_written_in_an_outage_and_is_no_longer_may_have_been_cut() {
    let verdict = |in_outage: Steps| {
        let mut world = adopted_with_one_turn(AgentKind::Claude);
        in_outage(world.stop_daemon().wait(1000)).wait(1000).start_daemon().wait(3000).verdict_or_doubt()
    };
    assert_eq!(verdict(|world| world.report("a", Report::Output).turn("S", "two").cuts("S", 2)), "Rewritten");
    assert_eq!(verdict(|world| world.report("a", Report::Output).turn("S", "two")), "OK");
    assert_eq!(verdict(|world| world.report("a", Report::Output)), "OK");
    assert_eq!(verdict(|world| world.cuts("S", 2)), "OK");
}

#[test]
fn output_after_a_clean_stop_is_a_sign_of_use_unless_a_shutdown_follows() {
    let verdict = |after_output: Steps| {
        let mut world = blank_claude_in_tmux();
        after_output(world.stop_daemon().wait(1000).report("a", Report::Output).wait(1000));
        world.wait(60_000).start_daemon().loses_holders().restores("a").verdict_or_doubt()
    };
    assert_eq!(verdict(|world| world.report("a", DEPARTED)), "OK");
    assert_eq!(verdict(|world| world), "MayHaveLeft");
    assert_eq!(verdict(|world| world.wait(REMEMBERED_FOR).report("a", DEPARTED)), "MayHaveLeft");
    let second_stop: Steps = |world| world.start_daemon().wait(9000).stop_daemon().wait(1000).report("a", DEPARTED);
    assert_eq!(verdict(second_stop), "MayHaveLeft");
}

#[test]
fn an_agent_in_tmux_that_is_used_long_after_a_clean_stop_may_have_switched() {
    let verdict = |pause: Millis| {
        let mut world = adopted_with_one_turn(AgentKind::Claude);
        world.stop_daemon().wait(5000).report("a", Report::Unwatched).wait(pause - 5000).report("a", Report::Output);
        world.wait(60_000).start_daemon().loses_holders().restores("a").verdict_or_doubt()
    };
    assert_eq!(verdict(REMEMBERED_FOR - 1), "OK");
    assert_eq!(verdict(REMEMBERED_FOR), "MayHaveLeft");
}

#[test]
fn a_frozen_daemon_is_no_shutdown_although_the_one_before_it_stopped_cleanly() {
    let mut world = blank_claude_in_tmux();
    world.stop_daemon().wait(1000).start_daemon().wait(9000).kill_daemon().wait(5000).report("a", Report::Unwatched);
    assert_eq!(world.continue_daemon().verdict_or_doubt(), "MayHaveLeft");
}

#[test]
fn a_log_that_was_born_of_finished_work_and_has_no_header_was_emptied() {
    for (records, is_untouched) in [(&[][..], false), (&[HEADER][..], true)] {
        let mut world = World::new();
        world.adopts_pane("a").launches("a", AgentKind::Codex, Launch::Fresh).shows(Activity::Idle).wait(3000);
        world.loses_notifications = true;
        world.shows(Activity::Working).logs("S", records).wait(100).shows(Activity::Finished).has_open("a", &["S"]);
        assert_eq!(world.wait(100).view("a").untouched, is_untouched);
    }
}

#[test]
fn a_session_that_opencode_names_after_an_outage_must_be_in_its_database() {
    let mut world = World::new();
    world.adopts_pane("a").launches("a", AgentKind::OpenCode, Launch::Fresh).report("a", Report::Ready).wait(9000);
    world.kill_daemon().wait(100).report("a", Report::Output).wait(9000).start_daemon();
    world.claims("a", "S", Activity::Idle).wait(3000).claims("a", "S", Activity::Working).turn("S", "two");
    assert_eq!(world.claims("a", "S", Activity::Idle).wait(3000).verdict_or_doubt(), "Rewritten");
}
