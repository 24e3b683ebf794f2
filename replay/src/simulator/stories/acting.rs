//! Turns a story into a world, runs it, and checks what was expected.

use paneward_engine::{Engine, Millis, Outcome, PaneName};

use super::format::{Agent, Deed, Details, Entering, Line, Outage, Seat, Story};
use crate::Entry;
use crate::simulator::faults::Fault;
use crate::simulator::models::Model;
use crate::simulator::plan::{self, Act, Action, Actor, Ask, Plan, Typing, Victim};
use crate::simulator::tally::Tally;
use crate::simulator::truth::Run;
use crate::simulator::world::{EngineUse, World};

pub(crate) struct Acted {
    pub entries: Vec<Entry>,
    /// Each expectation that failed, and the promise that the engine broke, if it broke one.
    pub failures: Vec<String>,
}

/// The error says what is wrong with the story itself.
pub(crate) fn run(story: &Story) -> Result<Acted, String> {
    let names: Vec<&str> = story.panes.keys().chain(story.strangers.keys()).map(String::as_str).collect();
    let plan = plan_of(story, &names)?;
    for (index, expectation) in story.expect.iter().enumerate() {
        let is_of_unknown_pane = expectation.pane.as_ref().is_some_and(|pane| !story.panes.contains_key(pane));
        let validated =
            if is_of_unknown_pane { Err("it names no pane of the story".into()) } else { expectation.validate() };
        validated.map_err(|problem| format!("expectation {}: {problem}", index + 1))?;
    }

    let mut entries: Vec<Entry> =
        [&story.about].into_iter().filter(|about| !about.is_empty()).cloned().map(Entry::Note).collect();
    let mut keep = |entry| entries.push(entry);
    let (mut engine, mut tally) = (Engine::default(), Tally::default());
    let mut world = World::new(&plan, &mut engine, EngineUse::Exclusive, &mut tally, Some(&mut keep));
    let start = world.now;
    for (user, name) in world.users.iter_mut().zip(&names) {
        user.pane = PaneName::from(*name);
    }
    world.start_daemon();
    let mut elapsed = 0;
    for act in &plan.acts {
        world.pass_time(act.at - elapsed);
        elapsed = act.at;
        if world.failure.is_none() {
            world.act_or_refuse(act).map_err(|problem| format!("at {} ms, {} {problem}", act.at, names[act.actor]))?;
        }
    }
    world.settle();
    let mut failures: Vec<String> =
        world.failure.take().map(|broken| format!("the engine broke a promise with {broken}")).into_iter().collect();

    let mut decided = Vec::new();
    let mut engine = Engine::default();
    for entry in &entries {
        if let Entry::Step(event, _) = entry {
            let effects = engine.step_with_reasons(event.clone());
            decided.extend(effects.decisions.into_iter().zip(effects.reasons.iter().map(|why| why.rule)));
        }
    }
    failures.extend(story.expect.iter().filter_map(|expectation| expectation.check(&decided, start).err()));
    Ok(Acted { entries, failures })
}

fn plan_of(story: &Story, names: &[&str]) -> Result<Plan, String> {
    if story.panes.is_empty() || story.strangers.keys().any(|name| story.panes.contains_key(name)) {
        return Err("it needs a pane, and no stranger may have a pane's name".into());
    }
    if story.faults.iter().any(|fault| !Fault::BACKGROUND.contains(fault)) {
        return Err(format!("the faults that occur by chance are {}", serde_json::json!(Fault::BACKGROUND[..])));
    }
    let mut actors = Vec::new();
    let mut acts = Vec::new();
    for (index, member) in story.panes.values().chain(story.strangers.values()).enumerate() {
        let details = member.details();
        actors.push(actor_of(details, index >= story.panes.len()));
        acts.push(Act { at: details.starts.unwrap_or_default().0, actor: index, action: Action::Start });
    }

    let mut texts = Vec::new();
    for (index, line) in story.story.iter().enumerate() {
        let act = act_of(line, names, &mut texts);
        acts.push(act.map_err(|problem| format!("line {} of `story`: {problem}", index + 1))?);
    }
    acts.sort_by_key(|act| act.at);
    let plan = Plan {
        background_faults: story.faults.clone(),
        actors,
        acts,
        seed: story.seed,
        ends_early: true,
        has_copies: false,
    };
    plan.validate()?;
    Ok(plan)
}

