//! What the relay does as a client attaches, sends messages, is suspended and leaves.

use std::time::Duration;

use paneward_engine::{Attention, Report};
use rustix::process::Signal;

use super::Relay;
use super::client::{Client, ClientState, LeavingClient, STALL_TIMEOUT};
use crate::pane_link::RESET_ALL_MODES;
use crate::pane_link::peer::Peer;
use crate::pane_link::wire::{Frame, FromHolder, Size, ToHolder};

/// How long a client that another has replaced may take nothing before it is given up on.
const TAKEN_OVER_TIMEOUT: Duration = Duration::from_millis(100);
/// Past this many clients that are still being sent their last output, the oldest is cut off.
const MAX_LEAVING_CLIENTS: usize = 16;

impl Relay {
    /// Makes `peer` the pane's one client.
    pub(super) fn attach(&mut self, peer: Peer, size: Option<Size>, detach_key: Option<u8>, to_terminal: bool) {
        self.release_client(FromHolder::Detached { taken_over: true }, Some(TAKEN_OVER_TIMEOUT));
        self.client = Some(Client::new(peer, to_terminal));
        self.keyboard.detach = detach_key;
        self.first_client_timer.stop();
        if let Some(size) = size {
            self.resize(size);
        }
        self.redraw(true);
        self.send_pane_state();
        self.report_attention(Attention::Visited);
        self.wake_for_new_client();
        // More frames may have been read along with the first.
        self.serve_client_socket();
    }

    pub(super) fn serve_client_socket(&mut self) {
        let Some(client) = &mut self.client else { return };
        client.peer.flush();
        client.peer.read(&mut self.buffer);
        self.redraw_if_stall_is_over();
        while let Some(frame) = self.client.as_mut().and_then(|client| client.peer.next_frame()) {
            match frame {
                Frame::Bytes(bytes) => self.take_keys(&bytes),
                Frame::Message(ToHolder::Resize(size)) => self.resize(size),
                Frame::Message(ToHolder::Detach) => self.detach(),
                Frame::Message(ToHolder::Resume) => {
                    self.redraw(false);
                    self.program.signal(Signal::CONT);
                }
                Frame::Message(ToHolder::NotWoken(message)) => self.take_failure_to_wake(&message),
                Frame::Message(ToHolder::Leave) => self.take_clients_wish_to_leave(),
                Frame::Message(_) | Frame::Unknown => {}
            }
        }
    }

    pub(super) fn serve_client_terminal(&mut self) {
        let Some(client) = &mut self.client else { return };
        client.flush_terminal();
        let mut keys = [0; 4096];
        let length = if self.program.has_room_for_input() { client.read_keys(&mut keys) } else { 0 };
        self.redraw_if_stall_is_over();
        if length > 0 {
            self.take_keys(&keys[..length]);
        }
    }

    /// Drops a client that has gone, and goes on with what the others are waiting for.
    pub(super) fn advance_clients(&mut self) {
        if let Some(client) = &mut self.client {
            client.advance();
            if client.peer.is_closed {
                self.client = None;
                self.report_attention(Attention::Away);
            }
        }
        self.leaving_clients.retain_mut(LeavingClient::send_more);
    }

    pub(super) fn report_attention(&mut self, attention: Attention) {
        self.has_unseen_turn = false;
        self.reports.add(Report::Attention(attention));
    }

    pub(super) fn resize(&mut self, size: Size) {
        self.size = size;
        self.program.resize(size);
        self.screen.resize(size);
        self.show_notice();
    }

    /// A terminal gets the scrollback only once, since it cannot be told to replace its own.
    fn redraw(&mut self, with_scrollback: bool) {
        if let Some(client) = &mut self.client {
            client.go_live();
            client.show(&self.screen.redraw(with_scrollback));
        }
        self.show_notice();
    }

    fn redraw_if_stall_is_over(&mut self) {
        if let Some(client) = &mut self.client
            && client.state == ClientState::Stalled
            && client.unshown_bytes() == 0
        {
            // The output that the terminal missed may have changed any mode.
            client.show(RESET_ALL_MODES.as_bytes());
            self.redraw(false);
        }
    }

    /// An agent that has left raw mode after Ctrl-Z awaits SIGCONT. It has no shell, so the client suspends in its
    /// place.
    pub(super) fn suspend_client(&mut self) {
        if !self.program.is_in_line_mode() {
            return;
        }
        match &mut self.client {
            Some(client) if client.to_terminal => {
                client.state = ClientState::Suspended;
                client.show(&self.screen.reset());
                client.send_after_output(FromHolder::Suspended, Some(STALL_TIMEOUT));
            }
            _ => self.program.signal(Signal::CONT),
        }
    }

    pub(super) fn detach(&mut self) {
        self.release_client(FromHolder::Detached { taken_over: false }, Some(STALL_TIMEOUT));
    }

    /// Puts the client's terminal back in its usual modes, and tells the client why it is to leave. Never blocks.
    pub(super) fn release_client(&mut self, reason: FromHolder, timeout: Option<Duration>) {
        let Some(mut client) = self.client.take() else { return };
        if !matches!(reason, FromHolder::Exited(_)) {
            self.report_attention(Attention::Away);
        }
        match client.state {
            ClientState::Live if client.to_terminal => client.show(&self.screen.reset()),
            ClientState::Live => {}
            ClientState::Stalled => client.show(RESET_ALL_MODES.as_bytes()),
            ClientState::Suspended => self.program.signal(Signal::CONT),
        }

        let mut leaving = LeavingClient::new(client, reason, timeout);
        if leaving.send_more() {
            if self.leaving_clients.len() >= MAX_LEAVING_CLIENTS {
                self.leaving_clients.remove(0);
            }
            self.leaving_clients.push(leaving);
        }
    }
}
