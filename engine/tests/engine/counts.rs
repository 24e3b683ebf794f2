//! How many messages a pane is owed, and when a count cannot show that it has them.

use paneward_engine::verify::Gap;
use paneward_engine::{Activity, AgentKind, Fact, Input, Messages, Outcome, Prompt, Request, Switch};

use crate::outage::{adopted_with_one_turn, amplifier_with_one_turn, claude_with_one_turn};
use crate::world::{DONE, World, prompt};

const HEADER: Fact = Fact::Header { cwd: None, child: false, version: None };

impl World {
    /// For each request for a count so far, whether it was for a fresh one.
    fn count_requests(&self) -> Vec<bool> {
        let is_afresh =
            |request: &Request| if let Request::Count { afresh, .. } = request { Some(*afresh) } else { None };
        self.requests.iter().filter_map(is_afresh).collect()
    }

    fn answers_count(&mut self, session: &str, loaded: u64) -> &mut Self {
        self.feed(Input::Counted {
            session: session.into(),
            messages: Some(Messages { loaded, ..Messages::default() }),
        });
        self.wait(0)
    }

    fn stops_counting(&mut self) -> &mut Self {
        self.counts.insert("S".into(), None);
        self
    }

    fn counts_again(&mut self) -> &mut Self {
        self.counts.clear();
        self.ignores_counts = false;
        self.recounts()
    }
}

#[test]
fn a_transcript_that_is_cut_under_its_agent_is_lost_however_much_follows() {
    let mut world = claude_with_one_turn();
    assert_eq!((world.asks("two").expected(), world.view("a").gap), (Some(4), None));
    assert_eq!(world.cuts("S", 2).wait(1000).outcome(), "HISTORY LOST");
    assert_eq!((world.expected(), world.view("a").gap), (Some(4), Some(Gap::HistoryLost)));
    assert_eq!(world.asks("three").asks("four").expected(), Some(8));
    assert_eq!(world.outcome(), "HISTORY LOST");
    assert_eq!(world.crashes("a").restores("a").outcome(), "HISTORY LOST");
}

#[test]
fn a_transcript_that_is_put_back_before_the_next_turn_is_whole() {
    let mut world = claude_with_one_turn();
    world.asks("two").cuts("S", 2).wait(1000).recounts().loses_log("S").logs("S", &[prompt("two"), DONE]).wait(1000);
    assert_eq!((world.outcome().as_str(), world.expected()), ("OK", Some(4)));
}

#[test]
fn an_agent_that_saves_from_memory_puts_back_what_was_cut() {
    let mut world = amplifier_with_one_turn();
    assert_eq!(world.counts_as(0, 0, 0).outcome(), "HISTORY LOST");
    assert_eq!(world.asks("two").counts_again().outcome(), "OK");
    assert_eq!(world.expected(), Some(4));
}

#[test]
fn messages_that_are_set_aside_on_record_are_no_loss() {
    assert_eq!(claude_with_one_turn().counts_as(1, 1, 0).outcome(), "OK");
    assert_eq!(claude_with_one_turn().counts_as(1, 0, 0).outcome(), "HISTORY LOST");
}

#[test]
fn hidden_messages_stay_owed_until_they_are_repaired() {
    let mut world = claude_with_one_turn();
    assert_eq!((world.counts_as(0, 0, 2).outcome().as_str(), world.view("a").gap), ("HISTORY LOST", None));
    assert_eq!((world.counts_as(3, 0, 2).outcome().as_str(), world.expected()), ("HISTORY LOST", Some(5)));
    assert_eq!(world.counts_as(5, 0, 0).outcome(), "OK");
}

#[test]
fn messages_that_were_hidden_before_the_agent_started_were_never_had() {
    let resumed = |is_changed_since: bool| {
        let mut world = World::new();
        world
            .turn("S", "old")
            .wait(5000)
            .counts
            .insert("S".into(), Some(Messages { loaded: 2, set_aside: 0, hidden: 3 }));
        world.lag = 5;
        world.resume("a", "S").wait(1);
        if is_changed_since {
            world.saves("S");
        }
        world.wait(1000);
        world
    };
    assert_eq!((resumed(false).outcome().as_str(), resumed(false).expected()), ("OK", Some(2)));
    assert_eq!(resumed(false).counts_as(5, 0, 0).wait(100).expected(), Some(5));
    assert_eq!((resumed(true).outcome().as_str(), resumed(true).expected()), ("HISTORY LOST", Some(5)));
}

