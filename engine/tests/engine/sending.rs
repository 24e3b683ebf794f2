//! Sent prompts, and alerts.

use paneward_engine::sending::{Stage, Stop, check_text, keys, shows_draft};
use paneward_engine::{Activity, AgentKind, Attention, Command, Exit, PaneState, Report, Request, Secret};

use crate::world::{DONE, World, prompt};

impl World {
    fn send(&mut self, ticket: u64) -> &mut Self {
        self.command(Command::Send { pane: "a".into(), ticket, is_command: false })
    }

    fn host_types(&mut self, ticket: u64, text: &str) -> &mut Self {
        self.report("a", Report::Typed { ticket, is_typed: true }).submits("a", text, false)
    }

    fn typed_tickets(&self) -> Vec<u64> {
        self.requests
            .iter()
            .filter_map(|it| if let Request::Type { ticket, .. } = it { Some(*ticket) } else { None })
            .collect()
    }

    fn stages(&self) -> Vec<Stage> {
        self.view("a").sends.iter().map(|send| send.stage).collect()
    }
}

#[test]
fn a_send_waits_for_readiness_and_for_the_turn_before_it() {
    let mut world = World::new();
    assert_eq!(world.amplifier("a").send(1).send(2).wait(9000).typed_tickets(), [0; 0]);
    world.report("a", Report::Ready).host_types(1, "go").logs("S", &[prompt("go")]).wait(3000);
    assert_eq!(world.stages(), [Stage::Taken { seq: Some(1) }, Stage::Waiting { has_draft: false }]);
    assert_eq!(world.command(Command::Unsend { pane: "a".into(), ticket: 1 }).typed_tickets(), [1]);
    assert_eq!(world.logs("S", &[DONE]).host_types(2, "go").turn("S", "go").stages(), [Stage::Taken { seq: Some(2) }]);
}

#[test]
fn a_send_waits_for_the_conversation_that_the_agent_was_told_to_open_but_not_for_ever() {
    let at_home = |is_fresh: bool| {
        let mut world = World::new();
        world.shell("a", true).occupy("a", AgentKind::OpenCode, None, is_fresh).send(1).wait(20_000);
        world.opens("a", &[]).report("a", Report::Ready).wait(3000);
        world
    };
    assert_eq!(at_home(true).typed_tickets(), [1]);
    assert_eq!(at_home(false).typed_tickets(), [0; 0]);
    assert_eq!(at_home(false).claims("a", "fork", Activity::Idle).typed_tickets(), [1]);
    assert_eq!(at_home(false).wait(7000).typed_tickets(), [1]);
}

#[test]
fn a_send_is_typed_once_across_a_restart_and_again_only_if_it_was_declined() {
    let mut world = World::new();
    world.claude("a", "S").send(1).report("a", Report::Typed { ticket: 1, is_typed: false }).wait(500);
    world.kill_daemon().host_types(1, "go").turn("S", "go").start_daemon().send(1).wait(90_000);
    assert_eq!((world.typed_tickets(), world.stages()), (vec![1, 1], vec![Stage::Taken { seq: Some(1) }]));
}

#[test]
fn a_send_ends_with_the_reason() {
    let ends = |act: fn(&mut World) -> &mut World| {
        let mut world = World::new();
        act(world.claude("a", "S").types("a", "one").logs("S", &[prompt("one")]).send(1)).stages()
    };
    assert_eq!(ends(|world| world.claims("a", "S", Activity::Blocked)), [Stage::Failed(Stop::Blocked)]);
    assert_eq!(ends(|world| world.exits("a", Exit::Signal(9), None)), [Stage::Failed(Stop::Gone)]);
    assert_eq!(ends(|world| world.truncates("S")), [Stage::Failed(Stop::SignalLost)]);
    assert_eq!(ends(|world| world.logs("S", &[DONE]).wait(40_000)), [Stage::Failed(Stop::Unconfirmed)]);
}

#[test]
fn text_stays_text() {
    for text in ["", " \n", "a\x1b[201~\r", "a\u{9b}201~", " /clear", "!rm"] {
        assert!(check_text(text, false).is_err(), "{text:?}");
    }
    assert!(check_text("/clear", true).is_ok() && check_text("a\n\t/b", false).is_ok());
    assert_eq!(keys(AgentKind::Codex, "a\nfor $x"), "\x1b[200~a\nfor $x \x1b[201~\r");
    assert_eq!(keys(AgentKind::Claude, "a\n\nb"), "\x1b[200~a\x1b[201~\n\n\x1b[200~b\x1b[201~\r");
    assert_eq!(["❯\u{a0}", "  ┃  ", "[plan]> ", "› a", "  so on"].map(shows_draft), [false, false, false, true, true]);
}

