//! The clients that stay connected: followers of decisions, and senders of prompts.
//!
//! A prompt's text is kept only here, in memory. The engine and the journal know a prompt by its ticket.

use std::collections::BTreeMap;

use paneward_engine::input::keys::{Keyboard, Press};
use paneward_engine::sending::{is_command, keys, needs_late_enter, plain_keys};
use paneward_engine::{AgentKind, Key, Millis, PaneName, Secret, Submit, SubmitKind, Switch, Time, agents};

use super::caller::{Caller, ClientId};
use crate::pane_link::wire::Typing;
use crate::protocol::Reply;
use crate::sys::boot_time;

/// A holder declines a request to type that is older than this. The engine asks again if the prompt is still wanted.
const TYPE_WITHIN: Millis = 5_000;

/// A prompt, kept for as long as its sender is connected.
pub(super) struct Prompt {
    pub sender: Caller,
    pub pane: PaneName,
    pub ticket: u64,
    pub text: String,
    /// The sender's deadline, on the boot clock.
    pub expires: Option<Time>,
}

#[derive(Default)]
pub(super) struct Subscribers {
    followers: Vec<Caller>,
    prompts: BTreeMap<ClientId, Prompt>,
}

impl Subscribers {
    pub(super) fn add_follower(&mut self, follower: Caller) {
        self.followers.push(follower);
    }

    pub(super) fn add_prompt(&mut self, prompt: Prompt) {
        // A sender that has reconnected takes its prompt over from its earlier connection.
        self.remove_prompt(prompt.ticket);
        self.prompts.insert(prompt.sender.id, prompt);
    }

    pub(super) fn remove_prompt(&mut self, ticket: u64) {
        self.prompts.retain(|_, prompt| prompt.ticket != ticket);
    }

    /// Returns the client's prompt, if it had one.
    pub(super) fn remove_client(&mut self, client: ClientId) -> Option<Prompt> {
        self.followers.retain(|follower| follower.id != client);
        self.prompts.remove(&client)
    }

    /// Sends a reply to each follower, and drops those that are gone or too slow. Senders are only woken.
    pub(super) fn broadcast(&mut self, make_reply: impl Fn() -> Reply) {
        self.followers.retain(|follower| follower.reply(make_reply()));
        for prompt in self.prompts.values() {
            // A sender whose queue is full will wake anyway. Dropping it would make it queue its prompt again.
            prompt.sender.reply(Reply::Changed);
        }
    }

    /// What a holder needs to type this ticket's prompt. `None` if the sender has left.
    pub(super) fn typing(&self, ticket: u64, agent: AgentKind, takes_paste: bool, secret: &Secret) -> Option<Typing> {
        let prompt = self.prompts.values().find(|prompt| prompt.ticket == ticket)?;
        if prompt.sender.has_hung_up() {
            return None;
        }
        let text = &prompt.text;
        let submit = Submit {
            kind: if is_command(text) { SubmitKind::Command } else { SubmitKind::Prompt },
            digest: Some(secret.digest_text(text.as_bytes())),
            plain: false,
            switch: session_switch(text, secret),
        };
        let mut expires = boot_time() + TYPE_WITHIN;
        if let Some(deadline) = prompt.expires {
            expires = expires.min(deadline);
        }
        let has_late_enter = needs_late_enter(agent, text);
        let keys = if takes_paste { keys(agent, text) } else { plain_keys(text) };
        Some(Typing { ticket, keys, submit, expires: Some(expires), has_late_enter })
    }
}

/// Whether the text is a command that switches session, such as `/new`. It is judged as if the user had typed it.
fn session_switch(text: &str, secret: &Secret) -> Option<Switch> {
    let mut keyboard = Keyboard::new(secret.clone(), agents::all_commands());
    for byte in format!("{text}\r").bytes() {
        if let Some(Press::Key(Key::Submit(submit))) = keyboard.push(byte) {
            return submit.switch;
        }
    }
    None
}
