//! An agent opens a session that exists already. Nothing says whether damage there came before or after it had loaded it.

use paneward_engine::{Activity, AgentKind, Command, Fact, Messages, Switch};

use crate::world::{DONE, HEADER, Launch, Steps, World, claude_with_one_turn, loaded, prompt, proven_claude};

impl World {
    fn closes(&mut self) -> &mut Self {
        self.crashes("a").command(Command::Close { pane: "a".into() }).wait(9000)
    }

    fn opens_by_hand(&mut self) -> &mut Self {
        self.wait(9000).opens_pane("a").launches("a", AgentKind::Claude, Launch::Resume("S"));
        self.claims("a", "S", Activity::Idle).wait(3000)
    }
}

#[test]
fn a_closed_panes_session_must_still_begin_with_its_messages() {
    let cases: [(Steps, &str); 4] = [
        (|world| world, "OK"),
        (|world| world.turn("S", "three"), "OK"),
        (|world| world.cuts("S", 2), "Rewritten"),
        (|world| world.exchanges_first_record("S", prompt("other")), "Rewritten"),
    ];
    for (index, (while_closed, outcome)) in cases.into_iter().enumerate() {
        assert_eq!(while_closed(proven_claude().closes()).opens_by_hand().verdict_or_doubt(), outcome, "case {index}");
    }
}

#[test]
fn the_user_can_vouch_for_a_session_that_has_changed_since_it_was_left() {
    let mut world = proven_claude();
    world.closes().cuts("S", 2).opens_by_hand().binds("S");
    assert_eq!(world.asks("three").verdict_or_doubt(), "OK");
}

#[test]
fn a_loss_passes_to_the_next_pane_unless_the_agent_had_worked_on_without_those_messages() {
    for (after_loss, outcome) in [((|world| world) as Steps, "Rewritten"), (|world| world.asks("three"), "OK")] {
        let mut world = proven_claude();
        after_loss(world.cuts("S", 2).wait(9000));
        assert_eq!(world.closes().opens_by_hand().verdict_or_doubt(), outcome);
    }
}

#[test]
fn only_a_turn_or_the_users_word_keeps_a_doubt_from_the_next_pane() {
    let cases: [(Steps, &str); 3] =
        [(|world| world, "Rewritten"), (|world| world.asks("three"), "OK"), (|world| world.binds("S"), "OK")];
    for (index, (meanwhile, outcome)) in cases.into_iter().enumerate() {
        let mut world = proven_claude();
        meanwhile(world.closes().cuts("S", 2).opens_by_hand());
        assert_eq!(world.closes().opens_by_hand().verdict_or_doubt(), outcome, "case {index}");
    }
}

#[test]
fn a_loss_that_a_restore_has_found_passes_to_the_next_pane() {
    let mut world = proven_claude();
    assert_eq!(world.crashes("a").cuts("S", 2).restores("a").verdict_or_doubt(), "HISTORY LOST");
    world.command(Command::Close { pane: "a".into() });
    assert_eq!(world.crashes("a").opens_by_hand().verdict_or_doubt(), "Rewritten");
}

#[test]
fn a_later_turn_accepts_the_change_only_if_resume_has_told_of_it() {
    for (is_told, outcome) in [(false, "Rewritten"), (true, "OK")] {
        let mut world = World::new();
        world.proves = true;
        world.starts_amplifier("a").wait(100).asks("one").asks("two").closes().cuts("S", 2).wait(9000);
        world.resumes_amplifier("a", "S").wait(3000);
        if is_told {
            world.command(Command::NoteShortfall { pane: "a".into(), session: "S".into() });
        }
        assert_eq!(world.asks("three").verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_session_that_had_a_turn_is_not_blank_when_it_is_opened_again() {
    let mut world = claude_with_one_turn();
    world.closes().disk.clear();
    assert_eq!(world.opens_by_hand().verdict_or_doubt(), "Uncounted");
}

#[test]
fn damage_since_the_agents_start_may_hide_messages_that_it_had_loaded() {
    for (is_damaged_since_start, outcome) in [(false, "OK"), (true, "HISTORY LOST")] {
        let mut world = World::new();
        world.turn("S", "one").wait(9000).starts_claude("a", "T").wait(9000);
        if is_damaged_since_start {
            world.logs("S", &[]).wait(60_000);
        }
        world.counts.insert("S".into(), Some(Messages { loaded: 1, set_aside: 0, hidden: 1 }));
        assert_eq!(world.claims("a", "S", Activity::Idle).wait(3000).verdict_or_doubt(), outcome);
    }
}

#[test]
fn an_earlier_session_without_an_earlier_turn_was_emptied() {
    for (history, outcome) in [(&[HEADER, prompt("old"), DONE][..], "OK"), (&[], "Rewritten")] {
        let mut world = World::new();
        world.logs("S", history).wait(9000).opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh).wait(9000);
        let records = if history.is_empty() { vec![HEADER, prompt("one"), DONE] } else { vec![prompt("one"), DONE] };
        world.switches("a", Switch::ToEarlier).wait(9000).types("a", "one").logs("S", &records).wait(60_000);
        assert_eq!(world.verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_cancelled_new_session_leaves_the_agent_where_a_resume_before_it_has_led() {
    for (first_command, outcome) in [(Switch::ToEmpty, "OK"), (Switch::ToEarlier, "MayHaveLeft")] {
        let mut world = claude_with_one_turn();
        world.kill_daemon().switches("a", first_command).wait(9000).switches("a", Switch::ToEmpty).wait(9000);
        assert_eq!(world.crashes("a").start_daemon().wait(3000).restores("a").verdict_or_doubt(), outcome);
    }
}

#[test]
fn what_a_restored_agent_found_is_expected_after_the_next_crash() {
    let mut world = claude_with_one_turn();
    world.crashes("a").turn("S", "a stranger's").wait(9000).restores("a").wait(3000).counts_fail().crashes("a");
    world.counts.insert("S".into(), Some(loaded(2)));
    assert_eq!(world.restores("a").verdict_or_doubt(), "HISTORY LOST");
}

#[test]
fn a_first_read_that_comes_late_must_show_only_what_the_agent_would_have_written() {
    let cases: [(&[Fact], &[Fact], &str); 4] = [
        (&[HEADER, prompt("one")], &[DONE], "OK"),
        (&[HEADER, prompt("other")], &[DONE], "Rewritten"),
        (&[HEADER], &[prompt("one"), DONE], "OK"),
        (&[HEADER, Fact::ChangedAfterRecords { by: 100 }], &[prompt("one"), DONE], "Rewritten"),
    ];
    for (index, (at_first_read, later, outcome)) in cases.into_iter().enumerate() {
        let mut world = World::new();
        world.starts_claude("a", "S").wait(3000).lag = 500;
        world.types("a", "one").logs("S", at_first_read).wait(1000).logs("S", later).wait(9000);
        assert_eq!(world.verdict_or_doubt(), outcome, "case {index}");
    }
}

#[test]
fn a_blank_agent_whose_log_is_found_empty_may_have_had_a_turn() {
    for (records, outcome) in [(&[HEADER][..], "OK"), (&[], "MayHaveLeft")] {
        let mut world = World::new();
        world.adopts_pane("a").launches("a", AgentKind::Claude, Launch::Fresh).wait(100).lag = 9000;
        world.logs("S", records).wait(3000).claims("a", "S", Activity::Idle).wait(30_000);
        assert_eq!(world.verdict_or_doubt(), outcome);
    }
}
