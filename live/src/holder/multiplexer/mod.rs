//! One pane's terminal, shared among any number of clients. This is a state machine: it has no I/O and reads no clock.
//!
//! The relay tells it what the program and the clients have sent, writes each client's [`Multiplexer::output`], and
//! carries out its [`Effect`]s.
//!
//! The client that typed last is the *controller*. The pane has its size, and only its terminal's answers reach the
//! program. A client of the same size gets the program's bytes untouched. Any other gets pictures of the screen.

mod client;
mod input;
mod notice;
mod output_queue;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use paneward_engine::input::keys::Keyboard;
use paneward_engine::{Attention, Exit, Secret};

use self::client::{Client, STALL_TIMEOUT, View};
pub(super) use self::client::{ClientId, ClientOptions};
use self::input::Request;
use self::notice::Notice;
use super::screen::Screen;
use crate::pane_link::timer::earliest;
use crate::pane_link::wire::{AttachMode, FromHolder, Size};

/// Past this many, the client that has been there longest is cut off. Those that are leaving count too.
const MAX_CLIENTS: usize = 256;
/// How long a client that another has replaced may take nothing before it is given up on.
const TAKEN_OVER_TIMEOUT: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(super) enum Effect {
    /// Give the program's terminal this size.
    Resize(Size),
    /// Pass a client's input on to the program.
    Keys(ClientId, Vec<u8>),
    /// Give the program the holder's own answers to its queries.
    Answer(Vec<u8>),
    /// Let a program that has suspended itself go on.
    Continue,
    Attention(Attention),
    Send(ClientId, FromHolder),
    /// Close the client's connection: once it has taken its messages, or else `at_once`.
    Close {
        client: ClientId,
        at_once: bool,
    },
}

pub(super) struct Multiplexer {
    screen: Screen,
    size: Size,
    secret: Secret,
    /// In the order in which they came.
    clients: Vec<Client>,
    /// Numbers the clients, and orders their typing.
    counter: u64,
    notice: Option<Notice>,
    /// The relay takes them all after each call.
    effects: VecDeque<Effect>,
}

/// What the relay asks.
impl Multiplexer {
    pub(super) fn new(size: Size, scrollback_rows: usize, secret: Secret) -> Self {
        let screen = Screen::new(size, scrollback_rows);
        Self { screen, size, secret, clients: Vec::new(), counter: 0, notice: None, effects: VecDeque::new() }
    }

    pub(super) fn screen(&mut self) -> &mut Screen {
        &mut self.screen
    }

    pub(super) fn size(&self) -> Size {
        self.size
    }

    pub(super) fn next_effect(&mut self) -> Option<Effect> {
        self.effects.pop_front()
    }

    /// The clients that are not leaving.
    pub(super) fn attached(&self) -> Vec<ClientId> {
        self.clients.iter().filter(|client| client.is_attached()).map(|client| client.id).collect()
    }

    /// What the client has yet to be shown. Call [`Self::on_shown`] with as much as it takes.
    pub(super) fn output(&self, id: ClientId) -> &[u8] {
        self.client(id).map_or(&[], Client::output)
    }

    /// Whether the client's terminal is the pane's to read.
    pub(super) fn wants_input(&self, id: ClientId) -> bool {
        self.client(id).is_some_and(|client| client.is_attached() && !client.is_suspended())
    }

    /// The program waits as it would on a slow terminal, but only for the fastest client, and never for onlookers alone.
    pub(super) fn wants_output(&self) -> bool {
        let mut showing = self.clients.iter().filter(|client| client.is_showing());
        showing.clone().all(Client::is_read_only) || showing.any(|client| !client.is_full())
    }

    /// When [`Self::advance`] next has something to do, if nothing else happens.
    pub(super) fn deadline(&self) -> Option<Instant> {
        earliest(self.clients.iter().map(Client::deadline))
    }

    fn client(&self, id: ClientId) -> Option<&Client> {
        self.clients.iter().find(|client| client.id == id)
    }

    fn index_if_attached(&self, id: ClientId) -> Option<usize> {
        self.clients.iter().position(|client| client.id == id && client.is_attached())
    }

    /// Among clients that have never typed, the latest to come.
    fn controller(&self) -> Option<&Client> {
        let candidates = self.clients.iter().filter(|client| client.is_attached() && !client.is_read_only());
        candidates.max_by_key(|client| client.last_typed)
    }
}

