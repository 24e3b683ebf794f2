//! The messages that a session stores, and how they are lost, hidden and put back.

use super::faults::Fault;
use super::truth::{Message, MessageState, SessionIndex, UserIndex};
use super::world::World;

impl World<'_> {
    /// The user's agent loads the messages of its session.
    pub(super) fn load_history(&mut self, user: UserIndex) {
        if let Some(run) = &mut self.users[user].run {
            run.known_messages = self.sessions[run.session].intact_messages();
        }
    }

    /// The user's agent stores one more message in its session.
    pub(super) fn store_message(&mut self, user: UserIndex) {
        let Some(run) = &mut self.users[user].run else { return };
        let session = &mut self.sessions[run.session];
        run.known_messages.push(session.messages.len());
        session.messages.push(Message { state: MessageState::Loaded, author: user, log_length: session.records.len() });
    }

    /// An agent that rewrites its history puts back the missing messages that it knows. The others are gone for good.
    pub(super) fn save_history_from_memory(&mut self, user: UserIndex) {
        let Some(run) = &self.users[user].run else { return };
        let session = &mut self.sessions[run.session];
        for (index, message) in session.messages.iter_mut().enumerate() {
            if !message.is_intact() {
                let is_known = run.known_messages.contains(&index);
                message.state = if is_known { MessageState::Loaded } else { MessageState::Gone };
                session.messages_changed_at = self.now;
            }
        }
    }

    /// Sets all but the latest message aside.
    pub(super) fn compact(&mut self, session: SessionIndex) {
        let Some((_latest, earlier)) = self.sessions[session].messages.split_last_mut() else { return };
        for message in earlier {
            if message.state == MessageState::Loaded {
                message.state = MessageState::Compacted;
            }
        }
    }

    /// Truncates, corrupts or only replaces the log of the session that the pane is in, or has lost.
    pub(super) fn damage_log(&mut self, user: UserIndex, fault: Fault) {
        let Some(session) = self.users[user].latest_session() else { return };
        let length = self.sessions[session].records.len();
        if length < 2 {
            return;
        }
        self.tally.count_fault(fault);
        self.note(|world| format!("{}: {fault:?}.", world.sessions[session].id));
        match fault {
            Fault::TruncatedLog => self.truncate_log(session, length / 2),
            Fault::CorruptRecord => self.hide_later_messages(session, length / 2),
            _ => {}
        }
        self.replace_log(session);
    }

    fn truncate_log(&mut self, index: SessionIndex, kept_records: usize) {
        let session = &mut self.sessions[index];
        session.records.truncate(kept_records);
        session.messages_before_cut = session.messages.len();
        for message in &mut session.messages {
            if message.log_length > kept_records {
                message.state = MessageState::Gone;
                session.messages_changed_at = self.now;
                if !session.was_read {
                    session.was_cut_unread = true;
                }
            }
        }
    }

    fn hide_later_messages(&mut self, index: SessionIndex, sound_records: usize) {
        let session = &mut self.sessions[index];
        for message in &mut session.messages {
            if message.log_length > sound_records && message.state == MessageState::Loaded {
                message.state = MessageState::Hidden;
                session.messages_changed_at = self.now;
            }
        }
    }

    /// Brings the hidden messages back, as a restore does before it starts the agent.
    pub(super) fn repair_transcript(&mut self, session: SessionIndex) {
        self.tally.repairs += 1;
        self.note(|world| format!("{} is repaired.", world.sessions[session].id));
        for message in &mut self.sessions[session].messages {
            if message.state == MessageState::Hidden {
                message.state = MessageState::Loaded;
            }
        }
        self.replace_log(session);
    }

    /// A real reader notices any such change, by the inode or by the bytes before its offset. Here the inode shows it.
    fn replace_log(&mut self, session: SessionIndex) {
        self.sessions[session].inode += 1;
        self.sessions[session].is_damaged = true;
        self.touch_log(session);
    }
}