#[test]
fn a_store_that_cannot_be_counted_is_unproven_until_it_can() {
    let mut world = claude_with_one_turn();
    assert_eq!(world.stops_counting().recounts().outcome(), "Uncounted");
    assert_eq!(world.counts_again().outcome(), "OK");

    let mut world = World::new();
    world.stops_counting().claude("a", "S").asks("one").crashes("a").counts.clear();
    assert_eq!(world.restores("a").outcome(), "Uncounted");
}

#[test]
fn an_announced_turn_is_owed_although_it_was_never_counted() {
    for mut world in [claude_with_one_turn(), amplifier_with_one_turn()] {
        assert_eq!(world.stops_counting().asks("two").asks("three").expected(), Some(2), "its agent may yet save it");
        assert_eq!(world.crashes("a").expected(), Some(6));
        world.counts.clear();
        assert_eq!(world.cuts("S", 4).restores("a").outcome(), "HISTORY LOST");
    }
}

#[test]
fn an_announced_turn_is_added_to_the_count_from_before_it() {
    let mut world = claude_with_one_turn();
    assert_eq!(world.counts_as(10, 0, 0).stops_counting().asks("two").crashes("a").expected(), Some(12));

    let mut world = adopted_with_one_turn(AgentKind::Claude);
    world.counts_as(10, 0, 0).wait(5000).stops_counting().turn("S", "two").wait(10);
    assert_eq!(world.loses_holders().expected(), Some(11), "without its Enter, the count may have had its prompt");
}

#[test]
fn a_turn_that_a_count_may_include_is_not_added_to_it() {
    let mut world = claude_with_one_turn();
    world.loses_notifications = true;
    world.types("a", "two").logs("S", &[prompt("two"), DONE]).recounts().stops_counting().wait(3000);
    assert_eq!(world.crashes("a").expected(), Some(4));
}

#[test]
fn a_turn_without_a_prompt_or_without_a_reply_adds_nothing_that_is_not_there() {
    let mut world = claude_with_one_turn();
    let automatic = Fact::Start(Prompt { automatic: true, ..Prompt::default() });
    assert_eq!(world.stops_counting().logs("S", &[automatic, DONE]).crashes("a").expected(), Some(2));

    let mut world = claude_with_one_turn();
    assert_eq!(world.counts_as(2, 0, 0).asks("refused by a hook").crashes("a").expected(), Some(2));
    assert_eq!(world.restores("a").outcome(), "OK");
}

#[test]
fn the_uncounted_prompt_of_a_failed_turn_is_a_doubt() {
    let fails_uncounted = |mut world: World| {
        world.stops_counting().types("a", "two").logs("S", &[prompt("two"), Fact::End(Outcome::Failed)]).wait(3000);
        assert_eq!(world.counts_as(2, 0, 0).crashes("a").expected(), Some(2));
        world.restores("a").outcome()
    };
    assert_eq!(fails_uncounted(amplifier_with_one_turn()), "OK", "Amplifier may not save such a prompt");

    let mut world = claude_with_one_turn();
    world.stops_counting().types("a", "two").logs("S", &[prompt("two"), Fact::End(Outcome::Failed)]).wait(3000);
    assert_eq!(world.judgement("a").before.unproven, None, "its agent runs, and it is counted before any verdict");
    world.crashes("a").counts.clear();
    assert_eq!((world.expected(), world.restores("a").outcome().as_str()), (Some(2), "Rewritten"));
    assert_eq!(world.binds("S").outcome(), "OK");
}

