//! Which requests start a job.

use paneward_engine::{Millis, Time};
use paneward_fleet_engine::Token;
use paneward_fleet_engine::gate::{
    ABANDONED_AFTER, Control, Effect, Gate, Input, LEASE_LASTS, MAX_JOBS, NAME_HELD_FOR,
};
use paneward_fleet_engine::requests::{Action, Answer, Assignment, Job, Output, Refusal, Request};
use paneward_fleet_engine::wire;

use crate::reader::token;

struct Target {
    gate: Gate,
    now: Time,
    requests: u64,
    started: Vec<(Token, Assignment)>,
    killed: Vec<Token>,
}

impl Target {
    fn new(allows_control: bool) -> Self {
        let gate = Gate::new(allows_control, 1 << 20);
        let mut target = Self { gate, now: Time(1_000), requests: 0, started: Vec::new(), killed: Vec::new() };
        target.step(Input::ServerChecked(Control::On));
        target.pass(0);
        target
    }

    fn step(&mut self, input: Input) -> Option<Answer> {
        let mut last_answer = None;
        for effect in self.gate.step(self.now, input) {
            match effect {
                Effect::Answer { answer, .. } => last_answer = Some(answer),
                Effect::Start { lease, assignment } => self.started.push((lease, assignment)),
                Effect::Kill { lease } => self.killed.push(lease),
            }
        }
        last_answer
    }

    fn pass(&mut self, time: Millis) -> Option<Answer> {
        self.now = self.now + time;
        self.step(Input::NameConfirmed(self.now))
    }

    fn ask_as(&mut self, asker: &str, reply_to: &str, request: &Request) -> Option<Answer> {
        self.requests += 1;
        let (subject, random) = (format!("paneward.requests.gpu.{asker}"), token(&self.requests.to_string()));
        self.step(Input::Request { subject, reply_to: reply_to.into(), text: Some(wire::encode(request)), random })
    }

    fn ask(&mut self, request: &Request) -> Option<Answer> {
        self.ask_as("laptop", "paneward.inbox.laptop.1", request)
    }

    fn lease(&mut self) -> Token {
        match self.ask(&Request::Lease { needs_control: false }) {
            Some(Answer::Leased { lease }) => lease,
            answer => panic!("{answer:?}"),
        }
    }
}

fn prompt() -> Action {
    Action::Send { text: "hello".into(), raw: false, wait: false, through_blocked: false, settled: false }
}

fn wait() -> Action {
    Action::Wait { after: None, through_blocked: false, settled: false }
}

fn run(lease: &Token, action: Action, within: Option<Millis>) -> Request {
    let job = Job { pane: "api".into(), json: false, action };
    Request::Run { lease: lease.clone(), user: "ann@ci\x1b".into(), job, within }
}

fn refused(reason: Refusal) -> Option<Answer> {
    Some(Answer::Refused { reason })
}

#[test]
fn a_job_expires_as_counted_from_its_lease_and_not_from_its_request() {
    let mut target = Target::new(true);
    let [first, second, third] = [(); 3].map(|()| target.lease());
    target.pass(3_000);
    assert_eq!(target.ask(&run(&first, prompt(), Some(3_000))), refused(Refusal::Late));
    target.ask(&run(&second, prompt(), Some(5_000)));
    target.pass(LEASE_LASTS - 3_000);
    assert_eq!(target.ask(&run(&third, prompt(), None)), Some(Answer::UnknownLease));

    let [(_lease, assignment)] = &target.started[..] else { panic!("{:?}", target.started) };
    assert_eq!(assignment.expires, Some(Time(5_995)));
    assert_eq!(assignment.controlled_by.as_deref(), Some("ann?ci?@laptop"));
}

#[test]
fn a_lease_and_its_answers_are_its_holders_alone() {
    let mut target = Target::new(true);
    let lease = target.lease();
    let request = run(&lease, prompt(), None);
    assert_eq!(target.ask_as("ci", "paneward.inbox.ci.1", &request), Some(Answer::UnknownLease));
    for elsewhere in ["paneward.decisions.gpu", "paneward.inbox.ci.1", "paneward.inbox.laptop2.1"] {
        assert_eq!(target.ask_as("laptop", elsewhere, &request), None);
    }
    assert!(target.started.is_empty());

    target.ask(&request);
    for request in [Request::Poll { lease: lease.clone(), offset: 0 }, Request::Release { lease }] {
        assert_eq!(target.ask_as("ci", "paneward.inbox.ci.1", &request), Some(Answer::UnknownLease));
    }
    assert_eq!((target.started.len(), target.killed.len()), (1, 0));
}