/// What the program does.
impl Multiplexer {
    pub(super) fn on_output(&mut self, output: &[u8], now: Instant) {
        for client in &mut self.clients {
            client.on_output(output, now);
        }
        self.screen.write(output);

        // A program may wait for the answer to a query, so the holder answers when no terminal does.
        let replies = self.screen.take_replies();
        if !replies.is_empty() && !self.controller().is_some_and(Client::can_answer) {
            self.effects.push_back(Effect::Answer(replies));
        }
    }

    /// An agent that has left raw mode after Ctrl-Z awaits SIGCONT. It has no shell, so the controller suspends in its
    /// place.
    pub(super) fn on_suspended(&mut self, now: Instant) {
        let terminal = self.controller().filter(|client| client.options.to_terminal);
        match terminal.and_then(|client| self.index_if_attached(client.id)) {
            Some(index) => self.clients[index].suspend(&mut self.screen, now),
            None => self.effects.push_back(Effect::Continue),
        }
    }

    /// The controller gets all the last output, however long it takes.
    pub(super) fn on_exit(&mut self, exit: Exit, now: Instant) {
        let controller = self.controller().map(|client| client.id);
        for client in self.clients.iter_mut().filter(|client| client.is_attached()) {
            let timeout = (controller != Some(client.id)).then_some(STALL_TIMEOUT);
            client.leave(&mut self.screen, FromHolder::Exited(exit), timeout, now);
        }
    }

    pub(super) fn ring_bell(&mut self, now: Instant) {
        for client in &mut self.clients {
            client.overlay(b"\x07", now);
        }
    }

    /// Shows a message over every client's screen, in place of any earlier one.
    pub(super) fn set_notice(&mut self, text: &str, now: Instant) {
        let notice = self.notice.get_or_insert_default();
        notice.replace(text);
        for client in &mut self.clients {
            client.overlay(notice.draw(client.options.size.unwrap_or(self.size)).as_bytes(), now);
        }
    }
}

/// What clients do.
impl Multiplexer {
    pub(super) fn attach(&mut self, options: ClientOptions, now: Instant) -> ClientId {
        if options.mode == AttachMode::Exclusive {
            for id in self.attached() {
                self.let_go(id, FromHolder::Detached { taken_over: true }, TAKEN_OVER_TIMEOUT, now);
            }
        }
        if self.clients.len() >= MAX_CLIENTS {
            self.on_lost(self.clients[0].id, now);
        }
        self.counter += 1;
        let id = ClientId(self.counter);
        self.clients.push(Client::new(id, options, Keyboard::new(self.secret.clone(), Vec::new()), now));
        self.fit_to_controller(now);
        if options.mode != AttachMode::ReadOnly {
            self.effects.push_back(Effect::Attention(Attention::Visited));
        }
        id
    }

    /// Whatever a client sends, other than the controller, is dropped unless it has a key or a click in it.
    pub(super) fn on_input(&mut self, id: ClientId, bytes: &[u8], now: Instant) {
        let Some(index) = self.index_if_attached(id) else { return };
        let is_read_only = self.clients[index].is_read_only();
        let input = self.clients[index].decoder.decode(bytes, now);
        if input.request == Request::Detach || (input.request == Request::Interrupt && is_read_only) {
            if !is_read_only && input.has_key {
                self.effects.push_back(Effect::Keys(id, input.bytes.to_vec()));
            }
            return self.detach(id, now);
        }
        if is_read_only {
            return;
        }

        if let Some(has_focus) = input.focus {
            self.clients[index].has_focus = has_focus;
            self.report_focus();
        }
        let mut is_controller = self.controller().is_some_and(|controller| controller.id == id);
        if input.has_key {
            self.counter += 1;
            self.clients[index].last_typed = Some(self.counter);
            if !is_controller {
                is_controller = true;
                self.fit_to_controller(now);
                if self.clients.iter().any(Client::is_suspended) {
                    self.effects.push_back(Effect::Continue);
                }
            }
        }
        if is_controller {
            self.effects.push_back(Effect::Keys(id, input.bytes.to_vec()));
        }
    }

    pub(super) fn on_resize(&mut self, id: ClientId, size: Size, now: Instant) {
        let Some(index) = self.index_if_attached(id) else { return };
        self.clients[index].options.size = Some(size);
        self.fit_to_controller(now);
        self.show_notice(index, now);
    }

