//! What users, agents and the machine can do in a test. Each step returns the world, so that steps can be chained.

use paneward_engine::{
    Activity, AgentKind, Claim, Command, Exit, Fact, Input, Key, Messages, Millis, Occupancy, Process, Report, Secret,
    Submit, SubmitKind, Switch,
};

use super::reader::Job;
use super::{CWD, DONE, StoredSession, World, prompt};

/// How an agent's command line picks its session.
#[derive(Clone, Copy, Debug)]
pub enum Launch<'a> {
    Fresh,
    Resume(&'a str),
    /// The session is chosen by `--continue`, or in a picker.
    ResumeUnnamed,
}

/// Starting panes and agents.
impl World {
    /// A holder starts a pane, in which no agent runs yet.
    pub fn opens_pane(&mut self, pane: &str) -> &mut Self {
        self.start_host(pane, true)
    }

    /// A watcher adopts a tmux pane. It sees no keys.
    pub fn adopts_pane(&mut self, pane: &str) -> &mut Self {
        self.start_host(pane, false)
    }

    /// What a host would report of this launch in the pane.
    pub fn occupancy(&self, pane: &str, agent: AgentKind, launch: Launch) -> Occupancy {
        let session = match launch {
            Launch::Resume(session) => Some(session.into()),
            Launch::Fresh | Launch::ResumeUnnamed => None,
        };
        Occupancy {
            agent,
            process: self.process(pane),
            cwd: CWD.into(),
            home: format!("/home/user/.{agent}").as_str().into(),
            session,
            fresh: matches!(launch, Launch::Fresh),
        }
    }

    /// An agent starts in a pane that is open.
    pub fn launches(&mut self, pane: &str, agent: AgentKind, launch: Launch) -> &mut Self {
        self.report(pane, Report::Occupied(self.occupancy(pane, agent, launch)))
    }

    /// A new pane runs Amplifier, which never names its session.
    pub fn starts_amplifier(&mut self, pane: &str) -> &mut Self {
        self.opens_pane(pane).launches(pane, AgentKind::Amplifier, Launch::Fresh)
    }

    pub fn resumes_amplifier(&mut self, pane: &str, session: &str) -> &mut Self {
        self.opens_pane(pane).launches(pane, AgentKind::Amplifier, Launch::Resume(session))
    }

    /// A new pane runs Claude Code, which names its session at once.
    pub fn starts_claude(&mut self, pane: &str, session: &str) -> &mut Self {
        self.opens_pane(pane).launches(pane, AgentKind::Claude, Launch::Fresh);
        self.claims(pane, session, Activity::Idle)
    }
}

/// What an agent's process says of itself.
impl World {
    /// A claim that the pane's agent has these sessions open, the latest first.
    pub fn claim(&self, pane: &str, open_sessions: &[&str]) -> Claim {
        let mut sessions = open_sessions.iter().map(|&session| session.into());
        let session = sessions.next();
        let others = sessions.collect();
        Claim { process: self.process(pane), session, others, cwd: None, activity: None, version: Some("9.9".into()) }
    }

    /// The agent's registry entry shows this session and activity.
    pub fn claims(&mut self, pane: &str, session: &str, activity: Activity) -> &mut Self {
        let claim = Claim { activity: Some(activity), ..self.claim(pane, &[session]) };
        self.feed(Input::Claimed { pane: pane.into(), claim });
        self.wait(0)
    }

    /// The agent's process has these sessions open, the latest first, and does not show its activity.
    pub fn has_open(&mut self, pane: &str, open_sessions: &[&str]) -> &mut Self {
        let claim = self.claim(pane, open_sessions);
        self.feed(Input::Claimed { pane: pane.into(), claim });
        self.wait(0)
    }
}

/// A line that is not known to be the very text that the agent will log.
fn inexact_line(text: &str) -> Submit {
    let kind = if text.starts_with('/') { SubmitKind::Command } else { SubmitKind::Prompt };
    let digest = Some(Secret::default().digest_text(text.as_bytes()));
    Submit { kind, digest, plain: false, switch: None }
}

/// What a user types.
impl World {
    fn submits(&mut self, pane: &str, submit: Submit) -> &mut Self {
        self.report(pane, Report::Key(Key::Submit(submit)))
    }

    /// The user types a prompt, or a command that starts with a slash, and presses Enter.
    pub fn types(&mut self, pane: &str, text: &str) -> &mut Self {
        let line = inexact_line(text);
        self.submits(pane, Submit { plain: line.kind == SubmitKind::Prompt, ..line })
    }

    /// Like `types`, but the agent may log another text than the keys show.
    pub fn pastes(&mut self, pane: &str, text: &str) -> &mut Self {
        self.submits(pane, inexact_line(text))
    }

    /// The user submits a line that editing keys have made unrecognisable.
    pub fn types_garbled(&mut self, pane: &str) -> &mut Self {
        self.pastes(pane, &format!("garbled in {pane} at {}", self.now))
    }

    /// The user types a command such as `/new` or `/resume`.
    pub fn switches(&mut self, pane: &str, switch: Switch) -> &mut Self {
        self.submits(pane, Submit { kind: SubmitKind::Command, digest: None, plain: false, switch: Some(switch) })
    }

    /// The user types a prompt in pane `a`, its whole turn is logged in `S`, and 3 s pass.
    pub fn asks(&mut self, text: &str) -> &mut Self {
        self.types("a", text).turn("S", text).wait(3000)
    }
}

