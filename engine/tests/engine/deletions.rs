//! Messages that leave a session on record, by a rewind or a deletion, beside those that are merely gone.

use paneward_engine::{Activity, AgentKind, Doubt, Input, Messages, Proof, ProofCheck, Secret};

use crate::world::{
    DONE, Launch, Steps, World, amplifier_with_one_turn, claude_with_one_turn, loaded, prompt, proven_claude,
};

/// Copilot records that it has deleted turns, and not how many.
fn proven_copilot() -> World {
    let mut world = World::new();
    world.proves = true;
    world.opens_pane("a").launches("a", AgentKind::Copilot, Launch::Fresh).has_open("a", &["S"]);
    world.wait(100).asks("one").asks("two");
    world
}

impl World {
    /// The last of two turns is no longer counted. The log's reader notices nothing.
    fn drops_last_turn(&mut self, deletions_on_record: u64) -> &mut Self {
        self.revisions = deletions_on_record;
        self.counts.insert("S".into(), Some(loaded(2)));
        self.exchanges_first_record("S", prompt("shorter")).recounts()
    }
}

#[test]
fn copilots_record_of_a_rewind_lowers_what_is_expected_and_mends_no_earlier_loss() {
    let mut world = proven_copilot();
    assert_eq!(world.drops_last_turn(1).verdict_or_doubt(), "OK");
    assert_eq!(world.expected_messages(), Some(2));

    let mut world = proven_copilot();
    assert_eq!(world.drops_last_turn(0).verdict_or_doubt(), "HISTORY LOST");
    assert_eq!(world.drops_last_turn(1).verdict_or_doubt(), "HISTORY LOST");
}

#[test]
fn a_record_of_an_earlier_rewind_explains_no_later_loss() {
    let mut world = proven_copilot();
    world.revisions = 1;
    assert_eq!(world.recounts().drops_last_turn(1).verdict_or_doubt(), "HISTORY LOST");
}

#[test]
fn a_log_that_is_replaced_by_one_with_more_of_the_same_messages_set_aside_is_doubted() {
    let verdict = |set_aside: u64, noticed_by: Steps| {
        let mut world = proven_copilot();
        world.counts.insert("S".into(), Some(Messages { loaded: 4 - set_aside, set_aside, hidden: 0 }));
        noticed_by(&mut world).wait(3000).verdict_or_doubt()
    };
    assert_eq!(verdict(2, |world| world.loses_log("S")), "Rewritten");
    assert_eq!(verdict(0, |world| world.loses_log("S")), "OK");
    assert_eq!(verdict(2, World::recounts), "OK");
}

#[test]
fn a_repair_may_set_aside_what_damage_had_hidden() {
    let mut world = proven_copilot();
    world.counts_as(Messages { loaded: 2, set_aside: 0, hidden: 2 });
    world.counts.insert("S".into(), Some(Messages { loaded: 2, set_aside: 2, hidden: 0 }));
    assert_eq!(world.loses_log("S").wait(3000).verdict_or_doubt(), "OK");
}

#[test]
fn a_count_that_has_not_checked_the_expected_proof_counts_as_failed() {
    let mut world = proven_claude();
    let expected = world.judgement("a").before.history.unwrap().proof;
    let other = Proof { digest: Secret::default().digest_text(b"other"), ..expected };
    world.ignores_counts = true;
    world.recounts();
    world.feed(Input::Examined { session: "S".into(), messages: loaded(4), check: Box::new(ProofCheck::of(other)) });
    assert!(world.engine.is_counted());
    assert_eq!(world.verdict_or_doubt(), "Uncounted");
}

#[test]
fn a_loss_is_no_doubt_once_its_messages_are_put_back() {
    let mut world = proven_claude();
    assert_eq!(world.exchanges_first_record("S", prompt("other")).recounts().verdict_or_doubt(), "HISTORY LOST");
    assert_eq!(world.exchanges_first_record("S", prompt("one")).recounts().verdict_or_doubt(), "OK");
}

#[test]
fn messages_that_are_put_back_as_others_are_deleted_on_record_are_a_doubt() {
    let mut world = proven_claude();
    world.exchanges_first_record("S", prompt("other")).recounts().revisions = 1;
    assert_eq!(world.exchanges_first_record("S", prompt("one")).recounts().verdict_or_doubt(), "Rewritten");

    let mut whole = proven_claude();
    whole.revisions = 1;
    assert_eq!(whole.recounts().verdict_or_doubt(), "OK");
}

#[test]
fn a_count_that_failed_gets_one_more_try_as_the_agent_ends() {
    let mut world = claude_with_one_turn();
    world.counts_fail().asks("two").counts.clear();
    assert_eq!(world.crashes("a").engine.snapshot().panes[0].messages, Some(4));
}

#[test]
fn a_session_that_was_counted_well_is_not_counted_again_as_its_agent_ends() {
    let mut world = claude_with_one_turn();
    assert_eq!(world.counts_fail().crashes("a").engine.snapshot().panes[0].messages, Some(2));
}

#[test]
fn a_session_whose_log_is_lost_is_not_blank_if_its_count_has_messages() {
    for (messages, is_untouched) in [(0, true), (2, false)] {
        let mut world = World::new();
        world.starts_claude("a", "S").wait(100).counts.insert("S".into(), Some(loaded(messages)));
        assert_eq!(world.loses_log("S").view("a").untouched, is_untouched);
    }
}