fn actor_of(details: Details, is_stranger: bool) -> Actor {
    let model = match details.agent {
        Agent::Amplifier => Model::Amplifier,
        Agent::Claude => Model::Claude,
        Agent::Codex => Model::Codex,
        Agent::CodexOnServer => Model::CodexOnServer,
        Agent::Opencode => Model::OpenCode,
        Agent::OpencodeWithoutPlugin => Model::OpenCodeWithoutPlugin,
    };
    let seat = match details.seat {
        _ if is_stranger => plan::Seat::Stranger,
        Seat::Pane => plan::Seat::Pane,
        Seat::Shell => plan::Seat::Shell,
        Seat::Tmux => plan::Seat::Adopted,
    };
    Actor { model, seat, folder: details.directory }
}

/// `texts` has each prompt that has been typed so far, at the number that stands for it.
fn act_of<'a>(line: &'a Line, names: &[&str], texts: &mut Vec<&'a str>) -> Result<Act, String> {
    let lasts = |default: Millis| line.lasts.map_or(default, |span| span.0);
    let action = match (&line.types, line.does, line.outage) {
        (Some(text), None, None) => {
            if !texts.contains(&text.as_str()) {
                texts.push(text);
            }
            let text = texts.iter().take_while(|known| *known != text).count() as u32;
            let typing = match line.how {
                None | Some(Entering::Plain) => Typing::Plain,
                Some(Entering::Pasted | Entering::Sent) => Typing::Pasted,
                Some(Entering::Edited) => Typing::Edited,
            };
            let delay = line.delay.map_or(40, |span| span.0);
            let ask = Ask { text, typing, delay, length: lasts(400), outcome: Outcome::Completed, detour: None };
            if matches!(line.how, Some(Entering::Sent)) { Action::Send(ask) } else { Action::Ask(ask) }
        }
        (None, Some(deed), None) => action_of(deed),
        (None, None, Some(outage)) => Action::Kill { victim: victim_of(outage), steps: 0, away: lasts(5_000) },
        _ => return Err("it needs exactly one of `types`, `does` and `outage`".into()),
    };

    let concerns_every_pane = matches!(
        action,
        Action::Restore { .. }
            | Action::Verify
            | Action::Kill { victim: Victim::Daemon | Victim::Machine | Victim::Shutdown, .. }
    );
    let actor = match &line.who {
        Some(who) => {
            names.iter().position(|name| name == who).ok_or_else(|| format!("{who} is no pane or stranger"))?
        }
        None if concerns_every_pane => 0,
        None => return Err("it needs `who`".into()),
    };
    Ok(Act { at: line.at.0, actor, action })
}

fn action_of(deed: Deed) -> Action {
    match deed {
        Deed::Interrupt => Action::Interrupt,
        Deed::New => Action::Switch(None),
        Deed::Resume => Action::Switch(Some(0)),
        Deed::Quit => Action::Quit,
        Deed::Close => Action::Close,
        Deed::Restore => Action::Restore { resume_fails: false },
        Deed::Verify => Action::Verify,
        Deed::CutLog => Action::Truncate,
        Deed::ReplaceLog => Action::Replace,
        Deed::DamageLog => Action::Corrupt,
    }
}

fn victim_of(outage: Outage) -> Victim {
    match outage {
        Outage::Agent => Victim::Agent,
        Outage::Holder => Victim::Holder,
        Outage::Daemon => Victim::Daemon,
        Outage::Machine => Victim::Machine,
        Outage::Shutdown => Victim::Shutdown,
    }
}

impl World<'_> {
    /// A generated world skips an act that makes no sense. In a story, that would let a test pass without running.
    fn act_or_refuse(&mut self, act: &Act) -> Result<(), &'static str> {
        let user = &self.users[act.actor];
        let is_busy = user.run.as_ref().is_some_and(Run::is_busy);
        let is_idle = user.activity().is_some() && !is_busy;
        match act.action {
            Action::Ask(_) if !self.can_submit(act.actor) => {
                Err("cannot type: its agent is not running, or not ready yet")
            }
            Action::Interrupt if !is_busy => Err("has no turn to interrupt"),
            Action::Switch(_) if !user.actor.model.can_switch() => Err("runs an agent that cannot change conversation"),
            Action::Switch(_) | Action::Quit if !is_idle => Err("has no agent that is idle"),
            Action::Truncate | Action::Replace | Action::Corrupt if user.latest_session().is_none() => {
                Err("has no log")
            }
            Action::Restore { .. } | Action::Verify | Action::Close | Action::Send(_) if !self.daemon.is_alive() => {
                Err("needs the daemon, which is down")
            }
            Action::Kill { victim, away, .. } => {
                self.kill(act.actor, victim, away);
                Ok(())
            }
            action => {
                self.act(act.actor, action);
                Ok(())
            }
        }
    }
}
