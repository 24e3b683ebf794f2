//! A loss or a doubt ends only when the user has been told of it and works on.

use paneward_engine::restore::Survey;
use paneward_engine::{Activity, AgentKind, Command, Millis, Report, Switch};

use crate::world::{
    DONE, Launch, Steps, World, adopted_with_one_turn, claude_with_one_turn, loaded, prompt, proven_claude,
};

/// The first message was exchanged while the pane was down, and Claude Code has been launched again.
fn relaunched_after_loss() -> World {
    let mut world = proven_claude();
    world.crashes("a").exchanges_first_record("S", prompt("other"));
    world.begins_restore("a").opens_pane("a").launches("a", AgentKind::Claude, Launch::Resume("S")).wait(100);
    world
}

impl World {
    fn becomes_ready(&mut self) -> &mut Self {
        self.claims("a", "S", Activity::Idle).wait(10)
    }

    fn verdict_after_next_crash(&mut self) -> String {
        self.wait(3000).crashes("a").restores("a").verdict_or_doubt()
    }

    fn notes_shortfall(&mut self, session: &str) -> &mut Self {
        self.command(Command::NoteShortfall { pane: "a".into(), session: session.into() })
    }
}

#[test]
fn only_work_after_the_verdict_accepts_a_loss() {
    let cases: [(Steps, &str); 5] = [
        (|world| world.becomes_ready().asks("three"), "OK"),
        (|world| world.becomes_ready(), "HISTORY LOST"),
        (|world| world.asks("three").becomes_ready(), "Rewritten"),
        (|world| world.types("a", "three").becomes_ready().turn("S", "three"), "Rewritten"),
        (|world| world.logs("S", &[prompt("three")]).wait(100).becomes_ready().logs("S", &[DONE]), "Rewritten"),
    ];
    for (index, (steps, outcome)) in cases.into_iter().enumerate() {
        assert_eq!(steps(&mut relaunched_after_loss()).verdict_after_next_crash(), outcome, "case {index}");
    }
}

#[test]
fn an_agent_that_is_at_work_at_its_verdict_has_had_a_prompt_whose_key_is_late() {
    let mut world = relaunched_after_loss();
    world.claims("a", "S", Activity::Working).becomes_ready().asks("three");
    assert_eq!(world.verdict_after_next_crash(), "Rewritten");
}

#[test]
fn work_before_the_verdict_is_a_doubt_at_once_if_messages_are_lost() {
    let doubt = |mut world: World| {
        world.types("a", "three").becomes_ready().turn("S", "three").wait(3000);
        world.engine.snapshot().panes[0].unproven.is_some()
    };
    assert!(doubt(relaunched_after_loss()));

    let mut whole = proven_claude();
    whole.crashes("a").begins_restore("a").opens_pane("a").launches("a", AgentKind::Claude, Launch::Resume("S"));
    whole.wait(100);
    assert!(!doubt(whole));
}

#[test]
fn without_keys_a_turn_soon_after_the_verdict_may_have_been_submitted_before_it() {
    let verdict = |pause: Millis| {
        let mut world = adopted_with_one_turn(AgentKind::Claude);
        world.proves = true;
        world.turn("S", "two").wait(3000).loses_power().exchanges_first_record("S", prompt("other"));
        world.begins_restore("a").adopts_pane("a").launches("a", AgentKind::Claude, Launch::Resume("S"));
        world.becomes_ready().wait(pause - 10).claims("a", "S", Activity::Working).turn("S", "three").becomes_ready();
        world.verdict_after_next_crash()
    };
    assert_eq!(verdict(1000), "Rewritten");
    assert_eq!(verdict(29_999), "Rewritten");
    assert_eq!(verdict(30_000), "OK");
}

#[test]
fn a_pane_that_was_started_by_hand_keeps_a_loss_or_a_doubt_until_it_has_a_turn() {
    let verdict = |before_crash: Steps, while_down: Steps, afterwards: Steps| {
        let mut world = proven_claude();
        while_down(before_crash(&mut world).crashes("a"));
        world.opens_pane("a").launches("a", AgentKind::Claude, Launch::Resume("S")).becomes_ready();
        afterwards(&mut world).verdict_after_next_crash()
    };
    let nothing: Steps = |world| world;
    let loss: Steps = |world| world.exchanges_first_record("S", prompt("other"));
    let doubt: Steps = |world| world.switches("a", Switch::ToEarlier);
    assert_eq!(verdict(nothing, nothing, nothing), "OK");
    assert_eq!(verdict(nothing, loss, nothing), "Rewritten");
    assert_eq!(verdict(doubt, nothing, nothing), "Rewritten");
    assert_eq!(verdict(nothing, loss, |world| world.asks("three")), "OK");
}

#[test]
fn a_turn_in_a_restore_that_never_got_its_verdict_leaves_a_doubt() {
    let mut world = claude_with_one_turn();
    world.crashes("a").begins_restore("a").opens_pane("a").launches("a", AgentKind::Claude, Launch::Resume("S"));
    assert_eq!(world.wait(100).asks("two").verdict_after_next_crash(), "Rewritten");
}

#[test]
fn a_shortfall_that_resume_has_named_lasts_until_a_turn_or_a_binding_by_hand() {
    let cases: [(Steps, &str); 5] = [
        (|world| world.notes_shortfall("T"), "OK"),
        (|world| world.notes_shortfall("S"), "Rewritten"),
        (|world| world.notes_shortfall("S").crashes("a").restores("a"), "Rewritten"),
        (|world| world.notes_shortfall("S").asks("two"), "OK"),
        (|world| world.notes_shortfall("S").binds("S"), "OK"),
    ];
    for (index, (steps, outcome)) in cases.into_iter().enumerate() {
        let mut world = World::new();
        world.turn("S", "one").wait(9000).opens_pane("a").launches("a", AgentKind::Claude, Launch::Resume("S"));
        assert_eq!(steps(world.becomes_ready()).verdict_or_doubt(), outcome, "case {index}");
    }
}

#[test]
fn other_and_more_messages_are_a_loss_unless_a_restore_has_put_them_back() {
    let verdict = |needs_repair: bool, is_dry_run: bool| {
        let mut world = proven_claude();
        let messages = Some(loaded(4));
        let survey = Survey { pane: "a".into(), session: Some("S".into()), obstacle: None, needs_repair, messages };
        world.crashes("a").command(Command::Restore { surveys: vec![survey], is_dry_run });
        world.exchanges_first_record("S", prompt("zero")).logs("S", &[prompt("two"), DONE]);
        world.restores("a").verdict_or_doubt()
    };
    assert_eq!(verdict(true, false), "Rewritten");
    assert_eq!(verdict(true, true), "HISTORY LOST");
    assert_eq!(verdict(false, false), "HISTORY LOST");
}

#[test]
fn a_blank_restore_whose_shell_outlives_it_is_tried_again_with_the_session() {
    let mut world = claude_with_one_turn();
    world.crashes("a").begins_restore("a").opens_pane("a").launches("a", AgentKind::Claude, Launch::Fresh);
    world.claims("a", "blank", Activity::Idle).wait(3000).report("a", Report::Vacated).wait(5000);
    assert_eq!(world.loses_holders().view("a").resumes, Some("S".into()));
}
