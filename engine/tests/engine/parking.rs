//! When a pane is parked, what keeps it from that, and how it is woken.

use paneward_engine::ledger::Status;
use paneward_engine::parking::ParkRefusal;
use paneward_engine::restore::Obstacle;
use paneward_engine::sending::{Stage, Stop};
use paneward_engine::verify::{Gap, Verdict, compare};
use paneward_engine::{
    Activity, AgentKind, Command, Doubt, Engine, Exit, Input, Millis, PaneState, Refusal, Report, Request, parse_span,
};
use proptest::prelude::*;
use proptest::sample::select;

use crate::world::{
    Launch, Steps, World, adopted_with_one_turn, amplifier_with_one_turn, claude_with_one_turn, loaded, prompt,
};

const HOUR: Millis = 3_600_000;

impl World {
    fn asks_to_park(&mut self) -> &mut Self {
        self.command(Command::Park { pane: "a".into(), idle_for: None })
    }

    fn surveys(&self) -> usize {
        self.requests.iter().filter(|request| matches!(request, Request::SurveyForParking { .. })).count()
    }

    fn orders(&self) -> usize {
        self.requests.iter().filter(|request| matches!(request, Request::Park { .. })).count()
    }

    fn typings(&self) -> usize {
        self.requests.iter().filter(|request| matches!(request, Request::Type { .. })).count()
    }

    /// The driver answers the latest request for a survey, if there has been one.
    fn survey_finds(&mut self, refusal: Option<ParkRefusal>) -> &mut Self {
        let asked = self.requests.iter().rev().find_map(|request| match request {
            Request::SurveyForParking { asked, .. } => Some(*asked),
            _ => None,
        });
        if let Some(asked) = asked {
            self.feed(Input::SurveyedForParking { pane: "a".into(), asked, refusal });
        }
        self.wait(10)
    }

    fn holder_ends_agent(&mut self) -> &mut Self {
        self.report("a", Report::Exited { exit: Some(Exit::Signal(1)), key_age: None, hung_up: true }).wait(10)
    }

    fn orders_parking(&mut self) -> &mut Self {
        let earlier = self.orders();
        self.asks_to_park().wait(10).survey_finds(None);
        assert_eq!(self.orders(), earlier + 1, "{:?}", self.view("a").not_parked);
        self
    }

    fn parks(&mut self) -> &mut Self {
        self.orders_parking().report("a", Report::Parking).holder_ends_agent()
    }

    fn sets_park_after(&mut self, after: Option<Millis>) -> &mut Self {
        self.feed(Input::ParkAfter(after));
        self
    }

    fn queues_prompt(&mut self) -> &mut Self {
        self.command(Command::Send { pane: "a".into(), ticket: 1, is_command: false })
    }
}

#[test]
fn a_parked_pane_is_idle_and_ok_and_wakes_in_its_session() {
    for mut world in [claude_with_one_turn(), amplifier_with_one_turn()] {
        world.report("a", Report::Ready).wait(3000);
        let before = world.engine.snapshot();
        world.parks().wait(HOUR);
        let view = world.view("a");
        assert_eq!((view.is_parked, view.running, view.state, view.gap), (true, false, PaneState::Idle, None));
        assert_eq!((world.summary("a").as_str(), world.verdict("a")), ("parked", Verdict::Ok));
        assert_eq!(compare(&before, &world.engine.snapshot())[0].verdict, Verdict::Ok);
        assert_eq!(world.engine.deadline(), None);

        world.restores("a").wait(3000);
        assert!(world.summary("a").ends_with("woken"), "{}", world.summary("a"));
        let view = world.view("a");
        assert_eq!((view.is_parked, view.running, view.turns, world.verdict("a")), (false, true, 1, Verdict::Ok));
        world.parks();
        assert_eq!(world.verdict("a"), Verdict::Ok);
    }
}

#[test]
fn parking_and_waking_neither_end_a_session_in_the_history_nor_count_as_its_restore() {
    let mut world = claude_with_one_turn();
    world.parks().restores("a").asks("two").parks().command(Command::Close { pane: "a".into() });
    let spans: Vec<_> = world.filed_spans().iter().map(|span| (span.status, span.turns, span.is_restore)).collect();
    assert_eq!(spans, [(Status::Running, 0, false), (Status::Completed, 2, false)]);
    assert!(world.engine.is_empty());
}

