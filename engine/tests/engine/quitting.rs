//! Which last key shows that the user quit.

use paneward_engine::{Activity, Exit, Key, Report, Submit, SubmitKind, Switch};

use crate::outage::claude_with_one_turn;
use crate::world::{World, prompt};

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
