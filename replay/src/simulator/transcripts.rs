//! The messages that a conversation stores, and how they are lost, hidden and put back.

use super::tally::Fault;
use super::truth::{ConversationId, Message, MessageState, UserId};
use super::world::World;

impl World<'_> {
    /// The user's agent opens its conversation, and has from now on what it finds there.
    pub(super) fn load_history(&mut self, user: UserId) {
        if let Some(run) = &mut self.users[user].run {
            run.had = self.conversations[run.conversation].present_messages();
        }
    }

    /// The user's agent stores one more message in its conversation.
    pub(super) fn store_message(&mut self, user: UserId) {
        let Some(run) = &mut self.users[user].run else { return };
        let conversation = &mut self.conversations[run.conversation];
        run.had.push(conversation.messages.len());
        conversation.messages.push(Message {
            state: MessageState::Loaded,
            author: user,
            log_length: conversation.records.len(),
        });
    }

    /// An agent that writes its whole history from memory puts back whatever of it was missing.
    pub(super) fn save_history_from_memory(&mut self, user: UserId) {
        let Some(run) = &self.users[user].run else { return };
        let conversation = &mut self.conversations[run.conversation];
        for id in 0..conversation.messages.len() {
            if !conversation.accounts_for(id) {
                let is_remembered = run.had.contains(&id);
                conversation.messages[id].state = if is_remembered { MessageState::Loaded } else { MessageState::Gone };
                conversation.messages_changed_at = self.now;
            }
        }
    }

    /// All but the latest message are set aside, on record.
    pub(super) fn compact(&mut self, id: ConversationId) {
        for message in self.conversations[id].messages.iter_mut().rev().skip(1) {
            if message.state == MessageState::Loaded {
                message.state = MessageState::Compacted;
            }
        }
    }

    /// Damages the conversation that the pane is in, or is owed.
    pub(super) fn damage(&mut self, user: UserId, fault: Fault) {
        let user = &self.users[user];
        let running = user.run.as_ref().map(|run| run.conversation);
        let Some(id) = running.or(user.owed.as_ref().map(|owed| owed.conversation)) else { return };
        if self.conversations[id].records.len() < 2 {
            return;
        }
        self.tally.fault(fault);
        self.note(|world| format!("{}: {fault:?}.", world.conversations[id].session));

        let conversation = &mut self.conversations[id];
        let kept = conversation.records.len() / 2;
        if fault == Fault::TruncatedLog {
            conversation.records.truncate(kept);
            conversation.written_before_cut = conversation.messages.len();
        }
        for message in conversation.messages.iter_mut().filter(|message| message.log_length > kept) {
            match fault {
                Fault::TruncatedLog => message.state = MessageState::Gone,
                Fault::CorruptRecord if message.state == MessageState::Loaded => message.state = MessageState::Hidden,
                _ => continue,
            }
            conversation.messages_changed_at = self.now;
            conversation.was_cut_unread |= !conversation.was_read && fault == Fault::TruncatedLog;
        }
        self.replace_log(id);
    }

    /// As a restore does before it starts the agent.
    pub(super) fn repair(&mut self, id: ConversationId) {
        self.tally.repairs += 1;
        self.note(|world| format!("{} is repaired.", world.conversations[id].session));
        for message in &mut self.conversations[id].messages {
            if message.state == MessageState::Hidden {
                message.state = MessageState::Loaded;
            }
        }
        self.replace_log(id);
    }

    /// A reader that has an offset in the log notices, by the inode or by the bytes before that offset.
    fn replace_log(&mut self, id: ConversationId) {
        self.conversations[id].inode += 1;
        self.conversations[id].is_damaged = true;
        self.append(id, Vec::new());
    }
}
