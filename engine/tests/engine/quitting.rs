//! Which last key shows that the user quit.

use paneward_engine::{Activity, Exit, HostEvent, Input, Key, Report, Submit, SubmitKind, Switch};

use crate::world::{DONE, Steps, World, amplifier_with_one_turn, claude_with_one_turn, prompt};

/// Enter on an empty line, as in a dialog.
fn choice() -> Report {
    Report::Key(Key::Submit(Submit { kind: SubmitKind::Choice, digest: None, plain: false, switch: None }))
}

impl World {
    fn begins_long_turn(&mut self) -> &mut Self {
        self.types("a", "two").claims("a", "S", Activity::Working).logs("S", &[prompt("two")]).wait(3000)
    }

    fn interrupts(&mut self) -> &mut Self {
        self.report("a", Report::Key(Key::Interrupt))
    }
}

#[test]
fn a_key_with_another_purpose_quits_nothing() {
    let is_quit = |last_keys: Steps| {
        let mut world = claude_with_one_turn();
        last_keys(&mut world);
        world.wait(100).exits("a", Exit::Code(0), Some(100));
        world.engine.views().is_empty()
    };
    assert!(is_quit(|world| world.types("a", "/exit")));
    assert!(!is_quit(|world| world.types("a", "two")));
    assert!(is_quit(|world| world.types("a", "two").wait(11)), "another key came after the prompt");
    assert!(!is_quit(|world| world.switches("a", Switch::ToEmpty)));

    assert!(is_quit(|world| world.report("a", choice())));
    assert!(!is_quit(|world| world.begins_long_turn().report("a", choice())));
    assert!(!is_quit(|world| world.claims("a", "S", Activity::Blocked).report("a", choice())));

    assert!(is_quit(|world| world.interrupts()));
    assert!(!is_quit(|world| world.begins_long_turn().interrupts()));
    assert!(is_quit(|world| world.begins_long_turn().interrupts().wait(500).interrupts()));
}

#[test]
fn across_a_restart_a_key_is_new_only_if_the_earlier_daemon_saw_time_pass() {
    let is_closed = |watched_for| {
        let mut world = claude_with_one_turn();
        world.types("a", "two").wait(watched_for);
        world.turn("S", "two").kill_daemon().wait(3_600_000);
        world.exits("a", Exit::Code(0), Some(100)).start_daemon();
        world.engine.views().is_empty()
    };
    assert!(!is_closed(50));
    assert!(is_closed(500));
}

#[test]
fn an_answer_that_is_reported_after_its_turn_quits_nothing() {
    let mut world = claude_with_one_turn();
    world.begins_long_turn();
    let pressed_at = world.now;
    world.wait(50).logs("S", &[DONE]).claims("a", "S", Activity::Idle).wait(5000);

    let last = world.host_events().pop().unwrap();
    let exited = Report::Exited { exit: Some(Exit::Code(0)), key_age: Some(100), hung_up: false };
    world.feed(Input::Host(HostEvent { n: last.n + 1, at: pressed_at, report: choice(), ..last.clone() }));
    world.feed(Input::Host(HostEvent { n: last.n + 2, at: pressed_at + 100, report: exited, ..last }));
    world.wait(10);
    assert_eq!(world.view("a").resumes, Some("S".into()));
}

#[test]
fn in_a_shell_an_empty_line_quits_nothing_and_a_later_key_does() {
    for (key_age, resumes) in [(1000, Some("S".into())), (100, None)] {
        let mut world = claude_with_one_turn();
        world.report("a", choice()).wait(1000).report("a", Report::LastKey { age: key_age });
        world.report("a", Report::Vacated).wait(5000).exits("a", Exit::Signal(9), None);
        assert_eq!(world.view("a").resumes, resumes);
    }
}

#[test]
fn a_key_in_a_turn_whose_log_was_lost_quits_nothing() {
    for (finish_turn, is_quit) in [((|world| world) as Steps, false), (|world| world.asks("three"), true)] {
        let mut world = amplifier_with_one_turn();
        world.types("a", "two").logs("S", &[prompt("two")]).wait(3000).loses_log("S").wait(3000);
        finish_turn(&mut world).report("a", choice());
        world.wait(100).exits("a", Exit::Code(0), Some(100));
        assert_eq!(world.engine.views().is_empty(), is_quit);
    }
}

