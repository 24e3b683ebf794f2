//! Which last key shows that the user quit.

use paneward_engine::{Activity, Exit, HostEvent, Input, Key, Report, Submit, SubmitKind, Switch};

use crate::outage::claude_with_one_turn;
use crate::world::{DONE, World, prompt};

fn choice() -> Report {
    Report::Key(Key::Submit(Submit { kind: SubmitKind::Choice, digest: None, plain: false, switch: None }))
}

fn busy(world: &mut World) -> &mut World {
    world.types("a", "two").claims("a", "S", Activity::Working).logs("S", &[prompt("two")]).wait(3000)
}

fn interrupt(world: &mut World) -> &mut World {
    world.report("a", Report::Key(Key::Interrupt))
}

#[test]
fn a_key_with_another_purpose_quits_nothing() {
    type Keys = fn(&mut World) -> &mut World;
    let cases: [(Keys, bool); 10] = [
        (|world| world.types("a", "/exit"), true),
        (|world| world.types("a", "two"), false),
        (|world| world.types("a", "two").wait(11), true),
        (|world| world.switches("a", Switch::ToEmpty), false),
        (|world| world.report("a", choice()), true),
        (|world| busy(world).report("a", choice()), false),
        (|world| world.claims("a", "S", Activity::Blocked).report("a", choice()), false),
        (interrupt, true),
        (|world| interrupt(busy(world)), false),
        (|world| interrupt(interrupt(busy(world)).wait(500)), true),
    ];
    for (index, (keys, is_quit)) in cases.into_iter().enumerate() {
        let mut world = claude_with_one_turn();
        keys(&mut world).wait(100).exits("a", Exit::Code(0), Some(100));
        assert_eq!(world.engine.views().is_empty(), is_quit, "case {index}");
    }
}

#[test]
fn across_a_restart_a_key_is_new_only_if_the_earlier_daemon_saw_time_pass() {
    let is_closed = |watched_for| {
        let mut world = claude_with_one_turn();
        world.types("a", "two").wait(watched_for).turn("S", "two").kill_daemon().wait(3_600_000);
        world.exits("a", Exit::Code(0), Some(100)).start_daemon().engine.views().is_empty()
    };
    assert_eq!([is_closed(50), is_closed(500)], [false, true]);
}

#[test]
fn an_answer_that_is_reported_after_its_turn_quits_nothing() {
    let mut world = claude_with_one_turn();
    let pressed_at = busy(&mut world).now;
    world.wait(50).logs("S", &[DONE]).claims("a", "S", Activity::Idle).wait(5000);
    let Some(Input::Host(earlier)) =
        world.events.iter().map(|event| event.input.clone()).rfind(|input| matches!(input, Input::Host(_)))
    else {
        panic!("the host has reported nothing");
    };
    let exited = Report::Exited { exit: Some(Exit::Code(0)), key_age: Some(100), hung_up: false };
    for (n, at, report) in [(earlier.n + 1, pressed_at, choice()), (earlier.n + 2, pressed_at + 100, exited)] {
        world.feed(Input::Host(HostEvent { n, at, report, ..earlier.clone() }));
    }
    assert_eq!(world.wait(10).view("a").resumes, Some("S".into()));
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
