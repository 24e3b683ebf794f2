//! Sent prompts, and alerts.

use paneward_engine::sending::{Stage, Stop, check_text, keys, needs_late_enter, shows_draft};
use paneward_engine::{
    Activity, AgentKind, Attention, Command, Exit, Fact, Outcome, PaneState, Report, Request, Secret,
};

use crate::world::{DONE, Launch, Steps, World, prompt};

impl World {
    fn send(&mut self, ticket: u64) -> &mut Self {
        self.command(Command::Send { pane: "a".into(), ticket, is_command: false })
    }

    fn host_types(&mut self, ticket: u64, text: &str) -> &mut Self {
        self.report("a", Report::Typed { ticket, is_typed: true }).pastes("a", text)
    }

    /// The ticket of each request to type so far.
    fn typed_tickets(&self) -> Vec<u64> {
        let mut tickets = Vec::new();
        for request in &self.requests {
            if let Request::Type { ticket, .. } = request {
                tickets.push(*ticket);
            }
        }
        tickets
    }

    fn stages(&self) -> Vec<Stage> {
        self.view("a").sends.iter().map(|send| send.stage).collect()
    }
}

#[test]
fn a_send_waits_for_readiness_and_for_the_turn_before_it() {
    let mut world = World::new();
    world.starts_amplifier("a").send(1).send(2).wait(9000);
    assert_eq!(world.typed_tickets(), [0; 0]);
    world.report("a", Report::Ready).host_types(1, "go").logs("S", &[prompt("go")]).wait(3000);
    assert_eq!(world.stages(), [Stage::Taken { seq: Some(1) }, Stage::Waiting { has_draft: false }]);
    world.command(Command::Unsend { pane: "a".into(), ticket: 1 });
    assert_eq!(world.typed_tickets(), [1]);
    world.logs("S", &[DONE]).host_types(2, "go").turn("S", "go");
    assert_eq!(world.stages(), [Stage::Taken { seq: Some(2) }]);
}

#[test]
fn a_send_waits_for_the_session_that_the_agent_was_told_to_open_but_not_for_ever() {
    let on_home_screen = |launch: Launch| {
        let mut world = World::new();
        world.opens_pane("a").launches("a", AgentKind::OpenCode, launch).send(1).wait(20_000);
        world.has_open("a", &[]).report("a", Report::Ready).wait(3000);
        world
    };
    assert_eq!(on_home_screen(Launch::Fresh).typed_tickets(), [1]);
    assert_eq!(on_home_screen(Launch::ResumeUnnamed).typed_tickets(), [0; 0]);
    assert_eq!(on_home_screen(Launch::ResumeUnnamed).claims("a", "fork", Activity::Idle).typed_tickets(), [1]);
    assert_eq!(on_home_screen(Launch::ResumeUnnamed).wait(7000).typed_tickets(), [1]);
}

#[test]
fn a_send_is_typed_once_across_a_restart_and_again_only_if_it_was_declined() {
    let mut world = World::new();
    world.starts_claude("a", "S").send(1).report("a", Report::Typed { ticket: 1, is_typed: false }).wait(500);
    world.kill_daemon().host_types(1, "go").turn("S", "go").start_daemon();
    world.send(1).wait(90_000);
    assert_eq!(world.typed_tickets(), vec![1, 1]);
    assert_eq!(world.stages(), vec![Stage::Taken { seq: Some(1) }]);
}

#[test]
fn a_send_ends_with_the_reason() {
    let stages_after = |while_waiting: Steps| {
        let mut world = World::new();
        world.starts_claude("a", "S").types("a", "one").logs("S", &[prompt("one")]).send(1);
        while_waiting(&mut world);
        world.stages()
    };
    assert_eq!(stages_after(|world| world.claims("a", "S", Activity::Blocked)), [Stage::Failed(Stop::Blocked)]);
    assert_eq!(stages_after(|world| world.exits("a", Exit::Signal(9), None)), [Stage::Failed(Stop::Gone)]);
    assert_eq!(stages_after(|world| world.cuts("S", 0)), [Stage::Failed(Stop::SignalLost)]);
    assert_eq!(stages_after(|world| world.logs("S", &[DONE]).wait(40_000)), [Stage::Failed(Stop::Unconfirmed)]);
}

