//! The messages that a session stores, and how they are lost, hidden and put back.

use paneward_engine::{Fact, Millis, Secret};

use super::faults::Fault;
use super::truth::{Custody, LineIndex, MessageIndex, MessageState, SessionIndex, UserIndex};
use super::world::World;

/// Linux writes a file's data back after this time at the latest.
const UNSYNCED_FOR: Millis = 30_000;

impl World<'_> {
    /// The user's agent loads the messages of its session.
    pub(super) fn load_history(&mut self, user: UserIndex) {
        if let Some(run) = &mut self.users[user].run {
            run.known_messages = self.sessions[run.session].intact_messages();
            run.last_message = run.known_messages.last().copied();
        }
    }

    /// The user's agent stores one more message in its session.
    pub(super) fn store_message(&mut self, user: UserIndex, line: LineIndex) {
        let Some(run) = &mut self.users[user].run else { return };
        let session = &mut self.sessions[run.session];
        run.known_messages.push(session.messages.len());
        let parent = run.last_message.replace(session.messages.len());
        // Nothing can join a message to a history that has another last message, or one that was lost uncopied.
        let has_gap =
            session.messages.iter().any(|earlier| !earlier.is_intact() && earlier.custody != Custody::Promised);
        session.has_forked |= parent != session.messages.len().checked_sub(1) || has_gap;
        let record = session.records.last().map_or(0, |record| record.number);
        session.append_message(MessageState::Loaded, parent, record, line);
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
        // A summary stands in for the history that the file has, so nothing can be put in front of it afterwards.
        self.sessions[session].has_forked |= self.sessions[session].lacks_messages();
        let Some((_latest, earlier)) = self.sessions[session].messages.split_last_mut() else { return };
        for message in earlier {
            if message.state == MessageState::Loaded {
                message.state = MessageState::Compacted;
            }
        }
    }

    /// Damages, or only replaces, the files of the session that the pane is in or has lost.
    pub(super) fn damage_log(&mut self, user: UserIndex, fault: Fault) {
        let Some(index) = self.users[user].latest_session() else { return };
        let session = &self.sessions[index];
        let (length, modified) = (session.records.len(), session.modified);
        if length < 2 {
            return;
        }
        let last_write = session.records[length - 1].written_at;
        let synced = session.records.partition_point(|record| record.written_at < last_write - UNSYNCED_FOR);
        self.tally.count_fault(fault);
        self.note(|world| format!("{}: {fault:?}.", world.sessions[index].id));
        match fault {
            Fault::TruncatedLog => self.truncate_log(index, length / 2),
            Fault::ZeroedLog => self.truncate_log(index, synced),
            Fault::DeletedLog => self.truncate_log(index, 0),
            Fault::OtherMessages => self.exchange_later_messages(index, length / 2),
            Fault::CorruptRecord => self.hide_later_messages(index, length / 2),
            _ => {}
        }
        self.replace_log(index);
        match fault {
            Fault::ZeroedLog => self.sessions[index].modified = modified,
            Fault::DeletedLog => self.sessions[index].born = None,
            _ => {}
        }
    }

    /// The messages in the store that were written after the log's first `records`.
    fn messages_after(&self, index: SessionIndex, records: usize) -> Vec<MessageIndex> {
        let session = &self.sessions[index];
        let last_before = session.records[..records].last().map(|record| record.number);
        let is_later = |message: &MessageIndex| {
            let message = &session.messages[*message];
            message.state != MessageState::Gone && Some(message.record) > last_before
        };
        (0..session.messages.len()).filter(is_later).collect()
    }

    fn lose_message(&mut self, index: SessionIndex, message: MessageIndex, state: MessageState) {
        let session = &mut self.sessions[index];
        session.messages[message].state = state;
        session.messages_changed_at = self.now;
        session.messages[message].lost_at = Some(self.now);
        session.was_cut_unread |= state == MessageState::Gone && !session.was_read;
    }

    fn truncate_log(&mut self, index: SessionIndex, kept_records: usize) {
        for message in self.messages_after(index, kept_records) {
            self.lose_message(index, message, MessageState::Gone);
        }
        self.sessions[index].records.truncate(kept_records);
    }

    fn exchange_later_messages(&mut self, index: SessionIndex, sound_records: usize) {
        for message in self.messages_after(index, sound_records) {
            let session = &mut self.sessions[index];
            let old = &session.messages[message];
            session.append_message(old.state, old.parent, old.record, old.line);
            session.messages[message].was_exchanged = true;
            session.has_forked = true;
            self.lose_message(index, message, MessageState::Gone);
        }
        // A log that is the history has each prompt's own text, so another message in its place shows as another prompt.
        let session = &mut self.sessions[index];
        if !session.is_saved_whole {
            for record in &mut session.records[sound_records..] {
                if let Fact::Start(prompt) | Fact::Unmarked(prompt) = &mut record.fact {
                    let text = format!("exchanged {} {} {}", session.id, record.number, session.inode);
                    prompt.digest = Some(Secret::default().digest_text(text.as_bytes()));
                }
            }
        }
    }

    fn hide_later_messages(&mut self, index: SessionIndex, sound_records: usize) {
        for message in self.messages_after(index, sound_records) {
            if self.sessions[index].messages[message].state == MessageState::Loaded {
                self.lose_message(index, message, MessageState::Hidden);
            }
        }
    }

    /// Puts back what the store has lost and its copy has, as a restore does first. It must drop nothing.
    pub(super) fn recover_transcript(&mut self, index: SessionIndex) {
        let Some(whole) = self.sessions[index].recoverable() else { return };
        self.tally.recoveries += 1;
        self.note(|world| format!("{} is put back from its copy.", world.sessions[index].id));
        let session = &mut self.sessions[index];
        let chain_before = session.chain();
        let mut has_dropped_message = false;
        for (position, message) in session.messages.iter_mut().enumerate() {
            match whole.messages.iter().find(|(copied, _)| *copied == position) {
                Some((_, state)) => message.state = *state,
                None => has_dropped_message |= message.state != MessageState::Gone,
            }
        }
        session.records = whole.records;
        session.cut_backs.extend(chain_before.cut_back_to(&session.chain()));
        session.was_recovered = true;
        if has_dropped_message {
            self.fail(format!("a recovery dropped a message: {}", self.sessions[index].id));
        }
        self.replace_log(index);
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
