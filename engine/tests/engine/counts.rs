//! How many messages a pane's session must have, and when a count cannot show that it has them.

use paneward_engine::verify::Gap;
use paneward_engine::{Activity, AgentKind, Fact, Input, Messages, Outcome, Prompt, Report, Request, Switch};

use crate::world::{
    DONE, HEADER, Launch, Steps, World, adopted_with_one_turn, amplifier_with_one_turn, claude_with_one_turn, loaded,
    prompt,
};

impl World {
    /// For each request for a count so far, whether it was for a fresh one.
    fn count_requests(&self) -> Vec<bool> {
        let mut requests = Vec::new();
        for request in &self.requests {
            if let Request::Count { afresh, .. } = request {
                requests.push(*afresh);
            }
        }
        requests
    }

    /// The answer to a count arrives, whether or not one was asked for.
    fn answers_count(&mut self, session: &str, messages: u64) -> &mut Self {
        self.feed(Input::Counted { session: session.into(), messages: Some(loaded(messages)) });
        self.wait(0)
    }

    fn counts_work_again(&mut self) -> &mut Self {
        self.counts.clear();
        self.ignores_counts = false;
        self.recounts()
    }
}

#[test]
fn a_transcript_that_is_cut_under_its_agent_is_lost_however_much_follows() {
    let mut world = claude_with_one_turn();
    world.asks("two");
    assert_eq!(world.expected_messages(), Some(4));
    assert_eq!(world.view("a").gap, None);
    world.cuts("S", 2).wait(1000);
    assert_eq!(world.verdict_or_doubt(), "HISTORY LOST");
    assert_eq!(world.expected_messages(), Some(4));
    assert_eq!(world.view("a").gap, Some(Gap::HistoryLost));
    world.asks("three").asks("four");
    assert_eq!(world.expected_messages(), Some(8));
    assert_eq!(world.verdict_or_doubt(), "HISTORY LOST");
    world.crashes("a").restores("a");
    assert_eq!(world.verdict_or_doubt(), "HISTORY LOST");
}

#[test]
fn a_transcript_that_is_put_back_before_the_next_turn_is_whole() {
    let mut world = claude_with_one_turn();
    world.asks("two").cuts("S", 2).wait(1000);
    world.recounts().loses_log("S").logs("S", &[prompt("two"), DONE]).wait(1000);
    assert_eq!(world.verdict_or_doubt(), "OK");
    assert_eq!(world.expected_messages(), Some(4));
}

#[test]
fn an_agent_that_saves_from_memory_puts_back_what_was_cut() {
    let mut world = amplifier_with_one_turn();
    world.counts_as(loaded(0));
    assert_eq!(world.verdict_or_doubt(), "HISTORY LOST");
    world.asks("two").counts_work_again();
    assert_eq!(world.verdict_or_doubt(), "OK");
    assert_eq!(world.expected_messages(), Some(4));
}

#[test]
fn messages_that_are_set_aside_on_record_are_no_loss() {
    assert_eq!(
        claude_with_one_turn().counts_as(Messages { loaded: 1, set_aside: 1, hidden: 0 }).verdict_or_doubt(),
        "OK"
    );
    assert_eq!(claude_with_one_turn().counts_as(loaded(1)).verdict_or_doubt(), "HISTORY LOST");
}

