//! An agent's process: its launch, the sessions that it enters, what it shows of itself, and its end.

use std::collections::VecDeque;

use paneward_engine::{Activity, Claim, Occupancy, Outcome, Process, Report};

use super::generate::pick;
use super::models::StatusChannel;
use super::reader::Change;
use super::schedule::Task;
use super::truth::{RegistryEntry, Run, Session, SessionIndex, UserIndex};
use super::world::World;

/// How an agent's command line picks its session.
#[derive(Clone, Copy)]
pub(super) enum Launch {
    Fresh,
    /// The command line has the session's id.
    ResumeById(SessionIndex),
    /// The session is chosen by `--continue`, or in a picker.
    ResumeUnnamed(SessionIndex),
}

impl World<'_> {
    pub(super) fn new_session(&mut self, user: UserIndex) -> SessionIndex {
        let index = self.sessions.len();
        let id = format!("c{index}-{:x}", self.tag).as_str().into();
        self.sessions.push(Session::new(id, &self.users[user]));
        index
    }

    pub(super) fn launch_agent(&mut self, user: UserIndex, launch: Launch) {
        self.users[user].launches += 1;
        let pid = 1_000 * (user as u32 + 1) + self.users[user].launches;
        let process = Process { pid, start: self.process_start_now() };
        self.start_host(user, pid);

        let session = match launch {
            Launch::Fresh => self.new_session(user),
            Launch::ResumeById(earlier) | Launch::ResumeUnnamed(earlier) => earlier,
        };
        let named_session = match launch {
            Launch::ResumeById(_) => Some(self.sessions[session].id.clone()),
            Launch::Fresh | Launch::ResumeUnnamed(_) => None,
        };
        let is_fresh = matches!(launch, Launch::Fresh);
        let wall_clock = self.wall_clock();
        let state = &mut self.users[user];
        let command_line = Occupancy {
            agent: state.folder.agent,
            process,
            cwd: state.cwd.clone(),
            home: state.folder.home.clone(),
            session: named_session,
            fresh: is_fresh,
        };
        state.knows_of_loss = false;
        state.has_resumed = !is_fresh;
        state.has_only_opened = !is_fresh;
        state.was_opening_seen = false;
        state.switch_asked_at = self.now;
        state.run = Some(Run {
            process,
            command_line: command_line.clone(),
            started: wall_clock,
            session,
            known_messages: Vec::new(),
            last_message: None,
            first_of_turn: 0,
            opened: Vec::new(),
            activity: None,
            status_changed_at: wall_clock,
            lines: VecDeque::new(),
            is_in_foreign_session: false,
            loading: None,
        });

        self.enter_session(user, session);
        self.report(user, Report::Occupied(command_line));
        self.write_launch_record(user);
        let startup_time = pick(&mut self.rng, &[1, 30, 300, 1_500]);
        self.schedule(startup_time, Task::BecomeReady(user, process));
    }

    /// The `Process::start` of a process that starts at this moment.
    pub(super) fn process_start_now(&self) -> u64 {
        self.now.0.unsigned_abs()
    }

    /// The agent has finished starting, and takes input from now on.
    pub(super) fn become_ready(&mut self, user: UserIndex, process: Process) {
        if self.users[user].run_of(process).is_none() {
            return;
        }
        self.load_history(user);
        self.show_activity(user, Activity::Idle);
        self.notify(Change::Process(user));
        if self.users[user].actor.model.status_channel() == StatusChannel::None {
            self.report(user, Report::Ready);
        }
    }

    pub(super) fn enter_session(&mut self, user: UserIndex, session: SessionIndex) {
        let wall_clock = self.wall_clock();
        if let Some(run) = &mut self.users[user].run {
            if run.session != session {
                self.sessions[run.session].was_left = true;
            }
            run.session = session;
            run.status_changed_at = wall_clock;
            run.known_messages.clear();
            run.is_in_foreign_session = false;
            if !run.opened.contains(&session) {
                run.opened.push(session);
            }
        }
        // An earlier read was for a pane that has left the session or is down. It says nothing of what this agent
        // finds.
        let is_only_writer = self.writers(session).all(|writer| writer == user);
        if is_only_writer && self.users[user].lost_work.is_none() {
            self.sessions[session].was_read = false;
        }
        self.users[user].moved_at = self.now;
        self.users[user].ever_held.insert(session);
        if self.writers(session).count() > 1 {
            self.sessions[session].is_shared = true;
        }
        self.note(|world| format!("{} is in {}.", world.name_of(user), world.sessions[session].id));
        self.notify(Change::Process(user));
    }

    /// What a look at the user's agent process would find.
    pub(super) fn claim(&self, user: UserIndex) -> Option<Claim> {
        let model = self.users[user].actor.model;
        let run = self.users[user].run.as_ref()?;
        if !model.names_its_session() || run.activity.is_none() {
            return None;
        }

        let mut named = run.session;
        let mut others = Vec::new();
        if model.keeps_sessions_open() {
            // Locks show which session was opened last, and that need not be the one on screen.
            let (latest, earlier) = run.opened.split_last()?;
            named = *latest;
            others = earlier.iter().rev().map(|session| self.sessions[*session].id.clone()).collect();
        }
        let has_no_id = model.starts_without_session_id() && !self.sessions[run.session].was_stored();
        let session = if has_no_id { None } else { Some(self.sessions[named].id.clone()) };
        let activity = if model.status_channel() == StatusChannel::Registry { run.activity } else { None };
        Some(Claim { process: run.process, session, others, cwd: None, activity, version: None })
    }

    /// The agent's activity changes, and it says so wherever its model does.
    pub(super) fn show_activity(&mut self, user: UserIndex, mut activity: Activity) {
        let channel = self.users[user].actor.model.status_channel();
        if activity == Activity::Finished && matches!(channel, StatusChannel::Registry | StatusChannel::Title) {
            activity = Activity::Idle;
        }
        let wall_clock = self.wall_clock();
        if let Some(run) = &mut self.users[user].run {
            run.activity = Some(activity);
            run.status_changed_at = wall_clock;
        }
        match channel {
            StatusChannel::Registry => self.notify(Change::Process(user)),
            StatusChannel::Terminal | StatusChannel::Title => self.report(user, Report::Status(activity)),
            StatusChannel::None => {}
        }
    }

    /// Does nothing if the process has ended or has been given another line since this was scheduled.
    pub(super) fn show_activity_if_idle(&mut self, user: UserIndex, process: Process, activity: Activity) {
        if self.users[user].run_of(process).is_some_and(|run| run.lines.is_empty()) {
            self.show_activity(user, activity);
        }
    }

    /// The agent is about to end without removing its entry from the registry, if it has one.
    pub(super) fn leave_registry_entry(&mut self, user: UserIndex) {
        let Some(run) = &self.users[user].run else { return };
        if self.users[user].actor.model.has_registry_entry() {
            let written_at = run.status_changed_at;
            self.users[user].leftover_entry = self.claim(user).map(|claim| RegistryEntry { claim, written_at });
        }
    }

    /// Ends the agent's process, and with it any turn that it is in.
    pub(super) fn end_run(&mut self, user: UserIndex) -> Option<Run> {
        if self.users[user].actor.model.has_plugin() {
            self.leave_registry_entry(user);
        }
        if let Some(line) = self.open_turn(user) {
            self.lines[line].outcome = Some(Outcome::Interrupted);
        }
        self.users[user].run.take()
    }
}