#[test]
fn each_sign_of_use_or_doubt_is_a_reason_to_refuse() {
    let cases: [(Steps, ParkRefusal); 10] = [
        (|world| world.crashes("a"), ParkRefusal::Down),
        (|world| world.report("a", Report::Vacated).wait(10_000), ParkRefusal::NoAgent),
        (|world| world.types("a", "two"), ParkRefusal::Busy),
        (|world| world.claims("a", "S", Activity::Working).logs("S", &[prompt("two")]).wait(5000), ParkRefusal::Busy),
        (|world| world.claims("a", "S", Activity::Blocked), ParkRefusal::Blocked),
        (|world| world.claims("a", "S", Activity::Working), ParkRefusal::BackgroundWork),
        (|world| world.queues_prompt(), ParkRefusal::PromptWaiting),
        (|world| world.counts_as(loaded(1)), ParkRefusal::HistoryLost),
        (|world| world.counts_fail(), ParkRefusal::Unproven(Doubt::Uncounted)),
        (|world| world.report("a", Report::LaunchSaved(false)), ParkRefusal::Obstacle(Obstacle::NoLaunchRecord)),
    ];
    for (steps, refusal) in cases {
        let mut world = claude_with_one_turn();
        steps(&mut world).asks_to_park().wait(10).survey_finds(None);
        let view = world.view("a");
        assert_eq!((view.not_parked, view.is_parking, world.orders()), (Some(refusal), false, 0));
        assert!(world.summary("a").ends_with("refused"));
    }

    let mut adopted = adopted_with_one_turn(AgentKind::Claude);
    assert_eq!(adopted.asks_to_park().view("a").not_parked, Some(ParkRefusal::NotInHolder));
}

#[test]
fn what_the_survey_or_the_holder_finds_is_the_reason_and_the_pane_runs_on() {
    let mut world = claude_with_one_turn();
    world.asks_to_park().survey_finds(Some(ParkRefusal::UserProcess { pid: 7 }));
    assert_eq!((world.view("a").not_parked, world.orders()), (Some(ParkRefusal::UserProcess { pid: 7 }), 0));
    world.orders_parking().report("a", Report::NotParked(ParkRefusal::Draft));
    assert_eq!(world.view("a").not_parked, Some(ParkRefusal::Draft));
    world.orders_parking().wait(5000);
    assert_eq!((world.view("a").not_parked, world.view("a").running), (Some(ParkRefusal::TimedOut), true));
    assert_eq!(world.parks().view("a").not_parked, None);
}

#[test]
fn an_agent_gets_time_to_store_its_last_turn() {
    let mut world = claude_with_one_turn();
    world.types("a", "two").turn("S", "two").asks_to_park().wait(2000);
    assert_eq!(world.surveys(), 0);
    assert_eq!(world.wait(10).surveys(), 1);
}

#[test]
fn a_turn_during_the_checks_stops_the_order_even_if_its_notification_is_lost() {
    let mut world = claude_with_one_turn();
    world.asks_to_park().wait(10).loses_notifications = true;
    world.claims("a", "S", Activity::Working).logs("S", &[prompt("unasked")]).survey_finds(None).wait(5000);
    assert_eq!((world.view("a").state, world.view("a").is_parking, world.orders()), (PaneState::Busy, false, 0));

    let mut world = claude_with_one_turn();
    world.asks_to_park().wait(10).asks("two").survey_finds(None);
    assert_eq!((world.view("a").not_parked, world.orders()), (Some(ParkRefusal::Busy), 0));
}

#[test]
fn the_order_names_the_last_report_that_it_rests_on() {
    let mut world = claude_with_one_turn();
    world.orders_parking();
    let last_report = world.host_events().last().unwrap().n;
    assert!(
        world.requests.iter().any(|it| matches!(it, Request::Park { order, .. } if order.last_report == last_report))
    );
}

#[test]
fn a_turn_that_begins_after_the_order_has_the_pane_woken_again() {
    let mut world = claude_with_one_turn();
    assert!(!world.parks().requests.contains(&Request::Wake("a".into())));

    let mut world = claude_with_one_turn();
    world.orders_parking().report("a", Report::Parking);
    world.claims("a", "S", Activity::Working).logs("S", &[prompt("unasked")]).holder_ends_agent();
    assert!(world.requests.contains(&Request::Wake("a".into())));
    assert_eq!(world.restores("a").view("a").not_parked, Some(ParkRefusal::TurnCutOff));
}

