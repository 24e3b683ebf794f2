//! Proof of a history by its content, and when the driver is asked to copy a session.

use paneward_engine::verify::Verdict;
use paneward_engine::{Activity, AgentKind, CopyRequest, Fact, Input, Report, Request};

use crate::world::{DONE, Launch, Steps, World, amplifier_with_one_turn, claude_with_one_turn, prompt, proven_claude};

impl World {
    fn records_of_log(&mut self) -> &mut Vec<Fact> {
        self.disk.get_mut(&"S".into()).unwrap().log.as_mut().unwrap()
    }

    fn last_copy_request(&self) -> &CopyRequest {
        let mut copies = self.requests.iter().filter_map(|request| match request {
            Request::Copy(copy) => Some(&**copy),
            _ => None,
        });
        copies.next_back().expect("a copy was asked for")
    }

    /// For each copy that was asked for since the last call: whether it is urgent, and whether it is to be repeated.
    fn take_copy_requests(&mut self) -> Vec<(bool, bool)> {
        let requests = self.requests.drain(..).filter_map(|request| match request {
            Request::Copy(copy) => Some((copy.is_urgent, copy.is_at_work)),
            _ => None,
        });
        requests.collect()
    }
}

#[test]
fn as_many_other_messages_are_a_loss() {
    for (first_prompt, verdict) in [("one", Verdict::Ok), ("other", Verdict::HistoryLost)] {
        let mut world = proven_claude();
        world.crashes("a");
        *world.records_of_log().iter_mut().find(|fact| **fact == prompt("one")).unwrap() = prompt(first_prompt);
        assert_eq!(world.restores("a").verdict("a"), verdict);
    }
}

#[test]
fn a_deletion_on_record_proves_nothing_by_itself_and_mends_no_loss() {
    for (is_loss_counted, verdict) in [(false, Verdict::Unproven), (true, Verdict::HistoryLost)] {
        let mut world = proven_claude();
        *world.records_of_log().iter_mut().find(|fact| **fact == prompt("one")).unwrap() = prompt("other");
        if is_loss_counted {
            world.recounts();
        }
        world.revisions = 2;
        assert_eq!(world.asks("three").wait(3000).verdict("a"), verdict);
        world.crashes("a");
        assert_eq!(world.restores("a").verdict("a"), Verdict::Unproven);
    }
}

#[test]
fn a_tail_that_a_power_cut_took_is_proven_once_it_is_put_back() {
    for (is_put_back, verdict) in [(true, Verdict::Ok), (false, Verdict::HistoryLost)] {
        let mut world = proven_claude();
        let whole = world.records_of_log().clone();
        world.kill_daemon().cuts("S", 2).loses_power().wait(10_000);
        if is_put_back {
            *world.records_of_log() = whole;
        }
        assert_eq!(world.restores("a").verdict("a"), verdict);
    }
}

#[test]
fn a_tail_that_was_put_back_proves_nothing_of_a_prompt_that_no_log_showed() {
    let mut world = proven_claude();
    let whole = world.records_of_log().clone();
    world.types("a", "three").kill_daemon().cuts("S", 2).loses_power().wait(10_000);
    *world.records_of_log() = whole;
    assert_eq!(world.restores("a").verdict("a"), Verdict::Unproven);
}

#[test]
fn messages_that_are_put_back_while_the_pane_is_down_are_expected_once() {
    let mut world = proven_claude();
    let mut whole = world.records_of_log().clone();
    world.cuts("S", 2).wait(5000).asks("three").wait(3000).crashes("a");
    whole.extend_from_slice(&world.records_of_log()[2..]);
    *world.records_of_log() = whole;
    assert_ne!(world.recounts().restores("a").verdict("a"), Verdict::HistoryLost);
}

