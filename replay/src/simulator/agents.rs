//! What agents do with a line, and what they write down.

use paneward_engine::{Activity, Claim, Fact, Key, Outcome, Process, Prompt, Report, Secret, Submit, SubmitKind, Time};

use super::models::Voice;
use super::plan::{Ask, Detour, Typing, pick};
use super::reader::Target;
use super::tally::Fault;
use super::truth::{Conversation, ConversationId, Line, LineId, User, UserId};
use super::world::{Happening, World};

fn prompt(text: u32) -> Prompt {
    Prompt { digest: Some(Secret::default().digest_text(text.to_string().as_bytes())), exact: true, automatic: false }
}

impl World<'_> {
    pub(super) fn new_conversation(&mut self, user: UserId, is_child: bool) -> ConversationId {
        let (id, user) = (self.conversations.len(), &self.users[user]);
        self.conversations.push(Conversation {
            session: format!("c{id}-{:x}", self.tag).as_str().into(),
            place: user.place.clone(),
            cwd: user.cwd.clone(),
            is_child,
            records: Vec::new(),
            messages: Vec::new(),
            inode: 1,
            born: None,
            modified: Time::default(),
            is_damaged: false,
            messages_changed_at: Time::default(),
            was_cut_unread: false,
            was_read: false,
            written_before_cut: 0,
            is_misdated: false,
            is_shared: false,
            was_taken: false,
            was_left: false,
            seemed_left: false,
        });
        id
    }

    pub(super) fn append(&mut self, id: ConversationId, facts: Vec<Fact>) {
        let (conversation, wall) = (&mut self.conversations[id], self.now + self.wall_ahead);
        if conversation.records.is_empty() && !facts.is_empty() {
            let (cwd, child) = (Some(conversation.cwd.clone()), conversation.is_child);
            conversation.records.push(Fact::Header { cwd, child, version: None });
        }
        conversation.records.extend(facts);
        (conversation.born, conversation.modified) = (conversation.born.or(Some(wall)), wall);
        self.notify(Target::Log(id));
    }

    /// What a look at its process would find.
    pub(super) fn claim(&self, user: UserId) -> Option<Claim> {
        let (run, model) = (self.users[user].run.as_ref()?, self.users[user].actor.model);
        let name = |id: &ConversationId| self.conversations[*id].session.clone();
        let is_nameless = model.starts_nameless() && self.conversations[run.conversation].born.is_none();
        // Locks show what was opened last, which need not be what is on screen.
        let (latest, others) =
            if model.keeps_conversations_open() { run.opened.split_last()? } else { (&run.conversation, &[][..]) };
        (model.names_itself() && run.activity.is_some()).then(|| Claim {
            process: run.process,
            session: (!is_nameless).then(|| name(latest)),
            others: others.iter().rev().map(name).collect(),
            cwd: None,
            activity: run.activity.filter(|_| model.voice() == Voice::Registry),
            version: None,
        })
    }

    /// The agent is about to end without removing its entry from the registry, if it has one.
    pub(super) fn leave_entry(&mut self, user: UserId) {
        let Some(run) = &self.users[user].run else { return };
        if self.users[user].actor.model.voice() == Voice::Registry {
            self.users[user].left_entry = self.claim(user).map(|claim| (claim, run.spoke_at));
        }
    }

    pub(super) fn become_ready(&mut self, user: UserId, process: Process) {
        if self.users[user].run.as_ref().is_some_and(|run| run.process == process) {
            self.load_history(user);
            self.say(user, Activity::Idle);
            self.notify(Target::Process(user));
            if self.users[user].actor.model.voice() == Voice::None {
                self.report(user, Report::Ready);
            }
        }
    }

    pub(super) fn say(&mut self, user: UserId, activity: Activity) {
        let voice = self.users[user].actor.model.voice();
        let activity =
            if activity == Activity::Finished && voice == Voice::Registry { Activity::Idle } else { activity };
        if let Some(run) = &mut self.users[user].run {
            run.activity = Some(activity);
            run.spoke_at = self.now + self.wall_ahead;
        }
        match voice {
            Voice::Registry => self.notify(Target::Process(user)),
            Voice::StatusSequence => self.report(user, Report::Status(activity)),
            Voice::None => {}
        }
    }

    pub(super) fn say_if_idle(&mut self, user: UserId, process: Process, activity: Activity) {
        if self.users[user].run.as_ref().is_some_and(|run| run.process == process && run.lines.is_empty()) {
            self.say(user, activity);
        }
    }

    fn is_current(&self, line: LineId) -> bool {
        self.users[self.lines[line].user].run.as_ref().is_some_and(|run| run.lines.front() == Some(&line))
    }

    pub(super) fn begin_turn(&mut self, id: LineId) {
        if !self.is_current(id) {
            return;
        }
        self.lines[id].began = Some(self.now);
        let (user, conversation, ask) = (self.lines[id].user, self.lines[id].conversation, self.lines[id].ask);
        let follows_it = |other: &User| {
            other.bound == Some(conversation) && other.run.as_ref().is_some_and(|run| run.conversation != conversation)
        };
        self.conversations[conversation].is_shared |= self.users.iter().any(follows_it);
        self.append(conversation, self.users[user].actor.model.opening(prompt(ask.text)));
        if !self.users[user].actor.model.saves_history_whole() {
            self.store_message(user);
        }
        // The user works here now, whatever the pane had before.
        self.users[user].owed.take_if(|owed| owed.conversation != conversation);
        self.users[user].has_only_opened = false;
        self.say(user, Activity::Working);
        self.after(ask.length / 2, Happening::Progress(id));
    }

    pub(super) fn progress(&mut self, id: LineId) {
        if !self.is_current(id) {
            return;
        }
        self.lines[id].has_progressed = true;
        let (user, conversation, ask) = (self.lines[id].user, self.lines[id].conversation, self.lines[id].ask);
        self.append(conversation, vec![Fact::Progress]);
        let model = self.users[user].actor.model;
        match ask.detour {
            Some(Detour::Approval) => {
                self.say(user, Activity::Blocked);
                return self.after(ask.length, Happening::Approve(id));
            }
            Some(Detour::SubAgent) => {
                let child = self.new_conversation(user, true);
                self.append(child, [model.opening(prompt(ask.text)), model.ending(Outcome::Completed, false)].concat());
            }
            Some(Detour::Write(file)) => self.write_file(conversation, file),
            Some(Detour::Compaction) if !model.saves_history_whole() => self.compact(conversation),
            Some(Detour::Compaction) | None => {}
        }
        // The start of the last record lies there without its newline.
        let torn = self.delay(Fault::PartialRecord, &[5, 300, 2_500]);
        if torn > 0 {
            self.append(conversation, Vec::new());
        }
        self.after(ask.length / 2 + torn, Happening::End(id));
    }

    pub(super) fn approve(&mut self, id: LineId) {
        if self.is_current(id) {
            let choice = Submit { kind: SubmitKind::Choice, digest: None, plain: false, switch: None };
            self.press(self.lines[id].user, Key::Submit(choice));
            let Line { user, process, conversation, ask, .. } = self.lines[id];
            // To the engine it may be a recalled prompt.
            self.note_line(user, process, conversation, Ask { typing: Typing::Edited, ..ask });
            self.say(user, Activity::Working);
            self.after(self.lines[id].ask.length / 2, Happening::End(id));
        }
    }

    pub(super) fn end_turn(&mut self, id: LineId, outcome: Outcome) {
        if !self.is_current(id) {
            return;
        }
        let line = &mut self.lines[id];
        line.ended = Some(outcome);
        let (user, process, conversation) = (line.user, line.process, line.conversation);
        let ending = self.users[user].actor.model.ending(outcome, !line.has_progressed);
        if !ending.is_empty() {
            self.append(conversation, ending);
        }
        if self.users[user].actor.model.saves_history_whole() {
            self.save_history_from_memory(user);
            self.store_message(user);
        }
        if outcome == Outcome::Completed {
            self.store_message(user);
        }
        let Some(run) = &mut self.users[user].run else { return };
        run.lines.pop_front();
        let (next, soon) = (run.lines.front().copied(), pick(&mut self.dice, &[0, 5, 60]));
        let rest = if outcome == Outcome::Interrupted { Activity::Idle } else { Activity::Finished };
        self.after(soon, next.map_or(Happening::Say(user, process, rest), Happening::Begin));
    }
}