#[test]
fn a_lost_log_is_a_doubt_only_if_it_may_have_had_uncounted_work() {
    type Step = fn(&mut World) -> &mut World;
    let cases: [(Step, &str); 7] = [
        (|world| world, "OK"),
        (|world| world.types("a", "/status"), "OK"),
        (|world| world.types("a", "two"), "Rewritten"),
        (|world| world.claims("a", "S", Activity::Working), "Rewritten"),
        (|world| world.logs("S", &[prompt("two")]), "Rewritten"),
        (|world| world.stops_counting().logs("S", &[Fact::Progress]), "Rewritten"),
        (|world| world.stops_counting().saves("S"), "OK"),
    ];
    for (index, (step, outcome)) in cases.into_iter().enumerate() {
        let mut world = claude_with_one_turn();
        step(&mut world);
        world.stops_counting().loses_log("S").claims("a", "S", Activity::Idle).wait(1000);
        let loaded = if index == 4 { 3 } else { 2 };
        assert_eq!(world.counts_as(loaded, 0, 0).outcome(), outcome, "case {index}");
    }
    assert_eq!(adopted_with_one_turn(AgentKind::Claude).loses_log("S").wait(1000).outcome(), "Rewritten");
}

#[test]
fn work_between_the_loss_of_a_log_and_its_next_count_may_hide_a_cut() {
    type Step = fn(&mut World) -> &mut World;
    let cases: [Step; 4] = [
        |world| world.counts_as(3, 0, 0),
        |world| world.asks("two").counts_as(2, 0, 0),
        |world| world.types("a", "two").counts_as(2, 0, 0),
        |world| world.claims("a", "S", Activity::Working).counts_as(2, 0, 0),
    ];
    for (index, step) in cases.into_iter().enumerate() {
        let mut world = claude_with_one_turn();
        step(world.stops_counting().loses_log("S").wait(1000));
        assert_eq!(world.outcome(), "Rewritten", "case {index}");
    }
    assert_eq!(claude_with_one_turn().loses_log("S").wait(1000).asks("two").outcome(), "OK");
    assert_eq!(amplifier_with_one_turn().stops_counting().loses_log("S").wait(1000).counts_as(3, 0, 0).outcome(), "OK");
}

#[test]
fn a_doubt_ends_when_the_user_accepts_it_or_the_agent_saves_its_whole_history() {
    let in_doubt = |mut world: World| {
        assert_eq!(world.asks("two").types("a", "three").loses_log("S").wait(1000).outcome(), "Rewritten");
        world
    };
    assert_eq!(in_doubt(claude_with_one_turn()).turn("S", "three").outcome(), "Rewritten");
    assert_eq!(in_doubt(claude_with_one_turn()).binds("S").outcome(), "OK");
    assert_eq!(in_doubt(amplifier_with_one_turn()).turn("S", "three").outcome(), "OK");
    let failed = [prompt("three"), Fact::End(Outcome::Failed)];
    assert_eq!(in_doubt(amplifier_with_one_turn()).logs("S", &failed).outcome(), "Rewritten");
}

#[test]
fn a_cut_that_somebody_has_filled_shows_by_the_last_turn() {
    let refilled = |facts: &[Fact]| {
        let mut world = claude_with_one_turn();
        world.asks("two").crashes("a").cuts("S", 2).logs("S", facts).wait(1000);
        world
    };
    assert_eq!(refilled(&[prompt("two"), DONE, prompt("more"), DONE]).restores("a").outcome(), "OK");
    assert_eq!(refilled(&[prompt("other"), DONE]).restores("a").outcome(), "Rewritten");
    assert_eq!(refilled(&[prompt("two"), prompt("two"), DONE]).restores("a").outcome(), "Rewritten");
    assert_eq!(refilled(&[prompt("other"), DONE]).restores("a").binds("S").outcome(), "OK");
    assert_eq!(
        refilled(&[prompt("other"), DONE]).restores("a").asks("three").loses_log("S").wait(500).outcome(),
        "Rewritten"
    );

    let mut rewound = refilled(&[]);
    rewound.counts.insert("S".into(), Some(Messages { loaded: 2, set_aside: 2, hidden: 0 }));
    assert_eq!(rewound.restores("a").outcome(), "OK");
}