#[test]
fn a_turn_is_unread_and_alerts_once_unless_its_pane_is_in_view() {
    let mut world = World::new();
    world
        .turn("S", "history")
        .wait(5000)
        .resume("a", "S")
        .types("a", "one")
        .turn("S", "one")
        .kill_daemon()
        .start_daemon();
    assert!(world.view("a").is_unread);
    assert!(
        !world
            .report("a", Report::Attention(Attention::Focused))
            .types("a", "two")
            .turn("S", "two")
            .view("a")
            .is_unread
    );
    let alerts = world
        .requests
        .iter()
        .filter_map(|it| if let Request::Alert { is_focused, .. } = it { Some(*is_focused) } else { None });
    assert_eq!(alerts.collect::<Vec<_>>(), [false, true]);
}

/// Something that the engine hears.
type News = fn(&mut World) -> &mut World;

/// Every way to merge the sources that keeps each one's own order.
fn arrivals(sources: &[&[News]]) -> Vec<Vec<News>> {
    if sources.iter().all(|source| source.is_empty()) {
        return vec![Vec::new()];
    }
    let mut orders = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        let Some((first, rest)) = source.split_first() else { continue };
        let mut others = sources.to_vec();
        others[index] = rest;
        orders.extend(arrivals(&others).into_iter().map(|order| [vec![*first], order].concat()));
    }
    orders
}

#[test]
fn a_typed_prompt_is_taken_in_whatever_order_its_host_its_log_and_its_agent_are_heard() {
    let host: &[News] =
        &[|it| it.report("a", Report::Typed { ticket: 1, is_typed: true }), |it| it.submits("a", "go", false)];
    let begins: News = |it| it.logs("S", &[prompt("go")]);
    let ends: News = |it| it.logs("S", &[DONE]);
    let works: News = |it| it.claims("a", "S", Activity::Working);
    let asks: News = |it| it.claims("a", "S", Activity::Blocked);
    let rests: News = |it| it.claims("a", "S", Activity::Idle);
    let turns: [(&[News], &[News], PaneState); 4] = [
        (&[begins], &[works], PaneState::Busy),
        (&[begins], &[works, asks], PaneState::Blocked),
        (&[begins, ends], &[works, rests], PaneState::Idle),
        (&[begins, ends], &[works, asks, works, rests], PaneState::Idle),
    ];
    for (log, agent, state) in turns {
        for order in arrivals(&[host, log, agent]) {
            for has_history in [false, true] {
                let mut world = World::new();
                world.claude("a", "S");
                if has_history {
                    world.types("a", "before").turn("S", "before").wait(5000);
                }
                order.iter().fold(world.send(1), |world, news| news(world)).wait(60_000);
                let taken = Stage::Taken { seq: Some(1 + u64::from(has_history)) };
                let view = world.view("a");
                assert_eq!(
                    (world.stages(), view.state, view.signal_lost),
                    (vec![taken], state, None),
                    "{}",
                    world.told("a")
                );
            }
        }
    }
}

#[test]
fn a_dialog_in_somebody_elses_turn_fails_as_blocked_only_what_was_not_typed() {
    let ends = |host: News| {
        let mut world = World::new();
        world.claude("a", "S").send(1).types("a", "mine").logs("S", &[prompt("mine")]);
        host(world.claims("a", "S", Activity::Blocked).wait(10)).wait(40_000).stages()
    };
    assert_eq!(ends(|it| it.report("a", Report::Typed { ticket: 1, is_typed: false })), [Stage::Failed(Stop::Blocked)]);
    assert_eq!(ends(|it| it.host_types(1, "go")), [Stage::Failed(Stop::Unconfirmed)]);
}

#[test]
fn a_restart_neither_strands_a_send_nor_holds_the_queue_for_a_sender_that_has_left() {
    let mut world = World::new();
    world.claude("a", "S").send(1).kill_daemon().start_daemon().send(1);
    world.host_types(1, "go").turn("S", "go").kill_daemon().start_daemon().send(2);
    assert_eq!(world.typed_tickets(), [1, 1, 2]);
}