#[test]
fn ctrl_c_closes_a_dialog_so_that_the_next_line_is_a_command() {
    for (before_switch, resumes_as) in [((|world| world) as Steps, "OK"), (World::interrupts, "MayHaveLeft")] {
        let mut world = claude_with_one_turn();
        world.begins_long_turn().claims("a", "S", Activity::Blocked).wait(1000);
        before_switch(&mut world).logs("S", &[DONE]).wait(1000);
        world.switches("a", Switch::ToEmpty).types("a", "three").crashes("a");
        world.restores("a");
        assert_eq!(world.verdict_or_doubt(), resumes_as);
    }
}

#[test]
fn two_presses_of_ctrl_c_in_mid_turn_quit_only_within_two_seconds() {
    for (pause, is_quit) in [(2000, true), (2001, false)] {
        let mut world = claude_with_one_turn();
        world.begins_long_turn().interrupts().wait(pause).interrupts();
        world.wait(100).exits("a", Exit::Code(0), Some(100));
        assert_eq!(world.engine.views().is_empty(), is_quit, "{pause}");
    }
}

#[test]
fn a_key_within_ten_milliseconds_of_a_prompts_enter_is_that_enter() {
    let mut world = claude_with_one_turn();
    world.types("a", "two").wait(110).exits("a", Exit::Code(0), Some(100));
    assert_eq!(world.view("a").resumes, Some("S".into()));
}

#[test]
fn ctrl_c_quits_an_unbound_agent_only_if_it_has_had_no_prompt() {
    for (use_agent, is_quit) in [((|world| world) as Steps, true), (|world| world.types("a", "one"), false)] {
        let mut world = World::new();
        use_agent(world.starts_amplifier("a")).wait(5000).interrupts();
        world.wait(100).exits("a", Exit::Code(0), Some(100));
        assert_eq!(world.engine.views().is_empty(), is_quit);
    }
}

#[test]
fn an_answer_that_is_reported_after_its_turn_quits_no_agent_without_a_status() {
    let mut world = amplifier_with_one_turn();
    world.types("a", "two").logs("S", &[prompt("two")]).wait(3000);
    let pressed_at = world.now;
    world.wait(50).logs("S", &[DONE]).wait(5000);

    let last = world.host_events().pop().unwrap();
    let exited = Report::Exited { exit: Some(Exit::Code(0)), key_age: Some(100), hung_up: false };
    world.feed(Input::Host(HostEvent { n: last.n + 1, at: pressed_at, report: choice(), ..last.clone() }));
    world.feed(Input::Host(HostEvent { n: last.n + 2, at: pressed_at + 100, report: exited, ..last }));
    assert_eq!(world.wait(10).view("a").resumes, Some("S".into()));
}

#[test]
fn a_key_quits_an_agent_early_in_an_outage_and_after_one() {
    let mut world = claude_with_one_turn();
    world.types("a", "two").wait(500).turn("S", "two").kill_daemon().wait(1000);
    world.exits("a", Exit::Code(0), Some(100)).wait(3_600_000).start_daemon();
    assert_eq!(world.engine.views(), []);

    let mut world = claude_with_one_turn();
    world.types("a", "two").turn("S", "two").kill_daemon().wait(3_600_000).start_daemon();
    world.wait(5000).exits("a", Exit::Code(0), Some(100));
    assert_eq!(world.engine.views(), []);
}

#[test]
fn an_enter_may_answer_a_dialog_of_a_turn_that_no_log_has_shown_yet() {
    let is_quit = |earlier: Steps| {
        let mut world = amplifier_with_one_turn();
        earlier(&mut world).wait(40_000).report("a", choice()).exits("a", Exit::Code(0), Some(0));
        world.engine.views().is_empty()
    };
    assert!(is_quit(|world| world));
    assert!(!is_quit(|world| world.types("a", "two")));
}

#[test]
fn two_presses_of_ctrl_c_that_each_interrupt_a_turn_do_not_quit() {
    let mut world = claude_with_one_turn();
    world.begins_long_turn().types("a", "queued").wait(1000).interrupts();
    world.logs("S", &[DONE]).wait(100).logs("S", &[prompt("queued")]).wait(100).interrupts();
    world.wait(100).exits("a", Exit::Code(0), Some(100));
    assert_eq!(world.view("a").resumes, Some("S".into()));
}