#[test]
fn a_job_lives_while_its_asker_polls() {
    let mut target = Target::new(true);
    let lease = target.lease();
    target.step(Input::Turns([("api".to_owned(), 4)].into()));
    target.ask(&run(&lease, wait(), None));
    assert_eq!(target.pass(target.gate.deadline().unwrap() - target.now), Some(Answer::Running { turns: Some(4) }));
    target.pass(ABANDONED_AFTER - 1_000);
    target.ask(&Request::Poll { lease: lease.clone(), offset: 0 });
    target.pass(ABANDONED_AFTER - 1);
    assert!(target.killed.is_empty());
    target.pass(target.gate.deadline().unwrap() - target.now);
    assert_eq!((target.killed, target.gate.deadline()), (vec![lease], None));
}

#[test]
fn no_output_leaves_while_the_server_is_unchecked_and_an_open_server_ends_the_jobs() {
    let mut target = Target::new(true);
    let [ending, lasting] = [(); 2].map(|()| target.lease());
    target.ask(&run(&ending, prompt(), None));
    target.ask(&run(&lasting, prompt(), None));
    target.step(Input::ServerChecked(Control::Checking));
    let output = Output { code: Some(0), out: "secret".into(), err: String::new() };
    assert_eq!(target.step(Input::JobEnded { lease: ending.clone(), output }), Some(Answer::Later));
    let poll = Request::Poll { lease: ending, offset: 0 };
    assert_eq!(target.ask(&poll), Some(Answer::Later));

    target.step(Input::ServerChecked(Control::ServerIsOpen));
    assert_eq!(target.killed, [lasting]);
    assert_eq!(target.ask(&poll), Some(Answer::UnknownLease));
    assert_eq!(target.ask(&Request::Lease { needs_control: true }), refused(Refusal::ServerIsOpen));
}

#[test]
fn a_machine_that_may_have_lost_its_name_answers_only_for_its_own_jobs() {
    let mut target = Target::new(true);
    target.now = target.now + (NAME_HELD_FOR - 1);
    let [started, unused] = [(); 2].map(|()| target.lease());
    target.ask(&run(&started, prompt(), None));
    target.step(Input::JobEnded { lease: started.clone(), output: Output::default() });

    target.now = target.now + 1;
    let of_another_bridge = run(&token("other"), prompt(), None);
    for request in
        [Request::Ping, Request::Lease { needs_control: true }, run(&unused, prompt(), None), of_another_bridge]
    {
        assert_eq!(target.ask(&request), None);
    }
    assert_eq!(target.started.len(), 1);
    assert!(matches!(target.ask(&Request::Poll { lease: started, offset: 0 }), Some(Answer::Ended { .. })));
}

#[test]
fn jobs_are_bounded() {
    let mut target = Target::new(false);
    let mut start = || {
        let lease = target.lease();
        target.ask(&run(&lease, wait(), None))
    };
    assert!((0..MAX_JOBS).all(|_| start().is_none()));
    assert_eq!(start(), refused(Refusal::TooManyJobs));
}

#[test]
fn no_order_of_requests_starts_a_job_twice_or_drives_a_machine_that_is_only_watched() {
    let mut prompts_started = 0;
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let allows_control = seed % 2 == 0;
        let mut target = Target::new(allows_control);
        let mut leases = vec![target.lease()];
        for _ in 0..80 {
            let lease = random.choice(&leases).unwrap().clone();
            let actions =
                [prompt(), wait(), Action::Read { lines: 0, ansi: false }, Action::Answer { yes: true, id: None }];
            let answer = match random.u8(..10) {
                0 | 1 => target.ask(&Request::Lease { needs_control: random.bool() }),
                2 => target.ask(&Request::Release { lease }),
                3 => target.step(Input::JobEnded { lease, output: Output::default() }),
                4 => target.pass(random.i64(0..6_000)),
                5 => target.step(Input::ServerChecked(random.choice([Control::On, Control::Checking]).unwrap())),
                _ => {
                    let within = random.choice([None, Some(3_000), Some(i64::MAX), Some(i64::MIN)]).unwrap();
                    target.ask(&run(&lease, random.choice(actions).unwrap(), within))
                }
            };
            if let Some(Answer::Leased { lease }) = answer {
                leases.push(lease);
            }
        }
        for lease in &leases {
            assert!(target.started.iter().filter(|(started, _)| started == lease).count() <= 1, "seed {seed}");
        }
        for (_lease, Assignment { job, controlled_by, .. }) in &target.started {
            assert_eq!(controlled_by.is_some(), allows_control, "seed {seed}");
            assert!(allows_control || job.action == wait(), "seed {seed}");
            prompts_started += u32::from(job.action == prompt());
        }
    }
    assert!(prompts_started > 100);
}