#[test]
fn a_running_turn_is_copied_repeatedly_and_its_end_at_once_without_waiting_for_a_count() {
    let mut world = amplifier_with_one_turn();
    world.ignores_counts = true;
    world.wait(3000).take_copy_requests();
    world.types("a", "two").logs("S", &[prompt("two")]).wait(10);
    assert_eq!(world.take_copy_requests().last(), Some(&(false, true)));
    world.logs("S", &[DONE]).wait(10);
    assert_eq!(world.take_copy_requests().last(), Some(&(true, false)));
    assert_eq!(world.wait(60_000).take_copy_requests(), [], "an idle pane asks for nothing");
}

#[test]
fn a_store_is_polled_from_the_enter_on() {
    let mut world = amplifier_with_one_turn();
    world.wait(3000).take_copy_requests();
    assert_eq!(world.types("a", "two").wait(10).take_copy_requests(), [(false, true)]);
}

#[test]
fn a_new_daemon_is_asked_for_the_copy_again() {
    let mut world = proven_claude();
    world.kill_daemon().take_copy_requests();
    assert_eq!(world.start_daemon().take_copy_requests().first(), Some(&(true, false)));
}

#[test]
fn a_log_that_cannot_be_followed_is_copied_repeatedly() {
    let mut world = proven_claude();
    world.take_copy_requests();
    assert_eq!(world.loses_log("S").wait(10).take_copy_requests().last(), Some(&(false, true)));
}

#[test]
fn a_store_is_polled_while_anything_shows_that_a_turn_may_be_running() {
    let cases: [(Steps, bool); 5] = [
        (|world| world, false),
        (|world| world.logs("S", &[prompt("two")]), true),
        (|world| world.claims("a", "S", Activity::Working), true),
        (|world| world.types("a", "two").logs("S", &[prompt("two")]).loses_log("S").wait(5000), true),
        (|world| world.types("a", "two").logs("S", &[prompt("two")]).crashes("a"), false),
    ];
    for (index, (steps, is_polled)) in cases.into_iter().enumerate() {
        let mut world = amplifier_with_one_turn();
        assert_eq!(steps(&mut world).wait(10).last_copy_request().is_at_work, is_polled, "case {index}");
    }
}

#[test]
fn a_turn_that_was_open_when_the_host_came_back_is_copied_until_the_agent_rests() {
    let mut world = claude_with_one_turn();
    world.types("a", "two").logs("S", &[prompt("two")]).wait(100);
    world.reconnects(AgentKind::Claude, |world| world);
    assert!(world.wait(5000).last_copy_request().is_at_work);
}

#[test]
fn after_damage_to_the_journal_a_prompt_that_steered_a_turn_may_still_start_one() {
    let is_polled = |is_damaged: bool, has_steered: bool| {
        let mut world = amplifier_with_one_turn();
        world.types("a", "two").logs("S", &[prompt("two")]);
        if has_steered {
            world.types("a", "three");
        }
        if is_damaged {
            world.feed(Input::RecordsDamaged);
        }
        world.logs("S", &[DONE]).wait(10).last_copy_request().is_at_work
    };
    assert!(is_polled(true, true));
    assert!(!is_polled(true, false));
    assert!(!is_polled(false, true));
}

#[test]
fn without_keys_a_store_is_polled_for_as_long_as_output_may_go_unreported() {
    let mut world = World::new();
    world.adopts_pane("a").launches("a", AgentKind::Claude, Launch::Fresh).claims("a", "S", Activity::Idle);
    assert_eq!(world.turn("S", "one").report("a", Report::Output).last_copy_request().poll_for, 5000);
    assert_eq!(claude_with_one_turn().last_copy_request().poll_for, 0);
}

#[test]
fn the_copier_is_told_what_a_restored_session_has_lost() {
    let lost_length = |while_down: Steps| {
        let mut world = proven_claude();
        while_down(world.crashes("a")).restores("a");
        world.last_copy_request().lost_proof.as_ref().map(|proof| proof.length)
    };
    assert_eq!(lost_length(|world| world.cuts("S", 2)), Some(4));
    assert_eq!(lost_length(|world| world), None);
}