#[test]
fn hidden_messages_stay_expected_until_they_are_repaired() {
    let mut world = claude_with_one_turn();
    world.counts_as(Messages { loaded: 0, set_aside: 0, hidden: 2 });
    assert_eq!(world.verdict_or_doubt(), "HISTORY LOST");
    assert_eq!(world.view("a").gap, None);
    world.counts_as(Messages { loaded: 3, set_aside: 0, hidden: 2 });
    assert_eq!(world.verdict_or_doubt(), "HISTORY LOST");
    assert_eq!(world.expected_messages(), Some(5));
    world.counts_as(loaded(5));
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn messages_that_were_hidden_before_the_agent_started_are_not_expected() {
    let resumed = |before_first_read: Steps| {
        let mut world = World::new();
        world.turn("S", "old").wait(5000);
        world.counts.insert("S".into(), Some(Messages { loaded: 2, set_aside: 0, hidden: 3 }));
        world.lag = 5;
        world.resumes_amplifier("a", "S").wait(1);
        before_first_read(&mut world).wait(1000);
        world
    };
    let mut unchanged = resumed(|world| world);
    assert_eq!(unchanged.verdict_or_doubt(), "OK");
    assert_eq!(unchanged.expected_messages(), Some(2));
    unchanged.counts_as(loaded(5)).wait(100);
    assert_eq!(unchanged.expected_messages(), Some(5));

    let changed = resumed(|world| world.saves("S"));
    assert_eq!(changed.verdict_or_doubt(), "HISTORY LOST");
    assert_eq!(changed.expected_messages(), Some(5));
}

#[test]
fn a_store_that_cannot_be_counted_is_unproven_until_it_can() {
    let mut world = claude_with_one_turn();
    world.counts_fail().recounts();
    assert_eq!(world.verdict_or_doubt(), "Uncounted");
    world.counts_work_again();
    assert_eq!(world.verdict_or_doubt(), "OK");

    let mut world = World::new();
    world.counts_fail().starts_claude("a", "S").asks("one").crashes("a");
    world.counts.clear();
    world.restores("a");
    assert_eq!(world.verdict_or_doubt(), "Uncounted");
}

#[test]
fn an_announced_turn_is_expected_although_it_was_never_counted() {
    for mut world in [claude_with_one_turn(), amplifier_with_one_turn()] {
        world.counts_fail().asks("two").asks("three");
        assert_eq!(world.expected_messages(), Some(2), "its agent may yet save it");
        world.crashes("a");
        assert_eq!(world.expected_messages(), Some(6));
        world.counts.clear();
        world.cuts("S", 4).restores("a");
        assert_eq!(world.verdict_or_doubt(), "HISTORY LOST");
    }
}

#[test]
fn an_announced_turn_is_added_to_the_count_from_before_it() {
    let mut world = claude_with_one_turn();
    world.counts_as(loaded(10)).counts_fail().asks("two").crashes("a");
    assert_eq!(world.expected_messages(), Some(12));

    let mut world = adopted_with_one_turn(AgentKind::Claude);
    world.counts_as(loaded(10)).wait(5000);
    world.counts_fail().turn("S", "two").wait(10);
    world.loses_holders();
    assert_eq!(world.expected_messages(), Some(11), "without its Enter, the count may have had its prompt");
}

#[test]
fn a_turn_that_a_count_may_include_is_not_added_to_it() {
    let mut world = claude_with_one_turn();
    world.loses_notifications = true;
    world.types("a", "two").logs("S", &[prompt("two"), DONE]).recounts();
    world.counts_fail().wait(3000);
    world.crashes("a");
    assert_eq!(world.expected_messages(), Some(4));
}

#[test]
fn a_turn_without_a_prompt_or_without_a_reply_adds_nothing_that_is_not_there() {
    let mut world = claude_with_one_turn();
    let automatic = Fact::Start(Prompt { automatic: true, ..Prompt::default() });
    world.counts_fail().logs("S", &[automatic, DONE]).crashes("a");
    assert_eq!(world.expected_messages(), Some(2));

    let mut world = claude_with_one_turn();
    world.counts_as(loaded(2)).asks("refused by a hook").crashes("a");
    assert_eq!(world.expected_messages(), Some(2));
    world.restores("a");
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn the_uncounted_prompt_of_a_failed_turn_is_a_doubt() {
    let failed_turn = [prompt("two"), Fact::End(Outcome::Failed)];

    let mut world = amplifier_with_one_turn();
    world.counts_fail().types("a", "two").logs("S", &failed_turn).wait(3000);
    world.counts_as(loaded(2)).crashes("a");
    assert_eq!(world.expected_messages(), Some(2));
    world.restores("a");
    assert_eq!(world.verdict_or_doubt(), "OK", "Amplifier may not save such a prompt");

    let mut world = claude_with_one_turn();
    world.counts_fail().types("a", "two").logs("S", &failed_turn).wait(3000);
    assert_eq!(world.judgement("a").before.unproven, None, "its agent runs, and it is counted before any verdict");
    world.crashes("a");
    world.counts.clear();
    assert_eq!(world.expected_messages(), Some(2));
    world.restores("a");
    assert_eq!(world.verdict_or_doubt(), "Rewritten");
    world.binds("S");
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn a_lost_log_is_a_doubt_only_if_it_may_have_had_uncounted_work() {
    let after_loss = |before_loss: Steps, messages_found: u64| {
        let mut world = claude_with_one_turn();
        before_loss(&mut world);
        world.counts_fail().loses_log("S").claims("a", "S", Activity::Idle).wait(1000);
        world.counts_as(loaded(messages_found));
        world.verdict_or_doubt()
    };
    assert_eq!(after_loss(|world| world, 2), "OK");
    assert_eq!(after_loss(|world| world.types("a", "/status"), 2), "OK");
    assert_eq!(after_loss(|world| world.types("a", "two"), 2), "Rewritten");
    assert_eq!(after_loss(|world| world.claims("a", "S", Activity::Working), 2), "Rewritten");
    assert_eq!(after_loss(|world| world.logs("S", &[prompt("two")]), 3), "Rewritten");
    assert_eq!(after_loss(|world| world.counts_fail().logs("S", &[Fact::Progress]), 2), "Rewritten");
    assert_eq!(after_loss(|world| world.counts_fail().saves("S"), 2), "OK");

    let mut world = adopted_with_one_turn(AgentKind::Claude);
    world.loses_log("S").wait(1000);
    assert_eq!(world.verdict_or_doubt(), "Rewritten");
}

#[test]
fn work_between_the_loss_of_a_log_and_its_next_count_may_hide_a_cut() {
    let cases: [(&str, Steps); 4] = [
        ("the count has grown", |world| world.counts_as(loaded(3))),
        ("a whole turn", |world| world.asks("two").counts_as(loaded(2))),
        ("a prompt is typed", |world| world.types("a", "two").counts_as(loaded(2))),
        ("the agent is working", |world| world.claims("a", "S", Activity::Working).counts_as(loaded(2))),
    ];
    for (case, after_loss) in cases {
        let mut world = claude_with_one_turn();
        world.counts_fail().loses_log("S").wait(1000);
        after_loss(&mut world);
        assert_eq!(world.verdict_or_doubt(), "Rewritten", "{case}");
    }

    let mut world = claude_with_one_turn();
    world.loses_log("S").wait(1000).asks("two");
    assert_eq!(world.verdict_or_doubt(), "OK");

    let mut world = amplifier_with_one_turn();
    world.counts_fail().loses_log("S").wait(1000).counts_as(loaded(3));
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn a_doubt_ends_when_the_user_accepts_it_or_the_agent_saves_its_whole_history() {
    let in_doubt = |mut world: World| {
        world.asks("two").types("a", "three").loses_log("S").wait(1000);
        assert_eq!(world.verdict_or_doubt(), "Rewritten");
        world
    };
    assert_eq!(in_doubt(claude_with_one_turn()).turn("S", "three").verdict_or_doubt(), "Rewritten");
    assert_eq!(in_doubt(claude_with_one_turn()).binds("S").verdict_or_doubt(), "OK");
    assert_eq!(in_doubt(amplifier_with_one_turn()).turn("S", "three").verdict_or_doubt(), "OK");
    let failed = [prompt("three"), Fact::End(Outcome::Failed)];
    assert_eq!(in_doubt(amplifier_with_one_turn()).logs("S", &failed).verdict_or_doubt(), "Rewritten");
}

#[test]
fn a_cut_that_somebody_has_filled_shows_by_the_last_turn() {
    let refilled = |facts: &[Fact]| {
        let mut world = claude_with_one_turn();
        world.asks("two").crashes("a").cuts("S", 2);
        world.logs("S", facts).wait(1000);
        world
    };
    assert_eq!(refilled(&[prompt("two"), DONE, prompt("more"), DONE]).restores("a").verdict_or_doubt(), "OK");
    assert_eq!(refilled(&[prompt("other"), DONE]).restores("a").verdict_or_doubt(), "Rewritten");
    assert_eq!(refilled(&[prompt("two"), prompt("two"), DONE]).restores("a").verdict_or_doubt(), "Rewritten");

    let mut world = refilled(&[prompt("other"), DONE]);
    world.restores("a").binds("S");
    assert_eq!(world.verdict_or_doubt(), "OK");

    let mut world = refilled(&[prompt("other"), DONE]);
    world.restores("a").asks("three").loses_log("S").wait(500);
    assert_eq!(world.verdict_or_doubt(), "Rewritten");

    let mut rewound = refilled(&[]);
    rewound.counts.insert("S".into(), Some(Messages { loaded: 2, set_aside: 2, hidden: 0 }));
    rewound.restores("a");
    assert_eq!(rewound.verdict_or_doubt(), "OK");
}

#[test]
fn a_log_that_is_first_read_late_must_show_each_prompt_and_each_end() {
    let read_late = |facts: &[Fact]| {
        let mut world = World::new();
        world.starts_claude("a", "S").wait(100);
        world.kill_daemon().types("a", "one").logs("S", facts).wait(5000).start_daemon();
        world
    };
    assert_eq!(read_late(&[HEADER, prompt("one"), DONE]).verdict_or_doubt(), "OK");
    assert_eq!(read_late(&[HEADER]).verdict_or_doubt(), "Rewritten");

    let in_mid_turn = || read_late(&[HEADER, prompt("one")]);
    assert_eq!(in_mid_turn().verdict_or_doubt(), "Rewritten");
    assert_eq!(in_mid_turn().claims("a", "S", Activity::Working).verdict_or_doubt(), "OK");
    assert_eq!(in_mid_turn().logs("S", &[DONE]).verdict_or_doubt(), "OK");
    assert_eq!(in_mid_turn().logs("S", &[Fact::End(Outcome::Interrupted)]).verdict_or_doubt(), "OK");

    let mut world = in_mid_turn();
    world.logs("S", &[Fact::Answered]).wait(5000);
    assert_eq!(world.verdict_or_doubt(), "OK");

    assert_eq!(in_mid_turn().binds("S").verdict_or_doubt(), "OK");

    let mut world = in_mid_turn();
    world.claims("a", "S", Activity::Working).crashes("a").restores("a");
    assert_eq!(world.verdict_or_doubt(), "Rewritten");
}

#[test]
fn a_prompt_that_the_agent_has_worked_on_and_no_log_shows_stays_a_doubt() {
    let mut world = claude_with_one_turn();
    world.types("a", "two").wait(5).claims("a", "S", Activity::Working).claims("a", "S", Activity::Idle);
    world.wait(40_000);
    assert_eq!(world.verdict_or_doubt(), "UnknownFormat");
    world.asks("three");
    assert_eq!(world.verdict_or_doubt(), "Rewritten");

    let mut world = claude_with_one_turn();
    world.types("a", "lost in a dialog").wait(40_000).asks("two");
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn clearing_in_place_lowers_the_count_once() {
    let cleared = || {
        let mut world = amplifier_with_one_turn();
        world.asks("two").switches("a", Switch::ToEmpty).wait(3000);
        world
    };

    let mut world = cleared();
    world.asks("three").counts_as(loaded(2));
    assert_eq!(world.verdict_or_doubt(), "OK");

    let mut world = cleared();
    world.asks("three").counts_as(loaded(2)).crashes("a");
    assert_eq!(world.expected_messages(), Some(2));

    let mut world = cleared();
    world.recounts().counts_as(loaded(2)).counts_as(loaded(1));
    assert_eq!(world.verdict_or_doubt(), "HISTORY LOST");

    assert_eq!(cleared().counts_as(Messages { loaded: 2, set_aside: 0, hidden: 2 }).verdict_or_doubt(), "HISTORY LOST");

    let mut world = cleared();
    world.asks("three").asks("four").counts_as(loaded(2));
    assert_eq!(world.verdict_or_doubt(), "HISTORY LOST");
}

#[test]
fn being_bound_anew_does_not_excuse_a_loss() {
    let mut world = claude_with_one_turn();
    world.asks("two").cuts("S", 2).wait(1000);
    world.claims("a", "T", Activity::Idle).wait(3000);
    world.types("a", "other").turn("T", "other");
    assert_eq!(world.verdict_or_doubt(), "OK");
    world.claims("a", "S", Activity::Idle).wait(3000);
    assert_eq!(world.verdict_or_doubt(), "HISTORY LOST");
    world.logs("S", &[prompt("two"), DONE]).crashes("a");
    assert_eq!(world.expected_messages(), Some(6));

    let mut world = claude_with_one_turn();
    world.types("a", "two").loses_log("S").wait(1000);
    world.turn("S", "two").claims("a", "T", Activity::Idle).wait(3000);
    world.claims("a", "S", Activity::Idle).wait(3000);
    assert_eq!(world.verdict_or_doubt(), "Rewritten");

    let mut world = claude_with_one_turn();
    world.claims("a", "T", Activity::Idle).wait(3000);
    world.cuts("S", 0).wait(3000);
    world.claims("a", "S", Activity::Idle);
    world.wait(3000);
    assert_eq!(world.verdict_or_doubt(), "Uncounted", "the cut may have come after the agent opened it again");
}

#[test]
fn one_count_is_asked_for_at_a_time_and_again_of_a_new_daemon() {
    let mut world = claude_with_one_turn();
    world.ignores_counts = true;
    world.requests.clear();
    assert!(world.engine.is_counted());
    world.asks("two").asks("three");
    assert_eq!(world.count_requests(), [false]);
    assert!(!world.engine.is_counted());
    world.answers_count("T", 9);
    assert_eq!(world.count_requests(), [false]);
    world.answers_count("S", 6);
    assert_eq!(world.count_requests(), [false, false]);
    world.kill_daemon().start_daemon();
    assert_eq!(world.count_requests(), [false, false, false]);
    world.answers_count("S", 6).answers_count("S", 6);
    assert!(world.engine.is_counted());
    world.answers_count("S", 99);
    assert_eq!(world.expected_messages(), Some(6), "nobody asked for that one");
    world.recounts();
    assert_eq!(world.count_requests().last(), Some(&true));
}

#[test]
fn a_count_that_is_answered_after_the_relaunch_still_says_what_is_expected() {
    let mut world = claude_with_one_turn();
    world.ignores_counts = true;
    world.saves("S").crashes("a").begins_restore("a");
    world.opens_pane("a").answers_count("S", 7);
    assert_eq!(world.expected_messages(), Some(7));
}

#[test]
fn a_session_that_is_bound_again_is_counted_again_and_expects_no_turn_twice() {
    let mut world = claude_with_one_turn();
    world.cuts("S", 1).wait(1000).counts_fail().asks("two");
    world.ignores_counts = true;
    world.counts.insert("S".into(), Some(loaded(1)));
    world.saves("S").answers_count("S", 1).saves("S");
    world.claims("a", "T", Activity::Idle).wait(3000);
    world.requests.clear();
    world.lag = 1000;
    world.claims("a", "S", Activity::Idle);
    assert_eq!(world.count_requests().len(), 1);
    world.wait(5000).crashes("a").wait(5000);
    assert_eq!(world.expected_messages(), Some(2));
}

#[test]
fn an_agent_that_turns_out_not_to_have_left_may_still_save_its_turns() {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh).wait(100).asks("one");
    world.counts_fail().asks("two").switches("a", Switch::ToEmpty).wait(3000);
    assert_eq!(world.expected_messages(), Some(4));
    world.asks("three");
    assert_eq!(world.expected_messages(), Some(2));
}

#[test]
fn a_save_does_not_hide_that_the_log_has_grown_since_a_count_was_asked_for() {
    let mut world = claude_with_one_turn();
    world.ignores_counts = true;
    world.saves("S").logs("S", &[Fact::Progress]).saves("S");
    world.answers_count("S", 2).loses_log("S").wait(1000);
    world.answers_count("S", 2);
    assert_eq!(world.verdict_or_doubt(), "Rewritten");
}

#[test]
fn a_count_that_a_dead_daemon_did_not_answer_is_asked_for_again_although_no_log_is_followed() {
    let mut world = claude_with_one_turn();
    world.crashes("a");
    world.ignores_counts = true;
    world.recounts();
    world.requests.clear();
    world.kill_daemon().start_daemon();
    assert_eq!(world.count_requests().len(), 1);
}

#[test]
fn a_loss_stays_the_same_size_when_the_turn_after_it_stores_nothing() {
    let mut world = claude_with_one_turn();
    world.counts_as(loaded(10)).counts_as(loaded(6));
    world.types("a", "two").logs("S", &[prompt("two")]).recounts();
    world.counts_as(loaded(3));
    assert_eq!(world.expected_messages(), Some(10));
}

#[test]
fn a_lost_log_is_a_doubt_after_a_prompt_that_it_never_showed() {
    let mut world = claude_with_one_turn();
    world.types("a", "two").wait(40_000).loses_log("S").wait(1000);
    assert_eq!(world.verdict_or_doubt(), "Rewritten");
}

#[test]
fn only_a_count_of_an_agent_at_rest_shows_that_a_turn_had_no_reply() {
    let mut world = claude_with_one_turn();
    world.counts.insert("S".into(), Some(loaded(2)));
    world.ignores_counts = true;
    world.asks("two").crashes("a").answers_count("S", 2).answers_count("S", 2);
    assert_eq!(world.expected_messages(), Some(4), "its agent had ended");

    let mut world = claude_with_one_turn();
    world.counts_fail().asks("two");
    world.types("a", "three").logs("S", &[prompt("three")]).counts_as(loaded(2));
    world.crashes("a");
    assert_eq!(world.expected_messages(), Some(4), "a turn was open");

    let mut world = claude_with_one_turn();
    world.ignores_counts = true;
    world.asks("two").answers_count("S", 2).crashes("a");
    assert_eq!(world.expected_messages(), Some(4), "that count was outdated");

    let mut world = amplifier_with_one_turn();
    world.counts_as(loaded(2)).asks("two").crashes("a");
    assert_eq!(world.expected_messages(), Some(4), "it saves after its log's end");
}

#[test]
fn a_first_turn_without_its_prompt_shows_a_cut() {
    let Fact::Start(first_prompt) = prompt("one") else { unreachable!("a prompt is a start") };
    let cases = [
        (vec![Fact::Opening, Fact::Unmarked(first_prompt), DONE], "OK"),
        (vec![Fact::Opening, DONE], "Rewritten"),
        (vec![Fact::Progress], "Rewritten"),
        // A turn may be interrupted before its prompt is logged.
        (vec![Fact::Opening, Fact::End(Outcome::Interrupted)], "OK"),
    ];
    for (first_turn, wanted) in cases {
        let log = [&[HEADER], &first_turn[..]].concat();
        // The turn comes with the log's first read, or with a later one.
        for records_at_first_read in [log.len(), 1] {
            let mut world = World::new();
            world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh);
            world.has_open("a", &["S"]).wait(1000);
            world.logs("S", &log[..records_at_first_read]).wait(1000);
            world.logs("S", &log[records_at_first_read..]).wait(1000);
            assert_eq!(world.verdict_or_doubt(), wanted, "{log:?}, {records_at_first_read} at first");
        }
    }
}

#[test]
fn a_log_that_was_born_of_a_prompt_that_it_lacks_shows_a_cut() {
    let verdict_after = |first_prompt_and_birth: Steps| {
        let mut world = World::new();
        world.starts_claude("a", "S").wait(1000);
        first_prompt_and_birth(&mut world).wait(1000);
        world.asks("two");
        world.verdict_or_doubt()
    };
    assert_eq!(verdict_after(|world| world.types("a", "one").wait(100).logs("S", &[HEADER])), "Rewritten");
    assert_eq!(verdict_after(|world| world.logs("S", &[HEADER]).wait(100).types("a", "one")), "OK");
}

#[test]
fn a_resumed_session_without_a_turn_shows_a_cut_if_it_has_changed_since_the_launch() {
    let verdict = |log: &[Fact], before_first_read: Steps| {
        let mut world = World::new();
        world.logs("S", log).wait(60_000);
        world.lag = 5;
        world.opens_pane("a").launches("a", AgentKind::Claude, Launch::Resume("S")).wait(1);
        before_first_read(&mut world).wait(1000);
        world.verdict_or_doubt()
    };
    let with_turn = [HEADER, prompt("one"), DONE];
    assert_eq!(verdict(&with_turn, |world| world.cuts("S", 1)), "Rewritten");
    assert_eq!(verdict(&with_turn, |world| world.saves("S")), "OK", "it still has its turn");
    assert_eq!(verdict(&[HEADER], |world| world), "OK", "the agent has found it as it is");
}

#[test]
fn a_turn_that_another_pane_saw_must_be_there_unless_it_was_cut_before_this_agent_came() {
    for (pause, outcome) in [(0, "Rewritten"), (5000, "OK")] {
        let mut world = World::new();
        world.starts_claude("b", "S").wait(100);
        world.types("b", "one").turn("S", "one").wait(3000);
        world.types("b", "two").turn("S", "two").wait(3000).crashes("b");

        world.cuts("S", 2).wait(pause);
        world.opens_pane("a").launches("a", AgentKind::Claude, Launch::Resume("S"));
        world.claims("a", "S", Activity::Idle).wait(100);
        assert_eq!(world.verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_line_that_is_typed_after_the_first_turn_was_written_is_no_sign_of_a_cut() {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh).has_open("a", &["first"]);
    world.switches("a", Switch::ToEmpty).has_open("a", &["S", "first"]);
    world.types_garbled("a").wait(100).turn("S", "one").wait(100);
    world.types_garbled("a").wait(1000);
    assert_eq!(world.verdict_or_doubt(), "OK");
}

#[test]
fn a_prompt_that_steers_the_first_turn_before_it_is_read_is_no_sign_of_a_cut() {
    for (facts, outcome) in [(&[prompt("one")][..], "OK"), (&[prompt("one"), DONE], "Rewritten")] {
        let mut world = World::new();
        world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh).has_open("a", &["first"]);
        world.switches("a", Switch::ToEmpty).types("a", "one").types("a", "two").logs("S", facts);
        world.report("a", Report::Status(Activity::Idle)).report("a", Report::Status(Activity::Working));
        world.wait(100).has_open("a", &["S", "first"]).wait(1000);
        assert_eq!(world.verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_strangers_turn_does_not_make_up_for_messages_that_damage_has_hidden() {
    for (type_prompt, outcome) in [((|world| world.types("a", "two")) as Steps, "OK"), (|world| world, "Rewritten")] {
        let mut world = amplifier_with_one_turn();
        world.counts_as(Messages { loaded: 0, set_aside: 0, hidden: 2 });
        type_prompt(&mut world).turn("S", "two").counts_as(loaded(4));
        assert_eq!(world.verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_session_that_is_named_long_after_its_birth_may_log_its_prompt_later_still() {
    let outcome_after = |rest_of_turn: &[Fact]| {
        let mut world = World::new();
        world.opens_pane("a").launches("a", AgentKind::OpenCode, Launch::Fresh).has_open("a", &[]);
        world.report("a", Report::Ready).types("a", "one").wait(1300).logs("S", &[HEADER]).wait(1300);
        world.claims("a", "S", Activity::Idle).wait(1700).claims("a", "S", Activity::Working);
        assert_eq!(world.verdict_or_doubt(), "Rewritten");
        world.logs("S", rest_of_turn).claims("a", "S", Activity::Idle).wait(40_000);
        world.verdict_or_doubt()
    };
    assert_eq!(outcome_after(&[prompt("one"), DONE]), "OK");
    assert_eq!(outcome_after(&[Fact::Progress, DONE]), "UnknownFormat");
    assert_eq!(outcome_after(&[]), "UnknownFormat");
}
