//! Which reports of a holder are taken, and when one must wait.

use paneward_engine::{AgentKind, DecisionKind, Engine, HostEvent, Input, PaneRecord, Report, Request, Switch};

use crate::world::{CWD, DONE, Launch, World, claude_with_one_turn, prompt};

fn latest_record(world: &World) -> PaneRecord {
    let record = world.requests.iter().rev().find_map(|request| match request {
        Request::Remember(record) => Some(PaneRecord::clone(record)),
        _ => None,
    });
    record.unwrap()
}

#[test]
fn a_report_has_been_taken_only_if_its_holder_has_sent_that_number() {
    let world = claude_with_one_turn();
    let last = world.host_events().pop().unwrap();
    assert!(world.engine.has_taken(&last));
    assert!(world.engine.has_taken(&HostEvent { n: 1, ..last.clone() }));
    assert!(!world.engine.has_taken(&HostEvent { n: last.n + 1, ..last.clone() }));
    assert!(!world.engine.has_taken(&HostEvent { holder: "another".into(), ..last }));
}

#[test]
fn a_pane_that_is_known_only_from_a_dead_holders_record_is_handed_to_the_next_holder() {
    let mut world = claude_with_one_turn();
    let before_crash = world.engine.clone();
    world.crashes("a").restores("a");
    let record = latest_record(&world);

    for what_is_left in [Engine::default(), before_crash] {
        world.kill_daemon().wait(60_000).engine = what_is_left;
        world.start_daemon().loses_holders().feed(Input::RecordFound(record.clone()));
        world.wait(5000).opens_pane("a");
        assert!(world.view("a").running);
        assert_eq!(world.judgement("a").before.session, Some("S".into()));
    }
}

#[test]
fn a_switch_waits_for_one_read_of_the_session_that_it_leaves() {
    let mut world = World::new();
    world.opens_pane("a").launches("a", AgentKind::Codex, Launch::Fresh).wait(100).asks("one");
    world.types("a", "two").logs("S", &[prompt("two")]).wait(3000).decisions.clear();
    world.loses_notifications = true;
    world.logs("S", &[DONE]).switches("a", Switch::ToEmpty).wait(1);
    assert_eq!(world.summary("a"), "2 completed, withdrawn");
}

#[test]
fn a_pane_beyond_the_limit_is_not_tracked_and_the_user_is_warned() {
    let mut world = World::new();
    for number in 0..=4096 {
        let name = format!("p{number}");
        let report = Report::Started { pid: 1, cwd: CWD.into(), shows_keys: true };
        let event = HostEvent { pane: name.as_str().into(), holder: name.as_str().into(), n: 1, at: world.now, report };
        world.feed(Input::Host(event));
    }
    assert!(world.engine.view(&"p4095".into()).is_some());
    assert!(world.engine.view(&"p4096".into()).is_none());
    assert!(matches!(world.decisions.last().unwrap().kind, DecisionKind::Warning { .. }));
}