#[test]
fn a_log_that_is_first_read_late_must_show_each_prompt_and_each_end() {
    let read_late = |facts: &[Fact]| {
        let mut world = World::new();
        world.claude("a", "S").wait(100).kill_daemon().types("a", "one").logs("S", facts).wait(5000).start_daemon();
        world
    };
    assert_eq!(read_late(&[HEADER, prompt("one"), DONE]).outcome(), "OK");
    assert_eq!(read_late(&[HEADER]).outcome(), "Rewritten");

    let open = || read_late(&[HEADER, prompt("one")]);
    assert_eq!(open().outcome(), "Rewritten");
    assert_eq!(open().claims("a", "S", Activity::Working).outcome(), "OK");
    assert_eq!(open().logs("S", &[DONE]).outcome(), "OK");
    assert_eq!(open().logs("S", &[Fact::End(Outcome::Interrupted)]).outcome(), "OK");
    assert_eq!(open().logs("S", &[Fact::Answered]).wait(5000).outcome(), "OK");
    assert_eq!(open().binds("S").outcome(), "OK");
    assert_eq!(open().claims("a", "S", Activity::Working).crashes("a").restores("a").outcome(), "Rewritten");
}

#[test]
fn a_prompt_that_the_agent_has_worked_on_and_no_log_shows_stays_a_doubt() {
    let mut world = claude_with_one_turn();
    world.types("a", "two").wait(5).claims("a", "S", Activity::Working).claims("a", "S", Activity::Idle);
    assert_eq!(world.wait(40_000).outcome(), "UnknownFormat");
    assert_eq!(world.asks("three").outcome(), "Rewritten");
    assert_eq!(claude_with_one_turn().types("a", "lost in a dialog").wait(40_000).asks("two").outcome(), "OK");
}

#[test]
fn clearing_in_place_lowers_the_count_once() {
    let cleared = || {
        let mut world = amplifier_with_one_turn();
        world.asks("two").switches("a", Switch::ToEmpty).wait(3000);
        world
    };
    assert_eq!((cleared().asks("three").counts_as(2, 0, 0).outcome().as_str()), "OK");
    assert_eq!(cleared().asks("three").counts_as(2, 0, 0).crashes("a").expected(), Some(2));
    assert_eq!(cleared().recounts().counts_as(2, 0, 0).counts_as(1, 0, 0).outcome(), "HISTORY LOST");
    assert_eq!(cleared().counts_as(2, 0, 2).outcome(), "HISTORY LOST");
    assert_eq!(cleared().asks("three").asks("four").counts_as(2, 0, 0).outcome(), "HISTORY LOST");
}

#[test]
fn being_bound_anew_does_not_excuse_a_loss() {
    let mut world = claude_with_one_turn();
    world.asks("two").cuts("S", 2).wait(1000).claims("a", "T", Activity::Idle).wait(3000);
    assert_eq!(world.types("a", "other").turn("T", "other").outcome(), "OK");
    assert_eq!(world.claims("a", "S", Activity::Idle).wait(3000).outcome(), "HISTORY LOST");
    assert_eq!(world.logs("S", &[prompt("two"), DONE]).crashes("a").expected(), Some(6));

    let mut world = claude_with_one_turn();
    world.types("a", "two").loses_log("S").wait(1000).turn("S", "two").claims("a", "T", Activity::Idle).wait(3000);
    assert_eq!(world.claims("a", "S", Activity::Idle).wait(3000).outcome(), "Rewritten");

    let mut world = claude_with_one_turn();
    world.claims("a", "T", Activity::Idle).wait(3000).cuts("S", 0).wait(3000).claims("a", "S", Activity::Idle);
    assert_eq!(world.wait(3000).outcome(), "OK", "it had left that conversation whole");
}

#[test]
fn one_count_is_asked_for_at_a_time_and_again_of_a_new_daemon() {
    let mut world = claude_with_one_turn();
    world.ignores_counts = true;
    world.requests.clear();
    assert!(world.engine.is_counted());
    assert_eq!(world.asks("two").asks("three").count_requests(), [false]);
    assert!(!world.engine.is_counted());
    assert_eq!(world.answers_count("T", 9).count_requests(), [false]);
    assert_eq!(world.answers_count("S", 6).count_requests(), [false, false]);
    assert_eq!(world.kill_daemon().start_daemon().count_requests(), [false, false, false]);
    assert!(world.answers_count("S", 6).answers_count("S", 6).engine.is_counted());
    assert_eq!(world.answers_count("S", 99).expected(), Some(6), "nobody asked for that one");
    assert_eq!(world.recounts().count_requests().last(), Some(&true));
}