#[test]
fn a_prompt_that_comes_after_the_order_is_typed_once_and_only_after_the_proof() {
    let mut world = claude_with_one_turn();
    world.orders_parking().queues_prompt().report("a", Report::Parking).holder_ends_agent().wait(1000);
    world.lag = 1000;
    world.restores("a");
    assert_eq!((world.view("a").is_ready, world.view("a").is_restoring, world.typings()), (true, true, 0));
    world.wait(10_000);
    assert_eq!((world.view("a").is_restoring, world.typings()), (false, 1));
}

#[test]
fn a_prompt_is_not_typed_into_a_pane_that_wakes_without_its_history() {
    let mut world = claude_with_one_turn();
    world.parks().queues_prompt().cuts("S", 1).restores("a").wait(5000);
    assert_eq!(world.verdict("a"), Verdict::HistoryLost);
    assert_eq!((world.view("a").sends[0].stage, world.typings()), (Stage::Failed(Stop::NotWoken), 0));
    // Parking it again must not make the loss pass.
    assert_eq!(world.asks_to_park().wait(10).survey_finds(None).view("a").not_parked, Some(ParkRefusal::HistoryLost));
}

#[test]
fn a_pane_stays_parked_through_a_power_cut_and_is_ok_only_while_its_history_is_there() {
    let mut world = claude_with_one_turn();
    world.parks().loses_power().recounts();
    assert_eq!((world.view("a").is_parked, world.verdict("a")), (true, Verdict::Ok));
    let stored: Engine = serde_json::from_value(serde_json::to_value(&world.engine).unwrap()).unwrap();
    assert_eq!(stored, world.engine);

    world.cuts("S", 1).recounts();
    assert_eq!((world.verdict("a"), world.view("a").gap), (Verdict::HistoryLost, Some(Gap::HistoryLost)));
}

#[test]
fn a_power_cut_parks_only_a_pane_whose_holder_had_obeyed() {
    let mut world = claude_with_one_turn();
    assert_eq!(world.orders_parking().loses_power().view("a").state, PaneState::Down);
    let mut world = claude_with_one_turn();
    assert!(world.orders_parking().report("a", Report::Parking).loses_power().view("a").is_parked);
}

#[test]
fn a_new_daemon_surveys_again() {
    let mut world = claude_with_one_turn();
    world.asks_to_park().kill_daemon().wait(100).start_daemon().survey_finds(None);
    assert_eq!((world.surveys(), world.orders()), (2, 1));
}

#[test]
fn a_wake_that_is_held_leaves_the_pane_parked_and_one_that_dies_leaves_it_down() {
    let mut world = claude_with_one_turn();
    world.parks().command(Command::Hold { pane: "a".into(), obstacle: Obstacle::MissingConversation });
    assert_eq!((world.view("a").is_parked, world.verdict("a")), (true, Verdict::NotRespawned));

    world.begins_restore("a").opens_pane("a").launches("a", AgentKind::Claude, Launch::Resume("S"));
    world.exits("a", Exit::Code(1), None);
    assert_eq!((world.view("a").state, world.verdict("a")), (PaneState::Down, Verdict::NotRespawned));
    assert_eq!(world.restores("a").verdict("a"), Verdict::Ok);
}

#[test]
fn a_parked_pane_keeps_its_name() {
    let mut world = claude_with_one_turn();
    let named = world.parks().engine.name_pane(Some("a".into()), AgentKind::Claude, &[]);
    assert_eq!(named, Err(Refusal::NameInUse("a".into())));
}

#[test]
fn the_setting_parks_a_pane_that_has_been_idle_for_that_long_and_no_other() {
    let mut world = claude_with_one_turn();
    assert_eq!(world.wait(100 * HOUR).surveys(), 0);

    world.asks("two").sets_park_after(Some(2 * HOUR)).wait(HOUR).asks("three").wait(2 * HOUR - 10_000);
    assert_eq!(world.surveys(), 0);
    world.wait(10_000).survey_finds(None);
    assert_eq!(world.orders(), 1);

    let mut adopted = adopted_with_one_turn(AgentKind::Claude);
    assert_eq!(adopted.sets_park_after(Some(HOUR)).wait(10_000).engine.deadline(), None);
}

#[test]
fn the_setting_tries_again_later_tells_a_reason_once_and_stops_when_it_is_removed() {
    let mut world = claude_with_one_turn();
    world.sets_park_after(Some(HOUR));
    for surveys in 1..=3 {
        world.wait(HOUR).survey_finds(Some(ParkRefusal::UserProcess { pid: 7 }));
        assert_eq!((world.surveys(), world.summary("a").as_str()), (surveys, "refused"));
    }
    world.wait(HOUR).sets_park_after(None).survey_finds(None).wait(10 * HOUR);
    assert_eq!((world.surveys(), world.orders()), (4, 0));
}

