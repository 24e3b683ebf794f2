//! Joining the multiplexer to the clients' descriptors, and carrying out its effects.

use std::io;
use std::time::Instant;

use paneward_engine::{Attention, Exit, Report};
use rustix::process::Signal;

use super::connection::Connection;
use super::{Relay, Source};
use crate::holder::multiplexer::{ClientId, ClientOptions, Effect};
use crate::pane_link::peer::Peer;
use crate::pane_link::wire::{AttachMode, Frame, FromHolder, ToHolder};
use crate::sys::{self, Interest};

/// Past this many clients that have not taken their last message, the oldest is cut off.
const MAX_CLOSING: usize = 16;

impl Relay {
    pub(super) fn attach(&mut self, peer: Peer, options: ClientOptions) {
        let id = self.multiplexer.attach(options, Instant::now());
        let mut connection = Connection::new(id, peer);
        if let Some(state) = self.pane_state {
            connection.peer.send(&FromHolder::Show(state));
        }
        self.connections.push(connection);
        self.first_client_timer.stop();
        self.carry_out_effects();
        if options.mode != AttachMode::ReadOnly {
            self.want_waking(id);
        }
        // More frames may have been read along with the first.
        self.serve_client_socket(id);
    }

    pub(super) fn connection(&mut self, id: ClientId) -> Option<&mut Connection> {
        self.connections.iter_mut().find(|connection| connection.id == id)
    }

    /// Watches each client for room if output is waiting, and for input if the program has room for that.
    pub(super) fn watch_clients(&mut self) -> io::Result<()> {
        let has_room = self.program.has_room_for_input();
        for connection in &self.connections {
            let id = connection.id;
            let write = !self.multiplexer.output(id).is_empty();
            connection.watch_socket(&mut self.poller, Source::ClientSocket(id), Interest { read: has_room, write })?;
            let read = has_room && self.multiplexer.wants_input(id);
            connection.watch_terminal(&mut self.poller, Source::ClientTerminal(id), Interest { read, write })?;
        }
        Ok(())
    }

    pub(super) fn serve_client_socket(&mut self, id: ClientId) {
        let Some(connection) = self.connections.iter_mut().find(|connection| connection.id == id) else { return };
        if self.program.has_room_for_input() || sys::has_hung_up(connection.peer.stream()) {
            connection.peer.read(&mut self.buffer);
        }
        while let Some(frame) = self.connection(id).and_then(|connection| connection.peer.next_frame()) {
            let now = Instant::now();
            match frame {
                Frame::Bytes(bytes) => self.multiplexer.on_input(id, &bytes, now),
                Frame::Message(ToHolder::Resize(size)) => self.multiplexer.on_resize(id, size, now),
                Frame::Message(ToHolder::Detach) => self.multiplexer.detach(id, now),
                Frame::Message(ToHolder::Resume) => self.multiplexer.on_resume(id, now),
                Frame::Message(ToHolder::NotWoken(message)) => self.take_failure_to_wake(id, &message),
                Frame::Message(ToHolder::Leave) => self.take_clients_wish_to_leave(id),
                Frame::Message(_) | Frame::Unknown => {}
            }
            self.carry_out_effects();
        }
    }

    pub(super) fn serve_client_terminal(&mut self, id: ClientId) {
        if !self.program.has_room_for_input() || !self.multiplexer.wants_input(id) {
            return;
        }
        let mut keys = [0; 4096];
        let length = self.connection(id).map_or(0, |connection| connection.read_keys(&mut keys));
        if length > 0 {
            self.multiplexer.on_input(id, &keys[..length], Instant::now());
            self.carry_out_effects();
        }
    }

    /// Gives each client the output that it takes, and drops those that have gone.
    pub(super) fn advance_clients(&mut self) {
        let now = Instant::now();
        for connection in &mut self.connections {
            let shown = connection.write(self.multiplexer.output(connection.id));
            if shown > 0 {
                self.multiplexer.on_shown(connection.id, shown, now);
            }
            if connection.peer.is_closed {
                self.multiplexer.on_lost(connection.id, now);
            }
        }
        self.multiplexer.advance(now);
        self.carry_out_effects();

        self.connections.retain(|connection| !connection.is_closing || connection.peer.unsent_bytes() > 0);
        if self.connections.iter().filter(|connection| connection.is_closing).count() > MAX_CLOSING
            && let Some(oldest) = self.connections.iter().position(|connection| connection.is_closing)
        {
            self.connections.remove(oldest);
        }
    }

    pub(super) fn carry_out_effects(&mut self) {
        while let Some(effect) = self.multiplexer.next_effect() {
            match effect {
                Effect::Resize(size) => self.program.resize(size),
                Effect::Keys(client, bytes) if self.parking.is_some() => self.take_keys_while_parked(client, &bytes),
                Effect::Keys(_, bytes) => self.take_keys(&bytes),
                Effect::Answer(bytes) if self.program.has_room_for_input() => self.program.queue_input(&bytes),
                Effect::Answer(_) => {}
                Effect::Continue => self.program.signal(Signal::CONT),
                Effect::Attention(attention) => self.report_attention(attention),
                Effect::Send(client, message) => self.send_to_client(client, &message),
                Effect::Close { client, at_once: true } => {
                    self.connections.retain(|connection| connection.id != client)
                }
                Effect::Close { client, at_once: false } => {
                    if let Some(connection) = self.connection(client) {
                        connection.is_closing = true;
                    }
                }
            }
        }
    }

    pub(super) fn send_to_client(&mut self, id: ClientId, message: &FromHolder) {
        if let Some(connection) = self.connection(id) {
            connection.peer.send(message);
        }
    }

    pub(super) fn report_attention(&mut self, attention: Attention) {
        self.has_unseen_turn = false;
        self.reports.add(Report::Attention(attention));
    }

    /// Blocks until every client has its last output, or has been given up on.
    pub(super) fn release_all_clients(mut self, exit: Exit) -> io::Result<()> {
        self.multiplexer.on_exit(exit, Instant::now());
        self.program.discard_input();
        loop {
            self.advance_clients();
            if self.connections.is_empty() {
                return Ok(());
            }
            self.watch_clients()?;
            self.poller.wait(self.multiplexer.deadline())?;
            while let Some((source, _readiness)) = self.poller.next_ready() {
                if let Source::ClientSocket(id) = source {
                    self.serve_client_socket(id);
                }
            }
        }
    }
}
