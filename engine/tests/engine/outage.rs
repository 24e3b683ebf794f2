//! Steps and questions that the tests of crashes and restores share.

use paneward_engine::verify::{Judgement, Verdict};
use paneward_engine::{Activity, AgentKind, Command, Exit, Input, Messages, Occupancy, Process, Report};

use crate::world::{CWD, World};

/// Pane `a` runs Claude Code, which has completed one turn in `S`. A turn counts as two messages.
pub fn claude_with_one_turn() -> World {
    let mut world = World::new();
    world.claude("a", "S").wait(100).asks("one").decisions.clear();
    world
}

/// The same with Amplifier, which is bound by its prompt.
pub fn amplifier_with_one_turn() -> World {
    let mut world = World::new();
    world.amplifier("a").wait(100).asks("one").decisions.clear();
    world
}

/// The same in an adopted pane.
pub fn adopted_with_one_turn(agent: AgentKind) -> World {
    let mut world = World::new();
    world.outsiders = Some(0);
    world.shell("a", false).occupy("a", agent, None, true);
    if agent == AgentKind::Claude {
        world.claims("a", "S", Activity::Idle);
    }
    world.wait(100).turn("S", "one").wait(3000).decisions.clear();
    world
}

impl World {
    /// A whole turn of pane `a` in `S`, and a pause.
    pub fn asks(&mut self, text: &str) -> &mut Self {
        self.types("a", text).turn("S", text).wait(3000)
    }

    pub fn crashes(&mut self, pane: &str) -> &mut Self {
        self.exits(pane, Exit::Signal(9), None).wait(5000)
    }

    pub fn loses_holders(&mut self) -> &mut Self {
        let holders: Vec<_> = self.engine.holders().map(|(pane, holder)| (pane.clone(), holder.clone())).collect();
        for (pane, holder) in holders {
            self.feed(Input::HolderLost { pane, holder });
        }
        self.wait(10)
    }

    pub fn loses_power(&mut self) -> &mut Self {
        self.kill_daemon().wait(60_000).start_daemon().loses_holders()
    }

    pub fn relaunch(&mut self, pane: &str) -> &mut Self {
        self.command(Command::Relaunch { pane: pane.into() })
    }

    /// Restores the pane as the engine would plan it, until its agent is ready.
    pub fn restores(&mut self, pane: &str) -> &mut Self {
        let view = self.view(pane);
        let session = view.resumes.as_ref().map(|session| session.as_str());
        self.relaunch(pane).shell(pane, true).occupy(pane, view.agent, session, session.is_none());
        if view.agent == AgentKind::Claude {
            self.claims(pane, session.unwrap_or("blank"), Activity::Idle);
        }
        self.report(pane, Report::Ready).wait(10)
    }

    pub fn occupy_as(&mut self, pane: &str, agent: AgentKind, process: Process, cwd: &str) -> &mut Self {
        let home = format!("/home/user/.{agent}").as_str().into();
        self.report(
            pane,
            Report::Occupied(Occupancy { agent, process, cwd: cwd.into(), home, session: None, fresh: true }),
        )
    }

    /// The host of pane `a` loses its connection, and then reports the same process again.
    pub fn reconnects(&mut self, agent: AgentKind, meanwhile: impl FnOnce(&mut Self) -> &mut Self) -> Process {
        let process = self.process("a");
        meanwhile(self.report("a", Report::Exited { exit: None, key_age: None, hung_up: true }).wait(5000));
        self.wait(5000).shell("a", true).occupy_as("a", agent, process, CWD).report("a", Report::KeysMissed).wait(10);
        process
    }

    pub fn counts_as(&mut self, loaded: u64, set_aside: u64, hidden: u64) -> &mut Self {
        self.counts.insert("S".into(), Some(Messages { loaded, set_aside, hidden }));
        self.recounts()
    }

    pub fn recounts(&mut self) -> &mut Self {
        self.command(Command::Recount).wait(10)
    }

    pub fn judgement(&self, pane: &str) -> Judgement {
        self.engine.review(&[pane.into()]).remove(0)
    }

    pub fn verdict(&self, pane: &str) -> Verdict {
        self.judgement(pane).verdict
    }

    /// The verdict on pane `a`, or the reason for `UNPROVEN`.
    pub fn outcome(&self) -> String {
        let judgement = self.judgement("a");
        judgement.doubt().map_or(judgement.verdict.name().to_owned(), |doubt| format!("{doubt:?}"))
    }

    /// How many messages pane `a` must account for.
    pub fn expected(&self) -> Option<u64> {
        self.judgement("a").before.messages
    }

    pub fn binds(&mut self, session: &str) -> &mut Self {
        self.command(Command::Bind { pane: "a".into(), session: session.into() }).wait(10)
    }
}