#[test]
fn a_count_that_is_answered_after_the_return_still_says_what_was_owed() {
    let mut world = claude_with_one_turn();
    world.ignores_counts = true;
    world.saves("S").crashes("a").relaunch("a").shell("a", true).answers_count("S", 7);
    assert_eq!(world.expected(), Some(7));
}

#[test]
fn a_conversation_that_is_bound_again_is_counted_again_and_owes_no_turn_twice() {
    let mut world = claude_with_one_turn();
    world.cuts("S", 1).wait(1000).stops_counting().asks("two").ignores_counts = true;
    world.counts.insert("S".into(), Some(Messages { loaded: 1, ..Messages::default() }));
    world.saves("S").answers_count("S", 1).saves("S").claims("a", "T", Activity::Idle).wait(3000).requests.clear();
    world.lag = 1000;
    assert_eq!(world.claims("a", "S", Activity::Idle).count_requests().len(), 1);
    assert_eq!(world.wait(5000).crashes("a").wait(5000).expected(), Some(2));
}

#[test]
fn an_agent_that_turns_out_not_to_have_left_may_still_save_its_turns() {
    let mut world = World::new();
    world.shell("a", true).occupy("a", AgentKind::Codex, None, true).wait(100).asks("one");
    assert_eq!(world.stops_counting().asks("two").switches("a", Switch::ToEmpty).wait(3000).expected(), Some(4));
    assert_eq!(world.asks("three").expected(), Some(2));
}

#[test]
fn a_save_does_not_hide_that_the_log_has_grown_since_a_count_was_asked_for() {
    let mut world = claude_with_one_turn();
    world.ignores_counts = true;
    world.saves("S").logs("S", &[Fact::Progress]).saves("S").answers_count("S", 2).loses_log("S").wait(1000);
    assert_eq!(world.answers_count("S", 2).outcome(), "Rewritten");
}

#[test]
fn a_count_that_a_dead_daemon_owed_is_asked_for_again_although_no_log_is_followed() {
    let mut world = claude_with_one_turn();
    world.crashes("a").ignores_counts = true;
    world.recounts().requests.clear();
    assert_eq!(world.kill_daemon().start_daemon().count_requests().len(), 1);
}

#[test]
fn a_loss_stays_the_same_size_when_the_turn_after_it_stores_nothing() {
    let mut world = claude_with_one_turn();
    world.counts_as(10, 0, 0).counts_as(6, 0, 0).types("a", "two").logs("S", &[prompt("two")]).recounts();
    assert_eq!(world.counts_as(3, 0, 0).expected(), Some(10));
}

#[test]
fn a_lost_log_is_a_doubt_after_a_prompt_that_it_never_showed() {
    let mut world = claude_with_one_turn();
    assert_eq!(world.types("a", "two").wait(40_000).loses_log("S").wait(1000).outcome(), "Rewritten");
}

#[test]
fn only_a_count_of_an_agent_at_rest_shows_that_a_turn_had_no_reply() {
    let two = Some(Messages { loaded: 2, ..Messages::default() });
    let mut world = claude_with_one_turn();
    world.counts.insert("S".into(), two);
    world.ignores_counts = true;
    world.asks("two").crashes("a").answers_count("S", 2).answers_count("S", 2);
    assert_eq!(world.expected(), Some(4), "its agent had ended");

    let mut world = claude_with_one_turn();
    world.stops_counting().asks("two").types("a", "three").logs("S", &[prompt("three")]).counts_as(2, 0, 0);
    assert_eq!(world.crashes("a").expected(), Some(4), "a turn was open");

    let mut world = claude_with_one_turn();
    world.ignores_counts = true;
    assert_eq!(world.asks("two").answers_count("S", 2).crashes("a").expected(), Some(4), "that count was outdated");

    let mut world = amplifier_with_one_turn();
    assert_eq!(world.counts_as(2, 0, 0).asks("two").crashes("a").expected(), Some(4), "it saves after its log's end");
}