#[test]
fn a_send_to_an_opencode_without_its_plugin_waits_only_for_a_history_to_be_drawn() {
    for (launch, typed_at_first) in [(Launch::Fresh, vec![1]), (Launch::Resume("S"), vec![])] {
        let mut world = World::new();
        world.turn("S", "one").wait(5000).opens_pane("a").launches("a", AgentKind::OpenCode, launch);
        world.report("a", Report::Ready).send(1).wait(2900);
        assert_eq!(world.typed_tickets(), typed_at_first);
        assert_eq!(world.wait(200).typed_tickets(), [1]);
    }
}

#[test]
fn a_send_to_copilot_waits_after_an_interrupt_and_not_after_another_end() {
    for (outcome, typed_at_once) in [(Outcome::Interrupted, vec![]), (Outcome::Completed, vec![1])] {
        let mut world = World::new();
        world.opens_pane("a").launches("a", AgentKind::Copilot, Launch::Fresh);
        world.has_open("a", &["S"]).report("a", Report::Ready).wait(1000);
        world.types("a", "work").logs("S", &[prompt("work"), Fact::End(outcome)]).send(1).wait(500);
        assert_eq!(world.typed_tickets(), typed_at_once);
        assert_eq!(world.wait(1500).typed_tickets(), [1]);
    }
}

#[test]
fn a_command_is_typed_as_opencodes_menu_and_shell_mode_need_it() {
    for (text, wanted, is_late) in [
        (" /new\n", "\x1b[200~/new\x1b[201~\r", true),
        ("/review", "\x1b[200~/review \x1b[201~\r", false),
        ("!ls -l", "!\x1b[200~ls -l\x1b[201~\r", false),
        ("not /new", "\x1b[200~not /new\x1b[201~\r", false),
    ] {
        assert_eq!(keys(AgentKind::OpenCode, text), wanted);
        assert_eq!(needs_late_enter(AgentKind::OpenCode, text), is_late, "{text:?}");
    }
    assert!(!needs_late_enter(AgentKind::Codex, "/new"));
}

#[test]
fn a_sent_text_cannot_act_as_keys_or_as_a_command() {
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
    world.turn("S", "history").wait(5000);
    world.resumes_amplifier("a", "S").types("a", "one").turn("S", "one");
    world.kill_daemon().start_daemon();
    assert!(world.view("a").is_unread);
    world.report("a", Report::Attention(Attention::Focused)).types("a", "two").turn("S", "two");
    assert!(!world.view("a").is_unread);

    let mut focus_at_alerts = Vec::new();
    for request in &world.requests {
        if let Request::Alert { is_focused, .. } = request {
            focus_at_alerts.push(*is_focused);
        }
    }
    assert_eq!(focus_at_alerts, [false, true]);
}

/// Every way to merge the sources that keeps each one's own order.
fn interleavings(sources: &[&[Steps]]) -> Vec<Vec<Steps>> {
    if sources.iter().all(|source| source.is_empty()) {
        return vec![Vec::new()];
    }
    let mut orders = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        let Some((first, rest)) = source.split_first() else { continue };
        let mut others = sources.to_vec();
        others[index] = rest;
        for mut order in interleavings(&others) {
            order.insert(0, *first);
            orders.push(order);
        }
    }
    orders
}