/// What happens to a session's files.
impl World {
    fn changes(&mut self, session: &str, change: impl FnOnce(&mut StoredSession)) -> &mut Self {
        let newborn = StoredSession { born: self.now, ..StoredSession::default() };
        let stored = self.disk.entry(session.into()).or_insert(newborn);
        stored.modified = self.now;
        change(stored);
        if !self.loses_notifications {
            self.schedule(Job::Change(session.into()));
        }
        self.wait(0)
    }

    pub fn logs(&mut self, session: &str, facts: &[Fact]) -> &mut Self {
        self.changes(session, |stored| stored.log.get_or_insert_default().extend_from_slice(facts))
    }

    /// The agent saves the history that a resume would load.
    pub fn saves(&mut self, session: &str) -> &mut Self {
        self.changes(session, |stored| stored.saved = Some(stored.modified))
    }

    /// A whole turn of two records, and the save that follows it.
    pub fn turn(&mut self, session: &str, text: &str) -> &mut Self {
        self.logs(session, &[prompt(text)]).wait(5);
        self.logs(session, &[DONE]).saves(session)
    }

    /// Only the first `kept` records of the log are left.
    pub fn cuts(&mut self, session: &str, kept: usize) -> &mut Self {
        self.changes(session, |stored| stored.log.get_or_insert_default().truncate(kept))
    }

    /// Another program puts a record in place of the log's first, and the length stays the same.
    pub fn exchanges_first_record(&mut self, session: &str, fact: Fact) -> &mut Self {
        self.disk.get_mut(&session.into()).unwrap().log.as_mut().unwrap()[0] = fact;
        self
    }

    /// The reader cannot go on from its offset, as after a failed read.
    pub fn loses_log(&mut self, session: &str) -> &mut Self {
        self.give_up_log(&session.into(), "it cannot be read");
        self.wait(0)
    }

    /// From now on, a count of `S` gives these numbers whatever its log has. `S` is counted again at once.
    pub fn counts_as(&mut self, messages: Messages) -> &mut Self {
        self.counts.insert("S".into(), Some(messages));
        self.recounts()
    }

    /// From now on, each count of `S` fails.
    pub fn counts_fail(&mut self) -> &mut Self {
        self.counts.insert("S".into(), None);
        self
    }
}

/// Exits and outages.
impl World {
    /// The pane's program exits. `key_age` is the time since the user's last key.
    pub fn exits(&mut self, pane: &str, exit: Exit, key_age: Option<Millis>) -> &mut Self {
        self.report(pane, Report::Exited { exit: Some(exit), key_age, hung_up: false }).wait(10)
    }

    /// The pane's program is killed, and 5 s pass.
    pub fn crashes(&mut self, pane: &str) -> &mut Self {
        self.exits(pane, Exit::Signal(9), None).wait(5000)
    }

    /// The daemon finds that every host has died without a last report.
    pub fn loses_holders(&mut self) -> &mut Self {
        let mut losses = Vec::new();
        for (pane, holder) in self.engine.holders() {
            losses.push(Input::HolderLost { pane: pane.clone(), holder: holder.clone() });
        }
        for loss in losses {
            self.feed(loss);
        }
        self.wait(10)
    }

    pub fn loses_power(&mut self) -> &mut Self {
        self.kill_daemon().wait(60_000);
        self.start_daemon().loses_holders()
    }

    /// The agent of pane `a` reports this status.
    pub fn shows(&mut self, activity: Activity) -> &mut Self {
        self.report("a", Report::Status(activity))
    }

    /// The host of pane `a` loses its connection, and later reports the same process again. Returns that process.
    pub fn reconnects(&mut self, agent: AgentKind, meanwhile: impl FnOnce(&mut Self) -> &mut Self) -> Process {
        let occupancy = self.occupancy("a", agent, Launch::Fresh);
        let process = occupancy.process;
        self.report("a", Report::Exited { exit: None, key_age: None, hung_up: true }).wait(5000);
        meanwhile(self).wait(5000);
        self.opens_pane("a").report("a", Report::Occupied(occupancy));
        self.report("a", Report::KeysMissed).wait(10);
        process
    }
}

/// paneward's commands.
impl World {
    pub fn command(&mut self, command: Command) -> &mut Self {
        self.feed(Input::Command(command));
        self.wait(0)
    }

    pub fn recounts(&mut self) -> &mut Self {
        self.command(Command::Recount).wait(10)
    }

    /// The user binds pane `a` by hand.
    pub fn binds(&mut self, session: &str) -> &mut Self {
        self.command(Command::Bind { pane: "a".into(), session: session.into() }).wait(10)
    }

    /// A restore tells the engine that it is about to start the pane again.
    pub fn begins_restore(&mut self, pane: &str) -> &mut Self {
        self.command(Command::Relaunch { pane: pane.into() })
    }

    /// Restores the pane as the engine would plan it, until its agent is ready.
    pub fn restores(&mut self, pane: &str) -> &mut Self {
        let view = self.view(pane);
        let session = view.resumes.as_ref().map(|session| session.as_str());
        self.begins_restore(pane).opens_pane(pane);
        self.launches(pane, view.agent, session.map_or(Launch::Fresh, Launch::Resume));
        if view.agent == AgentKind::Claude {
            self.claims(pane, session.unwrap_or("blank"), Activity::Idle);
        }
        self.report(pane, Report::Ready).wait(10)
    }
}