#[test]
fn a_pane_that_is_not_idle_enough_is_passed_over_without_a_decision() {
    let mut world = claude_with_one_turn();
    world.command(Command::Park { pane: "a".into(), idle_for: Some(HOUR) });
    assert_eq!((world.view("a").not_parked, world.summary("a").as_str()), (Some(ParkRefusal::RecentlyUsed), ""));
    world.wait(HOUR).command(Command::Park { pane: "a".into(), idle_for: Some(HOUR) });
    assert_eq!(world.surveys(), 1);
}

#[test]
fn a_length_of_time_needs_its_unit() {
    for (text, millis) in
        [("90s", 90_000), ("30m", HOUR / 2), (" 2h ", 2 * HOUR), ("1h30m", 5_400_000), ("1d", 24 * HOUR)]
    {
        assert_eq!(parse_span(text), Some(millis), "{text}");
    }
    for text in ["", "30", "-5m", "soon", "1 month", "99999999999999999999h"] {
        assert_eq!(parse_span(text), None, "{text}");
    }
}

/// What a user, a script, the driver, the holder or the machine can do next.
#[derive(Clone, Copy, Debug)]
enum Move {
    Wait(Millis),
    AskToPark,
    SetAfter(Option<Millis>),
    AnswerSurvey,
    Obey,
    EndAgent,
    Converse,
    Send,
    Wake,
    RestartDaemon,
    CutPower,
}

const MOVES: &[Move] = &[
    Move::Wait(1),
    Move::Wait(2500),
    Move::Wait(2500),
    Move::Wait(200_000),
    Move::AskToPark,
    Move::AskToPark,
    Move::SetAfter(Some(1000)),
    Move::SetAfter(None),
    Move::AnswerSurvey,
    Move::AnswerSurvey,
    Move::AnswerSurvey,
    Move::Obey,
    Move::Obey,
    Move::Obey,
    Move::EndAgent,
    Move::EndAgent,
    Move::Converse,
    Move::Send,
    Move::Wake,
    Move::RestartDaemon,
    Move::CutPower,
];

/// Makes each move that is possible when its time comes. Returns how many turns the user had.
fn play(world: &mut World, moves: &[Move]) -> u64 {
    let mut turns = 1;
    let mut orders_seen = 0;
    let mut is_ending = false;
    for (index, next) in moves.iter().enumerate() {
        let is_running = world.view("a").running;
        let has_order = is_running && !is_ending && world.orders() > orders_seen;
        match *next {
            Move::Wait(span) => world.wait(span),
            Move::AskToPark => world.asks_to_park(),
            Move::SetAfter(after) => world.sets_park_after(after),
            Move::AnswerSurvey => world.survey_finds(None),
            Move::Obey if has_order => {
                orders_seen = world.orders();
                is_ending = true;
                world.report("a", Report::Parking)
            }
            Move::EndAgent if is_running && is_ending => world.holder_ends_agent(),
            Move::Converse if is_running && !is_ending => {
                // A holder obeys no order from before a key.
                orders_seen = world.orders();
                turns += 1;
                world.types("a", &index.to_string()).turn("S", &index.to_string())
            }
            Move::Send => world.command(Command::Send { pane: "a".into(), ticket: index as u64, is_command: false }),
            Move::Wake if !is_running => {
                orders_seen = world.orders();
                is_ending = false;
                world.restores("a")
            }
            Move::RestartDaemon => world.kill_daemon().wait(100).start_daemon(),
            Move::CutPower => world.loses_power(),
            Move::Obey | Move::EndAgent | Move::Converse | Move::Wake => continue,
        };
    }
    if is_ending && world.view("a").running {
        world.holder_ends_agent();
    }
    turns
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn in_any_order_of_events_each_attempt_ends_and_the_pane_comes_back_with_every_turn(
        moves in prop::collection::vec(select(MOVES), 1..60),
    ) {
        let mut world = claude_with_one_turn();
        let turns = play(&mut world, &moves);
        world.sets_park_after(None).wait(HOUR);
        prop_assert!(!world.view("a").is_parking);
        prop_assert!(!world.requests.contains(&Request::Wake("a".into())), "no turn was cut off");
        if !world.view("a").running {
            world.restores("a").wait(5000);
        }
        prop_assert_eq!((world.view("a").turns, world.verdict("a")), (turns, Verdict::Ok), "{}", world.summary("a"));
    }
}