    /// This applies only while no client sets the size.
    pub(super) fn resize_unattended(&mut self, size: Size, now: Instant) {
        if self.controller().is_none() {
            self.resize(size, now);
        }
    }

    /// The client is back from a suspension.
    pub(super) fn on_resume(&mut self, id: ClientId, now: Instant) {
        let Some(index) = self.index_if_attached(id) else { return };
        self.clients[index].resume();
        self.draw(index, now);
        if !self.clients[index].is_read_only() {
            self.effects.push_back(Effect::Continue);
        }
    }

    pub(super) fn on_shown(&mut self, id: ClientId, bytes: usize, now: Instant) {
        if let Some(client) = self.clients.iter_mut().find(|client| client.id == id) {
            client.on_shown(bytes, now);
        }
    }

    pub(super) fn detach(&mut self, id: ClientId, now: Instant) {
        self.release(id, FromHolder::Detached { taken_over: false }, now);
    }

    /// Puts the client's terminal back in its usual modes, and then tells the client why it is to leave.
    pub(super) fn release(&mut self, id: ClientId, reason: FromHolder, now: Instant) {
        self.let_go(id, reason, STALL_TIMEOUT, now);
        self.fit_to_controller(now);
    }

    /// The client's connection or its terminal has closed.
    pub(super) fn on_lost(&mut self, id: ClientId, now: Instant) {
        self.detach(id, now);
        self.clients.retain(|client| client.id != id);
        self.effects.push_back(Effect::Close { client: id, at_once: true });
    }

    fn let_go(&mut self, id: ClientId, reason: FromHolder, timeout: Duration, now: Instant) {
        let Some(index) = self.index_if_attached(id) else { return };
        let client = &mut self.clients[index];
        if client.is_suspended() {
            self.effects.push_back(Effect::Continue);
        }
        client.leave(&mut self.screen, reason, Some(timeout), now);
        if !client.is_read_only() {
            self.report_focus();
        }
    }

    fn report_focus(&mut self) {
        let has_focus = self.clients.iter().any(|client| client.is_attached() && client.has_focus);
        self.effects.push_back(Effect::Attention(if has_focus { Attention::Focused } else { Attention::Away }));
    }
}

/// Keeping each client's view up to date.
impl Multiplexer {
    /// Call this at the end of each round of the loop.
    pub(super) fn advance(&mut self, now: Instant) {
        for index in 0..self.clients.len() {
            let client = &mut self.clients[index];
            client.stall_if_behind(now);
            if client.is_due_for_drawing(now) {
                self.draw(index, now);
            }
        }
        self.clients.retain_mut(|client| {
            let Some((message, was_given_up)) = client.take_due_message(now) else { return true };
            self.effects.push_back(Effect::Send(client.id, message));
            if !client.is_attached() {
                self.effects.push_back(Effect::Close { client: client.id, at_once: was_given_up });
            }
            client.is_attached()
        });
    }

    fn fit_to_controller(&mut self, now: Instant) {
        let size = self.controller().and_then(|controller| controller.options.size);
        self.resize(size.unwrap_or(self.size), now);
    }

    fn resize(&mut self, size: Size, now: Instant) {
        // Undoing a terminal's modes takes the screen as that terminal knows it.
        for client in &mut self.clients {
            if matches!(client.view, View::Live) && !client.fits(size) {
                client.clear_view(&mut self.screen, now);
            }
        }
        if size != self.size {
            self.size = size;
            self.screen.resize(size);
            self.effects.push_back(Effect::Resize(size));
        }
        for index in 0..self.clients.len() {
            if matches!(self.clients[index].view, View::Blank | View::Cropped { .. }) {
                self.draw(index, now);
            }
        }
    }

    fn draw(&mut self, index: usize, now: Instant) {
        self.clients[index].draw(&mut self.screen, self.size, now);
        self.show_notice(index, now);
    }

    /// The notice is no part of the kept screen, so it follows each drawing.
    fn show_notice(&mut self, index: usize, now: Instant) {
        let client = &mut self.clients[index];
        if let Some(notice) = &mut self.notice {
            client.overlay(notice.draw(client.options.size.unwrap_or(self.size)).as_bytes(), now);
        }
    }
}