#[test]
fn a_host_that_links_anew_is_asked_to_type_only_what_is_unanswered_and_still_safe() {
    let is_asked = |news: News| {
        let mut world = World::new();
        news(world.claude("a", "S").send(1));
        let owed = world.engine.holders().flat_map(|(_, holder)| world.engine.owed_to(holder));
        owed.filter(|request| matches!(request, Request::Type { ticket: 1, .. })).count() == 1
    };
    assert!(is_asked(|it| it));
    assert!(is_asked(|it| it.kill_daemon().start_daemon().send(1)));
    assert!(!is_asked(|it| it.kill_daemon().start_daemon()));
    assert!(!is_asked(|it| it.host_types(1, "go")));
    assert!(!is_asked(|it| it.types("a", "mine")));
}

#[test]
fn what_was_sent_binds_a_pane_whose_host_shows_no_keys() {
    let mut world = World::new();
    world.shell("a", false).occupy("a", AgentKind::Amplifier, None, true).report("a", Report::Ready);
    world.send(1).host_types(1, "go").turn("stranger", "other").turn("S", "go").wait(3000);
    assert_eq!(world.told("a"), "S by prompt, began, taken, 1 completed");
}

#[test]
fn a_taken_send_knows_where_its_turn_is_although_later_turns_were_read_with_it() {
    let mut world = World::new();
    world.claude("a", "S").types("a", "go").turn("S", "go").wait(5000).send(1).host_types(1, "go");
    world.types("a", "next").logs("S", &[prompt("go as rewritten"), DONE, prompt("next"), DONE]);
    let send = world.view("a").sends.remove(0);
    let position = send.position.expect("a position");
    assert_eq!((send.stage, send.has_other_text), (Stage::Taken { seq: Some(2) }, true));
    assert_eq!((position.session.as_str(), position.cursor.offset, position.later_turns), ("S", 600, 1));
}

#[test]
fn a_turn_that_ended_just_before_the_prompt_was_typed_is_not_the_prompts() {
    let mut world = World::new();
    world.claude("a", "S").types("a", "one").turn("S", "one").wait(5000);
    world.turn("S", "typed unseen").send(1).host_types(1, "go").turn("S", "go");
    assert_eq!(world.stages(), [Stage::Taken { seq: Some(3) }]);
}

#[test]
fn a_sent_turn_that_is_left_for_another_conversation_is_marked_as_abandoned() {
    let is_abandoned = |news: News| {
        let mut world = World::new();
        world.claude("a", "S").send(1).host_types(1, "go").logs("S", &[prompt("go")]);
        news(world.claims("a", "S", Activity::Working))
            .claims("a", "T", Activity::Working)
            .wait(3000)
            .types("a", "other")
            .turn("T", "other");
        world.view("a").sends[0].is_abandoned
    };
    assert!(is_abandoned(|world| world));
    assert!(!is_abandoned(|world| world.logs("S", &[DONE])));
}

#[test]
fn a_prompt_that_is_typed_after_it_was_declined_is_no_longer_waiting() {
    let mut world = World::new();
    world.claude("a", "S").send(1).report("a", Report::Typed { ticket: 1, is_typed: false }).host_types(1, "go");
    assert!(matches!(world.stages()[..], [Stage::Typed { .. }]));
}

#[test]
fn a_failed_send_says_whether_it_may_have_been_typed() {
    let mut world = World::new();
    world.claude("a", "S").send(1).send(2).exits("a", Exit::Signal(9), None);
    assert_eq!(world.view("a").sends.iter().map(|send| send.may_be_typed).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_sent_prompt_is_not_tied_to_a_turn_whose_keys_were_not_seen() {
    let sent = |logged: &[&str]| {
        let mut world = World::new();
        world.shell("a", false).occupy("a", AgentKind::Claude, None, true).claims("a", "S", Activity::Idle);
        let facts: Vec<_> = logged.iter().flat_map(|text| [prompt(text), DONE]).collect();
        let send = world.send(1).host_types(1, "go").logs("S", &facts).wait(3000).view("a").sends.remove(0);
        (send.stage, send.position.and_then(|position| position.digest))
    };
    // The reply is read only from a turn that has the sent text, whichever turn was taken for it.
    let taken = |seq| (Stage::Taken { seq: Some(seq) }, Some(Secret::default().digest_text(b"go")));
    assert_eq!(sent(&["go", "other"]), taken(1));
    assert_eq!(sent(&["go", "go"]), taken(1));
    assert_eq!(sent(&["other", "go"]), taken(2));
    assert_eq!(sent(&["other"]), taken(1));
}
