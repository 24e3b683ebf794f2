//! Whether an agent was still in its bound session when it ended.

use paneward_engine::{Activity, AgentKind, Exit, Fact, Input, Key, PaneRecord, Report, Submit, SubmitKind, Switch};

use crate::world::{CWD, DONE, Launch, Steps, World, adopted_with_one_turn, claude_with_one_turn, prompt};

const CONNECTION_LOST: Report = Report::Exited { exit: None, key_age: None, hung_up: true };

#[test]
fn a_switch_that_nothing_has_settled_is_a_doubt_although_the_log_is_written_after_it() {
    let verdict = |last_steps: Steps| {
        let mut world = claude_with_one_turn();
        last_steps(&mut world).wait(10).crashes("a").restores("a").verdict_or_doubt()
    };
    assert_eq!(verdict(|world| world.logs("S", &[Fact::Progress])), "OK");
    let in_mid_turn: Steps = |world| {
        world.types("a", "two").logs("S", &[prompt("two")]).wait(100);
        world.switches("a", Switch::ToEmpty).wait(10).logs("S", &[DONE])
    };
    assert_eq!(verdict(in_mid_turn), "MayHaveLeft");
}

#[test]
fn a_switch_is_settled_by_the_session_that_the_agent_names_next() {
    let mut world = claude_with_one_turn();
    world.switches("a", Switch::ToEmpty).claims("a", "T", Activity::Idle).wait(10);
    assert_eq!(world.crashes("a").restores("a").verdict_or_doubt(), "OK");
}

#[test]
fn an_agent_that_cannot_switch_stays_in_its_session_whatever_was_typed() {
    let mut world = World::new();
    world.starts_amplifier("a").wait(100).asks("one").switches("a", Switch::ToEarlier).wait(10);
    assert_eq!(world.crashes("a").restores("a").verdict_or_doubt(), "OK");
}

#[test]
fn without_keys_work_that_has_no_turn_may_be_in_another_session_unless_the_agent_names_its_own() {
    let verdict = |evidence: Steps, last_steps: Steps| {
        let mut world = World::new();
        world.turn("S", "one").wait(9000).adopts_pane("a").launches("a", AgentKind::Codex, Launch::Resume("S"));
        evidence(world.shows(Activity::Idle)).wait(9000);
        last_steps(&mut world).report("a", Report::Departed { has_pane: true }).wait(10);
        world.loses_holders().restores("a").verdict_or_doubt()
    };
    let works: Steps = |world| world.shows(Activity::Working).wait(100);
    assert_eq!(verdict(|world| world, |world| world), "OK");
    assert_eq!(verdict(|world| world, works), "MayHaveLeft");
    assert_eq!(verdict(|world| world.has_open("a", &["S"]), works), "OK");
}

#[test]
fn a_binding_by_birth_that_is_made_only_after_the_agents_end_is_a_guess() {
    for (pause, outcome) in [(5000, "OK"), (100, "Guessed")] {
        let mut world = World::new();
        world.outsiders = Some(0);
        world.adopts_pane("a").launches("a", AgentKind::Amplifier, Launch::Fresh).wait(100);
        world.turn("S", "one").wait(pause).report("a", Report::Departed { has_pane: false }).wait(10);
        assert_eq!(world.loses_holders().restores("a").verdict_or_doubt(), outcome);
    }
}

#[test]
fn a_blank_agent_that_outlives_its_watcher_may_be_given_a_prompt() {
    let mut world = World::new();
    world.adopts_pane("a").launches("a", AgentKind::Claude, Launch::Fresh).claims("a", "S", Activity::Idle).wait(9000);
    assert_eq!(world.loses_holders().restores("a").verdict_or_doubt(), "MayHaveLeft");
}

#[test]
fn an_agent_that_a_host_brings_back_after_a_failed_restore_may_have_had_prompts() {
    let is_untouched = |first_end: Steps| {
        let mut world = claude_with_one_turn();
        first_end(&mut world).wait(5000);
        world.starts_claude("a", "T").wait(100).view("a").untouched
    };
    assert!(!is_untouched(|world| world.report("a", CONNECTION_LOST)));
    assert!(is_untouched(|world| world.crashes("a")));
}