#[test]
fn a_typed_prompt_is_taken_in_whatever_order_its_host_its_log_and_its_agent_are_heard() {
    let host: &[Steps] =
        &[|world| world.report("a", Report::Typed { ticket: 1, is_typed: true }), |world| world.pastes("a", "go")];
    let begins: Steps = |world| world.logs("S", &[prompt("go")]);
    let ends: Steps = |world| world.logs("S", &[DONE]);
    let works: Steps = |world| world.claims("a", "S", Activity::Working);
    let asks: Steps = |world| world.claims("a", "S", Activity::Blocked);
    let rests: Steps = |world| world.claims("a", "S", Activity::Idle);
    let turns: [(&[Steps], &[Steps], PaneState); 4] = [
        (&[begins], &[works], PaneState::Busy),
        (&[begins], &[works, asks], PaneState::Blocked),
        (&[begins, ends], &[works, rests], PaneState::Idle),
        (&[begins, ends], &[works, asks, works, rests], PaneState::Idle),
    ];
    for (log, agent, state) in turns {
        for order in interleavings(&[host, log, agent]) {
            for has_history in [false, true] {
                let mut world = World::new();
                world.starts_claude("a", "S");
                if has_history {
                    world.types("a", "before").turn("S", "before").wait(5000);
                }
                world.send(1);
                for step in &order {
                    step(&mut world);
                }
                world.wait(60_000);

                let taken = Stage::Taken { seq: Some(1 + u64::from(has_history)) };
                let view = world.view("a");
                assert_eq!(world.stages(), vec![taken], "{}", world.summary("a"));
                assert_eq!(view.state, state, "{}", world.summary("a"));
                assert_eq!(view.signal_lost, None, "{}", world.summary("a"));
            }
        }
    }
}

#[test]
fn a_dialog_in_somebody_elses_turn_fails_as_blocked_only_what_was_not_typed() {
    let stages_after = |host_answers: Steps| {
        let mut world = World::new();
        world.starts_claude("a", "S").send(1).types("a", "mine").logs("S", &[prompt("mine")]);
        world.claims("a", "S", Activity::Blocked).wait(10);
        host_answers(&mut world).wait(40_000);
        world.stages()
    };
    assert_eq!(
        stages_after(|world| world.report("a", Report::Typed { ticket: 1, is_typed: false })),
        [Stage::Failed(Stop::Blocked)]
    );
    assert_eq!(stages_after(|world| world.host_types(1, "go")), [Stage::Failed(Stop::Unconfirmed)]);
}

#[test]
fn a_restart_neither_strands_a_send_nor_holds_the_queue_for_a_sender_that_has_left() {
    let mut world = World::new();
    world.starts_claude("a", "S").send(1).kill_daemon().start_daemon();
    world.send(1);
    world.host_types(1, "go").turn("S", "go");
    world.kill_daemon().start_daemon();
    world.send(2);
    assert_eq!(world.typed_tickets(), [1, 1, 2]);
}

#[test]
fn a_host_that_links_anew_is_asked_to_type_only_what_is_unanswered_and_still_safe() {
    let is_asked = |meanwhile: Steps| {
        let mut world = World::new();
        world.starts_claude("a", "S").send(1);
        meanwhile(&mut world);
        let repeated = world.engine.holders().flat_map(|(_, holder)| world.engine.requests_missed_by(holder));
        repeated.filter(|request| matches!(request, Request::Type { ticket: 1, .. })).count() == 1
    };
    assert!(is_asked(|world| world));
    assert!(is_asked(|world| world.kill_daemon().start_daemon().send(1)));
    assert!(!is_asked(|world| world.kill_daemon().start_daemon()));
    assert!(!is_asked(|world| world.host_types(1, "go")));
    assert!(!is_asked(|world| world.types("a", "mine")));
}

#[test]
fn what_was_sent_binds_a_pane_whose_host_shows_no_keys() {
    let mut world = World::new();
    world.adopts_pane("a").launches("a", AgentKind::Amplifier, Launch::Fresh).report("a", Report::Ready);
    world.send(1).host_types(1, "go").turn("stranger", "other");
    world.turn("S", "go").wait(3000);
    assert_eq!(world.summary("a"), "S by prompt, began, taken, 1 completed");
}