#[test]
fn an_agent_that_saves_its_whole_history_over_a_lost_one_leaves_a_doubt_with_the_loss() {
    let doubt = |after_loss: Steps| {
        let mut world = amplifier_with_one_turn();
        world.proves = true;
        world.recounts().exchanges_first_record("S", prompt("other")).recounts();
        after_loss(&mut world).engine.snapshot().panes[0].unproven.is_some()
    };
    assert!(doubt(|world| world.asks("two")));
    assert!(!doubt(|world| world.types("a", "two").logs("S", &[prompt("two")]).wait(100)));
}

#[test]
fn damage_that_comes_while_a_pane_shares_a_session_is_that_panes_loss_too() {
    let mut world = World::new();
    world.starts_claude("b", "S").types("b", "one").logs("S", &[prompt("one"), DONE]).wait(9000);
    world.starts_claude("a", "T").claims("a", "S", Activity::Idle).wait(3000);
    world.counts_as(Messages { loaded: 1, set_aside: 0, hidden: 1 }).crashes("b");
    assert_eq!(world.verdict_or_doubt(), "HISTORY LOST");
}

#[test]
fn a_log_that_is_lost_before_any_count_has_shown_its_latest_turn_is_doubted() {
    for (messages, outcome) in [(4, "OK"), (2, "Rewritten")] {
        let mut world = amplifier_with_one_turn();
        world.proves = true;
        world.counts_as(loaded(2)).wait(100).counts.insert("S".into(), Some(loaded(messages)));
        assert_eq!(world.asks("two").loses_log("S").wait(3000).verdict_or_doubt(), outcome);
    }
}

#[test]
fn messages_that_damage_hid_before_a_lost_connection_are_still_expected_after_sharing() {
    let mut world = claude_with_one_turn();
    world.counts_as(Messages { loaded: 1, set_aside: 0, hidden: 1 });
    world.reconnects(AgentKind::Claude, |world| world.starts_claude("b", "S"));
    assert_eq!(world.crashes("b").verdict_or_doubt(), "HISTORY LOST");
}

#[test]
fn a_loss_while_the_host_was_away_stays_a_doubt_after_it_is_put_back() {
    let verdict = |while_away: Steps| {
        let mut world = proven_claude();
        world.reconnects(AgentKind::Claude, while_away);
        world.exchanges_first_record("S", prompt("one")).recounts().verdict_or_doubt()
    };
    assert_eq!(verdict(|world| world), "OK");
    assert_eq!(verdict(|world| world.exchanges_first_record("S", prompt("other"))), "Rewritten");
}

#[test]
fn a_turn_whose_counts_all_fail_before_its_agent_ends_has_no_proof() {
    let mut world = proven_claude();
    world.proves = false;
    world.counts_fail().asks("three").crashes("a");
    assert_eq!(world.judgement("a").before.unproven, Some(Doubt::Uncounted));
}

#[test]
fn putting_back_the_expected_messages_does_not_make_up_for_work_on_others() {
    let verdict = |after_exchange: Steps| {
        let mut world = proven_claude();
        let whole = world.disk[&"S".into()].log.clone();
        after_exchange(world.exchanges_first_record("S", prompt("other")).recounts());
        world.counts.insert("S".into(), Some(loaded(6)));
        world.crashes("a").disk.get_mut(&"S".into()).unwrap().log = whole;
        world.recounts().judgement("a").before.unproven
    };
    assert_eq!(verdict(|world| world), None);
    assert_eq!(verdict(|world| world.asks("three")), Some(Doubt::Rewritten));
}

#[test]
fn an_agent_whose_messages_are_exchanged_as_it_starts_may_have_loaded_either() {
    for (before_exchange, outcome) in
        [((|world| world) as Steps, "Rewritten"), (|world| world.shows(Activity::Idle), "OK")]
    {
        let mut world = World::new();
        world.proves = true;
        world.turn("S", "one").turn("S", "two").wait(9000).resumes_amplifier("a", "S").wait(100);
        before_exchange(&mut world).exchanges_first_record("S", prompt("other")).recounts().shows(Activity::Idle);
        assert_eq!(world.exchanges_first_record("S", prompt("one")).recounts().verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_prompt_that_waits_as_its_host_is_lost_may_have_a_turn_that_nobody_counts() {
    for (last_steps, outcome) in [((|world| world) as Steps, "OK"), (|world| world.types("a", "three"), "Rewritten")] {
        let mut world = claude_with_one_turn();
        last_steps(world.types("a", "two").logs("S", &[prompt("two")]).wait(100));
        world.reconnects(AgentKind::Claude, |world| world.logs("S", &[DONE]));
        assert_eq!(world.verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_prompt_on_exchanged_messages_is_a_doubt_although_its_turn_was_never_logged() {
    let doubt = |after_restore: Steps| {
        let mut world = proven_claude();
        world.crashes("a").exchanges_first_record("S", prompt("other")).recounts().counts_fail().restores("a");
        after_restore(world.wait(1000)).crashes("a").counts.clear();
        world.exchanges_first_record("S", prompt("one")).recounts().judgement("a").before.unproven
    };
    assert_eq!(doubt(|world| world), None);
    assert_eq!(doubt(|world| world.types("a", "three")), Some(Doubt::Rewritten));
}