#[test]
fn an_adopted_agent_that_ends_long_after_damage_to_the_journal_is_down_only_if_its_session_is_unknown() {
    let is_down = |mut world: World| {
        world.feed(Input::RecordsDamaged);
        world.wait(9000).report("a", Report::Departed { has_pane: true }).wait(10);
        !world.engine.views().is_empty()
    };
    let unbound = |launch| {
        let mut world = World::new();
        world.adopts_pane("a").launches("a", AgentKind::Codex, launch).shows(Activity::Idle);
        world
    };
    assert!(is_down(unbound(Launch::ResumeUnnamed)));
    assert!(!is_down(adopted_with_one_turn(AgentKind::Claude)));
}

#[test]
fn an_enter_on_an_empty_line_quits_no_agent_whose_session_is_a_guess() {
    let is_closed = |types: Steps| {
        let mut world = World::new();
        types(world.starts_amplifier("a")).turn("S", "one").wait(40_000);
        let choice = Submit { kind: SubmitKind::Choice, digest: None, plain: false, switch: None };
        world.report("a", Report::Key(Key::Submit(choice))).wait(100).exits("a", Exit::Code(0), Some(100));
        world.engine.views().is_empty()
    };
    assert!(is_closed(|world| world.types("a", "one")));
    assert!(!is_closed(|world| world.types_garbled("a")));
}

#[test]
fn a_session_that_an_unbound_agent_may_have_made_is_its_rival_although_another_pane_has_opened_it() {
    let is_down_at_once = |last_moment: Steps| {
        let mut world = World::new();
        world.outsiders = Some(1);
        world.adopts_pane("a").launches("a", AgentKind::Amplifier, Launch::Fresh).wait(1000);
        world.turn("S", "one").wait(9000).resumes_amplifier("b", "S").wait(9000);
        last_moment(&mut world).report("a", Report::Departed { has_pane: true }).wait(100);
        world.engine.view(&"a".into()).is_some()
    };
    assert!(is_down_at_once(|world| world.logs("S", &[Fact::Progress])));
    assert!(!is_down_at_once(|world| world));
}

#[test]
fn without_keys_or_a_status_an_agent_may_have_been_killed_in_a_busy_session_that_it_switched_to() {
    let is_down_at_once = |agent: AgentKind, facts: &[Fact]| {
        let mut world = adopted_with_one_turn(agent);
        world.wait(40_000).logs("T", facts).wait(3000);
        world.report("a", Report::Departed { has_pane: true }).wait(100).engine.view(&"a".into()).is_some()
    };
    assert!(is_down_at_once(AgentKind::OpenCode, &[prompt("two")]));
    assert!(!is_down_at_once(AgentKind::Claude, &[prompt("two")]));
}

#[test]
fn a_pane_whose_agent_only_a_record_tells_of_is_no_finished_job() {
    let is_closed = |agent: AgentKind, is_journal_damaged: bool| {
        let mut world = claude_with_one_turn();
        world.kill_daemon().crashes("a").opens_pane("a").exits("a", Exit::Code(0), None).lag = 50;
        world.start_daemon();
        if is_journal_damaged {
            world.feed(Input::RecordsDamaged);
        }
        let record = PaneRecord {
            pane: "a".into(),
            holder: world.host_events().pop().unwrap().holder,
            at: world.now,
            agent,
            cwd: CWD.into(),
            home: Some("/home/user/.claude".into()),
            session: None,
            untouched: false,
        };
        world.feed(Input::RecordFound(record));
        world.wait(1000).engine.views().is_empty()
    };
    assert!(!is_closed(AgentKind::Claude, true));
    assert!(is_closed(AgentKind::Shell, true));
    assert!(is_closed(AgentKind::Claude, false));
}