#[test]
fn a_taken_send_knows_where_its_turn_is_although_later_turns_were_read_with_it() {
    let mut world = World::new();
    world.starts_claude("a", "S").types("a", "go").turn("S", "go").wait(5000);
    world.send(1).host_types(1, "go");
    world.types("a", "next").logs("S", &[prompt("go as rewritten"), DONE, prompt("next"), DONE]);
    let send = world.view("a").sends.remove(0);
    let position = send.position.expect("a position");
    assert_eq!(send.stage, Stage::Taken { seq: Some(2) });
    assert!(send.has_other_text);
    assert_eq!(position.session.as_str(), "S");
    assert_eq!(position.cursor.offset, 600);
    assert_eq!(position.later_turns, 1);
}

#[test]
fn a_turn_that_ended_just_before_the_prompt_was_typed_is_not_the_prompts() {
    let mut world = World::new();
    world.starts_claude("a", "S").types("a", "one").turn("S", "one").wait(5000);
    world.turn("S", "typed unseen").send(1).host_types(1, "go").turn("S", "go");
    assert_eq!(world.stages(), [Stage::Taken { seq: Some(3) }]);
}

#[test]
fn a_sent_turn_that_is_left_for_another_session_is_marked_as_abandoned() {
    let is_abandoned = |meanwhile: Steps| {
        let mut world = World::new();
        world.starts_claude("a", "S").send(1).host_types(1, "go").logs("S", &[prompt("go")]);
        world.claims("a", "S", Activity::Working);
        meanwhile(&mut world);
        world.claims("a", "T", Activity::Working).wait(3000).types("a", "other").turn("T", "other");
        world.view("a").sends[0].is_abandoned
    };
    assert!(is_abandoned(|world| world));
    assert!(!is_abandoned(|world| world.logs("S", &[DONE])));
}

#[test]
fn a_prompt_that_is_typed_after_it_was_declined_is_no_longer_waiting() {
    let mut world = World::new();
    world.starts_claude("a", "S").send(1).report("a", Report::Typed { ticket: 1, is_typed: false });
    world.host_types(1, "go");
    assert!(matches!(world.stages()[..], [Stage::Typed { .. }]));
}

#[test]
fn a_failed_send_says_whether_it_may_have_been_typed() {
    let mut world = World::new();
    world.starts_claude("a", "S").send(1).send(2).exits("a", Exit::Signal(9), None);
    assert_eq!(world.view("a").sends.iter().map(|send| send.may_be_typed).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_sent_prompt_is_not_tied_to_a_turn_whose_keys_were_not_seen() {
    let sent = |logged: &[&str]| {
        let mut world = World::new();
        world.adopts_pane("a").launches("a", AgentKind::Claude, Launch::Fresh).claims("a", "S", Activity::Idle);
        let facts: Vec<_> = logged.iter().flat_map(|text| [prompt(text), DONE]).collect();
        world.send(1).host_types(1, "go").logs("S", &facts).wait(3000);
        let send = world.view("a").sends.remove(0);
        (send.stage, send.position.and_then(|position| position.digest))
    };
    // The reply is read only from a turn that has the sent text, whichever turn was taken for it.
    let taken = |seq| (Stage::Taken { seq: Some(seq) }, Some(Secret::default().digest_text(b"go")));
    assert_eq!(sent(&["go", "other"]), taken(1));
    assert_eq!(sent(&["go", "go"]), taken(1));
    assert_eq!(sent(&["other", "go"]), taken(2));
    assert_eq!(sent(&["other"]), taken(1));
}

#[test]
fn a_blank_pane_that_is_lost_while_a_sent_prompt_is_being_typed_may_have_had_it() {
    let verdict = |before_loss: Steps| {
        let mut world = World::new();
        before_loss(world.starts_amplifier("a").report("a", Report::Ready).wait(9000));
        world.loses_power().restores("a").verdict_or_doubt()
    };
    assert_eq!(verdict(|world| world), "OK");
    assert_eq!(verdict(|world| world.send(1)), "MayHaveLeft");
}
